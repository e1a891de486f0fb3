/* The sections of an image, their names and their blank headers. For image.c alone. */
#ifndef DWARFGEN_IMAGE_SECTIONS_H
#define DWARFGEN_IMAGE_SECTIONS_H

#include "dwarfgen/image/function.h"

#include <elf.h>

/* The last two are left out of an image with no room for them. A .gdb_index follows the rest. */
enum section {
	SECTION_NULL,
	SECTION_TEXT,
	SECTION_SYMTAB,
	SECTION_STRTAB,
	SECTION_STR,
	SECTION_FRAMES,
	SECTION_NOTES,
	SECTION_LINE,
	SECTION_ABBREV,
	SECTION_INFO,
	SECTION_LINE_STR,
	SECTION_RANGES,
	SECTION_LOCATIONS,
	SECTION_COUNT
};

/* The start of .strtab, which names the sections too. */
#define SECTION_NAMES(X)                                                                           \
	X(null, "")                                                                                \
	X(text, ".text")                                                                           \
	X(symtab, ".symtab")                                                                       \
	X(strtab, ".strtab")                                                                       \
	X(str, ".debug_str")                                                                       \
	X(frames, ".eh_frame")                                                                     \
	X(notes, ".jitreg.deopt")                                                                  \
	X(abbrev, ".debug_abbrev")                                                                 \
	X(info, ".debug_info")                                                                     \
	X(line, ".debug_line")                                                                     \
	X(line_str, ".debug_line_str")                                                             \
	X(ranges, ".debug_rnglists")                                                               \
	X(locations, ".debug_loclists")                                                            \
	X(gdb_index, ".gdb_index")
#define NAME_FIELD(field, text) char field[sizeof(text)];
#define NAME_TEXT(field, text) text,
#define NAME(field) .sh_name = offsetof(struct section_names, field)

static const struct section_names {
	SECTION_NAMES(NAME_FIELD)
} section_names = {SECTION_NAMES(NAME_TEXT)};

static const Elf64_Shdr blank_sections[SECTION_COUNT] = {
	[SECTION_TEXT] = {NAME(text), .sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR},
	[SECTION_SYMTAB] = {NAME(symtab), .sh_type = SHT_SYMTAB, .sh_link = SECTION_STRTAB,
			    .sh_info = 1, .sh_addralign = 8, .sh_entsize = sizeof(Elf64_Sym)},
	[SECTION_STRTAB] = {NAME(strtab), .sh_type = SHT_STRTAB},
	[SECTION_STR] = {NAME(str), .sh_type = SHT_PROGBITS},
	/* Not SHF_ALLOC: gdb is many times slower with allocated sections at address 0. */
	[SECTION_FRAMES] = {NAME(frames), .sh_type = SHT_PROGBITS},
	[SECTION_NOTES] = {NAME(notes), .sh_type = SHT_PROGBITS},
	[SECTION_ABBREV] = {NAME(abbrev), .sh_type = SHT_PROGBITS},
	[SECTION_INFO] = {NAME(info), .sh_type = SHT_PROGBITS},
	[SECTION_LINE] = {NAME(line), .sh_type = SHT_PROGBITS},
	[SECTION_LINE_STR] = {NAME(line_str), .sh_type = SHT_PROGBITS},
	[SECTION_RANGES] = {NAME(ranges), .sh_type = SHT_PROGBITS},
	[SECTION_LOCATIONS] = {NAME(locations), .sh_type = SHT_PROGBITS},
};

static const uint8_t part_sections[PART_COUNT] = {
	[PART_STRINGS] = SECTION_STRTAB,      [PART_FRAMES] = SECTION_FRAMES,
	[PART_ENTRIES] = SECTION_INFO,	      [PART_LINES] = SECTION_LINE,
	[PART_NOTES] = SECTION_NOTES,	      [PART_RANGES] = SECTION_RANGES,
	[PART_LOCATIONS] = SECTION_LOCATIONS,
};

#endif
