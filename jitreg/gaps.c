/* Finds the parts of registered code that have no unwind rule, from its records in the image. */
#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/image/frames.h"
#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/store/map.h"

#include <errno.h>

struct gap_list {
	struct jitreg_range *gaps;
	int max, count;
	uint32_t covered; /* Where the last rule ended. */
};

static void note_rule(struct gap_list *list, uint32_t start, uint32_t end)
{
	if (list->covered < start && list->count++ < list->max)
		list->gaps[list->count - 1] = (struct jitreg_range){list->covered, start};
	list->covered = end;
}

static void list_gaps(struct gap_list *list, const struct function *function, struct cfi_rows *rows)
{
	size_t offset;
	struct cfi_section section = frames_of(function, &offset);
	struct cfi_fde fde;

	while (cfi_next_fde(&section, &offset, &fde)) {
		uint32_t start = (uint32_t)(fde.start - function->encoded_start);

		for (cfi_rows_init(rows, &fde); cfi_rows_next(rows);)
			if (!row_is_gap(&rows->row, HOST_ARCHITECTURE))
				note_rule(list, start + rows->row.begin, start + rows->row.end);
	}
	note_rule(list, function->size, function->size);
}

static int find_gaps(const void *start, struct gap_list *list, struct problem *problem)
{
	struct cfi_rows *rows = malloc(sizeof *rows);
	struct span span;

	if (!rows)
		return refuse_no_memory(problem);
	registry_lock();

	struct group *group = map_find_start((uintptr_t)start, &span);

	if (group) {
		struct function function = group_function(group, &span);

		list_gaps(list, &function, rows);
	}
	registry_unlock();
	free(rows);
	return group ? list->count : refuse_address(problem, "start", start);
}

int jitreg_unwind_gaps(const void *start, struct jitreg_range *gaps, int max)
{
	struct gap_list list = {.gaps = gaps, .max = max};
	struct problem problem;
	int result;

	if (max < 0)
		result = refuse(&problem, EINVAL, "max is %d, below 0", max);
	else if (max && !gaps)
		result = refuse(&problem, EINVAL, "gaps is NULL, but max is %d", max);
	else
		result = find_gaps(start, &list, &problem);
	return result < 0 ? fail(result, "jitreg_unwind_gaps", NULL, &problem) : result;
}
