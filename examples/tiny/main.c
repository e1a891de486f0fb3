/* tiny [--interpret] FILE... runs each file. With none, or for "-", it reads and runs a line at a
 * time. With the option, functions start in the interpreter, where no breakpoint stops. */
#include "tiny.h"

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool run_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t capacity = 0;
	ssize_t size = file ? getdelim(&text, &capacity, '\0', file) : 0;

	if (!file || ferror(file))
		err(1, "%s", path);
	if (size > 0 && !text[size - 1])
		errx(1, "%s is not a text file", path);
	fclose(file);

	bool succeeded = size <= 0 || run_source(path, text, false);

	free(text);
	return succeeded;
}

static bool run_lines(void)
{
	bool is_interactive = isatty(STDIN_FILENO);
	bool succeeded = true;
	char *line = NULL;
	size_t capacity = 0;

	for (ssize_t size;;) {
		fputs(is_interactive ? "> " : "", stdout);
		fflush(stdout);
		size = getline(&line, &capacity, stdin);
		if (size < 0)
			break;
		succeeded &= evaluate_text("repl", line, size, true);
	}
	free(line);
	return succeeded || is_interactive;
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "--interpret") == 0) {
		enable_interpreter();
		argc--, argv++;
	}

	bool succeeded = argc > 1 || run_lines();

	for (int i = 1; succeeded && i < argc; i++)
		succeeded = strcmp(argv[i], "-") == 0 ? run_lines() : run_file(argv[i]);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
