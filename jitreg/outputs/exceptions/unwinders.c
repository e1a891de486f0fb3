#include "jitreg/outputs/exceptions/unwinders.h"

#include "dwarfgen/cfi/read.h"
#include "dwarfgen/cfi/write.h"
#include "jitreg/base/lock.h"

#include <dlfcn.h>
#include <errno.h>

typedef void register_call(const void *what, struct libgcc_object *object, void *text, void *data);
typedef void *deregister_call(const void *what);
typedef const void *find_call(void *pc, void *bases[3]);
typedef void fde_call(uintptr_t fde);

/* Weak, so that they bind to what the program has, statically too, and need nothing. The calls
 * without "_bases" reach these through the PLT, where LLVM's empty ones may come first. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern register_call __register_frame_info_bases __attribute__((weak));
extern register_call __register_frame_info_table_bases __attribute__((weak));
extern deregister_call __deregister_frame_info_bases __attribute__((weak));
extern find_call _Unwind_Find_FDE __attribute__((weak));
extern fde_call __unw_add_dynamic_fde __attribute__((weak));
extern fde_call __unw_remove_dynamic_fde __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

struct libgcc {
	register_call *add_section, *add_table;
	deregister_call *remove;
	find_call *find;
	bool wants_tables;
};

static struct unwinders {
	struct libgcc libgcc[LIBGCC_LIMIT];
	size_t libgcc_count;
	fde_call *llvm_add, *llvm_remove;
} unwinders;

static bool are_any(const struct unwinders *found)
{
	return found->libgcc_count || found->llvm_add;
}

/* No symbol tells the versions apart in a static program, so this registers an FDE and then makes
 * it longer. From 13 on, libgcc has put its range into a tree by then. False if it is no libgcc. */
static bool try_libgcc(struct libgcc *libgcc)
{
	_Alignas(uint64_t) uint8_t bytes[128] = {0};
	struct libgcc_object object;
	struct cfi_writer fde;
	struct writer out;
	void *bases[3];
	char code[2];

	if (!libgcc->add_section || !libgcc->add_table || !libgcc->remove || !libgcc->find)
		return false;
	writer_init(&out, bytes, sizeof bytes);
	cfi_write_common_cie(&out, HOST_ARCHITECTURE);
	cfi_begin_fde(&fde, &out, HOST_ARCHITECTURE, (uintptr_t)code, 0, NULL);
	cfi_end_fde(&fde, 1);
	libgcc->add_section(bytes, &object, NULL, NULL);

	bool works = libgcc->find(&code[0], bases);

	cfi_end_fde(&fde, 2);
	libgcc->wants_tables = libgcc->find(&code[1], bases);
	cfi_end_fde(&fde, 1);
	libgcc->remove(bytes);
	return works;
}

static void consider_libgcc(struct unwinders *found, struct libgcc libgcc)
{
	if ((!found->libgcc_count || found->libgcc[0].remove != libgcc.remove) &&
	    try_libgcc(&libgcc))
		found->libgcc[found->libgcc_count++] = libgcc;
}

static void consider_libraries(struct unwinders *found)
{
	void *gcc = dlopen("libgcc_s.so.1", RTLD_NOW);
	void *llvm = found->llvm_add ? NULL : dlopen("libunwind.so.1", RTLD_NOW | RTLD_NOLOAD);

	if (gcc)
		consider_libgcc(
			found, (struct libgcc){
				       .add_section = dlsym(gcc, "__register_frame_info_bases"),
				       .add_table = dlsym(gcc, "__register_frame_info_table_bases"),
				       .remove = dlsym(gcc, "__deregister_frame_info_bases"),
				       .find = dlsym(gcc, "_Unwind_Find_FDE"),
			       });
	if (llvm) {
		found->llvm_add = dlsym(llvm, "__unw_add_dynamic_fde");
		found->llvm_remove = dlsym(llvm, "__unw_remove_dynamic_fde");
	}
	dlerror(); /* What has failed here is not the program's to see. */
}

int unwinders_find(struct problem *problem)
{
	struct unwinders found = {.llvm_add = __unw_add_dynamic_fde,
				  .llvm_remove = __unw_remove_dynamic_fde};

	consider_libgcc(&found, (struct libgcc){.add_section = __register_frame_info_bases,
						.add_table = __register_frame_info_table_bases,
						.remove = __deregister_frame_info_bases,
						.find = _Unwind_Find_FDE});
	consider_libraries(&found);
	if (!are_any(&found))
		return refuse(problem, ENOTSUP, "there is neither libgcc_s nor LLVM's libunwind");
	registry_lock();
	if (!are_any(&unwinders))
		unwinders = found;
	registry_unlock();
	return 0;
}

