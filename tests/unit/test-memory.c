/* Running out of memory, and giving it back. The linker sends allocation calls here. */
#include "tests/unit/model.h"

#include "bench/measure.h"
#include "jitreg/base/memory.h"
#include "jitreg/store/map.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/mman.h>

#define ARENA UINT64_C(0x7000000000)

static long successes_left = -1; /* Negative for no limit. */
static bool may_map = true, has_failed;

static bool fails(void)
{
	if (successes_left-- != 0)
		return false;
	has_failed = true;
	return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names. */
#define WRAP(name, parameters, arguments, failure, condition)                                      \
	void *__real_##name parameters;                                                            \
	void *__wrap_##name parameters;                                                            \
	__attribute__((used)) void *__wrap_##name parameters                                       \
	{                                                                                          \
		return (condition) ? (failure) : __real_##name arguments;                          \
	}

WRAP(malloc, (size_t size), (size), NULL, fails())
WRAP(calloc, (size_t count, size_t size), (count, size), NULL, fails())
WRAP(realloc, (void *old, size_t size), (old, size), NULL, fails())
WRAP(mmap, (void *at, size_t size, int access, int flags, int fd, off_t offset),
     (at, size, access, flags, fd, offset), MAP_FAILED, may_map ? fails() : (has_failed = true))
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

static void fill(uint64_t start, uint32_t count, uint32_t size)
{
	for (uint64_t i = 0; i < count; i++)
		assert_int_equal(model_add(start + i * size, size), 0);
}

static size_t index_of(uint64_t start)
{
	size_t i = 0;

	while (model.functions.items[i].start != start)
		i++;
	return i;
}

static int add_far_away(void)
{
	return model_add(ARENA << 8, 1 << 20);
}

static int add_over_two_images(void)
{
	return model_add(ARENA + 3000, 40000);
}

static int add_a_scattered_batch(void)
{
	struct modelled places[120];

	for (size_t i = 0; i < COUNT_OF(places); i++)
		places[i] =
			(struct modelled){.start = ARENA + i * 37 % 120 * 1500 + 20, .size = 30};
	return model_add_many(places, COUNT_OF(places));
}

static int move_far_away(void)
{
	return model_move(index_of(ARENA + 64), ARENA << 8);
}

/* The older function may stay parked: its breakpoints must not return to what overwrote it. */
static int add_inside_for_a_listener(void)
{
	struct span span;

	mock_debugger_listen(true);

	int result = model_add(ARENA + 640, 10);

	model.functions.items[index_of(ARENA + 640)].parked =
		result && map_find(ARENA + 640, &span)->parked;
	return result;
}

static int park_for_a_listener(void)
{
	mock_debugger_listen(true);
	return model_will_move(index_of(ARENA + 640), true);
}

static int remove_a_whole_page(void)
{
	model_remove(index_of(ARENA + 3200));
	return 0;
}

static int (*const changes[])(void) = {
	add_far_away,	     add_over_two_images,	add_a_scattered_batch,
	move_far_away,	     add_inside_for_a_listener, park_for_a_listener,
	remove_a_whole_page,
};

static void set_up_code(void)
{
	model_reset(NULL);
	model.next_number = 0;
	ARRAY_RESERVE(&model.functions, 1000);
	fill(ARENA, 50, 64);
	fill(ARENA + 3200, 1, 12000);
	fill(ARENA + 15200, 50, 64);
	for (uint64_t i = 0; i < 8; i++)
		fill(ARENA + 40000 + i * 12288, 2, 64);
	has_failed = false;
}

static void assert_all_or_nothing(int result)
{
	require(result == 0 || (result == -ENOMEM && has_failed));
	if (result)
		assert_non_null(strstr(jitreg_last_error(), "out of memory"));
	assert_images_match_model(has_failed && !result);
}

TEST(each_allocation_can_fail)
{
	for (size_t change = 0; change < COUNT_OF(changes); change++) {
		long turn = 0;

		do {
			set_up_code();
			successes_left = turn++;

			int result = changes[change]();

			successes_left = -1;
			assert_all_or_nothing(result);
		} while (has_failed);
		assert_true(turn > 1);
	}
}

static int compare_pointers(const void *left, const void *right)
{
	return COMPARE(load_u64(left), load_u64(right));
}

/* Images come from blocks that the library already has, so this leaves it more and more of them. */
TEST(each_image_can_fail_to_get_its_block)
{
	static void *taken[8192];

	for (size_t change = 0; change < COUNT_OF(changes); change++) {
		size_t left_free = 0;

		do {
			size_t count = 0;

			set_up_code();
			may_map = false;
			while ((taken[count] = memory_allocate(MEMORY_SMALLEST_BLOCK)))
				require(++count < COUNT_OF(taken));
			qsort(taken, count, sizeof *taken, compare_pointers);
			require(left_free <= count);
			for (size_t i = 0; i < left_free; i++)
				memory_free(taken[--count], MEMORY_SMALLEST_BLOCK);
			has_failed = false;

			int result = changes[change]();

			may_map = true;
			while (count)
				memory_free(taken[--count], MEMORY_SMALLEST_BLOCK);
			assert_all_or_nothing(result);
			left_free++;
		} while (has_failed);
		assert_true(left_free > 1);
	}
}

static void add_plain(uint64_t slot)
{
	struct jitreg_code code = {.start = (void *)(ARENA + slot * 128),
				   .size = 100,
				   .name = "plain",
				   .file = "a.js",
				   .line = 1};

	assert_int_equal(jitreg_add(&code), 0);
}

static void remove_plain(uint64_t slot)
{
	assert_int_equal(jitreg_remove((void *)(ARENA + slot * 128)), 0);
}

/* A sanitizer's own memory would be most of what is measured. */
static void skip_under_sanitizers(void)
{
	extern void __sanitizer_print_stack_trace(void) __attribute__((weak)); /* NOLINT */

	if (__sanitizer_print_stack_trace)
		skip();
}

TEST(memory_goes_back_to_the_system)
{
	enum { COUNT = 200000 };

	skip_under_sanitizers();

	uint32_t *order = numbers(COUNT, true);
	double before = resident_bytes();

	for (uint32_t i = 0; i < COUNT; i++)
		add_plain(i);

	double full = resident_bytes() - before;

	for (uint32_t i = 0; i < COUNT; i++) {
		remove_plain(order[i]);
		if (i == COUNT - COUNT / 10)
			assert_true(resident_bytes() - before < full / 2);
	}
	assert_true(full > 20e6);
	assert_true(resident_bytes() - before < 1.5e6);
	free(order);
}

TEST(memory_stays_bounded_under_churn)
{
	enum { LIVE = 5000, ROUNDS = 60 };

	skip_under_sanitizers();

	double before = resident_bytes();

	for (uint64_t i = 0; i < LIVE; i++)
		add_plain(i);
	/* Code is replaced where it is, while the arena also wanders through the address space. */
	for (uint64_t i = 0; i < (uint64_t)LIVE * ROUNDS; i++) {
		remove_plain(i);
		add_plain(i + LIVE);
		add_plain(i + 1 + random_below(LIVE));
	}
	assert_true(resident_bytes() - before < 6e6);
}

static int add_interpreter_with_functions(void)
{
	static const struct jitreg_layout layout = {.name = "loop",
						    .frame = "[argument]",
						    .function = "[frame]",
						    .caller = "[frame + 8]"};
	static const struct jitreg_position position = {.line = 1};
	static struct jitreg_function functions[2];
	const struct jitreg_interpreter *interpreter;
	int result = jitreg_add_interpreter(&layout, &interpreter);

	require(!result == !!interpreter);
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		functions[i] = (struct jitreg_function){.function = functions + i,
							.name = "script",
							.size = 1 << 20, /* It needs a new chunk. */
							.positions = &position,
							.position_count = 1};
	result = result ?: jitreg_add_functions(interpreter, functions, COUNT_OF(functions));
	successes_left = -1;
	if (result)
		assert_non_null(strstr(jitreg_last_error(), "out of memory"));
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		assert_int_equal(jitreg_remove_function(functions + i), result ? -ENOENT : 0);
	return result;
}

/* Interpreters last for ever, so this comes after the tests that compare with the model. */
TEST(each_allocation_for_an_interpreter_can_fail)
{
	long turn = 0;

	do {
		has_failed = false;
		successes_left = turn++;

		int result = add_interpreter_with_functions();

		require(result == 0 || (result == -ENOMEM && has_failed));
	} while (has_failed);
	assert_true(turn > 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(memory_goes_back_to_the_system, model_reset),
		cmocka_unit_test_teardown(memory_stays_bounded_under_churn, model_reset),
		cmocka_unit_test_teardown(each_allocation_can_fail, model_reset),
		cmocka_unit_test_teardown(each_image_can_fail_to_get_its_block, model_reset),
		cmocka_unit_test(each_allocation_for_an_interpreter_can_fail),
	};

	/* Only code that can be read is parked. A sanitizer has mapped this already. */
	(void)mmap((void *)ARENA, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return cmocka_run_group_tests(tests, NULL, NULL);
}
