#include "jitreg/outputs/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char our_mark[] = "user.jitreg";

/* A program that has closed its standard streams may still print to them. */
static int move_above_standard_streams(int fd)
{
	if (fd < 0 || fd > STDERR_FILENO)
		return fd;

	int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	syscall(SYS_close, fd);
	return moved;
}

int held_file_open(struct held_file *file, const char *path, int flags)
{
	struct stat status = {0};
	int fd = move_above_standard_streams(
		(int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOFOLLOW, 0600));
	int result = fd < 0 || fstat(fd, &status) ? -errno : 0;

	if (result && fd >= 0)
		syscall(SYS_close, fd);
	*file = (struct held_file){result ? -1 : fd, status.st_dev, status.st_ino};
	return result;
}

/* Once a file's times have been read, as fstat() does, the kernel must update them at the next
 * write, which doubles its cost. Old kernels and sandboxes refuse statx(). */
static int read_status(int fd, struct stat *status)
{
#ifdef STATX_INO
	struct statx brief;

	if (!syscall(SYS_statx, fd, "", AT_EMPTY_PATH, STATX_INO | STATX_SIZE, &brief)) {
		status->st_dev = makedev(brief.stx_dev_major, brief.stx_dev_minor);
		status->st_ino = brief.stx_ino;
		status->st_size = (off_t)brief.stx_size;
		return 0;
	}
#endif
	return (int)syscall(SYS_fstat, fd, status);
}

static int64_t size_through(int fd, const struct held_file *file)
{
	struct stat status = {0};

	if (read_status(fd, &status) || status.st_dev != file->device ||
	    status.st_ino != file->inode)
		return -EBADF;
	return status.st_size;
}

int64_t held_file_size(const struct held_file *file)
{
	return size_through(file->fd, file);
}

void held_file_close(struct held_file *file)
{
	if (held_file_size(file) >= 0)
		syscall(SYS_close, file->fd);
	file->fd = -1;
}

/* Runtimes open their maps early, so the low numbers are enough. */
enum other_writer held_file_other_writer(const struct held_file *file)
{
	enum { DESCRIPTORS = 1024 };
	enum other_writer found = OTHER_WRITER_NONE;

	for (int fd = 0; fd < DESCRIPTORS; fd++) {
		int flags = fd == file->fd ? -1 : fcntl(fd, F_GETFL);

		if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY || size_through(fd, file) < 0)
			continue;
		if (!(flags & O_APPEND))
			return OTHER_WRITER_OVERWRITES;
		found = OTHER_WRITER_APPENDS;
	}
	return found;
}

int output_file_name(struct output_file *file, struct problem *problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int length = vsnprintf(file->path, sizeof file->path, format, arguments);

	va_end(arguments);
	return length < PATH_MAX ? 0 : output_file_refuse(file, -ENAMETOOLONG, problem);
}

/* A second name could be a trap, to make us append to a file that matters. */
static bool is_plain_and_ours(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_uid == geteuid() && status->st_nlink == 1;
}

static bool open_existing(struct held_file *file, const char *path, int flags)
{
	struct stat status;

	if (lstat(path, &status) || !is_plain_and_ours(&status) ||
	    held_file_open(file, path, flags | O_NONBLOCK))
		return false;
	if (file->device == status.st_dev && file->inode == status.st_ino)
		return true;
	held_file_close(file);
	return false;
}

static bool remove_leftover(const char *path)
{
	struct held_file old;

	if (!open_existing(&old, path, O_RDONLY))
		return false;

	bool is_removed = fgetxattr(old.fd, our_mark, NULL, 0) >= 0 &&
			  !flock(old.fd, LOCK_EX | LOCK_NB) && !held_file_other_writer(&old) &&
			  !unlink(path);

	held_file_close(&old);
	return is_removed;
}

int output_file_create(struct output_file *file, enum taken_name taken, struct problem *problem)
{
	const int flags = O_RDWR | O_APPEND;
	int result = held_file_open(&file->held, file->path, flags | O_CREAT | O_EXCL);

	if (result == -EEXIST && taken != TAKEN_REFUSE && remove_leftover(file->path))
		result = held_file_open(&file->held, file->path, flags | O_CREAT | O_EXCL);
	file->is_new = !result;
	file->begun = file->done = 0;
	if (result == -EEXIST && taken == TAKEN_SHARE &&
	    open_existing(&file->held, file->path, flags))
		result = 0;
	if (result)
		return output_file_refuse(file, result, problem);
	/* Where a file system has no locks or attributes, leftovers count as another writer's. */
	if (taken != TAKEN_REFUSE && !flock(file->held.fd, LOCK_SH | LOCK_NB) && file->is_new)
		fsetxattr(file->held.fd, our_mark, "", 0, 0);
	return 0;
}

void output_file_remove(const struct output_file *file)
{
	if (file->is_new)
		unlink(file->path);
}

/* Takes back the part of an append for which the disk had room, unless more has followed it. */
static void take_back(const struct output_file *file, long written)
{
	off_t end = lseek(file->held.fd, 0, SEEK_CUR);

	if (end == held_file_size(&file->held))
		syscall(SYS_ftruncate, file->held.fd, end - written);
}

int output_file_append_shared(const struct output_file *file, uint64_t file_size, const void *bytes,
			      size_t size)
{
	struct rlimit limit;

	/* Past this limit, the kernel would end the program with SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && file_size + size > limit.rlim_cur)
		return -EFBIG;

	long written = syscall(SYS_write, file->held.fd, bytes, size);

	if (written < 0)
		return -errno;
	if ((size_t)written == size)
		return 0;
	take_back(file, written);
	return -ENOSPC;
}

int output_file_append(struct output_file *file, const void *bytes, size_t size)
{
	uint64_t least = __atomic_load_n(&file->done, __ATOMIC_SEQ_CST);
	int64_t found = held_file_size(&file->held);
	uint64_t most = __atomic_fetch_add(&file->begun, size, __ATOMIC_SEQ_CST);

	if (found < 0)
		return (int)found;
	if ((uint64_t)found < least || (uint64_t)found > most)
		return -ESTALE;

	int result = output_file_append_shared(file, most, bytes, size);

	if (!result)
		__atomic_fetch_add(&file->done, size, __ATOMIC_SEQ_CST);
	return result;
}

int output_file_refuse(const struct output_file *file, int result, struct problem *problem)
{
	enum { LONGEST_PATH = 120 };
	size_t cut = strlen(file->path) - min_u64(strlen(file->path), LONGEST_PATH);
	char shown[LONGEST_PATH + 1] = "";
	const char *reason = result == -EEXIST	 ? "another file has that name"
			     : result == -ESTALE ? "another writer has changed it"
			     : result == -EBADF	 ? "the program has closed its descriptor"
						 : strerror(-result);

	for (const char *at = file->path + cut; *at; at++)
		shown[at - file->path - cut] = (uint8_t)*at < ' ' || *at == 0x7f ? '?' : *at;
	return refuse(problem, -result, "cannot write %s%s: %s", cut ? "..." : "", shown, reason);
}
