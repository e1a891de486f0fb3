#include "tools/support/whole-file.h"

#include "runtimes/support/allocate.h"
#include "tools/support/command.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile unfinished;

static void remove_unfinished(void)
{
	if (unfinished)
		unlink(unfinished);
}

static void end_by_signal(int number)
{
	remove_unfinished();
	raise(number);
}

static void remove_at_any_end(const char *path)
{
	static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};
	struct sigaction action = {.sa_handler = end_by_signal, .sa_flags = SA_RESETHAND}, old;
	static bool is_set_up;

	unfinished = path;
	if (is_set_up)
		return;
	is_set_up = true;
	atexit(remove_unfinished);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(endings[i], &action, NULL);
}

static FILE *open_temporary(struct whole_file *file)
{
	mode_t mask = umask(0);

	umask(mask);
	file->target = realpath(file->path, NULL) ?: copy_string(file->path);
	file->temporary = format_string("%s.XXXXXX", file->target);

	int fd = mkstemp(file->temporary);

	if (fd < 0)
		return NULL;
	remove_at_any_end(file->temporary);
	fchmod(fd, DEFFILEMODE & ~mask);

	FILE *stream = fdopen(fd, "w");

	if (!stream)
		out_of_memory();
	return stream;
}

bool whole_file_open(struct whole_file *file, const char *path)
{
	struct stat status;
	bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);

	*file = (struct whole_file){.path = path};
	file->stream = is_special ? fopen(path, "we") : open_temporary(file);
	if (file->stream)
		return true;
	failure("cannot write %s: %s", path, strerror(errno));
	free(file->target);
	free(file->temporary);
	return false;
}

int whole_file_close(struct whole_file *file, int status)
{
	bool is_written = !ferror(file->stream);

	is_written &= fclose(file->stream) == 0;
	if (status == EXIT_SUCCESS &&
	    (!is_written || (file->temporary && rename(file->temporary, file->target) != 0)))
		status = failure("cannot write %s: %s", file->path, strerror(errno));
	if (status != EXIT_SUCCESS)
		remove_unfinished();
	unfinished = NULL;
	free(file->target);
	free(file->temporary);
	return status;
}
