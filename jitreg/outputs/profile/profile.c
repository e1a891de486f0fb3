#include "jitreg/outputs/profile/profile.h"

#include "dwarfgen/base/clock.h"
#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/jitreg.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/outputs/profile/code.h"
#include "jitreg/outputs/profile/deopt-counts.h"
#include "jitreg/outputs/profile/sampler.h"
#include "jitreg/outputs/profile/writer.h"
#include "jitreg/outputs/thread.h"

#include <errno.h>
#include <unistd.h>

/* What the next start() is asked for. */
static struct request {
	const char *path;
	bool may_rename; /* Other processes have been given the same path. */
	unsigned hertz;
} request;

static struct {
	struct output_file *file;
	char first_path[PATH_MAX]; /* Forked children's names come from it. It may be empty. */
	struct profile_header header;
	struct writer events;	       /* Those of the current change. */
	struct profile_remove removal; /* It is a move if an add follows. */
	uint64_t lost_ticks;
	bool is_inherited;
} profile;

bool profile_wants_deopts;

static OUT_OF_LINE void write_deopt(uint64_t start, uint32_t id, const void *ucontext,
				    const void *caller)
{
	int saved = errno;
	uint64_t mask = block_signals(); /* A handler that jumps away would leak a buffer. */

	profile_write_deopt(start, id, ucontext, caller);
	restore_signals(mask);
	errno = saved;
}

void profile_note_deopt(uint64_t start, uint32_t id, const void *ucontext, const void *caller)
{
	enum deopt_fate fate = deopt_counts_add(start, id);

	if (fate == DEOPT_NEEDS_STACK)
		write_deopt(start, id, ucontext, caller);
	else if (fate == DEOPT_NO_ROOM)
		write_deopt(start, id, NULL, NULL);
}

static int write_events(struct problem *problem)
{
	if (profile.events.error)
		return refuse_no_memory(problem);

	int result = profile_writer_append(profile.events.bytes, profile.events.size);

	output_batch_empty(&profile.events);
	return result ? output_file_refuse(profile.file, result, problem) : 0;
}

/* Samples and counts name code by its address, so they go ahead of the change's own records. */
static int begin_change(struct problem *problem)
{
	sampler_begin_change();
	deopt_counts_take(&profile.events);
	return write_events(problem);
}

static int write_totals(struct problem *problem)
{
	struct profile_lost lost = {{PROFILE_LOST, sizeof lost},
				    sampler_lost_ticks(profile_writer_ticks()),
				    sampler_source()};

	if (lost.ticks != profile.lost_ticks)
		WRITER_PUSH(&profile.events, lost);
	profile.lost_ticks = lost.ticks;
	deopt_counts_take(&profile.events);
	deopt_counts_allow_stacks(true);
	return write_events(problem);
}

static void end(const struct problem *problem)
{
	if (problem)
		output_fail(&profile_output, problem);
	else
		output_stop(&profile_output);
}

static void write_removal(void)
{
	writer_bytes(&profile.events, &profile.removal, profile.removal.record.size);
	profile.removal.record.size = 0;
}

static int add(const struct function *function, const void *bytes, struct problem *problem)
{
	struct profile_move move = {
		{PROFILE_MOVE, sizeof move}, profile.removal.start, function->start};

	(void)bytes;
	if (profile.removal.record.size)
		writer_bytes(&profile.events, &move, sizeof move);
	else
		profile_write_code(&profile.events, function);
	profile.removal.record.size = 0;
	return profile.events.size < OUTPUT_BATCH_SIZE ? 0 : write_events(problem);
}

static int remove_code(uint64_t start, uint64_t end, bool is_replaced, struct problem *problem)
{
	if (is_replaced)
		return 0;
	if (profile.removal.record.size)
		write_removal();
	profile.removal = (struct profile_remove){
		{PROFILE_REMOVE, sizeof profile.removal}, start, end - start};
	return profile.events.size < OUTPUT_BATCH_SIZE ? 0 : write_events(problem);
}

/* The first one ends the replay, so samples can begin. */
static int flush(struct problem *problem)
{
	static const struct sampler_hooks hooks = {write_totals, end};

	if (profile.removal.record.size)
		write_removal();

	int result = write_events(problem);

	if (result || sampler_is_on())
		return result;
	profile_writer_publish();
	deopt_counts_allow_stacks(true);
	__atomic_store_n(&profile_wants_deopts, true, __ATOMIC_RELEASE);
	return sampler_start(profile.header.interval, outputs.is_restarting, &hooks, problem);
}

/* NAME-PID.prof, or else NAME-PID-2.prof and so on. */
static int create_numbered(struct output_file *file, const char *path, struct problem *problem)
{
	enum { LAST_NUMBER = 1000 };
	static const char ending[] = ".prof";
	const char *folder = *path ? "" : output_folder();
	const char *name = *path ? path : "/jitreg";
	const char *dot = strrchr(name, '.');
	int length = (int)(dot && !strcmp(dot, ending) ? (size_t)(dot - name) : strlen(name));
	int result = -EEXIST;

	/* With a precision of 0, the number 0 prints as nothing. */
	for (int number = 0; result == -EEXIST && number <= LAST_NUMBER; number += number ? 1 : 2)
		result = output_file_name(file, problem, "%s%.*s-%d%.0d%s", folder, length, name,
					  getpid(), -number, ending)
				 ?: output_file_create(file, TAKEN_REFUSE, problem);
	return result;
}

