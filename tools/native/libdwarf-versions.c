#include "tools/native/libdwarf-versions.h"

#include "runtimes/support/allocate.h"

/* libdwarf no longer takes an Elf, so every version gets the sections through these methods. */
#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Unsigned section_number;
typedef Dwarf_Small byte_order;
typedef Dwarf_Obj_Access_Section_a section_facts;
typedef Dwarf_Obj_Access_Methods_a access_methods;
typedef Dwarf_Obj_Access_Interface_a access_interface;
#define LITTLE_ENDIAN_ORDER DW_END_little
#define FACT(name) as_##name
#define METHOD(name) om_##name
#else
typedef Dwarf_Half section_number;
typedef Dwarf_Endianness byte_order;
typedef Dwarf_Obj_Access_Section section_facts;
typedef Dwarf_Obj_Access_Methods access_methods;
typedef Dwarf_Obj_Access_Interface access_interface;
#define LITTLE_ENDIAN_ORDER DW_OBJECT_LSB
#define FACT(name) name
#define METHOD(name) name
#endif

static uint64_t plain_size(Elf_Scn *section, const Elf64_Shdr *header)
{
	const Elf64_Chdr *packed =
		header->sh_flags & SHF_COMPRESSED ? elf64_getchdr(section) : NULL;

	return packed ? packed->ch_size : header->sh_size;
}

static int get_section_info(void *elf, section_number number, section_facts *facts, int *error)
{
	const Elf64_Shdr *header = elf64_getshdr(elf_getscn(elf, number));
	const char *name = NULL;
	size_t names;

	if (header && elf_getshdrstrndx(elf, &names) == 0)
		name = elf_strptr(elf, names, header->sh_name);
	*error = DW_DLE_NE;
	*facts = (section_facts){.FACT(name) = ""};
	if (name && header->sh_type == SHT_PROGBITS)
		*facts = (section_facts){.FACT(name) = name,
					 .FACT(type) = header->sh_type,
					 .FACT(size) = plain_size(elf_getscn(elf, number), header)};
	return DW_DLV_OK;
}

static int load_section(void *elf, section_number number, Dwarf_Small **bytes, int *error)
{
	Elf_Scn *section = elf_getscn(elf, number);
	const Elf64_Shdr *header = elf64_getshdr(section);
	bool is_plain =
		header && (!(header->sh_flags & SHF_COMPRESSED) || elf_compress(section, 0, 0) > 0);
	Elf_Data *data = is_plain ? elf_rawdata(section, NULL) : NULL;

	*error = DW_DLE_ELF_SECT_ERR;
	*bytes = data ? data->d_buf : NULL;
	return *bytes ? DW_DLV_OK : DW_DLV_ERROR;
}

static byte_order get_byte_order(__attribute__((unused)) void *elf)
{
	return LITTLE_ENDIAN_ORDER;
}

static Dwarf_Small get_word_size(__attribute__((unused)) void *elf)
{
	return sizeof(Elf64_Addr);
}

static Dwarf_Unsigned get_section_count(void *elf)
{
	size_t count;

	return elf_getshdrnum(elf, &count) == 0 ? count : 0;
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
static Dwarf_Unsigned get_filesize(void *elf)
{
	size_t size = 0;

	elf_rawfile(elf, &size);
	return size;
}
#endif

static const access_methods methods = {
	.METHOD(get_section_info) = get_section_info,
	.METHOD(get_byte_order) = get_byte_order,
	.METHOD(get_length_size) = get_word_size,
	.METHOD(get_pointer_size) = get_word_size,
	.METHOD(get_section_count) = get_section_count,
	.METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION_MAJOR
	.METHOD(get_filesize) = get_filesize,
#endif
};

int dwarf_session_init(struct dwarf_session *session, Elf *elf)
{
	access_interface *access = allocate(1, sizeof *access);

	*access = (access_interface){elf, &methods};
	*session = (struct dwarf_session){.access = access};
	/* We free what we get, so libdwarf need not keep a tree of it, which takes half its time.
	 */
	dwarf_set_de_alloc_flag(0);
	return dwarf_object_init_b(access, NULL, NULL, DW_GROUPNUMBER_ANY, &session->debug,
				   &session->error);
}

void dwarf_session_free_ranges(struct dwarf_session *session, Dwarf_Ranges *ranges,
			       Dwarf_Signed count)
{
#ifdef DW_LIBDWARF_VERSION_MAJOR
	dwarf_dealloc_ranges(session->debug, ranges, count);
#else
	dwarf_ranges_dealloc(session->debug, ranges, count);
#endif
}

void dwarf_session_deinit(struct dwarf_session *session)
{
	if (session->error)
		dwarf_dealloc_error(session->debug, session->error);
#ifdef DW_LIBDWARF_VERSION_MAJOR
	if (session->debug)
		dwarf_object_finish(session->debug);
#else
	if (session->debug)
		dwarf_object_finish(session->debug, &session->error);
#endif
	free(session->access);
}
