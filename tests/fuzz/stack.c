/* Cores, through jitreg stack: their notes, stacks, modules in memory, and registered objects.
 * Any other ELF file is taken for one such object, which gets the fuzzer to its tables far sooner.
 */
#include "tests/fuzz/commands.h"
#include "tests/fuzz/libdwarf-leaks.h"
#include "tools/walk/jit-object.h"

#include <elf.h>
#include <pthread.h>
#include <unistd.h>

/* The child that runs libdwarf may crash, and the fuzzer would count each time as a finding. */
static void end_child(void)
{
	_exit(EXIT_FAILURE);
}

__attribute__((constructor)) static void end_children(void)
{
	pthread_atfork(NULL, NULL, end_child);
}

static void look_up(struct jit_object *object, uint64_t address, struct runtime_calls *calls)
{
	struct frame_code code;
	struct unwind_row row;
	struct cfi_fde fde;

	if (!jit_object_has_code(object, address))
		return;
	jit_object_code(object, address, &code, &fde);
	if (code.fde)
		cfi_row_at(&fde, address - fde.start, &row);
	jit_object_calls(object, address, calls);
}

static const char *read_object(const uint8_t *data, size_t size, const Elf64_Ehdr *header)
{
	struct jit_object *object = jit_object_create(copy_array(data, size, 1), size);
	struct reader in = reader_over(data, size);
	struct intern_table texts = {0};
	struct runtime_calls calls = {.texts = &texts};
	Elf64_Shdr section;

	reader_take(&in, header->e_shoff);
	for (int i = 0; i < 32 && reader_left(&in) >= sizeof section; i++) {
		memcpy(&section, reader_take(&in, sizeof section), sizeof section);
		for (int part = 0; part < 8 && section.sh_flags & SHF_EXECINSTR; part++)
			look_up(object, section.sh_addr + section.sh_size * part / 8, &calls);
	}
	jit_object_destroy(object);
	intern_deinit(&texts);
	free(calls.list.items);
	return calls.list.count ? "accepted" : "refused";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Elf64_Ehdr header = {.e_type = ET_CORE};

	if (size >= sizeof header)
		memcpy(&header, data, sizeof header);
	if (header.e_type != ET_CORE) {
		fuzz_verdict(read_object(data, size, &header));
		return 0;
	}

	const char *path = fuzz_file(data, size);

	fuzz_verdict(
		fuzz_command(&stack_command, "--no-lines", size % 2 ? "--json" : "--", path, NULL));
	return 0;
}
