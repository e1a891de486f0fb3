#include "dwarfgen/image/gdb-index.h"

#include "dwarfgen/image/deopt-section.h"

enum { GDB_INDEX_VERSION = 8, GLOBAL_FUNCTION_IN_UNIT_0 = 3 << 28 };

struct PACKED index_head {
	uint32_t version;
	uint32_t units_offset, type_units_offset, addresses_offset, slots_offset, pool_offset;
	struct PACKED {
		uint64_t offset, size;
	} unit;
	struct PACKED {
		uint64_t low, high;
		uint32_t unit;
	} addresses;
};

/* Both are offsets in the pool. */
struct index_slot {
	uint32_t name, units;
};

/* The one list of units that all names share, and a copy of the function's strings. */
struct index_pool {
	uint32_t unit_count, unit;
	char strings[];
};

/* Where the name of an inlining id is among the function's strings. A block has the function's. */
static uint32_t name_offset(const struct function *function, uint32_t inlined)
{
	if (!inlined || !inline_notes(function_note(function))[inlined - 1].name)
		return 0;
	return inline_notes(function_note(function))[inlined - 1].name -
	       function_part_offset(function, PART_STRINGS);
}

/* A power of two, and more than there are names. */
static uint32_t count_slots(const struct function *function)
{
	return 2U << (31 - __builtin_clz(2 * function_note(function)->inline_count + 1));
}

/* gdb trims the name that it looks for, and spaces it anew if it reads as C++: "g<a,b>" becomes
 * "g<a, b>", which an index then lacks. It also splits an index's names at "::", and asserts that
 * they are well formed. A word that ends at a dot or a lone colon is no C++. */
static bool suits_an_index(const char *name)
{
	size_t word =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$");

	return word && strchr(".:", name[word]) && !strstr(name, "::") &&
	       (uint8_t)name[strlen(name) - 1] > ' ';
}

size_t gdb_index_size(const struct function *function)
{
	if (function_note(function)->dialect == DIALECT_CPLUSPLUS)
		return 0;
	for (uint32_t id = 0; id <= function_note(function)->inline_count; id++) {
		uint32_t offset = name_offset(function, id);
		const char *name = function_name(function) + offset;
		bool is_symbol = offset == function_symbol_offset(function);

		/* gdb 18 splits an index's names at dots, and then finds only the ELF symbol. */
		if (!suits_an_index(name) || (!is_symbol && strchr(name, '.')))
			return 0;
	}
	return sizeof(struct index_head) + count_slots(function) * sizeof(struct index_slot) +
	       sizeof(struct index_pool) + function_part_size(function, PART_STRINGS);
}

static uint32_t index_hash(const char *name)
{
	uint32_t hash = 0;

	for (const uint8_t *at = (const uint8_t *)name; *at; at++)
		hash = hash * 67 + (*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at) - 113;
	return hash;
}

static void add_name(struct index_slot *slots, uint32_t mask, const char *pool, uint32_t name)
{
	uint32_t hash = index_hash(pool + name);
	uint32_t slot = hash & mask;

	while (slots[slot].name && strcmp(pool + slots[slot].name, pool + name) != 0)
		slot = (slot + ((hash * 17 & mask) | 1)) & mask;
	slots[slot].name = name;
}

void gdb_index_write(void *section, const struct function *function, uint64_t unit_size)
{
	uint32_t slot_count = count_slots(function);
	struct index_head *head = section;
	struct index_slot *slots = memset(head + 1, 0, slot_count * sizeof *slots);
	struct index_pool *pool = (struct index_pool *)(slots + slot_count);

	*head = (struct index_head){
		.version = GDB_INDEX_VERSION,
		.units_offset = offsetof(struct index_head, unit),
		.type_units_offset = offsetof(struct index_head, addresses),
		.addresses_offset = offsetof(struct index_head, addresses),
		.slots_offset = sizeof *head,
		.pool_offset = (uint32_t)(sizeof *head + slot_count * sizeof *slots),
		.unit = {0, unit_size},
		.addresses = {function->start, function_end(function), 0},
	};
	pool->unit_count = 1;
	pool->unit = GLOBAL_FUNCTION_IN_UNIT_0;
	memcpy(pool->strings, function_name(function), function_part_size(function, PART_STRINGS));
	for (uint32_t id = 0; id <= function_note(function)->inline_count; id++)
		add_name(slots, slot_count - 1, (const char *)pool,
			 sizeof *pool + name_offset(function, id));
}
