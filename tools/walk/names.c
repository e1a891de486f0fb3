#include "tools/walk/names.h"

#include "tools/native/source-lines.h"
#include "tools/native/symbols.h"
#include "tools/walk/jit-objects.h"
#include "tools/walk/walker-state.h"

static void explain_missing_file(struct walker *walker, const struct loaded_module *module)
{
	const struct target_file *file = module->file;

	if (file->fault && file->elf)
		walker_add_message(walker, "only exported names from %s: %s", module->path,
				   file->fault);
	else if (file->fault)
		walker_add_message(walker,
				   "nothing is known of %s: %s; --sysroot can say where it is",
				   module->path, file->fault);
}

static void look_up_native(struct walker *walker, struct loaded_module *module,
			   uint64_t instruction, struct named_instruction *named)
{
	struct native_symbols *symbols = loaded_module_symbols(&walker->modules, module);
	struct runtime_calls *calls = &walker->named_calls;
	uint64_t address = instruction - module->bias;
	const char *name = native_symbols_name(symbols, address);

	explain_missing_file(walker, module);
	named->first_call = calls->list.count;
	source_lines_find(walker->options.wants_native_lines
				  ? loaded_module_lines(&walker->modules, module)
				  : NULL,
			  address, calls);
	named->call_count = calls->list.count - named->first_call;
	if (name)
		calls->list.items[calls->list.count - 1].name = name;
	for (size_t i = 0; i < walker->runtimes.count; i++) {
		struct runtime *runtime = walker->runtimes.items[i];

		if (runtime->reader->is_internal &&
		    runtime->reader->is_internal(runtime, instruction,
						 native_symbols_raw_name(symbols, address)))
			named->internal_to = runtime;
	}
}

static void name_native(struct walker *walker, struct stack_frame *frame,
			struct runtime_calls *calls)
{
	uint64_t key[] = {(uintptr_t)frame->module, frame_instruction(frame)};
	struct named_instruction *named = intern_value_of(&walker->named, key, sizeof key);

	if (!named->call_count)
		look_up_native(walker, frame->module, frame_instruction(frame), named);
	for (uint32_t i = 0; i < named->call_count; i++)
		ARRAY_PUSH(&calls->list, walker->named_calls.list.items[named->first_call + i]);
	frame->runtime = named->internal_to;
	frame->is_internal = named->internal_to;
}

/* The walk has already found these calls. */
static void complete_calls(const struct stack *stack, struct stack_frame *frame,
			   struct runtime_calls *calls)
{
	struct runtime *runtime = frame->runtime;

	frame->is_internal = runtime && frame->call_count;
	for (uint32_t i = 0; i < frame->call_count; i++) {
		struct runtime_call call = frame_calls(stack, frame)[i];

		if (runtime && runtime->reader->complete)
			runtime->reader->complete(runtime, &call, calls->texts);
		frame->is_internal &= call.kind == JITREG_KIND_STUB;
		ARRAY_PUSH(&calls->list, call);
	}
}

void walker_name(struct walker *walker, struct stack *stack)
{
	struct runtime_calls calls = {.texts = &walker->texts};

	for (size_t i = 0; i < stack->frames.count; i++) {
		struct stack_frame *frame = &stack->frames.items[i];
		size_t first = calls.list.count;

		if (frame->type == FRAME_NATIVE)
			name_native(walker, frame, &calls);
		else if (frame->type == FRAME_REGISTERED)
			jit_object_calls(frame->object, frame_instruction(frame), &calls);
		else
			complete_calls(stack, frame, &calls);
		if (calls.list.count == first)
			ARRAY_PUSH(&calls.list, (struct runtime_call){0});
		frame->first_call = first;
		frame->call_count = calls.list.count - first;
	}
	free(stack->calls.list.items);
	stack->calls = calls;
}

char *frame_script_text(const struct stack_frame *frame, const struct runtime_call *call,
			size_t *size)
{
	struct runtime *runtime = frame->type == FRAME_RUNTIME ? frame->runtime : NULL;

	return runtime && call->script && runtime->reader->script_text
		       ? runtime->reader->script_text(runtime, call->script, size)
		       : NULL;
}
