/* jitreg_backtrace(): cached rules wherever there are any, and the full step elsewhere. */
#include "jitreg/walk/learner.h"
#include "jitreg/walk/loaded-objects.h"
#include "jitreg/walk/rule-cache.h"
#include "jitreg/walk/walk.h"

struct trace {
	void **next, **end;
	int lessons; /* How many more wrong guesses it corrects: other threads read them too. */
	bool has_skipped; /* A cached rule was used, so most registers are not known. */
	uint64_t library_start, library_size, identity; /* Of the last closable library. */
};

static __attribute__((noinline, cold)) void enter_library(struct trace *trace, uint64_t instruction)
{
	struct library library = {0};

	trace->identity = library_locate(instruction, &library) ? library_identity(&library) : 0;
	trace->library_start = library.start;
	trace->library_size = library.end - library.start;
}

static inline uint64_t identity_at(struct trace *trace, uint64_t instruction)
{
	if (instruction - trace->library_start >= trace->library_size)
		enter_library(trace, instruction);
	return trace->identity;
}

static inline struct cache_entry *entry_of_caller(struct cache_entry *callee, uint64_t instruction,
						  struct trace *trace)
{
	struct cache_entry *entry = rule_cache_guess(callee);

	if (LIKELY(LOAD_RELAXED(entry->instruction) == instruction))
		return entry;
	entry = rule_cache_entry(instruction);
	if (UNLIKELY(!LOAD_RELAXED(callee->caller) || trace->lessons > 0)) {
		trace->lessons -= LOAD_RELAXED(callee->caller) != 0;
		rule_cache_learn(callee, entry);
	}
	return entry;
}

/* Moves the walk's caller on, up to a frame that needs the full step. */
static __attribute__((noinline)) void follow_cached_rules(struct walk *walk, struct trace *trace,
							  struct window *window)
{
	struct registers *frame = &walk->caller;
	uint64_t instruction = frame->pc - !frame->is_stopped;
	uint64_t sp = frame->values[HOST_SP];
	uint64_t fp = frame->values[HOST_FP];
	struct cache_entry *entry = rule_cache_entry(instruction);
	void **next = trace->next;
	struct cached_rule rule;

	if (!(frame->known & BIT(HOST_FP)))
		return;
	while (LIKELY(next < trace->end && rule_cache_read(entry, instruction, &rule, NULL))) {
		rule.proof -= rule_cache_count(rule.flags & CACHED_COUNTER);
		if (UNLIKELY(rule.proof || rule.flags & CACHED_OUTERMOST)) {
			if (rule.proof && (!(rule.flags & CACHED_CLOSABLE) ||
					   rule.proof != identity_at(trace, instruction)))
				break;
			if (rule.flags & CACHED_OUTERMOST) {
				walk->end = JITREG_WALK_OUTERMOST;
				break;
			}
		}

		uint64_t base = sp;

		if (rule.flags & CACHED_FROM_FP) {
			base = fp;
			AVOID_CONDITIONAL_MOVE();
		}

		uint64_t slot = base + (uint64_t)rule.return_offset;
		uint64_t cfa = slot + (uint64_t)rule.cfa_offset;
		uint64_t pc, fetched;

		if (UNLIKELY(cfa <= sp))
			break;
		if (LIKELY(readable_has(&walk->readable, slot))) {
			uint64_t shifted = base + walk->readable.shift;

			/* So that the load itself adds the offset. */
			__asm__("" : "+r"(shifted));
			pc = load_proved(shifted + (uint64_t)rule.return_offset);
		} else {
			pc = readable_fetch(&walk->readable, window, slot, &fetched) ? fetched : 0;
		}
		pc = host_plain_address(pc);
		if (UNLIKELY(!pc))
			break;
		if (rule.fp_offset &&
		    !readable_load_through(&walk->readable, window, slot + rule.fp_offset, &fp))
			break;
		*next++ = (void *)pc;
		instruction = pc - 1;
		sp = cfa;
		entry = entry_of_caller(entry, instruction, trace);
	}
	if (next == trace->next)
		return;
	frame->pc = instruction + 1;
	frame->is_stopped = false;
	frame->values[HOST_SP] = sp;
	frame->values[HOST_FP] = fp;
	frame->known = BIT(HOST_SP) | BIT(HOST_FP);
	trace->next = next;
	trace->has_skipped = true;
}

