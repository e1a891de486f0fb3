#include "dwarfgen/unwind/progress.h"
#include "dwarfgen/unwind/saved-registers.h"
#include "dwarfgen/unwind/step.h"
#include "tools/code/rules.h"
#include "tools/walk/described-calls.h"
#include "tools/walk/jit-objects.h"
#include "tools/walk/names.h"
#include "tools/walk/walker-state.h"

enum { USUAL_FRAME_LIMIT = 1 << 20 };

void walker_add_message(struct walker *walker, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *message = format_list(format, arguments);

	va_end(arguments);
	intern_string(&walker->messages, message);
	free(message);
}

const char *walker_next_message(struct walker *walker)
{
	walker_report_refusals(walker);
	return walker->messages_given < intern_count(&walker->messages)
		       ? intern_key(&walker->messages, walker->messages_given++)
		       : NULL;
}

struct walker *walker_create(struct address_space *space, const struct walker_options *options)
{
	struct walker *walker = allocate(1, sizeof *walker);

	walker->space = space;
	walker->options = *options;
	walker->options.frame_limit = options->frame_limit ?: USUAL_FRAME_LIMIT;
	walker->refusals.value_size = sizeof(struct problem);
	walker->named.value_size = sizeof(struct named_instruction);
	walker->named_calls.texts = &walker->texts;
	loaded_modules_init(&walker->modules, space, options->sysroot, options->debug_folder);
	page_cache_init(&walker->pages, &walker->modules.memory);
	walker_detect_runtimes(walker);
	walker->objects = jit_objects_create(&walker->modules, &walker->pages.memory);
	return walker;
}

void walker_destroy(struct walker *walker)
{
	for (size_t i = 0; i < walker->runtimes.count; i++)
		walker->runtimes.items[i]->reader->destroy(walker->runtimes.items[i]);
	free(walker->runtimes.items);
	free(walker->named_calls.list.items);
	jit_objects_destroy(walker->objects);
	page_cache_deinit(&walker->pages);
	loaded_modules_deinit(&walker->modules);
	intern_deinit(&walker->texts);
	intern_deinit(&walker->refusals);
	intern_deinit(&walker->named);
	intern_deinit(&walker->messages);
	free(walker);
}

static void begin_runtimes_pause(struct walker *walker, size_t first)
{
	for (size_t i = first; i < walker->runtimes.count; i++)
		if (walker->runtimes.items[i]->reader->begin_pause)
			walker->runtimes.items[i]->reader->begin_pause(walker->runtimes.items[i]);
}

void walker_update(struct walker *walker)
{
	size_t runtime_count = walker->runtimes.count;
	bool has_new_modules = loaded_modules_update(&walker->modules);

	if (has_new_modules || walker_has_refusals(walker))
		walker_detect_runtimes(walker);
	begin_runtimes_pause(walker, runtime_count);
	if (has_new_modules)
		jit_objects_find_lists(walker->objects);
}

void walker_begin_pause(struct walker *walker)
{
	walker->has_refreshed = false;
	page_cache_clear(&walker->pages);
	jit_objects_begin_pause(walker->objects);
	begin_runtimes_pause(walker, 0);
}

struct walk {
	struct walker *walker;
	struct runtime_thread *thread;
	struct stack *stack;
	struct runtime_frame current, caller;
	struct stack_frame frame;
	struct walk_progress progress;
	bool is_complete;
};

static void notice_new_mappings(struct walker *walker, uint64_t instruction)
{
	const struct mapping *mapping = address_space_mapping(walker->space, instruction);

	if (!walker->space->task || walker->has_refreshed || (mapping && mapping->executable))
		return;
	walker->has_refreshed = true;
	address_space_refresh(walker->space);
	walker_update(walker);
}

/* The map may change before the names are asked for, so this takes the calls too. */
static bool find_logged_code(struct walk *walk, struct frame_code *code, struct cfi_fde *fde)
{
	struct code_map *map = walk->walker->options.logged_code;
	uint64_t instruction = frame_instruction(&walk->frame);
	struct mapped_code *found = map ? code_map_find(map, instruction) : NULL;

	if (!found)
		return false;
	walk->frame.type = FRAME_LOGGED;
	walk->frame.call_count = add_described_calls(
		&found->about.code, mapped_code_position(found, instruction), &walk->stack->calls);
	*code = (struct frame_code){CODE_GENERATED,
				    .fde = code_map_find_fde(map, found, instruction, fde) ? fde
											   : NULL};
	return true;
}

/* Says what the frame's code is, and fills in fde if it has one. */
static struct frame_code find_code(struct walk *walk, struct cfi_fde *fde)
{
	struct walker *walker = walk->walker;
	struct stack_frame *frame = &walk->frame;
	uint64_t instruction = frame_instruction(frame);
	struct loaded_module *module = loaded_module_at(&walker->modules, instruction);
	struct frame_code code = {0};

	/* A JIT may also generate code into a buffer in its own file's data. */
	if (module && loaded_module_fde(module, instruction, fde)) {
		code = (struct frame_code){CODE_NATIVE, .fde = fde};
	} else if ((frame->object = jit_objects_find(walker->objects, instruction))) {
		frame->type = FRAME_REGISTERED;
		jit_object_code(frame->object, instruction, &code, fde);
		return code;
	} else if (find_logged_code(walk, &code, fde)) {
		return code;
	} else {
		code.origin = module ? CODE_NATIVE : CODE_UNKNOWN;
		code.precedes_function = module && loaded_module_fde(module, instruction + 1, fde);
	}
	frame->module = module;
	frame->type = module ? FRAME_NATIVE : FRAME_UNKNOWN;
	return code;
}

