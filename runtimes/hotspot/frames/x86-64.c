#include "runtimes/hotspot/frames/x86-64.h"

#include "dwarfgen/base/writer.h"
#include "runtimes/hotspot/frames/x86-64-decode.h"

enum { FRAME_POINTER_SLOT = 16, MOST_DISORDER = 256 };

/* Where a forward branch leads, if its frame is not the body's. */
struct landing {
	uint32_t offset;
	struct frame frame;
};

/* A pass over a compiled method. Most of its code runs in one frame, the body. Prologues, epilogues
 * and short runs of pushes leave it, and only fall through or branch forward while they do. */
struct pass {
	struct frame_sink *sink;
	const struct blob *method;
	const uint8_t *code;
	struct frame frame, body, before_alignment;
	struct writer landings; /* In order of offset. */
	size_t next_landing;
};

static void note_landing(struct pass *pass, const struct instruction *branch)
{
	struct landing landing = {branch->end + (uint32_t)branch->value, pass->frame};

	if (frames_equal(pass->frame, pass->body) || branch->value < 0 ||
	    landing.offset >= pass->method->size || !WRITER_PUSH(&pass->landings, landing))
		return;

	struct landing *landings = WRITER_ITEMS(&pass->landings, struct landing);
	size_t place = WRITER_COUNT(&pass->landings, struct landing) - 1;

	/* Only bytes that no compiler wrote are this far out of order. They must not take long. */
	if (place - pass->next_landing > MOST_DISORDER &&
	    landings[place - MOST_DISORDER].offset > landing.offset) {
		pass->sink->has_failed = true;
		return;
	}
	for (; !pass->sink->has_failed && place > pass->next_landing &&
	       landings[place - 1].offset > landing.offset;
	     place--)
		landings[place] = landings[place - 1];
	landings[place] = landing;
}

/* The first at or after offset, or NULL. Offsets come in order. */
static const struct landing *landing_from(struct pass *pass, uint32_t offset)
{
	const struct landing *landings = WRITER_ITEMS(&pass->landings, struct landing);

	for (; pass->next_landing < WRITER_COUNT(&pass->landings, struct landing);
	     pass->next_landing++)
		if (landings[pass->next_landing].offset >= offset)
			return &landings[pass->next_landing];
	return NULL;
}

static void grow(struct frame *frame, int32_t bytes)
{
	int64_t depth = (int64_t)frame->cfa_offset + bytes;

	if (frame->cfa_register != STACK_POINTER || !frame->return_place)
		return;
	frame->cfa_offset = (uint32_t)depth;
	if (depth < FRAME_POINTER_SLOT)
		frame->saved = SAVED_NONE;
	if (depth < 8 || depth > INT32_MAX)
		*frame = UNKNOWN_FRAME;
}

static void follow(struct pass *pass, const struct instruction *at)
{
	struct frame *frame = &pass->frame;
	bool is_linked = frame->cfa_register == FRAME_POINTER;

	switch (at->effect) {
	case EFFECT_PUSH:
		grow(frame, 8);
		if (at->reg == FRAME_POINTER && frame->cfa_offset == FRAME_POINTER_SLOT)
			frame->saved = SAVED_FRAME_POINTER;
		break;
	case EFFECT_POP:
		grow(frame, -8);
		break;
	case EFFECT_GROW_STACK:
		grow(frame, at->value);
		break;
	case EFFECT_STORE_FRAME_POINTER:
		if (!is_linked && frame->cfa_offset - (uint32_t)at->value == FRAME_POINTER_SLOT)
			frame->saved = SAVED_FRAME_POINTER;
		break;
	case EFFECT_LINK_FRAME:
		/* Only native wrappers need their frame pointer. */
		if (frames_equal(*frame, FIXED_FRAME(FRAME_POINTER_SLOT)) &&
		    pass->method->tier == TIER_NATIVE_WRAPPER)
			*frame = pass->body = LINKED_FRAME;
		break;
	case EFFECT_LEAVE:
		*frame = CALLED_FRAME;
		break;
	case EFFECT_ALIGN_STACK:
		pass->before_alignment = *frame;
		*frame = is_linked ? *frame : UNKNOWN_FRAME;
		break;
	case EFFECT_SET_STACK:
		*frame = is_linked ? *frame : pass->before_alignment;
		pass->before_alignment = UNKNOWN_FRAME;
		break;
	case EFFECT_BRANCH:
		note_landing(pass, at);
		break;
	case EFFECT_JUMP:
		note_landing(pass, at);
		/* fall through */
	case EFFECT_END:
		*frame = at->end < pass->method->verified_entry ? CALLED_FRAME : pass->body;
		break;
	default:
		break;
	}
	if (at->effect == EFFECT_POP && is_linked && at->reg == FRAME_POINTER)
		*frame = CALLED_FRAME;

	/* Not only after a jump: what comes before a landing may be a call that never returns. */
	const struct landing *landing = landing_from(pass, at->end);

	if (landing && landing->offset == at->end)
		*frame = landing->frame;
}

/* In the body, the flow does not matter, up to the next landing. */
static struct instruction next_instruction(struct pass *pass, uint32_t offset, uint32_t limit)
{
	const struct blob *method = pass->method;

	if (!frames_equal(pass->frame, pass->body) || !method->frame_size ||
	    method->tier == TIER_NATIVE_WRAPPER || offset < method->verified_entry ||
	    offset >= method->handlers)
		return x86_64_next(pass->code, offset, limit);

	const struct landing *landing = landing_from(pass, offset + 1);

