#include "tools/formats/profile.h"

#include "dwarfgen/formats/profile.h"
#include "dwarfgen/image/description.h"
#include "runtimes/support/intern.h"
#include "runtimes/support/parse.h"
#include "tools/support/progress.h"
#include "tools/support/read-losses.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct reading {
	const struct event_sink *sink;
	const char *path;
	FILE *file;
	uint64_t offset, size;
	ARRAY(uint64_t) record; /* In words, so that a stack is aligned. */
	ARRAY(struct jitreg_inline) inlines;
	ARRAY(struct jitreg_deopt) points;
	ARRAY(struct jitreg_position) positions;
	ARRAY(struct sampled_call) calls, stack;
	struct intern_table texts;
	uint64_t lost_ticks;
	uint32_t source;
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
		const char *name = take_string_or_null(in), *file = take_string_or_null(in);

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

	if (!in->failed && !description_check(HOST_ARCHITECTURE, &code, &problem)) {
		EMIT(reading->sink, EVENT_CODE, .code = &(struct runtime_code){.code = code});
		return true;
	}
	/* Its ticks must not go to what was there before. */
	EMIT(reading->sink, EVENT_REMOVE, .remove = {head->start, head->size});
	return false;
}

static bool read_mapping(struct reading *reading, struct reader *in)
{
	const struct profile_mapping *head = TAKE(in, profile_mapping);
	const uint8_t *id = head ? reader_take(in, head->build_id_size) : NULL;
	const char *path = take_string_or_null(in);

	if (!head || in->failed || head->start >= head->end)
		return false;
	EMIT(reading->sink, EVENT_MAPPING,
	     .mapping = &(struct mapping_event){head->start, head->end, head->file_offset, path, id,
						head->build_id_size, (time_t)head->time});
	return true;
}

static bool read_sample(struct reading *reading, struct reader *in)
{
	const struct profile_sample *head = TAKE(in, profile_sample);

	if (head)
		EMIT(reading->sink, EVENT_SAMPLE,
		     .sample = &(struct sample_event){
			     .pcs = (const uint64_t *)in->at,
			     .pc_count = reader_left(in) / sizeof(uint64_t),
			     .callers = CALLERS_RETURN_ADDRESSES,
			     .thread = head->thread,
			     .ticks = head->ticks,
		     });
	return head;
}

static bool read_thread(struct reading *reading, struct reader *in)
{
	const struct profile_thread *head = TAKE(in, profile_thread);
	const char *name = head ? take_string(in) : NULL;

	if (name)
		EMIT(reading->sink, EVENT_THREAD, .thread = {head->thread, name});
	return name;
}

/* A damaged one keeps its number. */
static bool read_call(struct reading *reading, struct reader *in)
{
	const struct profile_call *head = TAKE(in, profile_call);
	const char *name = intern_string(&reading->texts, take_string_or_null(in));
	const char *file = intern_string(&reading->texts, take_string_or_null(in));
	bool is_whole = head && !in->failed && head->kind <= JITREG_KIND_WASM;

	ARRAY_PUSH(&reading->calls,
		   !is_whole ? (struct sampled_call){0}
			     : (struct sampled_call){name, file, head->line, head->column,
						     head->declared_line, head->declared_column,
						     head->kind, head->flags & PROFILE_CALL_NATIVE,
						     head->flags & PROFILE_CALL_INLINED});
	return is_whole;
}

static bool read_named_sample(struct reading *reading, struct reader *in)
{
	const struct profile_sample *head = TAKE(in, profile_sample);

	for (reading->stack.count = 0; head && reader_left(in);) {
		uint32_t number = reader_u32(in);

		if (in->failed || number >= reading->calls.count)
			return false;
		ARRAY_PUSH(&reading->stack, reading->calls.items[number]);
	}
	if (head)
		EMIT(reading->sink, EVENT_SAMPLE,
		     .sample = &(struct sample_event){.calls = reading->stack.items,
						      .call_count = reading->stack.count,
						      .thread = head->thread,
						      .ticks = head->ticks});
	return head;
}

static bool read_deopt(struct reading *reading, struct reader *in)
{
	const struct profile_deopt *head = TAKE(in, profile_deopt);

	if (head)
		EMIT(reading->sink, EVENT_DEOPT,
		     .deopt = &(struct taken_deopt){
			     .code_start = head->start,
			     .id = head->id,
			     .pcs = (const uint64_t *)in->at,
			     .pc_count = reader_left(in) / sizeof(uint64_t),
			     .thread = head->thread,
		     });
	return head;
}

