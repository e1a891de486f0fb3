/* Opens a program or library that a profile names, and its separate debug file, through libelf.
 * A file that is not the one which was profiled is never used. */
#ifndef TOOLS_NATIVE_FILE_H
#define TOOLS_NATIVE_FILE_H

#include <gelf.h>
#include <stdbool.h>
#include <time.h>

struct build_id {
	const uint8_t *bytes;
	size_t size;
};

/* What a profile knows of a file. Without a build id, time and mapped_size have to tell. */
struct native_identity {
	const char *path;
	struct build_id build_id;
	time_t time;	      /* When it was in use, or 0. */
	uint64_t mapped_size; /* The offset in the file at which its last mapping ends. */
};

/* Maps any regular file, for elf_rawfile(). Returns why it cannot, or NULL. */
const char *native_file_map(const char *path, Elf **elf, time_t *changed);

/* Returns NULL after a warning that says why. */
Elf *native_file_open(const struct native_identity *identity);

/* Looks by build id and by .gnu_debuglink, in debug_folder (which may be NULL) and in the usual
 * places. Returns NULL if there is none that matches. */
Elf *native_file_open_debug(Elf *elf, const char *path, const char *debug_folder);

/* The address in the file's symbols of the code at that offset. */
bool native_file_address(Elf *elf, uint64_t offset, uint64_t *address);
/* The other way round. */
bool native_file_offset(Elf *elf, uint64_t address, uint64_t *offset);

#endif
