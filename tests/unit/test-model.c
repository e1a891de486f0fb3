/* The registry against a simple model, as libelf and libdwarf see it. */
#include "tests/unit/model.h"

#include "jitreg/store/group.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define ARENA UINT64_C(0x7000000000)

struct mix {
	uint64_t seed, base;
	uint32_t arena_size, largest;
	bool listening;
};

static uint64_t draw_address(struct mix *mix)
{
	return mix->base + draw(&mix->seed, mix->arena_size);
}

static uint32_t draw_size(struct mix *mix)
{
	return 1 + draw(&mix->seed, draw(&mix->seed, 30) ? mix->largest : 12000);
}

static void add_batch(struct mix *mix)
{
	struct modelled places[40];
	size_t count = 1 + draw(&mix->seed, COUNT_OF(places));
	uint64_t address = draw_address(mix);

	for (size_t i = count; i--;) {
		places[i] = (struct modelled){.start = address, .size = draw_size(mix)};
		address += places[i].size + draw(&mix->seed, draw(&mix->seed, 8) ? 16 : 9000);
	}
	assert_int_equal(model_add_many(places, count), 0);
}

static void change_at_random(struct mix *mix)
{
	uint32_t choice = model.functions.count ? draw(&mix->seed, 200) : 0;
	size_t index = draw(&mix->seed, (uint32_t)model.functions.count);
	struct modelled chosen = choice ? model.functions.items[index] : (struct modelled){0};

	if (choice < 80)
		assert_int_equal(model_add(draw_address(mix), draw_size(mix)), 0);
	else if (choice < 110)
		assert_int_equal(model_add(chosen.start + chosen.size, draw_size(mix)), 0);
	else if (choice < 120)
		assert_int_equal(model_add(chosen.start, draw_size(mix)), 0);
	else if (choice < 155)
		model_remove(index);
	else if (choice < 175)
		assert_int_equal(model_move(index, draw_address(mix)), 0);
	else if (choice < 190)
		assert_int_equal(model_move(index, chosen.start + draw(&mix->seed, 33) - 16), 0);
	else if (choice < 196)
		assert_int_equal(model_will_move(index, mix->listening), 0);
	else if (choice < 198)
		model_remove_range(draw_address(mix), 1 + draw(&mix->seed, 10000));
	else
		add_batch(mix);
}

static void run_mix(struct mix mix, int changes, int checks, bool switches)
{
	for (int check = 0; check < checks; check++) {
		mix.listening ^= switches;
		mock_debugger_listen(mix.listening);
		for (int i = 0; i < changes; i++)
			change_at_random(&mix);
		assert_images_match_model(false);
	}
}

TEST(a_crowded_mix_agrees_after_every_change)
{
	run_mix((struct mix){1, ARENA, 20000, 900, false}, 1, 600, false);
}

TEST(a_dense_mix_agrees)
{
	run_mix((struct mix){2, ARENA, 300000, 60, false}, 4000, 5, false);
}

TEST(a_sparse_mix_agrees)
{
	run_mix((struct mix){3, ARENA, 8 << 20, 3000, false}, 700, 4, false);
}

TEST(a_mix_agrees_while_a_debugger_listens)
{
	run_mix((struct mix){4, ARENA, 200000, 60, true}, 1500, 4, false);
}

TEST(a_mix_agrees_while_debuggers_come_and_go)
{
	run_mix((struct mix){5, ARENA, 60000, 200, false}, 100, 20, true);
}

TEST(a_mix_agrees_at_both_ends_of_the_address_space)
{
	run_mix((struct mix){6, 20000, 50000, 200, false}, 300, 2, false);
	run_mix((struct mix){7, UINT64_MAX - (1 << 20), 50000, 200, false}, 300, 2, false);
	assert_int_equal(model_add(1, 5), 0);
	assert_int_equal(model_add(UINT64_MAX - 5, 5), 0);
	assert_images_match_model(false);
}

TEST(the_largest_functions_can_be_neighbours)
{
	for (uint64_t i = 0; i < 3; i++) {
		assert_int_equal(model_add(ARENA + (i << 30) + i * 8, 1 << 30), 0);
		assert_int_equal(model_add(ARENA + (i << 30) + i * 8 - 8, 8), 0);
	}
	assert_images_match_model(false);
}

