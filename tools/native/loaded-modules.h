/* The programs and libraries of a process or a core: where each lies, its unwind rules, its symbols
 * and its lines. Whatever takes time to read is read when it is first asked for. */
#ifndef TOOLS_NATIVE_LOADED_MODULES_H
#define TOOLS_NATIVE_LOADED_MODULES_H

#include "dwarfgen/unwind/frame-index.h"
#include "runtimes/runtime.h"
#include "tools/native/mapped-file.h"
#include "tools/native/symbol-table.h"

struct loaded_module {
	const char *path; /* As the target knows it. */
	uint64_t start, end;
	uint64_t bias; /* What the loader added to the file's addresses. */
	const struct target_file *file;
	struct frame_index index;
	struct cfi_section frames;
	struct symbol_table exported;

	/* The rest is read on demand. */
	bool has_looked_for_debug, has_looked_for_lines;
	Elf *debug;
	struct native_symbols *symbols;
	struct source_lines *lines;
};

struct loaded_modules {
	/* The target's memory, with the pages that a core omits taken from the files. */
	struct memory memory;
	const struct address_space *space;
	const char *sysroot, *debug_folder; /* Either may be NULL. */
	struct intern_table files;	    /* A struct target_file for each mapped file. */
	struct intern_table known;	    /* Every module that there has been. */
	ARRAY(struct loaded_module *) list; /* Those of now, in order of address. */
};

/* Borrows its arguments. */
void loaded_modules_init(struct loaded_modules *modules, const struct address_space *space,
			 const char *sysroot, const char *debug_folder);
void loaded_modules_deinit(struct loaded_modules *modules);

/* After the mappings have changed. Returns whether a module is new. */
bool loaded_modules_update(struct loaded_modules *modules);

/* NULL if there is none. */
struct loaded_module *loaded_module_at(const struct loaded_modules *modules, uint64_t address);

bool loaded_module_fde(const struct loaded_module *module, uint64_t address, struct cfi_fde *fde);

/* Its fullest table. */
struct symbol_table loaded_module_table(const struct loaded_modules *modules,
					struct loaded_module *module);
struct native_symbols *loaded_module_symbols(const struct loaded_modules *modules,
					     struct loaded_module *module);
/* NULL if it has no DWARF. */
struct source_lines *loaded_module_lines(const struct loaded_modules *modules,
					 struct loaded_module *module);

#endif
