#include "tools/native/line-files.h"

#include "tools/native/libdwarf-versions.h"

struct line_files line_files_of(struct reader table)
{
	/* The instruction length, operations, is_stmt, line base and line range. */
	enum { FIELDS_BEFORE_OPCODE_BASE = 5 };
	uint64_t length = reader_u32(&table);
	size_t offset_size = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
	struct reader in = reader_part(&table, length == UINT32_MAX ? reader_u64(&table) : length);

	if (reader_u16(&in) != 5)
		return (struct line_files){0};
	reader_u16(&in); /* The sizes of an address and of a segment. */

	struct reader header = reader_part(&in, reader_unsigned(&in, offset_size));

	reader_take(&header, FIELDS_BEFORE_OPCODE_BASE);
	return (struct line_files){in, reader_part(&header, reader_u8(&header) - 1U), false};
}

bool next_row_has_first_file(struct line_files *files)
{
	struct reader *in = &files->program;

	while (reader_left(in)) {
		uint8_t opcode = reader_u8(in);

		if (opcode > reader_left(&files->operand_counts) || opcode == DW_LNS_copy)
			return !files->is_set;
		if (!opcode) {
			struct reader extended = reader_part(in, reader_uleb(in));

			if (reader_u8(&extended) != DW_LNE_end_sequence)
				continue;
			files->is_set = false;
			return false;
		}
		files->is_set |= opcode == DW_LNS_set_file;
		if (opcode == DW_LNS_fixed_advance_pc)
			reader_u16(in);
		else
			for (unsigned i = files->operand_counts.at[opcode - 1]; i; i--)
				reader_uleb(in);
	}
	return false;
}
