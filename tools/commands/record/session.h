/* One recording, in a process of its own that the command waits for.
 *
 * If the command is killed, that process lets go of every thread in good order and ends the
 * profile. It is the program's parent, since Yama lets only ancestors trace. */
#ifndef TOOLS_COMMANDS_RECORD_SESSION_H
#define TOOLS_COMMANDS_RECORD_SESSION_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct recording {
	const char *path;
	char **arguments; /* The program to run, or NULL. */
	pid_t pid;	  /* Or the process to follow. */
	unsigned hertz;	  /* 0 for the default. */
	double seconds;	  /* 0 for no limit. */
	bool maps_sources;
};

/* Returns the exit status. */
int record(const struct recording *recording);

#endif
