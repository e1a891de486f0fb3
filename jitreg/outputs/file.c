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
#include <sys/uio.h>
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

int64_t held_file_size(const struct held_file *file)
{
	struct stat status;

	if (fstat(file->fd, &status) || status.st_dev != file->device ||
	    status.st_ino != file->inode)
		return -EBADF;
	return status.st_size;
}

void held_file_close(struct held_file *file)
{
	if (held_file_size(file) >= 0)
		syscall(SYS_close, file->fd);
	file->fd = -1;
}

int output_file_name(struct output_file *file, struct problem *problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int length = vsnprintf(file->path, sizeof file->path, format, arguments);

	va_end(arguments);
	return length < PATH_MAX ? 0 : output_file_refuse(file, -ENAMETOOLONG, problem);
}

static bool remove_leftover(const char *path)
{
	struct held_file old;
	struct stat status;

	if (lstat(path, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
	    held_file_open(&old, path, O_RDONLY | O_NONBLOCK))
		return false;

	bool is_removed = fgetxattr(old.fd, our_mark, NULL, 0) >= 0 &&
			  !flock(old.fd, LOCK_EX | LOCK_NB) && !unlink(path);

	held_file_close(&old);
	return is_removed;
}

int output_file_create(struct output_file *file, enum leftover leftover, struct problem *problem)
{
	const int flags = O_RDWR | O_CREAT | O_EXCL;
	int result = held_file_open(&file->held, file->path, flags);

	if (result == -EEXIST && leftover == LEFTOVER_REPLACE && remove_leftover(file->path))
		result = held_file_open(&file->held, file->path, flags);
	if (result)
		return output_file_refuse(file, result, problem);
	/* Where a file system has no locks or attributes, leftovers count as another writer's. */
	if (leftover == LEFTOVER_REPLACE && !flock(file->held.fd, LOCK_EX | LOCK_NB))
		fsetxattr(file->held.fd, our_mark, "", 0, 0);
	return 0;
}

void output_file_remove(const struct output_file *file)
{
	unlink(file->path);
}

/* Past its limit on file size, the kernel would end the program with SIGXFSZ. */
static int check_reach(const struct output_file *file, uint64_t end)
{
	struct rlimit limit;

	if (held_file_size(&file->held) < 0)
		return -EBADF;
	return getrlimit(RLIMIT_FSIZE, &limit) || end <= limit.rlim_cur ? 0 : -EFBIG;
}

static int write_parts(const struct output_file *file, uint64_t offset, const struct iovec *parts,
		       size_t count, size_t size)
{
	int result = check_reach(file, offset + size);
	long written = result ? 0 : syscall(SYS_pwritev, file->held.fd, parts, count, offset, 0L);

	return result ?: written < 0 ? -errno : (size_t)written < size ? -ENOSPC : 0;
}

int output_file_write(const struct output_file *file, uint64_t offset, const void *bytes,
		      size_t size)
{
	return write_parts(file, offset, &(struct iovec){(void *)bytes, size}, 1, size);
}

int output_file_reserve(const struct output_file *file, uint64_t offset, uint64_t size)
{
	return check_reach(file, offset + size)
		       ?: (syscall(SYS_fallocate, file->held.fd, 0, offset, size) ? -errno : 0);
}

/* In large writes, for which the kernel takes large pages. */
int output_file_write_zeros(const struct output_file *file, uint64_t offset, uint64_t size)
{
	static uint8_t zeros[1 << 16];
	struct iovec parts[32];
	int result = 0;

	for (uint64_t done = 0; !result && size; offset += done, size -= done) {
		size_t count = 0;

		for (done = 0; done < size && count < COUNT_OF(parts);
		     done += parts[count++].iov_len)
			parts[count] = (struct iovec){zeros, min_u64(size - done, sizeof zeros)};
		result = write_parts(file, offset, parts, count, done);
	}
	return result;
}

int output_file_trim(const struct output_file *file, uint64_t size)
{
	if (held_file_size(&file->held) < (int64_t)size)
		return -ESTALE;
	return ftruncate(file->held.fd, (off_t)size) ? -errno : 0;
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
