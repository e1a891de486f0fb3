#include "jitreg/outputs/profile/sampler.h"

#include "jitreg/outputs/adoption.h"
#include "jitreg/outputs/profile/source.h"
#include "jitreg/outputs/thread.h"

#include <sys/prctl.h>

#define BETWEEN_CHECKS (250 * MILLISECOND)

/* For how long a thread can run before its sample is written. */
#define SAMPLE_DELAY (20 * MILLISECOND)

static uint64_t tend(void);

static struct {
	const struct sample_source *source; /* NULL while it is off. */
	const struct sampler_hooks *hooks;
	struct thread_folder threads;
	uint64_t interval;
	uint64_t time_before; /* The process's CPU time at the start. */
	uint64_t last_check;
	bool has_started, is_recorded; /* The latter if jitreg record has asked for this profile. */
	bool insists_on_perf, needs_stopped_threads;
} sampler;

static struct output_thread thread = {.work = tend};

static void do_nothing(void)
{
}

static int64_t await_next_check(const struct thread_folder *threads, bool is_thorough,
				struct problem *problem)
{
	(void)threads, (void)is_thorough, (void)problem;
	return BETWEEN_CHECKS;
}

/* Unlike signals, the recorder reaches every thread and touches no stack. */
static const struct sample_source outside_source = {
	.id = PROFILE_SOURCE_OUTSIDE,
	.begin_change = do_nothing,
	.tend = await_next_check,
	.disown = do_nothing,
	.stop = do_nothing,
};

/* The name tells the recorder whether to sample this process. */
static const char *thread_name(void)
{
	return sampler.source == &outside_source ? PROFILE_IDLE_THREAD : PROFILE_SAMPLING_THREAD;
}

static uint64_t tend(void)
{
	if (thread.name != thread_name())
		prctl(PR_SET_NAME, thread.name = thread_name());

	struct problem problem;
	uint64_t now = read_clock(CLOCK_MONOTONIC);
	bool is_thorough = now - sampler.last_check >= BETWEEN_CHECKS;

	adopt_foreign_objects(is_thorough);
	if (!sampler.source) /* Writing their code has failed. */
		return 0;

	int64_t pause = sampler.source->tend(&sampler.threads, is_thorough, &problem);

	if (is_thorough)
		sampler.last_check = now;
	if (pause < 0 || (is_thorough && sampler.hooks->check(&problem)))
		sampler.hooks->end(&problem);
	else if (is_thorough && thread_folder_has_only_caller(&sampler.threads))
		sampler.hooks->end(NULL); /* Our thread must not keep the process alive. */
	return (uint64_t)pause;
}

/* A seccomp filter may kill for perf_event_open(), as systemd's do. Under valgrind, the kernel
 * would sample valgrind. */
static bool may_try_perf(void)
{
	return prctl(PR_GET_SECCOMP) <= 0 &&
	       !strstr(secure_getenv("LD_PRELOAD") ?: "", "vgpreload");
}

static int start_without_perf(struct problem *problem)
{
	sampler.source = sampler.is_recorded ? &outside_source : &signal_source;
	return sampler.is_recorded ? 0 : signal_source.start(sampler.interval, problem);
}

static int start_source(bool is_child, struct problem *problem)
{
	const char *asked = secure_getenv("JITREG_PROFILE_SOURCE") ?: "";
	bool wants_perf = strcmp(asked, "perf") == 0;
	bool wants_signals = strcmp(asked, "signals") == 0;
	bool has_recorder = strcmp(asked, PROFILE_FOR_RECORDER) == 0;

	if (*asked && !wants_perf && !wants_signals && !has_recorder)
		return refuse(problem, EINVAL, "JITREG_PROFILE_SOURCE is neither perf nor signals");
	if (!is_child)
		sampler.is_recorded =
			has_recorder && !sampler.has_started && secure_getenv("JITREG_PROFILE");
	sampler.has_started = true;
	sampler.insists_on_perf = wants_perf;
	if (wants_perf || (!wants_signals && !sampler.needs_stopped_threads && may_try_perf())) {
		int result = perf_event_source.start(sampler.interval, problem);

		sampler.source = &perf_event_source;
		if (!result || wants_perf)
			return result;
	}
	return start_without_perf(problem);
}

static int start_thread(struct problem *problem)
{
	thread.name = thread_name();

	int error = output_thread_start(&thread);

	if (!error)
		return 0;
	sampler.source->stop();
	return refuse(problem, error, "cannot start a thread: %s", strerror(error));
}

int sampler_start(uint64_t interval, bool is_child, const struct sampler_hooks *hooks,
		  struct problem *problem)
{
	int result = thread_folder_open(&sampler.threads, problem);

	if (result)
		return result;
	sampler.hooks = hooks;
	sampler.interval = interval;
	sampler.last_check = read_clock(CLOCK_MONOTONIC);
	sampler.time_before = is_child ? 0 : read_clock(CLOCK_PROCESS_CPUTIME_ID);
	result = start_source(is_child, problem) ?: start_thread(problem);
	if (result) {
		thread_folder_close(&sampler.threads);
		sampler.source = NULL;
	}
	return result;
}

void sampler_require_stopped_threads(void)
{
	struct problem ignored;

	sampler.needs_stopped_threads = true;
	if (sampler.source != &perf_event_source || sampler.insists_on_perf || !thread.pid)
		return;
	perf_event_source.begin_change();
	if (start_without_perf(&ignored))
		sampler.source = &perf_event_source;
	else
		perf_event_source.stop();
}

bool sampler_is_on(void)
{
	return sampler.source;
}

enum profile_source sampler_source(void)
{
	return sampler.source->id;
}

void sampler_begin_change(void)
{
	sampler.source->begin_change();
}

uint64_t sampler_lost_ticks(uint64_t written_ticks)
{
	if (sampler.source == &outside_source)
		return 0;

	uint64_t interval = sampler.interval;
	uint64_t spent = read_clock(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t known = sampler.time_before + written_ticks * interval +
			 read_clock(cpu_clock_of(thread_id_of(thread.id)));

	return spent > known + SAMPLE_DELAY + 2 * interval ? (spent - known) / interval : 0;
}

void sampler_disown(void)
{
	if (!sampler.source)
		return;
	thread.pid = 0; /* In a new namespace, the child may have the same id. */
	thread_folder_close(&sampler.threads);
	sampler.source->disown();
}

void sampler_stop(void)
{
	if (!sampler.source)
		return;
	output_thread_stop(&thread);
	sampler.source->stop();
	thread_folder_close(&sampler.threads);
	sampler.source = NULL;
	drop_foreign_objects();
}
