#include "dwarfgen/image/symbol-file.h"

#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/deopt-section.h"

#include <errno.h>

enum {
	MOST_CLUSTERS = 30000, /* gdb numbers sections with a short. */
	/* Debuggers read a whole unit when they need any of it. */
	UNIT_FUNCTIONS = 512,
	UNIT_FILES = 512,
};

static uint64_t gap_before(const struct symbol_source *source, size_t index)
{
	uint64_t free_page = align_up(function_end(&source->functions[index - 1]), SMALLEST_PAGE);
	uint64_t start = source->functions[index].start;

	if (source->is_embedded[index] != source->is_embedded[index - 1] ||
	    (source->follows_hole && source->follows_hole[index]))
		return UINT64_MAX;
	return start > free_page ? start - free_page : 0;
}

/* A gap with a whole page in it ends a cluster, unless that would make too many. */
static uint64_t find_least_gap(const struct symbol_source *source)
{
	for (uint64_t least = SMALLEST_PAGE; least; least *= 2) {
		size_t clusters = 1;

		for (size_t i = 1; i < source->count; i++)
			clusters += gap_before(source, i) >= least;
		if (clusters <= MOST_CLUSTERS)
			return least;
	}
	return 0;
}

static bool is_cplusplus(const struct function *function)
{
	return function_note(function)->dialect == DIALECT_CPLUSPLUS;
}

/* Returns where the unit that starts at first ends, at the latest at limit. */
static size_t measure_unit(const struct function *functions, size_t first, size_t limit,
			   struct capacity *capacity)
{
	struct capacity_meter meter = {0};
	size_t end = first;

	do
		capacity_measure(&meter, &functions[end++]);
	while (end < limit && end - first < UNIT_FUNCTIONS &&
	       is_cplusplus(&functions[end]) == is_cplusplus(&functions[first]) &&
	       meter.total.files + function_note(&functions[end])->inline_count < UNIT_FILES);
	*capacity = meter.total;
	return end;
}

static size_t cluster_end(const struct symbol_source *source, size_t first, uint64_t least_gap)
{
	size_t end = first + 1;

	while (end < source->count && gap_before(source, end) < least_gap)
		end++;
	return end;
}

static struct capacity measure_file(const struct symbol_source *source, uint64_t least_gap)
{
	struct capacity whole = {0};
	struct capacity unit;

	for (size_t first = 0; first < source->count; whole.texts++) {
		for (size_t end = cluster_end(source, first, least_gap); first < end;) {
			first = measure_unit(source->functions, first, end, &unit);
			image_add_unit_capacity(&whole, &unit);
		}
	}
	return whole;
}

static bool fits(const struct capacity *capacity)
{
	FOR_EACH_PART (part)
		if (capacity->parts[part] > WRITER_LIMIT)
			return false;
	return capacity->file_bytes <= WRITER_LIMIT;
}

static void write_cluster(struct image *image, const struct symbol_source *source, size_t first,
			  size_t end)
{
	const struct function *functions = source->functions;
	struct relocation relocation;
	struct capacity unit;

	/* Unless it is writable, lldb takes the code from this file, as zeros. And lldb would lose
	 * the names of all native code after a section that lies inside another, while gdb finds
	 * names and unwind rules without one. */
	image_add_text(image, functions[first].start, function_end(&functions[end - 1]),
		       source->is_embedded[first] ? 0 : SHF_ALLOC | SHF_EXECINSTR | SHF_WRITE);
	while (first < end) {
		size_t next = measure_unit(functions, first, end, &unit);

		image_open_unit(image, &unit, functions[first].start,
				function_end(&functions[next - 1]));
		for (; first < next; first++) {
			relocation_init(&relocation, &functions[first], image);
			image_append(image, &relocation);
		}
		image_close_unit(image);
	}
}

int symbol_file_create(struct image *image, const struct symbol_source *source)
{
	uint64_t least_gap = find_least_gap(source);

	if (!least_gap)
		return -E2BIG;

	struct capacity capacity = measure_file(source, least_gap);

	if (!fits(&capacity))
		return -E2BIG;

	void *memory = calloc(1, image_footprint(&capacity));

	if (!memory)
		return -ENOMEM;
	image_init(image, memory, &capacity, source->target, 0, 0);
	for (size_t first = 0, end; first < source->count; first = end) {
		end = cluster_end(source, first, least_gap);
		write_cluster(image, source, first, end);
	}
	return 0;
}
