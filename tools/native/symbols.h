/* The function symbols of one program or library. A symbol names only the bytes of its own size,
 * and one without a size only its own address: the code behind it has no name. */
#ifndef TOOLS_NATIVE_SYMBOLS_H
#define TOOLS_NATIVE_SYMBOLS_H

#include "tools/native/file.h"

struct native_symbols;

/* A file that cannot be used gives a warning, and no symbols. debug_folder may be NULL. */
struct native_symbols *native_symbols_create(const struct native_identity *identity,
					     const char *debug_folder);
/* Borrows a file and its debug file, which may be NULL. Only look-ups by address work then. */
struct native_symbols *native_symbols_of(Elf *elf, Elf *debug);
void native_symbols_destroy(struct native_symbols *symbols);

/* The name of the code at an address of the file, as the file has it or demangled, or NULL. */
const char *native_symbols_raw_name(const struct native_symbols *symbols, uint64_t address);
const char *native_symbols_name(struct native_symbols *symbols, uint64_t address);

struct native_function {
	const char *name; /* As the file has it. */
	uint64_t offset, size;
};

/* Goes through them all. *index starts at 0. */
bool native_symbols_next(const struct native_symbols *symbols, size_t *index,
			 struct native_function *function);

#endif
