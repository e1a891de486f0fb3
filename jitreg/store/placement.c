#include "jitreg/store/placement.h"

#include "dwarfgen/base/writer.h"
#include "jitreg/store/map.h"
#include "jitreg/store/rebuild.h"

/* A group that fills up from one end is left as it is once it has this size and streak. */
enum { SEQUENCE_BLOCK_SIZE = 32 << 10, SEQUENCE_STREAK = 4 };

/* What is around the functions of a group that overlap a range. */
struct surroundings {
	uint32_t count; /* Of those functions, */
	uint64_t bytes; /* and their function_bytes(). */
	struct span first;
	uint64_t start, end;   /* The range, widened to include them. */
	uint64_t below, above; /* The nearest end and start outside it: 0 and UINT64_MAX if none. */
};

static void note_overlap(struct surroundings *around, const struct group *group,
			 const struct span *span)
{
	struct function function = group_function(group, span);

	if (!around->count++)
		around->first = *span;
	around->bytes += function_bytes(&function);
	around->start = min_u64(around->start, span->start);
	around->end = max_u64(around->end, span->end);
}

static struct surroundings find_overlaps(const struct group *group, uint64_t start, uint64_t end)
{
	struct surroundings around = {.start = start, .end = end, .above = UINT64_MAX};
	struct span span;

	for (struct span_search search = spans_search(&group->spans, start, end);
	     spans_next(&search, &span);)
		note_overlap(&around, group, &span);
	return around;
}

static void find_neighbours(const struct group *group, struct surroundings *around)
{
	around->below = spans_end_below(&group->spans, around->start);
	around->above = spans_start_above(&group->spans, around->end);
}

static bool is_hole(uint64_t below, uint64_t above)
{
	return below && above != UINT64_MAX && leaves_empty_page(below, above);
}

/* Erases what find_overlaps() found, but for the function at index spared. */
static void erase_overlaps(struct group *group, const struct surroundings *around, uint32_t spared)
{
	struct span span;

	if (around->count == 1 && around->first.index != spared)
		group_erase(group, &around->first);
	if (around->count <= 1)
		return;
	for (struct span_search search = spans_search(&group->spans, around->start, around->end);
	     spans_next(&search, &span);)
		if (span.index != spared)
			group_erase(group, &span);
}

static void clear_overlaps(struct group *group, struct surroundings *around)
{
	struct rebuild rebuild = {
		.before = group_previous(group),
		.drop_start = around->start,
		.drop_end = around->end,
	};

	find_neighbours(group, around);
	if (around->count == group->live_count || is_hole(around->below, around->above) ||
	    group_would_be_wasteful(group, around->bytes) || UNLIKELY(observer.needs_own_image)) {
		rebuild.after = group_next(group);
		/* Where code has come after other code has gone, more will. */
		if (group->is_reused && !observer.needs_own_image)
			rebuild.room = GROUP_SPARE;
		/* A group that loses all has nothing to plan, and so cannot fail. */
		if (around->count == group->live_count || rebuild_plan(&rebuild)) {
			rebuild_commit(&rebuild, 1);
			return;
		}
	}
	/* Also if there is no memory to split the group: a removal must not fail. */
	observer.withdraw(&group->entry);
	erase_overlaps(group, around, NO_SPAN);
	if (!around->below || around->above == UINT64_MAX)
		map_resize(group, around->below ? group->start : around->above,
			   around->above == UINT64_MAX ? around->below : group->end);
	observer.announce(&group->entry);
}

FLATTEN void clear_function(struct group *group, const struct span *span)
{
	struct surroundings around = {.start = span->start, .end = span->end, .above = UINT64_MAX};

	note_overlap(&around, group, span);
	clear_overlaps(group, &around);
}

static void clear_part_of(struct group *group, uint64_t start, uint64_t end)
{
	struct surroundings around = find_overlaps(group, start, end);

	if (around.count)
		clear_overlaps(group, &around);
}

void clear_range(uint64_t start, uint64_t end)
{
	struct group *first = map_group_after(start);

	if (first->start < start) {
		struct group *next = group_next(first);

		clear_part_of(first, start, end);
		first = next;
	}

	struct rebuild whole_groups = {.before = group_previous(first), .after = first};

	while (!is_end_of_list(whole_groups.after) && whole_groups.after->end <= end)
		whole_groups.after = group_next(whole_groups.after);
	rebuild_commit(&whole_groups, 1);
	clear_part_of(whole_groups.after, start, end);
}

