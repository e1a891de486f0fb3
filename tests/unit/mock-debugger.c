#include "tests/unit/model.h"

#include "jitreg/debugger/trap-guard.h"
#include "tests/programs/stop-clock.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): as another JIT would, this owns the two symbols. */
struct {
	uint32_t version, action;
	struct jit_entry *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

void __jit_debug_register_code(void);
/* NOLINTEND(bugprone-reserved-identifier) */

void mock_debugger_stop(void);

#if defined(__x86_64__)
typedef uint8_t instruction;
static const instruction breakpoint = 0xcc, no_operation = 0x90;
#define JUMP "jmp"
#else
typedef uint32_t instruction;
static const instruction breakpoint = 0xd4200000, no_operation = 0xd503201f;
#define JUMP "b"
#endif

__asm__(".pushsection .text\n"
	".globl __jit_debug_register_code\n"
	".type __jit_debug_register_code, @function\n"
	".balign 4\n"
	"__jit_debug_register_code: nop\n" JUMP " mock_debugger_stop\n"
	".popsection");

struct loaded {
	const struct jit_entry *entry;
	uint64_t checksum;
};

/* Fixed, since the hook runs while tests make allocations fail. */
static struct loaded loaded[1 << 14];
static size_t loaded_count, stops;
static bool last_was_withdrawal;
static struct stop_prices prices;
void (*mock_debugger_observer)(const struct jit_entry *entry);

/* The library's own would take this debugger, which is a signal handler, for one that has died. */
bool trap_guard_call(void (*hook)(void))
{
	hook();
	return true;
}

const struct jit_entry *first_jit_entry(void)
{
	return __jit_debug_descriptor.first ? __jit_debug_descriptor.first->next : NULL;
}

static uint64_t checksum(const struct jit_entry *entry)
{
	/* Sampled in large images, or the tests would spend their time here. */
	size_t stride = entry->size < 4096 ? 8 : 8 * (entry->size / 4096 | 1);
	uint64_t sum = entry->size;

	for (size_t i = 0; i + 8 <= entry->size; i += i < 2048 ? 8 : stride)
		sum = (sum << 1 | sum >> 63) + load_u64((const uint8_t *)entry->image + i);
	return sum;
}

static struct loaded *find_loaded(const struct jit_entry *entry)
{
	for (size_t i = loaded_count; i--;)
		if (loaded[i].entry == entry)
			return &loaded[i];
	return NULL;
}

__attribute__((used)) void mock_debugger_stop(void)
{
	const struct jit_entry *entry = __jit_debug_descriptor.relevant;
	struct loaded *known = find_loaded(entry);

	stops++;
	last_was_withdrawal = __jit_debug_descriptor.action == 2;
	stop_clock_ns += stop_price(prices, loaded_count) *
			 (last_was_withdrawal ? prices.withdrawal_percent : 100) / 100;
	if (last_was_withdrawal) {
		require(known && known->checksum == checksum(entry));
		*known = loaded[--loaded_count];
	} else {
		require(!known && loaded_count < COUNT_OF(loaded));
		loaded[loaded_count++] = (struct loaded){entry, checksum(entry)};
		if (mock_debugger_observer)
			mock_debugger_observer(entry);
	}
}

size_t mock_debugger_stops(void)
{
	return stops;
}

void mock_debugger_charge(struct stop_prices new_prices)
{
	prices = new_prices;
}

long mock_debugger_time(void)
{
	return stop_clock_ns;
}

void assert_all_was_announced(void)
{
	const struct jit_entry *previous = NULL;
	size_t count = 0;

	for (const struct jit_entry *entry = __jit_debug_descriptor.first; entry;
	     entry = entry->next) {
		const struct loaded *known = find_loaded(entry);

		require(known && known->checksum == checksum(entry));
		assert_ptr_equal(entry->previous, previous);
		previous = entry;
		count++;
	}
	assert_int_equal(count, loaded_count);
	assert_false(last_was_withdrawal);
}

static void step_over_breakpoint(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
#if defined(__aarch64__)
	((ucontext_t *)context)->uc_mcontext.pc += sizeof breakpoint;
#endif
}

/* ThreadSanitizer cannot note a store to code. */
__attribute__((no_sanitize("thread"))) void mock_debugger_listen(bool listening)
{
	struct sigaction action = {.sa_sigaction = step_over_breakpoint, .sa_flags = SA_SIGINFO};
	instruction *hook = (instruction *)__jit_debug_register_code;
	size_t page = (size_t)getpagesize();

	sigaction(SIGTRAP, &action, NULL);
	assert_int_equal(mprotect((void *)((uintptr_t)hook & -page), page,
				  PROT_READ | PROT_WRITE | PROT_EXEC),
			 0);
	*(volatile instruction *)hook = listening ? breakpoint : no_operation;
	__builtin___clear_cache((char *)hook, (char *)(hook + 1));
}
