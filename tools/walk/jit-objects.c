#include "tools/walk/jit-objects.h"

#include "dwarfgen/base/hash.h"
#include "dwarfgen/object/sections.h"
#include "tools/native/dwarf-entries.h"
#include "tools/target/debug-blocks.h"

enum {
	LIST_LIMIT = 256,
	SECTION_LIMIT = 1 << 12,
	LARGEST_OBJECT = 1 << 28,
	KEPT_OBJECTS = 1 << 10
};

/* As the GDB JIT interface has them. */
struct list_entry {
	uint64_t next, previous, object, object_size;
};

struct descriptor {
	uint32_t version, action;
	uint64_t relevant_entry, first_entry;
};

enum list_kind { OUR_IMAGES, OUR_OBJECTS, DEBUGGERS_LIST };

struct list {
	uint64_t address; /* Of a debug block, or else of a descriptor. */
	enum list_kind kind;
	bool has_gate;
	bool is_fresh;	     /* It was indexed in this pause. */
	uint64_t head, tail; /* The ends of our images. For our objects, tail is the first. */
	ARRAY(uint64_t) entries;
	struct entry_ranges ranges; /* Each is owned by one of the entries. */
};

struct jit_objects {
	struct loaded_modules *modules;
	struct memory *pages;
	ARRAY(struct list) lists;
	struct intern_table by_entry;	/* The objects that this pause has copied. */
	struct intern_table by_content; /* Owns them, and keeps what was read for later pauses. */
	uint64_t budget; /* Objects do not overlap, so together they fit the target. */
};