static bool read_deopt_count(struct reading *reading, struct reader *in)
{
	const struct profile_deopt_count *record = TAKE(in, profile_deopt_count);

	if (!record || !record->count)
		return false;
	EMIT(reading->sink, EVENT_DEOPT,
	     .deopt = &(struct taken_deopt){
		     .code_start = record->start, .id = record->id, .count = record->count});
	return true;
}

static bool read_lost(struct reading *reading, struct reader *in)
{
	reader_take(in, sizeof(struct profile_record));

	uint64_t ticks = reader_u64(in);

	if (in->failed)
		return false;
	reading->lost_ticks = ticks;
	reading->source = reader_left(in) ? reader_u32(in) : 0;
	return true;
}

/* False if it is damaged. A type from a later version is skipped. */
static bool read_record(struct reading *reading, uint32_t type, struct reader in)
{
	const struct profile_move *move;
	const struct profile_remove *removal;

	switch (type) {
	case PROFILE_CODE:
		return read_code(reading, &in);
	case PROFILE_MAPPING:
		return read_mapping(reading, &in);
	case PROFILE_SAMPLE:
		return read_sample(reading, &in);
	case PROFILE_THREAD:
		return read_thread(reading, &in);
	case PROFILE_CALL:
		return read_call(reading, &in);
	case PROFILE_NAMED_SAMPLE:
		return read_named_sample(reading, &in);
	case PROFILE_DEOPT:
		return read_deopt(reading, &in);
	case PROFILE_DEOPT_COUNT:
		return read_deopt_count(reading, &in);
	case PROFILE_LOST:
		return read_lost(reading, &in);
	case PROFILE_MOVE:
		if ((move = TAKE(&in, profile_move)))
			EMIT(reading->sink, EVENT_MOVE, .move = {move->from, move->to});
		break;
	case PROFILE_REMOVE:
		if ((removal = TAKE(&in, profile_remove)))
			EMIT(reading->sink, EVENT_REMOVE,
			     .remove = {removal->start, removal->size});
		break;
	case PROFILE_END:
		reading->has_end = true;
		break;
	default:
		break;
	}
	return !in.failed;
}

/* Version 1 sets room aside, and leaves it as zeros if its program is killed. */
static bool has_only_zeros_left(FILE *file)
{
	int byte;

	while (!(byte = getc_unlocked(file)))
		continue;
	return byte == EOF;
}

/* False where no whole record follows. */
static bool read_next(struct reading *reading)
{
	struct profile_record head;

	if (!fread_unlocked(&head, sizeof head, 1, reading->file))
		return false;
	reading->has_unwritten_rest =
		!head.type && !head.size && has_only_zeros_left(reading->file);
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
	if (header.version < PROFILE_FIRST_VERSION || header.version > PROFILE_VERSION)
		return failure("%s is a profile of version %u, but this jitreg reads %d to %d",
			       reading->path, header.version, PROFILE_FIRST_VERSION,
			       PROFILE_VERSION);
	if (header.size < sizeof header || header.size > reading->size || !header.interval)
		return failure("the header of %s is damaged", reading->path);
	EMIT(reading->sink, EVENT_INTERVAL, .interval = header.interval);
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
	EMIT(reading->sink, EVENT_LOSS, .lost_count = reading->lost_ticks);
	if (reading->lost_ticks && reading->source == PROFILE_SOURCE_SIGNALS)
		note("%s was made without perf events, so it has only the threads that called "
		     "libjitreg; kernel.perf_event_paranoid=2 allows them",
		     reading->path);
	losses_warn_of_damage(&reading->losses, reading->path, "at byte", "");
	if (reading->offset < reading->size && !reading->has_unwritten_rest)
		warning("%s is cut short or damaged at byte %" PRIu64 "; this is all before that",
			reading->path, reading->offset);
	else if (!reading->has_end)
		note("%s has no end: its program is running, or did not end by exit()",
		     reading->path);
	return EXIT_SUCCESS;
}

int profile_read(int fd, const char *path, const struct event_sink *sink)
{
	struct reading reading = {.sink = sink, .path = path};
	struct stat file;

	if (fstat(fd, &file) != 0 || !(reading.file = fdopen(dup(fd), "r")))
		return failure("cannot read %s: %s", path, strerror(errno));
	reading.size = (uint64_t)file.st_size;

	int status = read_header(&reading);

	if (status == EXIT_SUCCESS)
		status = read_records(&reading);
	fclose(reading.file);
	free(reading.record.items);
	free(reading.calls.items);
	free(reading.stack.items);
	intern_deinit(&reading.texts);
	free(reading.inlines.items);
	free(reading.points.items);
	free(reading.positions.items);
	return status;
}