/* A copy by the kernel costs microseconds at any size. The window takes no more of the stack than
 * the full step does. */
OUT_OF_LINE static void follow_through_wide_window(struct walk *walk, struct trace *trace)
{
	struct {
		struct window window;
		uint8_t room[1792];
	} wide;

	wide.window = (struct window){.room = sizeof wide.room};
	follow_cached_rules(walk, trace, &wide.window);
}

static bool is_finished(const struct walk *walk, const struct trace *trace)
{
	return walk->end || trace->next == trace->end;
}

/* The same through frames whose rules are not in the cache yet. */
OUT_OF_LINE static void follow_new_rules(struct walk *walk, struct trace *trace)
{
	struct learner learner;

	learner_begin(&learner);
	while (!is_finished(walk, trace) && learn_rule(&learner, walk->caller.pc - 1)) {
		void **last = trace->next;

		follow_cached_rules(walk, trace, &walk->readable.window);
		if (last == trace->next)
			break;
	}
	learner_end(&learner);
}

/* False if it has to be done again without the cache, for a register that the cache leaves out. */
static bool record_callers(struct walk *walk, struct trace *trace, bool uses_cache)
{
	for (walk->has_learned = false;;) {
		void **last = trace->next;

		/* An add may walk a copy, which needs no window, and has no stack to spare. */
		if (uses_cache && walk->readable.shift)
			follow_cached_rules(walk, trace, &walk->readable.window);
		else if (uses_cache)
			follow_through_wide_window(walk, trace);
		/* Frames that can never be cached are not looked up twice in every walk. */
		if (walk->has_learned && last == trace->next)
			follow_new_rules(walk, trace);
		if (is_finished(walk, trace))
			return true;
		walk->missed_register = walk->has_learned = false;
		walk_step(walk);
		if (walk->missed_register && trace->has_skipped)
			return false;
		if (walk->end)
			return true;
		*trace->next++ = (void *)walk->caller.pc;
	}
}

union walk_room {
	struct walk walk;
	struct jitreg_walk whole; /* Hooks may copy it. */
};

/* Returns how many it has recorded, or -1 if it has to be done again. */
static inline int record(struct walk *walk, void **pcs, int max, bool with_first, bool uses_cache)
{
	struct trace trace = {.next = pcs, .end = pcs + max, .lessons = 2};

	walk->caching = uses_cache ? CACHING_RULES : CACHING_NOTHING;
	if (with_first)
		*trace.next++ = (void *)walk->caller.pc;
	return record_callers(walk, &trace, uses_cache) ? (int)(trace.next - pcs) : -1;
}

__attribute__((noinline)) int jitreg_backtrace(void **pcs, int max, const void *ucontext)
{
	union walk_room room;
	int count = max > 0 ? -1 : 0;

	for (bool uses_cache = true; count < 0; uses_cache = false) {
		walk_begin(&room.walk, ucontext);
		count = record(&room.walk, pcs, max, ucontext, uses_cache);
	}
	return count;
}

int walk_copy(void **pcs, int max, const struct registers *registers, const void *bytes,
	      size_t size)
{
	union walk_room room;
	int count = max > 0 ? -1 : 0;

	for (bool uses_cache = true; count < 0; uses_cache = false) {
		walk_init(&room.walk);
		readable_use_copy(&room.walk.readable, registers->values[HOST_SP], bytes, size);
		room.walk.caller = *registers;
		count = record(&room.walk, pcs, max, true, uses_cache);
	}
	return count;
}
