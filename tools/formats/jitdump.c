#include "tools/formats/jitdump.h"

#include "runtimes/dialects/dump.h"
#include "tools/support/progress.h"
#include "tools/support/read-losses.h"
#include "tools/target/elf-facts.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEWEST_VERSION = 2, MOST_CUT_SIZE = 16 << 20 };

struct jitdump {
	const struct event_sink *sink;
	const char *path;
	const struct stdio_buffers *unwritten; /* NULL once it has been searched. */
	FILE *in;			       /* The file, and then the rest. */
	uint8_t *rest;			       /* The file's cut record, and what continues it. */
	uint64_t offset, size;		       /* Of the next record, and of in. */
	struct jitdump_record next;	       /* Its size is 0 at the end. */
	struct dump_describer describer;
	struct record_body load, other;
	uint64_t record_count, latest_time;
	struct read_losses losses;
	bool is_cut, has_failed;
};

/* Whether the bytes are whole records, none of them older than the one before. */
static bool are_next_records(const struct jitdump *dump, struct reader in)
{
	struct jitdump_record header = {.time = dump->latest_time};

	while (reader_left(&in) >= sizeof header) {
		uint64_t previous_time = header.time;

		memcpy(&header, in.at, sizeof header);
		if (header.size < sizeof header || header.type > JIT_CODE_UNWINDING_INFO ||
		    header.time < previous_time)
			return false;
		reader_take(&in, header.size);
	}
	return !in.failed && !reader_left(&in);
}

/* Goes on in the buffer, if that is what follows the file's cut record or its end. */
static bool continue_in(struct jitdump *dump, const struct unwritten_bytes *buffer)
{
	size_t cut_size = dump->size - dump->offset, size = cut_size + buffer->size;
	uint8_t *rest = reallocate(NULL, size, 1);

	memcpy(rest + cut_size, buffer->bytes, buffer->size);
	if (pread(fileno(dump->in), rest, cut_size, (off_t)dump->offset) != (ssize_t)cut_size ||
	    !are_next_records(dump, reader_over(rest, size))) {
		free(rest);
		return false;
	}
	fclose(dump->in);
	if (!(dump->in = fmemopen(rest, size, "r")))
		out_of_memory();
	dump->rest = rest;
	dump->offset = 0;
	dump->size = size;
	return true;
}

static bool continue_in_unwritten(struct jitdump *dump)
{
	const struct stdio_buffers *unwritten = dump->unwritten;

	dump->unwritten = NULL;
	for (size_t i = 0; unwritten && i < unwritten->list.count; i++)
		if (dump->size - dump->offset <= MOST_CUT_SIZE &&
		    continue_in(dump, &unwritten->list.items[i]))
			return true;
	return false;
}

static bool is_load(const uint8_t *bytes, uint64_t size_left)
{
	struct jitdump_load load;

	memcpy(&load, bytes, sizeof load);
	return load.record.type == JIT_CODE_LOAD && load.record.size > sizeof load &&
	       load.record.size <= size_left && load.vma == load.start &&
	       is_code_range(load.start, load.size) && load.size < load.record.size - sizeof load;
}

/* Zeros end a file that its writer has mapped. They are damage if a load comes after them. */
static bool skip_zeros(struct jitdump *dump)
{
	enum { CHUNK_SIZE = 1 << 16, LOAD_SIZE = sizeof(struct jitdump_load) };
	uint8_t chunk[CHUNK_SIZE];
	ssize_t got;

	for (uint64_t at = dump->offset;
	     (got = pread(fileno(dump->in), chunk, sizeof chunk, (off_t)at)) >= LOAD_SIZE;
	     at += got - LOAD_SIZE + 1) {
		bool is_blank = !chunk[0] && memcmp(chunk, chunk + 1, got - 1) == 0;

		for (ssize_t i = 0; !is_blank && i + LOAD_SIZE <= got; i++) {
			if (at + i < dump->size && is_load(chunk + i, dump->size - at - i)) {
				dump->offset = at + i;
				return fseek(dump->in, (long)dump->offset, SEEK_SET) == 0;
			}
		}
	}
	return false;
}

/* Returns whether the record before may end in damage. */
static bool read_header(struct jitdump *dump)
{
	struct jitdump_record *next = &dump->next;
	bool follows_damage = false;

	for (;;) {
		bool is_there = dump->size - dump->offset >= sizeof *next &&
				fread_unlocked(next, sizeof *next, 1, dump->in);

		if (is_there && next->size >= sizeof *next &&
		    next->size <= dump->size - dump->offset)
			return follows_damage;
		if (is_there && !next->size) {
			if (!skip_zeros(dump))
				break;
			losses_add(&dump->losses, ++dump->record_count);
			follows_damage = true;
		} else if (ferror(dump->in) || !continue_in_unwritten(dump)) {
			dump->is_cut = dump->offset < dump->size;
			break;
		}
	}
	next->size = 0;
	return follows_damage;
}

/* Moves on to the next header. False if the body cannot be trusted. */
static bool read_body(struct jitdump *dump, struct record_body *body)
{
	size_t size = dump->next.size - sizeof dump->next;

	body->bytes.count = 0;
	ARRAY_RESERVE(&body->bytes, size + 1);
	if (fread_unlocked(body->bytes.items, 1, size, dump->in) != size) {
		dump->is_cut = true;
		dump->next.size = 0;
		return false;
	}
	body->bytes.count = size;
	dump->record_count++;
	dump->latest_time = dump->next.time;
	progress("Reading", dump->path, dump->offset += dump->next.size, dump->size);
	return !read_header(dump) || (size && body->bytes.items[size - 1]);
}

