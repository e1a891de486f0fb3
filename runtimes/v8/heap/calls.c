#include "runtimes/v8/heap/calls.h"

#include "runtimes/v8/heap/optimized.h"
#include "runtimes/v8/heap/values.h"

/* A call's notes for calls_complete(), each plus one. */
enum { NOTE_CHARACTER, NOTE_START };
enum { NOTE_WASM_MODULE, NOTE_WASM_FUNCTION };

/* A function at a character of its script, or else a builtin or native one that was inlined. */
struct site_call {
	const struct function *function;
	const struct builtin *builtin;
	int32_t character;
	const char *native_name;
};

/* What has been worked out for one address in compiled code. */
struct site {
	struct site_call *calls;
	size_t count;
	bool is_final; /* Nothing was missing that a later pause may find. */
};

static const struct {
	const char *name;
	enum jitreg_kind kind;
} tiers[] = {
	[CODE_BASELINE] = {"baseline", JITREG_KIND_BASELINE},
	[CODE_MAGLEV] = {"Maglev", JITREG_KIND_OPTIMIZED},
	[CODE_TURBOFAN] = {"TurboFan", JITREG_KIND_OPTIMIZED},
	[CODE_INTERPRETER] = {"interpreted", JITREG_KIND_INTERPRETER},
	[CODE_WRAPPER] = {NULL, JITREG_KIND_FUNCTION},
};

void calls_init(struct v8 *v8)
{
	v8->sites = (struct intern_table){.value_size = sizeof(struct site)};
	v8->native_names = (struct intern_table){0};
	functions_init(&v8->functions);
	wasm_init(&v8->wasm);
}

void calls_deinit(struct v8 *v8)
{
	for (uint32_t i = 0; i < intern_count(&v8->sites); i++)
		free(((struct site *)intern_value(&v8->sites, i))->calls);
	intern_deinit(&v8->sites);
	intern_deinit(&v8->native_names);
	wasm_deinit(&v8->wasm);
	functions_deinit(&v8->functions);
}

static void add_stub(struct runtime_calls *calls, const char *name, enum jitreg_kind kind)
{
	ARRAY_PUSH(&calls->list, (struct runtime_call){.name = name, .kind = kind});
}

static void add_builtin(struct runtime_calls *calls, const struct builtin *builtin, bool is_inlined)
{
	ARRAY_PUSH(&calls->list,
		   (struct runtime_call){
			   .name = intern_string(calls->texts, builtin->name),
			   .tier = "builtin",
			   .kind = builtin->role == BUILTIN_CALLABLE ? JITREG_KIND_BUILTIN
								     : JITREG_KIND_STUB,
			   .is_inlined = is_inlined,
		   });
}

/* function may be NULL, for one that could not be read. */
static void add_function(struct runtime_calls *calls, const struct function *function,
			 int32_t character, enum code_kind tier, bool is_inlined)
{
	struct runtime_call call = {
		.tier = tiers[tier].name, .kind = tiers[tier].kind, .is_inlined = is_inlined};

	if (function) {
		call.name = function->name && !*function->name
				    ? "(anonymous)"
				    : intern_string(calls->texts, function->name);
		call.file = intern_string(calls->texts, function->script->name);
		call.script = function->script->number;
		call.has_no_source_map = function->script->has_no_source_map;
		call.notes[NOTE_CHARACTER] = character >= 0 ? (uint64_t)character + 1 : 0;
		call.notes[NOTE_START] = function->start >= 0 ? (uint64_t)function->start + 1 : 0;
	}
	ARRAY_PUSH(&calls->list, call);
}

/* To the last call, which is the frame's own. */
static void add_arguments(struct v8 *v8, const struct frame *frame, uint64_t shared,
			  struct runtime_calls *calls)
{
	if (!calls->wants_arguments || !shared || frame->verdict == HAS_NO_FRAME ||
	    !frame_slot(v8, frame, FRAME_ARGUMENT_COUNT) ||
	    closure_shared(&v8->heap, frame_slot(v8, frame, FRAME_FUNCTION)) != shared)
		return;

	char *text = describe_arguments(&v8->heap, frame->pointer);

	calls->list.items[calls->list.count - 1].arguments = intern_string(calls->texts, text);
	free(text);
}

static bool handler_runs(struct v8 *v8, const struct builtin *handler, uint64_t bytecode,
			 int64_t offset)
{
	int opcode = bytecode_at(&v8->heap, bytecode_of(&v8->heap, object_of(&v8->heap, bytecode)),
				 offset);

	return opcode >= handler->first_bytecode && opcode <= handler->last_bytecode;
}

