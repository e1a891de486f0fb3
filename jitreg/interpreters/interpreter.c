/* gdb works out a register anew through all the frames inside, but remembers each CFA. So a
 * shadow's CFA is the next call's frame, and its cursor is that CFA, or a backtrace would take
 * exponential time. */
#include "jitreg/interpreters/interpreter.h"

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/limits.h"
#include "dwarfgen/unwind/expression.h"
#include "jitreg/interpreters/formula.h"

struct rule_writer {
	struct translation translation;
	struct assembler to;
	struct interpreter *interpreter;
	struct jump bypass, failure;
};

enum { CFA_PLACE = 1 }; /* The rule for a register starts with it. */

static void begin_detour(struct rule_writer *rule, int depth)
{
	rule->to = (struct assembler){.depth = depth};

	struct jump into = assemble_jump(&rule->to, DW_OP_skip);

	rule->bypass = assemble_jump(&rule->to, DW_OP_skip);
	rule->failure = assemble_jump(&rule->to, DW_OP_skip);
	assemble_land(&rule->to, into);
}

static void end_detour(struct rule_writer *rule, enum detour_expression which)
{
	struct translation *translation = &rule->translation;
	struct assembler *to = &rule->to;

	assemble_op(to, DW_OP_plus_uconst, 0); /* Older lldbs refuse a jump to the very end. */
	writer_uleb(&to->out, 0);
	rule->interpreter->expressions[which] = to->out;
	if (translation->result)
		return;
	if (to->out.error)
		translation->result = refuse_no_memory(translation->problem);
	else if (to->out.size > LIMIT_EXPRESSION_SIZE)
		translation->result = refuse_past_limit(translation->problem, "the formulas' size",
							to->out.size, LIMIT_EXPRESSION_SIZE);
	else if (to->deepest > EXPRESSION_STACK_LIMIT)
		translation->result = refuse_past_limit(
			translation->problem, "the formulas' count of live values",
			(uint64_t)to->deepest, EXPRESSION_STACK_LIMIT);
}

static void push_formula(struct rule_writer *rule, const char *field, const char *text,
			 const char *name, int place)
{
	struct formula_scope scope = {.is_lasting = !strcmp(name, "function")};

	scope_add(&scope, name, place);
	formula_translate(&rule->translation, &rule->to, &scope, field, text);
}

static void push_field(struct assembler *to, int shadow, size_t offset)
{
	assemble_copy(to, shadow);
	assemble_op(to, DW_OP_plus_uconst, 0);
	writer_uleb(&to->out, offset);
	assemble_load(to, sizeof(uint64_t), true);
}

/* Takes the value on top, and compares it with that at the place. */
static struct jump jump_if(struct assembler *to, uint8_t comparison, int place)
{
	assemble_copy(to, place);
	assemble_op(to, comparison, -1);
	return assemble_jump(to, DW_OP_bra);
}

static struct jump jump_if_zero(struct assembler *to, int place)
{
	assemble_number(to, 0);
	return jump_if(to, DW_OP_eq, place);
}

static void push_bucket_number(struct assembler *to, int function)
{
	assemble_copy(to, function);
	assemble_number(to, SHADOW_BUCKETS);
	assemble_op(to, DW_OP_mod, -1);
}

/* For the end of a chain, on top. Jumps if it is 0 or that of the function's own bucket. */
static struct jump jump_if_own_end(struct assembler *to, int function)
{
	int end = to->depth;

	push_bucket_number(to, function);
	assemble_op(to, DW_OP_plus_uconst, 0);
	writer_uleb(&to->out, 1);
	assemble_copy(to, end);
	assemble_op(to, DW_OP_minus, -1);
	assemble_copy(to, end);
	assemble_op(to, DW_OP_mul, -1);
	assemble_number(to, 0);
	assemble_op(to, DW_OP_eq, -1);
	return assemble_jump(to, DW_OP_bra);
}

/* Pushes the struct shadow of the function on top, or takes the jump that it returns. */
static struct jump find_shadow(struct rule_writer *rule)
{
	const struct jitreg_layout *layout = rule->translation.layout;
	struct assembler *to = &rule->to;
	int function = to->depth, shadow = function + 1;
	size_t start = to->out.size;

	push_bucket_number(to, function);
	assemble_number(to, sizeof(struct shadow *));
	assemble_op(to, DW_OP_mul, -1);
	assemble_number(to, (uintptr_t)rule->interpreter->buckets);
	assemble_op(to, DW_OP_plus, -1);

	size_t try_next = to->out.size;

