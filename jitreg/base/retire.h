/* Lets readers, signal handlers among them, use the address map without a lock.
 *
 * Whatever a reader finds between reader_enter() and reader_leave() stays allocated until then.
 * A reader that a siglongjmp() may leave takes a pin instead, and holds a struct retired: see
 * pin.h. Writers never wait for that: they retire what they have unlinked, and a later call frees
 * it. */
#ifndef JITREG_BASE_RETIRE_H
#define JITREG_BASE_RETIRE_H

/* Async-signal-safe. The two may nest. */
unsigned reader_enter(void);
void reader_leave(unsigned ticket);

/* The same for a reader that a siglongjmp() may leave, and that follows many links. It has called
 * pin_begin(), and ends with pin_end(). */
struct pin;
void reader_enter_with(struct pin *pin);

struct retired {
	struct retired *next;
	void (*release)(struct retired *retired);
};

/* The rest needs the registry's lock. */
void retire(struct retired *retired, void (*release)(struct retired *retired));
void retire_collect(void);

/* In a forked child, the other threads' readers are gone. */
void retire_forget_readers(void);

#endif
