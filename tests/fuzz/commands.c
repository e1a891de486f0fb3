#include "tests/fuzz/commands.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

static const char accepted[] = "accepted";

const char *fuzz_file(const uint8_t *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0) {
		fd = memfd_create("input", MFD_CLOEXEC);
		snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	}
	REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
	return path;
}

const char *fuzz_command(const struct command *command, ...)
{
	char *argv[16] = {(char *)command->name};
	va_list arguments;
	int argc = 1;

	va_start(arguments, command);
	while ((argv[argc] = va_arg(arguments, char *)))
		argc++;
	va_end(arguments);
	optind = 0; /* Makes getopt start over. */

	int status = run_command(command, argc, argv);

	REQUIRE(status == EXIT_SUCCESS || status == EXIT_FAILURE);
	return status == EXIT_SUCCESS ? accepted : "refused";
}

const char *fuzz_report(const char *path, size_t size)
{
	static const char *const formats[] = {"folded", "cpuprofile", "json", "svg", "pprof"};
	size_t format = size % (COUNT_OF(formats) + 1);

	if (format < COUNT_OF(formats))
		return fuzz_command(&report_command, "--format", formats[format], path, NULL);
	return fuzz_command(&report_command, "--flat", "--kinds", "--lines", "--bottom-up",
			    "--top-down", "--deopts", path, NULL);
}

static char output[] = P_tmpdir "/jitreg-fuzz-XXXXXX";

static void remove_output(void)
{
	unlink(output);
}

const char *fuzz_convert(const char *path)
{
	static bool has_output;

	if (!has_output)
		REQUIRE(close(mkstemp(output)) == 0 && atexit(remove_output) == 0);
	has_output = true;

	const char *verdict = fuzz_command(&convert_command, path, "-o", output, NULL);

	if (verdict == accepted)
		REQUIRE(fuzz_command(&inspect_command, "--json", output, NULL) == accepted);
	return verdict;
}