/* A handler keeps the offset in a register, and stores it in the frame only before it calls out.
 * Under a handler, either counts only if it is at a bytecode that the handler runs. */
static int32_t find_bytecode_offset(struct v8 *v8, const struct frame *frame, uint64_t bytecode)
{
	uint64_t callee = frame->seen.notes[NOTE_CALLEE], running;
	uint64_t stored = frame_slot(v8, frame, FRAME_BYTECODE_OFFSET);
	const struct builtin *handler =
		builtin_numbered(&v8->builtins, &v8->heap, (int32_t)(callee >> HANDLER_SHIFT) - 1);
	/* Both count from the tagged pointer to the array. */
	int64_t bias = v8->heap.layout.bytecode_header - 1;
	int64_t offset = small_integer(stored) - bias;

	if (!bytecode)
		return NO_OFFSET;
	if (handler && registers_get(&frame->seen.registers, BYTECODE_OFFSET_REGISTER, &running) &&
	    running <= INT32_MAX && handler_runs(v8, handler, bytecode, (int64_t)running - bias))
		return (int32_t)((int64_t)running - bias);
	if (!is_small_integer(stored) || offset < ENTRY_OFFSET)
		return NO_OFFSET;
	if (handler && !((callee & CALLEE_HAS_FRAME) &&
			 handler_runs(v8, handler, bytecode, offset + handler->follows_prefix)))
		return NO_OFFSET;
	return (int32_t)offset;
}

/* A function's frame has a tagged pointer where others have their type, which is even. */
static bool has_context(const struct v8 *v8, const struct frame *frame)
{
	return frame_slot(v8, frame, FRAME_MARKER) % 2;
}

/* For a frame whose code is not its function's own. False if it is no frame of a script's. */
static bool add_frames_function(struct v8 *v8, const struct frame *frame, bool is_interpreted,
				struct runtime_calls *calls)
{
	struct heap *heap = &v8->heap;
	uint64_t shared = has_context(v8, frame)
				  ? closure_shared(heap, frame_slot(v8, frame, FRAME_FUNCTION))
				  : 0;
	const struct function *function = functions_find(&v8->functions, heap, shared);
	int32_t character = NO_POSITION;

	if (!function)
		return false;
	if (is_interpreted) {
		uint64_t bytecode = frame_slot(v8, frame, FRAME_BYTECODE);

		character = function_position(&v8->functions, heap, function, bytecode,
					      find_bytecode_offset(v8, frame, bytecode));
	}
	add_function(calls, function, character, is_interpreted ? CODE_INTERPRETER : CODE_WRAPPER,
		     false);
	add_arguments(v8, frame, shared, calls);
	return true;
}

static void describe_interpreter(struct v8 *v8, const struct frame *frame,
				 struct runtime_calls *calls)
{
	if (frame->verdict == HAS_FRAME && add_frames_function(v8, frame, true, calls))
		return;
	/* A frame that has called a handler is a function's, even if that cannot be read. */
	if (frame->verdict == HAS_FRAME && !frame->seen.registers.is_stopped &&
	    has_context(v8, frame))
		add_function(calls, NULL, NO_POSITION, CODE_INTERPRETER, false);
	else
		add_stub(calls, "InterpreterEntryTrampoline", JITREG_KIND_STUB);
}

/* A builtin that is written in C++ is called through a stub, in whose frame it is an argument. */
static const struct builtin *find_native_builtin(struct v8 *v8, const struct frame *frame)
{
	enum { TARGET = FRAME_ARGUMENTS + WORD };
	struct heap *heap = &v8->heap;

	if (frame->verdict != HAS_FRAME ||
	    !has_frame_type(frame_slot(v8, frame, FRAME_MARKER), heap->layout.frames.builtin_exit))
		return NULL;

	uint64_t shared = closure_shared(heap, frame_slot(v8, frame, TARGET));

	return shared ? builtin_numbered(&v8->builtins, heap, shared_builtin(heap, shared)) : NULL;
}

