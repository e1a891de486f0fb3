#include "dwarfgen/image/description.h"

#include "dwarfgen/image/used-types.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static int refuse_inlining_id(struct problem *problem, const struct jitreg_code *code,
			      const char *array, size_t index, const char *field, uint32_t id)
{
	return refuse(problem, EINVAL, "%s[%zu].%s is %u, but inline_count is %zu", array, index,
		      field, id, code->inline_count);
}

/* One more than the limit for any that is longer. */
static size_t length_of(const char *text)
{
	return text ? strnlen(text, LIMIT_STRING_SIZE + 1) : 0;
}

/* The strings in one array of a description. */
struct array_text {
	const char *array;
	size_t size; /* So far. */
};

static int check_element_string(const char *text, bool required, struct array_text *all,
				size_t index, const char *field, struct problem *problem)
{
	size_t size = length_of(text);

	if (required && !size)
		return refuse(problem, EINVAL, "%s[%zu].%s is %s", all->array, index, field,
			      text ? "empty" : "NULL");
	if (size > LIMIT_STRING_SIZE)
		return refuse(problem, E2BIG, "%s[%zu].%s is longer than the limit of %d bytes",
			      all->array, index, field, LIMIT_STRING_SIZE);
	all->size += size;
	if (all->size > LIMIT_ARRAY_TEXT)
		return refuse(problem, E2BIG,
			      "%s[%zu].%s takes the strings in %s past the limit of %d bytes",
			      all->array, index, field, all->array, LIMIT_ARRAY_TEXT);
	return 0;
}

static int check_ancestors(const struct jitreg_code *code, size_t index, struct problem *problem)
{
	uint32_t id = code->inlines[index].parent;
	size_t depth = 1;

	for (; id && depth <= code->inline_count; depth++)
		id = code->inlines[id - 1].parent;
	if (id)
		return refuse(problem, EINVAL,
			      "inlines[%zu].parent is %u, which leads into a cycle", index,
			      code->inlines[index].parent);
	if (depth > LIMIT_INLINE_DEPTH)
		return refuse(problem, E2BIG,
			      "inlines[%zu].parent nests it %zu deep, past the limit of %d", index,
			      depth, LIMIT_INLINE_DEPTH);
	return 0;
}

FLATTEN OUT_OF_LINE static int check_inlines(const struct jitreg_code *code,
					     struct problem *problem)
{
	int result = check_array(code->inlines, "inlines", code->inline_count, "inline_count",
				 LIMIT_INLINES, problem);
	struct array_text text = {.array = "inlines"};

	for (size_t i = 0; !result && i < code->inline_count; i++) {
		const struct jitreg_inline *call = &code->inlines[i];

		if (call->parent > code->inline_count)
			return refuse_inlining_id(problem, code, "inlines", i, "parent",
						  call->parent);
		if (!call->name && (call->line | call->call_line | call->call_column))
			return refuse(
				problem, EINVAL,
				"inlines[%zu].name is NULL, which makes it a block, but a block "
				"has no line, call_line or call_column",
				i);
		result = check_element_string(call->name, call->name, &text, i, "name", problem);
		if (!result)
			result = check_element_string(call->file, false, &text, i, "file", problem);
	}
	for (size_t i = 0; !result && i < code->inline_count; i++)
		result = check_ancestors(code, i, problem);
	return result;
}

static int check_positions(const struct jitreg_code *code, struct problem *problem)
{
	int result = check_array(code->positions, "positions", code->position_count,
				 "position_count", LIMIT_ELEMENTS, problem);
	uint32_t previous = 0;

	for (size_t i = 0; !result && i < code->position_count; i++) {
		const struct jitreg_position *position = &code->positions[i];

		if (position->offset < previous || position->offset > code->size)
			return refuse_offset(problem, code, "positions", i, position->offset,
					     previous);
		if (position->inlined > code->inline_count)
			return refuse_inlining_id(problem, code, "positions", i, "inlined",
						  position->inlined);
		previous = position->offset;
	}
	return result;
}