static int create_file(struct output_file *file, struct request asked, struct problem *problem)
{
	int result = !asked.path ? -EEXIST
				 : output_file_name(file, problem, "%s", asked.path)
					   ?: output_file_create(file, TAKEN_REFUSE, problem);

	if (result == -EEXIST && (!asked.path || asked.may_rename))
		result = create_numbered(file, profile.first_path, problem);
	return result;
}

static int open_file(struct problem *problem)
{
	profile.file = profile_writer_open();

	int result = profile.file ? create_file(profile.file, request, problem)
				  : refuse_no_memory(problem);

	if (result) {
		profile_writer_close();
		__atomic_store_n(&profile_wants_deopts, false, __ATOMIC_RELAXED);
		return result;
	}
	profile.lost_ticks = 0;
	profile.header.pid = (uint32_t)getpid();
	WRITER_PUSH(&profile.events, profile.header);
	return 0;
}

static int choose_hertz(struct problem *problem)
{
	const char *text = request.hertz ? NULL : secure_getenv("JITREG_PROFILE_HZ");
	char *rest = NULL;
	unsigned long hertz =
		text && *text ? strtoul(text, &rest, 10) : request.hertz ?: PROFILE_DEFAULT_HERTZ;

	if (hertz && hertz <= PROFILE_HIGHEST_HERTZ && !(rest && *rest))
		return (int)hertz;
	return rest ? refuse(problem, EINVAL, "JITREG_PROFILE_HZ is no number from 1 to %d",
			     PROFILE_HIGHEST_HERTZ)
		    : refuse(problem, EINVAL, "hertz is %lu, past the limit of %d", hertz,
			     PROFILE_HIGHEST_HERTZ);
}

static int start(struct problem *problem)
{
	if (outputs.is_restarting)
		return open_file(problem);

	int hertz = choose_hertz(problem);
	const char *path = request.path ?: "";

	if (hertz < 0)
		return hertz;
	profile.header = (struct profile_header){
		.version = PROFILE_VERSION,
		.size = sizeof profile.header,
		.interval = SECOND / (unsigned)hertz,
	};
	memcpy(profile.header.magic, PROFILE_MAGIC, sizeof profile.header.magic);
	*(char *)mempcpy(profile.first_path, path, strnlen(path, PATH_MAX - 1)) = '\0';
	deopt_counts_take(NULL);
	return open_file(problem);
}

/* A child's deopts are counted until it has a file for them. */
static void disown(void)
{
	profile.is_inherited = true;
	profile_writer_disown();
	sampler_disown();
	deopt_counts_take(NULL);
	deopt_counts_allow_stacks(false);
}

static void stop(void)
{
	struct profile_record last = {PROFILE_END, sizeof last};
	struct problem ignored;

	if (!profile.is_inherited)
		__atomic_store_n(&profile_wants_deopts, false, __ATOMIC_RELAXED);
	if (!profile.is_inherited && sampler_is_on() && !write_totals(&ignored))
		profile_writer_append(&last, sizeof last);
	sampler_stop();
	profile_writer_close();
	profile.is_inherited = false;
	profile.removal.record.size = 0;
	writer_deinit(&profile.events);
	profile.events = (struct writer){0};
}

static void cancel(void)
{
	output_file_remove(profile.file);
}

const struct output profile_output = {
	.name = "profile",
	.bit = JITREG_OUTPUT_PROFILE,
	.start = start,
	.begin_change = begin_change,
	.add = add,
	.remove = remove_code,
	.flush = flush,
	.disown = disown,
	.cancel = cancel,
	.stop = stop,
};

static int start_as_asked(struct request asked, struct problem *problem)
{
	registry_lock();
	outputs_begin_change();
	request = asked;

	int result = output_is_on(&profile_output) ? refuse(problem, EALREADY, "the profiler is on")
						   : output_start(&profile_output, problem);

	request = (struct request){0};
	registry_unlock();
	return result;
}

int jitreg_profile_start(const char *path, unsigned hertz)
{
	struct problem problem;
	int result = start_as_asked((struct request){path, false, hertz}, &problem);

	return result ? fail(result, "jitreg_profile_start", NULL, &problem) : 0;
}

int jitreg_profile_stop(void)
{
	struct problem problem;

	registry_lock();
	outputs_begin_change();

	bool was_on = output_is_on(&profile_output);

	output_stop(&profile_output);
	registry_unlock();
	return was_on ? 0
		      : fail(refuse(&problem, ENOENT, "the profiler is off"), "jitreg_profile_stop",
			     NULL, &problem);
}

/* `jitreg record` sets this, to have the time before the first add as well. */
__attribute__((constructor)) static void start_if_recording(void)
{
	const char *path = secure_getenv("JITREG_PROFILE");
	struct problem problem;

	if (path && *path && start_as_asked((struct request){path, true, 0}, &problem))
		output_say_it_is_off(&profile_output, &problem);
}
