#include "runtimes/hotspot/frames/frames.h"

enum { STACK_POINTER = JITREG_A64_SP, FRAME_POINTER = JITREG_A64_FP };

#define CALLED_FRAME                                                                               \
	((struct frame){0, STACK_POINTER, RETURN_IN_REGISTER, JITREG_A64_LR, SAVED_NONE})

enum { INSTRUCTION_SIZE = 4, SP = 31, FP = 29, LR = 30, SCRATCH = 8 };

static uint32_t word_at(const uint8_t *code, uint32_t offset)
{
	uint32_t word;

	memcpy(&word, code + offset, sizeof word);
	return word;
}

static bool is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfffffc1f) == 0xd63f0000; /* bl, blr */
}

static bool is_direct_jump(uint32_t word)
{
	return (word & 0xfc000000) == 0x14000000;
}

static bool is_last(uint32_t word)
{
	return is_direct_jump(word) || (word & 0xffbffc1f) == 0xd61f0000; /* br, ret */
}

/* An ldp or stp of two 64-bit registers, with any addressing. */
static bool is_pair(uint32_t word, bool is_load)
{
	return (word & 0xfe400000) == (is_load ? 0xa8400000 : 0xa8000000);
}

static bool restores_frame(uint32_t word)
{
	return is_pair(word, true) && (word & 31) == FP && (word >> 10 & 31) == LR;
}

static bool links_frame(uint32_t word)
{
	return (word & 0xff8003ff) == (0x91000000 | SP << 5 | FP); /* add fp, sp, #n */
}

