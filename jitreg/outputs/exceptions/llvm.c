/* LLVM's libunwind. It keeps registered FDEs in a list and takes the first that fits, so ours must
 * stay behind any other for the same code. */
#include "dwarfgen/cfi/read.h"
#include "jitreg/base/lock.h"
#include "jitreg/outputs/exceptions/imports.h"
#include "jitreg/outputs/exceptions/unwinder.h"

#include <dlfcn.h>
#include <link.h>

typedef void fde_call(uintptr_t fde);

/* Weak, so that they bind to what the program has, statically too, and need nothing. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern fde_call __unw_add_dynamic_fde __attribute__((weak));
extern fde_call __unw_remove_dynamic_fde __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

static struct {
	fde_call *add, *remove;
	fde_call *add_others; /* Another copy of jitreg may have redirected the call before us. */
} llvm;

static void call_for_each_fde(fde_call *call, const struct section *section)
{
	struct cfi_section in = {.bytes = section->frames, .size = section->size};
	struct cfi_record record;

	for (size_t at = 0; !cfi_read_record(&in, at, &record); at = record.next)
		if (record.kind == CFI_FDE)
			call((uintptr_t)(section->frames + at));
}

/* What __register_frame() calls, once we are connected. */
static void add_ahead_of_ours(uintptr_t address)
{
	const uint8_t *cie_pointer = (const uint8_t *)address + sizeof(uint32_t);
	const uint8_t *cie = cie_pointer - load_u32(cie_pointer);
	struct cfi_section in = {cie, UINT32_MAX, (uintptr_t)cie};
	struct cfi_record record;
	struct cfi_fde fde;

	__atomic_load_n(&llvm.add_others, __ATOMIC_ACQUIRE)(address);
	if (cie == cie_pointer || cfi_read_record(&in, address - (uintptr_t)cie, &record) ||
	    record.kind != CFI_FDE || cfi_read_fde(&in, &record, &fde))
		return;
	registry_lock();
	for (const struct section *ours = sections_after(fde.start);
	     ours && ours->range.start < fde.start + fde.size; ours = section_next(ours)) {
		call_for_each_fde(llvm.remove, ours);
		call_for_each_fde(llvm.add, ours);
	}
	registry_unlock();
}

static int is_libunwind(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)size, (void)unused;
	return strstr(module->dlpi_name, "libunwind.so.1") != NULL;
}

/* A dlopen() that fails would search the disk, with much of the caller's stack. */
static bool connect(void)
{
	if (__atomic_load_n(&llvm.add, __ATOMIC_RELAXED))
		return true;

	fde_call *add = __unw_add_dynamic_fde, *remove = __unw_remove_dynamic_fde;
	void *library = add || !dl_iterate_phdr(is_libunwind, NULL)
				? NULL
				: dlopen("libunwind.so.1", RTLD_NOW | RTLD_NOLOAD);

	if (library) {
		add = dlsym(library, "__unw_add_dynamic_fde");
		remove = dlsym(library, "__unw_remove_dynamic_fde");
	}
	if (!add || !remove)
		return false;

	struct import import = import_find((void *)add, "__unw_add_dynamic_fde");
	Dl_info in_slot, own;
	bool is_redirected = import.slot && dladdr(*import.slot, &in_slot) &&
			     dladdr((void *)add, &own) && in_slot.dli_fbase != own.dli_fbase;

	registry_lock();
	if (!llvm.add) {
		__atomic_store_n(&llvm.add, add, __ATOMIC_RELAXED);
		llvm.add_others = add;
		llvm.remove = remove;
		import_redirect(import, (void *)add_ahead_of_ours,
				is_redirected ? (void **)&llvm.add_others : NULL);
		for (struct section *each = sections_after(0); each; each = section_next(each)) {
			each->is_registered = true;
			call_for_each_fde(add, each);
		}
	}
	registry_unlock();
	return true;
}

static void replace(struct section *first, const struct section *past, struct section *added)
{
	if (!llvm.add)
		return;
	if (added) {
		added->is_registered = true;
		call_for_each_fde(llvm.add, added);
	}
	for (; first != past; first = section_next(first))
		call_for_each_fde(llvm.remove, first);
}

const struct unwinder llvm_unwinder = {.connect = connect, .replace = replace};
