/* Where a recording goes. The first process that profiles itself takes the path that the user has
 * named. Samples from outside go to a file beside it, and move there if no such process has come.
 */
#ifndef TOOLS_COMMANDS_RECORD_DESTINATION_H
#define TOOLS_COMMANDS_RECORD_DESTINATION_H

#include <stdbool.h>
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

/* Where there are no perf events, libjitreg's profile has only code and deopts. Once its process
 * has ended, this moves those into our own. */
void destination_take_deopts(struct destination *destination, FILE *out);

/* Says what has been written. Samples that are not worth keeping go, unless they are all there is.
 */
void destination_close(struct destination *destination, bool is_worth_keeping);

#endif