static void assert_few_images(uint32_t step, size_t most)
{
	enum { COUNT = 4001 };

	for (uint32_t i = 0; i < COUNT; i++)
		assert_int_equal(model_add(ARENA + (uint64_t)i * step % COUNT * 128, 100), 0);
	assert_in_range(assert_images_match_model(false), 1, most);
	model_remove_range(0, UINT64_MAX);
}

TEST(neighbours_share_images_in_any_order)
{
	assert_few_images(1, 16);
	assert_few_images(4000, 16);
	assert_few_images(1543, 50);
}

TEST(a_listener_gets_an_image_and_one_stop_for_each_new_function)
{
	assert_int_equal(model_add(ARENA - 128, 100), 0);
	mock_debugger_listen(true);

	size_t stops = mock_debugger_stops();

	for (uint64_t i = 0; i < 450; i++)
		assert_int_equal(model_add(ARENA + i * 128, 100), 0);
	assert_int_equal(mock_debugger_stops() - stops, 450);
	assert_int_equal(assert_images_match_model(false), 451);
	for (uint64_t i = 450; i < 3000; i++)
		assert_int_equal(model_add(ARENA + i * 128, 100), 0);
	assert_in_range(assert_images_match_model(false), 1, 200);
}

static struct {
	uint64_t starts[16];
	size_t count;
} announced;

static void note_start(const struct jit_entry *entry)
{
	require(announced.count < COUNT_OF(announced.starts));
	announced.starts[announced.count++] = ((const struct group *)entry)->start;
}

/* Otherwise a piece would hide from lldb the functions of the old image that lie above it. */
TEST(the_pieces_of_an_image_are_announced_from_the_highest_down)
{
	for (uint64_t i = 0; i < 4; i++)
		assert_int_equal(model_add(ARENA + i * 128, 100), 0);
	assert_int_equal(assert_images_match_model(false), 1);
	mock_debugger_listen(true);
	mock_debugger_observer = note_start;
	assert_int_equal(model_add(ARENA + 128 + 104, 20), 0);
	mock_debugger_observer = NULL;
	assert_true(announced.count >= 3);
	for (size_t i = 1; i < announced.count; i++)
		assert_true(announced.starts[i] < announced.starts[i - 1]);
}

/* Adds to the slots of an arena, in order or shuffled. */
static uint64_t next_slot(uint32_t *slots, uint32_t index, uint32_t count, uint64_t *seed)
{
	uint32_t other = index + (seed ? draw(seed, count - index) : 0);
	uint32_t slot = slots[other] ?: other + 1;

	slots[other] = slots[index] ?: index + 1;
	return ARENA + (uint64_t)slot * 128;
}

TEST(code_in_a_gap_of_a_merged_image_joins_it)
{
	enum { COUNT = 3000 };
	uint64_t seed = 1;
	uint32_t slots[COUNT] = {0};

	mock_debugger_listen(true);

	size_t stops = mock_debugger_stops();

	for (uint32_t i = 0; i < COUNT; i++)
		assert_int_equal(model_add(next_slot(slots, i, COUNT, &seed), 100), 0);
	assert_in_range(mock_debugger_stops() - stops, COUNT, 5 * COUNT / 2);
	assert_in_range(assert_images_match_model(false), 1, 200);
}

struct bargain {
	struct stop_prices prices;
	double least_gain, final_gain; /* Over an image for each function. */
};

static bool keeps_bargain(struct bargain bargain, uint64_t *seed)
{
	enum { COUNT = 6000 };
	uint32_t slots[COUNT] = {0};
	double unmerged = 0;
	double least = 1;
	double gain = 0;

	assert_int_equal(model_add(ARENA - (1 << 20), 100), 0);
	mock_debugger_charge(bargain.prices);
	mock_debugger_listen(true);
	for (uint32_t i = 0; i < COUNT; i++) {
		assert_int_equal(model_add(next_slot(slots, i, COUNT, seed), 100), 0);
		unmerged += (double)stop_price(bargain.prices, i + 4);
		gain = unmerged / (double)mock_debugger_time();
		least = gain < least ? gain : least;
	}
	print_error("The gain is at least %.2f, and %.2f in the end.\n", least, gain);
	return least >= bargain.least_gain && gain >= bargain.final_gain;
}

