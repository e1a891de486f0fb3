/* Where a recording goes. The first process that profiles itself takes the path that the user has
 * named. Samples from outside go to a file beside it, and move there if no such process has come.
 */
#ifndef TOOLS_COMMANDS_RECORD_DESTINATION_H
#define TOOLS_COMMANDS_RECORD_DESTINATION_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct destination {
	const char *path;
	char *aside; /* Where the samples from outside are, until they have moved. */
};

/* Sets an earlier profile aside, and tells programs of the path. NULL after a message. */
FILE *destination_open(struct destination *destination, const char *path);

/* Moves our samples to the path, if that is still free. */
void destination_claim(struct destination *destination);

/* Once the program has ended, moves libjitreg's profile into our own, if it has no samples or is of
 * the process that has left them to us. It still has the deopts. */
void destination_join(struct destination *destination, FILE *out, uint64_t interval,
		      pid_t handed_over);

/* Says what has been written. Samples that are not worth keeping go, unless they are all there is.
 */
void destination_close(struct destination *destination, bool is_worth_keeping);

#endif
