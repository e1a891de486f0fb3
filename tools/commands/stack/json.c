/* Prints stacks for a program: every thread and every frame. docs/stack.md has the format. */
#include "tools/commands/stack/snapshot.h"
#include "tools/native/loaded-modules.h"
#include "tools/support/text.h"

#include <inttypes.h>

/* New members may come without a new number. */
enum { FORMAT_VERSION = 1 };

static void put_text(FILE *out, const char *label, const char *text)
{
	if (!text)
		return;
	fprintf(out, ", \"%s\": ", label);
	print_json(out, text);
}

static void put_number(FILE *out, const char *label, uint64_t number)
{
	if (number)
		fprintf(out, ", \"%s\": %" PRIu64, label, number);
}

static void put_flag(FILE *out, const char *label, bool is_set)
{
	if (is_set)
		fprintf(out, ", \"%s\": true", label);
}

static void print_call(FILE *out, const struct runtime_call *call, bool is_for_debugger)
{
	fputs("{\"name\": ", out);
	print_json(out, call->name);
	put_text(out, "file", call->file);
	put_number(out, "line", call->line);
	put_number(out, "column", call->column);
	put_text(out, "tier", call->tier);
	put_flag(out, "inlined", call->is_inlined);
	put_text(out, "arguments", call->arguments);
	put_number(out, "script", is_for_debugger ? call->script : 0);
	put_flag(out, "interpreted", is_for_debugger && call->kind == JITREG_KIND_INTERPRETER);
	fputs("}", out);
}

static void print_registers(FILE *out, const struct registers *registers)
{
	put_flag(out, "stopped", registers->is_stopped);
	fputs(", \"registers\": {", out);
	for (uint32_t left = registers->known; left; left &= left - 1)
		fprintf(out, "%s\"%d\": %" PRIu64, left == registers->known ? "" : ", ",
			__builtin_ctz(left), registers->values[__builtin_ctz(left)]);
	fputs("}", out);
}

static void print_frame(FILE *out, const struct stack *stack, const struct stack_frame *frame)
{
	static const char *const types[] = {
		[FRAME_UNKNOWN] = "unknown", [FRAME_NATIVE] = "native",
		[FRAME_SIGNAL] = "signal",   [FRAME_REGISTERED] = "registered",
		[FRAME_LOGGED] = "logged",   [FRAME_RUNTIME] = "runtime",
	};

	fprintf(out, "   {\"pc\": \"0x%" PRIx64 "\", \"sp\": \"0x%" PRIx64 "\"", frame->pc,
		frame->sp);
	put_text(out, "type", types[frame->type]);
	if (frame->module) {
		put_text(out, "module", frame->module->path);
		fprintf(out, ", \"address\": \"0x%" PRIx64 "\"", frame->pc - frame->module->bias);
	}
	put_text(out, "runtime", frame->runtime ? frame->runtime->reader->name : NULL);
	put_flag(out, "internal", frame->is_internal);
	put_text(out, "gap", frame->gap);
	if (stack->registers.count) {
		put_flag(out, "registered", frame->object);
		put_number(out, "cfa", frame->cfa);
		print_registers(out, &stack->registers.items[frame - stack->frames.items]);
	}
	fputs(", \"calls\": [", out);
	for (uint32_t i = 0; i < frame->call_count; i++) {
		fputs(i ? ", " : "", out);
		print_call(out, &frame_calls(stack, frame)[i], stack->registers.count);
	}
	fputs("]}", out);
}

void print_thread_as_json(FILE *out, const struct thread_stack *thread)
{
	const struct stack *stack = &thread->stack;

	fprintf(out, "  {\"id\": %d", thread->id);
	put_text(out, "name", thread->name);
	put_number(out, "signal", thread->signal);
	fprintf(out, ", \"complete\": %s", stack->end ? "false" : "true");
	put_text(out, "end", stack->end);
	fputs(", \"frames\": [", out);
	for (size_t i = 0; i < stack->frames.count; i++) {
		fputs(i ? ",\n" : "\n", out);
		print_frame(out, stack, &stack->frames.items[i]);
	}
	fputs("]}", out);
}

void print_stacks_as_json(FILE *out, const struct snapshot *snapshot)
{
	fprintf(out, "{\"version\": %d", FORMAT_VERSION);
	put_number(out, "pid", snapshot->space.pid);
	put_text(out, "architecture", snapshot->space.architecture->name);
	put_number(out, "pause_ns", snapshot->pause_nanoseconds);
	fputs(",\n \"messages\": [", out);
	for (size_t i = 0; i < snapshot->messages.count; i++) {
		fputs(i ? ", " : "", out);
		print_json(out, snapshot->messages.items[i]);
	}
	fputs("],\n \"threads\": [", out);
	for (size_t i = 0; i < snapshot->threads.count; i++) {
		fputs(i ? ",\n" : "\n", out);
		print_thread_as_json(out, &snapshot->threads.items[i]);
	}
	fputs("]}\n", out);
}