	return x86_64_next_stack_move(pass->code, offset,
				      landing && landing->offset < limit ? landing->offset : limit,
				      limit);
}

/* C2's code for indexOf() makes room on the stack on some paths only, and ends with `pop rsp`.
 * Returns the offset after that if growth starts such a stretch, or else 0. */
static uint32_t end_of_uneven_stack(const struct pass *pass, const struct instruction *growth,
				    uint32_t limit)
{
	enum { LONGEST_STRETCH = 512 };
	int64_t depth = growth->value;

	if (growth->effect != EFFECT_GROW_STACK || !frames_equal(pass->frame, pass->body))
		return 0;
	limit = (uint32_t)min_u64(limit, growth->end + LONGEST_STRETCH);
	for (struct instruction at = *growth; depth > 0 && at.end < limit;) {
		at = x86_64_next(pass->code, at.end, limit);
		if (at.effect == EFFECT_POP && at.reg == STACK_POINTER)
			return at.end;
		depth += at.effect == EFFECT_GROW_STACK ? at.value : 0;
	}
	return 0;
}

static void pass_over(struct pass *pass, uint32_t offset, uint32_t limit, struct frame frame)
{
	if (offset >= limit)
		return;
	pass->frame = frame;
	frames_set(pass->sink, offset, frame);
	while (offset < limit) {
		struct instruction at = next_instruction(pass, offset, limit);

		if (at.effect == EFFECT_INVALID) {
			/* The body's frame still holds at each call of Java code. */
			frames_set(pass->sink, at.offset, pass->body);
			return;
		}

		uint32_t even_again = end_of_uneven_stack(pass, &at, limit);

		if (even_again) {
			frames_set(pass->sink, at.end, UNKNOWN_FRAME);
			frames_set(pass->sink, offset = even_again, pass->body);
			continue;
		}
		/* A deoptimized frame returns to a handler, and is looked up by the byte before it.
		 */
		if (at.offset >= pass->method->handlers &&
		    (at.effect == EFFECT_JUMP || at.effect == EFFECT_END))
			frames_set(pass->sink, at.end - 1, pass->body);
		frame = pass->frame;
		follow(pass, &at);
		if (!frames_equal(frame, pass->frame))
			frames_set(pass->sink, at.end, pass->frame);
		offset = at.end;
	}
}

/* HotSpot retires a method with a jump that it writes over part of the prologue. */
static bool is_retired(const struct blob *method, const uint8_t *code)
{
	struct instruction first = x86_64_next(code, method->verified_entry, method->size);

	return first.effect == EFFECT_JUMP && first.offset == method->verified_entry &&
	       method->frame_size && method->frame_complete > method->verified_entry &&
	       method->frame_complete < method->call_stubs;
}

static void frames_of_method(struct frame_sink *sink, const struct blob *method,
			     const uint8_t *code)
{
	struct pass pass = {.sink = sink,
			    .method = method,
			    .code = code,
			    .body = method->frame_size ? FIXED_FRAME(method->frame_size)
						       : CALLED_FRAME,
			    .before_alignment = UNKNOWN_FRAME};
	bool has_osr = method->osr_entry > method->verified_entry &&
		       method->osr_entry < method->call_stubs;
	uint32_t osr_entry = has_osr ? method->osr_entry : method->call_stubs;

	pass_over(&pass, 0, method->verified_entry, CALLED_FRAME);
	if (is_retired(method, code)) {
		frames_set(sink, method->verified_entry, CALLED_FRAME);
		frames_set(sink, method->verified_entry + 1, UNKNOWN_FRAME);
		pass_over(&pass, method->frame_complete, osr_entry, pass.body);
	} else {
		pass_over(&pass, method->verified_entry, osr_entry, CALLED_FRAME);
	}
	pass_over(&pass, osr_entry, method->call_stubs, CALLED_FRAME);
	/* A call's stub has the caller's name, so it must count as part of the caller's frame. */
	pass.frame = pass.body;
	grow(&pass.frame, 8);
	if (method->call_stubs < method->handlers && method->frame_size)
		frames_set(sink, method->call_stubs, pass.frame);
	pass_over(&pass, method->handlers, method->size, pass.body);
	sink->has_failed |= pass.landings.error != 0;
	writer_deinit(&pass.landings);
}

static uint32_t frames_of_calls(struct frame_sink *sink, const struct blob *stub,
				const uint8_t *code)
{
	struct frame frame = stub->frame_size ? FIXED_FRAME(stub->frame_size) : UNKNOWN_FRAME;
	uint32_t last_call = 0;
	struct instruction before = {0};

	while (before.end < stub->size) {
		struct instruction at = x86_64_next(code, before.end, stub->size);

		if (at.effect == EFFECT_LINK_FRAME && before.effect == EFFECT_PUSH &&
		    before.reg == FRAME_POINTER)
			frame = LINKED_FRAME;
		if (at.effect == EFFECT_CALL) {
			frames_set(sink, last_call = at.offset, frame);
			/* Debuggers differ in whether they look at a return address or before it.
			 */
			frames_set(sink, at.end + 1, UNKNOWN_FRAME);
		}
		before = at;
	}
	return last_call;
}

static uint32_t frames_first_exit(const uint8_t *code, uint32_t size)
{
	struct instruction at = {0};

	while (at.end < size && at.effect != EFFECT_END)
		at = x86_64_next(code, at.end, size);
	return at.end;
}

const struct frame_finder frames_x86_64 = {frames_of_method, frames_of_x86_64_codelet,
					   frames_of_calls, frames_first_exit};
