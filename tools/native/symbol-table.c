#include "tools/native/symbol-table.h"

static Elf_Scn *find_section(Elf *elf, uint32_t type)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && header->sh_type == type)
			return section;
	}
	return NULL;
}

struct symbol_table symbol_table_of(Elf *elf, uint32_t type)
{
	Elf_Scn *section = find_section(elf, type);
	Elf_Data *items = elf_getdata(section, NULL);
	Elf_Data *names =
		items ? elf_getdata(elf_getscn(elf, elf64_getshdr(section)->sh_link), NULL) : NULL;
	Elf_Data *hash =
		type == SHT_DYNSYM ? elf_rawdata(find_section(elf, SHT_GNU_HASH), NULL) : NULL;

	if (!names || !items->d_buf || items->d_type != ELF_T_SYM || !names->d_buf ||
	    !names->d_size || ((const char *)names->d_buf)[names->d_size - 1])
		return (struct symbol_table){0};
	return (struct symbol_table){
		.items = items->d_buf,
		.count = items->d_size / sizeof(Elf64_Sym),
		.names = names->d_buf,
		.names_size = names->d_size,
		.hash = hash && hash->d_buf ? reader_over(hash->d_buf, hash->d_size)
					    : (struct reader){0},
	};
}

static bool has_name(const struct symbol_table *table, size_t index, const char *name)
{
	const char *own = symbol_table_name(table, &table->items[index]);

	return own && *own == *name && strcmp(own, name) == 0;
}

/* A header, a Bloom filter, each bucket's first symbol, and a hash for each symbol from some index
 * on, whose lowest bit marks the last of a bucket. */
static const Elf64_Sym *find_by_hash(const struct symbol_table *table, const char *name)
{
	struct reader in = table->hash;
	uint64_t bucket_count = reader_u32(&in), first_hashed = reader_u32(&in);
	uint64_t filter_words = reader_u32(&in);
	uint32_t hash = 5381;

	reader_take(&in, sizeof(uint32_t) + filter_words * sizeof(uint64_t));

	const uint8_t *buckets = reader_take(&in, bucket_count * sizeof hash);

	if (in.failed || !bucket_count)
		return NULL;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;

	uint64_t index = load_u32(buckets + hash % bucket_count * sizeof hash);

	if (index < first_hashed)
		return NULL;
	reader_take(&in, (index - first_hashed) * sizeof hash);
	for (uint32_t stored = 0; !(stored & 1) && !in.failed && index < table->count; index++) {
		stored = reader_u32(&in);
		if ((stored | 1) == (hash | 1) && has_name(table, index, name))
			return &table->items[index];
	}
	return NULL;
}

const Elf64_Sym *symbol_table_find(const struct symbol_table *table, const char *name)
{
	if (table->hash.at)
		return find_by_hash(table, name);
	for (size_t i = 0; i < table->count; i++)
		if (has_name(table, i, name))
			return &table->items[i];
	return NULL;
}
