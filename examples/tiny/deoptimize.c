/* Turns an optimized frame, in place, into a baseline frame for it and each call inlined there. */
#include "tiny.h"

#include <string.h>

static void integers_to_doubles(char *rbp, struct frame frame, uint32_t slot_count)
{
	for (uint32_t i = 0; i < slot_count; i++) {
		char *slot = rbp + slot_offset(frame, i);
		int32_t integer;

		memcpy(&integer, slot, sizeof integer);
		memcpy(slot, &(double){integer}, sizeof(double));
	}
}

void *deoptimize(struct code *code, uint32_t id, char *rbp)
{
	struct exit exit = code->exits.items[id];
	struct frame frame = code->frames.items[exit.inlined];
	const struct function *innermost = frame.function;

	/* First, so that a debugger that stops in here finds the frame as it was described. */
	must(jitreg_deoptimized(code->start, id, NULL));

	integers_to_doubles(rbp, frame, exit.integer_slots);
	while (frame.inlined) {
		struct frame caller = code->frames.items[frame.parent];
		const struct body *body = &caller.function->body;
		const struct instruction *call = &body->instructions.items[frame.call];
		/* What a real call and its prologue would have pushed. */
		void *link[] = {rbp - caller.base,
				caller.function->baseline->start + call->return_offset};

		memcpy(rbp - frame.base, link, sizeof link);
		integers_to_doubles(rbp, caller, body->variables.count + call->depth);
		frame = caller;
	}

	/* Outer calls may still be running this code, so it is only freed later. */
	code->function->optimized = NULL;
	update_entry(code->function);
	return innermost->baseline->start +
	       innermost->body.instructions.items[exit.instruction].resume_offset;
}