static void describe_builtin(struct v8 *v8, const struct frame *frame, struct runtime_calls *calls)
{
	const struct builtin *builtin = frame->place.builtin,
			     *native = find_native_builtin(v8, frame);
	bool borrows_frame =
		frame->verdict == LOST_RETURN
			? builtin->role != BUILTIN_DEOPTIMIZER
			: frame->verdict == HAS_FRAME && builtin->role == BUILTIN_CONTINUES_FRAME;
	size_t index = calls->list.count;
	/* The deoptimizer's frames for the interpreter return to such a builtin's start. */
	bool is_interpreted =
		borrows_frame && builtin->name && strstr(builtin->name, "InterpreterEnterAt");

	if (is_interpreted && !frame->seen.registers.is_stopped &&
	    add_frames_function(v8, frame, true, calls))
		return;
	add_builtin(calls, native ? native : builtin, false);
	if (borrows_frame && add_frames_function(v8, frame, is_interpreted, calls))
		calls->list.items[index].is_inlined = true;
}

/* Until a prologue has pushed the function, a register holds it. */
static uint64_t find_shared(struct v8 *v8, const struct frame *frame)
{
	enum { LONGEST_PROLOGUE = 64 };
	struct heap *heap = &v8->heap;
	const struct heap_code *code = &frame->place.code;
	uint64_t value = frame->verdict == HAS_FRAME ? frame_slot(v8, frame, FRAME_FUNCTION) : 0;
	uint64_t shared = code->kind == CODE_BASELINE ? 0 : optimized_shared(heap, code);

	if (shared)
		return shared;
	if (!value && frame->seen.registers.pc - code->start < LONGEST_PROLOGUE)
		registers_get(&frame->seen.registers, FUNCTION_REGISTER, &value);
	shared = closure_shared(heap, value);
	if (code->kind != CODE_BASELINE ||
	    (shared && heap_word(heap, shared + SHARED_DATA) == code->object + 1))
		return shared;

	uint64_t bytecode = bytecode_of(heap, object_of(heap, code->data));

	if (shared && shared_bytecode(heap, shared) == bytecode)
		return shared;
	/* The builtin that makes the frame may be halfway. */
	if (registers_get(&frame->seen.registers, FUNCTION_REGISTER, &value))
		shared = closure_shared(heap, value);
	return shared && shared_bytecode(heap, shared) == bytecode ? shared : 0;
}

/* Optimized code calls a function of node's or of an addon directly, with no frame for it. */
static const char *native_name(struct v8 *v8, uint64_t shared)
{
	char *name = shared ? shared_name(&v8->heap, shared) : NULL;
	const char *kept = intern_string(&v8->native_names, name && !*name ? "(anonymous)" : name);

	free(name);
	return kept;
}

static void work_out_site(struct v8 *v8, const struct frame *frame, uint64_t shared,
			  enum site_kind kind, struct site *site)
{
	struct heap *heap = &v8->heap;
	const struct heap_code *code = &frame->place.code;
	const struct registers *registers = &frame->seen.registers;
	struct optimized_call found[MOST_INLINED];

	site->count = 1;
	if (code->kind == CODE_BASELINE)
		found[0] = (struct optimized_call){
			shared, NO_POSITION,
			baseline_bytecode_offset(heap, &v8->bytecode_sizes,
						 shared_bytecode(heap, shared), code->positions,
						 registers_instruction(registers) - code->start)};
	else
		site->count = optimized_calls(heap, code, shared, registers->pc, kind, found);
	site->calls = reallocate(site->calls, site->count, sizeof *site->calls);
	site->is_final = true;
	for (size_t i = 0; i < site->count; i++) {
		struct site_call *call = &site->calls[i];

		*call = (struct site_call){
			.function = functions_find(&v8->functions, heap, found[i].shared),
			.character = found[i].character};
		if (!call->function)
			call->builtin = builtin_numbered(&v8->builtins, heap,
							 shared_builtin(heap, found[i].shared));
		else if (found[i].bytecode_offset != NO_OFFSET)
			call->character =
				function_position(&v8->functions, heap, call->function,
						  heap_word(heap, found[i].shared + SHARED_DATA),
						  found[i].bytecode_offset);
		if (!call->function && !call->builtin && i + 1 < site->count)
			call->native_name = native_name(v8, found[i].shared);
		site->is_final &=
			call->builtin || (call->function && call->character != NO_POSITION);
	}
}

/* Each object that is looked at costs a page of the pause, so this looks at few. Other code could
 * get the same addresses, but would be another compilation or another function's. */
