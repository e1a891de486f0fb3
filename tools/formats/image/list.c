#include "tools/formats/image/list.h"

#include "tools/support/command.h"
#include "tools/target/debug-blocks.h"

#include <inttypes.h>

/* Each copy of the library has one block. In a damaged core, any number could share a long list. */
enum { BLOCK_LIMIT = 256 };

struct search {
	struct images *images;
	uint64_t budget; /* Images do not overlap, so together they fit the address space. */
	size_t block_count, lost_count;
};

static bool read_entry(const struct search *search, const void *address,
		       struct debugger_entry *entry)
{
	return address_space_read(search->images->space, (uintptr_t)address, entry, sizeof *entry);
}

/* How many entries from first on can be read and differ. Brent's method finds a loop. */
static size_t count_entries(const struct search *search, const void *first, const void *tail,
			    bool *whole)
{
	struct debugger_entry entry;
	const void *mark = NULL;
	const void *at = first;
	size_t count = 0;
	size_t marked = 0;

	for (; at != tail && at != mark && read_entry(search, at, &entry); at = entry.next) {
		if (!(count & (count - 1))) {
			mark = at;
			marked = count;
		}
		count++;
	}
	*whole = at == tail;
	if (*whole || !at || at != mark)
		return count;

	/* A walker that is one round ahead meets another where the loop starts. */
	size_t round = count - marked;

	for (at = first, count = 0; count < round && read_entry(search, at, &entry); count++)
		at = entry.next;
	for (mark = first; mark != at && read_entry(search, at, &entry); count++) {
		at = entry.next;
		read_entry(search, mark, &entry);
		mark = entry.next;
	}
	return count;
}

static void copy_image(struct search *search, const struct debugger_entry *entry)
{
	struct image_copy copy = {.address = (uintptr_t)entry->image, .size = entry->image_size};

	if (copy.size <= search->budget)
		copy.bytes = address_space_copy(search->images->space, copy.address, copy.size);
	if (!copy.bytes) {
		search->lost_count++;
		return;
	}
	search->budget -= copy.size;
	ARRAY_PUSH(&search->images->copies, copy);
}

static void copy_list(void *context, const struct debug_block *block)
{
	struct search *search = context;
	struct images *images = search->images;
	struct debugger_entry entry = {.next = block->head};
	bool whole;

	if (++search->block_count > BLOCK_LIMIT)
		return;
	if (block->version != DEBUG_BLOCK_VERSION) {
		images->damaged = failure("%s has a libjitreg with version %u of the debug block, "
					  "and this jitreg reads version %d",
					  images->name, block->version, DEBUG_BLOCK_VERSION);
		return;
	}
	if (!block->head || !block->tail)
		return;

	size_t count = count_entries(search, block->head, block->tail, &whole);

	for (size_t i = 0; i < count && read_entry(search, entry.next, &entry); i++)
		if (i) /* The head's image is empty. */
			copy_image(search, &entry);
	if (!whole)
		images->damaged = failure(
			"%s %s: the list of images breaks off after %zu", images->name,
			images->space->is_cut ? "is cut short" : "is damaged", count - !!count);
}

static bool names_its_files(const struct address_space *space)
{
	for (size_t i = 0; i < space->mappings.count; i++)
		if (space->mappings.items[i].path)
			return true;
	return false;
}

/* A block is in the data of a program or library, which follows the code in its file. */
static void search_data(struct search *search)
{
	const struct address_space *space = search->images->space;
	bool has_paths = names_its_files(space);
	uint64_t left = space->size;

	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct mapping *mapping = &space->mappings.items[i];
		bool is_data = mapping->path && mapping->file_offset && !mapping->shared;

		if (!mapping->writable || (has_paths && !is_data) || mapping->stored_size > left)
			continue;
		left -= mapping->stored_size;
		debug_blocks_find(space, mapping, copy_list, search);
	}
}

bool image_list_copy(struct images *images)
{
	struct search search = {.images = images, .budget = images->space->size};
	const char *state = images->space->is_cut ? "is cut short" : "is damaged";

	search_data(&search);
	if (search.block_count > BLOCK_LIMIT)
		images->damaged = failure("%s has %zu copies of libjitreg, past the limit of %d",
					  images->name, search.block_count, BLOCK_LIMIT);
	if (search.lost_count)
		images->damaged = failure("%s %s: %zu of its images cannot be read", images->name,
					  state, search.lost_count);
	if (!search.block_count && images->space->is_cut)
		failure("%s is cut short, and libjitreg's data is not in what is left; "
			"check 'ulimit -c' and the disk's free space",
			images->name);
	else if (!search.block_count)
		failure("%s does not use libjitreg; for a runtime that writes a jitdump, a perf "
			"map or a V8 log, inspect what jitreg convert makes of that",
			images->name);
	return search.block_count;
}