/* How many bytes an instruction pushes. Returns false if it moves sp in some other way. */
static bool find_growth(uint32_t word, int32_t *bytes)
{
	bool has_base_sp = (word >> 5 & 31) == SP;
	bool has_result_sp = (word & 31) == SP;

	*bytes = 0;
	if ((word & 0xbf800000) == 0x91000000 && has_result_sp) { /* add or sub, of a constant */
		*bytes = (int32_t)((word >> 10 & 0xfff) << (word >> 22 & 1) * 12);
		*bytes = word >> 30 & 1 ? *bytes : -*bytes;
		return has_base_sp;
	}
	if ((word & 0x3a800000) == 0x28800000 && has_base_sp) { /* ldp or stp, with writeback */
		unsigned scale = word >> 26 & 1 ? 2 + (word >> 30) : 2 + (word >> 31);

		*bytes = -((int32_t)(word << 10) >> 25) * (1 << scale);
		return true;
	}
	if ((word & 0x3b200400) == 0x38000400 && has_base_sp) { /* ldr or str, with writeback */
		*bytes = -((int32_t)(word << 11) >> 23);
		return true;
	}
	if ((word & 0xbe800000) == 0x0c800000) /* ld1 or st1, with writeback */
		return !has_base_sp;
	/* add or sub of a register, and, or addvl */
	return !has_result_sp ||
	       !((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000 ||
		 (word & 0xffe0f800) == 0x04205000);
}

static bool saves_frame(uint32_t word)
{
	return is_pair(word, false) && (word & 31) == FP && (word >> 10 & 31) == LR;
}

/* The state of a pass over a compiled method. */
struct stack {
	int64_t depth; /* Negative if it is unknown. */
	int64_t body_depth;
	bool is_saved; /* The frame pointer and the return address are on the stack. */
};

static struct frame frame_of(struct stack stack)
{
	struct frame frame = stack.is_saved ? FIXED_FRAME(0) : CALLED_FRAME;

	frame.cfa_offset = (uint32_t)stack.depth;
	return stack.depth < 0 ? UNKNOWN_FRAME : frame;
}

static void follow(struct stack *stack, uint32_t word)
{
	int32_t growth;

	if (!find_growth(word, &growth))
		stack->depth = -1;
	else if (stack->depth >= 0)
		stack->depth += growth;
	if (saves_frame(word))
		stack->is_saved = true;
	else if (restores_frame(word) && stack->depth <= stack->body_depth)
		stack->is_saved = false;
}

/* The stub of a return's poll has no frame. It starts by taking the address of the poll. */
static bool is_return_poll_stub(uint32_t word)
{
	return (word & 0x9f80001f) == (0x10800000 | SCRATCH); /* adr, backward */
}

static void pass_over(struct frame_sink *sink, const struct blob *method, const uint8_t *code,
		      uint32_t offset, uint32_t limit)
{
	const struct stack called = {.body_depth = method->frame_size};
	const struct stack body = {method->frame_size, method->frame_size, method->frame_size > 0};
	struct stack stack = called;

	for (bool is_label = false; offset + INSTRUCTION_SIZE <= limit;
	     offset += INSTRUCTION_SIZE) {
		uint32_t word = word_at(code, offset);

		if (is_label)
			stack = offset < method->frame_complete || is_return_poll_stub(word)
					? called
					: body;
		/* A large frame is built through a register, which is not followed. */
		if (stack.depth < 0 && stack.is_saved && offset == method->frame_complete)
			stack = body;
		frames_set(sink, offset, frame_of(stack));
		follow(&stack, word);
		is_label = is_last(word);
	}
}

static void frames_of_method(struct frame_sink *sink, const struct blob *method,
			     const uint8_t *code)
{
	uint32_t osr_entry = method->osr_entry < method->call_stubs ? method->osr_entry : 0;

	pass_over(sink, method, code, 0, osr_entry);
	pass_over(sink, method, code, osr_entry, method->call_stubs);
	/* A call's stub has the caller's name, so it must count as part of the caller's frame. */
	frames_set(sink, method->call_stubs,
		   method->frame_size ? FIXED_FRAME(method->frame_size) : CALLED_FRAME);
}

static uint32_t frames_of_calls(struct frame_sink *sink, const struct blob *stub,
				const uint8_t *code)
{
	struct frame frame = stub->frame_size ? FIXED_FRAME(stub->frame_size) : UNKNOWN_FRAME;
	uint32_t last_call = 0;

	for (uint32_t offset = 0; offset + INSTRUCTION_SIZE <= stub->size;
	     offset += INSTRUCTION_SIZE) {
		uint32_t word = word_at(code, offset);

		if (links_frame(word))
			frame = LINKED_FRAME;
		if (is_call(word)) {
			frames_set(sink, last_call = offset, frame);
			frames_set(sink, offset + INSTRUCTION_SIZE + 1, UNKNOWN_FRAME);
		}
	}
	return last_call;
}

static uint32_t frames_first_exit(const uint8_t *code, uint32_t size)
{
	for (uint32_t end = INSTRUCTION_SIZE; end <= size; end += INSTRUCTION_SIZE) {
		uint32_t word = word_at(code, end - INSTRUCTION_SIZE);

		if (is_last(word) && !is_direct_jump(word))
			return end;
	}
	return size;
}

static void frames_of_codelet(struct frame_sink *sink, const struct codelet *codelet,
			      const uint8_t *code)
{
	/* A method's entry links the frame first, and stores its caller's stack pointer later. */
	bool is_built = codelet->kind != CODELET_METHOD_ENTRY;
	bool is_linked = is_built;

	frames_set(sink, 0, is_built ? RUNNING_FRAME : UNKNOWN_FRAME);
	for (uint32_t offset = codelet->code; offset + INSTRUCTION_SIZE <= codelet->size;) {
		uint32_t word = word_at(code, offset);

		offset += INSTRUCTION_SIZE;
		is_linked |= links_frame(word);
		if (!is_built && is_linked && is_call(word)) {
			is_built = true;
			frames_set(sink, offset - INSTRUCTION_SIZE, RUNNING_FRAME);
		} else if (is_built && restores_frame(word)) {
			frames_set(sink, offset, UNKNOWN_FRAME);
		} else if (is_built && is_last(word) && !is_direct_jump(word)) {
			frames_set(sink, offset, RUNNING_FRAME);
		}
	}
}

const struct frame_finder frames_aarch64 = {frames_of_method, frames_of_codelet, frames_of_calls,
					    frames_first_exit};
