#include "jitreg/base/retire.h"

#include "jitreg/base/pin.h"

/* Readers count themselves in one of two counters. New ones take the current counter, so the other
 * drains even if there is never a moment without readers. */
static struct {
	_Alignas(64) unsigned readers[2];
	unsigned current;
} shared;

/* An object is safe to free once each counter has been seen at zero after it was unlinked. */
static struct retired *waiting_for_both, *waiting_for_one;

/* These wait for nothing but a pin. */
static struct retired *held;

unsigned reader_enter(void)
{
	unsigned ticket = __atomic_load_n(&shared.current, __ATOMIC_RELAXED);

	__atomic_fetch_add(&shared.readers[ticket], 1, __ATOMIC_SEQ_CST);
	return ticket;
}

void reader_leave(unsigned ticket)
{
	__atomic_fetch_sub(&shared.readers[ticket], 1, __ATOMIC_RELEASE);
}

/* A pin on a counter counts as one reader there. */
void reader_enter_with(struct pin *pin)
{
	pin_hold(pin, &shared.readers[__atomic_load_n(&shared.current, __ATOMIC_RELAXED)], 0);
}

void retire(struct retired *retired, void (*release)(struct retired *retired))
{
	*retired = (struct retired){waiting_for_both, release};
	waiting_for_both = retired;
}

static void release_unless_pinned(struct retired *list)
{
	while (list) {
		struct retired *retired = list;

		list = retired->next;
		if (pins_hold(retired)) {
			retired->next = held;
			held = retired;
		} else {
			retired->release(retired);
		}
	}
}

static bool advance(void)
{
	unsigned other = !shared.current;
	struct retired *safe = waiting_for_one;

	/* As a write, this orders the unlinking before any later reader's entry. */
	if (__atomic_fetch_add(&shared.readers[other], 0, __ATOMIC_SEQ_CST))
		return false;
	if (pins_hold(&shared.readers[other])) {
		pins_drop_abandoned();
		return false;
	}
	__atomic_store_n(&shared.current, other, __ATOMIC_RELAXED);
	waiting_for_one = waiting_for_both;
	waiting_for_both = NULL;
	if (safe)
		pins_restart_searches();
	release_unless_pinned(safe);
	return true;
}

void retire_collect(void)
{
	if (held) {
		struct retired *list = held;

		held = NULL;
		pins_drop_abandoned();
		release_unless_pinned(list);
	}
	while ((waiting_for_both || waiting_for_one) && advance())
		continue;
}

void retire_forget_readers(void)
{
	shared.readers[0] = 0;
	shared.readers[1] = 0;
	pins_forget();
}
