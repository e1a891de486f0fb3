#include "jitreg/interpreters/functions.h"

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/base/limits.h"
#include "jitreg/base/abi.h"
#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/outputs/outputs.h"

#include <stdio.h>

enum { LIMIT_BYTECODE_SIZE = 1 << 27 };

/* The descriptions of some shadows. On the heap, since an add has little stack. */
struct shadow_batch {
	struct jitreg_code model;
	struct jitreg_step steps[5];
	struct jitreg_expression expressions[3];
	struct jitreg_function function; /* The one at hand. */
	struct problem problem;
	struct shadow *shadows, **last;
	struct writer positions;
	size_t count;
	struct jitreg_code codes[];
};

static void describe_model(struct shadow_batch *batch, const struct interpreter *interpreter,
			   bool has_callers)
{
	static const uint8_t the_cfa[] = {DW_OP_plus_uconst, 0};
	const struct architecture *host = HOST_ARCHITECTURE;
	struct jitreg_step *step = batch->steps;

	batch->model = (struct jitreg_code){
		.kind = JITREG_KIND_INTERPRETER, .unwind = JITREG_UNWIND_STEPS, .steps = step};
	*step++ = (struct jitreg_step){0, JITREG_STEP_MOVED, host->stack_pointer,
				       host->stack_pointer};
	if (has_callers) {
		batch->expressions[0] = interpreter_expression(interpreter, SHADOW_CFA);
		batch->expressions[1] = interpreter_expression(interpreter, SHADOW_RETURN);
		batch->expressions[2] = (struct jitreg_expression){the_cfa, sizeof the_cfa};
		*step++ = (struct jitreg_step){0, JITREG_STEP_CFA_COMPUTED, 0, 0};
		*step++ = (struct jitreg_step){0, JITREG_STEP_COMPUTED, host->return_column, 1};
		*step++ = (struct jitreg_step){0, JITREG_STEP_COMPUTED, host->detour_cursor, 2};
		*step++ = (struct jitreg_step){0, JITREG_STEP_MOVED, host->detour_return,
					       host->detour_return};
		batch->model.expressions = batch->expressions;
		batch->model.expression_count = COUNT_OF(batch->expressions);
		/* gdb ends a backtrace where the CFA falls, unless the symbol there is this one. */
		batch->model.linkage_name = "__morestack";
	} else {
		*step++ = (struct jitreg_step){0, JITREG_STEP_CFA, host->detour_cursor, 0};
		*step++ = (struct jitreg_step){0, JITREG_STEP_MOVED, host->return_column,
					       host->detour_return};
	}
	batch->model.step_count = (size_t)(step - batch->steps);
}

static struct shadow_batch *batch_create(const struct interpreter *interpreter, size_t count)
{
	struct shadow_batch *batch = malloc(sizeof *batch + count * sizeof *batch->codes);

	if (!batch)
		return NULL;
	*batch = (struct shadow_batch){.last = &batch->shadows};
	describe_model(batch, interpreter, interpreter_has_callers(interpreter));
	return batch;
}

static int add_stand_in(struct jitreg_code *code, const struct shadow *shadow, const char *name)
{
	code->start = shadow->start;
	code->size = shadow_extent(shadow->size);
	code->name = name;
	return jitreg_add(code);
}

int functions_add_stand_ins(const struct interpreter *interpreter, struct problem *problem)
{
	struct shadow_batch *batch = batch_create(interpreter, 0);
	int result = batch ? add_stand_in(&batch->model, interpreter->unknown,
					  "unknown interpreted function")
			   : -ENOMEM;

	if (!result) {
		describe_model(batch, interpreter, false);
		result = add_stand_in(&batch->model, interpreter->unreadable,
				      "unreadable interpreted calls");
	}
	free(batch);
	return result ? refuse_no_memory(problem) : 0;
}

static void destroy_shadows(struct shadow *list)
{
	registry_lock();
	for (struct shadow *next; list; list = next) {
		next = list->listed;
		shadow_destroy(list);
	}
	registry_unlock();
}

void functions_discard(struct shadow *list)
{
	if (!list)
		return;
	for (const struct shadow *shadow = list; shadow; shadow = shadow->listed)
		jitreg_remove_range(shadow->start, shadow_extent(shadow->size));
	destroy_shadows(list);
}

static int check_function(const struct jitreg_function *function, struct problem *problem)
{
	if (!function->function || !function->name)
		return refuse(problem, EINVAL, "%s is NULL", function->name ? "function" : "name");
	if (function->size > LIMIT_BYTECODE_SIZE)
		return refuse_past_limit(problem, "size", function->size, LIMIT_BYTECODE_SIZE);
	return check_array(function->positions, "positions", function->position_count,
			   "position_count", LIMIT_ELEMENTS - 1, problem);
}

