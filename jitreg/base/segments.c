#include "jitreg/base/segments.h"

#include <link.h>
#include <sys/auxv.h>

struct segments program_segments(void)
{
	const Elf64_Phdr *first = (const Elf64_Phdr *)getauxval(AT_PHDR);

	return (struct segments){first, first + getauxval(AT_PHNUM)};
}

const Elf64_Phdr *find_segment(struct segments segments, uint32_t type)
{
	for (; segments.at < segments.end; segments.at++)
		if (segments.at->p_type == type)
			return segments.at;
	return NULL;
}

uint64_t program_bias(void)
{
	struct segments program = program_segments();
	const Elf64_Phdr *self = find_segment(program, PT_PHDR);

	if (self)
		return (uintptr_t)program.at - self->p_vaddr;
	return find_segment(program, PT_DYNAMIC) ? (uintptr_t)program.at - sizeof(Elf64_Ehdr) : 0;
}

const struct link_map *first_loaded_library(void)
{
	const Elf64_Phdr *dynamic = find_segment(program_segments(), PT_DYNAMIC);

	if (!dynamic)
		return NULL;
	for (const Elf64_Dyn *entry = (const Elf64_Dyn *)(program_bias() + dynamic->p_vaddr);
	     entry->d_tag; entry++)
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			return ((const struct r_debug *)entry->d_un.d_ptr)->r_map;
	return NULL;
}
