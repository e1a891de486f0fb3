/* The jitreg command: picks a subcommand and runs it. */
#include "dwarfgen/base/basics.h"
#include "tools/support/command.h"

#include <stdio.h>

static const struct command *const commands[] = {
	&gdb_command,	 &lldb_command,	  &stack_command, &inspect_command, &convert_command,
	&record_command, &report_command, &check_command, &doctor_command,  &serve_command,
};

static void print_help(FILE *out)
{
	fputs("Usage: jitreg COMMAND [ARGUMENT...]\n"
	      "Debug and profile code that a JIT generated.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\nOptions:\n"
	      "  -h, --help  Show this help. 'jitreg COMMAND --help' explains a command.\n"
	      "  --version   Show the version.\n",
	      out);
}

static int refuse_name(const char *name)
{
	static const char *const plugin_commands[] = {"list", "info",	"deopts", "break-deopt",
						      "load", "status", "fast"};

	for (size_t i = 0; i < COUNT_OF(plugin_commands); i++)
		if (strcmp(name, plugin_commands[i]) == 0)
			return usage_error(
				"'jitreg %s' is a command inside 'jitreg gdb' and 'jitreg lldb'",
				name);
	return usage_error("unknown %s \"%s\"", name[0] == '-' ? "option" : "command", name);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts(PACKAGE_STRING);
		return EXIT_SUCCESS;
	}

	bool wants_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
			  strcmp(argv[1], "help") == 0;
	const char *name = argv[wants_help ? 2 : 1];

	if (!name) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcmp(name, commands[i]->name) != 0)
			continue;
		if (!wants_help)
			return run_command(commands[i], argc - 1, argv + 1);
		fputs(commands[i]->help, stdout);
		return EXIT_SUCCESS;
	}
	return refuse_name(name);
}

int main(int argc, char **argv)
{
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	return finish_output(dispatch(argc, argv));
}
