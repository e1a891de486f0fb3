#include "runtimes/hotspot/reader.h"

#include "runtimes/hotspot/calls.h"
#include "runtimes/hotspot/classes.h"
#include "runtimes/hotspot/step.h"

#include <elf.h>
#include <errno.h>

enum { MOST_CODELETS = 1024, MOST_KEPT = 1 << 17 };

static uint64_t find_exported(void *context, const char *name)
{
	struct runtime_target *target = context;
	struct runtime_symbol symbol;

	return target->find_symbol(target, name, false, &symbol) ? symbol.address : 0;
}

static void note_address(void *address, const struct runtime_symbol *symbol)
{
	*(uint64_t *)address = symbol->address;
}

/* The class Thread is loaded after the code cache and the call stub are made. */
static bool has_started(const struct hotspot *vm)
{
	return peek_word(vm, vm->layout.thread_class);
}

static bool is_in_blob_named(const struct hotspot *vm, uint64_t address, const char *part)
{
	struct blob blob;
	char name[64];

	return hotspot_find_blob(vm, address, &blob) &&
	       hotspot_read_text(vm, peek_word(vm, blob.header + vm->layout.blob_name), name,
				 sizeof name) &&
	       strstr(name, part);
}

/* Tries the layout on things that every JVM has. Returns NULL, or what is not as it should be. */
static const char *find_mismatch(const struct hotspot *vm)
{
	const struct hotspot_layout *at = &vm->layout;
	uint64_t class = peek_word(vm, at->thread_class);
	struct codelet codelet = {0};

	if (!hotspot_class_is(vm, class, "java/lang/Thread") ||
	    peek_word(vm, peek_word(vm, class + at->class_constants) + at->pool_holder) != class ||
	    !hotspot_field_offset(vm, class, "name"))
		return "classes";
	if (!hotspot_next_codelet(vm, &codelet) || (int32_t)at->sender_slot != -1 ||
	    !is_in_blob_named(vm, codelet.start, "Interpreter"))
		return "interpreter";
	if (!at->site_size || !is_in_blob_named(vm, peek_word(vm, at->call_stub_return), "Stub"))
		return "code cache";
	return NULL;
}

static void read_options(struct jvm *jvm)
{
	enum { ALL_CODE, JVMCI, NARROW_REFERENCES, NARROW_CLASSES, COMPACT_HEADERS, ZGC };
	struct hotspot_option options[] = {
		[ALL_CODE] = {.name = "DebugNonSafepoints"},
		[JVMCI] = {.name = "UseJVMCICompiler"},
		[NARROW_REFERENCES] = {.name = "UseCompressedOops"},
		[NARROW_CLASSES] = {.name = "UseCompressedClassPointers"},
		[COMPACT_HEADERS] = {.name = "UseCompactObjectHeaders"},
		[ZGC] = {.name = "UseZGC"},
	};

	hotspot_read_options(&jvm->vm, options, COUNT_OF(options));
	jvm->describes_all_code = options[ALL_CODE].is_on;
	jvm->has_jvmci_compiler = options[JVMCI].is_on;
	jvm->objects =
		(struct object_format){.has_narrow_references = options[NARROW_REFERENCES].is_on,
				       .has_narrow_classes = options[NARROW_CLASSES].is_on,
				       .has_compact_headers = options[COMPACT_HEADERS].is_on};
	/* ZGC mends a reference only when the program loads it, so it may lead to another object.
	 */
	if (!options[ZGC].is_on)
		hotspot_find_name_fields(&jvm->vm, &jvm->objects);
}

/* The interpreter is generated piece by piece, and nothing tells when it is complete. */
static void read_new_codelets(struct jvm *jvm)
{
	size_t count = jvm->codelets.count;
	struct codelet codelet = count ? jvm->codelets.items[count - 1] : (struct codelet){0};

	while (jvm->codelets.count < MOST_CODELETS && hotspot_next_codelet(&jvm->vm, &codelet))
		ARRAY_PUSH(&jvm->codelets, codelet);
}

static void read_started_jvm(struct jvm *jvm)
{
	const struct hotspot *vm = &jvm->vm;

	jvm->is_started = true;
	jvm->code_start = peek_word(vm, vm->layout.code_low);
	jvm->code_end = peek_word(vm, vm->layout.code_high);
	jvm->call_stub_return = peek_word(vm, vm->layout.call_stub_return);
	read_new_codelets(jvm);
	read_options(jvm);
}

static int check_jvm(struct jvm *jvm, struct runtime_target *target, struct problem *problem)
{
	struct hotspot *vm = &jvm->vm;
	const char *missing = hotspot_read_layout(vm, HOTSPOT_FOR_STACKS, find_exported, target);
	int version = (int)peek_int(vm, vm->layout.major_version);
	const char *mismatch;

	if (target->architecture->elf_machine != EM_X86_64)
		return refuse(problem, ENOTSUP, "HotSpot's frames can be read on x86-64, not on %s",
			      target->architecture->name);
	if (version && version != 17 && version != 21 && version != 25)
		return refuse(problem, ENOTSUP,
			      "this is HotSpot %d; the frames of 17, 21 and 25 can be read",
			      version);
	if (missing)
		return refuse(problem, ENOTSUP, "this build of HotSpot does not describe %s",
			      missing);
	if (!version)
		return refuse(problem, EINVAL, "HotSpot's version cannot be read");
	if (has_started(vm) && (mismatch = find_mismatch(vm)))
		return refuse(problem, EINVAL,
			      "HotSpot %d's description of its %s does not fit its memory", version,
			      mismatch);
	return 0;
}

