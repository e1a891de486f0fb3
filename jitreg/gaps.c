/* Finds the parts of registered code that have no unwind rule, from its records in the image. */
#include "dwarfgen/cfi-rows.h"
#include "jitreg/error.h"
#include "jitreg/lock.h"
#include "jitreg/map.h"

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
	size_t offset = function_part_offset(function, PART_FRAMES);
	struct cfi_section section = {.bytes = function->table->parts[PART_FRAMES],
				      .size = offset + function_part_size(function, PART_FRAMES)};
	struct cfi_record record;
	struct cfi_fde fde;

	for (; offset < section.size && !cfi_read_record(&section, offset, &record);
	     offset = record.next) {
		if (record.kind != CFI_FDE || cfi_read_fde(&section, &record, &fde))
			continue;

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

	struct group *group = map_find((uintptr_t)start, &span);
	bool is_found = group && span.start == (uintptr_t)start;

	if (is_found) {
		struct function function = group_function(group, &span);

		list_gaps(list, &function, rows);
	}
	registry_unlock();
	free(rows);
	if (!is_found)
		return refuse(problem, ENOENT, "start is %p, where no registered code starts",
			      start);
	return list->count;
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
