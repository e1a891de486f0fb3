#include "tools/commands/record/session.h"

#include "dwarfgen/base/hash.h"
#include "tools/commands/record/destination.h"
#include "tools/commands/record/sampler.h"
#include "tools/support/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* As in a shell. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL = 128 };
enum { USUAL_HERTZ = 100 };

struct session {
	const struct recording *recording;
	struct sampler sampler;
	struct destination destination;
	sigset_t watched, programs_mask;
	int command;  /* A pipe that brings the command's signals, and ends with it. */
	uint64_t end; /* When to stop, or 0. */
};

static int start_program(struct session *session)
{
	char **arguments = session->recording->arguments;
	posix_spawnattr_t attributes;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &session->programs_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	int error = posix_spawnp(&session->sampler.program, arguments[0], NULL, &attributes,
				 arguments, environ);

	posix_spawnattr_destroy(&attributes);
	if (!error)
		return EXIT_SUCCESS;
	failure("cannot run %s: %s", arguments[0], strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static bool can_read(pid_t pid)
{
	struct address_space space;
	bool can = address_space_init_process(&space, pid);

	address_space_deinit(&space);
	return can;
}

/* False if the recording is to end. */
static bool obey_command(struct session *session)
{
	uint8_t signal;

	if (read(session->command, &signal, 1) != 1 || !session->sampler.program)
		return false;
	kill(session->sampler.program, signal);
	return true;
}

static bool wait_until(struct session *session, int signals, uint64_t time)
{
	for (uint64_t now; (now = read_clock(CLOCK_MONOTONIC)) < time;) {
		struct pollfd events[] = {{signals, POLLIN, 0}, {session->command, POLLIN, 0}};
		struct signalfd_siginfo unused;
		struct timespec left = timespec_of(time - now);

		ppoll(events, COUNT_OF(events), &left, NULL);
		if (events[0].revents && read(signals, &unused, sizeof unused) > 0)
			sampler_serve(&session->sampler);
		if (session->sampler.has_ended || (events[1].revents && !obey_command(session)))
			return false;
	}
	return true;
}

static bool is_over(const struct session *session, uint64_t now)
{
	const struct processes *all = &session->sampler.processes;
	bool lives = session->sampler.program;

	for (size_t i = 0; !lives && i < all->list.count; i++)
		for (size_t k = 0; !lives && all->list.items[i]->pid == session->recording->pid &&
				   k < all->list.items[i]->threads.count;
		     k++)
			lives = thread_look(all->list.items[i]->threads.items[k]);
	return !lives || session->sampler.has_ended || (session->end && now >= session->end);
}

static void sample(struct session *session)
{
	struct sampler *sampler = &session->sampler;
	uint64_t began = read_clock(CLOCK_MONOTONIC);
	uint64_t now = began;
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);

	int signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);

	session->end = session->recording->seconds
			       ? began + (uint64_t)(session->recording->seconds * SECOND)
			       : 0;
	processes_add(&sampler->processes, sampler->program ?: session->recording->pid,
		      !sampler->program);
	processes_update(&sampler->processes);
	/* At uneven times, or it could keep step with the program's own timers. */
	while (wait_until(
		session, signals,
		max_u64(now + sampler->interval / 2 + hash_word(0, now) % sampler->interval,
			read_clock(CLOCK_MONOTONIC) + 1000))) {
		now = read_clock(CLOCK_MONOTONIC);
		sampler_look(sampler);
		if (is_over(session, now))
			break;
		/* By then a program that uses libjitreg has loaded it. */
		if (!sampler->program || (now - began > SECOND && !sampler->has_met_library))
			destination_claim(&session->destination);
	}
	close(signals);
}

static int finish(struct session *session)
{
	struct sampler *sampler = &session->sampler;
	const struct profile_writer *writer = &sampler->writer;

	if (sampler->has_ended && (!sampler->has_met_library || sampler->handed_over))
		destination_join(&session->destination, writer->out, sampler->interval,
				 sampler->handed_over);

	int error = profile_writer_finish(&sampler->writer, sampler_finish(sampler));
	int status =
		error ? failure("cannot write the profile: %s", strerror(error)) : EXIT_SUCCESS;

	if (writer->cut_ticks * 100 > writer->ticks && writer->cut_ticks > 2)
		warning("%.0f%% of the stacks end early; 'jitreg stack' says why",
			100.0 * (double)writer->cut_ticks / (double)writer->ticks);
	if (sampler->has_ended && WIFSIGNALED(sampler->status))
		note("%s was ended by a signal: %s", session->recording->arguments[0],
		     strsignal(WTERMSIG(sampler->status)));
	destination_close(&session->destination, writer->ticks * sampler->interval > SECOND / 10);
	if (!sampler->has_ended)
		return status;
	return WIFEXITED(sampler->status) ? WEXITSTATUS(sampler->status) ?: status
					  : EXIT_SIGNAL + WTERMSIG(sampler->status);
}

static int run_session(struct session *session)
{
	const struct recording *recording = session->recording;
	struct sampler *sampler = &session->sampler;
	FILE *out = !recording->pid || can_read(recording->pid)
			    ? destination_open(&session->destination, recording->path)
			    : NULL;
	int status = !out		    ? EXIT_FAILURE
		     : recording->arguments ? start_program(session)
					    : EXIT_SUCCESS;

	if (out && status != EXIT_SUCCESS) {
		fclose(out);
		unlink(session->destination.aside);
		free(session->destination.aside);
	}
	if (status != EXIT_SUCCESS)
		return status;
	/* Out of reach of the terminal, and of what is sent to the command's group. */
	setsid();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sampler->interval = SECOND / (recording->hertz ?: USUAL_HERTZ);
	sampler->limits_cost = !recording->hertz;
	sampler->maps_sources = recording->maps_sources;
	profile_writer_init(&sampler->writer, out, sampler->program ?: recording->pid,
			    sampler->interval);
	sample(session);
	return finish(session);
}

/* What the terminal sends has reached a program of ours by itself. */
static int await_session(const struct session *session, pid_t recorder, int pipe)
{
	siginfo_t event;
	int status;

	signal(SIGPIPE, SIG_IGN);
	while (waitpid(recorder, &status, WNOHANG) == 0) {
		int signal = sigwaitinfo(&session->watched, &event);

		if (signal > 0 && signal != SIGCHLD &&
		    (event.si_code != SI_KERNEL || session->recording->pid) &&
		    write(pipe, &(uint8_t){signal}, 1) < 0)
			continue;
	}
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	return failure("the recorder was ended by a signal: %s", strsignal(WTERMSIG(status)));
}

int record(const struct recording *recording)
{
	static const int watched[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
	struct session session = {.recording = recording};
	int ends[2];

	sigemptyset(&session.watched);
	for (size_t i = 0; i < COUNT_OF(watched); i++)
		sigaddset(&session.watched, watched[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &session.watched, &session.programs_mask);

	pid_t recorder = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

	if (recorder < 0)
		return failure("cannot start the recorder: %s", strerror(errno));
	close(ends[!recorder]);
	session.command = ends[0];
	return recorder ? await_session(&session, recorder, ends[1]) : run_session(&session);
}
