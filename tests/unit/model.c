#include "tests/unit/model.h"

#include "jitreg/store/map.h"
#include "tests/unit/unit.h"

enum { PAGE = 4096 };

struct model model;

static uint64_t end_of(const struct modelled *function)
{
	return function->start + function->size;
}

static void forget(size_t index)
{
	model.functions.items[index] = model.functions.items[--model.functions.count];
}

static void forget_range(uint64_t start, uint64_t end)
{
	for (size_t i = model.functions.count; i--;)
		if (model.functions.items[i].start < end &&
		    end_of(&model.functions.items[i]) > start)
			forget(i);
}

static void remember(struct modelled function)
{
	forget_range(function.start, end_of(&function));
	ARRAY_PUSH(&model.functions, function);
}

int model_add_many(const struct modelled *places, size_t count)
{
	static struct sample samples[256];
	static struct jitreg_code codes[COUNT_OF(samples)];

	require(count <= COUNT_OF(samples));
	for (size_t i = 0; i < count; i++) {
		sample_init(&samples[i], HOST_ARCHITECTURE, model.next_number + (uint32_t)i,
			    places[i].start, places[i].size);
		codes[i] = samples[i].code;
	}

	int result = jitreg_add_many(codes, count);

	for (size_t i = 0; !result && i < count; i++)
		remember((struct modelled){places[i].start, places[i].size, model.next_number++,
					   false});
	return result;
}

int model_add(uint64_t start, uint32_t size)
{
	return model_add_many(&(struct modelled){.start = start, .size = size}, 1);
}

void model_remove(size_t index)
{
	assert_int_equal(jitreg_remove((void *)model.functions.items[index].start), 0);
	forget(index);
}

void model_remove_range(uint64_t start, uint64_t size)
{
	assert_int_equal(jitreg_remove_range((void *)start, size), 0);
	forget_range(start, start + size);
}

int model_will_move(size_t index, bool parks)
{
	int result = jitreg_will_move((void *)model.functions.items[index].start);

	model.functions.items[index].parked |= parks && !result;
	return result;
}

int model_move(size_t index, uint64_t to)
{
	struct modelled function = model.functions.items[index];
	int result = jitreg_move((void *)function.start, (void *)to);

	if (!result) {
		forget(index);
		remember((struct modelled){to, function.size, function.number, false});
	}
	return result;
}

int model_reset(__attribute__((unused)) void **state)
{
	mock_debugger_listen(false);
	model_remove_range(0, UINT64_MAX);
	return 0;
}

static int compare_starts(const void *left, const void *right)
{
	return (load_u64(left) > load_u64(right)) - (load_u64(left) < load_u64(right));
}

/* Every record lies in a function that has a symbol, so nothing else has a name or a line. */
static void assert_no_stale_records(struct readback *image)
{
	const struct named_range *symbols = image->symbols.items;
	size_t count = image->symbols.count;

	assert_int_equal(image->subprograms.count, count);
	for (size_t i = 0; i < image->fde_ranges.count; i++)
		require(range_holding(symbols, count, image->fde_ranges.items[i].start));
	for (size_t i = 0; i < image->rows.count; i++)
		require(range_holding(symbols, count, image->rows.items[i].end - 1));
}

static void assert_found_by_address(const struct modelled *function)
{
	struct span span;

	require(map_find(function->start, &span) && span.start == function->start);
	require(map_find(end_of(function) - 1, &span) && span.start == function->start);
	require(!map_find(end_of(function), &span) || span.start == end_of(function));
}

static const struct modelled *
assert_image_matches(struct readback *image, const struct modelled *first, bool pages_may_be_empty)
{
	const struct modelled *end = first + image->symbols.count;
	struct sample sample;

	require(end <= model.functions.items + model.functions.count);
	assert_no_stale_records(image);
	if (first->parked) {
		assert_int_equal(image->symbols.count, 1);
		assert_int_not_equal(image->text.start, first->start);
	} else {
		assert_int_equal(image->text.start, first->start);
		assert_int_equal(image->text.end, end_of(end - 1));
	}
	for (const struct modelled *function = first; function < end; function++) {
		sample_init(&sample, HOST_ARCHITECTURE, function->number,
			    function->parked ? image->text.start : function->start, function->size);
		assert_image_has(image, &sample);
		assert_found_by_address(function);
		if (function > first && !pages_may_be_empty)
			assert_true(function->start / PAGE <=
				    (end_of(function - 1) - 1) / PAGE + 1);
	}
	return end;
}

size_t assert_images_match_model(bool pages_may_be_empty)
{
	const struct modelled *next = model.functions.items;
	size_t count = 0;

	assert_all_was_announced();
	if (model.functions.count)
		qsort(model.functions.items, model.functions.count, sizeof *next, compare_starts);
	/* The list is in order of address, so each image takes the next few of the model. */
	for (const struct jit_entry *entry = first_jit_entry(); entry; entry = entry->next) {
		struct readback image;

		readback_open(&image, entry->image, entry->size);
		if (image.symbols.count) {
			next = assert_image_matches(&image, next, pages_may_be_empty);
			count++;
		}
		readback_close(&image);
	}
	assert_int_equal(next - model.functions.items, model.functions.count);
	return count;
}
