/* jitreg record: samples any program, or has libjitreg do so in one that uses it. */
#include "jitreg/outputs/settings.h"
#include "runtimes/support/allocate.h"
#include "tools/commands/record/session.h"
#include "tools/support/command.h"

#include <stdio.h>
#include <unistd.h>

enum { OPTION_NO_SOURCE_MAPS = 256 };

static const struct option options[] = {
	{"output", required_argument, NULL, 'o'},
	{"frequency", required_argument, NULL, 'F'},
	{"pid", required_argument, NULL, 'p'},
	{"duration", required_argument, NULL, 'd'},
	{"no-source-maps", no_argument, NULL, OPTION_NO_SOURCE_MAPS},
	{0},
};

static int parse_option(struct recording *recording, int option)
{
	enum { LONGEST_SECONDS = 1000000000 };
	uint64_t number;
	char *end;

	switch (option) {
	case 'o':
		recording->path = optarg;
		return EXIT_SUCCESS;
	case 'F':
		if (!parse_number(optarg, &number) || !number || number > PROFILE_HIGHEST_HERTZ)
			return usage_error("--frequency is \"%s\", not a number from 1 to %d",
					   optarg, PROFILE_HIGHEST_HERTZ);
		recording->hertz = (unsigned)number;
		return EXIT_SUCCESS;
	case 'p':
		if (!parse_number(optarg, &number) || !number || number > INT32_MAX)
			return usage_error("--pid is \"%s\", not the id of a process", optarg);
		recording->pid = (pid_t)number;
		return EXIT_SUCCESS;
	case 'd':
		recording->seconds = strtod(optarg, &end);
		if (*end || !(recording->seconds > 0 && recording->seconds <= LONGEST_SECONDS))
			return usage_error("--duration is \"%s\", not a number of seconds", optarg);
		return EXIT_SUCCESS;
	default:
		recording->maps_sources = false;
		return EXIT_SUCCESS;
	}
}

static int run_record(int argc, char **argv)
{
	struct recording recording = {.maps_sources = true};
	char digits[8];

	for (int option; (option = next_option(argc, argv, "+o:F:p:d:", options)) != -1;)
		if (parse_option(&recording, option) != EXIT_SUCCESS)
			return EXIT_USAGE;
	if (optind == argc && !recording.pid)
		return usage_error("name the program to run, or a process with -p");
	if (optind < argc && (recording.pid || recording.seconds))
		return usage_error(
			"-p and -d are for a process that is running, not with a program");
	recording.arguments = recording.pid ? NULL : argv + optind;
	snprintf(digits, sizeof digits, "%u", recording.hertz);
	if (recording.hertz && setenv("JITREG_PROFILE_HZ", digits, 1) != 0)
		out_of_memory();

	char *usual =
		format_string("%s/jitreg-%d.prof", output_folder(), recording.pid ?: getpid());

	recording.path = recording.path ?: usual;

	int status = record(&recording);

	free(usual);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "Profile a program, or a process that is running",
	.help = "Usage: jitreg record [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
		"   or: jitreg record [OPTION...] -p PID [-d SECONDS]\n"
		"Sample the CPU time of a program's threads, and of its child processes.\n"
		"'jitreg report FILE' shows the result. The exit status is the program's.\n"
		"\n"
		"Options:\n"
		"  -p, --pid PID       Follow this process until it ends, or until Ctrl-C.\n"
		"  -d, --duration N    With -p: stop after N seconds.\n"
		"  -o, --output FILE   Where to write (default: jitreg-PID.prof). A profile that\n"
		"                      is there becomes FILE.old. Each further process that uses\n"
		"                      libjitreg writes a file beside it, with its id in the "
		"name.\n"
		"  -F, --frequency N   Ticks in a second of CPU time (default: 100, and 1000 in\n"
		"                      a PROGRAM that uses libjitreg).\n"
		"  --no-source-maps    Keep the positions of generated JavaScript.\n"
		"  -h, --help          Show this help.\n",
	.run = run_record,
};
