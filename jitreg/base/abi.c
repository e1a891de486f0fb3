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

static void convert_struct(struct conversion *conversion, const char *type, void *ours,
			   size_t our_size, const uint8_t *theirs, size_t their_size)
{
	memset(ours, 0, our_size);
	memcpy(ours, theirs, min_u64(our_size, their_size));
	for (size_t i = our_size; i < their_size && !conversion->result; i++)
		if (theirs[i])
			conversion->result = refuse(conversion->problem, ENOTSUP,
						    "a struct %s sets byte %zu, in a field that "
						    "needs a newer libjitreg",
						    type, i);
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
	convert_array(&conversion, #type, array, count, sizeof(struct type), their_size)

int abi_convert(struct converted_code *converted, const void *codes, size_t index,
		const struct jitreg_sizes *sizes, struct problem *problem)
{
	struct conversion conversion = {converted, problem, 0};
	struct jitreg_code *code = &converted->code;
	struct jitreg_sizes theirs = {0};

	converted->arrays = NULL;
	memcpy(&theirs, sizes, min_u64(sizes->sizes, sizeof theirs));
	convert_struct(&conversion, "jitreg_code", code, sizeof *code,
		       (const uint8_t *)codes + index * theirs.code, theirs.code);
	/* So far, only struct jitreg_code has grown. */
	if (!memcmp(&theirs.step, &jitreg_header_sizes()->step,
		    sizeof theirs - offsetof(struct jitreg_sizes, step)))
		return conversion.result;
	code->steps = CONVERT(jitreg_step, code->steps, code->step_count, theirs.step);
	code->positions =
		CONVERT(jitreg_position, code->positions, code->position_count, theirs.position);
	code->inlines = CONVERT(jitreg_inline, code->inlines, code->inline_count, theirs.inlined);
	code->deopts = CONVERT(jitreg_deopt, code->deopts, code->deopt_count, theirs.deopt);

	struct jitreg_variable *variables =
		CONVERT(jitreg_variable, code->variables, code->variable_count, theirs.variable);

	if (variables == code->variables)
		return conversion.result;
	code->variables = variables;
	for (size_t i = 0; !conversion.result && i < code->variable_count; i++)
		variables[i].locations = CONVERT(jitreg_location, variables[i].locations,
						 variables[i].location_count, theirs.location);
	return conversion.result;
}

void abi_release(struct converted_code *converted)
{
	while (converted->arrays) {
		struct converted_array *array = converted->arrays;

		converted->arrays = array->next;
		free(array);
	}
}
