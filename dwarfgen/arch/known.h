/* The list of tables. Only the command needs it: the library describes code for its host. */
#ifndef DWARFGEN_ARCH_KNOWN_H
#define DWARFGEN_ARCH_KNOWN_H

#include "dwarfgen/arch/architecture.h"

/* NULL for any other machine. */
const struct architecture *architecture_of(uint32_t elf_machine);
const struct architecture *architecture_of_kernel(const char *kernel_name);

#endif
