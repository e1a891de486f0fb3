#include "dwarfgen/object/describe.h"

#include "dwarfgen/base/limits.h"
#include "dwarfgen/base/sort.h"
#include "dwarfgen/object/relocate.h"

#include <inttypes.h>

struct function_symbol {
	uint64_t start, size;
	const char *name;
	bool has_own_fde, shares_fde;
};

static int check_sections(const struct elf_object *elf, struct problem *problem)
{
	const char *unplaced = NULL;
	bool has_placed = false;

	for (size_t i = 1; i < elf->section_count; i++) {
		Elf64_Shdr section = elf_object_section(elf, i);

		if (section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL &&
		    (section.sh_offset > elf->size ||
		     section.sh_size > elf->size - section.sh_offset))
			return refuse(problem, ENOEXEC,
				      "section %zu has %" PRIu64 " bytes at offset %" PRIu64
				      ", past the object's %zu",
				      i, section.sh_size, section.sh_offset, elf->size);
		has_placed |= section_is_placed_code(&section);
		if (section.sh_flags & SHF_EXECINSTR && section.sh_size)
			unplaced = elf_object_section_name(elf, i);
	}
	if (unplaced && !has_placed)
		return refuse(problem, ENOEXEC,
			      "the object's code has no address: sh_addr must say where each "
			      "section is loaded");
	return 0;
}

static struct function_symbol *function_symbols(const struct described_object *object,
						size_t *count)
{
	*count = WRITER_COUNT(&object->symbols, struct function_symbol);
	return WRITER_ITEMS(&object->symbols, struct function_symbol);
}

/* Of several names for the same code, the last is kept: global symbols follow local ones. */
OUT_OF_LINE static bool list_functions(struct described_object *object)
{
	struct object_symbols table = object_symbols_of(&object->elf);
	size_t count, kept = 0;

	for (size_t i = table.count; i--;) {
		Elf64_Sym symbol = object_symbol(&table, i);
		struct function_symbol function = {symbol.st_value, symbol.st_size,
						   .name = object_function_name(&table, &symbol)};

		if (function.name)
			WRITER_PUSH(&object->symbols, function);
	}

	struct function_symbol *all = function_symbols(object, &count);

	if (object->symbols.error || !SORT_BY(all, count, start))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!kept || all[i].start - all[kept - 1].start >= all[kept - 1].size)
			all[kept++] = all[i];
	object->symbols.size = kept * sizeof *all;
	return true;
}

/* Of the first that ends after the address. */
static size_t index_after(const struct function_symbol *all, size_t count, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (all[middle].start + all[middle].size <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* A description can only take the FDEs that lie within its code. */
OUT_OF_LINE static void match_fdes(struct described_object *object)
{
	size_t count;
	struct function_symbol *all = function_symbols(object, &count);
	struct cfi_fde fde;

	for (size_t offset = 0; cfi_next_fde(&object->frames.section, &offset, &fde);) {
		uint64_t end = fde.start + min_u64(fde.size, UINT64_MAX - fde.start);

		for (size_t i = index_after(all, count, fde.start);
		     fde.size && i < count && all[i].start < end && !all[i].shares_fde; i++) {
			all[i].has_own_fde = true;
			all[i].shares_fde =
				fde.start < all[i].start || end > all[i].start + all[i].size;
		}
	}
}

static int encode_function(struct described_object *object, const struct function_symbol *symbol,
			   struct problem *problem)
{
	const struct cfi_section *frames = &object->frames.section;
	struct jitreg_code *code = &object->code;

	memset(code, 0, sizeof *code);
	code->start = (const void *)(uintptr_t)symbol->start;
	code->size = symbol->size;
	code->name = symbol->name;
	if (symbol->has_own_fde && !symbol->shares_fde) {
		code->unwind = JITREG_UNWIND_EH_FRAME;
		code->eh_frame = frames->bytes;
		code->eh_frame_size = frames->size;
		code->eh_frame_address = frames->address;
	}
	if (!position_finder_describe(&object->finder, code))
		return refuse_no_memory(problem);

	int result = draft_add(&object->draft, code, problem);

	if (result)
		object->refused_name = symbol->name;
	return result == -EINVAL ? -ENOEXEC : result;
}

/* Symbols can share a long name, and functions a long path, so a small object could fill memory. */
static bool is_out_of_proportion(const struct described_object *object)
{
	enum { MOST_GROWTH = 64, ALWAYS_ALLOWED = 1 << 24 };

	return object->draft.parts[PART_STRINGS].size >
	       ALWAYS_ALLOWED + MOST_GROWTH * object->elf.size;
}

static int encode_functions(struct described_object *object, struct problem *problem)
{
	size_t count;
	const struct function_symbol *all = function_symbols(object, &count);
	int result = 0;

	for (size_t i = 0; !result && i < count; i++)
		result = is_out_of_proportion(object)
				 ? refuse(problem, E2BIG, "the object repeats its names too often")
				 : encode_function(object, &all[i], problem);
	if (!result)
		object->functions = draft_finish(&object->draft, &object->function_count);
	return result;
}

int described_object_init(struct described_object *object, const struct architecture *target,
			  void *bytes, size_t size, struct problem *problem)
{
	struct elf_object *elf = &object->elf;

	memset(object, 0, sizeof *object);
	draft_init(&object->draft, target);
	object->finder.dwarf = &object->dwarf;

	const char *error = elf_object_init(elf, bytes, size);

	if (error)
		return refuse(problem, ENOEXEC, "the object %s", error);
	if (elf->header.e_machine != target->elf_machine)
		return refuse(problem, ENOEXEC, "the object is for machine %u, and %s is %u",
			      elf->header.e_machine, target->name, target->elf_machine);

	int result = check_sections(elf, problem);

	if (result)
		return result;

	/* Where code is relaxed, as on riscv64, the rows' own lengths are relocated. */
	bool has_lines = !(relocate_section(elf, elf_object_find(elf, ".debug_line")) &
			   RELOCATION_UNKNOWN_KIND);

	relocate_dwarf(elf);
	object->frames = object_frames_prepare(elf);
	if (!list_functions(object) || (has_lines && !object_dwarf_init(&object->dwarf, elf)))
		return refuse_no_memory(problem);
	match_fdes(object);
	return encode_functions(object, problem);
}

void described_object_deinit(struct described_object *object)
{
	draft_deinit(&object->draft);
	position_finder_deinit(&object->finder);
	object_dwarf_deinit(&object->dwarf);
	writer_deinit(&object->symbols);
}