/* libjitreg loads some code with a tag behind it, and then moves it to its true place and size. */
static bool correct_load(struct jitreg_code *code, const struct jitdump_move *move)
{
	if (move->from != (uintptr_t)code->start || move->size >= code->size ||
	    !is_code_range(move->to, move->size))
		return false;
	code->start = (const void *)(uintptr_t)move->to;
	code->size = move->size;
	code->eh_frame_address += move->to - move->from;
	while (code->position_count &&
	       code->positions[code->position_count - 1].offset >= code->size)
		code->position_count--;
	return true;
}

static bool take_move(struct jitdump *dump, struct jitdump_move *move)
{
	uint64_t number = dump->record_count + 1;

	if (!read_body(dump, &dump->other))
		return false;

	struct reader in = body_reader(&dump->other);

	if (!dump_take_fields(&in, move, sizeof *move))
		losses_add(&dump->losses, number);
	return !in.failed;
}

static void read_load(struct jitdump *dump)
{
	uint64_t number = dump->record_count + 1, time = dump->next.time;
	struct runtime_code code;
	struct jitdump_move move;

	if (!read_body(dump, &dump->load))
		return;
	if (!dump_describe_load(&dump->describer, &dump->load, &code))
		losses_add(&dump->losses, number);

	bool has_move = dump->next.size && dump->next.type == JIT_CODE_MOVE &&
			take_move(dump, &move) && !correct_load(&code.code, &move);

	if (code.code.size)
		EMIT(dump->sink, EVENT_CODE, time, .code = &code);
	if (has_move)
		EMIT(dump->sink, EVENT_MOVE, dump->latest_time, .move = {move.from, move.to});
}

static void read_other(struct jitdump *dump)
{
	uint64_t number = dump->record_count + 1;
	uint32_t type = dump->next.type;

	if (!read_body(dump, &dump->other))
		return;
	if ((type == JIT_CODE_DEBUG_INFO && !dump_take_debug(&dump->describer, &dump->other)) ||
	    (type == JIT_CODE_UNWINDING_INFO &&
	     !dump_take_unwinding(&dump->describer, &dump->other)))
		losses_add(&dump->losses, number);
}

void jitdump_read_until(struct jitdump *dump, uint64_t time)
{
	struct jitdump_move move;

	while (dump->next.size && dump->next.time <= time) {
		if (dump->next.type == JIT_CODE_LOAD)
			read_load(dump);
		else if (dump->next.type != JIT_CODE_MOVE)
			read_other(dump);
		else if (take_move(dump, &move))
			EMIT(dump->sink, EVENT_MOVE, dump->latest_time,
			     .move = {move.from, move.to});
	}
}

pid_t jitdump_pid(int fd)
{
	struct jitdump_header header;

	return pread(fd, &header, sizeof header, 0) == sizeof header ? (pid_t)header.pid : 0;
}

static int read_file_header(int fd, const char *path, struct jitdump_header *header, uint64_t *size)
{
	struct stat file = {0};

	fstat(fd, &file);
	*size = file.st_size;
	if (pread(fd, header, sizeof *header, 0) != sizeof *header ||
	    header->size < sizeof *header || header->size > *size)
		return failure("%s is cut short or damaged in its header", path);
	if (header->version > NEWEST_VERSION)
		return failure("%s is a jitdump of version %u, and this jitreg reads up to %d",
			       path, header->version, NEWEST_VERSION);
	if (!architecture_of(header->elf_machine))
		return failure("%s is for ELF machine %u, which jitreg does not support", path,
			       header->elf_machine);
	return EXIT_SUCCESS;
}

struct jitdump *jitdump_open(int fd, const char *path, const struct stdio_buffers *unwritten,
			     const struct event_sink *sink)
{
	struct jitdump_header header;
	uint64_t size;

	if (read_file_header(fd, path, &header, &size) != EXIT_SUCCESS)
		return NULL;

	FILE *in = fdopen(dup(fd), "r");

	if (!in) {
		failure("cannot read %s: %s", path, strerror(errno));
		return NULL;
	}

	struct jitdump *dump = allocate(1, sizeof *dump);

	*dump = (struct jitdump){sink, path, unwritten, in, .offset = header.size, .size = size};
	dump_describer_init(&dump->describer, &header);
	EMIT(sink, EVENT_TARGET, .target = architecture_of(header.elf_machine));
	fseek(in, header.size, SEEK_SET);
	read_header(dump);
	return dump;
}

int jitdump_close(struct jitdump *dump)
{
	int status = EXIT_SUCCESS;

	if (ferror(dump->in))
		status = failure("cannot read %s: %s", dump->path, strerror(errno));
	else
		losses_warn(&dump->losses, dump->path, "record",
			    dump->is_cut ? dump->record_count + 1 : 0);
	fclose(dump->in);
	dump_describer_deinit(&dump->describer);
	free(dump->load.bytes.items);
	free(dump->other.bytes.items);
	free(dump->rest);
	free(dump);
	return status;
}

int jitdump_read(int fd, const char *path, const struct stdio_buffers *unwritten,
		 const struct event_sink *sink)
{
	struct jitdump *dump = jitdump_open(fd, path, unwritten, sink);

	if (!dump)
		return EXIT_FAILURE;
	jitdump_read_until(dump, UINT64_MAX);
	return jitdump_close(dump);
}
