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

pid_t proc_status_id(pid_t id, const char *label)
{
	char *field = proc_status_field(id, label);
	pid_t number = field ? (pid_t)strtol(strrchr(field, '\t') ?: field, NULL, 10) : 0;

	free(field);
	return number;
}

char *proc_link(pid_t id, const char *name)
{
	char *path = format_string("/proc/%d/%s", id, name);
	char target[PATH_MAX];
	ssize_t size = readlink(path, target, sizeof target);

	free(path);
	return size > 0 ? copy_text(target, size) : NULL;
}

char *proc_thread_name(pid_t id)
{
	char *path = format_string("/proc/%d/comm", id), name[64];
	FILE *in = fopen(path, "re");
	size_t size = in ? fread(name, 1, sizeof name, in) : 0;

	if (in)
		fclose(in);
	free(path);
	return size ? copy_text(name, size - 1) : NULL;
}

DIR *proc_open_threads(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof path, "/proc/%d/task", pid);
	return opendir(path);
}

pid_t proc_next_thread(DIR *threads)
{
	for (struct dirent *entry; threads && (entry = readdir(threads));)
		if (entry->d_name[0] != '.')
			return (pid_t)strtol(entry->d_name, NULL, 10);
	return 0;
}

pid_t proc_live_thread(pid_t pid)
{
	DIR *threads = proc_open_threads(pid);
	pid_t live = 0;

	for (pid_t id; !live && (id = proc_next_thread(threads));) {
		char *fields = proc_stat_fields(id);

		if (fields && *fields != 'Z' && *fields != 'X')
			live = id;
		free(fields);
	}
	if (threads)
		closedir(threads);
	return live ?: pid;
}
