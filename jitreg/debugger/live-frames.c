#include "jitreg/debugger/live-frames.h"

#include "jitreg/base/sandbox.h"
#include "jitreg/debugger/hook.h"
#include "jitreg/debugger/procfs.h"
#include "jitreg/store/map.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	/* How far to look along a stack with one known end, unless an unreadable page comes first.
	 */
	UNKNOWN_STACK_SIZE = 1 << 20,
	LARGEST_STACK = 64 << 20,
	/* Another thread's registers are unknown, and so is the size of its frames. */
	ASSUMED_FRAME_SIZE = 2048,
	MOST_FUNCTIONS = 1024,
};

#ifndef JITREG_HAS_WALKER /* The amalgamation defines it. */
#define JITREG_HAS_WALKER 1
#endif

static struct {
	struct live_function items[MOST_FUNCTIONS];
	size_t count;
	bool with_breakpoints, is_own_thread;
	uint64_t slots[MOST_FUNCTIONS]; /* Where each was last seen on a stack. */
	uint64_t latest_slot;
	uint64_t words[PROCFS_CHUNK_SIZE / sizeof(uint64_t)];
} scan;

bool has_breakpoint_at(uint64_t address)
{
	size_t size;
	const uint8_t *code = address % HOST_BREAKPOINT_SIZE ? NULL : procfs_peek(address, &size);

	return code && host_is_breakpoint(code);
}

/* One pointer to data in 256 points to what looks like a breakpoint of one byte. */
static bool follows_call(uint64_t address)
{
	size_t size;
	const uint8_t *code = procfs_peek(address - HOST_LONGEST_CALL, &size);

	return code && (size < HOST_LONGEST_CALL || host_ends_with_call(code));
}

static struct frame_breakpoints *breakpoints_of(size_t index)
{
	return scan.is_own_thread ? &scan.items[index].on_this_thread
				  : &scan.items[index].on_others;
}

static void note_return_address(uint64_t word, uint64_t slot)
{
	if (slot - scan.latest_slot >= ASSUMED_FRAME_SIZE || !has_breakpoint_at(word) ||
	    !follows_call(word))
		return;
	for (size_t i = 0; i < scan.count; i++)
		breakpoints_of(i)->at_return |= slot - scan.slots[i] < ASSUMED_FRAME_SIZE;
}

static void note_code_address(uint64_t pc, uint64_t slot, bool may_be_start)
{
	struct span span;
	size_t i = 0;

	/* A function's start is a pointer to it, and a stack may hold a whole table of those. */
	if (!map_find(pc, &span) || (pc == span.start && !may_be_start))
		return;
	while (i < scan.count && scan.items[i].start != span.start)
		i++;
	if (i == MOST_FUNCTIONS)
		return;
	if (i == scan.count)
		scan.items[scan.count++] =
			(struct live_function){.start = span.start, .end = span.end};
	if (!scan.with_breakpoints)
		return;
	scan.slots[i] = scan.latest_slot = slot;
	breakpoints_of(i)->at_resumption |= !may_be_start && has_breakpoint_at(pc);
}

static void scan_stack(uint64_t low, uint64_t high)
{
	const uint8_t *bytes;
	size_t size;

	for (low &= -sizeof low; low < high && (bytes = procfs_peek(low, &size)); low += size) {
		memcpy(scan.words, bytes, size);
		for (size_t i = 0; i < size / sizeof low; i++) {
			uint64_t word = host_plain_address(scan.words[i]);

			if (!word)
				continue;
			note_return_address(word, low + i * sizeof low);
			note_code_address(word, low + i * sizeof low, false);
		}
	}
}

/* Thread-local variables may lie between a descriptor and the frames, and the C library's come
 * last.
 */
static uint64_t size_of_variables(void)
{
	uintptr_t descriptor = (uintptr_t)__builtin_thread_pointer();

	return descriptor - min_u64(descriptor, (uintptr_t)&errno);
}

/* An address just above a thread's frames, or 0. glibc keeps the list of a thread's robust mutexes
 * in its descriptor, and the kernel puts the random bytes of the process above the first thread's.
 */
static uint64_t top_of_stack(long thread)
{
	uintptr_t list = 0;
	size_t size;

	if (thread == getpid())
		return getauxval(AT_RANDOM);
	syscall(SYS_get_robust_list, thread, &list, &size);
	return list ? list - size_of_variables() : 0;
}

/* For a thread that is running. What it has never used of its stack is zeros. */
static uint64_t bottom_of_stack(uint64_t top)
{
	enum { LONGEST_UNUSED = 64 << 10 };
	uint64_t bottom = top & -(uint64_t)PROCFS_CHUNK_SIZE;
	const uint8_t *bytes;
	size_t size;

	for (uint64_t at = bottom; top - at < UNKNOWN_STACK_SIZE && bottom - at < LONGEST_UNUSED &&
				   (bytes = procfs_peek(at, &size));
	     at -= size)
		if (*bytes || memcmp(bytes, bytes + 1, size - 1) != 0)
			bottom = at;
	return bottom;
}

static void scan_thread(const struct thread_state *thread)
{
	uint64_t top = top_of_stack(thread->id);
	uint64_t bottom = thread->sp ? thread->sp : bottom_of_stack(top);

	scan.latest_slot = 0;
	note_code_address(thread->pc, thread->sp, true);
	/* The thread may have switched stacks. */
	scan_stack(bottom, top - bottom < LARGEST_STACK ? top : bottom + UNKNOWN_STACK_SIZE);
}

static void walk_own_frames(void)
{
	static struct jitreg_walk walk;
	struct jitreg_frame frame;
	uint64_t callee = 0;

	walks_for_debugger = true;
	jitreg_walk_begin(&walk, NULL);
	for (; jitreg_walk_next(&walk, &frame); callee = (uintptr_t)frame.pc) {
		for (size_t i = 0; i < scan.count; i++) {
			if (callee <= scan.items[i].start || callee > scan.items[i].end)
				continue;
			breakpoints_of(i)->at_resumption |= has_breakpoint_at(callee);
			breakpoints_of(i)->at_return |= has_breakpoint_at((uintptr_t)frame.pc);
		}
	}
	walks_for_debugger = false;
}

void live_frames_find(struct live_functions *found, bool with_breakpoints)
{
	scan.count = 0;
	if (!is_sandboxed()) {
		procfs_forget();
		/* The walker knows this thread's frames better, unless the build has none. */
		scan.with_breakpoints = with_breakpoints && !JITREG_HAS_WALKER;
		scan.is_own_thread = true;
		memset(scan.slots, 0, sizeof scan.slots);
		scan_thread(&(struct thread_state){.id = syscall(SYS_gettid),
						   .sp = (uintptr_t)__builtin_frame_address(0)});
		if (with_breakpoints && scan.count)
			walk_own_frames();
		scan.with_breakpoints = with_breakpoints;
		scan.is_own_thread = false;
		procfs_visit_threads(scan_thread);
	}
	*found = (struct live_functions){scan.items, scan.count};
}
