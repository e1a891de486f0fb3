#include "dwarfgen/base/limits.h"

#include <inttypes.h>

int refuse_past_limit(struct problem *problem, const char *field, uint64_t value, uint64_t limit)
{
	return refuse(problem, E2BIG, "%s is %" PRIu64 ", past the limit of %" PRIu64, field, value,
		      limit);
}

int refuse_offset(struct problem *problem, const struct jitreg_code *code, const char *array,
		  size_t index, uint32_t offset, uint32_t previous)
{
	if (offset > code->size)
		return refuse(problem, EINVAL, "%s[%zu].offset is %u, past the code's %zu bytes",
			      array, index, offset, code->size);
	return refuse(problem, EINVAL, "%s[%zu].offset is %u, out of order after %u", array, index,
		      offset, previous);
}
