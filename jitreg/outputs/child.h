/* Gives a forked child files of its own, with the code that it has inherited.
 *
 * Most children execute another program at once, so nothing is written at the fork. One that runs
 * on may never call the library again, so a thread watches for that. */
#ifndef JITREG_OUTPUTS_CHILD_H
#define JITREG_OUTPUTS_CHILD_H

/* Both need the lock. The first is for when an output with a file starts. */
void child_watch_forks(void);

/* Does nothing in the process that the files belong to. */
void child_restart_outputs(void);

#endif
