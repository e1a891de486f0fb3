/* Samples from perf events: no signal is sent, and no thread's stack is written to.
 *
 * Stacks are unwound later, from copies. That happens before any change of code, so the rules and
 * the names are those of the sample's time. Rings are locked memory, of which a user has little, so
 * only threads that run get one. */
#include "jitreg/base/lock.h"
#include "jitreg/outputs/profile/ring.h"
#include "jitreg/outputs/profile/source.h"
#include "jitreg/outputs/thread.h"

#include <link.h>
#include <sys/resource.h>

/* A sample costs an interrupt, so at high rates it stands for a few ticks. */
#define USUAL_PERIOD (4 * MILLISECOND)
enum { MOST_TICKS = 4 };

/* The pause between looks for new threads is short after one has come, and then grows. */
#define SHORTEST_PAUSE MILLISECOND
#define LONGEST_PAUSE (20 * MILLISECOND)
#define PAUSE_FOR_EACH_THREAD (MILLISECOND / 4)

/* A thread gets a ring after this much CPU time, and may lose it after this long with no sample. */
#define RUNNING_TIME (MILLISECOND / 2)
#define IDLE_TIME SECOND

struct thread {
	int id;
	struct ring ring;
	uint64_t time_without_ring; /* Its CPU time when it was last known to be idle. */
	uint64_t last_sample;	    /* A value of events.now. */
};

static struct {
	struct writer threads; /* In order of id. */
	uint64_t budget;       /* The bytes of rings that may still be had. */
	uint64_t period, pause, now, next_look;
	uint32_t ticks;
	uint64_t unloads; /* The loader's count, when the rings were last empty. */
	bool has_looked, is_inherited;
	void *stack_room;
} events;

static struct thread *first_thread(void)
{
	return WRITER_ITEMS(&events.threads, struct thread);
}

static struct thread *past_threads(void)
{
	return events.threads.size ? first_thread() + WRITER_COUNT(&events.threads, struct thread)
				   : first_thread();
}

/* The first threads get large rings, which hold deep stacks, and leave room for many more. */
static size_t next_ring_size(void)
{
	enum { SHARES = 16 };
	size_t size = LARGEST_RING;

	while (size > SMALLEST_RING && size > events.budget / SHARES)
		size /= 2;
	return size;
}

static int give_ring(struct thread *thread)
{
	int result = -ENOMEM;

	for (size_t size = min_u64(next_ring_size(), events.budget);
	     result == -ENOMEM && size >= SMALLEST_RING; size /= 2)
		result = ring_open(&thread->ring, thread->id, events.period, size);
	events.budget -= thread->ring.size;
	thread->last_sample = events.now;
	return result;
}

static void take_ring(struct thread *thread)
{
	events.budget += thread->ring.size;
	ring_close(&thread->ring);
}

/* As a callback of dl_iterate_phdr(), so that no library goes while its unwind rules are read. */
static int write_samples(struct dl_phdr_info *info, size_t info_size, void *unused)
{
	static struct stack_copy sample;

	(void)info_size, (void)unused;
	sample.may_have_closed_code = info->dlpi_subs != events.unloads;
	events.unloads = info->dlpi_subs;
	for (struct thread *thread = first_thread(); thread != past_threads(); thread++) {
		/* A thread that runs meanwhile must not keep us here. */
		for (int i = 0;
		     i < RING_SAMPLES && ring_next(&thread->ring, &sample, events.stack_room);
		     i++) {
			profile_write_copied_sample((uint32_t)thread->id, events.ticks, &sample);
			thread->last_sample = events.now;
		}
	}
	return 1;
}

/* A handler must not fork or jump away while the loader's lock is held. */
static void empty_rings(void)
{
	bool has_samples = false;
	uint64_t mask;

	for (struct thread *thread = first_thread(); thread != past_threads(); thread++)
		has_samples |= !events.is_inherited && !ring_is_empty(&thread->ring);
	if (!has_samples)
		return;
	mask = block_signals();
	if (!events.is_inherited) {
		dl_iterate_phdr(write_samples, NULL);
		profile_flush_copied_samples();
	}
	restore_signals(mask);
}

