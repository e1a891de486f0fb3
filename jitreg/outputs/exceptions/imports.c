#include "jitreg/outputs/exceptions/imports.h"

#include "dwarfgen/base/basics.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

struct search {
	uintptr_t address;
	const char *name;
	struct import found;
};

static uintptr_t page_of(uintptr_t address)
{
	return address & -(uintptr_t)getpagesize();
}

static uint64_t value_of(const Elf64_Dyn *dynamic, int64_t tag)
{
	while (dynamic->d_tag && dynamic->d_tag != tag)
		dynamic++;
	return dynamic->d_tag ? dynamic->d_un.d_val : 0;
}

/* Some loaders add the module's bias to these entries, and some do not. */
static const void *pointer_of(const Elf64_Dyn *dynamic, int64_t tag, uintptr_t bias)
{
	uint64_t value = value_of(dynamic, tag);

	return (const void *)(value < bias ? value + bias : value);
}

static void **find_slot(const Elf64_Dyn *dynamic, uintptr_t bias, const char *name)
{
	static const struct {
		int64_t start, size;
	} tables[] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
	const Elf64_Sym *symbols = pointer_of(dynamic, DT_SYMTAB, bias);
	const char *names = pointer_of(dynamic, DT_STRTAB, bias);

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		const Elf64_Rela *entry = pointer_of(dynamic, tables[i].start, bias);

		for (size_t left = value_of(dynamic, tables[i].size) / sizeof *entry; left--;
		     entry++)
			if (ELF64_R_SYM(entry->r_info) &&
			    strcmp(names + symbols[ELF64_R_SYM(entry->r_info)].st_name, name) == 0)
				return (void **)(bias + entry->r_offset);
	}
	return NULL;
}

static int search_module(struct dl_phdr_info *module, size_t size, void *data)
{
	struct search *search = data;
	const Elf64_Dyn *dynamic = NULL;
	uintptr_t protected_start = 0, protected_end = 0;
	bool is_wanted = !search->address;

	(void)size;
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &module->dlpi_phdr[i];
		uintptr_t start = module->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD) {
			is_wanted |= search->address - start < segment->p_memsz;
		} else if (segment->p_type == PT_DYNAMIC) {
			dynamic = (const Elf64_Dyn *)start;
		} else if (segment->p_type == PT_GNU_RELRO) {
			protected_start = page_of(start);
			protected_end = page_of(start + segment->p_memsz);
		}
	}
	if (is_wanted && dynamic) {
		void **slot = find_slot(dynamic, module->dlpi_addr, search->name);

		search->found = (struct import){slot, (uintptr_t)slot >= protected_start &&
							      (uintptr_t)slot < protected_end};
	}
	return is_wanted;
}

struct import import_find(const void *address, const char *name)
{
	struct search search = {(uintptr_t)address, name, {0}};

	dl_iterate_phdr(search_module, &search);
	return search.found;
}

/* Threads call through the slot meanwhile, with a plain load. */
bool import_redirect(struct import import, void *function, void **old)
{
	void *page = (void *)page_of((uintptr_t)import.slot);

	if (!import.slot || (import.is_read_only && mprotect(page, 1, PROT_READ | PROT_WRITE)))
		return false;
	if (old)
		__atomic_store_n(old, *import.slot, __ATOMIC_SEQ_CST);
	__atomic_store_n(import.slot, function, __ATOMIC_SEQ_CST);
	if (import.is_read_only)
		mprotect(page, 1, PROT_READ);
	return true;
}
