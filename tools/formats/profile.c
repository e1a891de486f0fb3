/* Turns the records of one of our own profiles into a report's events, one record at a time. */
#include "dwarfgen/formats/profile.h"
#include "runtimes/support/allocate.h"
#include "runtimes/support/parse.h"
#include "tools/code/events.h"
#include "tools/support/progress.h"
#include "tools/support/read-losses.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct reading {
	struct report *report;
	const char *path;
	FILE *file;
	uint64_t offset, size;
	ARRAY(uint64_t) record; /* In words, so that a stack is aligned. */
	ARRAY(struct jitreg_inline) inlines;
	ARRAY(struct jitreg_deopt) points;
	ARRAY(struct jitreg_position) positions;
	uint64_t lost_ticks;
	struct read_losses losses;
	bool has_end, has_unwritten_rest;
};

#define TAKE(in, type) ((const struct type *)reader_take(in, sizeof(struct type)))

static const char *take_string_or_null(struct reader *in)
{
	const char *text = take_string(in);

	return text && *text ? text : NULL;
}

static void take_tables(struct reading *reading, struct reader *in, const struct profile_code *head)
{
	const struct profile_inline *call;
	const struct profile_point *point;
	const struct profile_position *at;

	reading->inlines.count = reading->points.count = reading->positions.count = 0;
	while (reading->inlines.count < head->inline_count && (call = TAKE(in, profile_inline))) {
		const char *name = take_string(in), *file = take_string_or_null(in);

		ARRAY_PUSH(&reading->inlines,
			   (struct jitreg_inline){name, file, call->line, call->parent,
						  call->call_line, call->call_column});
	}
	while (reading->points.count < head->deopt_count && (point = TAKE(in, profile_point)))
		ARRAY_PUSH(&reading->points,
			   (struct jitreg_deopt){point->id, point->offset, point->kind,
						 take_string_or_null(in), point->line,
						 point->column, point->inlined});
	while (reading->positions.count < head->position_count && (at = TAKE(in, profile_position)))
		ARRAY_PUSH(&reading->positions,
			   (struct jitreg_position){at->offset, at->line, at->column, at->inlined});
}

static bool read_code(struct reading *reading, struct reader *in)
{
	const struct profile_code *head = TAKE(in, profile_code);
	const char *name = take_string(in), *file = take_string_or_null(in);
	struct problem problem;

	if (!head)
		return false;
	take_tables(reading, in, head);

	struct jitreg_code code = {
		.start = (const void *)head->start,
		.size = head->size,
		.name = name,
		.kind = head->kind,
		.file = file,
		.line = head->line,
		.inlines = reading->inlines.items,
		.inline_count = reading->inlines.count,
		.deopts = reading->points.items,
		.deopt_count = reading->points.count,
		.positions = reading->positions.items,
		.position_count = reading->positions.count,
	};

	if (!in->failed && report_add_code(reading->report, &code, NULL, &problem) == 0)
		return true;
	/* Its ticks must not go to what was there before. */
	report_remove_code(reading->report, head->start, head->size);
	return false;
}

static bool read_mapping(struct reading *reading, struct reader *in)
{
	const struct profile_mapping *head = TAKE(in, profile_mapping);
	const uint8_t *id = head ? reader_take(in, head->build_id_size) : NULL;
	const char *path = take_string_or_null(in);

	if (!head || in->failed || head->start >= head->end)
		return false;
	report_add_mapping(reading->report,
			   &(struct report_mapping){head->start, head->end, head->file_offset, path,
						    id, head->build_id_size, (time_t)head->time});
	return true;
}

static bool read_sample(struct reading *reading, struct reader *in)
{
	const struct profile_sample *head = TAKE(in, profile_sample);

	if (head)
		report_add_sample(reading->report,
				  &(struct report_sample){
					  .pcs = (const uint64_t *)in->at,
					  .pc_count = reader_left(in) / sizeof(uint64_t),
					  .callers = REPORT_RETURN_ADDRESSES,
					  .thread = head->thread,
					  .ticks = head->ticks,
				  });
	return head;
}

static bool read_deopt(struct reading *reading, struct reader *in)
{
	const struct profile_deopt *head = TAKE(in, profile_deopt);

	if (head)
		report_add_deopt(reading->report,
				 &(struct report_deopt){
					 .code_start = head->start,
					 .id = head->id,
					 .pcs = (const uint64_t *)in->at,
					 .pc_count = reader_left(in) / sizeof(uint64_t),
					 .thread = head->thread,
				 });
	return head;
}