static void add_code_sections(struct jit_objects *objects, struct list *list,
			      const struct list_entry *entry)
{
	Elf64_Ehdr header;
	Elf64_Shdr section;

	if (!memory_read(objects->pages, entry->object, &header, sizeof header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shnum > SECTION_LIMIT)
		return;
	for (size_t i = 0; i < header.e_shnum && objects->budget >= sizeof section; i++) {
		objects->budget -= sizeof section;
		if (!memory_read(objects->pages,
				 entry->object + header.e_shoff + i * sizeof section, &section,
				 sizeof section))
			return;
		if (section.sh_flags & SHF_EXECINSTR && section.sh_addr)
			ARRAY_PUSH(&list->ranges.list,
				   (struct entry_range){section.sh_addr,
							section.sh_addr + section.sh_size,
							.owner = list->entries.count});
	}
}

static void add_group_range(struct jit_objects *objects, struct list *list, uint64_t entry)
{
	uint64_t range[2];

	if (memory_read(objects->pages, entry + sizeof(struct debugger_entry), range, sizeof range))
		ARRAY_PUSH(&list->ranges.list,
			   (struct entry_range){range[0], range[1], .owner = list->entries.count});
}

static uint64_t first_entry(struct jit_objects *objects, struct list *list)
{
	struct descriptor descriptor;
	uint64_t newest = 0;

	if (list->kind == OUR_OBJECTS) {
		memory_u64(objects->pages, list->address + offsetof(struct debug_block, head),
			   &list->tail);
		memory_u64(objects->pages, list->address + offsetof(struct debug_block, objects),
			   &newest);
		return newest;
	}
	if (list->kind == OUR_IMAGES) {
		memory_u64(objects->pages, list->address + offsetof(struct debug_block, head),
			   &list->head);
		memory_u64(objects->pages, list->address + offsetof(struct debug_block, tail),
			   &list->tail);
		return list->head;
	}
	return memory_read(objects->pages, list->address, &descriptor, sizeof descriptor) &&
			       descriptor.version == 1
		       ? descriptor.first_entry
		       : 0;
}

/* In a list that libjitreg shares with another JIT: the end of its stretch, if that starts here. */
static uint64_t end_of_our_stretch(struct jit_objects *objects, uint64_t entry)
{
	for (size_t i = 0; i < objects->lists.count; i++) {
		struct list *list = &objects->lists.items[i];
		uint64_t gate = 0;

		if (list->kind != OUR_IMAGES)
			continue;
		if (list->has_gate)
			memory_u64(objects->pages,
				   list->address + offsetof(struct debug_block, gate), &gate);
		if (first_entry(objects, list) == entry || gate == entry)
			return list->tail;
	}
	return 0;
}

static void index_list(struct jit_objects *objects, struct list *list)
{
	struct list_entry entry;
	uint64_t landmark = 0; /* Brent's search for a ring. */

	list->is_fresh = true;
	list->entries.count = list->ranges.list.count = 0;
	for (uint64_t at = first_entry(objects, list); at && at != landmark && at != list->tail;
	     at = entry.next) {
		if (!(list->entries.count & (list->entries.count - 1)))
			landmark = at;
		at = list->kind == DEBUGGERS_LIST ? end_of_our_stretch(objects, at) ?: at : at;
		if (objects->budget < sizeof entry ||
		    !memory_read(objects->pages, at, &entry, sizeof entry))
			break;
		objects->budget -= sizeof entry;
		if (list->kind != OUR_IMAGES)
			add_code_sections(objects, list, &entry);
		else if (at != list->head)
			add_group_range(objects, list, at);
		ARRAY_PUSH(&list->entries, at);
	}
	entry_ranges_sort(&list->ranges);
}

static void add_list(struct jit_objects *objects, struct list list)
{
	if (objects->lists.count < LIST_LIMIT)
		ARRAY_PUSH(&objects->lists, list);
}

static void add_block(void *objects, const struct debug_block *block)
{
	if (block->version != DEBUG_BLOCK_VERSION)
		return;
	add_list(objects,
		 (struct list){(uintptr_t)block->self, OUR_IMAGES,
			       .has_gate = block->size > offsetof(struct debug_block, gate)});
	if (block->size > offsetof(struct debug_block, objects))
		add_list(objects, (struct list){(uintptr_t)block->self, .kind = OUR_OBJECTS});
}

/* Some JITs keep it static. */
static const Elf64_Sym *find_descriptor(const struct loaded_module *module)
{
	static const char name[] = "__jit_debug_descriptor";
	const Elf64_Sym *exported = symbol_table_find(&module->exported, name);
	struct symbol_table all = symbol_table_of(exported ? NULL : module->file->elf, SHT_SYMTAB);

	for (size_t i = 0; i < all.count; i++)
		if (may_be_jit_descriptor(&all.items[i]) &&
		    strcmp(symbol_table_name(&all, &all.items[i]) ?: "", name) == 0)
			return &all.items[i];
	return exported;
}

static void forget_lists(struct jit_objects *objects)
{
	for (size_t i = 0; i < objects->lists.count; i++) {
		free(objects->lists.items[i].entries.items);
		free(objects->lists.items[i].ranges.list.items);
	}
	objects->lists.count = 0;
}

void jit_objects_find_lists(struct jit_objects *objects)
{
	const struct loaded_modules *modules = objects->modules;
	const struct address_space *space = modules->space;
	uint64_t left = space->size;
	bool names_files = false; /* qemu's cores do not. */

	forget_lists(objects);
	for (size_t i = 0; i < space->mappings.count; i++)
		names_files |= space->mappings.items[i].path != NULL;
	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct mapping *mapping = &space->mappings.items[i];
		bool is_data = mapping->path && loaded_module_at(modules, mapping->start);

		if (mapping->writable && (is_data || !names_files) &&
		    mapping->stored_size <= left) {
			left -= mapping->stored_size;
			debug_blocks_find(space, mapping, add_block, objects);
		}
	}
	for (size_t i = 0; i < modules->list.count; i++) {
		const Elf64_Sym *descriptor = find_descriptor(modules->list.items[i]);

		if (descriptor)
			add_list(objects,
				 (struct list){modules->list.items[i]->bias + descriptor->st_value,
					       .kind = DEBUGGERS_LIST});
	}
	objects->budget = space->size;
	for (size_t i = 0; i < objects->lists.count; i++)
		if (objects->lists.items[i].kind != OUR_IMAGES)
			index_list(objects, &objects->lists.items[i]);
}

struct jit_objects *jit_objects_create(struct loaded_modules *modules, struct memory *pages)
{
	struct jit_objects *objects = allocate(1, sizeof *objects);