static int compare_u64(const void *left, const void *right)
{
	return (load_u64(left) > load_u64(right)) - (load_u64(left) < load_u64(right));
}

OUT_OF_LINE static int check_unique_ids(const struct jitreg_code *code, struct problem *problem)
{
	uint64_t *keys = malloc(code->deopt_count * sizeof *keys);
	int result = 0;

	if (!keys)
		return refuse_no_memory(problem);
	for (size_t i = 0; i < code->deopt_count; i++)
		keys[i] = (uint64_t)code->deopts[i].id << 32 | i;
	qsort(keys, code->deopt_count, sizeof *keys, compare_u64);
	for (size_t i = 1; !result && i < code->deopt_count; i++)
		if (keys[i] >> 32 == keys[i - 1] >> 32)
			result = refuse(problem, EINVAL, "deopts[%u].id is %u, as is deopts[%u].id",
					(uint32_t)keys[i], (uint32_t)(keys[i] >> 32),
					(uint32_t)keys[i - 1]);
	free(keys);
	return result;
}

FLATTEN OUT_OF_LINE static int check_deopts(const struct jitreg_code *code, struct problem *problem)
{
	int result = check_array(code->deopts, "deopts", code->deopt_count, "deopt_count",
				 LIMIT_ELEMENTS, problem);
	struct array_text text = {.array = "deopts"};
	bool ids_ascend = true;

	for (size_t i = 0; !result && i < code->deopt_count; i++) {
		const struct jitreg_deopt *deopt = &code->deopts[i];

		if (deopt->offset > code->size)
			return refuse_offset(problem, code, "deopts", i, deopt->offset, 0);
		if (deopt->inlined > code->inline_count)
			return refuse_inlining_id(problem, code, "deopts", i, "inlined",
						  deopt->inlined);
		if (deopt->kind > JITREG_DEOPT_LAZY)
			return refuse(problem, EINVAL,
				      "deopts[%zu].kind is %u, no jitreg_deopt_kind", i,
				      deopt->kind);
		ids_ascend &= !i || deopt->id > deopt[-1].id;
		result = check_element_string(deopt->reason, false, &text, i, "reason", problem);
	}
	return result || ids_ascend ? result : check_unique_ids(code, problem);
}

/* Vector registers have higher numbers than the others. */
static size_t bytes_that_fit(const struct architecture *target,
			     const struct jitreg_location *location)
{
	enum { WORD = 8, LARGEST_VECTOR = 64 };

	if (location->place == JITREG_PLACE_REGISTER &&
	    location->reg > max_u64(target->stack_pointer, target->return_column))
		return LARGEST_VECTOR;
	return location->place == JITREG_PLACE_FRAME || location->place == JITREG_PLACE_MEMORY
		       ? SIZE_MAX
		       : WORD;
}

static int check_location(const struct architecture *target, const struct jitreg_code *code,
			  size_t variable, size_t index, struct problem *problem)
{
	const struct jitreg_location *location = &code->variables[variable].locations[index];
	uint32_t type = code->variables[variable].type;
	struct problem fault;

	if (location->end > code->size)
		refuse(&fault, EINVAL, "end is %u, past the code's %zu bytes", location->end,
		       code->size);
	else if (location->start > location->end)
		refuse(&fault, EINVAL, "start is %u, past its end of %u", location->start,
		       location->end);
	else if (location->place > JITREG_PLACE_CONSTANT)
		refuse(&fault, EINVAL, "place is %u, no jitreg_place", location->place);
	else if (location->reg >= target->register_count)
		refuse(&fault, EINVAL, "reg is %u, no register of %s", location->reg, target->name);
	else if (location->place == JITREG_PLACE_FRAME && code->unwind == JITREG_UNWIND_NONE)
		refuse(&fault, EINVAL,
		       "place is JITREG_PLACE_FRAME, which needs unwind information");
	else if (type >= JITREG_TYPE_DEFINED &&
		 type_size(code, type) > bytes_that_fit(target, location))
		refuse(&fault, EINVAL,
		       "place is %u, which cannot hold the type's %" PRIu64 " bytes",
		       location->place, type_size(code, type));
	else
		return 0;
	return refuse(problem, EINVAL, "variables[%zu].locations[%zu].%s", variable, index,
		      fault.text);
}

