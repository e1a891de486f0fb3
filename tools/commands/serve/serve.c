/* jitreg serve: does for a plugin what needs a format or a runtime, for one debugger's run. */
#include "runtimes/support/allocate.h"
#include "tools/commands/serve/channel.h"
#include "tools/commands/stack/requests.h"
#include "tools/support/command.h"

#include <errno.h>
#include <stdio.h>

enum { PROTOCOL_VERSION = 1 };

static const struct {
	const char *name;
	int (*serve)(struct request *request);
} handlers[] = {
	{"summarize", serve_summarize}, {"split", serve_split},	  {"target", serve_target},
	{"stopped", serve_stopped},	{"logs", serve_logs},	  {"walk", serve_walk},
	{"script", serve_script},	{"stacks", serve_stacks}, {"symbols", serve_symbols},
};

static int dispatch(const char *name, struct request *request)
{
	for (size_t i = 0; i < COUNT_OF(handlers); i++)
		if (strcmp(name, handlers[i].name) == 0)
			return handlers[i].serve(request);
	return refuse(&request->problem, ENOTSUP, "is no request that this jitreg knows");
}

static void serve_line(char *line)
{
	ARRAY(char *) words = {0};
	const char *name = strsep(&line, " \n");

	for (char *word; (word = strsep(&line, " \n")) && *word;)
		ARRAY_PUSH(&words, word);

	struct request request = {debuggers_memory(), words.items, words.count, {{0}}};

	if (dispatch(name, &request))
		printf("error %s: %.*s\n", name, (int)strcspn(request.problem.text, "\n"),
		       request.problem.text);
	else
		puts("done");
	free(words.items);
}

static int run_serve(int argc, char **argv)
{
	char *line = NULL;
	size_t room = 0;

	next_option(argc, argv, "", (const struct option[]){{0}});
	if (optind < argc)
		return usage_error("it takes no operand");
	printf("jitreg serve %d\n", PROTOCOL_VERSION);
	while (!fflush(stdout) && getline(&line, &room, stdin) > 0)
		serve_line(line);
	free(line);
	return EXIT_SUCCESS;
}

const struct command serve_command = {
	.name = "serve",
	.summary = "Answer the requests of a debugger's plugin",
	.help = "Usage: jitreg serve\n"
		"Answer requests on standard input until it ends. The plugins for gdb and lldb "
		"start\n"
		"this by themselves, and it asks them for the memory of the program.\n\n"
		"Examples:\n"
		"  jitreg serve </dev/null\n",
	.run = run_serve,
};