/* Both lists are in order. Returns how many threads are new, or a negative errno value. */
static int merge_threads(const int *ids, size_t count)
{
	struct writer merged = {0};
	struct thread *next = writer_extend(&merged, count * sizeof *next);
	int new_count = (int)count;
	size_t at = 0;

	if (!next)
		return count ? -ENOMEM : 0;
	for (size_t i = 0; i < count; i++)
		next[i] = (struct thread){.id = ids[i]};
	for (struct thread *old = first_thread(); old != past_threads(); old++) {
		while (at < count && ids[at] < old->id)
			at++;
		if (at < count && ids[at] == old->id) {
			next[at] = *old;
			new_count--;
		} else {
			take_ring(old);
		}
	}
	writer_deinit(&events.threads);
	events.threads = merged;
	return new_count;
}

static int update_threads(const struct thread_folder *folder, struct problem *problem)
{
	struct writer ids = {0};
	int result = thread_folder_list(folder, &ids, problem);

	if (!result) {
		result = merge_threads(WRITER_ITEMS(&ids, int), WRITER_COUNT(&ids, int));
		result = result < 0 ? refuse_no_memory(problem) : result;
	}
	writer_deinit(&ids);
	return result;
}

static void share_out_rings(void)
{
	int own_id = own_thread_id();

	for (struct thread *thread = first_thread(); thread != past_threads(); thread++) {
		bool must_yield = thread->ring.header && next_ring_size() < LARGEST_RING &&
				  events.now - thread->last_sample > IDLE_TIME;

		if (thread->id == own_id || (thread->ring.header && !must_yield))
			continue;

		uint64_t time = read_clock(cpu_clock_of(thread->id));

		if (must_yield)
			take_ring(thread);
		else if (events.has_looked && time < thread->time_without_ring + RUNNING_TIME)
			continue;
		else if (events.has_looked)
			give_ring(thread);
		thread->time_without_ring = time;
	}
	events.has_looked = true;
}

static int64_t tend(const struct thread_folder *folder, bool is_thorough, struct problem *problem)
{
	size_t count = WRITER_COUNT(&events.threads, struct thread);
	uint64_t longest = min_u64(events.period * RING_SAMPLES / 2, LONGEST_PAUSE);
	int new_count = 0;

	events.now = read_clock(CLOCK_MONOTONIC);
	empty_rings();
	if (is_thorough || events.now >= events.next_look) {
		if (is_thorough || events.pause < longest || thread_folder_count(folder) != count)
			new_count = update_threads(folder, problem);
		if (new_count < 0)
			return new_count;
		share_out_rings();
		events.next_look = events.now + count * PAUSE_FOR_EACH_THREAD;
	}
	events.pause = new_count ? SHORTEST_PAUSE : min_u64(events.pause * 5 / 4, longest);
	return (int64_t)events.pause;
}

static void disown(void)
{
	events.is_inherited = true;
	if (registry_is_locked_by_caller())
		for (struct thread *thread = first_thread(); thread != past_threads(); thread++)
			ring_replace_with_empty(&thread->ring);
}

static void stop(void)
{
	for (struct thread *thread = first_thread(); thread != past_threads(); thread++)
		if (!events.is_inherited)
			ring_close(&thread->ring);
	writer_deinit(&events.threads);
	free(events.stack_room);
	memset(&events, 0, sizeof events);
}

/* The kernel lets a user lock the largest ring once, or more often, on top of the usual limit. */
static uint64_t first_budget(void)
{
	enum { MOST = 64 << 20 };
	struct rlimit limit = {0};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return min_u64(limit.rlim_cur, MOST) + LARGEST_RING;
}

static int start(uint64_t interval, struct problem *problem)
{
	events.ticks = (uint32_t)max_u64(1, min_u64(USUAL_PERIOD / interval, MOST_TICKS));
	events.period = events.ticks * interval;
	events.pause = SHORTEST_PAUSE;
	events.now = read_clock(CLOCK_MONOTONIC);
	events.budget = first_budget();
	events.stack_room = malloc(LARGEST_RING / RING_SAMPLES);
	dl_iterate_phdr(write_samples, NULL); /* Only to learn the count of unloads. */

	struct thread *first = writer_extend(&events.threads, sizeof *first);
	int result = -ENOMEM;

	if (first)
		*first = (struct thread){.id = own_thread_id()};
	if (first && events.stack_room)
		result = give_ring(first);
	if (!result)
		return 0;
	stop();
	return refuse(problem, -result, "cannot open a perf event: %s", strerror(-result));
}

const struct sample_source perf_event_source = {
	.id = PROFILE_SOURCE_PERF_EVENTS,
	.start = start,
	.begin_change = empty_rings,
	.tend = tend,
	.disown = disown,
	.stop = stop,
};
