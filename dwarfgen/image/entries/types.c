#include "dwarfgen/image/entries/types.h"

#include "dwarfgen/base/hash.h"
#include "dwarfgen/image/entries/entry-layout.h"
#include "dwarfgen/image/names.h"

struct type_writer {
	struct writer *parts;
	struct type_entries *types;
	uint32_t no_name; /* The offset of an empty string, which debuggers take for none. */
	uint16_t column;
	enum dialect dialect;
};

#define WRITE_ENTRY(parts, type, ...)                                                              \
	writer_bytes(&(parts)[PART_ENTRIES], &(struct type){__VA_ARGS__}, sizeof(struct type))

static void write_basic_type(struct writer parts[PART_COUNT], struct type_entries *types,
			     uint32_t type)
{
	const struct type_shape *shape = &type_shapes[type];

	types->basic[type] = (uint32_t)parts[PART_ENTRIES].size;
	if (type == JITREG_TYPE_POINTER)
		WRITE_ENTRY(parts, pointer_type_entry, ABBREV_POINTER_TYPE, shape->size);
	else
		WRITE_ENTRY(parts, base_type_entry, ABBREV_BASE_TYPE,
			    writer_string(&parts[PART_STRINGS], shape->name), shape->encoding,
			    shape->size);
}

void types_write_basic(struct writer parts[PART_COUNT], const struct jitreg_code *code,
		       struct type_entries *types)
{
	for (size_t i = 0; i < code->variable_count; i++)
		if (!types->basic[code->variables[i].type])
			write_basic_type(parts, types, code->variables[i].type);
}

uint32_t type_entry(const struct type_entries *types, uint32_t type)
{
	if (type < JITREG_TYPE_DEFINED)
		return types->basic[type];

	const struct used_type *first = WRITER_ITEMS(&types->used.defined, struct used_type);

	for (size_t count = WRITER_COUNT(&types->used.defined, struct used_type); count > 1;) {
		size_t half = count / 2;

		if (first[half].index <= type - JITREG_TYPE_DEFINED)
			first += half;
		count -= half;
	}
	return first->entry;
}

static uint32_t write_name(struct type_writer *out, const char *name)
{
	return name && *name ? writer_string(&out->parts[PART_STRINGS], name) : out->no_name;
}

static void write_member(struct type_writer *out, const struct jitreg_member *member, bool in_enum)
{
	uint32_t name = write_name(out, member->name);

	if (in_enum) {
		WRITE_ENTRY(out->parts, enumerator_entry, ABBREV_ENUMERATOR, name, member->value);
		return;
	}
	WRITE_ENTRY(out->parts, member_entry, member->bits ? ABBREV_BIT_FIELD : ABBREV_MEMBER, name,
		    type_entry(out->types, member->type), (uint32_t)member->value);
	if (member->bits)
		writer_u8(&out->parts[PART_ENTRIES], (uint8_t)member->bits);
}

/* Returns the offset of the entry that stands for it. */
static uint32_t write_with_members(struct type_writer *out, const struct jitreg_definition *it)
{
	bool is_enum = it->form == JITREG_FORM_ENUM;
	uint32_t offset = (uint32_t)out->parts[PART_ENTRIES].size;
	uint32_t name = write_name(out, it->name);

	WRITE_ENTRY(out->parts, compound_entry,
		    is_enum			     ? ABBREV_ENUM
		    : it->form == JITREG_FORM_STRUCT ? ABBREV_STRUCT
						     : ABBREV_UNION,
		    name, is_enum ? type_shapes[it->type].size : it->size, out->column);
	if (is_enum)
		writer_u32(&out->parts[PART_ENTRIES], type_entry(out->types, it->type));
	for (size_t i = 0; i < it->member_count; i++)
		write_member(out, &it->members[i], is_enum);
	writer_u8(&out->parts[PART_ENTRIES], ABBREV_END_OF_CHILDREN);
	if (is_enum || name == out->no_name)
		return offset;

	uint32_t tag = (uint32_t)out->parts[PART_ENTRIES].size;

	WRITE_ENTRY(out->parts, typedef_entry, ABBREV_TAG, name, offset);
	return tag;
}

/* Debuggers look a declared type up by its name in the rest of the program. */
static uint32_t write_declaration(struct type_writer *out, const struct jitreg_definition *it)
{
	struct entry_name name = names_open_type(out->parts, it->name);
	uint32_t offset = (uint32_t)out->parts[PART_ENTRIES].size;

	if (name.depth)
		out->dialect = DIALECT_CPLUSPLUS;
	WRITE_ENTRY(out->parts, declaration_entry, ABBREV_DECLARATION, name.name, it->size);
	names_close(out->parts, &name);
	return offset;
}

/* Returns the offset of its entry. A pointer's target is filled in once all are written. */
static uint32_t write_definition(struct type_writer *out, const struct jitreg_definition *it)
{
	uint32_t offset = (uint32_t)out->parts[PART_ENTRIES].size;

	switch (it->form) {
	case JITREG_FORM_HOST:
		return write_declaration(out, it);
	case JITREG_FORM_POINTER:
		WRITE_ENTRY(out->parts, derived_type_entry, ABBREV_POINTER_TO, 0);
		break;
	case JITREG_FORM_TYPEDEF:
		WRITE_ENTRY(out->parts, typedef_entry, ABBREV_TYPEDEF, write_name(out, it->name),
			    type_entry(out->types, it->type));
		break;
	case JITREG_FORM_ARRAY:
	case JITREG_FORM_VECTOR:
		WRITE_ENTRY(out->parts, derived_type_entry,
			    it->form == JITREG_FORM_ARRAY ? ABBREV_ARRAY : ABBREV_VECTOR,
			    type_entry(out->types, it->type));
		WRITE_ENTRY(out->parts, subrange_entry, ABBREV_SUBRANGE, it->count);
		writer_u8(&out->parts[PART_ENTRIES], ABBREV_END_OF_CHILDREN);
		break;
	default:
		return write_with_members(out, it);
	}
	return offset;
}

enum dialect types_write(struct writer parts[PART_COUNT], const struct jitreg_code *code,
			 struct type_entries *types)
{
	struct type_writer out = {
		.parts = parts,
		.types = types,
		.no_name = writer_string(&parts[PART_STRINGS], ""),
		/* lldb takes two types of an image for one if they agree in name, size and place.
		 */
		.column = (uint16_t)((uintptr_t)code->start * HASH_MULTIPLIER >> 48),
		.dialect = DIALECT_EXTENDED,
	};
	struct problem unused;

	/* The description has passed this once, so only memory can be lacking. */
	if (used_types_init(&types->used, code, &unused)) {
		parts[PART_ENTRIES].error = ENOMEM;
		return out.dialect;
	}

	struct used_type *list = WRITER_ITEMS(&types->used.defined, struct used_type);
	size_t count = WRITER_COUNT(&types->used.defined, struct used_type);

	for (uint32_t type = 0; type < BASIC_TYPE_COUNT; type++)
		if (types->used.basic >> type & 1)
			write_basic_type(parts, types, type);
	for (size_t i = 0; i < count; i++)
		list[i].entry = write_definition(&out, &code->types[list[i].index]);
	for (size_t i = 0; i < count && !parts[PART_ENTRIES].error; i++) {
		const struct jitreg_definition *it = &code->types[list[i].index];
		uint8_t *entry = parts[PART_ENTRIES].bytes + list[i].entry;

		if (it->form == JITREG_FORM_POINTER)
			((struct derived_type_entry *)entry)->type = type_entry(types, it->type);
	}
	return out.dialect;
}
