#include "jitreg/merge.h"

#include "jitreg/live-frames.h"
#include "jitreg/map.h"
#include "jitreg/rebuild.h"

enum {
	GROUPS_BETWEEN_MERGES = 512,
	NEWEST_SPARED = 16,	   /* Another thread is likeliest to be running these. */
	LARGEST_MERGED = 16 << 10, /* Larger groups are left alone. */
	MERGED_BYTES = 96 << 10,   /* A debugger reads all of this again at each change inside. */
};

static bool may_merge(const struct group *group, uint64_t newest_serial)
{
	return !is_end_of_list(group) && !group->parked && !group->under_a_frame &&
	       group->live_bytes <= LARGEST_MERGED &&
	       newest_serial - group->serial >= NEWEST_SPARED;
}

/* Merges the group with what follows, if it can. Returns the next group to look at. */
static struct group *merge_from(struct group *first, uint64_t newest_serial, size_t *budget)
{
	struct rebuild rebuild = {.before = group_previous(first), .after = group_next(first)};
	uint64_t bytes = first->live_bytes;

	if (!may_merge(first, newest_serial))
		return rebuild.after;
	while (*budget && bytes < MERGED_BYTES && may_merge(rebuild.after, newest_serial) &&
	       !leaves_empty_page(group_previous(rebuild.after)->end, rebuild.after->start)) {
		bytes += rebuild.after->live_bytes;
		rebuild.after = group_next(rebuild.after);
		--*budget;
	}
	if (rebuild.after != group_next(first))
		rebuild_now(&rebuild);
	return rebuild.after;
}

bool merge_now(size_t budget)
{
	uint64_t newest_serial = 0;
	struct group *group;

	for (group = map_group_after(0); !is_end_of_list(group); group = group_next(group)) {
		group->under_a_frame = false;
		newest_serial = max_u64(newest_serial, group->serial);
	}
	mark_groups_under_frames();
	for (group = map_group_after(0); budget && !is_end_of_list(group);)
		group = merge_from(group, newest_serial, &budget);
	return is_end_of_list(group);
}

void merge_if_due(void)
{
	static size_t changes;
	static size_t fewest_groups; /* Since a merge last did all that it could. */

	changes++;
	if (!fewest_groups || map_group_count() < fewest_groups)
		fewest_groups = map_group_count();
	/* Each group that is merged away costs a stop, so the first merges do only part of the job:
	 * the program is then never much slower than it would be without them. */
	if (map_group_count() >= fewest_groups + GROUPS_BETWEEN_MERGES &&
	    merge_now(max_u64(changes, GROUPS_BETWEEN_MERGES) / 2))
		fewest_groups = map_group_count();
}
