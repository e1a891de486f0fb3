#include "dwarfgen/arch/known.h"

static const struct architecture *const known[] = {&architecture_x86_64, &architecture_aarch64,
						   &architecture_riscv64};

const struct architecture *architecture_of(uint32_t elf_machine)
{
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (known[i]->elf_machine == elf_machine)
			return known[i];
	return NULL;
}

const struct architecture *architecture_of_kernel(const char *kernel_name)
{
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (!strcmp(known[i]->kernel_name, kernel_name))
			return known[i];
	return NULL;
}