	assemble_load(to, sizeof(uint64_t), true);
	assemble_number(to, SHADOW_BUCKETS);

	struct jump is_shadow = jump_if(to, DW_OP_lt, shadow);
	struct jump not_found = jump_if_own_end(to, function);

	assemble_op(to, DW_OP_drop, -1);
	assemble_aim(to, assemble_jump(to, DW_OP_skip), start);
	assemble_land(to, is_shadow);
	push_field(to, shadow, offsetof(struct shadow, function));
	assemble_aim(to, jump_if(to, DW_OP_ne, function), try_next);
	push_field(to, shadow, offsetof(struct shadow, handle));
	assemble_load(to, sizeof(uint64_t), true);
	assemble_aim(to, jump_if(to, DW_OP_ne, function), try_next);
	if (layout->version) {
		push_formula(rule, "version", layout->version, "function", function);
		push_field(to, shadow, offsetof(struct shadow, version));
		assemble_op(to, DW_OP_ne, -1);
		assemble_aim(to, assemble_jump(to, DW_OP_bra), try_next);
	}
	return not_found;
}

/* Pushes the offset into the bytecode of the shadow on top, or its size if that is outside. */
static void push_offset(struct rule_writer *rule, struct formula_scope *scope, const char *field,
			const char *position)
{
	struct assembler *to = &rule->to;
	int shadow = to->depth, size = shadow + 1, bytecode = shadow + 2, offset = shadow + 3;

	push_field(to, shadow, offsetof(struct shadow, size));
	if (!position)
		return;
	push_field(to, shadow, offsetof(struct shadow, bytecode));
	scope_add(scope, "size", size);
	scope_add(scope, "bytecode", bytecode);
	formula_translate(&rule->translation, to, scope, field, position);
	assemble_copy(to, bytecode);
	assemble_op(to, DW_OP_minus, -1);
	assemble_copy(to, offset);
	assemble_copy(to, size);
	assemble_less(to);

	struct jump is_inside = assemble_jump(to, DW_OP_bra);

	assemble_op(to, DW_OP_drop, -1);
	assemble_copy(to, size);
	assemble_land(to, is_inside);
}

/* Pushes the return address that stands for the call in a frame. It leaves other values below. */
static void push_return(struct rule_writer *rule, struct formula_scope *scope, int frame,
			const char *field, const char *position)
{
	struct assembler *to = &rule->to;

	push_formula(rule, "function", rule->translation.layout->function, "frame", frame);
	scope_add(scope, "frame", frame);
	scope_add(scope, "function", to->depth);

	struct jump not_found = find_shadow(rule);
	int shadow = to->depth, function = shadow - 1, start = shadow + 1;

	push_field(to, shadow, offsetof(struct shadow, start));

	struct jump is_unused = jump_if_zero(to, start);

	assemble_copy(to, shadow);
	push_offset(rule, scope, field, position);
	assemble_number(to, SHADOW_STRIDE);
	assemble_op(to, DW_OP_mul, -1);
	assemble_copy(to, start);
	assemble_op(to, DW_OP_plus, -1);

	/* Another thread may have given the record to another function meanwhile. */
	push_field(to, shadow, offsetof(struct shadow, function));

	struct jump is_anothers = jump_if(to, DW_OP_ne, function);

	push_field(to, shadow, offsetof(struct shadow, start));

	struct jump found = jump_if(to, DW_OP_eq, start);

	assemble_land(to, is_anothers);
	assemble_land(to, is_unused);
	assemble_land(to, not_found);
	assemble_number(to, (uintptr_t)rule->interpreter->unknown->start);
	assemble_land(to, found);
	assemble_op(to, DW_OP_plus_uconst, 0); /* A return address follows its call. */
	writer_uleb(&to->out, SHADOW_STRIDE);
}

static void push_first_frame(struct rule_writer *rule)
{
	struct formula_scope scope = {.cfa_place = CFA_PLACE};

	formula_translate(&rule->translation, &rule->to, &scope, "frame",
			  rule->translation.layout->frame);
}

/* For the detour's failure, which the instructions before this pass. Returns its offset. */
static size_t return_to_unreadable(struct rule_writer *rule)
{
	struct assembler *to = &rule->to;
	struct jump past = assemble_jump(to, DW_OP_skip);
	size_t start = to->out.size;

	assemble_land(to, rule->failure);
	assemble_number(to, (uintptr_t)rule->interpreter->unreadable->start + SHADOW_STRIDE);
	assemble_land(to, past);
	return start;
}

