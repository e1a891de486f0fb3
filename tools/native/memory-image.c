#include "tools/native/memory-image.h"

enum { LARGEST_IMAGE = 1 << 30 };
enum { SECTION_SYMBOLS = 1, SECTION_NAMES, SECTION_HASH, SECTION_COUNT };

struct reader elf_bytes_at(struct reader file, struct elf_segments segments, uint64_t address)
{
	for (size_t i = 0; i < segments.count; i++) {
		const Elf64_Phdr *segment = &segments.items[i];
		uint64_t offset = address - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || offset >= segment->p_filesz)
			continue;
		reader_take(&file, segment->p_offset + offset);
		return reader_part(&file, segment->p_filesz - offset);
	}
	return (struct reader){0};
}

struct image {
	struct reader bytes;
	struct elf_segments segments;
	struct reader dynamic;
	uint64_t bias;
};

static struct reader table_at(const struct image *image, uint64_t address)
{
	/* glibc has added the bias to some of these addresses, and other loaders have not. */
	struct reader table = elf_bytes_at(image->bytes, image->segments, address - image->bias);

	return table.at ? table : elf_bytes_at(image->bytes, image->segments, address);
}

static bool is_table(uint64_t tag)
{
	return tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_STRTAB || tag == DT_SYMTAB ||
	       tag == DT_RELA || tag == DT_JMPREL || tag == DT_VERSYM || tag == DT_VERDEF ||
	       tag == DT_VERNEED;
}

static uint64_t dynamic_value(const struct image *image, uint64_t wanted)
{
	for (struct reader in = image->dynamic; reader_left(&in);) {
		uint64_t tag = reader_u64(&in), value = reader_u64(&in);

		if (tag == wanted)
			return value;
	}
	return 0;
}

/* The dynamic section gives no size for most tables, but they lie one behind the other. */
static Elf64_Shdr section_for(const struct image *image, uint64_t wanted, uint32_t type)
{
	uint64_t address = dynamic_value(image, wanted);
	struct reader table = address ? table_at(image, address) : (struct reader){0};

	if (!reader_left(&table))
		return (Elf64_Shdr){0};
	for (struct reader in = image->dynamic; reader_left(&in);) {
		uint64_t tag = reader_u64(&in);
		const uint8_t *other = table_at(image, reader_u64(&in)).at;

		if (is_table(tag) && other && other > table.at && other < table.end)
			table.end = other;
	}
	return (Elf64_Shdr){.sh_type = type,
			    .sh_offset = table.at - image->bytes.at,
			    .sh_size = reader_left(&table)};
}

static void describe_tables(struct image *image, Elf64_Shdr *sections)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		const Elf64_Phdr *segment = &image->segments.items[i];
		struct reader in = elf_bytes_at(image->bytes, image->segments, segment->p_vaddr);

		if (segment->p_type == PT_DYNAMIC)
			image->dynamic = reader_part(&in, segment->p_filesz);
	}
	sections[SECTION_SYMBOLS] = section_for(image, DT_SYMTAB, SHT_DYNSYM);
	sections[SECTION_SYMBOLS].sh_link = SECTION_NAMES;
	sections[SECTION_SYMBOLS].sh_size -= sections[SECTION_SYMBOLS].sh_size % sizeof(Elf64_Sym);
	sections[SECTION_NAMES] = section_for(image, DT_STRTAB, SHT_STRTAB);
	sections[SECTION_NAMES].sh_size =
		min_u64(sections[SECTION_NAMES].sh_size, dynamic_value(image, DT_STRSZ));
	sections[SECTION_HASH] = section_for(image, DT_GNU_HASH, SHT_GNU_HASH);
}

/* 0 if the target does not have all of it. */
static uint64_t image_size(const struct address_space *space, struct elf_segments segments,
			   uint64_t bias)
{
	uint64_t size = 0, total = 0;

	for (size_t i = 0; i < segments.count; i++) {
		const Elf64_Phdr *segment = &segments.items[i];

		if (segment->p_type != PT_LOAD)
			continue;
		total += segment->p_filesz;
		if (segment->p_offset > LARGEST_IMAGE || segment->p_filesz > LARGEST_IMAGE ||
		    total > LARGEST_IMAGE ||
		    !address_space_read(space, bias + segment->p_vaddr, NULL, segment->p_filesz))
			return 0;
		size = max_u64(size, segment->p_offset + segment->p_filesz);
	}
	/* The gaps between segments are a few pages at most. */
	return size >= sizeof(Elf64_Ehdr) && size / 2 < total + (4 << 20) ? align_up(size, 8) : 0;
}

void memory_image_make(struct target_file *file, const struct address_space *space,
		       struct elf_segments segments, uint64_t bias)
{
	uint64_t size = image_size(space, segments, bias);
	size_t whole_size = size + SECTION_COUNT * sizeof(Elf64_Shdr);
	uint8_t *bytes = size ? allocate(whole_size, 1) : NULL;
	Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;

	for (size_t i = 0; bytes && i < segments.count; i++) {
		const Elf64_Phdr *segment = &segments.items[i];

		if (segment->p_type == PT_LOAD &&
		    !address_space_read(space, bias + segment->p_vaddr, bytes + segment->p_offset,
					segment->p_filesz)) {
			free(bytes);
			return;
		}
	}
	if (!bytes)
		return;
	describe_tables(&(struct image){reader_over(bytes, size), segments, {0}, bias},
			(Elf64_Shdr *)(bytes + size));
	header->e_shoff = size;
	header->e_shnum = SECTION_COUNT;
	header->e_shentsize = sizeof(Elf64_Shdr);
	header->e_shstrndx = SHN_UNDEF;
	elf_version(EV_CURRENT);
	file->image = bytes;
	file->bytes = reader_over(bytes, size);
	file->elf = elf_memory((char *)bytes, whole_size);
}
