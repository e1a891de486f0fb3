/* The processes that a recorder follows, with their threads and the CPU time that those have used.
 */
#ifndef TOOLS_COMMANDS_RECORD_PROCESSES_H
#define TOOLS_COMMANDS_RECORD_PROCESSES_H

#include "dwarfgen/base/clock.h"
#include "tools/commands/record/logged-code.h"
#include "tools/target/thread-stop.h"
#include "tools/walk/source-positions.h"

/* Times are in nanoseconds. */
struct thread_status {
	char name[32], state;
	uint64_t cpu_time;
	uint64_t program[3]; /* Where its code starts and ends, and its stack starts. An exec
				changes that. */
};

struct followed_thread {
	struct thread_stop stop;
	struct followed_process *process;
	pid_t own_id;
	struct thread_status status;
	uint64_t counted_time; /* The CPU time that samples stand for. */
	uint64_t asked_at, next_look, usual_pause;
	unsigned idle_looks;
	bool is_listed;
};

struct followed_process {
	pid_t pid;
	ARRAY(struct followed_thread *) threads; /* In order of id. */
	bool is_left_alone;			 /* It profiles itself, or cannot be read. */
	bool samples_itself;
	bool was_there_before; /* So its threads' time until now does not count. */

	/* From its first sample on. */
	struct walker *walker;
	struct address_space space;
	struct source_maps source_maps;
	struct logged_code logged;
	uint64_t program[3], library_size, mapped_at, checked_at;
};

struct processes {
	ARRAY(struct followed_process *) list;
	uint64_t uncounted_time; /* Of threads that have ended. */
	pid_t newest_id;
	struct intern_table warnings;
};

/* Does nothing if it is followed already. */
void processes_add(struct processes *all, pid_t pid, bool was_there_before);
void processes_add_children(struct processes *all, pid_t pid, pid_t thread, bool were_there_before);

/* Whether any thread or process has been made on the system since the last call. */
bool processes_may_have_grown(struct processes *all);

/* Lists the threads of each again, and drops what has ended. */
void processes_update(struct processes *all);
void processes_deinit(struct processes *all);

/* Once for each text: many processes may have the same thing to complain of. */
void processes_warn(struct processes *all, const char *message);

/* NULL if there is none. */
struct followed_thread *processes_thread(const struct processes *all, pid_t id);

/* Brings its status up to date. False if it has ended. */
bool thread_look(struct followed_thread *thread);

/* Gives the process a walker for what it now runs. Fails as address_space_open_process() does. */
int process_prepare(struct processes *all, struct followed_process *process,
		    const struct thread_status *status, uint64_t now, struct problem *problem);

#endif
