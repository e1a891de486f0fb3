/* The log of deoptimizations and the list of sources, read as a plugin reads them. */
#include "jitreg/debugger/debug-block.h"
#include "jitreg/jitreg.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum { POINTS = 3 * DEOPT_LOG_CAPACITY, DEPTH = 400, THREADS = 4, ROUNDS = 20000 };

static char code[64];

static int add_code(const char *name, size_t depth)
{
	static struct jitreg_inline inlines[DEPTH];
	struct jitreg_deopt *points = test_calloc(POINTS, sizeof *points);

	for (uint32_t i = 0; i < DEPTH; i++)
		inlines[i] = (struct jitreg_inline){.name = "inner", .file = "a.js", .parent = i};
	for (uint32_t i = 0; i < POINTS; i++)
		points[i] = (struct jitreg_deopt){
			.id = POINTS - i, .reason = "why", .line = 1, .inlined = (uint32_t)depth};

	int result = jitreg_add(&(struct jitreg_code){.start = code,
						      .size = sizeof code,
						      .name = name,
						      .inlines = inlines,
						      .inline_count = depth,
						      .deopts = points,
						      .deopt_count = POINTS});

	test_free(points);
	return result;
}

static int empty_the_log(void **state)
{
	(void)state;
	memset(debug_block.deopts, 0, DEOPT_LOG_CAPACITY * sizeof *debug_block.deopts);
	debug_block.deopt_total = 0;
	return add_code("f", 0);
}

static uint32_t count_of(uint32_t id)
{
	uint32_t count = 0;

	for (size_t i = 0; i < DEOPT_LOG_CAPACITY; i++)
		if (debug_block.deopts[i].id == id)
			count += (uint32_t)debug_block.deopts[i].state;
	return count;
}

static void an_unknown_point_is_refused_and_leaves_errno_alone(void **state)
{
	(void)state;
	errno = EDOM;
	assert_int_equal(jitreg_deoptimized(code, 0, NULL), -ENOENT);
	assert_int_equal(jitreg_deoptimized(code + 1, 1, NULL), -ENOENT);
	assert_int_equal(jitreg_deoptimized(NULL, 1, NULL), -ENOENT);
	assert_int_equal(errno, EDOM);
	assert_int_equal(debug_block.deopt_total, 0);
}

static void the_log_lets_go_of_what_was_longest_ago(void **state)
{
	(void)state;
	for (uint32_t id = 2; id <= POINTS; id++) {
		assert_int_equal(jitreg_deoptimized(code, 1, NULL), 0);
		assert_int_equal(jitreg_deoptimized(code, id, NULL), 0);
	}
	assert_int_equal(count_of(1), POINTS - 1);
	for (uint32_t id = 2; id <= POINTS; id++)
		assert_int_equal(count_of(id), id > POINTS - (DEOPT_LOG_CAPACITY - 1));
}

static void points_that_crowd_the_log_keep_the_total_exact_and_take_turns(void **state)
{
	enum { TURNS = 256 };
	uint64_t newest = 0;

	(void)state;
	for (uint32_t i = 0; i < TURNS * POINTS; i++)
		assert_int_equal(jitreg_deoptimized(code, 1 + i % POINTS, NULL), 0);
	assert_int_equal(debug_block.deopt_total, TURNS * POINTS);
	for (size_t i = 0; i < DEOPT_LOG_CAPACITY; i++)
		newest += debug_block.deopts[i].sequence > (uint64_t)(TURNS - 2) * POINTS;
	assert_int_equal(newest, DEOPT_LOG_CAPACITY);
}

static void a_point_that_was_taken_goes_with_its_code(void **state)
{
	static char large[1 << 20];
	const struct jitreg_deopt point = {.id = 1};

	(void)state;
	jitreg_add(&(struct jitreg_code){.start = large,
					 .size = sizeof large,
					 .name = "l",
					 .deopts = &point,
					 .deopt_count = 1});
	for (int i = 0; i < 2; i++) {
		assert_int_equal(jitreg_deoptimized(code, 1, NULL), 0);
		assert_int_equal(jitreg_deoptimized(large, 1, NULL), 0);
	}
	jitreg_remove_range(large + sizeof large / 2, 1);
	assert_int_equal(jitreg_deoptimized(large, 1, NULL), -ENOENT);
	jitreg_remove(code);
	assert_int_equal(jitreg_deoptimized(code, 1, NULL), -ENOENT);
}