static const char *end_text(struct walk *walk, enum jitreg_walk_end end)
{
	const struct loaded_module *module = walk->frame.module;
	bool lacks_file = end == JITREG_WALK_NO_RULE && module && !module->file->elf;

	walk->is_complete = end == JITREG_WALK_OUTERMOST;
	if ((end == JITREG_WALK_UNREADABLE || lacks_file) && walk->walker->space->is_cut)
		return "the core is cut short";
	if (lacks_file)
		return "the file with its unwind rules was not found";
	return end ? unwind_end_text(end) : NULL;
}

/* These return why there is no caller, or NULL. */
static const char *step_by_rules(struct walk *walk)
{
	const struct registers *current = &walk->current.registers;
	struct unwind_step step = {.architecture = walk->walker->space->architecture,
				   .memory = &walk->walker->pages.memory,
				   .stack = &walk->walker->pages.memory,
				   .current = current,
				   .caller = &walk->caller.registers};
	struct unwind_row row;
	struct cfi_fde fde;
	struct frame_code code = find_code(walk, &fde);
	enum jitreg_walk_end end = unwind_frame(&step, &code, &row);

	if (step.is_signal_frame)
		walk->frame.type = FRAME_SIGNAL;
	walk->frame.cfa = step.cfa;
	return end_text(walk, end);
}

static const char *step_by_runtime(struct walk *walk, struct runtime *runtime)
{
	struct runtime_calls *calls = &walk->stack->calls;
	unsigned sp = walk->walker->space->architecture->stack_pointer;

	walk->frame.type = FRAME_RUNTIME;
	walk->frame.runtime = runtime;
	runtime->reader->calls(runtime, walk->thread, &walk->current, calls);
	walk->frame.call_count = calls->list.count - walk->frame.first_call;

	const char *end =
		runtime->reader->step(runtime, walk->thread, &walk->current, &walk->caller);

	walk->frame.cfa = end ? 0 : walk->caller.registers.values[sp];
	return end;
}

static const char *step_to_caller(struct walk *walk)
{
	struct walker *walker = walk->walker;

	walk->caller = (struct runtime_frame){walk->current.registers, {0}};
	walk->caller.registers.is_stopped = false;
	notice_new_mappings(walker, frame_instruction(&walk->frame));
	for (size_t i = 0; i < walker->runtimes.count; i++) {
		struct runtime *runtime = walker->runtimes.items[i];

		if (runtime->reader->owns(runtime, walk->thread, &walk->current))
			return step_by_runtime(walk, runtime);
	}
	return step_by_rules(walk);
}

static const char *check_caller(struct walk *walk)
{
	const struct address_space *space = walk->walker->space;

	walk->caller.registers.pc &= ~space->signature_bits;
	return end_text(walk, check_progress(&walk->progress, &walk->current.registers,
					     &walk->caller.registers,
					     space->architecture->stack_pointer));
}

static bool resume(struct walk *walk)
{
	for (size_t i = 0; i < walk->walker->runtimes.count; i++) {
		struct runtime *runtime = walk->walker->runtimes.items[i];

		walk->caller = (struct runtime_frame){0};
		if (runtime->reader->resume &&
		    runtime->reader->resume(runtime, walk->thread, &walk->current, &walk->caller) &&
		    walk->caller.registers.pc && !check_caller(walk))
			return true;
	}
	return false;
}

/* Adds the current frame, and returns whether it has a caller. */
static bool add_frame(struct walk *walk)
{
	const struct walker *walker = walk->walker;
	const struct registers *registers = &walk->current.registers;
	struct stack *stack = walk->stack;

	walk->frame = (struct stack_frame){
		.pc = registers->pc,
		.sp = registers->values[walker->space->architecture->stack_pointer],
		.is_stopped = registers->is_stopped,
		.first_call = stack->calls.list.count,
	};

	const char *end = step_to_caller(walk) ?: check_caller(walk);

	if (end && !walk->is_complete && resume(walk)) {
		walk->frame.gap = end;
		end = NULL;
	}
	ARRAY_PUSH(&stack->frames, walk->frame);
	if (walker->options.keeps_registers)
		ARRAY_PUSH(&stack->registers, *registers);
	if (!end && stack->frames.count == walker->options.frame_limit)
		end = "it has more frames than the limit";
	stack->end = walk->is_complete ? NULL : end;
	return !end;
}

static void clear_stack(struct walker *walker, struct stack *stack)
{
	stack->frames.count = stack->registers.count = stack->calls.list.count = 0;
	stack->calls.texts = &walker->texts;
	stack->calls.wants_arguments = walker->options.wants_arguments;
	stack->thread_name = NULL;
}

void walker_walk(struct walker *walker, struct runtime_thread *thread, struct stack *stack)
{
	struct walk walk = {walker, thread, stack, .current.registers = thread->registers};

	clear_stack(walker, stack);
	while (add_frame(&walk))
		walk.current = walk.caller;
	for (size_t i = 0; i < walker->runtimes.count && !stack->thread_name; i++) {
		struct runtime *runtime = walker->runtimes.items[i];

		if (runtime->reader->thread_name)
			stack->thread_name =
				runtime->reader->thread_name(runtime, thread, &walker->texts);
	}
}

void walker_walk_stopped(struct walker *walker, const struct target_thread *thread,
			 struct stack *stack)
{
	const struct architecture *target = walker->space->architecture;
	struct runtime_thread start = {.id = thread->own_id,
				       .thread_pointer = thread->thread_pointer};

	if (!thread->has_registers) {
		clear_stack(walker, stack);
		stack->end = thread->is_32_bit
				     ? "the thread runs 32-bit code"
				     : "the thread did not stop: it is held up inside the kernel";
		return;
	}
	registers_from_words(&start.registers, target, &target->thread_layout, thread->words,
			     &walker->pages.memory);
	walker_walk(walker, &start, stack);
}