OUT_OF_LINE static int check_types(const struct jitreg_code *code, struct problem *problem)
{
	struct used_types used;
	int result = used_types_init(&used, code, problem);

	used_types_deinit(&used);
	return result;
}

FLATTEN OUT_OF_LINE static int check_variables(const struct architecture *target,
					       const struct jitreg_code *code,
					       struct problem *problem)
{
	int result = check_array(code->variables, "variables", code->variable_count,
				 "variable_count", LIMIT_ELEMENTS, problem);
	struct array_text text = {.array = "variables"};
	size_t locations_left = LIMIT_ELEMENTS;
	bool has_types = description_has_types(code);

	for (size_t i = 0; !result && i < code->variable_count; i++)
		has_types |= code->variables[i].type >= BASIC_TYPE_COUNT;
	if (!result && has_types)
		result = check_types(code, problem);
	for (size_t i = 0; !result && i < code->variable_count; i++) {
		const struct jitreg_variable *variable = &code->variables[i];

		if (variable->inlined > code->inline_count)
			return refuse_inlining_id(problem, code, "variables", i, "inlined",
						  variable->inlined);
		if (variable->is_argument && variable->inlined &&
		    !code->inlines[variable->inlined - 1].name)
			return refuse(
				problem, EINVAL,
				"variables[%zu].inlined is %u, a block, which has no arguments", i,
				variable->inlined);
		if (variable->location_count > locations_left)
			return refuse(problem, E2BIG,
				      "variables[%zu].location_count is %zu, past the limit of %d "
				      "for all variables",
				      i, variable->location_count, LIMIT_ELEMENTS);
		if (variable->location_count && !variable->locations)
			return refuse(problem, EINVAL,
				      "variables[%zu].locations is NULL, but location_count is %zu",
				      i, variable->location_count);
		locations_left -= variable->location_count;
		result = check_element_string(variable->name, true, &text, i, "name", problem);
		for (size_t j = 0; !result && j < variable->location_count; j++)
			result = check_location(target, code, i, j, problem);
	}
	return result;
}

static int check_identity(const struct jitreg_code *code, struct own_lengths *lengths,
			  struct problem *problem)
{
	uint64_t start = (uintptr_t)code->start;

	if (!start)
		return refuse(problem, EINVAL, "start is NULL");
	if (max_u64(code->size, code->object_size) > UINT64_MAX - start)
		return refuse(problem, EINVAL,
			      "start is 0x%" PRIx64 ", so its %s ends past the last address", start,
			      code->object_size > code->size ? "object_size" : "size");
	if (code->object_size && code->object_size < code->size)
		return refuse(problem, EINVAL, "object_size is %zu, less than the code's %zu bytes",
			      code->object_size, code->size);
	if (!code->name || !*code->name)
		return refuse(problem, EINVAL, "name is %s", code->name ? "empty" : "NULL");
	*lengths = (struct own_lengths){length_of(code->name), length_of(code->file)};
	if (max_u64(lengths->name, lengths->file) > LIMIT_STRING_SIZE)
		return refuse(problem, E2BIG, "%s is longer than the limit of %d bytes",
			      lengths->name > LIMIT_STRING_SIZE ? "name" : "file",
			      LIMIT_STRING_SIZE);
	if (code->kind > JITREG_KIND_WASM)
		return refuse(problem, EINVAL, "kind is %u, no jitreg_kind", code->kind);
	return 0;
}

