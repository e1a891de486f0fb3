/* jitreg record: runs a program with the library's profiler on. */
#include "jitreg/outputs/settings.h"
#include "runtimes/support/allocate.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* As in a shell. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL = 128 };

static const struct option options[] = {
	{"output", required_argument, NULL, 'o'},
	{"frequency", required_argument, NULL, 'F'},
	{0},
};

static volatile pid_t program;

static bool is_profile(const char *path)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	enum file_kind kind = file_kind(fd);

	if (fd >= 0)
		close(fd);
	return kind == FILE_PROFILE;
}

/* Finds out before the program runs whether it can write there. */
static int make_way(const char *path)
{
	struct stat status;

	if (lstat(path, &status) != 0) {
		int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		if (fd < 0)
			return failure("cannot write %s: %s", path, strerror(errno));
		close(fd);
		unlink(path);
		return EXIT_SUCCESS;
	}
	if (!is_profile(path) && !(S_ISREG(status.st_mode) && !status.st_size))
		return failure("%s exists and is no profile; name another file with -o", path);

	char *old = format_string("%s.old", path);
	int result = EXIT_SUCCESS;

	if ((status.st_size ? rename(path, old) : unlink(path)) != 0)
		result = failure("cannot rename %s to %s: %s", path, old, strerror(errno));
	else if (status.st_size)
		note("the earlier %s is now %s", path, old);
	free(old);
	return result;
}

/* The program may change its folder. */
static void export_path(const char *path)
{
	char *folder = *path == '/' ? NULL : get_current_dir_name();
	char *whole = folder ? format_string("%s/%s", folder, path) : copy_string(path);

	if (setenv("JITREG_PROFILE", whole, 1) != 0)
		out_of_memory();
	free(whole);
	free(folder);
}

/* What the terminal sends has reached the program too. */
static void pass_on(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code != SI_KERNEL)
		kill(program, signal);
}

static int wait_for_program(const char *name)
{
	static const int passed[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
	struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
	int status;

	for (size_t i = 0; i < COUNT_OF(passed); i++)
		sigaction(passed[i], &action, NULL);
	if (waitpid(program, &status, 0) < 0)
		return failure("cannot wait for %s: %s", name, strerror(errno));
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	note("%s was ended by a signal: %s", name, strsignal(WTERMSIG(status)));
	return EXIT_SIGNAL + WTERMSIG(status);
}

static int record(const char *path, char **arguments)
{
	pid_t started;

	if (make_way(path) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	export_path(path);
	signal(SIGCHLD, SIG_DFL);

	int error = posix_spawnp(&started, arguments[0], NULL, NULL, arguments, environ);

	if (error) {
		failure("cannot run %s: %s", arguments[0], strerror(error));
		return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	}
	program = started;

	int status = wait_for_program(arguments[0]);

	if (is_profile(path)) {
		note("wrote %s; 'jitreg report' shows it", path);
		return status;
	}
	failure("%s wrote no profile: only a program that uses libjitreg does", arguments[0]);
	return status ?: EXIT_FAILURE;
}

static int run_record(int argc, char **argv)
{
	const char *output = NULL;
	uint64_t hertz = 0;
	char digits[8];

	for (int option; (option = next_option(argc, argv, "+o:F:", options)) != -1;) {
		if (option == 'o')
			output = optarg;
		else if (!parse_number(optarg, &hertz) || !hertz || hertz > PROFILE_HIGHEST_HERTZ)
			return usage_error("--frequency is \"%s\", not a number from 1 to %d",
					   optarg, PROFILE_HIGHEST_HERTZ);
	}
	if (optind == argc)
		return usage_error("name the program to run");
	snprintf(digits, sizeof digits, "%u", (unsigned)hertz);
	if (hertz && setenv("JITREG_PROFILE_HZ", digits, 1) != 0)
		out_of_memory();

	char *path = output ? copy_string(output)
			    : format_string("%s/jitreg-%d.prof", output_folder(), getpid());
	int status = record(path, argv + optind);

	free(path);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "Run a program with the sampling profiler on",
	.help = "Usage: jitreg record [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
		"Run a program that uses libjitreg, and sample the CPU time of its threads.\n"
		"'jitreg report FILE' shows the result. The exit status is the program's.\n"
		"\n"
		"Options:\n"
		"  -o, --output FILE   Where to write (default: jitreg-PID.prof). A profile that\n"
		"                      is there becomes FILE.old. Each further process writes\n"
		"                      a file beside it, with its id in the name.\n"
		"  -F, --frequency N   Ticks in a second of CPU time (default: 1000).\n"
		"  -h, --help          Show this help.\n",
	.run = run_record,
};
