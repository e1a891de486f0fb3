#include "dwarfgen/image/entries/variables.h"

#include "dwarfgen/base/dwarf-names.h"
#include "dwarfgen/image/entries/entry-layout.h"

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
		    const struct jitreg_code *code, const struct jitreg_variable *variable,
		    bool has_namesake)
{
	struct writer *list = &parts[PART_LOCATIONS];
	bool is_basic = variable->type < JITREG_TYPE_DEFINED;
	/* It matters for constants only. */
	uint8_t size = is_basic ? type_shapes[variable->type].size
				: (uint8_t)type_size(code, variable->type);
	struct list_head head = {DW_LLE_base_address, (uintptr_t)code->start};
	struct variable_entry entry = {
		.abbreviation = variable->is_argument ? ABBREV_PARAMETER
				: has_namesake	      ? ABBREV_NAMESAKE
						      : ABBREV_VARIABLE,
		.name = writer_string(&parts[PART_STRINGS], variable->name),
		.type = is_basic ? types->basic[variable->type] : type_entry(types, variable->type),
		.locations = (uint32_t)list->size,
	};

	writer_bytes(&parts[PART_ENTRIES], &entry, sizeof entry);
	writer_bytes(list, &head, sizeof head);
	for (size_t i = 0; i < variable->location_count; i++)
		write_location(list, &variable->locations[i], size);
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
