/* The program and its libraries, found without the loader's lock. Async-signal-safe. */
#ifndef JITREG_WALK_LOADED_OBJECTS_H
#define JITREG_WALK_LOADED_OBJECTS_H

#include "dwarfgen/unwind/frame-index.h"
#include "jitreg/base/segments.h"

#include <elf.h>

struct library {
	uint64_t start, end;
	uint64_t bias; /* What the loader added to the file's addresses. */
	const char *path;
	const uint8_t *eh_frame_hdr; /* NULL if it has none. */
	bool is_program;
};

bool library_find(uint64_t address, struct library *library);
/* The same without the program's path, which costs a system call the first time. */
bool library_locate(uint64_t address, struct library *library);

bool library_index(const struct library *library, struct frame_index *index,
		   struct cfi_section *frames);
bool library_find_fde(const struct library *library, uint64_t address, struct cfi_fde *fde);

struct segments library_segments(const struct library *library);

/* Empty if it has none. */
struct reader library_build_id(const struct library *library);

/* Whether it stays loaded for as long as this code does. */
bool library_is_permanent(const struct library *library);

/* Tells it from any other that is loaded at its addresses later. 0 if it has no build id. */
uint64_t library_identity(const struct library *library);

#endif
