/* The tier below the compilers. Calls between interpreted functions stay in one loop, with their
 * frames on the heap, so no unwinder could find them unless jitreg is told where they are. */
#include "tiny.h"

#include <stdatomic.h>
#include <string.h>

struct call {
	struct call *caller; /* NULL if machine code has made this call. */
	struct function *function;
	uint32_t at;   /* The index of the instruction that is running. */
	double *slots; /* Slot i is slots[-i], as in a machine's frame. */
	double room[];
};

/* One run of the loop. */
struct activation {
	struct call *innermost;
	double result;
};

static const struct jitreg_interpreter *interpreter;

void enable_interpreter(void)
{
	static const struct jitreg_constant offsets[] = {
		{"innermost", offsetof(struct activation, innermost)},
		{"caller", offsetof(struct call, caller)},
		{"callee", offsetof(struct call, function)},
		{"at", offsetof(struct call, at)},
	};
	static const struct jitreg_layout layout = {
		.name = "interpreter",
		.frame = "[argument + innermost]",
		.function = "[frame + callee]",
		.position = "u32[frame + at]",
		.caller = "[frame + caller]",
		.constants = offsets,
		.constant_count = sizeof offsets / sizeof *offsets,
	};

	must(jitreg_add_interpreter(&layout, &interpreter));
}

/* A stack may be read at any instruction, so a call is whole for as long as it is linked. */
static void set_innermost(struct activation *activation, struct call *call)
{
	atomic_signal_fence(memory_order_seq_cst);
	activation->innermost = call;
	atomic_signal_fence(memory_order_seq_cst);
}

static void begin_call(struct activation *activation, struct function *function,
		       const double *arguments)
{
	uint32_t count = function->body.variables.count + function->body.max_depth + 1;
	size_t size = sizeof(struct call) + count * sizeof(double);
	struct call *call = memset(grow(NULL, 0, size), 0, size);

	call->caller = activation->innermost;
	call->function = function;
	call->slots = call->room + count - 1;
	for (ptrdiff_t i = 0; i < function->arity; i++)
		call->slots[-i] = arguments[-i];
	set_innermost(activation, call);
}

/* The first free slot before the instruction runs. */
static double *top_of(const struct call *call)
{
	const struct body *body = &call->function->body;

	return call->slots - body->variables.count - body->instructions.items[call->at].depth;
}

static double *arguments_of(const struct call *call)
{
	return top_of(call) + argument_count(&call->function->body.instructions.items[call->at]);
}

static void end_call(struct activation *activation)
{
	struct call *call = activation->innermost, *caller = call->caller;

	activation->result = *(call->slots - call->function->body.variables.count);
	set_innermost(activation, caller);
	free(call);
	if (caller) {
		*arguments_of(caller) = activation->result;
		caller->at++;
	}
}

static double calculate(enum operation operation, double left, double right)
{
	switch (operation) {
	case ADD:
		return left + right;
	case SUBTRACT:
		return left - right;
	case MULTIPLY:
		return left * right;
	case DIVIDE:
		if (right == 0)
			division_by_zero();
		return left / right;
	default:
		return operation == LESS ? left < right : left == right;
	}
}

/* Counts a call, and compiles the function once it has had enough. */
static bool stays_interpreted(struct function *function)
{
	if (function->entry == interpret && !function->calls_until_hot--)
		compile_baseline(function);
	return function->entry == interpret;
}

static void run_instruction(struct activation *activation, struct call *call)
{
	const struct instruction *instruction = &call->function->body.instructions.items[call->at];
	struct function *callee = instruction->callee;
	uint32_t next = call->at + 1;
	double *top = top_of(call);

	switch (instruction->operation) {
	case CONSTANT:
		*top = instruction->number;
		break;
	case LOAD:
		*top = *(call->slots - instruction->operand);
		break;
	case STORE:
		*(call->slots - instruction->operand) = top[1];
		break;
	case JUMP:
	case JUMP_IF_ZERO:
		if (instruction->operation == JUMP || top[1] == 0)
			next = instruction->operand;
		break;
	case CALL:
		if (stays_interpreted(callee)) {
			begin_call(activation, callee, arguments_of(call));
			return;
		}
		*arguments_of(call) = callee->entry(arguments_of(call), callee);
		break;
	case PRINT:
		top[1] = print_number(top[1]);
		break;
	default:
		top[2] = calculate(instruction->operation, top[2], top[1]);
	}
	call->at = next;
}

static uintptr_t run_calls(void *argument)
{
	struct activation *activation = argument;

	for (struct call *call; (call = activation->innermost);) {
		if (call->at < call->function->body.instructions.count)
			run_instruction(activation, call);
		else
			end_call(activation);
	}
	return 0;
}

double interpret(const double *arguments, struct function *function)
{
	struct activation activation = {0};

	if (!stays_interpreted(function))
		return function->entry(arguments, function);
	begin_call(&activation, function, arguments);
	jitreg_interpret(interpreter, run_calls, &activation);
	return activation.result;
}

bool start_interpreted(struct function *function)
{
	const struct body *body = &function->body;
	LIST(struct jitreg_position) positions = {0};

	if (!interpreter)
		return false;
	for (uint32_t i = 0; i < body->instructions.count; i++)
		APPEND(positions, (struct jitreg_position){i, body->instructions.items[i].line,
							   body->instructions.items[i].column, 0});

	struct jitreg_function description = {.function = function,
					      .name = function->name,
					      .file = body->file,
					      .line = body->line,
					      .size = body->instructions.count,
					      .positions = positions.items,
					      .position_count = positions.count};

	must(jitreg_add_functions(interpreter, &description, 1));
	free(positions.items);
	function->baseline = function->optimized = NULL;
	function->calls_until_hot = INTERPRETED_CALLS;
	function->entry = interpret;
	return true;
}
