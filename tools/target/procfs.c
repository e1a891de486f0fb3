#include "tools/target/procfs.h"

#include "runtimes/support/allocate.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* What follows the last marker in a file, up to the end of its line. */
static char *text_after(pid_t id, const char *name, const char *marker)
{
	char *path = format_string("/proc/%d/%s", id, name), *text = NULL, *last = NULL;
	FILE *in = fopen(path, "re");
	size_t capacity = 0;

	if (in && getdelim(&text, &capacity, '\0', in) > 0)
		for (char *at = text; (at = strstr(at, marker));)
			last = at += strlen(marker);

	char *found = last ? copy_text(last, strcspn(last, "\n")) : NULL;

	if (in)
		fclose(in);
	free(text);
	free(path);
	return found;
}

char *proc_stat_fields(pid_t id)
{
	return text_after(id, "stat", ") ");
}

char *proc_status_field(pid_t id, const char *label)
{
	char *marker = format_string("\n%s", label);
	char *field = text_after(id, "status", marker);

	free(marker);
	return field;
}

char *proc_link(pid_t id, const char *name)
{
	char *path = format_string("/proc/%d/%s", id, name);
	char target[PATH_MAX];
	ssize_t size = readlink(path, target, sizeof target);

	free(path);
	return size > 0 ? copy_text(target, size) : NULL;
}
