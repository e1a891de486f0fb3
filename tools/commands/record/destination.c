#include "tools/commands/record/destination.h"

#include "dwarfgen/base/reader.h"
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

/* Takes the next whole record. */
static bool next_record(struct reader *in, struct profile_record *head, const uint8_t **record)
{
	if (reader_left(in) < sizeof *head)
		return false;
	memcpy(head, *record = in->at, sizeof *head);
	return head->size >= sizeof *head && reader_take(in, head->size);
}

static bool has_samples(struct reader in)
{
	struct profile_record head;

	for (const uint8_t *record; next_record(&in, &head, &record);)
		if (head.type == PROFILE_SAMPLE)
			return true;
	return false;
}

static void copy_records(struct reader in, uint64_t their_interval, FILE *out, uint64_t interval)
{
	struct profile_sample sample;
	uint64_t time = 0;

	for (const uint8_t *record; next_record(&in, &sample.record, &record);) {
		if (sample.record.type != PROFILE_SAMPLE || sample.record.size < sizeof sample) {
			fwrite(record, sample.record.size, 1, out);
			continue;
		}
		memcpy(&sample, record, sizeof sample);
		time += sample.ticks * their_interval;
		sample.ticks = (uint32_t)(time / interval);
		time %= interval;
		if (sample.ticks && fwrite(&sample, sizeof sample, 1, out))
			fwrite(record + sizeof sample, sample.record.size - sizeof sample, 1, out);
	}
}

void destination_join(struct destination *destination, FILE *out, uint64_t interval,
		      pid_t handed_over)
{
	int fd = destination->aside ? open(destination->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)
				    : -1;
	size_t size = fd < 0 ? 0 : (size_t)lseek(fd, 0, SEEK_END);
	struct profile_header *header = size > sizeof *header
						? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0)
						: MAP_FAILED;

	if (fd >= 0)
		close(fd);
	if (header == MAP_FAILED)
		return;

	struct reader records = reader_over(header + 1, size - sizeof *header);

	if (header->pid == (uint32_t)handed_over || !has_samples(records)) {
		copy_records(records, header->interval, out, interval);
		if (!fflush(out) && !ferror(out))
			unlink(destination->path);
	}
	munmap(header, size);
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
