#include "runtimes/hotspot/frames/x86-64.h"

#include "runtimes/hotspot/frames/x86-64-decode.h"

enum { SENDER_SLOT = -8, SENDER_AT_ENTRY = JITREG_X64_R13, METHOD_AT_ENTRY = JITREG_X64_RBX };

/* Before its frame is built and after it is left, a method has its caller's stack pointer in a
 * register, and the return address first on the stack and then in another register. */
static struct frame frameless(uint8_t sender)
{
	return sender == NO_REGISTER ? UNKNOWN_FRAME
				     : (struct frame){0, sender, RETURN_ON_TOP, 0, SAVED_NONE};
}

static struct frame follow_frameless(struct frame frame, const struct instruction *at)
{
	if (frame.return_place == RETURN_IN_REGISTER)
		return at->effect == EFFECT_CALL ? UNKNOWN_FRAME : frame;
	if (frame.return_place != RETURN_ON_TOP)
		return frame;
	if (at->effect == EFFECT_POP && at->reg != NO_REGISTER)
		return (struct frame){0, frame.cfa_register, RETURN_IN_REGISTER, at->reg,
				      SAVED_NONE};
	return at->effect >= EFFECT_PUSH && at->effect <= EFFECT_LEAVE ? UNKNOWN_FRAME : frame;
}

/* Returns the offset from which the frame holds the method. */
static uint32_t pass_over_entry(struct frame_sink *sink, const struct codelet *codelet,
				const uint8_t *code)
{
	struct frame frame = frameless(SENDER_AT_ENTRY);
	struct instruction at = {.end = codelet->code};
	bool is_linked = false;

	frames_set(sink, 0, frame);
	while (at.end < codelet->size) {
		at = x86_64_next(code, at.end, codelet->size);
		if (at.effect == EFFECT_LINK_FRAME) {
			is_linked = true;
			frame = UNKNOWN_FRAME;
		} else if (is_linked && at.effect == EFFECT_PUSH) {
			if (at.reg == METHOD_AT_ENTRY)
				break;
			frame = INTERPRETED_FRAME;
		} else if (frame.return_place == RETURN_IN_REGISTER &&
			   (at.effect == EFFECT_JUMP || at.effect == EFFECT_END)) {
			frame = frameless(SENDER_AT_ENTRY);
		} else {
			frame = follow_frameless(frame, &at);
		}
		frames_set(sink, at.end, frame);
	}
	return at.end;
}

void frames_of_x86_64_codelet(struct frame_sink *sink, const struct codelet *codelet,
			      const uint8_t *code)
{
	bool is_entry = codelet->kind == CODELET_METHOD_ENTRY;
	struct instruction at = {.end = is_entry ? pass_over_entry(sink, codelet, code)
						 : codelet->code};
	struct frame frame = RUNNING_FRAME;
	uint8_t sender = NO_REGISTER;

	/* The header belongs to the frame too: a return address may be the first instruction. */
	frames_set(sink, is_entry ? at.end : 0, frame);
	while (at.end < codelet->size) {
		at = x86_64_next(code, at.end, codelet->size);
		/* The paths for exceptions go on to use the registers for other things. */
		if (at.effect == EFFECT_LOAD_FROM_FRAME && at.value == SENDER_SLOT &&
		    codelet->kind != CODELET_OTHER)
			sender = at.reg;
		if (at.effect == EFFECT_LEAVE)
			frame = frameless(sender);
		else if (at.effect == EFFECT_END)
			frame = RUNNING_FRAME;
		else
			frame = follow_frameless(frame, &at);
		frames_set(sink, at.end, frame);
	}
}
