#include "tools/target/pause.h"

#include "tools/target/procfs.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static bool is_paused(const struct pause *pause, pid_t id)
{
	for (size_t i = 0; i < pause->threads.count; i++)
		if (pause->threads.items[i].id == id)
			return true;
	return false;
}

/* Whether the thread is stopped or has ended. */
static bool is_still(pid_t id)
{
	char *fields = proc_stat_fields(id);
	bool is_stopped = !fields || strchr("tTZX", *fields);

	free(fields);
	return is_stopped;
}

static bool pause_thread(struct pause *pause, pid_t id)
{
	int status;

	if (ptrace(PTRACE_SEIZE, id, NULL, NULL) != 0)
		return is_still(id);
	ptrace(PTRACE_INTERRUPT, id, NULL, NULL);
	if (waitpid(id, &status, __WALL) != id || !WIFSTOPPED(status))
		return true;

	bool is_event = status >> 16 == PTRACE_EVENT_STOP;

	ARRAY_PUSH(&pause->threads, (struct paused_thread){id, is_event ? 0 : WSTOPSIG(status)});
	return true;
}

bool pause_begin(struct pause *pause, pid_t pid)
{
	char path[64];
	bool all_still;
	size_t before;

	*pause = (struct pause){0};
	snprintf(path, sizeof path, "/proc/%d/task", pid);
	/* A thread may start another before its own turn comes. */
	do {
		DIR *threads = opendir(path);

		before = pause->threads.count;
		all_still = threads;
		for (struct dirent *entry; threads && (entry = readdir(threads));) {
			pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

			if (id && !is_paused(pause, id))
				all_still &= pause_thread(pause, id);
		}
		if (threads)
			closedir(threads);
	} while (pause->threads.count > before);
	return all_still;
}

void pause_end(struct pause *pause)
{
	for (size_t i = 0; i < pause->threads.count; i++)
		ptrace(PTRACE_DETACH, pause->threads.items[i].id, NULL,
		       (void *)(long)pause->threads.items[i].signal);
	free(pause->threads.items);
	*pause = (struct pause){0};
}