static bool reserve_pages(const struct group *group, const struct function *function)
{
	if (function->start >> CODE_PAGE_BITS >= group->start >> CODE_PAGE_BITS &&
	    (function_end(function) - 1) >> CODE_PAGE_BITS <= (group->end - 1) >> CODE_PAGE_BITS)
		return true;
	if (map_reserve(function->start, function_end(function)))
		return true;
	map_prune(function->start, function_end(function));
	return false;
}

/* For a function that overlaps no other. */
static bool append_in_place(struct group *group, const struct function *function)
{
	uint64_t start = min_u64(group->start, function->start);
	uint64_t end = max_u64(group->end, function_end(function));
	bool grows = start < group->start || end > group->end;
	struct relocation relocation;

	if (!group_prepare(group, function, &relocation) || !reserve_pages(group, function))
		return false;
	observer.withdraw(&group->entry);
	if (grows)
		map_resize(group, start, end);
	group_append(group, &relocation, NULL);
	group->edge_streak = grows ? group->edge_streak + 1 : 0;
	observer.announce(&group->entry);
	return true;
}

OUT_OF_LINE static bool overwrite_in_place(struct group *group, const struct function *function,
					   struct surroundings *around)
{
	uint64_t start = min_u64(group->start, function->start);
	uint64_t end = max_u64(group->end, function_end(function));
	struct relocation relocation;

	if (around->start < function->start || around->end > function_end(function)) {
		find_neighbours(group, around);
		if (is_hole(around->below, function->start) ||
		    is_hole(function_end(function), around->above))
			return false;
		start = around->below ? start : function->start;
		end = around->above != UINT64_MAX ? end : function_end(function);
	}
	if (!group_prepare(group, function, &relocation) || !reserve_pages(group, function))
		return false;

	/* A function that slides over its own place, or is added again, may have live frames. So it
	 * stays until its successor is whole. */
	bool slides = function->table == &group->image.table &&
		      function->encoded_start < function_end(function) &&
		      function->encoded_start + function->size > function->start;
	struct span former = around->first;
	bool has_former = slides ? spans_get(&group->spans, function->index, &former)
				 : former.start == function->start;

	observer.withdraw(&group->entry);
	erase_overlaps(group, around, has_former ? former.index : NO_SPAN);
	map_resize(group, min_u64(start, group->start), max_u64(end, group->end));
	group_append(group, &relocation, has_former ? &former : NULL);
	map_resize(group, start, end);
	group->edge_streak = 0;
	observer.announce(&group->entry);
	return true;
}

static bool place_inside(struct group *group, const struct function *function)
{
	spans_prefetch(&group->spans, function->start);
	image_prefetch_end(&group->image);

	struct surroundings around = find_overlaps(group, function->start, function_end(function));
	bool placed = around.count ? overwrite_in_place(group, function, &around)
				   : append_in_place(group, function);

	image_prefetch_room(&group->image);
	return placed;
}

static inline bool can_join(const struct group *group, uint64_t start, uint64_t end)
{
	return !is_end_of_list(group) && !group->parked && !leaves_empty_page(group->end, start) &&
	       !leaves_empty_page(end, group->start);
}

/* Copying a neighbour pays if the result is a good deal larger than the neighbour. That bounds how
 * often a function is copied, and still leaves few groups. */
static bool is_worth_joining(const struct group *neighbour, uint64_t bytes)
{
	enum { ALWAYS = 4 << 10, AT_MOST = 64 << 10 };

	/* Where code comes and goes, the empty page that has parted two groups soon does so again.
	 */
	if (neighbour->is_reused)
		return neighbour->live_bytes <= ALWAYS && bytes <= 2 * ALWAYS;
	return neighbour->live_bytes <= ALWAYS + 3 * bytes &&
	       neighbour->live_bytes + bytes <= AT_MOST;
}

static void take_in_neighbours(struct rebuild *rebuild)
{
	uint64_t start = rebuild->added->start;
	uint64_t end = function_end(&rebuild->added[rebuild->added_count - 1]);
	uint64_t bytes = 0;

	for (size_t i = 0; i < rebuild->added_count; i++)
		bytes += function_bytes(&rebuild->added[i]);
	for (struct group *group = group_next(rebuild->before); group != rebuild->after;
	     group = group_next(group)) {
		start = min_u64(start, group->start);
		end = max_u64(end, group->end);
		bytes += group->live_bytes;
	}
	for (;;) {
		struct group *below = rebuild->before;
		struct group *above = rebuild->after;

		if (can_join(below, start, end) && is_worth_joining(below, bytes)) {
			rebuild->before = group_previous(below);
			start = below->start;
			bytes += below->live_bytes;
		} else if (can_join(above, start, end) && is_worth_joining(above, bytes)) {
			rebuild->after = group_next(above);
			end = above->end;
			bytes += above->live_bytes;
		} else {
			return;
		}
	}
}