/* Behind the bytes is an object for each libgcc, if any takes sections. */
static size_t objects_offset(size_t size)
{
	return align_up(offsetof(struct section, bytes) + size, sizeof(void *));
}

static struct libgcc_object *objects_of(struct section *section)
{
	return (struct libgcc_object *)((char *)section + objects_offset(section->size));
}

struct section *section_create(const struct function *function)
{
	uint32_t records_size = function_part_size(function, PART_FRAMES);
	uint32_t size = CFI_COMMON_CIE_SIZE + records_size + sizeof(uint32_t);
	size_t object_count = 0;

	for (size_t i = 0; i < unwinders.libgcc_count; i++)
		object_count = unwinders.libgcc[i].wants_tables ? object_count : i + 1;

	struct section *section =
		malloc(objects_offset(size) + object_count * sizeof(struct libgcc_object));

	if (!section)
		return NULL;
	*section = (struct section){function->start, function_end(function), NULL, size};
	memcpy(section->bytes, function->table->parts[PART_FRAMES], CFI_COMMON_CIE_SIZE);
	memcpy(section->bytes + CFI_COMMON_CIE_SIZE, function_part(function, PART_FRAMES),
	       records_size);
	store_u32(section->bytes + CFI_COMMON_CIE_SIZE + records_size, 0);
	cfi_relocate(section->bytes, CFI_COMMON_CIE_SIZE, records_size, 0);
	return section;
}

void section_destroy(struct section *section)
{
	if (section)
		free(section->replaced);
	free(section);
}

static void tell_llvm(fde_call *call, const struct section *section)
{
	struct cfi_section in = {.bytes = section->bytes, .size = section->size};
	struct cfi_record record;

	for (size_t at = 0; !cfi_read_record(&in, at, &record); at = record.next)
		if (record.kind == CFI_FDE)
			call((uintptr_t)(section->bytes + at));
}

void unwinders_replace_sections(const uint8_t *const *old, size_t old_count, struct section *added)
{
	for (size_t i = 0; i < unwinders.libgcc_count; i++) {
		const struct libgcc *libgcc = &unwinders.libgcc[i];

		if (libgcc->wants_tables)
			continue;
		/* Its tree cannot hold ranges that overlap. */
		for (size_t k = 0; k < old_count; k++)
			libgcc->remove(old[k]);
		if (added)
			libgcc->add_section(added->bytes, &objects_of(added)[i], NULL, NULL);
	}
	if (!unwinders.llvm_add || !unwinders.llvm_remove)
		return;
	if (added)
		tell_llvm(unwinders.llvm_add, added);
	for (size_t k = 0; k < old_count; k++)
		tell_llvm(unwinders.llvm_remove, section_of(old[k]));
}

/* libgcc takes a table for empty if its first 32 bits are zero. malloc aligns to 16. */
_Static_assert(offsetof(struct section, bytes) % 16, "a section's bytes need an odd address");

struct table *table_create(const uint8_t *const *sections, size_t count)
{
	struct table *table = malloc(sizeof *table + (count + 1) * sizeof *sections);

	if (!table)
		return NULL;
	*table = (struct table){.count = count};
	memcpy(table->sections, sections, count * sizeof *sections);
	table->sections[count] = NULL;
	for (size_t i = 0; i < unwinders.libgcc_count; i++) {
		if (!unwinders.libgcc[i].wants_tables)
			continue;
		table->objects[i] = object_ring_take();
		if (!table->objects[i]) {
			table_destroy(table);
			return NULL;
		}
	}
	return table;
}

void table_destroy(struct table *table)
{
	for (size_t i = 0; i < LIBGCC_LIMIT; i++)
		if (table->objects[i])
			object_ring_give(table->objects[i]);
	free(table);
}

void unwinders_add_table(struct table *table)
{
	for (size_t i = 0; i < LIBGCC_LIMIT; i++)
		if (table->objects[i])
			unwinders.libgcc[i].add_table(table->sections, table->objects[i], NULL,
						      NULL);
}

void unwinders_remove_table(struct table *table)
{
	for (size_t i = 0; i < LIBGCC_LIMIT; i++)
		if (table->objects[i])
			unwinders.libgcc[i].remove(table->sections);
}
