#include "jitreg/base/abi.h"

#include "dwarfgen/image/description.h"

#include <errno.h>
#include <stdlib.h>

struct converted_array {
	struct converted_array *next;
	uint64_t elements[];
};

struct conversion {
	struct converted_code *converted;
	struct problem *problem;
	int result;
};

int abi_resize(void *ours, size_t our_size, const char *type, const uint8_t *theirs,
	       size_t their_size, struct problem *problem)
{
	memset(ours, 0, our_size);
	memcpy(ours, theirs, min_u64(our_size, their_size));
	for (size_t i = our_size; i < their_size; i++)
		if (theirs[i])
			return refuse(problem, ENOTSUP,
				      "a struct %s sets byte %zu, in a field that needs a newer "
				      "libjitreg",
				      type, i);
	return 0;
}

static void convert_struct(struct conversion *conversion, const char *type, void *ours,
			   size_t our_size, const uint8_t *theirs, size_t their_size)
{
	if (!conversion->result)
		conversion->result =
			abi_resize(ours, our_size, type, theirs, their_size, conversion->problem);
}

/* An array that the description's check will refuse is left for it. */
static void *convert_array(struct conversion *conversion, const char *type, const void *theirs,
			   size_t count, size_t our_size, size_t their_size)
{
	if (conversion->result || !theirs || !count || count > LIMIT_ELEMENTS)
		return (void *)theirs;

	struct converted_array *array = malloc(sizeof *array + count * our_size);

	if (!array) {
		conversion->result = refuse_no_memory(conversion->problem);
		return NULL;
	}
	array->next = conversion->converted->arrays;
	conversion->converted->arrays = array;
	for (size_t i = 0; i < count; i++)
		convert_struct(conversion, type, (uint8_t *)array->elements + i * our_size,
			       our_size, (const uint8_t *)theirs + i * their_size, their_size);
	return array->elements;
}

#define CONVERT(type, array, count, their_size)                                                    \
	convert_array(conversion, #type, array, count, sizeof(struct type), their_size)

static void convert_variables(struct conversion *conversion, const struct jitreg_sizes *theirs)
{
	struct jitreg_code *code = &conversion->converted->code;
	struct jitreg_variable *variables =
		CONVERT(jitreg_variable, code->variables, code->variable_count, theirs->variable);

	if (variables == code->variables)
		return;
	code->variables = variables;
	for (size_t i = 0; !conversion->result && i < code->variable_count; i++)
		variables[i].locations = CONVERT(jitreg_location, variables[i].locations,
						 variables[i].location_count, theirs->location);
}

static void convert_types(struct conversion *conversion, const struct jitreg_sizes *theirs)
{
	struct jitreg_code *code = &conversion->converted->code;
	struct jitreg_definition *types =
		CONVERT(jitreg_definition, code->types, code->type_count, theirs->definition);

	if (types == code->types)
		return;
	code->types = types;
	for (size_t i = 0; !conversion->result && i < code->type_count; i++)
		types[i].members = CONVERT(jitreg_member, types[i].members, types[i].member_count,
					   theirs->member);
}

OUT_OF_LINE static int convert_all(struct converted_code *converted, const uint8_t *their_code,
				   const struct jitreg_sizes *sizes, struct problem *problem)
{
	struct conversion *conversion = &(struct conversion){converted, problem, 0};
	struct jitreg_code *code = &converted->code;
	struct jitreg_sizes theirs = *jitreg_header_sizes();

	memcpy(&theirs, sizes, min_u64(sizes->sizes, sizeof theirs));
	convert_struct(conversion, "jitreg_code", code, sizeof *code, their_code, theirs.code);
	if (!memcmp(&theirs.step, &jitreg_header_sizes()->step,
		    sizeof theirs - offsetof(struct jitreg_sizes, step)))
		return conversion->result;
	code->steps = CONVERT(jitreg_step, code->steps, code->step_count, theirs.step);
	code->positions =
		CONVERT(jitreg_position, code->positions, code->position_count, theirs.position);
	code->inlines = CONVERT(jitreg_inline, code->inlines, code->inline_count, theirs.inlined);
	code->deopts = CONVERT(jitreg_deopt, code->deopts, code->deopt_count, theirs.deopt);
	code->expressions = CONVERT(jitreg_expression, code->expressions, code->expression_count,
				    theirs.expression);
	convert_variables(conversion, &theirs);
	convert_types(conversion, &theirs);
	return conversion->result;
}

/* Those of the first release. Only struct jitreg_code has grown since. */
static const struct jitreg_sizes first_sizes = {
	offsetof(struct jitreg_sizes, expression),
	offsetof(struct jitreg_code, data),
	sizeof(struct jitreg_step),
	sizeof(struct jitreg_position),
	sizeof(struct jitreg_inline),
	sizeof(struct jitreg_deopt),
	sizeof(struct jitreg_variable),
	sizeof(struct jitreg_location),
	0,
	0,
	0,
};

int abi_convert(struct converted_code *converted, const void *codes, size_t index,
		const struct jitreg_sizes *sizes, struct problem *problem)
{
	static const struct jitreg_code unset;
	const uint8_t *theirs = (const uint8_t *)codes + index * sizes->code;

	converted->arrays = NULL;
	if (sizes->sizes != first_sizes.sizes ||
	    memcmp(sizes, &first_sizes, first_sizes.sizes) != 0)
		return convert_all(converted, theirs, sizes, problem);
	/* With sizes that are constants, these are a few moves. */
	memcpy(&converted->code, theirs, first_sizes.code);
	memcpy(&converted->code.data, &unset.data, sizeof unset - first_sizes.code);
	return 0;
}

void abi_release(struct converted_code *converted)
{
	while (converted->arrays) {
		struct converted_array *array = converted->arrays;

		converted->arrays = array->next;
		free(array);
	}
}
