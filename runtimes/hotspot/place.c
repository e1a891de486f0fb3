#include "runtimes/hotspot/place.h"

#include "runtimes/hotspot/frames/x86-64.h"
#include "runtimes/hotspot/jvm.h"
#include "runtimes/hotspot/scopes.h"

enum { LARGEST_CODE = 1 << 22, BYTECODE_POINTER = JITREG_X64_R13 };

const uint8_t *jvm_read_code(struct jvm *jvm, uint64_t start, uint32_t size)
{
	if (size > LARGEST_CODE)
		return NULL;
	ARRAY_RESERVE(&jvm->code, size);
	return memory_read(jvm->vm.memory, start, jvm->code.items, size) ? jvm->code.items : NULL;
}

/* Keeps the frame at one offset. */
struct frame_picker {
	struct frame_sink sink;
	uint64_t offset;
	struct frame frame;
};

static void pick(struct frame_sink *sink, uint32_t offset, struct frame frame)
{
	struct frame_picker *picker = (struct frame_picker *)sink;

	if (offset <= picker->offset)
		picker->frame = frame;
}

static struct frame frame_in_method(struct jvm *jvm, const struct place *place)
{
	const struct blob *blob = &place->blob;
	struct frame_picker picker = {{pick, false}, place->pc - blob->start, UNKNOWN_FRAME};
	const uint8_t *code = jvm_read_code(jvm, blob->start, blob->size);

	if (code)
		frames_x86_64.of_method(&picker.sink, blob, code);
	return picker.sink.has_failed ? UNKNOWN_FRAME : picker.frame;
}

static struct site *find_site(struct jvm *jvm, const struct blob *blob, uint64_t pc, bool or_next)
{
	const struct hotspot *vm = &jvm->vm;
	const uint64_t key[] = {pc, or_next, peek_int(vm, blob->header + vm->layout.compile_id),
				peek_word(vm, blob->header + vm->layout.compiled_method)};
	uint32_t number;
	bool is_new = intern_new(&jvm->sites, key, sizeof key, &number);
	struct site *site = intern_value(&jvm->sites, number);

	if (is_new && blob->tier != TIER_NATIVE_WRAPPER)
		site->scope = hotspot_find_scope(vm, blob, pc, or_next);
	return site;
}

static void place_in_method(struct jvm *jvm, struct place *place)
{
	const struct blob *blob = &place->blob;

	hotspot_read_compiled_method(&jvm->vm, &place->blob);

	uint64_t pc = hotspot_original_pc(&jvm->vm, blob, place->pc, place->stack_pointer);
	bool is_at_site = place->has_called_java || pc != place->pc;
	uint64_t offset = pc - blob->start;

	place->kind = PLACE_COMPILED;
	if (place->is_stopped && !is_at_site && blob->tier != TIER_NATIVE_WRAPPER &&
	    offset >= blob->call_stubs && offset < blob->handlers) {
		place->kind = PLACE_TRAMPOLINE;
		place->frame = CALLED_FRAME;
		return;
	}
	place->frame = is_at_site ? FIXED_FRAME(blob->frame_size) : frame_in_method(jvm, place);
	/* Between sites the compiler mixes the instructions of many lines and inlined calls, so the
	 * nearest site would be a guess. Where it has described them all, a record stands for the
	 * instructions that end at its pc. */
	if (jvm->describes_all_code && !is_at_site && offset >= blob->frame_complete &&
	    offset < blob->call_stubs)
		place->site = find_site(jvm, blob, pc + place->is_stopped, true);
	else
		place->site = find_site(jvm, blob, pc, false);
}

/* Reads the method and the bytecode of an interpreter's frame that is fully built. */
static bool find_bytecode(struct jvm *jvm, const struct runtime_frame *frame, struct place *place)
{
	const struct hotspot *vm = &jvm->vm;
	uint64_t frame_pointer, current;
	struct method method;

	if (!registers_get(&frame->registers, FRAME_POINTER, &frame_pointer) ||
	    frame_pointer <= place->stack_pointer)
		return false;

	uint64_t address = peek_word(vm, frame_pointer - SAVED_METHOD);

	if (!hotspot_read_method(vm, address, &method))
		return false;
	if (method.is_native) {
		place->index = NO_BYTECODE;
	} else if (place->codelet->kind == CODELET_METHOD_ENTRY) {
		place->index = 0;
	} else {
		/* The frame's copy is brought up to date only for calls, which reuse the register.
		 */
		if (place->codelet->kind != CODELET_BYTECODE ||
		    !registers_get(&frame->registers, BYTECODE_POINTER, &current) ||
		    current - method.bytecodes >= method.code_size)
			current = peek_word(vm, frame_pointer - SAVED_BYTECODE_X86_64);
		if (current - method.bytecodes >= method.code_size)
			return false;
		place->index = (uint32_t)(current - method.bytecodes);
	}
	place->method = address;
	return true;
}