static int check_data(const struct jitreg_code *code, struct problem *problem)
{
	int result = check_array(code->data, "data", code->data_count, "data_count", LIMIT_ELEMENTS,
				 problem);

	for (size_t i = 0, previous = 0; !result && i < code->data_count;
	     previous = code->data[i++].end) {
		const struct jitreg_range *range = &code->data[i];

		if (range->end > code->size)
			return refuse(problem, EINVAL,
				      "data[%zu].end is %u, past the code's %zu bytes", i,
				      range->end, code->size);
		if (range->start > range->end)
			return refuse(problem, EINVAL, "data[%zu].start is %u, after its end at %u",
				      i, range->start, range->end);
		if (range->start < previous)
			return refuse(problem, EINVAL,
				      "data[%zu].start is %u, out of order after %zu", i,
				      range->start, previous);
	}
	return result;
}

/* The fields that most descriptions leave at zero. */
static bool has_extras(const struct jitreg_code *code)
{
	return code->data_count | (uintptr_t)code->linkage_name | code->prologue_size |
	       (uintptr_t)code->continues | (uintptr_t)code->personality | (uintptr_t)code->lsda |
	       code->expression_count | code->type_count | code->has_return_type |
	       code->return_type;
}

static int check_unwind_extras(const struct jitreg_code *code, struct problem *problem)
{
	bool has_steps = code->unwind == JITREG_UNWIND_STEPS || code->unwind == JITREG_UNWIND_INFER;

	if (code->continues && !has_steps)
		return refuse(problem, EINVAL,
			      "unwind is %u, but continues needs JITREG_UNWIND_STEPS or INFER",
			      code->unwind);
	if (code->personality && !has_steps && code->unwind != JITREG_UNWIND_FRAME_POINTER)
		return refuse(problem, EINVAL,
			      "unwind is %u, but personality needs JITREG_UNWIND_STEPS, "
			      "FRAME_POINTER or INFER",
			      code->unwind);
	if (code->lsda && !code->personality)
		return refuse(problem, EINVAL, "lsda is %p, but personality is NULL", code->lsda);
	return description_check_expressions(code, problem);
}

OUT_OF_LINE static int check_extras(const struct jitreg_code *code, struct problem *problem)
{
	if (code->linkage_name && !*code->linkage_name)
		return refuse(problem, EINVAL, "linkage_name is empty");
	if (length_of(code->linkage_name) > LIMIT_STRING_SIZE)
		return refuse(problem, E2BIG, "linkage_name is longer than the limit of %d bytes",
			      LIMIT_STRING_SIZE);
	if (code->prologue_size >= code->size)
		return refuse(problem, EINVAL,
			      "prologue_size is %zu, which leaves nothing of the code's %zu bytes",
			      code->prologue_size, code->size);
	if (code->return_type && !code->has_return_type)
		return refuse(problem, EINVAL, "return_type is %u, but has_return_type is 0",
			      code->return_type);

	int result = check_data(code, problem) ?: check_unwind_extras(code, problem);

	/* With variables, the types have been checked. */
	if (!result && description_has_types(code) && !code->variable_count)
		result = check_types(code, problem);
	return result;
}

int description_measure(const struct architecture *target, const struct jitreg_code *code,
			struct own_lengths *lengths, struct problem *problem)
{
	int result = description_check_size_and_steps(code, problem);

	if (!result)
		result = check_identity(code, lengths, problem);
	if (!result && code->inline_count)
		result = check_inlines(code, problem);
	if (!result && code->position_count)
		result = check_positions(code, problem);
	if (!result && code->deopt_count)
		result = check_deopts(code, problem);
	if (!result && code->variable_count)
		result = check_variables(target, code, problem);
	if (!result && has_extras(code))
		result = check_extras(code, problem);
	return result;
}
