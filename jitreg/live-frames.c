#include "jitreg/live-frames.h"

#include "jitreg/map.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* How far to look up a stack whose end is not known, unless an unreadable page comes first. */
enum { UNKNOWN_STACK_SIZE = 1 << 20 };

static void mark_group_at(uint64_t word)
{
	struct span span;

#if defined(__aarch64__)
	word &= (UINT64_C(1) << 48) - 1; /* Return addresses may be signed. */
#endif

	struct group *group = map_find(word, &span);

	/* A function's start is a pointer to it, and a stack may hold a whole table of those. */
	if (group && word != span.start)
		group->under_a_frame = true;
}

/* Through the kernel, since the stack may end sooner, or its thread may. */
static void scan_unknown_stack(uintptr_t pointer)
{
	uint64_t words[128];
	uintptr_t end = pointer + UNKNOWN_STACK_SIZE;

	for (pointer &= -sizeof *words; pointer < end;
	     pointer = align_up(pointer + 1, sizeof words)) {
		struct iovec to = {words, align_up(pointer + 1, sizeof words) - pointer};
		struct iovec from = {(void *)pointer, to.iov_len};

		if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != (ssize_t)to.iov_len)
			return;
		for (size_t i = 0; i < to.iov_len / sizeof *words; i++)
			mark_group_at(words[i]);
	}
}

__attribute__((no_sanitize("address", "thread"))) static void scan_own_stack(void)
{
	const uintptr_t *word = __builtin_frame_address(0);
	pthread_attr_t attributes;
	void *low = NULL;
	size_t size = 0;

	if (!pthread_getattr_np(pthread_self(), &attributes)) {
		pthread_attr_getstack(&attributes, &low, &size);
		pthread_attr_destroy(&attributes);
	}
	if (!word || (uintptr_t)word - (uintptr_t)low >= size) {
		scan_unknown_stack((uintptr_t)word); /* The thread has switched stacks. */
		return;
	}
	for (; (uintptr_t)(word + 1) <= (uintptr_t)low + size; word++)
		mark_group_at(*word);
}

/* For a thread that waits, its `syscall` file ends with its stack pointer and its pc. */
static void scan_thread(DIR *threads, const char *id)
{
	char text[256];

	snprintf(text, sizeof text, "%.20s/syscall", id);

	int file = openat(dirfd(threads), text, O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return;

	ssize_t size = read(file, text, sizeof text);
	char *pc = size > 0 ? memrchr(text, ' ', (size_t)size) : NULL;
	char *stack_pointer = pc ? memrchr(text, ' ', (size_t)(pc - text)) : NULL;

	close(file);
	if (stack_pointer)
		scan_unknown_stack(strtoull(stack_pointer, NULL, 16));
}

void mark_groups_under_frames(void)
{
	int cancel_state;

	/* Reading a file is a cancellation point, and the lock is held. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	scan_own_stack();

	DIR *threads = opendir("/proc/self/task");

	for (const struct dirent *thread; threads && (thread = readdir(threads));)
		if (thread->d_name[0] != '.' &&
		    strtol(thread->d_name, NULL, 10) != syscall(SYS_gettid))
			scan_thread(threads, thread->d_name);
	if (threads)
		closedir(threads);
	pthread_setcancelstate(cancel_state, NULL);
}
