/* A futex lock whose word names its owner, so that a fork from a signal handler knows at every
 * instruction whether it has interrupted a change. A pthread mutex cannot tell that. */
#include "jitreg/base/lock.h"

#include "dwarfgen/base/basics.h"
#include "jitreg/base/futex.h"
#include "jitreg/base/retire.h"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define IS_ONLY_THREAD __libc_single_threaded
#else
#define IS_ONLY_THREAD false
#endif

/* The rest of the word is the owner's thread pointer, which is aligned. */
enum { HAS_WAITERS = 1, IS_FORKING = 2, FLAGS = HAS_WAITERS | IS_FORKING };

static struct {
	uintptr_t word;
	unsigned forks_begun;
	unsigned forks;	  /* Those between our two handlers. The lock guards this, */
	bool holds_forks; /* and this. */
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

#ifdef __GLIBC__

/* fork() takes the lock of the list of streams after the last handler has run. So a writer that
 * holds it keeps a fork waiting at a point where that fork waits for nobody else. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
void _IO_list_lock(void), _IO_list_unlock(void);

static bool hold_forks(void)
{
	_IO_list_lock();
	return true;
}

static void release_forks(void)
{
	_IO_list_unlock();
}

#else

/* musl has no such lock. A fork that takes this long is taken to be waiting for the caller. */
static bool hold_forks(void)
{
	enum { MILLISECONDS = 100 };

	static _Thread_local unsigned last_fork; /* It is waited for only once. */
	unsigned fork_number = __atomic_load_n(&lock.forks_begun, __ATOMIC_RELAXED);

	if (last_fork == fork_number)
		return true;
	for (int i = 0; i < MILLISECONDS; i++) {
		if (load_word() != IS_FORKING ||
		    __atomic_load_n(&lock.forks_begun, __ATOMIC_RELAXED) != fork_number)
			return false;
		futex_wait(&lock.word, IS_FORKING, MILLISECOND);
	}
	last_fork = fork_number;
	return true;
}

static void release_forks(void)
{
}

#endif

/* It never sleeps with the forks held: the lock's owner might be opening a stream. */
static bool take_during_fork(uintptr_t owner)
{
	if (!hold_forks())
		return false;
	if (!replace_word(IS_FORKING, owner)) {
		release_forks();
		return false;
	}
	lock.holds_forks = true;
	return true;
}

static OUT_OF_LINE void lock_slowly(uintptr_t owner)
{
	for (;;) {
		uintptr_t seen = load_word();

		if (seen & ~(uintptr_t)FLAGS) {
			if (replace_word(seen, seen | HAS_WAITERS))
				futex_wait(&lock.word, (uint32_t)seen | HAS_WAITERS, FOR_EVER);
			owner |= HAS_WAITERS; /* Others may be asleep too. */
		} else if (seen ? take_during_fork(owner) : replace_word(0, owner)) {
			return;
		}
	}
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
	uintptr_t next = lock.forks ? IS_FORKING : 0;
	bool held_forks = lock.holds_forks;

	lock.holds_forks = false;
	if (IS_ONLY_THREAD)
		publish_u64(&lock.word, next);
	else if (__atomic_exchange_n(&lock.word, next, __ATOMIC_RELEASE) & HAS_WAITERS)
		futex_wake_one(&lock.word);
	if (UNLIKELY(held_forks))
		release_forks();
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

/* A change that the forking thread itself has under way goes on in both processes. */
static void count_forks(int change)
{
	if (registry_is_locked_by_caller())
		return;
	registry_lock();
	lock.forks += (unsigned)change;
	release();
}

void lock_before_fork(void)
{
	__atomic_add_fetch(&lock.forks_begun, 1, __ATOMIC_RELAXED);
	count_forks(1);
}

void lock_after_fork_in_parent(void)
{
	count_forks(-1);
}

void lock_after_fork_in_child(void)
{
	lock.forks = 0;
	lock.holds_forks = false; /* The C library has reset that lock. */
	lock.word &= ~(uintptr_t)FLAGS;
}