/* False if it is damaged. A type from a later version is skipped. */
static bool read_record(struct reading *reading, uint32_t type, struct reader in)
{
	const struct profile_move *move;
	const struct profile_remove *removal;
	const struct profile_lost *lost;

	switch (type) {
	case PROFILE_CODE:
		return read_code(reading, &in);
	case PROFILE_MAPPING:
		return read_mapping(reading, &in);
	case PROFILE_SAMPLE:
		return read_sample(reading, &in);
	case PROFILE_DEOPT:
		return read_deopt(reading, &in);
	case PROFILE_MOVE:
		if ((move = TAKE(&in, profile_move)))
			report_move_code(reading->report, move->from, move->to);
		break;
	case PROFILE_REMOVE:
		if ((removal = TAKE(&in, profile_remove)))
			report_remove_code(reading->report, removal->start, removal->size);
		break;
	case PROFILE_LOST:
		if ((lost = TAKE(&in, profile_lost)))
			reading->lost_ticks = lost->ticks;
		break;
	case PROFILE_END:
		reading->has_end = true;
		break;
	default:
		break;
	}
	return !in.failed;
}

/* False where no whole record follows. */
static bool read_next(struct reading *reading)
{
	struct profile_record head;

	if (!fread_unlocked(&head, sizeof head, 1, reading->file))
		return false;
	reading->has_unwritten_rest = !head.type && !head.size;
	if (head.size < sizeof head || reading->offset + head.size > reading->size)
		return false;

	size_t rest = head.size - sizeof head;
	uint64_t *words = ARRAY_RESERVE(&reading->record, head.size / sizeof *words + 1);

	memcpy(words, &head, sizeof head);
	if (fread_unlocked(words + 1, 1, rest, reading->file) != rest)
		return false;
	if (!read_record(reading, head.type, reader_over(words, head.size)))
		losses_add(&reading->losses, reading->offset);
	reading->offset += head.size;
	return true;
}

static int read_header(struct reading *reading)
{
	struct profile_header header;

	if (!fread(&header, sizeof header, 1, reading->file))
		return failure("%s is cut short inside its header", reading->path);
	if (header.version != PROFILE_VERSION)
		return failure("%s is a profile of version %u, but this jitreg reads version %d",
			       reading->path, header.version, PROFILE_VERSION);
	if (header.size < sizeof header || header.size > reading->size || !header.interval)
		return failure("the header of %s is damaged", reading->path);
	report_set_interval(reading->report, header.interval);
	reading->offset = header.size;
	fseek(reading->file, header.size, SEEK_SET);
	return EXIT_SUCCESS;
}

static int read_records(struct reading *reading)
{
	enum { RECORDS_BETWEEN_PROGRESS = 1024 };

	for (uint64_t count = 0; read_next(reading); count++)
		if (count % RECORDS_BETWEEN_PROGRESS == 0)
			progress("Reading", reading->path, reading->offset, reading->size);
	if (ferror(reading->file))
		return failure("cannot read %s: %s", reading->path, strerror(errno));
	report_lose_samples(reading->report, reading->lost_ticks);
	losses_warn_of_damage(&reading->losses, reading->path, "at byte", "");
	if (reading->offset < reading->size && !reading->has_unwritten_rest)
		warning("%s is cut short or damaged at byte %" PRIu64 "; this is all before that",
			reading->path, reading->offset);
	else if (!reading->has_end)
		note("%s has no end: its program is running, or did not end by exit()",
		     reading->path);
	return EXIT_SUCCESS;
}

int report_read_profile(struct report *report, int fd, const char *path)
{
	struct reading reading = {.report = report, .path = path};
	struct stat file;

	if (fstat(fd, &file) != 0 || !(reading.file = fdopen(dup(fd), "r")))
		return failure("cannot read %s: %s", path, strerror(errno));
	reading.size = (uint64_t)file.st_size;

	int status = read_header(&reading);

	if (status == EXIT_SUCCESS)
		status = read_records(&reading);
	fclose(reading.file);
	free(reading.record.items);
	free(reading.inlines.items);
	free(reading.points.items);
	free(reading.positions.items);
	return status;
}