	*objects = (struct jit_objects){modules, pages,
					.by_entry.value_size = sizeof(struct jit_object *),
					.by_content.value_size = sizeof(struct jit_object *)};
	jit_objects_find_lists(objects);
	return objects;
}

struct object_counts jit_objects_count(const struct jit_objects *objects)
{
	struct object_counts counts = {0};
	struct intern_table others = {0}; /* Two descriptors may lead to one entry. */

	for (size_t i = 0; i < objects->lists.count; i++) {
		const struct list *list = &objects->lists.items[i];

		if (list->kind == OUR_OBJECTS)
			counts.finished += list->entries.count;
		for (size_t j = 0; list->kind == DEBUGGERS_LIST && j < list->ranges.list.count; j++)
			intern(&others, &list->entries.items[list->ranges.list.items[j].owner],
			       sizeof(uint64_t));
	}
	counts.of_other_jits = intern_count(&others);
	intern_deinit(&others);
	return counts;
}

static void forget_objects(struct jit_objects *objects)
{
	for (uint32_t i = 0; i < intern_count(&objects->by_content); i++)
		jit_object_destroy(*(struct jit_object **)intern_value(&objects->by_content, i));
	intern_clear(&objects->by_content);
}

void jit_objects_destroy(struct jit_objects *objects)
{
	forget_lists(objects);
	forget_objects(objects);
	intern_deinit(&objects->by_entry);
	free(objects->lists.items);
	free(objects);
}

void jit_objects_begin_pause(struct jit_objects *objects)
{
	const struct address_space *space = objects->modules->space;

	intern_clear(&objects->by_entry);
	if (intern_count(&objects->by_content) > KEPT_OBJECTS)
		forget_objects(objects);
	/* A process may have grown since its mappings were read. */
	objects->budget = space->is_core ? 2 * space->size : space->size + LARGEST_OBJECT;
	for (size_t i = 0; i < objects->lists.count; i++)
		objects->lists.items[i].is_fresh &= space->is_core;
}

static struct jit_object *copy_object(struct jit_objects *objects, const struct list_entry *entry)
{
	if (entry->object_size > min_u64(LARGEST_OBJECT, objects->budget))
		return NULL;

	void *bytes = reallocate(NULL, entry->object_size, 1);

	objects->budget -= entry->object_size;
	if (!memory_read(&objects->modules->memory, entry->object, bytes, entry->object_size)) {
		free(bytes);
		return NULL;
	}

	uint64_t key[] = {entry->object, entry->object_size,
			  hash_bytes(0, bytes, entry->object_size)};
	struct jit_object **object = intern_value_of(&objects->by_content, key, sizeof key);

	if (*object)
		free(bytes);
	else
		*object = jit_object_create(bytes, entry->object_size);
	return *object;
}

static bool is_linked(struct jit_objects *objects, struct list *list, uint64_t address,
		      const struct list_entry *entry)
{
	uint64_t next;

	return entry->previous
		       ? memory_u64(objects->pages, entry->previous, &next) && next == address
		       : first_entry(objects, list) == address;
}

static struct jit_object *find_in(struct jit_objects *objects, struct list *list, uint64_t address)
{
	const struct entry_range *range = entry_ranges_find(&list->ranges, address);
	uint64_t place = range ? list->entries.items[range->owner] : 0;
	struct list_entry entry;

	/* libjitreg replaces whole runs of entries, and those still point at each other. */
	if (!range || !memory_read(objects->pages, place, &entry, sizeof entry) ||
	    (!list->is_fresh &&
	     (list->kind == OUR_IMAGES || !is_linked(objects, list, place, &entry))))
		return NULL;

	struct jit_object **object = intern_value_of(&objects->by_entry, &place, sizeof place);

	if (!*object)
		*object = copy_object(objects, &entry);
	return *object && jit_object_has_code(*object, address) ? *object : NULL;
}

struct jit_object *jit_objects_find(struct jit_objects *objects, uint64_t address)
{
	struct jit_object *object = NULL;

	for (size_t i = 0; !object && i < objects->lists.count; i++) {
		struct list *list = &objects->lists.items[i];

		object = find_in(objects, list, address);
		if (!object && !list->is_fresh) {
			index_list(objects, list);
			object = find_in(objects, list, address);
		}
	}
	return object;
}
