#include "tools/commands/convert/unwind.h"

#include "dwarfgen/cfi/write.h"
#include "dwarfgen/image/frames.h"
#include "dwarfgen/infer/infer.h"
#include "dwarfgen/infer/rules.h"
#include "tools/support/command.h"
#include "tools/support/progress.h"
#include "tools/support/text.h"

#include <pthread.h>
#include <unistd.h>

enum { BATCH_SIZE = 256, MOST_THREADS = 8 };

/* What one thread works with. */
struct unwind_chooser {
	const struct architecture *target;
	struct code_join *join;
	size_t *next_index;
	struct writer frames;
	struct intern_table inferred; /* From code that runtimes copy to one that has its rules. */
	size_t refused_count;	      /* Of code whose own unwind information was of no use. */
	const char *refused_name;
	struct problem refusal;
};

static void begin_frames(struct unwind_chooser *chooser)
{
	if (chooser->frames.error)
		out_of_memory();
	chooser->frames.size = 0;
	cfi_write_common_cie(&chooser->frames, chooser->target);
}

static bool has_own_rules(struct unwind_chooser *chooser, const struct jitreg_code *code)
{
	struct problem problem;

	if (!code->eh_frame)
		return false;
	begin_frames(chooser);
	if (frames_write(&chooser->frames, chooser->target, code, &problem) == 0)
		return chooser->frames.size > CFI_COMMON_CIE_SIZE;
	chooser->refused_count++;
	chooser->refused_name = code->name;
	chooser->refusal = problem;
	return false;
}

static struct frame_rules frame_pointer_rules(const struct architecture *target)
{
	enum { WORD = sizeof(uint64_t) };
	struct frame_rules rules = {.cfa = {RULE_REGISTER, target->frame_pointer, 2 * WORD, 0}};

	rules.columns[target->frame_pointer] = (struct frame_rule){RULE_AT_CFA, 0, -2 * WORD, 0};
	if (!target->call_push_size)
		rules.columns[target->return_column] =
			(struct frame_rule){RULE_AT_CFA, 0, -WORD, 0};
	return rules;
}

/* Leaves no FDE if there is no way to infer one. */
static void infer_frames(struct unwind_chooser *chooser, const struct runtime_code *code)
{
	struct frame_rules fallback = frame_pointer_rules(chooser->target);
	struct problem problem;

	begin_frames(chooser);
	infer_write_or(&chooser->frames, chooser->target, &code->code,
		       code->keeps_frame_pointer ? &fallback : NULL, &problem);
}

static void set_frames(struct jitreg_code *code, const void *bytes, size_t size)
{
	if (size <= CFI_COMMON_CIE_SIZE)
		return;
	code->unwind = JITREG_UNWIND_EH_FRAME;
	code->eh_frame = copy_text(bytes, size);
	code->eh_frame_size = size;
}

static bool can_infer(const struct architecture *target, const struct jitreg_code *code)
{
	return code->bytes && target->instructions && code->size <= LIMIT_INFERRED_SIZE;
}

static void choose(struct unwind_chooser *chooser, struct runtime_code *kept)
{
	struct jitreg_code *code = &kept->code;
	const struct jitreg_code **twin = NULL;
	bool prefers_inference = kept->has_rough_rules && can_infer(chooser->target, code);

	if (code->step_count || (!prefers_inference && has_own_rules(chooser, code)))
		return;
	free((void *)code->eh_frame);
	code->eh_frame = NULL;
	code->eh_frame_size = 0;
	code->unwind = kept->keeps_frame_pointer ? JITREG_UNWIND_FRAME_POINTER : JITREG_UNWIND_NONE;
	if (!code->bytes)
		return;
	/* V8 has a copy of its interpreter's entry for each function. */
	if (kept->keeps_frame_pointer && code->kind == JITREG_KIND_INTERPRETER)
		twin = intern_value_of(&chooser->inferred, code->bytes, code->size);
	if (twin && *twin) {
		set_frames(code, (*twin)->eh_frame, (*twin)->eh_frame_size);
		return;
	}
	infer_frames(chooser, kept);
	set_frames(code, chooser->frames.bytes, chooser->frames.size);
	if (twin)
		*twin = code;
}

/* False once there is no work left. */
static bool choose_for_batch(struct unwind_chooser *chooser)
{
	size_t first = __atomic_fetch_add(chooser->next_index, BATCH_SIZE, __ATOMIC_RELAXED);
	size_t count = chooser->join->codes.count;

	for (size_t i = first; i < min_u64(first + BATCH_SIZE, count); i++)
		choose(chooser, chooser->join->codes.items[i].code);
	return first + BATCH_SIZE < count;
}

static void *help(void *chooser)
{
	while (choose_for_batch(chooser))
		continue;
	return NULL;
}

static void warn_of_refusals(const struct unwind_chooser *choosers, size_t count)
{
	const struct unwind_chooser *example = NULL;
	size_t total = 0;

	for (size_t i = 0; i < count; i++) {
		total += choosers[i].refused_count;
		if (choosers[i].refused_count)
			example = &choosers[i];
	}
	if (example)
		warning("left out the damaged unwind information of %zu function%s, such "
			"as " SHORT_NAME ": %s",
			total, plural(total), example->refused_name, example->refusal.text);
}

void choose_unwinding(struct code_join *join, const struct architecture *target)
{
	struct unwind_chooser choosers[MOST_THREADS];
	pthread_t threads[MOST_THREADS];
	size_t wanted = min_u64(sysconf(_SC_NPROCESSORS_ONLN), MOST_THREADS);
	size_t count = 1, next_index = 0;

	for (size_t i = 0; i < MOST_THREADS; i++)
		choosers[i] = (struct unwind_chooser){target, join, &next_index,
						      .inferred.value_size = sizeof(void *)};
	while (count < wanted && pthread_create(&threads[count], NULL, help, &choosers[count]) == 0)
		count++;
	while (choose_for_batch(&choosers[0]))
		progress("Finding", "unwind rules", __atomic_load_n(&next_index, __ATOMIC_RELAXED),
			 join->codes.count);
	for (size_t i = 0; i < count; i++) {
		if (i)
			pthread_join(threads[i], NULL);
		intern_deinit(&choosers[i].inferred);
		writer_deinit(&choosers[i].frames);
	}
	warn_of_refusals(choosers, count);
}
