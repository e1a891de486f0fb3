/* .debug_info: one DWARF 5 unit for the image, which takes functions and loses them in place. */
#ifndef DWARFGEN_ENTRIES_H
#define DWARFGEN_ENTRIES_H

#include "dwarfgen/function.h"

/* The unit's header and entry; and the smallest filler, with the end of the unit's children. */
enum { ENTRIES_HEAD_SIZE = 47, ENTRIES_TAIL_SIZE = FILLER_HEAD_SIZE + 1 };

extern const uint8_t entries_abbreviations[];
extern const size_t entries_abbreviations_size;

/* Writes a unit with no function. */
void entries_init_unit(uint8_t *unit, uint32_t size);
void entries_set_range(uint8_t *unit, uint64_t start, uint64_t end);

/* Puts the relocated function in place of the filler at `at`, which has room bytes to give.
 * Its range and location lists must have been copied: this sets their addresses. */
void entries_append(uint8_t *at, uint32_t room, struct relocation *relocation);
void entries_erase(uint8_t *at, uint32_t size);

#endif
