#include "jitreg/merge.h"

#include "jitreg/map.h"
#include "jitreg/rebuild.h"

#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	GROUPS_BETWEEN_MERGES = 512,
	NEWEST_SPARED = 16,	   /* Another thread is likeliest to be running these. */
	LARGEST_MERGED = 16 << 10, /* Larger groups are left alone. */
	MERGED_BYTES = 96 << 10,   /* A debugger reads all of this again at each change inside. */
	UNKNOWN_STACK_SIZE = 1 << 20, /* How far to look up a stack that the thread switched to. */
};

static void spare_group_at(uint64_t word)
{
#if defined(__aarch64__)
	word &= (UINT64_C(1) << 48) - 1; /* Return addresses may be signed. */
#endif
	struct span span;

	/* A function's start is a pointer to it, and a stack may hold a whole table of those. */
	if (map_find(word, &span) && span.start == word)
		return;

	struct group *group = map_find(word - 1, &span);

	if (group)
		group->under_a_frame = true;
}

/* The end of the stack that address is on, or 0 if that is not the thread's own. */
static uintptr_t stack_end(uintptr_t address)
{
	pthread_attr_t attributes;
	void *low = NULL;
	size_t size = 0;

	if (!pthread_getattr_np(pthread_self(), &attributes)) {
		pthread_attr_getstack(&attributes, &low, &size);
		pthread_attr_destroy(&attributes);
	}
	return address - (uintptr_t)low < size ? (uintptr_t)low + size : 0;
}

/* Any word may be a return address: the code in between need not have unwind information. */
__attribute__((no_sanitize("address", "thread"))) static void spare_groups_on_stack(void)
{
	const uintptr_t *word = __builtin_frame_address(0);
	uintptr_t end = stack_end((uintptr_t)word);
	bool is_guess = !end;

	if (is_guess)
		end = (uintptr_t)word + UNKNOWN_STACK_SIZE;
	for (; (uintptr_t)(word + 1) <= end; word++) {
		char byte;
		struct iovec to = {&byte, 1};
		struct iovec from = {(void *)word, 1};

		if (is_guess && (uintptr_t)word % CODE_PAGE_SIZE == 0 &&
		    process_vm_readv(getpid(), &to, 1, &from, 1, 0) != 1)
			return;
		spare_group_at(*word);
	}
}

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
	spare_groups_on_stack();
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
