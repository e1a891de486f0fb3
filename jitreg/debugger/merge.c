#include "jitreg/debugger/merge.h"

#include "jitreg/base/sandbox.h"
#include "jitreg/debugger/step-guard.h"
#include "jitreg/store/map.h"
#include "jitreg/store/rebuild.h"

enum {
	GROUPS_BEFORE_FIRST_MERGE = 512,
	GROUPS_BETWEEN_MERGES = 128,
	/* Each group that goes costs a stop. Doing the first 512 at once would slow a program with
	 * just that many by half. */
	MOST_GROUPS_AT_ONCE = 2 * GROUPS_BETWEEN_MERGES,
	NEWEST_SPARED = 16,	   /* Another thread is likeliest to be about to run these. */
	LARGEST_MERGED = 48 << 10, /* Larger groups are left alone. */
	MERGED_BYTES = 96 << 10,   /* A debugger reads all of this again at each change inside. */
	SHORTEST_RUN_BETWEEN_GAPS = 4,
	MOST_GROUPS_WITH_GAPS = 2048,
};

struct rules {
	uint64_t newest_serial;
	uint64_t open_gap; /* No merged group has a gap as wide as this. */
	size_t shortest_run;
};

/* Since the last merge. */
static struct {
	size_t fewest_groups;
	size_t changes, gaps_filled;
	uint64_t smallest_filling;
} recent;

static bool may_merge(const struct group *group, const struct rules *rules)
{
	return !is_end_of_list(group) && !group->parked && !group->is_in_use &&
	       group->live_bytes <= LARGEST_MERGED &&
	       rules->newest_serial - group->serial >= NEWEST_SPARED;
}

/* Finds the end of the run that starts with the group. Returns how many groups merging it saves. */
static size_t find_run(struct group *first, const struct rules *rules, size_t budget,
		       struct group **after)
{
	uint64_t bytes = first->live_bytes;
	size_t saved = 0;

	*after = group_next(first);
	if (!may_merge(first, rules))
		return 0;
	for (struct group *last = first;
	     saved < budget && bytes < MERGED_BYTES && may_merge(*after, rules) &&
	     (*after)->start - last->end < rules->open_gap &&
	     !leaves_empty_page(last->end, (*after)->start);
	     saved++) {
		last = *after;
		bytes += last->live_bytes;
		*after = group_next(last);
	}
	return saved + 1 < rules->shortest_run ? 0 : saved;
}

static size_t groups_left_by(const struct rules *rules)
{
	size_t left = map_group_count();

	for (struct group *group = map_group_after(0); !is_end_of_list(group);)
		left -= find_run(group, rules, SIZE_MAX, &group);
	return left;
}

/* New code in a gap of a merged group splits it, which costs six stops and may break a step. So
 * for a program that fills gaps, they stay open, until their number costs a debugger more. */
static void consider_open_gaps(struct rules *rules)
{
	static bool are_too_many;
	struct rules open = {rules->newest_serial, recent.smallest_filling,
			     SHORTEST_RUN_BETWEEN_GAPS};

	if (are_too_many || 4 * recent.gaps_filled <= recent.changes)
		return;
	are_too_many = groups_left_by(&open) > MOST_GROUPS_WITH_GAPS;
	if (!are_too_many)
		*rules = open;
}

void merge_now(void)
{
	struct rules rules = {.open_gap = UINT64_MAX};
	size_t budget = MOST_GROUPS_AT_ONCE;
	struct group *group;

	for (group = map_group_after(0); !is_end_of_list(group); group = group_next(group)) {
		group->is_in_use = group_is_in_use(group);
		rules.newest_serial = max_u64(rules.newest_serial, group->serial);
	}
	consider_open_gaps(&rules);
	for (group = map_group_after(0); budget && !is_end_of_list(group);) {
		struct rebuild rebuild = {.before = group_previous(group)};
		size_t saved = find_run(group, &rules, budget, &rebuild.after);

		if (saved)
			rebuild_now(&rebuild);
		budget -= saved;
		group = rebuild.after;
	}
}

static void note_change(uint64_t start)
{
	const struct group *group = map_group_after(start);
	const struct group *below = group_previous(group);
	const struct group *above = group_next(group);

	recent.changes++;
	if (is_end_of_list(below) || is_end_of_list(above) ||
	    leaves_empty_page(below->end, above->start))
		return;
	if (!recent.gaps_filled++ || group->end - group->start < recent.smallest_filling)
		recent.smallest_filling = group->end - group->start;
}

void merge_if_due(uint64_t start)
{
	static size_t interval = GROUPS_BEFORE_FIRST_MERGE;

	if (!recent.changes || map_group_count() < recent.fewest_groups)
		recent.fewest_groups = map_group_count();
	note_change(start);
	/* In a sandbox there is no telling which groups are in use. */
	if (map_group_count() < recent.fewest_groups + interval || is_sandboxed())
		return;
	merge_now();
	interval = GROUPS_BETWEEN_MERGES;
	memset(&recent, 0, sizeof recent);
}
