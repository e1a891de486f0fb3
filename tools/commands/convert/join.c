#include "tools/commands/convert/join.h"

#include "tools/formats/labels.h"

struct joined_range {
	struct range_history newest;
	size_t rank;
};

void code_join_init(struct code_join *join)
{
	*join = (struct code_join){.ranges.value_size = sizeof(struct joined_range)};
}

void code_join_deinit(struct code_join *join)
{
	code_join_collect(join);
	for (size_t i = 0; i < join->codes.count; i++)
		kept_code_destroy(join->codes.items[i].code);
	free(join->codes.items);
	free(join->builtins_distances.items);
	intern_deinit(&join->strings);
}

static void join_range(struct joined_range *joined, struct range_history added, size_t rank)
{
	struct range_history *known = &joined->newest;

	if (added.uses < known->uses || (added.uses == known->uses && !known->code)) {
		kept_code_destroy(added.code);
		return;
	}
	if (added.uses == known->uses && added.code)
		kept_code_absorb(added.code, known->code);
	else
		kept_code_destroy(known->code);
	*joined = (struct joined_range){added, rank};
}

void code_join_add(struct code_join *join, struct code_history *history)
{
	join->file_count++;
	for (uint32_t i = 0; i < intern_count(&history->ranges); i++) {
		struct range_history *added = intern_value(&history->ranges, i);

		join_range(intern_value_of(&join->ranges, intern_key(&history->ranges, i),
					   sizeof(struct address_range)),
			   *added, join->file_count);
		added->code = NULL;
	}
	if (history->target)
		join->target = history->target;
	code_join_note_builtins(join, history->builtins_distance);
}

void code_join_collect(struct code_join *join)
{
	for (uint32_t i = 0; i < intern_count(&join->ranges); i++) {
		const struct joined_range *joined = intern_value(&join->ranges, i);
		struct runtime_code *code = joined->newest.code;

		if (code)
			ARRAY_PUSH(&join->codes,
				   (struct joined_code){code_start(code), joined->rank, code});
	}
	intern_deinit(&join->ranges);
	join->ranges = (struct intern_table){0};
}

void code_join_note_builtins(struct code_join *join, uint64_t distance)
{
	for (size_t i = 0; i < join->builtins_distances.count; i++)
		if (join->builtins_distances.items[i] == distance)
			return;
	if (distance)
		ARRAY_PUSH(&join->builtins_distances, distance);
}

void code_join_add_derived(struct code_join *join, const struct runtime_code *code)
{
	if (is_code_range(code_start(code), code->code.size))
		ARRAY_PUSH(&join->codes,
			   (struct joined_code){code_start(code), 0,
						kept_code_create(code, &join->strings)});
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct joined_code *)a)->start,
		       ((const struct joined_code *)b)->start);
}

void code_join_sort(struct code_join *join)
{
	size_t kept = 0;

	ARRAY_SORT(&join->codes, compare_starts);
	for (size_t i = 0; i < join->codes.count; i++) {
		struct joined_code next = join->codes.items[i];
		struct joined_code *last = kept ? &join->codes.items[kept - 1] : NULL;

		if (!next.code)
			continue;
		if (!last || code_end(last->code) <= next.start) {
			join->codes.items[kept++] = next;
		} else if (next.rank > last->rank) {
			kept_code_destroy(last->code);
			*last = next;
		} else {
			kept_code_destroy(next.code);
		}
	}
	join->codes.count = kept;
}
