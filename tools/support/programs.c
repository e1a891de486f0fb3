#include "tools/support/programs.h"

#include "dwarfgen/base/basics.h"
#include "runtimes/support/allocate.h"

#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

const struct debugger gdb_debugger = {"gdb", "GDB", "jitreg-gdb.py", 13};
const struct debugger lldb_debugger = {"lldb", "LLDB", "jitreg_lldb.py", 19};

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *find_program(const char *name)
{
	if (strchr(name, '/'))
		return is_program(name) ? copy_string(name) : NULL;
	for (const char *folders = getenv("PATH") ?: "/usr/bin:/bin";; folders++) {
		int length = (int)strcspn(folders, ":");
		char *path = format_string("%.*s%s/%s", length, folders, length ? "" : ".", name);

		if (is_program(path))
			return path;
		free(path);
		folders += length;
		if (!*folders)
			return NULL;
	}
}

char *find_debugger(const struct debugger *debugger, char **why_not)
{
	enum { HIGHEST_VERSION = 99 };
	const char *chosen = getenv(debugger->variable);
	bool is_chosen = chosen && *chosen;
	char *path = find_program(is_chosen ? chosen : debugger->name);

	for (int version = HIGHEST_VERSION; !path && !is_chosen && version; version--) {
		char *name = format_string("%s-%d", debugger->name, version);

		path = find_program(name);
		free(name);
	}
	if (path)
		return path;
	*why_not = is_chosen ? format_string("$%s is \"%s\", and there is no such program",
					     debugger->variable, chosen)
			     : format_string("%s is not in $PATH", debugger->name);
	return NULL;
}

static char *find_in(const char *folder, const char *subfolder, const char *name)
{
	char *path = format_string("%s%s/%s", folder, subfolder, name);
	char *real_path = realpath(path, NULL);

	free(path);
	return real_path;
}

/* The build tree has links beside the command. An installed tree may have been moved. */
char *find_plugin(const struct debugger *debugger)
{
	char *own_path = realpath("/proc/self/exe", NULL);
	const char *folder = own_path ? dirname(own_path) : NULL;
	char *path = folder ? find_in(folder, "", debugger->plugin) : NULL;

	if (!path && folder)
		path = find_in(folder, "/../share/" PACKAGE, debugger->plugin);
	free(own_path);
	return path ?: find_in(PKGDATADIR, "", debugger->plugin);
}

char *output_of(const char *const *arguments)
{
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return NULL;
	setenv("LANGUAGE", "C", true);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);

	int error = posix_spawnp(&child, arguments[0], &actions, NULL, (char **)arguments, environ);
	ARRAY(char) text = {0};

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	for (ssize_t size = !error; size > 0; text.count += size > 0 ? size : 0) {
		ARRAY_RESERVE(&text, BUFSIZ);
		size = read(ends[0], text.items + text.count, BUFSIZ);
	}
	close(ends[0]);
	if (error)
		return NULL;
	waitpid(child, NULL, 0);
	ARRAY_PUSH(&text, '\0');
	return text.items;
}