TEST(merging_costs_little_at_any_count_and_pays_where_images_are_dear)
{
	const struct bargain bargains[] = {
		{{1000000, 0, 100}, 0.9, 0.9},
		{{1000000, 300, 87}, 0.9, 0.9}, /* Like lldb. */
		{{250000, 350, 50}, 0.75, 2},	/* Like gdb, where the index gains a fifth more. */
	};

	for (size_t i = 0; i < 2 * COUNT_OF(bargains); i++) {
		uint64_t seed = i % 2;
		int status;

		/* In a child, since the library keeps what it has measured. */
		if (!fork())
			_exit(!keeps_bargain(bargains[i / 2], seed ? &seed : NULL));
		assert_true(wait(&status) > 0);
		assert_int_equal(status, 0);
	}
}

TEST(a_module_and_its_removal_cost_a_few_stops)
{
	struct modelled places[256];

	for (size_t i = 0; i < COUNT_OF(places); i++)
		places[i] = (struct modelled){.start = ARENA + i * 77 % 256 * 128, .size = 100};
	assert_int_equal(model_add(ARENA - 128, 100), 0);
	mock_debugger_listen(true);

	size_t stops = mock_debugger_stops();

	assert_int_equal(model_add_many(places, COUNT_OF(places)), 0);
	assert_int_equal(mock_debugger_stops() - stops, 1);
	model_remove_range(ARENA, 1 << 20);
	assert_int_equal(mock_debugger_stops() - stops, 4);
	assert_images_match_model(false);
}

TEST(a_batch_that_overlaps_itself_changes_nothing)
{
	const struct modelled places[] = {
		{ARENA + 500, 50, 0, 0}, {ARENA, 101, 0, 0}, {ARENA + 100, 9, 0, 0}};

	assert_int_equal(model_add(ARENA + 500, 10), 0);
	assert_int_equal(model_add_many(places, COUNT_OF(places)), -EINVAL);
	assert_non_null(strstr(jitreg_last_error(), "codes[2].start is inside codes[1]"));
	assert_images_match_model(false);
}

TEST(only_the_start_of_registered_code_can_be_removed_or_moved)
{
	assert_int_equal(model_add(ARENA, 100), 0);
	assert_int_equal(jitreg_remove((void *)(ARENA + 1)), -ENOENT);
	assert_string_equal(
		jitreg_last_error(),
		"jitreg_remove: start is 0x7000000001, where no registered code starts");
	assert_int_equal(jitreg_will_move(NULL), -ENOENT);
	assert_int_equal(jitreg_move((void *)(ARENA + 100), (void *)ARENA), -ENOENT);
	assert_int_equal(model_move(0, 0), -EINVAL);
	assert_int_equal(model_move(0, UINT64_MAX - 99), -EINVAL);
	assert_images_match_model(false);
}

#define MODEL_TEST(name) cmocka_unit_test_teardown(name, model_reset)

int main(void)
{
	const struct CMUnitTest tests[] = {
		/* First, while nothing has been measured. */
		MODEL_TEST(merging_costs_little_at_any_count_and_pays_where_images_are_dear),
		MODEL_TEST(a_crowded_mix_agrees_after_every_change),
		MODEL_TEST(a_dense_mix_agrees),
		MODEL_TEST(a_sparse_mix_agrees),
		MODEL_TEST(a_mix_agrees_while_a_debugger_listens),
		MODEL_TEST(a_mix_agrees_while_debuggers_come_and_go),
		MODEL_TEST(a_mix_agrees_at_both_ends_of_the_address_space),
		MODEL_TEST(the_largest_functions_can_be_neighbours),
		MODEL_TEST(neighbours_share_images_in_any_order),
		MODEL_TEST(a_listener_gets_an_image_and_one_stop_for_each_new_function),
		MODEL_TEST(the_pieces_of_an_image_are_announced_from_the_highest_down),
		MODEL_TEST(code_in_a_gap_of_a_merged_image_joins_it),
		MODEL_TEST(a_module_and_its_removal_cost_a_few_stops),
		MODEL_TEST(a_batch_that_overlaps_itself_changes_nothing),
		MODEL_TEST(only_the_start_of_registered_code_can_be_removed_or_moved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
