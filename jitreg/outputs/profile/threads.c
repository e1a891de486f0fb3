#include "jitreg/outputs/profile/threads.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int thread_folder_open(struct thread_folder *folder, struct problem *problem)
{
	int result = held_file_open(&folder->held, "/proc/self/task", O_RDONLY | O_DIRECTORY);

	if (result)
		return refuse(problem, -result, "cannot find the threads in /proc/self/task: %s",
			      strerror(-result));
	return 0;
}

void thread_folder_close(struct thread_folder *folder)
{
	held_file_close(&folder->held);
}

size_t thread_folder_count(const struct thread_folder *folder)
{
	enum { DOT_LINKS = 2 };
	struct stat status;

	return syscall(SYS_fstat, folder->held.fd, &status) ? 0 : status.st_nlink - DOT_LINKS;
}

static int read_ids(const struct held_file *held, struct writer *ids)
{
	uint64_t buffer[512];
	long size;

	if (held_file_size(held) < 0 || lseek(held->fd, 0, SEEK_SET))
		return -EBADF;
	while ((size = syscall(SYS_getdents64, held->fd, buffer, sizeof buffer)) > 0) {
		for (const char *at = (const char *)buffer; at < (const char *)buffer + size;
		     at += ((const struct dirent *)at)->d_reclen) {
			int id = (int)strtol(at + offsetof(struct dirent, d_name), NULL, 10);

			if (id)
				WRITER_PUSH(ids, id);
		}
	}
	return size < 0 ? -errno : -ids->error;
}

static int compare_ids(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

int thread_folder_list(const struct thread_folder *folder, struct writer *ids,
		       struct problem *problem)
{
	int result = read_ids(&folder->held, ids);

	if (result)
		return refuse(problem, -result, "cannot list the threads: %s", strerror(-result));
	if (ids->size)
		qsort(ids->bytes, WRITER_COUNT(ids, int), sizeof(int), compare_ids);
	return 0;
}

/* The first thread stays in the list after its end, but the process then has no executable. */
bool thread_folder_has_only_caller(const struct thread_folder *folder)
{
	char first;

	return thread_folder_count(folder) == 2 && readlink("/proc/self/exe", &first, 1) < 0 &&
	       errno == ENOENT;
}
