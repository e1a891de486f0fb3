/* A subcommand of jitreg, and how it talks to the user: results go to stdout, and all else to
 * stderr. main() notices a failed write to stdout, so a command need not check for it. */
#ifndef TOOLS_SUPPORT_COMMAND_H
#define TOOLS_SUPPORT_COMMAND_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Beside EXIT_SUCCESS and EXIT_FAILURE: the command line itself is wrong. */
enum { EXIT_USAGE = 2 };

struct command {
	const char *name;
	const char *summary; /* One line for the list of commands, with no full stop. */
	const char *help;    /* All of --help, from "Usage:" to the last newline. */
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command gdb_command;
extern const struct command lldb_command;
extern const struct command inspect_command;
extern const struct command doctor_command;
extern const struct command report_command;
extern const struct command record_command;
extern const struct command convert_command;
extern const struct command check_command;
extern const struct command serve_command;
extern const struct command stack_command;

/* Names the command in the messages that follow, and runs it. */
int run_command(const struct command *command, int argc, char **argv);

/* For a function's name in a message. All of a long one would leave no room for the cause. */
#define SHORT_NAME "%.200s"

/* Each prints "jitreg COMMAND: MESSAGE" as one line. Users' text is safe in the arguments. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
__attribute__((format(printf, 1, 2))) void warning(const char *format, ...);
/* Returns EXIT_FAILURE. */
__attribute__((format(printf, 1, 2))) int failure(const char *format, ...);
/* Also points to --help, and returns EXIT_USAGE. */
__attribute__((format(printf, 1, 2))) int usage_error(const char *format, ...);

void mute_messages(bool mutes);

/* getopt_long(), which returns -1 after the last option. It handles --help, -h and bad options
 * itself, by exiting. letters may start with '+' to stop at the first operand. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* Whether all of text is a number: decimal, or hexadecimal after "0x". */
bool parse_number(const char *text, uint64_t *value);

/* Returns status, or EXIT_FAILURE with a message if stdout could not be written. */
int finish_output(int status);

#endif
