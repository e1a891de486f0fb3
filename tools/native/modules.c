#include "tools/native/modules.h"

#include "tools/support/programs.h"
#include "tools/target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static enum exposure exposure_of(const GElf_Sym *symbol, bool is_dynamic)
{
	int visibility = GELF_ST_VISIBILITY(symbol->st_other);

	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL || visibility == STV_HIDDEN)
		return SYMBOL_LOCAL;
	return is_dynamic && visibility == STV_DEFAULT ? SYMBOL_EXPORTED : SYMBOL_UNEXPORTED;
}

static void read_symbols(struct module *module, Elf *elf, Elf_Data *data, const GElf_Shdr *header)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
		enum exposure exposure = exposure_of(&symbol, header->sh_type == SHT_DYNSYM);

		if (!name)
			continue;
		if (symbol.st_shndx == SHN_UNDEF) {
			module->imports_descriptor |= strcmp(name, "__jit_debug_descriptor") == 0;
			continue;
		}
		if (strcmp(name, "__jit_debug_register_code") == 0 && exposure > module->hook)
			module->hook = exposure;
		if (strcmp(name, "__jit_debug_descriptor") == 0 && exposure > module->descriptor) {
			module->descriptor = exposure;
			module->descriptor_offset = symbol.st_value;
		}
	}
}

static void read_sections(struct module *module, Elf *elf)
{
	/* The library's code holds the name of its section, whatever was stripped. */
	static const char mark[] = ".jitreg.deopt";
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;

		if (!data || !data->d_buf)
			continue;
		module->is_dynamic |=
			header.sh_type == SHT_DYNSYM && data->d_size > sizeof(GElf_Sym);
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_symbols(module, elf, data, &header);
		else if (header.sh_type == SHT_PROGBITS && header.sh_flags == SHF_ALLOC)
			module->has_jitreg |=
				!!memmem(data->d_buf, data->d_size, mark, sizeof mark);
	}
	if (!elf_nextscn(elf, NULL))
		module->trouble = "it is cut short, or has no table of sections";
}

static uint64_t first_address(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			return segment.p_vaddr - segment.p_offset;
	return 0;
}

/* A debugger reads the file at place, which the user knows as path. */
static struct module read_module(const char *path, const char *place)
{
	struct module module = {.path = copy_string(path)};
	int fd = open(place, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0) {
		module.trouble = errno == ENOENT ? "it is gone, or was replaced" : strerror(errno);
		return module;
	}
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	read_sections(&module, elf);
	module.descriptor_offset -= first_address(elf);
	elf_end(elf);
	close(fd);
	return module;
}

/* "\tNAME => PATH (0xADDRESS)", or "\tNAME => not found" */
static void add_library(struct modules *modules, char *line)
{
	char *arrow = strstr(line, " => ");
	char *path = arrow ? arrow + strlen(" => ") : line + 1;
	char *address = strrchr(path, '(');

	if (line[0] != '\t')
		return;
	if (arrow && strcmp(path, "not found") == 0) {
		ARRAY_PUSH(&modules->list,
			   (struct module){.path = copy_text(line + 1, arrow - line - 1),
					   .trouble = "the dynamic linker does not find it"});
	} else if (address && address > path && strchr(path, '/')) {
		address[-1] = '\0';
		ARRAY_PUSH(&modules->list, read_module(path, path));
	}
}

void modules_init_program(struct modules *modules, const char *path)
{
	/* $ORIGIN means the folder of the real file. */
	char *real_path = realpath(path, NULL);
	char *libraries = output_of((const char *[]){"ldd", real_path ?: path, NULL});

	*modules = (struct modules){0};
	ARRAY_PUSH(&modules->list, read_module(path, path));
	for (char *rest = libraries, *line; (line = strsep(&rest, "\n"));)
		add_library(modules, line);
	free(libraries);
	free(real_path);
}

static bool starts_an_elf_file(const struct address_space *space, const struct mapping *mapping)
{
	char magic[SELFMAG];

	return mapping->path && !mapping->file_offset && !mapping->shared &&
	       address_space_read(space, mapping->start, magic, sizeof magic) &&
	       memcmp(magic, ELFMAG, sizeof magic) == 0;
}

static bool has_module(const struct modules *modules, const char *path)
{
	for (size_t i = 0; i < modules->list.count; i++)
		if (strcmp(modules->list.items[i].path, path) == 0)
			return true;
	return false;
}

/* libjitreg points even an unused descriptor at its list, but announces nothing there. */
static bool is_in_use(const struct address_space *space, uint64_t descriptor)
{
	struct {
		uint32_t version, action;
		uint64_t relevant_entry, first_entry;
	} contents;

	return address_space_read(space, descriptor, &contents, sizeof contents) &&
	       contents.first_entry && contents.relevant_entry;
}

void modules_init_process(struct modules *modules, const struct address_space *space)
{
	char *link = format_string("/proc/%d/exe", space->pid);
	char *program = proc_link(space->pid, "exe");

	*modules = (struct modules){0};
	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct mapping *mapping = &space->mappings.items[i];

		if (!starts_an_elf_file(space, mapping) || has_module(modules, mapping->path))
			continue;

		bool is_program = program && strcmp(mapping->path, program) == 0;
		char *place = address_space_path(space, mapping->path);
		struct module module = read_module(mapping->path, is_program ? link : place);

		module.descriptor_in_use =
			module.descriptor &&
			is_in_use(space, mapping->start + module.descriptor_offset);
		ARRAY_PUSH(&modules->list, module);
		if (is_program) {
			modules->list.items[modules->list.count - 1] = modules->list.items[0];
			modules->list.items[0] = module;
		}
		free(place);
	}
	free(program);
	free(link);
}

void modules_deinit(struct modules *modules)
{
	for (size_t i = 0; i < modules->list.count; i++)
		free(modules->list.items[i].path);
	free(modules->list.items);
}
