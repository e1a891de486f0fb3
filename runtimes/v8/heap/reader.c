#include "runtimes/v8/heap/reader.h"

#include "runtimes/support/parse.h"
#include "runtimes/v8/heap/calls.h"
#include "runtimes/v8/heap/exits.h"

#include <errno.h>

/* Past these, all that is remembered of scripts and code is dropped, and read again as needed. */
enum { MOST_ENTRIES = 1 << 18, MOST_SCRIPT_BYTES = 128 << 20 };

static const char no_builtins[] = "its builtins were not found; it is still starting, or is a "
				  "build that jitreg does not know";

static struct v8 *v8_of(struct runtime *runtime)
{
	return (struct v8 *)runtime;
}

static void destroy(struct runtime *runtime)
{
	struct v8 *v8 = v8_of(runtime);

	calls_deinit(v8);
	builtins_deinit(&v8->builtins);
	intern_deinit(&v8->framed_returns);
	free(v8->path);
	free(v8);
}

static enum builtins_search find_tables(struct v8 *v8)
{
	enum builtins_search result = builtins_find(&v8->builtins, &v8->heap);

	if (result == BUILTINS_FOUND &&
	    !bytecode_sizes_find(&v8->bytecode_sizes, &v8->heap, v8->builtins.places))
		return BUILTINS_UNREADABLE;
	return result;
}

static struct runtime *detect(struct runtime_target *target, struct problem *problem)
{
	struct layout layout = {0};
	struct runtime_region region;

	if (layout_read(&layout, target, problem))
		return NULL;

	struct v8 *v8 = allocate(1, sizeof *v8);

	v8->runtime = (struct runtime){.reader = &v8_reader, .version = v8->heap.layout.version};
	v8->target = target;
	v8->heap.memory = target->memory;
	v8->heap.layout = layout;
	if (target->next_region(target, layout.data_anchor, &region) && region.path)
		v8->path = copy_string(region.path);
	frames_init(v8);
	calls_init(v8);

	enum builtins_search result = find_tables(v8);

	v8->is_starting = result == BUILTINS_NOT_YET;
	if (result != BUILTINS_UNREADABLE)
		return &v8->runtime;
	refuse(problem, ENOTSUP, "the tables of builtins and bytecodes of V8 %s were not found",
	       layout.version);
	destroy(&v8->runtime);
	return NULL;
}

static void begin_pause(struct runtime *runtime)
{
	struct v8 *v8 = v8_of(runtime);
	const struct functions *functions = &v8->functions;
	size_t entries = intern_count(&v8->sites) + intern_count(&functions->table) +
			 intern_count(&functions->positions) +
			 intern_count(&functions->scripts.table) + intern_count(&v8->wasm.modules);

	if (v8->is_starting) {
		enum builtins_search result = find_tables(v8);

		v8->is_starting = result == BUILTINS_NOT_YET;
		runtime->obstacle = result == BUILTINS_FOUND ? NULL : no_builtins;
	}
	if (entries > MOST_ENTRIES || functions->scripts.bytes > MOST_SCRIPT_BYTES) {
		calls_deinit(v8);
		calls_init(v8);
	}
	heap_begin_pause(&v8->heap);
	builtins_begin_pause(&v8->builtins);
	v8->last = (struct frame){0};
}

static bool owns(struct runtime *runtime, struct runtime_thread *thread,
		 const struct runtime_frame *frame)
{
	(void)thread;
	return frame_examine(v8_of(runtime), frame)->place.kind != PLACE_FOREIGN;
}

static const char *step(struct runtime *runtime, struct runtime_thread *thread,
			const struct runtime_frame *frame, struct runtime_frame *caller)
{
	struct v8 *v8 = v8_of(runtime);
	const struct frame *examined = frame_examine(v8, frame);

	exits_note_frame(v8, thread, examined);
	return frame_step(v8, examined, caller);
}

static bool resume(struct runtime *runtime, struct runtime_thread *thread,
		   const struct runtime_frame *lost, struct runtime_frame *resumed)
{
	return exits_resume(v8_of(runtime), thread, &lost->registers, &resumed->registers);
}

static void describe(struct runtime *runtime, struct runtime_thread *thread,
		     const struct runtime_frame *frame, struct runtime_calls *calls)
{
	(void)thread;
	calls_describe(v8_of(runtime), frame_examine(v8_of(runtime), frame), calls);
}

static void complete(struct runtime *runtime, struct runtime_call *call, struct intern_table *texts)
{
	calls_complete(v8_of(runtime), call, texts);
}

/* The libraries that node carries, such as zlib and OpenSSL, do the program's work and are shown.
 */
static bool is_internal(struct runtime *runtime, uint64_t instruction, const char *symbol)
{
	static const char *const namespaces[] = {"2v8", "4node", "4heap4base", "5cppgc"};
	struct v8 *v8 = v8_of(runtime);
	struct runtime_region region;

	if (!symbol)
		return v8->path && v8->target->next_region(v8->target, instruction, &region) &&
		       region.path && !strcmp(region.path, v8->path);
	if (!after_prefix(symbol, "_Z"))
		return false;
	/* Skips the marks of a local, nested or constant name. */
	symbol += 2 + strspn(symbol + 2, "ZNK");
	for (size_t i = 0; i < COUNT_OF(namespaces); i++)
		if (after_prefix(symbol, namespaces[i]))
			return true;
	return false;
}

static char *script_text(struct runtime *runtime, uint64_t number, size_t *size)
{
	struct v8 *v8 = v8_of(runtime);
	const struct script *script = scripts_get(&v8->functions.scripts, number);

	return script ? script_read_text(script, &v8->heap, size) : NULL;
}

const struct runtime_reader v8_reader = {
	.name = "V8",
	.detect = detect,
	.destroy = destroy,
	.owns = owns,
	.step = step,
	.calls = describe,
	.begin_pause = begin_pause,
	.resume = resume,
	.complete = complete,
	.is_internal = is_internal,
	.script_text = script_text,
};
