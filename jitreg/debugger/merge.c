#include "jitreg/debugger/merge.h"

#include "dwarfgen/base/clock.h"
#include "jitreg/base/sandbox.h"
#include "jitreg/debugger/step-guard.h"
#include "jitreg/store/map.h"
#include "jitreg/store/rebuild.h"

enum {
	FEW_FUNCTIONS = 512,
	NEWEST_SPARED = 16, /* Another thread is likeliest to be about to run these. */
	OVERDRAFT_SHARE = 16,
	/* A merge that pays for itself within this many stops needs no savings. gdb's do. */
	TRUSTED_STOPS = 432,
};

/* Times are in nanoseconds. */
static struct {
	double prices[STOP_KINDS];
	double least_price; /* Of a new image. What it costs above that is due to the others. */
	double balance;	    /* Savings and overdraft, less what merging has cost. */
	size_t placements, next_merge;
	bool is_charged; /* The present stops would not be made without merging. */
} ledger;

double merge_read_clock(void)
{
	return is_sandboxed() ? 0 : (double)read_clock(CLOCK_MONOTONIC_RAW);
}

/* A busy machine, or a user who holds the program, only ever makes a stop longer. So a price falls
 * at once, and rises slowly. */
void merge_note_stop(enum stop_kind kind, double started)
{
	double time = merge_read_clock() - started;
	double *price = &ledger.prices[kind];
	double most = *price * (1 + 1.0 / 128);

	*price = most > 0 && time > most ? most : time;
	if (kind == STOP_NEW_IMAGE && (!ledger.least_price || *price < ledger.least_price))
		ledger.least_price = *price;
	if (ledger.is_charged)
		ledger.balance -= *price;
}

/* What a stop would cost more with an image for each function. */
static double saving_per_stop(void)
{
	return (ledger.prices[STOP_NEW_IMAGE] - ledger.least_price) *
	       (double)(group_function_total() - map_group_count()) / (double)map_group_count();
}

static size_t affordable_stops(size_t most)
{
	double credit = ledger.balance + saving_per_stop() * TRUSTED_STOPS;
	double price = ledger.prices[STOP_NEW_IMAGE];

	if (credit >= price * (double)most)
		return most;
	return credit > 0 ? (size_t)(credit / price) : 0;
}

/* A debugger reads an image again at each change inside it. This many functions in each keep that
 * cost about level with the cost of the images' number. */
static size_t functions_per_image(void)
{
	size_t root = 1;

	while (root * root < 2 * group_function_total())
		root++;
	return root;
}

static bool may_merge(const struct group *group, uint64_t newest_serial)
{
	return !is_end_of_list(group) && !group->parked &&
	       newest_serial - group->serial >= NEWEST_SPARED && !group_is_in_use(group);
}

/* Makes the rebuild's run as long as one image can take. Returns how many groups it has. */
static size_t find_run(struct rebuild *rebuild, size_t most, size_t room, uint64_t newest_serial)
{
	struct group *group = group_next(rebuild->before);
	uint64_t bytes = 0;
	size_t count = 0;

	while (count < most && group->live_count <= room &&
	       (bytes += group->live_bytes) <= GROUP_BYTES &&
	       !(count && leaves_empty_page(group_previous(group)->end, group->start)) &&
	       may_merge(group, newest_serial)) {
		room -= group->live_count;
		group = group_next(group);
		count++;
	}
	rebuild->after = count ? group : group_next(group);
	return count;
}

void merge_now(void)
{
	size_t room = functions_per_image();
	size_t left =
		2 * room; /* Twice the placements since the last time, so no add takes long. */
	uint64_t newest_serial = 0;
	struct group *group;

	for (group = map_group_after(0); !is_end_of_list(group); group = group_next(group))
		newest_serial = max_u64(newest_serial, group->serial);
	for (group = map_group_after(0); !is_end_of_list(group);) {
		struct rebuild rebuild = {.before = group_previous(group)};
		size_t most = affordable_stops(min_u64(room, left));

		/* Each merge takes a stop or two more than it saves images, so short ones wait. */
		if (most < min_u64(room, NEWEST_SPARED))
			return;

		size_t count = find_run(&rebuild, most, room, newest_serial);

		if (count > 1) {
			ledger.is_charged = true;
			rebuild_now(&rebuild);
			ledger.is_charged = false;
			left -= count;
		}
		group = rebuild.after;
	}
}

/* In a sandbox there is no telling which groups are in use. */
static bool is_merging(void)
{
	return ledger.placements >= FEW_FUNCTIONS && group_function_total() >= FEW_FUNCTIONS &&
	       !is_sandboxed();
}

void merge_will_place(uint64_t start)
{
	const struct group *group = map_group_after(start);

	observer.largest_joined = is_merging() ? 2 * functions_per_image() : 0;
	ledger.is_charged = group->start <= start && group->live_count > 1;
}

void merge_if_due(void)
{
	double price = ledger.prices[STOP_NEW_IMAGE];

	/* One stop is the placement's own. */
	ledger.balance +=
		saving_per_stop() + price / OVERDRAFT_SHARE + (ledger.is_charged ? price : 0);
	ledger.is_charged = false;
	if (++ledger.placements < ledger.next_merge || !is_merging())
		return;
	ledger.next_merge = ledger.placements + functions_per_image();
	merge_now();
}