/* interpreting-steps.c puts the slot of the real return address in, which differs between steps. */
static void write_first_return(struct rule_writer *rule)
{
	struct formula_scope scope = {.cfa_place = CFA_PLACE};
	struct assembler *to = &rule->to;

	begin_detour(rule, CFA_PLACE);
	push_first_frame(rule);

	struct jump has_no_call = jump_if_zero(to, to->depth);

	push_return(rule, &scope, to->depth, "position", rule->translation.layout->position);
	return_to_unreadable(rule);

	struct jump past = assemble_jump(to, DW_OP_skip);

	assemble_land(to, has_no_call);
	assemble_op(to, DW_OP_drop, -1);
	assemble_land(to, rule->bypass);
	assemble_op(to, DW_OP_const4s, 1);
	writer_u32(&to->out, 0);
	assemble_op(to, DW_OP_plus, -1);
	assemble_load(to, sizeof(uint64_t), false);
	assemble_land(to, past);
	end_detour(rule, FIRST_RETURN);
}

/* A lone call takes the physical frame's CFA as its own. */
static void write_first_cursor(struct rule_writer *rule)
{
	begin_detour(rule, CFA_PLACE);
	if (rule->translation.layout->caller)
		push_first_frame(rule);
	assemble_land(&rule->to, rule->bypass);
	assemble_land(&rule->to, rule->failure);
	end_detour(rule, FIRST_CURSOR);
}

/* The last call's CFA. For gdb it must be its own, and below the stack. lldb wants it aligned. */
static void push_end_mark(struct assembler *to, int frame)
{
	enum { A_PRIME = 16777213, ALIGNMENT_BITS = 4 };

	assemble_copy(to, frame);
	assemble_number(to, A_PRIME);
	assemble_op(to, DW_OP_mod, -1);
	assemble_op(to, DW_OP_plus_uconst, 0);
	writer_uleb(&to->out, 1);
	assemble_number(to, ALIGNMENT_BITS);
	assemble_op(to, DW_OP_shl, -1);
}

/* A failure leaves the cursor where it is. No bypass ever leads to a shadow. */
static void write_shadow_cfa(struct rule_writer *rule)
{
	struct assembler *to = &rule->to;
	int frame = 1;

	begin_detour(rule, 0);
	assemble_register(to, HOST_ARCHITECTURE->detour_cursor);
	push_formula(rule, "caller", rule->translation.layout->caller, "frame", frame);
	assemble_copy(to, to->depth);

	struct jump has_caller = assemble_jump(to, DW_OP_bra);

	push_end_mark(to, frame);

	struct jump is_last = assemble_jump(to, DW_OP_skip);

	assemble_land(to, rule->bypass);
	assemble_land(to, rule->failure);
	assemble_register(to, HOST_ARCHITECTURE->detour_cursor);
	assemble_land(to, has_caller);
	assemble_land(to, is_last);
	end_detour(rule, SHADOW_CFA);
}

static void write_shadow_return(struct rule_writer *rule)
{
	const struct jitreg_layout *layout = rule->translation.layout;
	struct formula_scope scope = {0};
	struct assembler *to = &rule->to;
	int callee = CFA_PLACE + 1;

	begin_detour(rule, CFA_PLACE);
	assemble_register(to, HOST_ARCHITECTURE->detour_cursor);
	push_end_mark(to, callee);

	struct jump is_last = jump_if(to, DW_OP_eq, CFA_PLACE);

	assemble_copy(to, callee);

	struct jump has_failed = jump_if(to, DW_OP_eq, CFA_PLACE);

	scope_add(&scope, "callee", callee);
	push_return(rule, &scope, CFA_PLACE,
		    layout->caller_position ? "caller_position" : "position, as caller_position,",
		    layout->caller_position ?: layout->position);
	assemble_aim(to, has_failed, return_to_unreadable(rule));

	struct jump past = assemble_jump(to, DW_OP_skip);

	assemble_land(to, rule->bypass);
	assemble_land(to, is_last);
	assemble_register(to, HOST_ARCHITECTURE->detour_return);
	assemble_land(to, past);
	end_detour(rule, SHADOW_RETURN);
}

int interpreter_translate(struct interpreter *interpreter, const struct jitreg_layout *layout,
			  struct problem *problem)
{
	struct rule_writer rule = {.translation = {layout, problem, 0, false},
				   .interpreter = interpreter};

	write_first_return(&rule);
	write_first_cursor(&rule);
	if (layout->caller) {
		write_shadow_cfa(&rule);
		write_shadow_return(&rule);
	}
	interpreter->uses_argument = rule.translation.uses_argument;
	return rule.translation.result;
}
