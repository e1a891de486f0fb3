/* The ELF files that make up a program or a process, and what each has of the JIT interface. */
#ifndef TOOLS_NATIVE_MODULES_H
#define TOOLS_NATIVE_MODULES_H

#include "tools/target/address-space.h"

/* From worst to best. */
enum exposure {
	SYMBOL_ABSENT,
	SYMBOL_LOCAL,	   /* Static or hidden. */
	SYMBOL_UNEXPORTED, /* Global, but other files cannot bind to it. */
	SYMBOL_EXPORTED
};

struct module {
	char *path;
	const char *trouble; /* Why a debugger cannot read the file, or NULL. */
	bool has_jitreg, is_dynamic;
	bool imports_descriptor;
	enum exposure descriptor, hook;
	uint64_t descriptor_offset; /* From where the file is loaded. */
	bool descriptor_in_use;	    /* Known only for a process. */
};

struct modules {
	ARRAY(struct module) list; /* The program comes first. */
};

/* The program is not run, so what it would open with dlopen() is not among them. */
void modules_init_program(struct modules *modules, const char *path);
void modules_init_process(struct modules *modules, const struct address_space *space);
void modules_deinit(struct modules *modules);

#endif
