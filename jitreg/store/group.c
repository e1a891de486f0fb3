#include "jitreg/store/group.h"

#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/gdb-index.h"
#include "jitreg/base/memory.h"

enum { HEADER_SIZE = (sizeof(struct group) + 63) & ~63 };

/* At least the size of the header and of an image's fixed parts. */
enum { FIXED_SIZE = 4 << 10 };

/* Blocks are aligned to their size, so all headers would compete for the same few cache sets.
 * Each group starts somewhere in the first part of its block instead. */
enum { CACHE_LINE = 64, COLOURED_SHARE = 64 };

static size_t function_total;

static size_t colour(uint64_t serial, size_t block_size, size_t used)
{
	return serial % (min_u64(block_size - used, block_size / COLOURED_SHARE) / CACHE_LINE + 1) *
	       CACHE_LINE;
}

static size_t footprint(const struct capacity *capacity)
{
	return HEADER_SIZE + spans_footprint(capacity->functions) + image_footprint(capacity);
}

/* Gives the capacity the rest of a block of at least that size. Returns the block's size. */
static size_t fill_block(struct capacity *capacity, const struct capacity *model, size_t size)
{
	size_t taken = HEADER_SIZE + spans_footprint(0) +
		       capacity->functions * MOST_BYTES_PER_SPAN + image_overhead() +
		       capacity_bytes(capacity);
	uint64_t model_bytes = capacity_bytes(model);

	if (taken >= MEMORY_LARGEST_BLOCK)
		return memory_block_size(footprint(capacity));
	size = memory_block_size(min_u64(taken + size, MEMORY_LARGEST_BLOCK));
	capacity_add_spare(capacity, model,
			   (size - min_u64(taken + size / COLOURED_SHARE, size)) * model_bytes /
				   (model_bytes + model->functions * MOST_BYTES_PER_SPAN));
	return size;
}

/* A parked function's stand-in is a second image, with the function at a scratch buffer. Debuggers
 * move their breakpoints there, instead of disabling them because the name is gone. */
static void show_stand_in(struct group *group, uint8_t *memory, const struct capacity *capacity,
			  struct function function)
{
	struct relocation relocation;
	struct image image;

	function.start = (uintptr_t)memory + image_footprint(capacity);
	if (function.size < MEMORY_LARGEST_BLOCK) /* A larger block is fresh from the kernel. */
		memset((void *)function.start, 0, function.size);
	image_init(&image, memory, capacity, HOST_ARCHITECTURE, function.start,
		   function_end(&function));
	relocation_init(&relocation, &function, &image);
	image_append(&image, &relocation);
	group->entry.image = image.bytes;
	group->parked = true;
}

/* Room that goes unused costs memory, and room that runs out costs a copy of every function. */
uint32_t group_growth(const struct function *functions, size_t count)
{
	enum { LEAST = 150, MOST = 400 };
	uint64_t width = function_end(&functions[count - 1]) - functions->start;
	uint64_t code_size = functions->size;
	uint64_t least_gap = count > 1 ? UINT64_MAX : 0;

	for (size_t i = 1; i < count; i++) {
		code_size += functions[i].size;
		least_gap =
			min_u64(least_gap, functions[i].start - function_end(&functions[i - 1]));
	}

	/* The gaps may be filled with functions like these, as closely as any two lie. */
	uint64_t growth = 100 * width / (code_size + count * least_gap);

	return (uint32_t)min_u64(max_u64(growth, LEAST), MOST);
}

static size_t choose_block(struct capacity *capacity, const struct function *functions,
			   enum group_room room, const struct group *model)
{
	struct capacity proportions = model ? image_usage(&model->image) : *capacity;

	switch (room) {
	case GROUP_SPARE:
		return fill_block(capacity, &proportions,
				  capacity_bytes(capacity) *
					  (group_growth(functions, capacity->functions) - 100) /
					  100);
	case GROUP_SEQUENCE:
		return fill_block(capacity, &proportions, model ? model->block_size : 0);
	case GROUP_PARKED:
		return memory_block_size(footprint(capacity) + image_footprint(capacity) +
					 functions->size);
	default:
		return memory_block_size(footprint(capacity));
	}
}

