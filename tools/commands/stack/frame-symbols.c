#include "tools/commands/stack/frame-symbols.h"

#include "dwarfgen/image/draft.h"
#include "dwarfgen/image/symbol-file.h"
#include "tools/commands/stack/observed-rules.h"

#include <errno.h>

enum { ADDRESS, SIZE, LINE, COLUMN, SAMPLE_COUNT, NUMBER_COUNT };

struct job {
	struct request *request;
	struct snapshot *snapshot;
	size_t next_word;
	uint64_t last_end;
	struct draft draft;
	ARRAY(char *) texts; /* The draft borrows them. */
	ARRAY(bool) has_rules;
};

static char *take_text(struct job *job)
{
	char *text = request_text(job->request, job->next_word++);

	ARRAY_PUSH(&job->texts, text);
	return text;
}

static int take_numbers(struct job *job, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (request_number(job->request, job->next_word++, &numbers[i]))
			return -EINVAL;
	return 0;
}

static int take_sample(struct job *job, struct observed_frames *frames)
{
	const struct snapshot *snapshot = job->snapshot;
	uint64_t thread, level;

	if (take_numbers(job, &thread, 1) || take_numbers(job, &level, 1))
		return -EINVAL;

	const struct stack *stack =
		thread < snapshot->threads.count ? &snapshot->threads.items[thread].stack : NULL;

	if (!stack || level >= stack->frames.count)
		return refuse(&job->request->problem, EINVAL, "names a frame that was not walked");
	if (level + 1 < stack->frames.count && frames->count < MOST_SAMPLES)
		frames->samples[frames->count++] = &stack->registers.items[level];
	return 0;
}

static int add_function(struct job *job)
{
	struct observed_frames frames = {.target = job->snapshot->space.architecture,
					 .memory = walker_memory(job->snapshot->walker)};
	struct observed_rules rules;
	uint64_t numbers[NUMBER_COUNT];
	const char *name = take_text(job);
	const char *file = take_text(job);

	if (take_numbers(job, numbers, NUMBER_COUNT))
		return -EINVAL;
	if (numbers[ADDRESS] < job->last_end)
		return refuse(&job->request->problem, EINVAL, "needs its code in order of address");
	job->last_end = numbers[ADDRESS] + numbers[SIZE];
	for (uint64_t i = 0; i < numbers[SAMPLE_COUNT]; i++)
		if (take_sample(job, &frames))
			return -EINVAL;
	observe_rules(&frames, &rules);

	bool has_rules = numbers[SAMPLE_COUNT];
	struct jitreg_position position = {0, (uint32_t)numbers[LINE], (uint32_t)numbers[COLUMN],
					   0};
	struct jitreg_code code = {
		.start = (const void *)(uintptr_t)numbers[ADDRESS],
		.size = numbers[SIZE],
		.name = name,
		.file = file,
		.line = position.line,
		.positions = &position,
		.position_count = file != NULL,
		.unwind = has_rules ? JITREG_UNWIND_STEPS : JITREG_UNWIND_NONE,
		.steps = rules.steps,
		.step_count = has_rules ? rules.count : 0,
		.expressions = rules.expression,
		.expression_count = rules.expression != NULL,
		/* It starts in the last byte of a call, where a breakpoint would do damage. */
		.prologue_size = has_rules ? numbers[SIZE] - 1 : 0,
	};

	ARRAY_PUSH(&job->has_rules, has_rules);
	return draft_add(&job->draft, &code, &job->request->problem);
}

static int send_file(struct job *job)
{
	/* Real code gets a section for each function, since the code between is not ours. */
	struct symbol_source source = {.target = job->draft.target,
				       .follows_hole = job->has_rules.items};
	bool *is_embedded = allocate(job->has_rules.count, sizeof *is_embedded);
	struct image file;

	source.functions = draft_finish(&job->draft, &source.count);
	source.is_embedded = is_embedded;

	int result = source.functions ? symbol_file_create(&file, &source) : -ENOMEM;

	free(is_embedded);
	if (result)
		return refuse(&job->request->problem, ENOMEM, "has too many frames for one file");
	send_part(file.bytes, file.size, "symbols");
	free(file.bytes);
	return 0;
}

int send_frame_symbols(struct request *request, struct snapshot *snapshot)
{
	struct job job = {.request = request, .snapshot = snapshot};
	int result;

	draft_init(&job.draft, snapshot->space.architecture);
	do
		result = add_function(&job);
	while (!result && job.next_word < request->count);
	result = result ?: send_file(&job);
	draft_deinit(&job.draft);
	for (size_t i = 0; i < job.texts.count; i++)
		free(job.texts.items[i]);
	free(job.texts.items);
	free(job.has_rules.items);
	return result;
}
