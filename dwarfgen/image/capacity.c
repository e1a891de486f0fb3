#include "dwarfgen/image/capacity.h"

#include "dwarfgen/image/abbreviations.h"
#include "dwarfgen/image/deopt-section.h"

enum {
	/* Its entry in the line table, and up to four buckets. */
	BYTES_PER_FILE = sizeof(struct file_name) + sizeof(uint32_t) + 4 * sizeof(uint16_t),
};

static void measure_file(struct capacity_meter *meter, const struct file_name *name)
{
	if (name == meter->latest_file)
		return;
	meter->latest_file = name;

	const struct file_name **recent =
		&meter->recent_files[file_name_hash(name) % COUNT_OF(meter->recent_files)];

	if (*recent && file_names_equal(*recent, name))
		return;
	*recent = name;
	meter->total.files++;
	meter->total.file_bytes += name->size;
}

void capacity_measure(struct capacity_meter *meter, const struct function *function)
{
	const struct function_note *note = function_note(function);

	meter->total.functions++;
	meter->total.dialect = max_u64(meter->total.dialect, note->dialect);
	FOR_EACH_PART (part)
		meter->total.parts[part] += function_part_size(function, part);
	for (uint32_t id = 0; id <= note->inline_count; id++)
		if (note_file(note, id) != NO_FILE)
			measure_file(meter, &function->files[note_file(note, id)]);
}

static uint64_t dialect_bytes(enum dialect dialect)
{
	return abbreviations_size[dialect] - abbreviations_size[DIALECT_BASIC];
}

uint64_t capacity_bytes(const struct capacity *capacity)
{
	uint64_t bytes = capacity->functions * BYTES_PER_FUNCTION +
			 capacity->files * BYTES_PER_FILE + capacity->file_bytes +
			 dialect_bytes(capacity->dialect);

	FOR_EACH_PART (part)
		bytes += capacity->parts[part];
	return bytes;
}

void capacity_add_spare(struct capacity *capacity, const struct capacity *model, uint64_t bytes)
{
	/* Room for a few more files, since they come in steps rather than in proportion. */
	enum { BYTES_PER_EXTRA_FILE = 16 << 10, TYPICAL_FILE_SIZE = 64, SCALE_BITS = 16 };
	uint64_t extra_files = bytes / BYTES_PER_EXTRA_FILE;

	bytes -= extra_files * (BYTES_PER_FILE + TYPICAL_FILE_SIZE);
	/* Or the next function like the model's would leave all that room unused. */
	if (model->dialect > capacity->dialect && bytes > dialect_bytes(model->dialect)) {
		bytes -= dialect_bytes(model->dialect);
		capacity->dialect = model->dialect;
	}

	uint64_t scale = (bytes << SCALE_BITS) / capacity_bytes(model);

	capacity->functions += model->functions * scale >> SCALE_BITS;
	capacity->files += extra_files + (model->files * scale >> SCALE_BITS);
	capacity->file_bytes +=
		extra_files * TYPICAL_FILE_SIZE + (model->file_bytes * scale >> SCALE_BITS);
	FOR_EACH_PART (part)
		capacity->parts[part] += model->parts[part] * scale >> SCALE_BITS;
}
