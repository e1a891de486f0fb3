/* Prints stacks for a program: every thread and every frame. docs/stack.md has the format. */
#include "tools/commands/stack/snapshot.h"
#include "tools/native/loaded-modules.h"
#include "tools/support/text.h"

#include <inttypes.h>

/* New members may come without a new number. */
enum { FORMAT_VERSION = 1 };

static void put_text(const char *label, const char *text)
{
	if (!text)
		return;
	printf(", \"%s\": ", label);
	print_json(stdout, text);
}

static void put_number(const char *label, uint64_t number)
{
	if (number)
		printf(", \"%s\": %" PRIu64, label, number);
}

static void put_flag(const char *label, bool is_set)
{
	if (is_set)
		printf(", \"%s\": true", label);
}

static void print_call(const struct runtime_call *call)
{
	fputs("{\"name\": ", stdout);
	print_json(stdout, call->name);
	put_text("file", call->file);
	put_number("line", call->line);
	put_number("column", call->column);
	put_text("tier", call->tier);
	put_flag("inlined", call->is_inlined);
	put_text("arguments", call->arguments);
	fputs("}", stdout);
}

static void print_frame(const struct stack *stack, const struct stack_frame *frame)
{
	static const char *const types[] = {
		[FRAME_UNKNOWN] = "unknown", [FRAME_NATIVE] = "native",
		[FRAME_SIGNAL] = "signal",   [FRAME_REGISTERED] = "registered",
		[FRAME_LOGGED] = "logged",   [FRAME_RUNTIME] = "runtime",
	};

	printf("   {\"pc\": \"0x%" PRIx64 "\", \"sp\": \"0x%" PRIx64 "\"", frame->pc, frame->sp);
	put_text("type", types[frame->type]);
	if (frame->module) {
		put_text("module", frame->module->path);
		printf(", \"address\": \"0x%" PRIx64 "\"", frame->pc - frame->module->bias);
	}
	put_text("runtime", frame->runtime ? frame->runtime->reader->name : NULL);
	put_flag("internal", frame->is_internal);
	put_text("gap", frame->gap);
	fputs(", \"calls\": [", stdout);
	for (uint32_t i = 0; i < frame->call_count; i++) {
		fputs(i ? ", " : "", stdout);
		print_call(&frame_calls(stack, frame)[i]);
	}
	fputs("]}", stdout);
}

static void print_thread(const struct thread_stack *thread)
{
	const struct stack *stack = &thread->stack;

	printf("  {\"id\": %d", thread->id);
	put_text("name", thread->name);
	put_number("signal", thread->signal);
	printf(", \"complete\": %s", stack->end ? "false" : "true");
	put_text("end", stack->end);
	fputs(", \"frames\": [", stdout);
	for (size_t i = 0; i < stack->frames.count; i++) {
		fputs(i ? ",\n" : "\n", stdout);
		print_frame(stack, &stack->frames.items[i]);
	}
	fputs("]}", stdout);
}

void print_stacks_as_json(const struct snapshot *snapshot)
{
	printf("{\"version\": %d", FORMAT_VERSION);
	put_number("pid", snapshot->space.pid);
	put_text("architecture", snapshot->space.architecture->name);
	put_number("pause_ns", snapshot->pause_nanoseconds);
	fputs(",\n \"messages\": [", stdout);
	for (size_t i = 0; i < snapshot->messages.count; i++) {
		fputs(i ? ", " : "", stdout);
		print_json(stdout, snapshot->messages.items[i]);
	}
	fputs("],\n \"threads\": [", stdout);
	for (size_t i = 0; i < snapshot->threads.count; i++) {
		fputs(i ? ",\n" : "\n", stdout);
		print_thread(&snapshot->threads.items[i]);
	}
	fputs("]}\n", stdout);
}
