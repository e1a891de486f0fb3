/* What several readers ask of an ELF file. */
#ifndef TOOLS_TARGET_ELF_FACTS_H
#define TOOLS_TARGET_ELF_FACTS_H

#include "dwarfgen/arch/known.h"
#include "dwarfgen/base/reader.h"

#include <gelf.h>

/* NULL if there is none. */
static inline Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found = gelf_getshdr(section, &header)
					    ? elf_strptr(elf, names, header.sh_name)
					    : NULL;

		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

struct elf_note {
	uint32_t type;
	struct reader contents;
	size_t next_offset;
};

/* Moves on to the owner's next note, or anyone's for NULL. note starts as all zeros, and notes may
 * be NULL. */
static inline bool elf_next_note(Elf_Data *notes, const char *owner, struct elf_note *note)
{
	size_t name, contents;
	GElf_Nhdr header;

	while (notes && (note->next_offset = gelf_getnote(notes, note->next_offset, &header, &name,
							  &contents))) {
		const char *bytes = notes->d_buf;

		if (!owner || (header.n_namesz == strlen(owner) + 1 &&
			       memcmp(bytes + name, owner, header.n_namesz) == 0)) {
			note->type = header.n_type;
			note->contents = reader_over(bytes + contents, header.n_descsz);
			return true;
		}
	}
	return false;
}

#endif