/* Appends the function's positions as offsets into its shadow, and then the one with no line. */
static int copy_positions(struct shadow_batch *batch, size_t their_size)
{
	const struct jitreg_function *function = &batch->function;
	size_t count = function->position_count;
	struct jitreg_position *copies =
		writer_extend(&batch->positions, (count + 1) * sizeof *copies);

	if (!copies)
		return refuse_no_memory(&batch->problem);
	for (uint32_t i = 0, previous = 0; i < count; i++) {
		int result = abi_copy(&copies[i], sizeof *copies, "jitreg_position",
				      (const char *)function->positions + i * their_size,
				      their_size, &batch->problem);

		if (result)
			return result;
		if (copies[i].offset < previous || copies[i].offset >= function->size)
			return refuse(
				&batch->problem, EINVAL,
				"positions[%u].offset is %u, but must be from %u up to size, %u", i,
				copies[i].offset, previous, function->size);
		previous = copies[i].offset;
		copies[i].offset *= SHADOW_STRIDE;
	}
	copies[count] = (struct jitreg_position){.offset = function->size * SHADOW_STRIDE};
	return 0;
}

static int describe_function(struct shadow_batch *batch, size_t position_size)
{
	const struct jitreg_function *function = &batch->function;
	int result =
		check_function(function, &batch->problem) ?: copy_positions(batch, position_size);

	if (result)
		return result;
	registry_lock();

	struct shadow *shadow = shadow_create(function);

	registry_unlock();
	if (!shadow)
		return refuse_no_memory(&batch->problem);
	*batch->last = shadow;
	batch->last = &shadow->listed;

	struct jitreg_code *code = &batch->codes[batch->count++];

	*code = batch->model;
	code->start = shadow->start;
	code->size = shadow_extent(function->size);
	code->name = function->name;
	code->file = function->file;
	code->line = function->line;
	code->position_count = function->position_count + 1;
	return 0;
}

/* A sample is named by the table as it is when the sample is unwound, so that comes first. */
static void lock_table(void)
{
	registry_lock();
	if (outputs_are_on())
		outputs_begin_change();
}

static int publish_batch(struct shadow_batch *batch)
{
	struct jitreg_position *positions = WRITER_ITEMS(&batch->positions, struct jitreg_position);
	struct shadow *replaced = NULL;

	for (size_t i = 0; i < batch->count; positions += batch->codes[i++].position_count)
		batch->codes[i].positions = positions;

	int result = jitreg_add_many(batch->codes, batch->count);

	if (result)
		return result;
	lock_table();
	for (struct shadow *shadow = batch->shadows, *next; shadow; shadow = next) {
		next = shadow->listed;
		shadow_insert(shadow, &replaced);
	}
	registry_unlock();
	functions_discard(replaced);
	return 0;
}

OUT_OF_LINE static int fail_for_function(const struct shadow_batch *batch, int result, size_t count)
{
	char call[64] = "jitreg_add_functions";

	if (count > 1)
		snprintf(call, sizeof call, "jitreg_add_functions, functions[%zu]", batch->count);
	return fail(result, call, batch->function.name, &batch->problem);
}

OUT_OF_LINE static int fail_for_batch(const void *interpreter, const void *functions, size_t count)
{
	struct problem problem;
	int result = interpreter ? check_array(functions, "functions", count, "count",
					       LIMIT_ELEMENTS, &problem)
				 : refuse(&problem, EINVAL, "interpreter is NULL");

	return fail(result ?: refuse_no_memory(&problem), "jitreg_add_functions", NULL, &problem);
}

int jitreg_add_functions_sized(const struct jitreg_interpreter *interpreter,
			       const struct jitreg_function *functions, size_t count,
			       size_t function_size, size_t position_size)
{
	bool is_valid = interpreter && (functions || !count) && count <= LIMIT_ELEMENTS;
	struct shadow_batch *batch =
		is_valid ? batch_create(interpreter_of(interpreter), count) : NULL;
	int result = 0;

	if (!batch)
		return fail_for_batch(interpreter, functions, count);
	for (size_t i = 0; !result && i < count; i++)
		result = abi_copy(&batch->function, sizeof batch->function, "jitreg_function",
				  (const char *)functions + i * function_size, function_size,
				  &batch->problem)
				 ?: describe_function(batch, position_size);
	result = result ? fail_for_function(batch, result, count) : publish_batch(batch);
	if (result)
		destroy_shadows(batch->shadows);
	writer_deinit(&batch->positions);
	free(batch);
	return result;
}

OUT_OF_LINE static int fail_for_unknown(const void *function)
{
	struct problem problem;

	return fail(refuse(&problem, ENOENT, "function is %p, which was not added", function),
		    "jitreg_remove_function", NULL, &problem);
}

int jitreg_remove_function(const void *function)
{
	struct shadow *taken = NULL;

	lock_table();
	shadow_take(function, &taken);
	registry_unlock();
	functions_discard(taken);
	return taken ? 0 : fail_for_unknown(function);
}
