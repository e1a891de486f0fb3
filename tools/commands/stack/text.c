/* Prints stacks for a reader: threads with equal stacks share one, and what says little is folded.
 */
#include "tools/support/text.h"
#include "tools/commands/stack/snapshot.h"
#include "tools/native/loaded-modules.h"

#include <inttypes.h>
#include <signal.h>

/* A recursion through this many frames or fewer is folded, once it has gone round often enough. */
enum { LONGEST_CYCLE = 32, FEWEST_ROUNDS = 10 };

static void print_place(FILE *out, const struct runtime_call *call)
{
	if (!call->file)
		return;
	fputs(" at ", out);
	print_text(out, call->file);
	if (call->line)
		fprintf(out, ":%" PRIu32, call->line);
	if (call->line && call->column)
		fprintf(out, ":%" PRIu32, call->column);
}

static void print_notes(FILE *out, const struct stack_frame *frame, const struct runtime_call *call)
{
	const char *note = call->is_inlined ? "inlined" : call->tier;

	if (!note && frame->module) {
		const char *file = basename(frame->module->path);

		fputs(" [", out);
		print_text(out, strcmp(file, "[vdso]") == 0 ? "vdso" : file);
		if (!call->name)
			fprintf(out, "+%#" PRIx64, frame->pc - frame->module->bias);
		fputs("]", out);
		return;
	}
	if (!note && frame->runtime)
		note = frame->runtime->reader->name;
	if (note) {
		fputs(" [", out);
		print_text(out, note);
		fputs("]", out);
	}
}

static void print_frame(FILE *out, const struct stack *stack, size_t number)
{
	const struct stack_frame *frame = &stack->frames.items[number];

	if (frame->type == FRAME_SIGNAL)
		fprintf(out, "#%-3zu<signal handler called>\n", number);
	for (uint32_t i = 0; frame->type != FRAME_SIGNAL && i < frame->call_count; i++) {
		const struct runtime_call *call = &frame_calls(stack, frame)[i];

		fprintf(out, "#%-2zu ", number);
		if (call->name || call->is_inlined || frame->module)
			print_text(out, call->name ?: "??");
		else
			fprintf(out, "0x%" PRIx64, frame->pc);
		if (call->arguments) {
			fputs("(", out);
			print_text(out, call->arguments);
			fputs(")", out);
		}
		print_place(out, call);
		print_notes(out, frame, call);
		fputs("\n", out);
	}
	if (frame->gap)
		fprintf(out, "    Frames may be missing here, because %s.\n", frame->gap);
}

/* How many frames from first on are the machinery of one runtime. */
static size_t count_internal(const struct stack *stack, size_t first)
{
	const struct stack_frame *frames = stack->frames.items;
	size_t end = first;

	while (end < stack->frames.count && frames[end].is_internal && !frames[end].gap &&
	       frames[end].runtime == frames[first].runtime)
		end++;
	return end - first;
}

static void print_internal(FILE *out, const struct stack *stack, size_t first, size_t count)
{
	const struct stack_frame *frame = &stack->frames.items[first];
	const char *name = frame_calls(stack, frame)[frame->call_count - 1].name;

	fprintf(out, "#%-2zu ... %zu frames of %s", first, count, frame->runtime->reader->name);
	if (name) {
		/* Without its parameters, if nothing else in the name has brackets. */
		const char *bracket = strchr(name, '(');

		fputs(", the innermost in ", out);
		print_bytes(out, name,
			    bracket && bracket == strrchr(name, '(') ? (size_t)(bracket - name)
								     : strlen(name));
	}
	fputs("\n", out);
}

static bool are_at_same_place(const struct stack *stack, size_t a, size_t b)
{
	const struct stack_frame *one = &stack->frames.items[a], *other = &stack->frames.items[b];
	const struct runtime_call *call = frame_calls(stack, one),
				  *same = frame_calls(stack, other);

	return one->pc == other->pc && one->gap == other->gap && call->name == same->name &&
	       call->file == same->file && call->line == same->line && call->column == same->column;
}

/* How many frames from first on only repeat the cycle of frames before them. */
static size_t count_repeated(const struct stack *stack, size_t first, size_t *cycle)
{
	for (*cycle = 1; *cycle <= min_u64(first, LONGEST_CYCLE); ++*cycle) {
		size_t end = first;

		while (end < stack->frames.count && are_at_same_place(stack, end, end - *cycle))
			end++;
		if ((end - first) / *cycle >= FEWEST_ROUNDS)
			return (end - first) / *cycle * *cycle;
	}
	return 0;
}

static void print_stack(FILE *out, const struct stack *stack, bool folds)
{
	for (size_t i = 0, count, cycle; i < stack->frames.count; i += count) {
		if (folds && (count = count_repeated(stack, i, &cycle))) {
			fprintf(out, "#%-2zu ... %zu more ", i, count / cycle);
			if (cycle > 1)
				fprintf(out, "rounds of the last %zu frames\n", cycle);
			else
				fputs("frames at the same place\n", out);
		} else if (folds && i && (count = count_internal(stack, i)) > 1) {
			print_internal(out, stack, i, count);
		} else {
			print_frame(out, stack, i);
			count = 1;
		}
	}
	if (stack->end)
		fprintf(out, "    The stack ends here, because %s.\n", stack->end);
}

static void print_heading(FILE *out, const struct thread_stack *thread)
{
	fprintf(out, "Thread %d", thread->id);
	if (thread->name) {
		fputs(" \"", out);
		print_text(out, thread->name);
		fputs("\"", out);
	}
	if (thread->signal)
		fprintf(out, ", with signal %d (%s)", thread->signal, strsignal(thread->signal));
	fputs("\n", out);
}

struct group {
	ARRAY(const struct thread_stack *) threads;
};

void print_stacks(FILE *out, const struct snapshot *snapshot, bool folds)
{
	struct intern_table groups = {.value_size = sizeof(struct group)};

	for (size_t i = 0; i < snapshot->threads.count; i++) {
		struct printed_text text;

		print_stack(printed_text_begin(&text), &snapshot->threads.items[i].stack, folds);
		printed_text_end(&text);

		struct group *group = intern_value_of(&groups, text.bytes, text.size);

		ARRAY_PUSH(&group->threads, &snapshot->threads.items[i]);
		free(text.bytes);
	}
	for (uint32_t i = 0; i < intern_count(&groups); i++) {
		struct group *group = intern_value(&groups, i);

		fputs(i ? "\n" : "", out);
		for (size_t k = 0; k < group->threads.count; k++)
			print_heading(out, group->threads.items[k]);
		fputs(intern_key(&groups, i), out);
		free(group->threads.items);
	}
	intern_deinit(&groups);
}