static struct runtime *detect(struct runtime_target *target, struct problem *problem)
{
	uint64_t tables = find_exported(target, "gHotSpotVMStructs");
	struct runtime_region code;

	if (!tables)
		return NULL;

	struct jvm *jvm = allocate(1, sizeof *jvm);
	uint64_t function = find_exported(target, "JVM_GetEnclosingMethodInfo");

	jvm->vm.memory = target->memory;
	if (check_jvm(jvm, target, problem)) {
		free(jvm);
		return NULL;
	}
	jvm->runtime.reader = &hotspot_reader;
	if (hotspot_read_text(&jvm->vm, peek_word(&jvm->vm, jvm->vm.layout.release), jvm->release,
			      sizeof jvm->release))
		jvm->runtime.version = jvm->release;
	jvm->sites.value_size = sizeof(struct site);
	jvm->interpreted.value_size = sizeof(struct runtime_call);
	if (function && target->next_region(target, function, &code)) {
		jvm->library_start = code.start;
		jvm->library_end = code.end;
	}
	target->list_symbols(target, tables, STUB_LIST_SYMBOL, note_address, &jvm->stub_names.list);
	target->list_symbols(target, tables, "_ZN17ContinuationEntry10_return_pcE", note_address,
			     &jvm->continuation_return);
	if (has_started(&jvm->vm))
		read_started_jvm(jvm);
	return &jvm->runtime;
}

static void destroy(struct runtime *runtime)
{
	struct jvm *jvm = (struct jvm *)runtime;

	free(jvm->codelets.items);
	free(jvm->stub_names.records.items);
	intern_deinit(&jvm->sites);
	free(jvm->site_calls.items);
	intern_deinit(&jvm->interpreted);
	free(jvm->threads.list.items);
	free(jvm->code.items);
	free(jvm->stub_code.items);
	free(jvm);
}

static void begin_pause(struct runtime *runtime)
{
	struct jvm *jvm = (struct jvm *)runtime;

	if (jvm->is_started)
		read_new_codelets(jvm);
	else if (has_started(&jvm->vm) && !find_mismatch(&jvm->vm))
		read_started_jvm(jvm);
	if (intern_count(&jvm->sites) + jvm->site_calls.count > MOST_KEPT) {
		intern_clear(&jvm->sites);
		jvm->site_calls.count = 0;
	}
	intern_clear(&jvm->interpreted);
	jvm->threads.is_current = false;
	jvm->place = (struct place){0};
}

static bool owns(struct runtime *runtime, struct runtime_thread *thread,
		 const struct runtime_frame *frame)
{
	struct jvm *jvm = (struct jvm *)runtime;

	(void)thread;
	return frame->registers.pc >= jvm->code_start && frame->registers.pc < jvm->code_end &&
	       jvm_find_place(jvm, frame)->kind != PLACE_NOWHERE;
}

static const char *step(struct runtime *runtime, struct runtime_thread *thread,
			const struct runtime_frame *frame, struct runtime_frame *caller)
{
	return jvm_step((struct jvm *)runtime, thread, frame, caller);
}

static void list_calls(struct runtime *runtime, struct runtime_thread *thread,
		       const struct runtime_frame *frame, struct runtime_calls *calls)
{
	struct jvm *jvm = (struct jvm *)runtime;

	(void)thread;
	jvm_list_calls(jvm, jvm_find_place(jvm, frame), calls);
}

static bool resume(struct runtime *runtime, struct runtime_thread *thread,
		   const struct runtime_frame *lost, struct runtime_frame *resumed)
{
	struct jvm *jvm = (struct jvm *)runtime;

	return jvm->is_started && jvm_resume(jvm, thread, lost, resumed);
}

static void complete(struct runtime *runtime, struct runtime_call *call, struct intern_table *texts)
{
	jvm_complete_call((struct jvm *)runtime, call, texts);
}

static bool is_internal(struct runtime *runtime, uint64_t instruction, const char *symbol)
{
	const struct jvm *jvm = (struct jvm *)runtime;

	(void)symbol;
	return instruction >= jvm->library_start && instruction < jvm->library_end;
}

static const char *thread_name(struct runtime *runtime, struct runtime_thread *thread,
			       struct intern_table *texts)
{
	struct jvm *jvm = (struct jvm *)runtime;
	uint64_t stack_pointer = thread->registers.values[architecture_x86_64.stack_pointer];
	uint64_t found =
		jvm->is_started ? hotspot_find_thread(&jvm->vm, &jvm->threads, stack_pointer) : 0;
	char *name = found ? hotspot_thread_name(&jvm->vm, &jvm->objects, found) : NULL;
	const char *kept = intern_string(texts, name);

	free(name);
	return kept;
}

const struct runtime_reader hotspot_reader = {
	.name = "HotSpot",
	.detect = detect,
	.destroy = destroy,
	.owns = owns,
	.step = step,
	.calls = list_calls,
	.begin_pause = begin_pause,
	.resume = resume,
	.complete = complete,
	.is_internal = is_internal,
	.thread_name = thread_name,
};
