#include "dwarfgen/image/variables.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/image/entry-layout.h"

/* lldb picks a built-in type by these names where it can, and else by encoding and size. */
const struct type_shape type_shapes[JITREG_TYPE_POINTER + 1] = {
	[JITREG_TYPE_INT64] = {"long", DW_ATE_signed, 8},
	[JITREG_TYPE_INT32] = {"int", DW_ATE_signed, 4},
	[JITREG_TYPE_INT16] = {"short", DW_ATE_signed, 2},
	[JITREG_TYPE_INT8] = {"int8_t", DW_ATE_signed, 1},
	[JITREG_TYPE_UINT64] = {"unsigned long", DW_ATE_unsigned, 8},
	[JITREG_TYPE_UINT32] = {"unsigned int", DW_ATE_unsigned, 4},
	[JITREG_TYPE_UINT16] = {"unsigned short", DW_ATE_unsigned, 2},
	[JITREG_TYPE_UINT8] = {"uint8_t", DW_ATE_unsigned, 1},
	[JITREG_TYPE_DOUBLE] = {"double", DW_ATE_float, 8},
	[JITREG_TYPE_FLOAT] = {"float", DW_ATE_float, 4},
	[JITREG_TYPE_BOOL] = {"bool", DW_ATE_boolean, 1},
	[JITREG_TYPE_POINTER] = {"", 0, 8},
};

static void write_type(struct writer parts[PART_COUNT], uint32_t type)
{
	if (type == JITREG_TYPE_POINTER) {
		struct pointer_type_entry entry = {ABBREV_POINTER_TYPE, type_shapes[type].size};

		writer_bytes(&parts[PART_ENTRIES], &entry, sizeof entry);
		return;
	}

	struct base_type_entry entry = {
		.abbreviation = ABBREV_BASE_TYPE,
		.name = writer_string(&parts[PART_STRINGS], type_shapes[type].name),
		.encoding = type_shapes[type].encoding,
		.size = type_shapes[type].size,
	};

	writer_bytes(&parts[PART_ENTRIES], &entry, sizeof entry);
}

void variable_types_write(struct writer parts[PART_COUNT], const struct jitreg_code *code,
			  struct type_entries *types)
{
	for (size_t i = 0; i < code->variable_count; i++) {
		uint32_t type = code->variables[i].type;

		if (types->offsets[type])
			continue;
		types->offsets[type] = (uint32_t)parts[PART_ENTRIES].size;
		write_type(parts, type);
	}
}

static uint8_t *put_place(uint8_t *at, const struct jitreg_location *location, uint8_t size)
{
	switch (location->place) {
	case JITREG_PLACE_REGISTER:
		*at = DW_OP_regx;
		return put_uleb(at + 1, location->reg);
	case JITREG_PLACE_FRAME:
		*at = DW_OP_fbreg;
		return put_sleb(at + 1, location->value);
	case JITREG_PLACE_MEMORY:
		*at = DW_OP_bregx;
		return put_sleb(put_uleb(at + 1, location->reg), location->value);
	default:
		*at++ = DW_OP_implicit_value;
		*at++ = size;
		memcpy(at, &location->value, size);
		return at + size;
	}
}

static void write_location(struct writer *out, const struct jitreg_location *location, uint8_t size)
{
	uint8_t *at = writer_room(out, 3 + 4 * MAX_LEB_SIZE);

	if (!at || location->start == location->end)
		return;
	*at = DW_LLE_offset_pair;

	uint8_t *length = put_uleb(put_uleb(at + 1, location->start), location->end);

	at = put_place(length + 1, location, size);
	*length = (uint8_t)(at - length - 1);
	writer_commit(out, at);
}

void variable_write(struct writer parts[PART_COUNT], const struct type_entries *types,
		    uint64_t code_address, const struct jitreg_variable *variable,
		    bool has_namesake)
{
	struct writer *list = &parts[PART_LOCATIONS];
	struct list_head head = {DW_LLE_base_address, code_address};
	struct variable_entry entry = {
		.abbreviation = variable->is_argument ? ABBREV_PARAMETER
				: has_namesake	      ? ABBREV_NAMESAKE
						      : ABBREV_VARIABLE,
		.name = writer_string(&parts[PART_STRINGS], variable->name),
		.type = types->offsets[variable->type],
		.locations = (uint32_t)list->size,
	};

	writer_bytes(&parts[PART_ENTRIES], &entry, sizeof entry);
	writer_bytes(list, &head, sizeof head);
	for (size_t i = 0; i < variable->location_count; i++)
		write_location(list, &variable->locations[i], type_shapes[variable->type].size);
	writer_u8(list, DW_LLE_end_of_list);
}

void variable_write_copy(struct writer *entries, uint32_t offset)
{
	struct variable_entry entry;

	if (entries->error)
		return;
	memcpy(&entry, entries->bytes + offset, sizeof entry);
	entry.abbreviation = ABBREV_VARIABLE;
	writer_bytes(entries, &entry, sizeof entry);
}
