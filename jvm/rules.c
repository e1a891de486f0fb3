#include "jvm/rules.h"

#include "dwarfgen/base/dwarf-names.h"

enum { RETURN_SLOT = -8, FRAME_POINTER_SLOT = -16, STACK_POINTER_SLOT = -24 };

static const uint8_t top_of_stack[] = {DW_OP_breg0 + STACK_POINTER, 0};
static const struct jitreg_expression expressions[] = {{top_of_stack, sizeof top_of_stack}};

static void set_frame(struct frame_sink *sink, uint32_t offset, struct frame frame);

void rules_init(struct rules *rules, uint32_t size, struct writer steps)
{
	*rules = (struct rules){
		.sink.set = set_frame, .steps = steps, .size = size, .frame = UNKNOWN_FRAME};
}

void rules_deinit(struct rules *rules)
{
	writer_deinit(&rules->steps);
}

static void add_step(struct rules *rules, uint32_t op, uint32_t reg, int32_t value)
{
	WRITER_PUSH(&rules->steps, ((struct jitreg_step){rules->offset, op, reg, value}));
}

static void add_return(struct rules *rules)
{
	uint8_t reg = rules->frame.return_register;

	switch (rules->frame.return_place) {
	case RETURN_BELOW_CFA:
		add_step(rules, JITREG_STEP_SAVED, RETURN_COLUMN, RETURN_SLOT);
		break;
	case RETURN_ON_TOP:
		add_step(rules, JITREG_STEP_SAVED_COMPUTED, RETURN_COLUMN, 0);
		break;
	case RETURN_IN_REGISTER:
		add_step(rules, reg == RETURN_COLUMN ? JITREG_STEP_RESTORED : JITREG_STEP_MOVED,
			 RETURN_COLUMN, reg);
		break;
	case RETURN_FROM_METHOD:
		add_step(rules, JITREG_STEP_INTERPRETING, 0, RETURN_SLOT);
		break;
	default:
		add_step(rules, JITREG_STEP_OUTERMOST, 0, 0);
	}
}

/* A lost stack pointer tells a gap in the rules from the outermost frame. The first row does not
 * say so, which spares the later ones an expression. */
static uint32_t stack_pointer_op(struct frame frame, uint32_t offset)
{
	if (frame.return_place == RETURN_UNKNOWN && offset)
		return JITREG_STEP_LOST;
	return frame.saved == SAVED_BOTH_POINTERS ? JITREG_STEP_SAVED : JITREG_STEP_RESTORED;
}

static void add_row(struct rules *rules)
{
	struct frame now = rules->frame;
	struct frame before = rules->has_row ? rules->written : (struct frame){0, 0xff, 0xff, 0, 0};
	uint32_t op = stack_pointer_op(now, rules->offset);

	if (now.cfa_register != before.cfa_register || now.cfa_offset != before.cfa_offset)
		add_step(rules, JITREG_STEP_CFA, now.cfa_register, (int32_t)now.cfa_offset);
	if (now.return_place != before.return_place ||
	    now.return_register != before.return_register)
		add_return(rules);
	if (!now.saved != !before.saved)
		add_step(rules, now.saved ? JITREG_STEP_SAVED : JITREG_STEP_RESTORED, FRAME_POINTER,
			 FRAME_POINTER_SLOT);
	if (op != stack_pointer_op(before, rules->written_offset))
		add_step(rules, op, STACK_POINTER, STACK_POINTER_SLOT);
	rules->written = now;
	rules->written_offset = rules->offset;
	rules->has_row = true;
}

static void flush(struct rules *rules)
{
	if (!rules->has_row || !frames_equal(rules->frame, rules->written))
		add_row(rules);
}

static void set_frame(struct frame_sink *sink, uint32_t offset, struct frame frame)
{
	struct rules *rules = (struct rules *)sink;

	if (offset >= rules->size)
		return;
	if (offset > rules->offset) {
		flush(rules);
		rules->offset = offset;
	}
	rules->frame = frame;
}

bool rules_finish(struct rules *rules, struct jitreg_code *code)
{
	flush(rules);
	code->unwind = JITREG_UNWIND_STEPS;
	code->steps = WRITER_ITEMS(&rules->steps, struct jitreg_step);
	code->step_count = WRITER_COUNT(&rules->steps, struct jitreg_step);
	code->expressions = expressions;
	code->expression_count = COUNT_OF(expressions);
	return !rules->steps.error && !rules->sink.has_failed;
}
