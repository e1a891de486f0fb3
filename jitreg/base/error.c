#include "jitreg/base/error.h"

#include "jitreg/jitreg.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUBJECT_SIZE = 80 };

static _Thread_local char last_error[64 + SUBJECT_SIZE + sizeof(struct problem)];

const char *jitreg_last_error(void)
{
	return last_error;
}

/* A message may be printed anywhere, so only printable ASCII goes into it as it is. */
static void quote(char quoted[SUBJECT_SIZE], const char *text)
{
	enum { RESERVE = sizeof "\\xff...\"" };
	char *at = stpcpy(quoted, " \"");

	for (; *text && at < quoted + SUBJECT_SIZE - RESERVE; text++) {
		if (*text >= ' ' && *text <= '~')
			*at++ = *text;
		else
			at += snprintf(at, RESERVE, "\\x%02x", (unsigned char)*text);
	}
	stpcpy(at, *text ? "...\"" : "\"");
}

int fail(int result, const char *call, const char *subject, const struct problem *problem)
{
	char quoted[SUBJECT_SIZE] = "";

	if (subject)
		quote(quoted, subject);
	snprintf(last_error, sizeof last_error, "%s%s: %s", call, quoted, problem->text);
	return result;
}

int refuse_address(struct problem *problem, const char *field, const void *address)
{
	return refuse(problem, ENOENT, "%s is %p, where no registered code starts", field, address);
}

const char *refused_step(const struct problem *problem, size_t *index)
{
	static const char start[] = "steps[";
	char *rest = NULL;

	if (!strncmp(problem->text, start, strlen(start)))
		*index = strtoul(problem->text + strlen(start), &rest, 10);
	return rest;
}
