#include "jitreg/base/pin.h"

#include "dwarfgen/base/hash.h"
#include "jitreg/base/retire.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A claim is a pin's address, without its three zero bits, above a count. */
enum { SLOT_COUNT = 128, COUNT_BITS = 19, ADDRESS_SHIFT = COUNT_BITS - 3, FIRST_DOUBT = 16 };

static const uint64_t count_mask = (1 << COUNT_BITS) - 1;

uint64_t pins_generation;
static struct pin_slot slots[SLOT_COUNT];
static unsigned used_count; /* The slots from this one on have never been claimed. */

static uint64_t owner_of(uint64_t claim)
{
	return (claim & ~count_mask) >> ADDRESS_SHIFT;
}

static uint32_t cookie_of(const struct pin_slot *slot, uint64_t claim)
{
	return (claim + (uintptr_t)slot) * HASH_MULTIPLIER >> 32;
}

static void release(struct pin_slot *slot, uint64_t claim)
{
	__atomic_compare_exchange_n(&slot->claim, &claim, claim & count_mask, false,
				    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

/* The kernel does the comparing, since the stack may be unmapped at any moment. It moves no waiter.
 */
static void drop_if_abandoned(struct pin_slot *slot, uint64_t claim)
{
	enum { COMPARE_AND_REQUEUE = 4 | 128 }; /* FUTEX_CMP_REQUEUE_PRIVATE, which musl lacks. */
	uint64_t cookie = owner_of(claim) + offsetof(struct pin, cookie);
	int saved = errno;

	if (syscall(SYS_futex, cookie, COMPARE_AND_REQUEUE, 0, 0L, &used_count,
		    cookie_of(slot, claim)) < 0 &&
	    (errno == EAGAIN || errno == EFAULT))
		release(slot, claim);
	errno = saved;
}

static bool try_slots(struct pin *pin)
{
	uint64_t address = (uintptr_t)pin;

	for (unsigned i = 0; i < SLOT_COUNT; i++) {
		uint64_t old = __atomic_load_n(&slots[i].claim, __ATOMIC_RELAXED);

		/* An earlier pin at this very address is gone. */
		if (owner_of(old) && owner_of(old) != address)
			continue;
		for (unsigned used = __atomic_load_n(&used_count, __ATOMIC_SEQ_CST); used <= i;)
			if (__atomic_compare_exchange_n(&used_count, &used, i + 1, false,
							__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
				break;
		pin->slot = &slots[i];
		pin->claim = address << ADDRESS_SHIFT | ((old + 1) & count_mask);
		pin->cookie = cookie_of(pin->slot, pin->claim);
		if (__atomic_compare_exchange_n(&slots[i].claim, &old, pin->claim, false,
						__ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
			return true;
	}
	return false;
}

__attribute__((cold, noinline)) static bool try_abandoned_slots(struct pin *pin)
{
	for (unsigned i = 0; i < SLOT_COUNT; i++) {
		uint64_t claim = __atomic_load_n(&slots[i].claim, __ATOMIC_ACQUIRE);

		if (owner_of(claim))
			drop_if_abandoned(&slots[i], claim);
	}
	return try_slots(pin);
}

void pin_begin(struct pin *pin)
{
	bool fits = !((uintptr_t)pin >> (64 - ADDRESS_SHIFT));

	if (LIKELY(fits && (try_slots(pin) || try_abandoned_slots(pin))))
		return;
	pin->slot = NULL;
	pin->ticket = reader_enter();
}

void pin_end(struct pin *pin)
{
	if (LIKELY(pin->slot))
		release(pin->slot, pin->claim);
	else
		reader_leave(pin->ticket);
}

void pins_restart_searches(void)
{
	__atomic_fetch_add(&pins_generation, 1, __ATOMIC_SEQ_CST);
}

/* Whether any reader holds the object, or is there at all for NULL. */
bool pins_hold(const void *object)
{
	for (unsigned i = 0, count = __atomic_load_n(&used_count, __ATOMIC_SEQ_CST); i < count; i++)
		if (owner_of(__atomic_load_n(&slots[i].claim, __ATOMIC_SEQ_CST)) &&
		    (!object || __atomic_load_n(&slots[i].object, __ATOMIC_SEQ_CST) == object))
			return true;
	return false;
}

bool pins_are_idle(void)
{
	return !pins_hold(NULL);
}

void pins_drop_abandoned(void)
{
	for (unsigned i = 0, count = __atomic_load_n(&used_count, __ATOMIC_RELAXED); i < count;
	     i++) {
		struct pin_slot *slot = &slots[i];
		uint64_t claim = __atomic_load_n(&slot->claim, __ATOMIC_ACQUIRE);

		if (!owner_of(claim))
			continue;
		slot->times_seen = claim == slot->last_seen ? slot->times_seen + 1 : 0;
		slot->last_seen = claim;
		if (slot->times_seen >= FIRST_DOUBT && !(slot->times_seen & (slot->times_seen - 1)))
			drop_if_abandoned(slot, claim);
	}
}

void pins_forget(void)
{
	for (unsigned i = 0; i < used_count; i++)
		slots[i].claim &= count_mask;
}
