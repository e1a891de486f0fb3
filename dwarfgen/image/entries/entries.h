/* .debug_info: one DWARF 5 unit for the image, which takes functions and loses them in place. */
#ifndef DWARFGEN_IMAGE_ENTRIES_ENTRIES_H
#define DWARFGEN_IMAGE_ENTRIES_ENTRIES_H

#include "dwarfgen/image/function.h"

/* The unit's length could not change in the same instant as the section's size. So the unit has its
 * full size from the start, and ends in a filler that readers skip. One store of this many bytes
 * turns a filler into a function, or back. */
enum { FILLER_HEAD_SIZE = 5 };

/* The unit's header and entry; and the smallest filler, with the end of the unit's children. */
enum { ENTRIES_HEAD_SIZE = 45, ENTRIES_TAIL_SIZE = FILLER_HEAD_SIZE + 1 };

/* Writes a unit with no function. */
void entries_init_unit(uint8_t *unit, uint32_t size, uint32_t line_unit_offset,
		       enum dialect dialect);
void entries_set_name(uint8_t *unit, uint32_t file); /* An offset in .debug_line_str. */
void entries_set_range(uint8_t *unit, uint64_t start, uint64_t end);

/* `at` is the filler, with all of the function but its head copied into it, and spare bytes left
 * after that. This adjusts the copy and its lists, and puts it in the filler's place. */
void entries_publish(uint8_t *at, uint32_t spare, struct relocation *relocation);
void entries_erase(uint8_t *at, uint32_t size);

#endif
