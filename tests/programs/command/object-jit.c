/* A JIT without libjitreg. It loads an object file, and registers the file with debuggers
 * as LLVM and LuaJIT do: with the sections' addresses filled in, and nothing relocated. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

struct entry {
	struct entry *next, *previous;
	const void *object;
	uint64_t size;
};

static volatile struct {
	uint32_t version, action;
	struct entry *relevant, *first;
} descriptor __asm__("__jit_debug_descriptor") = {.version = 1};

static long rest(long crashes)
{
	char byte;

	if (crashes)
		abort();
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return write(1, "ready\n", 6) + read(0, &byte, 1);
}

int main(int argc, char **argv)
{
	static _Alignas(16) char object[1 << 16];
	FILE *in = fopen(argv[1], "r");
	struct entry entry = {.object = object, .size = fread(object, 1, sizeof object, in)};
	const Elf64_Ehdr *header = (Elf64_Ehdr *)object;
	Elf64_Shdr *sections = (Elf64_Shdr *)(object + header->e_shoff), *text = sections;
	char *code = mmap(NULL, sizeof object, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, object, sizeof object);
	__builtin___clear_cache(code, code + sizeof object);
	for (int i = 0; i < header->e_shnum; i++)
		if (sections[i].sh_flags & SHF_ALLOC)
			sections[i].sh_addr = (uintptr_t)code + sections[i].sh_offset;
	while (!(text->sh_flags & SHF_EXECINSTR))
		text++;
	descriptor.first = &entry;
	return ((long (*)(long (*)(long), long))text->sh_addr)(rest, argc > 2) < 0;
}