struct group *group_create(const struct function *functions, size_t count, enum group_room room,
			   const struct group *model)
{
	static uint64_t serial;
	struct capacity_meter meter = {0};
	struct capacity *capacity = &meter.total;

	for (size_t i = 0; i < count; i++)
		capacity_measure(&meter, &functions[i]);
	if (capacity->file_bytes > WRITER_LIMIT * 3) /* Their offsets have 32 bits. */
		return NULL;
	if (room == GROUP_ALONE)
		capacity->gdb_index = gdb_index_size(functions);

	size_t block_size = choose_block(capacity, functions, room, model);
	uint8_t *block = memory_allocate(block_size);

	if (!block)
		return NULL;
	if (room == GROUP_SEQUENCE)
		memory_prefault(block, block_size);

	size_t offset = room == GROUP_PARKED ? 0 : colour(serial, block_size, footprint(capacity));
	struct group *group = (struct group *)(block += offset);

	*group = (struct group){
		.start = count ? functions[0].start : 0,
		.end = count ? function_end(&functions[count - 1]) : 0,
		.block = block - offset,
		.block_size = block_size,
		.serial = ++serial,
	};
	image_init(&group->image, block + HEADER_SIZE + spans_footprint(capacity->functions),
		   capacity, HOST_ARCHITECTURE, group->start, group->end);
	spans_init(&group->spans, block + HEADER_SIZE, capacity->functions, group->image.symbols,
		   model ? model->end - model->start : group->end - group->start);
	group->entry.image = group->image.bytes;
	group->entry.image_size = group->image.size;
	for (size_t i = 0; i < count; i++) {
		struct relocation relocation;

		relocation_init(&relocation, &functions[i], &group->image);
		group_append(group, &relocation, NULL);
	}
	if (capacity->gdb_index)
		image_write_gdb_index(&group->image, functions);
	if (room == GROUP_PARKED)
		show_stand_in(group, block + footprint(capacity), capacity, *functions);
	return group;
}

void group_destroy(struct group *group)
{
	function_total -= group->live_count;
	memory_free(group->block, group->block_size);
}

static void release(struct retired *retired)
{
	group_destroy((struct group *)((char *)retired - offsetof(struct group, retired)));
}

void group_retire(struct group *group)
{
	retire(&group->retired, release);
}

void group_prefetch(const struct group *group)
{
	for (size_t offset = 0; offset < group->block_size; offset += CACHE_LINE)
		__builtin_prefetch((const char *)group->block + offset);
}

size_t group_function_total(void)
{
	return function_total;
}

static void blank(struct group *group, const struct span *span)
{
	struct function function = group_function(group, span);

	image_erase(&group->image, span->index);
	group->live_count--;
	function_total--;
	group->live_bytes -= function_bytes(&function);
	group->erased_bytes += function_bytes(&function);
}

FLATTEN OUT_OF_LINE void group_append(struct group *group, struct relocation *relocation,
				      const struct span *former)
{
	image_append(&group->image, relocation);
	spans_append(&group->spans, former ? former->index : NO_SPAN);
	group->is_reused |= group->erased_bytes > 0;
	group->live_count++;
	function_total++;
	group->live_bytes += function_bytes(relocation->function);
	if (UNLIKELY(former))
		blank(group, former);
}

void group_erase(struct group *group, const struct span *span)
{
	spans_erase(&group->spans, span->index);
	blank(group, span);
}

void group_set_range(struct group *group, uint64_t start, uint64_t end)
{
	image_set_range(&group->image, start, end);
	__atomic_store_n(&group->start, start, __ATOMIC_RELAXED);
	__atomic_store_n(&group->end, end, __ATOMIC_RELAXED);
}

bool group_would_be_wasteful(const struct group *group, uint64_t erased_bytes)
{
	uint64_t files = group->image.files.strings_size;

	return 4 * (group->live_bytes - erased_bytes + files + FIXED_SIZE) < group->block_size;
}
