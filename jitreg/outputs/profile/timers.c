#include "jitreg/outputs/profile/timers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NO_TIMER = -1, SECOND = 1000000000 };

/* A signal's value is this and the thread's id. */
#define OUR_MARK (UINT64_C(0x6a697472) << 32)

struct thread_timer {
	int thread, timer;
};

/* The C libraries do not agree on a name for the thread's field. */
struct kernel_sigevent {
	uint64_t value;
	int signal, notify, thread;
	int padding[11];
};

int timers_init(struct timers *timers, int signal, uint64_t interval, struct problem *problem)
{
	*timers = (struct timers){.signal = signal, .interval = interval};

	int result = held_file_open(&timers->threads, "/proc/self/task", O_RDONLY | O_DIRECTORY);

	if (result)
		return refuse(problem, -result, "cannot find the threads in /proc/self/task: %s",
			      strerror(-result));
	return 0;
}

/* What pthread_getcpuclockid() gives. */
static clockid_t cpu_clock_of(int thread)
{
	enum { PER_THREAD = 4, SCHEDULED_TIME = 2 };

	return (clockid_t)(~(unsigned)thread << 3 | PER_THREAD | SCHEDULED_TIME);
}

static int arm(const struct timers *timers, int thread)
{
	struct kernel_sigevent event = {
		OUR_MARK | (uint32_t)thread, timers->signal, SIGEV_THREAD_ID, thread, {0}};
	struct timespec period = {(time_t)(timers->interval / SECOND),
				  (long)(timers->interval % SECOND)};
	int timer;

	if (syscall(SYS_timer_create, cpu_clock_of(thread), &event, &timer))
		return NO_TIMER;
	syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){period, period}, NULL);
	return timer;
}

static int compare_threads(const void *left, const void *right)
{
	return ((const struct thread_timer *)left)->thread -
	       ((const struct thread_timer *)right)->thread;
}

static int list_threads(const struct timers *timers, int spared, struct writer *list)
{
	uint64_t buffer[512];
	long size;

	if (held_file_size(&timers->threads) < 0 || lseek(timers->threads.fd, 0, SEEK_SET))
		return -EBADF;
	while ((size = syscall(SYS_getdents64, timers->threads.fd, buffer, sizeof buffer)) > 0) {
		for (const char *at = (const char *)buffer; at < (const char *)buffer + size;
		     at += ((const struct dirent *)at)->d_reclen) {
			const char *name = at + offsetof(struct dirent, d_name);
			struct thread_timer found = {(int)strtol(name, NULL, 10), NO_TIMER};

			if (found.thread && found.thread != spared)
				writer_bytes(list, &found, sizeof found);
		}
	}
	return size < 0 ? -errno : -list->error;
}

static struct thread_timer *find(const struct writer *list, const struct thread_timer *key)
{
	return list->size ? bsearch(key, list->bytes, list->size / sizeof *key, sizeof *key,
				    compare_threads)
			  : NULL;
}

size_t timers_count(const struct timers *timers)
{
	return timers->armed.size / sizeof(struct thread_timer);
}

bool timers_seem_complete(const struct timers *timers)
{
	enum { OTHER_LINKS = 3 }; /* ".", ".." and the spared thread. */
	struct stat status;

	return !fstat(timers->threads.fd, &status) &&
	       status.st_nlink == timers_count(timers) + OTHER_LINKS;
}

uint32_t timers_thread_of(const siginfo_t *info)
{
	uint64_t value = (uintptr_t)info->si_value.sival_ptr ^ OUR_MARK;

	return info->si_code == SI_TIMER && value <= UINT32_MAX ? (uint32_t)value : 0;
}

void timers_delete(struct timers *timers)
{
	const struct thread_timer *all = (const struct thread_timer *)timers->armed.bytes;

	for (size_t i = 0; i < timers_count(timers); i++)
		if (all[i].timer != NO_TIMER)
			syscall(SYS_timer_delete, all[i].timer);
	writer_deinit(&timers->armed);
	timers->armed = (struct writer){0};
}

int timers_update(struct timers *timers, int spared, struct problem *problem)
{
	struct writer list = {0};
	int result = list_threads(timers, spared, &list);
	struct thread_timer *all = (struct thread_timer *)list.bytes;
	size_t count = list.size / sizeof *all;

	if (result) {
		writer_deinit(&list);
		return refuse(problem, -result, "cannot list the threads: %s", strerror(-result));
	}
	if (count)
		qsort(all, count, sizeof *all, compare_threads);
	for (size_t i = 0; i < count; i++) {
		struct thread_timer *old = find(&timers->armed, &all[i]);

		if (old && old->timer != NO_TIMER) {
			all[i].timer = old->timer;
			old->timer = NO_TIMER;
		} else {
			all[i].timer = arm(timers, all[i].thread);
			result += all[i].timer != NO_TIMER;
		}
	}
	timers_delete(timers);
	timers->armed = list;
	return result;
}

void timers_deinit(struct timers *timers)
{
	held_file_close(&timers->threads);
	writer_deinit(&timers->armed);
	timers->armed = (struct writer){0};
}
