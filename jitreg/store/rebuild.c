#include "jitreg/store/rebuild.h"

#include "dwarfgen/base/sort.h"
#include "dwarfgen/base/writer.h"
#include "jitreg/store/map.h"

static int compare_starts(const void *left, const void *right)
{
	const struct function *a = left;
	const struct function *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

OUT_OF_LINE bool sort_functions(struct function *functions, size_t count)
{
	enum { TOO_FEW_FOR_DIGITS = 16 };

	if (count > TOO_FEW_FOR_DIGITS)
		return SORT_BY(functions, count, start);
	if (count > 1)
		qsort(functions, count, sizeof *functions, compare_starts);
	return true;
}

static size_t most_functions(const struct rebuild *rebuild)
{
	size_t count = rebuild->added_count;

	for (struct group *group = group_next(rebuild->before); group != rebuild->after;
	     group = group_next(group))
		count += group->live_count;
	return count;
}

/* Lists what the new groups are to hold, in order of address. */
static size_t gather(const struct rebuild *rebuild, struct function *functions)
{
	const struct function *added = rebuild->added;
	size_t left = rebuild->added_count;
	size_t count = 0;
	struct span span;

	for (struct group *group = group_next(rebuild->before); group != rebuild->after;
	     group = group_next(group)) {
		group_prefetch(group);
		for (struct span_search search = spans_search(&group->spans, 0, UINT64_MAX);
		     spans_next(&search, &span);) {
			for (; left && function_end(added) <= span.start; left--)
				functions[count++] = *added++;
			if ((!left || added->start >= span.end) &&
			    (span.start >= rebuild->drop_end || span.end <= rebuild->drop_start))
				functions[count++] = group_function(group, &span);
		}
	}
	for (; left; left--)
		functions[count++] = *added++;
	return count;
}

static bool is_isolated(const struct rebuild *rebuild, const struct function *function)
{
	return rebuild->isolate && function->start == rebuild->added->start;
}

static bool stays_alone(const struct rebuild *rebuild, const struct function *function)
{
	return is_isolated(rebuild, function) ||
	       (observer.needs_own_image && group_next(rebuild->before) != rebuild->after &&
		observer.needs_own_image(function));
}

/* How many of the functions may share a group, if size is no object. Adds up their bytes. */
static size_t count_neighbours(const struct rebuild *rebuild, const struct function *functions,
			       size_t count, uint64_t *bytes)
{
	size_t taken = 1;

	*bytes = function_bytes(functions);
	if (count == 1 || stays_alone(rebuild, functions))
		return 1;
	while (taken < count && !stays_alone(rebuild, &functions[taken]) &&
	       !leaves_empty_page(function_end(&functions[taken - 1]), functions[taken].start))
		*bytes += function_bytes(&functions[taken++]);
	return taken;
}

/* How many of those neighbours make one group, if all groups are to be about the same size. */
static size_t count_share(const struct function *functions, size_t count, uint64_t limit,
			  uint64_t *bytes_left)
{
	uint64_t share = *bytes_left / ((*bytes_left + limit - 1) / limit);
	uint64_t bytes = function_bytes(functions);
	size_t taken = 1;

	while (taken < count && bytes < share && bytes + function_bytes(&functions[taken]) <= limit)
		bytes += function_bytes(&functions[taken++]);
	*bytes_left -= bytes;
	return taken;
}

static bool is_reused(const struct rebuild *rebuild)
{
	for (struct group *group = group_next(rebuild->before); group != rebuild->after;
	     group = group_next(group))
		if (group->is_reused)
			return true;
	return false;
}

static bool plan_group(struct rebuild *rebuild, const struct function *functions, size_t count,
		       enum group_room room)
{
	struct group *group = group_create(functions, count, room, rebuild->model);

	if (!group)
		return false;
	group->is_reused = is_reused(rebuild);
	if (rebuild->last) {
		rebuild->last->entry.next = &group->entry;
		group->entry.previous = &rebuild->last->entry;
	} else {
		rebuild->first = group;
	}
	rebuild->last = group;
	return map_reserve(group->start, group->end);
}

static bool plan_groups(struct rebuild *rebuild, const struct function *functions, size_t count)
{
	for (const struct function *end = functions + count; functions < end;) {
		enum group_room room = rebuild->isolate && !is_isolated(rebuild, functions)
					       ? GROUP_EXACT
					       : rebuild->room;
		uint64_t bytes;
		size_t left =
			count_neighbours(rebuild, functions, (size_t)(end - functions), &bytes);
		uint64_t limit = room == GROUP_SPARE
					 ? GROUP_BYTES * 100 / group_growth(functions, left)
					 : GROUP_BYTES;

		while (left) {
			size_t taken = count_share(functions, left, limit, &bytes);

			if (!plan_group(rebuild, functions, taken, room))
				return false;
			functions += taken;
			left -= taken;
		}
	}
	return true;
}

static bool plan(struct rebuild *rebuild)
{
	struct function storage[4];
	struct writer list;
	bool planned = false;

	rebuild->first = rebuild->last = NULL;
	writer_init(&list, storage, sizeof storage);

	struct function *functions =
		writer_extend(&list, most_functions(rebuild) * sizeof *storage);

	if (functions)
		planned = plan_groups(rebuild, functions, gather(rebuild, functions));
	writer_deinit(&list);
	if (!planned)
		rebuild_cancel(rebuild);
	return planned;
}

/* Planning is most of a program's time in the library, so that is where an attach finds it. */
bool rebuild_plan(struct rebuild *rebuild)
{
	while (plan(rebuild)) {
		if (LIKELY(!observer.finds_new_debugger()))
			return true;
		rebuild_cancel(rebuild);
	}
	return false;
}

void rebuild_cancel(struct rebuild *rebuild)
{
	while (rebuild->first) {
		struct group *group = rebuild->first;

		rebuild->first = group_next(group);
		map_prune(group->start, group->end);
		group_destroy(group);
	}
}

/* Debuggers lose one of two images with one start, so those that have an old start are left out. So
 * is the first, since a change should end with an announcement. The highest comes first: lldb looks
 * for an address only in the image that starts nearest below it. */
static void announce_new_starts(const struct rebuild *rebuild, const struct group *first_leaving)
{
	const struct group *leaving = first_leaving;

	while (leaving != rebuild->after && group_next(leaving) != rebuild->after)
		leaving = group_next(leaving);
	for (struct group *group = rebuild->last; group != rebuild->first;
	     group = group_previous(group)) {
		while (leaving != first_leaving && leaving->start > group->start)
			leaving = group_previous(leaving);
		if (leaving->start != group->start)
			observer.announce(&group->entry);
	}
}

/* Returns the first group that is left. */
static struct group *withdraw_below(struct group *leaving, uint64_t address)
{
	for (; leaving->start < address; leaving = group_next(leaving))
		observer.withdraw(&leaving->entry);
	return leaving;
}

/* gdb disables a breakpoint whose name is missing at any announcement. So each group that is left
 * follows the withdrawal of just those whose functions it has. */
static void announce(const struct rebuild *rebuild, struct group *leaving)
{
	if (!rebuild->first) {
		withdraw_below(leaving, rebuild->after->start);
		return;
	}
	announce_new_starts(rebuild, leaving);
	for (struct group *group = rebuild->first, *next; group != rebuild->after; group = next) {
		next = group_next(group);
		while (next != rebuild->after && next->entry.stamp)
			next = group_next(next);
		leaving = withdraw_below(leaving, next->start);
		observer.announce(&group->entry);
	}
}

void rebuild_commit(struct rebuild *rebuilds, size_t count)
{
	for (struct rebuild *rebuild = rebuilds; rebuild < rebuilds + count; rebuild++) {
		struct group *leaving = group_next(rebuild->before);

		map_replace(rebuild->before, rebuild->after, rebuild->first, rebuild->last);
		announce(rebuild, leaving);
		rebuild->first = leaving;
	}
	/* Only now, since a later plan may have reserved pages that an earlier one left. */
	for (struct rebuild *rebuild = rebuilds; rebuild < rebuilds + count; rebuild++) {
		for (struct group *group = rebuild->first; group != rebuild->after;
		     group = group_next(group)) {
			map_prune(group->start, group->end);
			group_retire(group);
		}
	}
}

bool rebuild_now(struct rebuild *rebuild)
{
	if (!rebuild_plan(rebuild))
		return false;
	rebuild_commit(rebuild, 1);
	return true;
}
