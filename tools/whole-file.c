#include "tools/whole-file.h"

#include "tools/allocate.h"
#include "tools/command.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *open_temporary(struct whole_file *file)
{
	mode_t mask = umask(0);

	umask(mask);
	file->target = realpath(file->path, NULL) ?: copy_string(file->path);
	file->temporary = format_string("%s.XXXXXX", file->target);

	int fd = mkstemp(file->temporary);

	if (fd < 0)
		return NULL;
	fchmod(fd, DEFFILEMODE & ~mask);
	return fdopen(fd, "w");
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
	if (status != EXIT_SUCCESS && file->temporary)
		unlink(file->temporary);
	free(file->target);
	free(file->temporary);
	return status;
}
