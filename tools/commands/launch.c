/* jitreg gdb and jitreg lldb: become that debugger, with the plugin loaded. */
#include "runtimes/support/allocate.h"
#include "tools/support/command.h"
#include "tools/support/programs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FAST_ON "jitreg fast on"

struct launcher {
	const struct command *command;
	const struct debugger *debugger;
	char *early_option; /* Runs a command before the program is loaded. */
	char *(*load_command)(const char *path);
	/* Runs one after that. lldb tells a plugin nothing of a core or an attach. */
	char *late_option;
};

/* gdb takes the rest of the line as it is. */
static char *gdb_load_command(const char *path)
{
	return format_string("source %s", path);
}

static char *lldb_load_command(const char *path)
{
	char *escaped = allocate(2 * strlen(path) + 1, 1);

	for (char *at = escaped; *path; *at++ = *path++)
		if (strchr("\"\\`", *path))
			*at++ = '\\';

	char *command = format_string("command script import \"%s\"", escaped);

	free(escaped);
	return command;
}

static int become(const struct launcher *launcher, char *program, const char *plugin, int argc,
		  char **argv)
{
	enum { MOST_ADDED = 4 };
	char *own_path = realpath("/proc/self/exe", NULL);
	char *load = launcher->load_command(plugin);
	char **arguments = allocate(MOST_ADDED + argc + 1, sizeof *arguments);
	char **next = arguments;

	*next++ = program;
	*next++ = launcher->early_option;
	*next++ = load;
	if (launcher->late_option) {
		*next++ = launcher->late_option;
		*next++ = FAST_ON;
	}
	memcpy(next, argv + 1, argc * sizeof *argv);
	if (own_path) /* The plugin runs the command too. */
		setenv("JITREG_COMMAND", own_path, true);
	execv(program, arguments);
	failure("cannot run %s: %s", program, strerror(errno));
	free(arguments);
	free(load);
	free(own_path);
	return EXIT_FAILURE;
}

static int launch(const struct launcher *launcher, int argc, char **argv)
{
	const struct debugger *debugger = launcher->debugger;

	if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
		fputs(launcher->command->help, stdout);
		return EXIT_SUCCESS;
	}

	char *why_not = NULL;
	char *program = find_debugger(debugger, &why_not);
	char *plugin = find_plugin(debugger);

	if (!program)
		failure("%s: install it, or set $%s to its path", why_not, debugger->variable);
	else if (!plugin)
		failure("the plugin %s/%s is not installed", PKGDATADIR, debugger->plugin);
	else
		become(launcher, program, plugin, argc, argv);
	free(plugin);
	free(program);
	free(why_not);
	return EXIT_FAILURE;
}

static int run_gdb(int argc, char **argv)
{
	return launch(
		&(struct launcher){&gdb_command, &gdb_debugger, "-iex", gdb_load_command, NULL},
		argc, argv);
}

static int run_lldb(int argc, char **argv)
{
	return launch(
		&(struct launcher){&lldb_command, &lldb_debugger, "-O", lldb_load_command, "-o"},
		argc, argv);
}

const struct command gdb_command = {
	.name = "gdb",
	.summary = "Start gdb with the plugin, in fast mode",
	.help = "Usage: jitreg gdb [GDB-ARGUMENT...]\n"
		"Start gdb, or the program in $GDB, with the jitreg plugin in fast mode: the "
		"program\n"
		"does not stop for new JIT code. Inside, 'help jitreg' lists the plugin's "
		"commands.\n\n"
		"Examples:\n"
		"  jitreg gdb --args ./runtime script\n"
		"  jitreg gdb ./runtime core\n"
		"  jitreg gdb -p 1234\n",
	.run = run_gdb,
};

const struct command lldb_command = {
	.name = "lldb",
	.summary = "Start lldb with the plugin, in fast mode",
	.help = "Usage: jitreg lldb [LLDB-ARGUMENT...]\n"
		"Start lldb, or the program in $LLDB, with the jitreg plugin in fast mode: the "
		"program\n"
		"does not stop for new JIT code. Inside, 'help jitreg' lists the plugin's "
		"commands.\n"
		"Where there is no lldb, the highest version such as lldb-19 is used.\n\n"
		"Examples:\n"
		"  jitreg lldb -- ./runtime script\n"
		"  jitreg lldb ./runtime --core core\n"
		"  jitreg lldb -p 1234\n",
	.run = run_lldb,
};
