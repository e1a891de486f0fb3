#include "jitreg/outputs/profile/sampler.h"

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
} sampler;

static struct output_thread thread = {.name = "jitreg-profile", .work = tend};

static uint64_t tend(void)
{
	struct problem problem;
	uint64_t now = read_clock(CLOCK_MONOTONIC);
	bool is_thorough = now - sampler.last_check >= BETWEEN_CHECKS;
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

static int start_source(struct problem *problem)
{
	const char *asked = secure_getenv("JITREG_PROFILE_SOURCE") ?: "";
	bool wants_perf = strcmp(asked, "perf") == 0;

	if (*asked && !wants_perf && strcmp(asked, "signals") != 0)
		return refuse(problem, EINVAL, "JITREG_PROFILE_SOURCE is neither perf nor signals");
	if (wants_perf || (!*asked && may_try_perf())) {
		int result = perf_event_source.start(sampler.interval, problem);

		sampler.source = &perf_event_source;
		if (!result || wants_perf)
			return result;
	}
	sampler.source = &signal_source;
	return signal_source.start(sampler.interval, problem);
}

static int start_thread(struct problem *problem)
{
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
	result = start_source(problem) ?: start_thread(problem);
	if (result) {
		thread_folder_close(&sampler.threads);
		sampler.source = NULL;
	}
	return result;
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
}
