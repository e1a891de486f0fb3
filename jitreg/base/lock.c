/* A futex lock whose word names its owner, so that a fork from a signal handler knows at every
 * instruction whether it has interrupted a change. A pthread mutex cannot tell that. */
#include "jitreg/base/lock.h"

#include "dwarfgen/base/basics.h"
#include "jitreg/base/futex.h"
#include "jitreg/base/retire.h"

#include <stdlib.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define IS_ONLY_THREAD __libc_single_threaded
#else
#define IS_ONLY_THREAD false
#endif

/* The rest of the word is the owner's thread pointer, which is aligned. With IS_FORKING there is no
 * owner, and it counts the forks that are between our two handlers. */
enum { HAS_WAITERS = 1, IS_FORKING = 2, FLAGS = HAS_WAITERS | IS_FORKING, ONE_FORK = 4 };

static struct {
	uintptr_t word;
	unsigned forks_begun;
	uintptr_t forker;  /* The thread of the last, whose handlers may call the library. */
	uintptr_t unowned; /* The word as its owner has found it. The lock guards this, */
	bool holds_forks;  /* and this. */
} lock;

static uintptr_t this_thread(void)
{
	return (uintptr_t)__builtin_thread_pointer();
}

static uintptr_t load_word(void)
{
	return __atomic_load_n(&lock.word, __ATOMIC_RELAXED);
}

static bool replace_word(uintptr_t old, uintptr_t new)
{
	return __atomic_compare_exchange_n(&lock.word, &old, new, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

/* fork() takes glibc's lock of the list of streams after the last handler has run, and before the
 * locks of its own malloc. musl has no such lock. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((weak)) void _IO_list_lock(void), _IO_list_unlock(void), __libc_mallinfo(void);
/* NOLINTEND(bugprone-reserved-identifier) */

/* Another malloc locks itself in a handler, and a writer that held the fork back would wait for it.
 * None of those defines __libc_mallinfo, which is in the same small file as glibc's. */
static bool may_hold_forks(void)
{
#ifdef __PIC__ /* Or else both addresses may be those of stubs. */
	enum { NEAR = 32 << 10 };

	return _IO_list_lock && __libc_mallinfo &&
	       (uintptr_t)malloc - (uintptr_t)__libc_mallinfo + NEAR < (uintptr_t)2 * NEAR;
#else
	return false;
#endif
}

/* It never sleeps with the forks held: the lock's owner might be opening a stream. */
static bool take_and_hold_forks(uintptr_t seen, uintptr_t owner)
{
	_IO_list_lock();
	if (!replace_word(seen, owner)) {
		_IO_list_unlock();
		return false;
	}
	lock.holds_forks = true;
	return true;
}

/* Handlers that take this long are taken to be waiting for the caller. */
static bool take_if_fork_stalls(uintptr_t seen, uintptr_t owner)
{
	enum { MILLISECONDS = 100 };

	if (__atomic_load_n(&lock.forker, __ATOMIC_RELAXED) == this_thread())
		return replace_word(seen, owner);

	static _Thread_local unsigned stalled_fork; /* It is waited for only once. */
	unsigned fork_number = __atomic_load_n(&lock.forks_begun, __ATOMIC_RELAXED);

	for (int i = 0; stalled_fork != fork_number && i < MILLISECONDS; i++) {
		futex_wait(&lock.word, (uint32_t)seen, MILLISECOND);
		if (_IO_list_lock) { /* The kernel may need longer to copy a large process. */
			_IO_list_lock();
			_IO_list_unlock();
		}
		if (load_word() != seen ||
		    __atomic_load_n(&lock.forks_begun, __ATOMIC_RELAXED) != fork_number)
			return false;
	}
	stalled_fork = fork_number;
	return replace_word(seen, owner);
}

static bool take(uintptr_t seen, uintptr_t owner)
{
	if (!seen)
		return replace_word(0, owner);
	if (!(may_hold_forks() ? take_and_hold_forks : take_if_fork_stalls)(seen, owner))
		return false;
	lock.unowned = seen;
	return true;
}

/* Returns the word. After a sleep it sets HAS_WAITERS in flags, since others may be asleep too. */
static uintptr_t wait_for_no_owner(uintptr_t *flags)
{
	for (;;) {
		uintptr_t seen = load_word();

		if (!seen || seen & IS_FORKING)
			return seen;
		if (replace_word(seen, seen | HAS_WAITERS))
			futex_wait(&lock.word, (uint32_t)seen | HAS_WAITERS, FOR_EVER);
		*flags |= HAS_WAITERS;
	}
}

static OUT_OF_LINE void lock_slowly(uintptr_t owner)
{
	uintptr_t seen;

	do
		seen = wait_for_no_owner(&owner);
	while (!take(seen, owner));
}

bool registry_try_lock(void)
{
	if (!IS_ONLY_THREAD || load_word())
		return replace_word(0, this_thread());
	publish_u64(&lock.word, this_thread());
	return true;
}

void registry_lock(void)
{
	if (UNLIKELY(!registry_try_lock()))
		lock_slowly(this_thread());
}

static void release(void)
{
	uintptr_t next = lock.unowned;
	bool held_forks = lock.holds_forks;

	lock.unowned = 0;
	lock.holds_forks = false;
	if (IS_ONLY_THREAD)
		publish_u64(&lock.word, next);
	else if (__atomic_exchange_n(&lock.word, next, __ATOMIC_RELEASE) & HAS_WAITERS)
		futex_wake_one(&lock.word);
	if (UNLIKELY(held_forks))
		_IO_list_unlock();
}

void registry_unlock(void)
{
	retire_collect();
	release();
}

bool registry_is_locked_by_caller(void)
{
	return (load_word() & ~(uintptr_t)FLAGS) == this_thread();
}

bool registry_lock_at_exit(void)
{
	enum { MILLISECONDS = 200 };
	const uint32_t never_woken = 0;

	for (int i = 0; i < MILLISECONDS && !registry_is_locked_by_caller(); i++) {
		if (registry_try_lock())
			return true;
		futex_wait(&never_woken, 0, MILLISECOND);
	}
	return false;
}

/* It never owns the lock, which another thread's fork might copy. A change that the forking thread
 * itself has under way goes on in both processes. */
static void count_forks(int change)
{
	uintptr_t seen, forks, flags = 0;

	if (registry_is_locked_by_caller())
		return;
	do {
		seen = wait_for_no_owner(&flags);
		forks = seen / ONE_FORK + (uintptr_t)change;
	} while (!replace_word(seen, forks ? forks * ONE_FORK | IS_FORKING : 0));
	if (flags)
		futex_wake_one(&lock.word);
}

void lock_before_fork(void)
{
	__atomic_add_fetch(&lock.forks_begun, 1, __ATOMIC_RELAXED);
	__atomic_store_n(&lock.forker, this_thread(), __ATOMIC_RELAXED);
	count_forks(1);
}

void lock_after_fork_in_parent(void)
{
	count_forks(-1);
}

void lock_after_fork_in_child(void)
{
	lock.unowned = 0;
	lock.holds_forks = false; /* The C library has reset that lock. */
	lock.word = lock.word & IS_FORKING ? 0 : lock.word & ~(uintptr_t)HAS_WAITERS;
}
