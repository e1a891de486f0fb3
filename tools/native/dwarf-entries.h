/* The few attributes of a DWARF entry that naming code needs. Damage reads as absence. */
#ifndef TOOLS_NATIVE_DWARF_ENTRIES_H
#define TOOLS_NATIVE_DWARF_ENTRIES_H

#include "runtimes/support/allocate.h"
#include "tools/native/libdwarf-versions.h"

/* Makes a call of libdwarf's, with the error of the session named dwarf as its last argument. */
#define SUCCEEDS(call, ...) dwarf_succeeded(dwarf, call(__VA_ARGS__, &dwarf->error))

struct entry_range {
	uint64_t start, end;
	uint64_t reach; /* In a sorted list: the highest end up to here. */
	uint32_t owner; /* The caller's number for the entry. */
};

struct entry_ranges {
	ARRAY(struct entry_range) list;
};

/* The entry at an offset in .debug_info, to dwarf_dealloc_die(), or NULL. */
Dwarf_Die entry_at(struct dwarf_session *dwarf, Dwarf_Off offset);

/* 0 if it has no such attribute. */
uint64_t entry_number(struct dwarf_session *dwarf, Dwarf_Die entry, Dwarf_Half name);

/* A function's name, to free(), or NULL. It is taken from its declaration if need be. */
char *entry_function_name(struct dwarf_session *dwarf, Dwarf_Off offset);

/* Adds the entry's code. unit_base is where the unit's own starts. */
void entry_add_ranges(struct dwarf_session *dwarf, Dwarf_Die entry, uint64_t unit_base,
		      uint32_t owner, struct entry_ranges *ranges);

void entry_ranges_sort(struct entry_ranges *ranges);

/* In sorted ranges: of those that hold the address, the one with the highest owner, or NULL. */
const struct entry_range *entry_ranges_find(const struct entry_ranges *ranges, uint64_t address);

#endif