static void place_in_interpreter(struct jvm *jvm, const struct runtime_frame *frame,
				 struct place *place)
{
	const struct codelet *codelet = place->codelet;
	struct frame_picker picker = {{pick, false}, place->pc - codelet->start, UNKNOWN_FRAME};
	const uint8_t *code;

	place->kind = PLACE_INTERPRETER;
	if (frame->notes[NOTE_UNFILLED])
		picker.frame = INTERPRETED_FRAME;
	else if (place->has_called_java)
		picker.frame = RUNNING_FRAME;
	else if ((code = jvm_read_code(jvm, codelet->start, codelet->size)))
		frames_x86_64.of_codelet(&picker.sink, codelet, code);
	place->frame = picker.frame;
	if (place->frame.return_place == RETURN_FROM_METHOD) {
		place->frame = INTERPRETED_FRAME;
		place->is_damaged = !find_bytecode(jvm, frame, place);
	}
}

static const struct codelet *find_codelet(const struct jvm *jvm, uint64_t pc)
{
	size_t count = ARRAY_COUNT_BELOW(&jvm->codelets, .start, pc);
	const struct codelet *codelet = count ? &jvm->codelets.items[count - 1] : NULL;

	return codelet && pc - codelet->start < codelet->size ? codelet : NULL;
}

/* Reads the name, unless it is known to be that of compiled methods. */
static bool is_compiled_method(struct jvm *jvm, struct place *place)
{
	static const char *const names[COUNT_OF(jvm->method_blob_names)] = {"nmethod",
									    "native nmethod"};
	uint64_t name = peek_word(&jvm->vm, place->blob.header + jvm->vm.layout.blob_name);

	for (size_t i = 0; name && i < COUNT_OF(names); i++)
		if (name == jvm->method_blob_names[i])
			return true;
	hotspot_read_text(&jvm->vm, name, place->name, sizeof place->name);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (!strcmp(place->name, names[i])) {
			jvm->method_blob_names[i] = name;
			return true;
		}
	}
	return false;
}

const struct place *jvm_find_place(struct jvm *jvm, const struct runtime_frame *frame)
{
	struct place *place = &jvm->place;
	uint64_t pc = frame->registers.pc;
	uint64_t stack_pointer = frame->registers.values[STACK_POINTER];
	bool has_called_java = frame->notes[NOTE_HAS_CALLED_JAVA];

	if (place->pc == pc && place->stack_pointer == stack_pointer &&
	    place->is_stopped == frame->registers.is_stopped &&
	    place->has_called_java == has_called_java)
		return place;
	*place = (struct place){pc, stack_pointer, frame->registers.is_stopped, has_called_java,
				.frame = UNKNOWN_FRAME};
	if (pc < jvm->code_start || pc >= jvm->code_end ||
	    !(frame->registers.known & BIT(STACK_POINTER)))
		return place;
	if ((place->codelet = find_codelet(jvm, pc)))
		place_in_interpreter(jvm, frame, place);
	else if (!hotspot_find_blob(&jvm->vm, pc, &place->blob))
		place->kind = PLACE_NOWHERE;
	else if (is_compiled_method(jvm, place))
		place_in_method(jvm, place);
	else
		place->kind = PLACE_STUB;
	return place;
}

bool place_follows_java_call(const struct jvm *jvm, const struct place *place)
{
	enum { STACK_ALIGNMENT = 16 };

	switch (place->kind) {
	case PLACE_COMPILED:
		/* The wrapper that enters a continuation calls Java too. */
		return place->stack_pointer % STACK_ALIGNMENT == 0 && place->blob.frame_size &&
		       (place->site->scope != NO_SCOPE || place->blob.tier == TIER_NATIVE_WRAPPER);
	case PLACE_INTERPRETER:
		return !place->is_damaged;
	case PLACE_STUB:
		return place->pc == jvm->call_stub_return || strstr(place->name, "upcall") ||
		       strstr(place->name, "Upcall") || strstr(place->name, "continuation");
	default:
		return false;
	}
}
