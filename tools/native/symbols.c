#include "tools/native/symbols.h"

#include "runtimes/support/intern.h"
#include "tools/native/demangle.h"
#include "tools/native/symbol-table.h"

struct symbol {
	uint64_t start;
	uint64_t reach; /* The highest end of this symbol and of all before it. */
	const char *name;
	uint32_t size;
	bool is_local;
};

struct native_symbols {
	Elf *elf, *debug;		 /* NULL if they are borrowed. */
	ARRAY(struct symbol) all;	 /* In order of start. */
	struct intern_table plain_names; /* By the address of the symbol's name. */
};

static uint64_t symbol_end(const struct symbol *symbol)
{
	return symbol->start + max_u64(symbol->size, 1);
}

/* Assemblers leave functions without a type. On aarch64, "$x" and "$d" only mark code and data. */
static bool names_code(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return false;
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && *name && *name != '$');
}

/* Returns whether the file has a table of that type. */
static bool read_symbols(struct native_symbols *symbols, Elf *elf, uint32_t type)
{
	struct symbol_table table = symbol_table_of(elf, type);

	ARRAY_RESERVE(&symbols->all, table.count);
	for (size_t i = 0; i < table.count; i++) {
		const Elf64_Sym *symbol = &table.items[i];
		const char *name = symbol_table_name(&table, symbol);

		if (name && names_code(symbol, name))
			symbols->all.items[symbols->all.count++] = (struct symbol){
				.start = symbol->st_value,
				.name = name,
				.size = min_u64(symbol->st_size, UINT32_MAX),
				.is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL,
			};
	}
	return table.count;
}

struct native_symbols *native_symbols_of(Elf *elf, Elf *debug)
{
	struct native_symbols *symbols = allocate(1, sizeof *symbols);
	uint64_t reach = 0;

	symbols->plain_names.value_size = sizeof(char *);
	if (!read_symbols(symbols, elf, SHT_SYMTAB) && !read_symbols(symbols, debug, SHT_SYMTAB))
		read_symbols(symbols, elf, SHT_DYNSYM);
	ARRAY_SORT_BY(&symbols->all, start);
	for (size_t i = 0; i < symbols->all.count; i++) {
		reach = max_u64(reach, symbol_end(&symbols->all.items[i]));
		symbols->all.items[i].reach = reach;
	}
	return symbols;
}

struct native_symbols *native_symbols_create(const struct native_identity *identity,
					     const char *debug_folder)
{
	Elf *elf = native_file_open(identity);
	Elf *debug = elf && !symbol_table_of(elf, SHT_SYMTAB).count
			     ? native_file_open_debug(elf, identity->path, debug_folder)
			     : NULL;
	struct native_symbols *symbols = native_symbols_of(elf, debug);

	symbols->elf = elf;
	symbols->debug = debug;
	return symbols;
}

void native_symbols_destroy(struct native_symbols *symbols)
{
	if (!symbols)
		return;
	for (uint32_t i = 0; i < intern_count(&symbols->plain_names); i++)
		free(*(char **)intern_value(&symbols->plain_names, i));
	intern_deinit(&symbols->plain_names);
	free(symbols->all.items);
	elf_end(symbols->debug);
	elf_end(symbols->elf);
	free(symbols);
}

/* A function outranks a label inside it. Of aliases, the one that programmers write wins. */
static bool is_better(const struct symbol *a, const struct symbol *b)
{
	size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");

	if (!a->size != !b->size)
		return a->size;
	if (a->start != b->start)
		return a->start > b->start;
	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	if (a->is_local != b->is_local)
		return b->is_local;
	if (strlen(a->name) != strlen(b->name))
		return strlen(a->name) < strlen(b->name);
	return strcmp(a->name, b->name) < 0;
}

static const struct symbol *symbol_at(const struct native_symbols *symbols, uint64_t address)
{
	const struct symbol *all = symbols->all.items, *best = NULL;
	size_t low = ARRAY_COUNT_BELOW(&symbols->all, .start, address + 1);

	while (low-- && all[low].reach > address)
		if (symbol_end(&all[low]) > address && (!best || is_better(&all[low], best)))
			best = &all[low];
	return best;
}

static char *plain_name(const char *name)
{
	char *unversioned = copy_text(name, strcspn(name, "@"));
	char *demangled = demangle(unversioned);

	if (!demangled)
		return unversioned;
	free(unversioned);
	return demangled;
}

const char *native_symbols_raw_name(const struct native_symbols *symbols, uint64_t address)
{
	const struct symbol *symbol = symbol_at(symbols, address);

	return symbol ? symbol->name : NULL;
}

const char *native_symbols_name(struct native_symbols *symbols, uint64_t address)
{
	const char *raw = native_symbols_raw_name(symbols, address);

	if (!raw)
		return NULL;

	char **name = intern_value_of(&symbols->plain_names, &raw, sizeof raw);

	if (!*name)
		*name = plain_name(raw);
	return **name ? *name : NULL;
}

bool native_symbols_next(const struct native_symbols *symbols, size_t *index,
			 struct native_function *function)
{
	while (*index < symbols->all.count) {
		const struct symbol *symbol = &symbols->all.items[(*index)++];

		*function = (struct native_function){symbol->name, .size = symbol->size};
		if (native_file_offset(symbols->elf, symbol->start, &function->offset))
			return true;
	}
	return false;
}
