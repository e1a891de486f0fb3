#include "tools/support/command.h"

#include "runtimes/support/allocate.h"
#include "tools/support/progress.h"
#include "tools/support/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

static const struct command *current;
static bool is_muted;

int run_command(const struct command *command, int argc, char **argv)
{
	current = command;
	return command->run(argc, argv);
}

static void print_own_name(void)
{
	fprintf(stderr, "jitreg%s%s", current ? " " : "", current ? current->name : "");
}

__attribute__((format(printf, 2, 0))) static void say(const char *label, const char *format,
						      va_list arguments)
{
	char message[8192]; /* Not allocated: the message may be that memory ran out. */
	int size = vsnprintf(message, sizeof message, format, arguments);

	if (is_muted)
		return;
	progress_clear();
	fflush(stdout);
	print_own_name();
	fprintf(stderr, ": %s", label);
	print_text(stderr, message);
	fputs(size >= (int)sizeof message ? "...\n" : "\n", stderr);
}

#define SAY(label, format)                                                                         \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		say(label, format, arguments);                                                     \
		va_end(arguments);                                                                 \
	} while (0)

void mute_messages(bool mutes)
{
	is_muted = mutes;
}

void note(const char *format, ...)
{
	SAY("", format);
}

void warning(const char *format, ...)
{
	SAY("warning: ", format);
}

int failure(const char *format, ...)
{
	SAY("", format);
	return EXIT_FAILURE;
}

void out_of_memory(void)
{
	exit(failure("out of memory"));
}

int usage_error(const char *format, ...)
{
	SAY("", format);
	fputs("Try '", stderr);
	print_own_name();
	fputs(" --help'.\n", stderr);
	return EXIT_USAGE;
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	/* The colon makes getopt_long() silent, and tell a missing value from an unknown option. */
	bool in_order = letters[0] == '+';
	char *quiet_letters = format_string("%s:%s", in_order ? "+" : "", letters + in_order);
	int option = getopt_long(argc, argv, quiet_letters, options, NULL);

	free(quiet_letters);
	if (option != ':' && option != '?')
		return option;

	const char *word = argv[optind - 1];

	if (option == ':')
		exit(usage_error("%s needs a value", word));
	if (optopt == 'h' || strcmp(word, "--help") == 0) {
		fputs(current->help, stdout);
		exit(finish_output(EXIT_SUCCESS));
	}
	if (!optopt)
		exit(usage_error("unknown option %s", word));
	if (strncmp(word, "--", 2) == 0 && strchr(word, '='))
		exit(usage_error("%.*s takes no value", (int)strcspn(word, "="), word));
	exit(usage_error("unknown option -%c", optopt));
}

bool parse_number(const char *text, uint64_t *value)
{
	bool is_hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, is_hex ? 16 : 10);
	return !errno && !*end;
}

int finish_output(int status)
{
	progress_clear();
	errno = 0;
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	return failure("cannot write the output%s%s", errno ? ": " : "",
		       errno ? strerror(errno) : "");
}
