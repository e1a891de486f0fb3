/* Stops at every instruction of a change, and walks the list there as a debugger would.
 * The trap flag gives a signal after each; x86-64 only. */
#include "tests/unit/model.h"

#include "jitreg/debugger/merge.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#define ARENA UINT64_C(0x7000000000)

enum { TRAP_FLAG = 0x100, MOST_IMAGES = 600 };

/* The handler cannot call libdwarf, so it keeps each state that differs from the one before.
 * States share the copies of the images that they have in common. */
struct list_state {
	size_t count;
	struct image_copy {
		const void *bytes;
		size_t size;
	} images[MOST_IMAGES];
};

static struct {
	uint8_t *free;
	struct list_state *states;
	size_t state_count, instructions;
	volatile bool on;
} trace;

static void record_state(void)
{
	require(trace.states);

	struct list_state *now = &trace.states[trace.state_count];
	const struct list_state *before = trace.state_count ? now - 1 : NULL;
	bool differs = !before;

	now->count = 0;
	for (const struct jit_entry *entry = first_jit_entry(); entry; entry = entry->next) {
		struct image_copy *copy = &now->images[now->count];

		if (before && now->count < before->count)
			*copy = before->images[now->count];
		if (!before || now->count >= before->count || copy->size != entry->size ||
		    memcmp(copy->bytes, entry->image, entry->size) != 0) {
			*copy = (struct image_copy){memcpy(trace.free, entry->image, entry->size),
						    entry->size};
			trace.free += entry->size;
			differs = true;
		}
		if (++now->count == MOST_IMAGES)
			abort();
	}
	trace.state_count += differs || now->count != before->count;
}

static void on_step(__attribute__((unused)) int number, __attribute__((unused)) siginfo_t *info,
		    void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (trace.on)
		record_state();
	trace.instructions += trace.on;
	registers[REG_EFL] = (registers[REG_EFL] & ~TRAP_FLAG) | (trace.on ? TRAP_FLAG : 0);
}

enum { TRACE_MEMORY = 1 << 30 };

static ARRAY(struct modelled) before_change;

static void begin_trace(void)
{
	static uint8_t *memory;

	if (!memory)
		memory = mmap(NULL, TRACE_MEMORY, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	require(memory != MAP_FAILED);
	trace.states = (struct list_state *)memory;
	trace.free = memory + TRACE_MEMORY / 2;
	trace.state_count = trace.instructions = 0;
	before_change.count = 0;
	for (size_t i = 0; i < model.functions.count; i++)
		ARRAY_PUSH(&before_change, model.functions.items[i]);
	sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO},
		  NULL);
	record_state();
	trace.on = true;
	raise(SIGTRAP);
}

static const struct modelled *find(const struct modelled *functions, size_t count, uint32_t number)
{
	for (size_t i = 0; i < count; i++)
		if (functions[i].number == number)
			return &functions[i];
	return NULL;
}

/* Counts in seen[] each function that is there before and after the change. */
static void check_image(struct readback *image, int *seen)
{
	for (size_t i = 0; i < image->symbols.count; i++) {
		const struct named_range *symbol = &image->symbols.items[i];
		uint32_t number = (uint32_t)strtoul(symbol->name + 1, NULL, 10);
		const struct modelled *old = find(before_change.items, before_change.count, number);
		const struct modelled *new =
			find(model.functions.items, model.functions.count, number);
		struct sample sample;

		require((old && old->start == symbol->start) ||
			(new &&new->start == symbol->start));
		if (!old || !new)
			continue;
		seen[number]++;
		sample_init(&sample, HOST_ARCHITECTURE, number, old->start, old->size);
		if (old->start == new->start)
			assert_image_has(image, &sample);
	}
}

static void check_state(const struct list_state *state)
{
	int *seen = allocate(model.next_number, sizeof *seen);
	uint64_t end = 0;

	for (size_t i = 0; i < state->count; i++) {
		struct readback image;

		readback_open(&image, state->images[i].bytes, state->images[i].size);
		if (image.text.end) {
			require(image.text.start >= end);
			end = image.text.end;
		}
		check_image(&image, seen);
		readback_close(&image);
	}
	for (size_t i = 0; i < before_change.count; i++) {
		uint32_t number = before_change.items[i].number;

		require(seen[number] ||
			!find(model.functions.items, model.functions.count, number));
	}
	free(seen);
}

static void end_trace(void)
{
	trace.on = false;
	assert_true(trace.instructions > 200 && trace.state_count > 1);
	for (size_t i = 0; i < trace.state_count; i++)
		check_state(&trace.states[i]);
	assert_images_match_model(false);
}

#define TRACED(change) (begin_trace(), (void)(change), end_trace())

static void fill(uint64_t start, uint32_t count)
{
	for (uint64_t i = 0; i < count; i++)
		assert_int_equal(model_add(start + i * 128, 100), 0);
}

TEST(every_instruction_of_an_add_is_readable)
{
	/* Upwards and downwards, through the rebuilds by which a group grows. */
	for (uint64_t i = 0; i < 10; i++) {
		TRACED(model_add(ARENA + i * 128, 100));
		TRACED(model_add(ARENA - 128 - i * 128, 100));
	}
	TRACED(model_add(ARENA + 104, 20));
	TRACED(model_add(ARENA + 300, 200));
	TRACED(model_add(ARENA - 1300, 30));
}

TEST(every_instruction_of_a_removal_is_readable)
{
	fill(ARENA, 10);
	assert_int_equal(model_add(ARENA + 1280, 9000), 0);
	fill(ARENA + 10280, 10);
	while (model.functions.count)
		TRACED(model_remove(model.functions.count * 7 % 11 % model.functions.count));
}

TEST(every_instruction_of_a_move_is_readable)
{
	fill(ARENA, 12);
	TRACED(model_move(11, ARENA + 11 * 128 + 16));
	TRACED(model_move(0, ARENA - 16));
	TRACED(model_move(3, ARENA + 20 * 128));
	TRACED(model_move(4, ARENA + (1 << 20)));
	TRACED(model_move(5, ARENA + 200));
}

TEST(every_instruction_of_a_split_for_a_listener_is_readable)
{
	fill(ARENA, 12);
	mock_debugger_listen(true);
	TRACED(model_add(ARENA + 5 * 128 + 104, 20));
	TRACED(model_remove(2));
}

TEST(every_instruction_of_a_merge_is_readable)
{
	mock_debugger_listen(true);
	fill(ARENA, 40);
	TRACED(merge_now());
	TRACED(merge_now()); /* One pass takes only part of the work. */
	assert_in_range(assert_images_match_model(false), 1, 20);
}

int main(void)
{
	enum { SKIPPED = 77 };
	extern void __tsan_init(void) __attribute__((weak)); /* NOLINT */
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(every_instruction_of_an_add_is_readable, model_reset),
		cmocka_unit_test_teardown(every_instruction_of_a_removal_is_readable, model_reset),
		cmocka_unit_test_teardown(every_instruction_of_a_move_is_readable, model_reset),
		cmocka_unit_test_teardown(every_instruction_of_a_split_for_a_listener_is_readable,
					  model_reset),
		cmocka_unit_test_teardown(every_instruction_of_a_merge_is_readable, model_reset),
	};

	if (__tsan_init) {
		print_message("Skipped: a signal inside ThreadSanitizer's locks is a deadlock.\n");
		return SKIPPED;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