/* Takes the first functions, up to where a group that none of them overlaps lies between two. */
static struct rebuild next_run(const struct function *functions, size_t count)
{
	struct group *after = map_group_after(functions->start);
	struct rebuild rebuild = {.before = group_previous(after), .added = functions};

	do {
		while (after->start < function_end(&functions[rebuild.added_count]))
			after = group_next(after);
		rebuild.added_count++;
	} while (rebuild.added_count < count && functions[rebuild.added_count].start < after->end);
	rebuild.after = after;
	return rebuild;
}

OUT_OF_LINE static bool place_for_listener(const struct function *function, enum group_room room)
{
	struct rebuild rebuild = next_run(function, 1);

	rebuild.isolate = true;
	rebuild.room = room;
	return rebuild_now(&rebuild);
}

/* Joining an image takes two stops. Splitting it takes four, and merging the parts four more. */
OUT_OF_LINE static bool place_new_for_listener(const struct function *function)
{
	struct group *group = map_group_after(function->start);
	struct rebuild rebuild = {
		.before = group_previous(group),
		.after = group_next(group),
		.added = function,
		.added_count = 1,
	};
	bool joins = group->start < function->start && group->end > function_end(function) &&
		     group->live_count > 1 && group->live_count <= observer.largest_joined &&
		     function->encoded_start == function->start;

	return joins ? rebuild_now(&rebuild) : place_for_listener(function, GROUP_ALONE);
}

bool park_function(uint64_t start)
{
	struct span span;
	struct group *group = map_find(start, &span);
	struct function function = group_function(group, &span);

	return group->parked || place_for_listener(&function, GROUP_PARKED);
}

bool unpark_function(uint64_t start)
{
	struct span span;
	struct group *group = map_find(start, &span);
	struct function function = group_function(group, &span);

	return place_for_listener(&function, GROUP_ALONE);
}

/* The group that a function in no group's range would extend, or NULL. */
static struct group *choose_neighbour(struct group *above, uint64_t start, uint64_t end)
{
	struct group *below = group_previous(above);

	if (!can_join(below, start, end))
		return can_join(above, start, end) ? above : NULL;
	return above->start - end < start - below->end && can_join(above, start, end) ? above
										      : below;
}

/* neighbour is the group that had no room, if the function is outside it. */
OUT_OF_LINE static bool place_by_rebuilding(const struct function *function,
					    struct group *neighbour)
{
	struct rebuild rebuild = next_run(function, 1);

	if (neighbour && neighbour->block_size < SEQUENCE_BLOCK_SIZE) {
		if (neighbour == rebuild.before)
			rebuild.before = group_previous(neighbour);
		else
			rebuild.after = group_next(neighbour);
	} else if (neighbour && neighbour->edge_streak >= SEQUENCE_STREAK) {
		rebuild.room = GROUP_SEQUENCE;
		rebuild.model = neighbour;
		return rebuild_now(&rebuild);
	}
	take_in_neighbours(&rebuild);
	if (neighbour || group_next(rebuild.before) != rebuild.after)
		rebuild.room = GROUP_SPARE;
	return rebuild_now(&rebuild);
}

static bool place_among_neighbours(const struct function *function)
{
	struct group *group = map_group_after(function->start);
	uint64_t end = function_end(function);

	if (group->start < end)
		return ((end <= group->end || end <= group_next(group)->start) &&
			place_inside(group, function)) ||
		       place_by_rebuilding(function, NULL);
	group = choose_neighbour(group, function->start, end);
	return (group && append_in_place(group, function)) || place_by_rebuilding(function, group);
}

OUT_OF_LINE static bool place_many(const struct function *functions, size_t count, bool is_watched)
{
	struct rebuild storage[1];
	struct writer list;
	size_t planned = 0;
	size_t done = 0;

	writer_init(&list, storage, sizeof storage);
	while (done < count) {
		struct rebuild *rebuild = writer_extend(&list, sizeof *rebuild);

		if (!rebuild)
			break;
		*rebuild = next_run(functions + done, count - done);
		if (rebuild->added_count == count && !is_watched)
			take_in_neighbours(rebuild);
		if (!rebuild_plan(rebuild))
			break;
		done += rebuild->added_count;
		planned++;
	}
	if (done == count)
		rebuild_commit((struct rebuild *)list.bytes, planned);
	else
		while (planned)
			rebuild_cancel((struct rebuild *)list.bytes + --planned);
	writer_deinit(&list);
	return done == count;
}

FLATTEN bool place_functions(const struct function *functions, size_t count, bool is_watched)
{
	if (count > 1)
		return place_many(functions, count, is_watched);
	return is_watched ? place_new_for_listener(functions) : place_among_neighbours(functions);
}