static void other_code_at_the_same_address_is_another_event(void **state)
{
	(void)state;
	jitreg_deoptimized(code, 1, NULL);
	add_code("g", 0);
	jitreg_deoptimized(code, 1, NULL);
	jitreg_remove(code);
	assert_memory_equal(debug_block.deopts[0].text, "why\0\1\0\0\0\0\0\0\0f\0", 15);
	assert_memory_equal(debug_block.deopts[1].text, "why\0\1\0\0\0\0\0\0\0g\0", 15);
}

static void long_names_and_deep_stacks_are_cut(void **state)
{
	static char name[1 << 16];
	const struct deopt_event *events = debug_block.deopts;

	(void)state;
	add_code(memset(name, 'x', sizeof name - 1), 0);
	jitreg_deoptimized(code, 1, NULL);
	assert_non_null(strstr(events[0].text + sizeof "why" + 8, "xxx..."));
	add_code("f", DEPTH);
	jitreg_deoptimized(code, 1, NULL);
	assert_int_equal(events[1].depth, DEPTH + 1);
	assert_in_range(events[1].call_count, 100, DEPTH);
	assert_int_equal(events[2].state, 0);
}

static void *deoptimize_often(void *unused)
{
	for (uint32_t round = 0; round < ROUNDS; round++)
		jitreg_deoptimized(code, 1 + round % 4, NULL);
	return unused;
}

static void threads_lose_no_count(void **state)
{
	pthread_t threads[THREADS];

	(void)state;
	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, deoptimize_often, NULL);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (uint32_t id = 1; id <= 4; id++)
		assert_int_equal(count_of(id), THREADS * ROUNDS / 4);
}

static void a_source_is_stored_once_under_its_name(void **state)
{
	(void)state;
	assert_int_equal(jitreg_add_source("a", "old", 3), 0);
	assert_int_equal(jitreg_add_source("b", NULL, 0), 0);
	assert_int_equal(jitreg_add_source("a", "n\0w", 3), 0);
	assert_int_equal(jitreg_remove_source("b"), 0);
	assert_null(debug_block.sources->next);
	assert_int_equal(debug_block.sources->text_size, 3);
	assert_memory_equal(debug_block.sources + 1, "a\0n\0w", 5);
	assert_int_equal(jitreg_remove_source("a"), 0);
	assert_null(debug_block.sources);
}

static void a_bad_source_is_refused_with_the_cause(void **state)
{
	(void)state;
	assert_int_equal(jitreg_add_source(NULL, "", 0), -EINVAL);
	assert_int_equal(jitreg_add_source("", "", 0), -EINVAL);
	assert_int_equal(jitreg_add_source("a", "", SIZE_MAX), -E2BIG);
	assert_int_equal(jitreg_add_source("a", NULL, 1), -EINVAL);
	assert_string_equal(jitreg_last_error(),
			    "jitreg_add_source \"a\": text is NULL, but size is 1");
	assert_int_equal(jitreg_remove_source("a"), -ENOENT);
	assert_null(debug_block.sources);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(an_unknown_point_is_refused_and_leaves_errno_alone,
				       empty_the_log),
		cmocka_unit_test_setup(the_log_lets_go_of_what_was_longest_ago, empty_the_log),
		cmocka_unit_test_setup(other_code_at_the_same_address_is_another_event,
				       empty_the_log),
		cmocka_unit_test_setup(
			points_that_crowd_the_log_keep_the_total_exact_and_take_turns,
			empty_the_log),
		cmocka_unit_test_setup(a_point_that_was_taken_goes_with_its_code, empty_the_log),
		cmocka_unit_test_setup(long_names_and_deep_stacks_are_cut, empty_the_log),
		cmocka_unit_test_setup(threads_lose_no_count, empty_the_log),
		cmocka_unit_test(a_source_is_stored_once_under_its_name),
		cmocka_unit_test(a_bad_source_is_refused_with_the_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
