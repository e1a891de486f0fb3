#include "jitreg/debugger/live-frames.h"

#include "jitreg/store/map.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* How far to look along a stack with one known end, unless an unreadable page comes first. */
enum { UNKNOWN_STACK_SIZE = 1 << 20, CHUNK_SIZE = 1 << 10 };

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
static bool scan_chunk(uintptr_t start, size_t size)
{
	uint64_t words[CHUNK_SIZE / sizeof(uint64_t)];
	struct iovec to = {words, size};
	struct iovec from = {(void *)start, size};

	if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != (ssize_t)size)
		return false;
	for (size_t i = 0; i < size / sizeof *words; i++)
		mark_group_at(words[i]);
	return true;
}

static void scan_up_from(uintptr_t pointer)
{
	uintptr_t end = pointer + UNKNOWN_STACK_SIZE;

	pointer &= -sizeof pointer;
	while (pointer < end && scan_chunk(pointer, CHUNK_SIZE - pointer % CHUNK_SIZE))
		pointer = align_up(pointer + 1, CHUNK_SIZE);
}

static void scan_down_from(uintptr_t top)
{
	uintptr_t chunk = top & -(uintptr_t)CHUNK_SIZE;

	for (int left = UNKNOWN_STACK_SIZE / CHUNK_SIZE; left && scan_chunk(chunk, CHUNK_SIZE);
	     left--)
		chunk -= CHUNK_SIZE;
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
		scan_up_from((uintptr_t)word); /* The thread has switched stacks. */
		return;
	}
	for (; (uintptr_t)(word + 1) <= (uintptr_t)low + size; word++)
		mark_group_at(*word);
}

/* An address just above a thread's frames, or 0. glibc keeps the list of a thread's robust mutexes
 * there, and the kernel puts the random bytes of the process above the first thread's. */
static uintptr_t top_of_stack(long thread)
{
	uintptr_t list = 0;
	size_t size;

	if (thread == getpid())
		return getauxval(AT_RANDOM);
	syscall(SYS_get_robust_list, thread, &list, &size);
	return list;
}

/* For a thread that waits, its `syscall` file ends with its stack pointer and its pc. */
static void scan_thread(DIR *threads, long thread)
{
	char text[256];

	snprintf(text, sizeof text, "%ld/syscall", thread);

	int file = openat(dirfd(threads), text, O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return;

	ssize_t size = read(file, text, sizeof text);
	char *pc = size > 0 ? memrchr(text, ' ', (size_t)size) : NULL;
	char *stack_pointer = pc ? memrchr(text, ' ', (size_t)(pc - text)) : NULL;

	close(file);
	if (!stack_pointer) {
		scan_down_from(top_of_stack(thread));
		return;
	}
	mark_group_at(strtoull(pc, NULL, 16));
	scan_up_from(strtoull(stack_pointer, NULL, 16));
}

void mark_groups_under_frames(void)
{
	int cancel_state;

	/* Reading a file is a cancellation point, and the lock is held. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	scan_own_stack();

	DIR *threads = opendir("/proc/self/task");

	for (const struct dirent *entry; threads && (entry = readdir(threads));) {
		long thread = strtol(entry->d_name, NULL, 10);

		if (thread && thread != syscall(SYS_gettid))
			scan_thread(threads, thread);
	}
	if (threads)
		closedir(threads);
	pthread_setcancelstate(cancel_state, NULL);
}
