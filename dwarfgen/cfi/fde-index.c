#include "dwarfgen/cfi/fde-index.h"

#include "dwarfgen/base/hash.h"
#include "dwarfgen/base/sort.h"
#include "dwarfgen/base/writer.h"
#include "dwarfgen/cfi/import.h"

/* The bits of a section's hash lead from the root to its index. */
struct fde_index {
	struct fde_index *children[2];
	struct cfi_section section;
	struct writer fdes; /* struct indexed_fde. Empty if the section has to be read. */
};

static bool read_fdes(struct fde_index *index)
{
	const struct cfi_section *section = &index->section;
	struct cfi_record record;
	struct cfi_fde fde;

	for (size_t offset = 0; !cfi_records_end_at(section, offset); offset = record.next) {
		if (cfi_read_record(section, offset, &record))
			return false;
		if (record.kind == CFI_TERMINATOR)
			break;
		if (record.kind == CFI_CIE)
			continue;
		if (cfi_read_fde(section, &record, &fde))
			return false;

		uint64_t end = fde.start + min_u64(fde.size, UINT64_MAX - fde.start);

		if (fde.size)
			WRITER_PUSH(&index->fdes, ((struct indexed_fde){fde.start, end, offset}));
	}
	return !index->fdes.error;
}

static struct fde_index *create_index(const struct cfi_section *section)
{
	struct fde_index *index = calloc(1, sizeof *index);

	if (!index)
		return NULL;
	index->section = *section;

	bool is_whole = read_fdes(index);
	struct indexed_fde *fdes = WRITER_ITEMS(&index->fdes, struct indexed_fde);
	size_t count = WRITER_COUNT(&index->fdes, struct indexed_fde);

	if (!is_whole || count < 2 || !SORT_BY(fdes, count, start))
		index->fdes.size = count = 0;
	for (size_t i = 1; i < count; i++)
		fdes[i].reach = max_u64(fdes[i].reach, fdes[i - 1].reach);
	return index;
}

static bool is_for(const struct fde_index *index, const struct cfi_section *section)
{
	return index->section.bytes == section->bytes && index->section.size == section->size &&
	       index->section.address == section->address;
}

bool fde_index_choose(struct fde_index **indexes, const struct cfi_section *section, uint64_t start,
		      uint64_t end, struct fde_choice *choice)
{
	uint64_t path =
		hash_word(hash_word((uintptr_t)section->bytes, section->size), section->address);

	for (; *indexes && !is_for(*indexes, section); path <<= 1)
		indexes = &(*indexes)->children[path >> 63];
	if (!*indexes)
		*indexes = create_index(section);
	if (!*indexes || !(*indexes)->fdes.size)
		return false;

	const struct indexed_fde *at = WRITER_ITEMS(&(*indexes)->fdes, struct indexed_fde);
	size_t count = WRITER_COUNT(&(*indexes)->fdes, struct indexed_fde);
	const struct indexed_fde *last = at + count;

	while (count) {
		size_t half = count / 2;
		bool is_before = at[half].reach <= start;

		at += is_before ? half + 1 : 0;
		count = is_before ? count - half - 1 : half;
	}
	*choice = (struct fde_choice){at, at};
	while (choice->end < last && choice->end->start < end)
		choice->end++;
	return true;
}

void fde_index_destroy(struct fde_index *indexes)
{
	while (indexes) {
		struct fde_index *left = indexes->children[0];
		struct fde_index *right = indexes->children[1];

		if (left) { /* A rotation, in place of recursion. */
			indexes->children[0] = left->children[1];
			left->children[1] = indexes;
		} else {
			writer_deinit(&indexes->fdes);
			free(indexes);
		}
		indexes = left ?: right;
	}
}
