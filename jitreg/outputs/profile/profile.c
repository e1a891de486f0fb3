#include "jitreg/outputs/profile/profile.h"

#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/jitreg.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/outputs/profile/code.h"
#include "jitreg/outputs/profile/sampler.h"
#include "jitreg/outputs/profile/writer.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum { LARGEST_BATCH = 1 << 16 };

/* What the next start() is asked for. */
static struct request {
	const char *path;
	bool may_rename; /* Other processes have been given the same path. */
	unsigned hertz;
} request;

static struct {
	struct profile_writer *writer;
	/* The same, once it has all the code. Read without the lock. */
	struct profile_writer *sampled;
	char first_path[PATH_MAX]; /* Forked children's names come from it. It may be empty. */
	struct profile_header header;
	struct writer events;	       /* Those of the current change. */
	struct profile_remove removal; /* It is a move if an add follows. */
	uint64_t lost_ticks;
} profile;

static bool take_sample(uint32_t thread, uint32_t ticks, const void *ucontext)
{
	unsigned ticket = reader_enter();
	struct profile_writer *writer = __atomic_load_n(&profile.sampled, __ATOMIC_ACQUIRE);
	bool is_written = writer && profile_append_sample(writer, thread, ticks, ucontext);

	reader_leave(ticket);
	return is_written;
}

void profile_note_deopt(uint64_t start, uint32_t id, const void *ucontext, const void *caller)
{
	if (!__atomic_load_n(&profile.sampled, __ATOMIC_RELAXED))
		return;

	int saved = errno;
	unsigned ticket = reader_enter();
	struct profile_writer *writer = __atomic_load_n(&profile.sampled, __ATOMIC_ACQUIRE);

	if (writer)
		profile_append_deopt(writer, start, id, ucontext, caller);
	reader_leave(ticket);
	errno = saved;
}

static void note_lost_ticks(void)
{
	struct profile_lost lost = {{PROFILE_LOST, sizeof lost}, sampler_lost_ticks()};

	if (lost.ticks != profile.lost_ticks)
		stream_append(&profile.writer->stream, &lost, sizeof lost);
	profile.lost_ticks = lost.ticks;
}

static void end(const struct problem *problem)
{
	if (problem)
		output_fail(&profile_output, problem);
	else
		output_stop(&profile_output);
}

static int write_events(struct problem *problem)
{
	if (profile.events.error)
		return refuse_no_memory(problem);
	if (profile.events.size)
		stream_append(&profile.writer->stream, profile.events.bytes, profile.events.size);
	profile.events.size = 0;

	int result = stream_look_ahead(&profile.writer->stream);

	return result ? output_file_refuse(&profile.writer->stream.file, result, problem) : 0;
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
	return profile.events.size < LARGEST_BATCH ? 0 : write_events(problem);
}

static int remove_code(uint64_t start, uint64_t end, bool is_replaced, struct problem *problem)
{
	if (is_replaced)
		return 0;
	if (profile.removal.record.size)
		write_removal();
	profile.removal = (struct profile_remove){
		{PROFILE_REMOVE, sizeof profile.removal}, start, end - start};
	return profile.events.size < LARGEST_BATCH ? 0 : write_events(problem);
}

/* The first one ends the replay, so samples can begin. */
static int flush(struct problem *problem)
{
	static const struct sampler_hooks hooks = {take_sample, note_lost_ticks, end};

	if (profile.removal.record.size)
		write_removal();

	int result = write_events(problem);

	if (result || sampler_is_on())
		return result;
	__atomic_store_n(&profile.sampled, profile.writer, __ATOMIC_RELEASE);
	return sampler_start(profile.header.interval, &hooks, problem);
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
				 ?: output_file_create(file, LEFTOVER_KEEP, problem);
	return result;
}

static int create_file(struct output_file *file, struct request asked, struct problem *problem)
{
	int result = !asked.path ? -EEXIST
				 : output_file_name(file, problem, "%s", asked.path)
					   ?: output_file_create(file, LEFTOVER_KEEP, problem);

	if (result == -EEXIST && (!asked.path || asked.may_rename))
		result = create_numbered(file, profile.first_path, problem);
	return result;
}

static int open_writer(struct request asked, struct problem *problem)
{
	struct profile_writer *writer = calloc(1, sizeof *writer);

	if (!writer)
		return refuse_no_memory(problem);

	int result = create_file(&writer->stream.file, asked, problem);

	if (result) {
		free(writer);
		return result;
	}
	profile.writer = writer;
	profile.lost_ticks = 0;
	writer->pid = getpid();
	profile.header.pid = (uint32_t)writer->pid;
	writer_bytes(&profile.events, &profile.header, sizeof profile.header);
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
	int hertz = choose_hertz(problem);
	const char *path = request.path ?: "";

	if (hertz < 0)
		return hertz;
	profile.header = (struct profile_header){
		.version = PROFILE_VERSION,
		.size = sizeof profile.header,
		.interval = 1000000000 / (unsigned)hertz,
	};
	memcpy(profile.header.magic, PROFILE_MAGIC, sizeof profile.header.magic);
	*(char *)mempcpy(profile.first_path, path, strnlen(path, PATH_MAX - 1)) = '\0';
	return open_writer(request, problem);
}

static void close_writer(struct retired *retired)
{
	struct profile_writer *writer = (struct profile_writer *)retired;

	if (writer->pid == getpid())
		stream_trim(&writer->stream);
	stream_close(&writer->stream);
	free(writer);
}

static void release(void)
{
	sampler_stop();
	__atomic_store_n(&profile.sampled, NULL, __ATOMIC_SEQ_CST);
	if (profile.writer)
		retire(&profile.writer->retired, close_writer);
	profile.writer = NULL;
	profile.removal.record.size = 0;
	writer_deinit(&profile.events);
	profile.events = (struct writer){0};
}

static void stop(void)
{
	struct profile_record last = {PROFILE_END, sizeof last};

	if (sampler_is_on()) {
		note_lost_ticks();
		stream_append(&profile.writer->stream, &last, sizeof last);
	}
	release();
}

static void cancel(void)
{
	output_file_remove(&profile.writer->stream.file);
}

static int forked(struct problem *problem)
{
	release();
	return open_writer((struct request){0}, problem) ?: output_replay(&profile_output, problem);
}

const struct output profile_output = {
	.name = "profile",
	.bit = JITREG_OUTPUT_PROFILE,
	.start = start,
	.add = add,
	.remove = remove_code,
	.flush = flush,
	.forked = forked,
	.cancel = cancel,
	.stop = stop,
};

static int start_as_asked(struct request asked, struct problem *problem)
{
	registry_lock();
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
		output_fail(&profile_output, &problem);
}

/* It must not wait for good: exit() may have been called by a handler, with the lock held. */
__attribute__((destructor)) static void stop_at_exit(void)
{
	enum { MILLISECONDS = 200 };

	if (!__atomic_load_n(&profile.sampled, __ATOMIC_ACQUIRE) ||
	    profile.header.pid != (uint32_t)getpid())
		return;
	for (int waited = 0; !registry_try_lock(); poll(NULL, 0, 1))
		if (++waited == MILLISECONDS)
			return;
	output_stop(&profile_output);
	registry_unlock();
}