static const struct site *find_site(struct v8 *v8, const struct frame *frame)
{
	const struct heap_code *code = &frame->place.code;
	enum site_kind kind = frame->seen.registers.is_stopped ? SITE_INSTRUCTION
			      : frame->seen.notes[NOTE_CALLEE] & CALLED_DEOPTIMIZER
				      ? SITE_DEOPT_EXIT
				      : SITE_RETURN;
	uint64_t identity = is_optimized(&frame->place) ? optimization_number(&v8->heap, code) : 0;

	identity = identity
			   ?: (uintptr_t)functions_find(&v8->functions, &v8->heap,
							find_shared(v8, frame));

	uint64_t key[] = {
		identity,   frame->seen.registers.pc, code->size << 8 | kind, code->object,
		code->data, code->positions};
	struct site *site = intern_value_of(&v8->sites, key, sizeof key);
	uint64_t shared = site->is_final ? 0 : find_shared(v8, frame);

	if (shared)
		work_out_site(v8, frame, shared, kind, site);
	return site;
}

static void describe_compiled(struct v8 *v8, const struct frame *frame, struct runtime_calls *calls)
{
	const struct heap_code *code = &frame->place.code;
	const struct site *site = find_site(v8, frame);

	if (!site->count)
		add_function(calls, NULL, NO_POSITION, code->kind, false);
	for (size_t i = 0; i < site->count; i++) {
		const struct site_call *call = &site->calls[i];

		if (call->builtin)
			add_builtin(calls, call->builtin, i + 1 < site->count);
		else
			add_function(calls, call->function, call->character, code->kind,
				     i + 1 < site->count);
		if (call->native_name)
			calls->list.items[calls->list.count - 1].name =
				intern_string(calls->texts, call->native_name);
	}
	if (calls->wants_arguments)
		add_arguments(v8, frame, find_shared(v8, frame), calls);
}

static void describe_wasm(struct v8 *v8, const struct frame *frame, struct runtime_calls *calls)
{
	const struct wasm_code *code = &frame->place.wasm;
	const struct script *script = wasm_module(&v8->wasm, code->module)->script;
	int32_t functions[MOST_INLINED];
	size_t count =
		wasm_functions_at(&v8->heap, code, registers_instruction(&frame->seen.registers),
				  functions, COUNT_OF(functions));

	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(
			&calls->list,
			(struct runtime_call){
				.file = script ? intern_string(calls->texts, script->name) : NULL,
				.tier = code->tier,
				.kind = JITREG_KIND_WASM,
				.is_inlined = i + 1 < count,
				.notes = {[NOTE_WASM_MODULE] = code->module + UINT64_C(1),
					  [NOTE_WASM_FUNCTION] =
						  (uint32_t)functions[i] + UINT64_C(1)},
			});
}

void calls_describe(struct v8 *v8, const struct frame *frame, struct runtime_calls *calls)
{
	const struct place *place = &frame->place;

	if (is_interpreter(place))
		describe_interpreter(v8, frame, calls);
	else if (place->kind == PLACE_BUILTIN)
		describe_builtin(v8, frame, calls);
	else if (place->kind == PLACE_WASM && place->wasm.function >= 0)
		describe_wasm(v8, frame, calls);
	else if (place->kind == PLACE_HEAP && place->code.kind == CODE_REGEXP)
		add_stub(calls, "(regular expression)", JITREG_KIND_REGEXP);
	else if (place->kind == PLACE_HEAP && place->code.kind != CODE_WRAPPER)
		describe_compiled(v8, frame, calls);
	else if (place->kind == PLACE_STACK_SCANNER)
		add_stub(calls, "PushAllRegistersAndIterateStack", JITREG_KIND_STUB);
	else if (place->kind != PLACE_FOREIGN)
		add_stub(calls, "(WebAssembly stub)", JITREG_KIND_STUB);
}

void calls_complete(struct v8 *v8, struct runtime_call *call, struct intern_table *texts)
{
	struct scripts *scripts = &v8->functions.scripts;
	struct script *script = scripts_get(scripts, call->script);

	if (script && call->notes[NOTE_CHARACTER])
		script_locate(scripts, script, &v8->heap, call->notes[NOTE_CHARACTER] - 1,
			      &call->line, &call->column);
	if (script && call->notes[NOTE_START])
		script_locate(scripts, script, &v8->heap, call->notes[NOTE_START] - 1,
			      &call->declared_line, &call->declared_column);
	if (call->kind == JITREG_KIND_WASM) {
		struct wasm_module *module =
			wasm_module(&v8->wasm, call->notes[NOTE_WASM_MODULE] - 1);
		char *name = wasm_function_name(&module->names, &v8->heap, module->bytes,
						module->size, call->notes[NOTE_WASM_FUNCTION] - 1);

		call->name = intern_string(texts, name);
		free(name);
	}
}
