#include "tools/formats/image/types.h"

#include "dwarfgen/image/abbreviations.h"
#include "dwarfgen/image/used-types.h"

void image_types_clear(struct image_details *details)
{
	details->types.count = details->members.count = details->type_places.count = 0;
}

static bool add_basic(struct image_details *details, uint32_t offset, uint8_t encoding,
		      uint8_t size)
{
	for (uint32_t type = 0; type < BASIC_TYPE_COUNT; type++) {
		if (type_shapes[type].encoding == encoding && type_shapes[type].size == size) {
			ARRAY_PUSH(&details->type_places, (struct type_place){offset, type});
			return true;
		}
	}
	return false;
}

static bool add_definition(struct image_details *details, uint32_t offset,
			   struct jitreg_definition definition)
{
	ARRAY_PUSH(
		&details->type_places,
		(struct type_place){offset, JITREG_TYPE_DEFINED + (uint32_t)details->types.count});
	ARRAY_PUSH(&details->types, definition);
	return true;
}

/* Members and counts belong to the type that came last. */
static bool add_child(struct image_details *details, const uint8_t *entry,
		      struct jitreg_member member)
{
	if (!details->types.count)
		return false;

	struct jitreg_definition *owner = &details->types.items[details->types.count - 1];

	if (*entry == ABBREV_SUBRANGE) {
		owner->count = ((const struct subrange_entry *)entry)->count;
		return true;
	}
	member.value = *entry == ABBREV_ENUMERATOR
			       ? ((const struct enumerator_entry *)entry)->value
			       : (int64_t)((const struct member_entry *)entry)->offset;
	member.bits = *entry == ABBREV_BIT_FIELD ? entry[sizeof(struct member_entry)] : 0;
	ARRAY_PUSH(&details->members, member);
	owner->member_count++;
	return true;
}

bool image_types_add(struct image_details *details, const uint8_t *entry, uint32_t offset,
		     const char *prefix)
{
	static const uint8_t forms[ABBREV_COUNT] = {
		[ABBREV_STRUCT] = JITREG_FORM_STRUCT,	   [ABBREV_UNION] = JITREG_FORM_UNION,
		[ABBREV_ARRAY] = JITREG_FORM_ARRAY,	   [ABBREV_VECTOR] = JITREG_FORM_VECTOR,
		[ABBREV_POINTER_TO] = JITREG_FORM_POINTER, [ABBREV_ENUM] = JITREG_FORM_ENUM,
		[ABBREV_TYPEDEF] = JITREG_FORM_TYPEDEF,	   [ABBREV_DECLARATION] = JITREG_FORM_HOST,
	};
	const struct entry_shape *shape = &entry_shapes[*entry];
	const struct base_type_entry *base = (const void *)entry;
	const char *name =
		shape->name ? image_string(details->image, load_u32(entry + shape->name)) : NULL;
	struct jitreg_definition definition = {
		.name = name && *name ? name : NULL,
		.form = forms[*entry],
		.type = shape->reference ? load_u32(entry + shape->reference) : 0,
	};

	switch (*entry) {
	case ABBREV_BASE_TYPE:
		return add_basic(details, offset, base->encoding, base->size);
	case ABBREV_POINTER_TYPE:
		return add_basic(details, offset, 0,
				 ((const struct pointer_type_entry *)entry)->size);
	case ABBREV_TAG:
		if (details->type_places.count)
			details->type_places.items[details->type_places.count - 1].offset = offset;
		return true;
	case ABBREV_DECLARATION:
		definition.name = intern_joined(details, prefix, name ?: "");
		definition.size = ((const struct declaration_entry *)entry)->size;
		return add_definition(details, offset, definition);
	case ABBREV_STRUCT:
	case ABBREV_UNION:
		definition.size = ((const struct compound_entry *)entry)->size;
		return add_definition(details, offset, definition);
	case ABBREV_ENUM:
	case ABBREV_ARRAY:
	case ABBREV_VECTOR:
	case ABBREV_POINTER_TO:
	case ABBREV_TYPEDEF:
		return add_definition(details, offset, definition);
	case ABBREV_MEMBER:
	case ABBREV_BIT_FIELD:
	case ABBREV_ENUMERATOR:
	case ABBREV_SUBRANGE:
		return add_child(details, entry,
				 (struct jitreg_member){definition.name, .type = definition.type});
	default:
		return true;
	}
}

static bool resolve(const struct image_details *details, uint32_t *type)
{
	size_t before = ARRAY_COUNT_BELOW(&details->type_places, .offset, *type);

	if (before == details->type_places.count ||
	    details->type_places.items[before].offset != *type)
		return false;
	*type = details->type_places.items[before].type;
	return true;
}

bool image_types_resolve(struct image_details *details, struct jitreg_code *code)
{
	bool is_whole = !code->has_return_type || resolve(details, &code->return_type);

	ARRAY_RESERVE(&details->members, 0);
	for (size_t i = 0; i < details->variables.count; i++)
		is_whole &= resolve(details, &details->variables.items[i].type);
	for (size_t i = 0; i < details->members.count; i++)
		if (details->members.items[i].type)
			is_whole &= resolve(details, &details->members.items[i].type);
	for (size_t i = 0, first = 0; i < details->types.count; i++) {
		struct jitreg_definition *type = &details->types.items[i];

		is_whole &= !type->type || resolve(details, &type->type);
		type->members = details->members.items + first;
		first += type->member_count;
	}
	code->types = details->types.items;
	code->type_count = details->types.count;
	return is_whole;
}
