/* The calling thread's last error. */
#ifndef JITREG_BASE_ERROR_H
#define JITREG_BASE_ERROR_H

#include "dwarfgen/base/problem.h"

#include <stddef.h>

/* Keeps `call "subject": problem` for jitreg_last_error(), and returns result.
 * subject is the user's text, and may be NULL. */
__attribute__((cold)) int fail(int result, const char *call, const char *subject,
			       const struct problem *problem);

int refuse_address(struct problem *problem, const char *field, const void *address);

/* If the problem is with a step, gives its index, and returns the text from the bracket behind
 * that. NULL otherwise. */
const char *refused_step(const struct problem *problem, size_t *index);

#endif
