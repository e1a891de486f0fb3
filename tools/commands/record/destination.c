#include "tools/commands/record/destination.h"

#include "dwarfgen/formats/profile.h"
#include "runtimes/support/allocate.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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

	if (setenv("JITREG_PROFILE", whole, 1) != 0 ||
	    setenv("JITREG_PROFILE_SOURCE", PROFILE_FOR_RECORDER, 0) != 0)
		out_of_memory();
	free(whole);
	free(folder);
}

FILE *destination_open(struct destination *destination, const char *path)
{
	const char *dot = strrchr(basename(path), '.') ?: path + strlen(path);

	if (make_way(path) != EXIT_SUCCESS)
		return NULL;
	export_path(path);
	*destination = (struct destination){
		path, format_string("%.*s-%d%s", (int)(dot - path), path, getpid(), dot)};

	int fd = open(destination->aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (!out) {
		failure("cannot write %s: %s", destination->aside, strerror(errno));
		free(destination->aside);
	}
	return out;
}

void destination_claim(struct destination *destination)
{
	/* Creating the file reserves the name, on any file system. */
	int fd = destination->aside
			 ? open(destination->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
			 : -1;

	if (fd < 0)
		return;
	close(fd);
	if (rename(destination->aside, destination->path) != 0)
		return;
	free(destination->aside);
	destination->aside = NULL;
}

/* The size of the whole records, or 0 if one is a sample: its ticks would be of another length. */
static size_t size_without_samples(const uint8_t *records, size_t size)
{
	size_t offset = 0;

	for (struct profile_record head; size - offset >= sizeof head; offset += head.size) {
		memcpy(&head, records + offset, sizeof head);
		if (head.type == PROFILE_SAMPLE)
			return 0;
		if (head.size < sizeof head || head.size > size - offset)
			break;
	}
	return offset;
}

void destination_take_deopts(struct destination *destination, FILE *out)
{
	const size_t header_size = sizeof(struct profile_header);
	int fd = destination->aside ? open(destination->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)
				    : -1;
	size_t size = fd < 0 ? 0 : (size_t)lseek(fd, 0, SEEK_END);
	uint8_t *bytes =
		size > header_size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;

	if (fd >= 0)
		close(fd);
	if (bytes == MAP_FAILED)
		return;

	size_t taken = size_without_samples(bytes + header_size, size - header_size);

	if (taken && fwrite(bytes + header_size, taken, 1, out) && !fflush(out))
		unlink(destination->path);
	munmap(bytes, size);
}

void destination_close(struct destination *destination, bool is_worth_keeping)
{
	destination_claim(destination);
	if (destination->aside && is_worth_keeping)
		note("wrote %s and %s; 'jitreg report' shows them", destination->path,
		     destination->aside);
	else
		note("wrote %s; 'jitreg report' shows it", destination->path);
	if (destination->aside && !is_worth_keeping)
		unlink(destination->aside);
	free(destination->aside);
}
