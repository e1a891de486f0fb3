#include "tools/target/debug-blocks.h"

/* That of an earlier release is shorter, and may be the last thing in its mapping. */
static bool read_block(const struct address_space *space, uint64_t address,
		       struct debug_block *block)
{
	*block = (struct debug_block){0};
	return address_space_read(space, address, block, offsetof(struct debug_block, gate)) &&
	       (uintptr_t)block->self == address &&
	       address_space_read(space, address, block, min_u64(block->size, sizeof *block));
}

void debug_blocks_find(const struct address_space *space, const struct mapping *mapping,
		       void (*visit)(void *context, const struct debug_block *block), void *context)
{
	const uint64_t magic = load_u64(DEBUG_BLOCK_MAGIC);
	uint64_t words[8192];

	for (uint64_t done = 0; done < mapping->stored_size; done += sizeof words) {
		size_t size = min_u64(sizeof words, mapping->stored_size - done);

		if (!address_space_read(space, mapping->start + done, words, size))
			return;
		for (size_t i = 0; i < size / sizeof *words; i++) {
			uint64_t address = mapping->start + done + i * sizeof *words;
			struct debug_block block;

			if (words[i] == magic && read_block(space, address, &block))
				visit(context, &block);
		}
	}
}
