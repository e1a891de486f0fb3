#include "tools/formats/jitdump.h"

#include "dwarfgen/formats/jitdump.h"
#include "runtimes/support/parse.h"
#include "tools/formats/jitdump-lines.h"
#include "tools/formats/labels.h"
#include "tools/support/progress.h"
#include "tools/support/read-losses.h"
#include "tools/target/elf-facts.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEWEST_VERSION = 2 };

#define V8_PADDING 0xdeadbeef

struct record_body {
	ARRAY(uint8_t) bytes;
};

struct jitdump {
	const struct runtime_handler *handler;
	const char *path;
	bool is_from_v8;
	struct record_body debug, unwinding, other;
	struct record_body load; /* It is held back, in case a move corrects it. */
	uint64_t load_number, record_count, latest_time;
	struct read_losses losses;
	struct jitdump_lines lines;
};

static struct reader body_reader(const struct record_body *body)
{
	return reader_over(body->bytes.items, body->bytes.count);
}

/* Fills in a record's struct, all but its struct jitdump_record. */
static bool take_fields(struct reader *in, void *record, size_t size)
{
	enum { HEADER_SIZE = sizeof(struct jitdump_record) };
	const uint8_t *bytes = reader_take(in, size - HEADER_SIZE);

	if (bytes)
		memcpy((uint8_t *)record + HEADER_SIZE, bytes, size - HEADER_SIZE);
	return bytes != NULL;
}

/* Whatever the specification says, .eh_frame comes first, and .eh_frame_hdr after it. */
static bool add_unwinding(struct jitreg_code *code, struct reader in)
{
	struct jitdump_unwinding_info info;

	if (!take_fields(&in, &info, sizeof info) || info.size > reader_left(&in) ||
	    info.header_size > info.size)
		return false;
	if (info.size > info.header_size) {
		code->unwind = JITREG_UNWIND_EH_FRAME;
		code->eh_frame = in.at;
		code->eh_frame_size = info.size - info.header_size;
		code->eh_frame_address = (uintptr_t)code->start + align_up(code->size, 8);
	}
	return true;
}

/* Returns false for a damaged record. Code with no size is left out. */
static bool describe_load(struct jitdump *dump, struct runtime_code *code)
{
	struct reader in = body_reader(&dump->load);
	struct jitdump_load load;

	if (!take_fields(&in, &load, sizeof load))
		return false;

	char *label = (char *)take_string(&in);
	const uint8_t *bytes = reader_take(&in, load.size);

	if (in.failed || !is_code_range(load.start, load.size))
		return !in.failed && !load.size;
	/* V8 writes a name whole, even if it has a zero byte. Nothing follows its code. */
	if (dump->is_from_v8)
		bytes = in.end - load.size;
	/* CPython 3.15 writes a marker in place of the code, so that perf tells the copies apart.
	 */
	if (describe_labelled_code(code, load.start, load.size, label) != PRODUCER_CPYTHON)
		code->code.bytes = bytes;
	code->keeps_frame_pointer |= dump->is_from_v8;
	code->has_rough_rules = dump->is_from_v8;

	bool is_whole = !dump->unwinding.bytes.count ||
			add_unwinding(&code->code, body_reader(&dump->unwinding));

	if (dump->debug.bytes.count)
		is_whole &= jitdump_lines_add(&dump->lines, &code->code, body_reader(&dump->debug),
					      dump->is_from_v8);
	return is_whole;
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

/* move is the record after the load, or NULL. Returns whether that has been used up. */
static bool hand_over_load(struct jitdump *dump, const struct jitdump_move *move)
{
	struct runtime_code code = {0};

	if (!dump->load_number)
		return false;
	if (!describe_load(dump, &code))
		losses_add(&dump->losses, dump->load_number);

	bool is_corrected = move && correct_load(&code.code, move);

	if (code.code.size)
		dump->handler->code(dump->handler->context, &code);
	dump->load_number = dump->debug.bytes.count = dump->unwinding.bytes.count = 0;
	return is_corrected;
}

static void read_move(struct jitdump *dump, uint64_t number)
{
	struct reader in = body_reader(&dump->other);
	struct jitdump_move move;

	if (!take_fields(&in, &move, sizeof move))
		losses_add(&dump->losses, number);
	else if (!hand_over_load(dump, &move) && dump->handler->move)
		dump->handler->move(dump->handler->context, move.from, move.to);
}

/* False if the file ends first. */
static bool read_record(struct jitdump *dump, FILE *in, const struct jitdump_record *header,
			uint64_t number)
{
	struct record_body *body = header->type == JIT_CODE_LOAD	     ? &dump->load
				   : header->type == JIT_CODE_DEBUG_INFO     ? &dump->debug
				   : header->type == JIT_CODE_UNWINDING_INFO ? &dump->unwinding
									     : &dump->other;
	size_t size = header->size - sizeof *header;

	if (body != &dump->other)
		hand_over_load(dump, NULL);
	body->bytes.count = 0;
	ARRAY_RESERVE(&body->bytes, size + 1);
	if (fread(body->bytes.items, 1, size, in) != size)
		return false;
	body->bytes.count = size;
	if (header->type == JIT_CODE_LOAD)
		dump->load_number = number;
	if (header->type == JIT_CODE_MOVE)
		read_move(dump, number);
	return true;
}

/* Returns the size of the whole records, or size if they end in the zeros of a mapped file. */
static uint64_t read_records(struct jitdump *dump, FILE *in, uint64_t done, uint64_t size)
{
	struct jitdump_record header;

	while (done < size && fread(&header, sizeof header, 1, in) == 1) {
		if (!header.size)
			return size;
		if (header.size < sizeof header || header.size > size - done ||
		    !read_record(dump, in, &header, dump->record_count + 1))
			break;
		dump->record_count++;
		dump->latest_time = header.time;
		progress("Reading", dump->path, done += header.size, size);
	}
	return done;
}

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

/* Reads on in the buffer, if that is what follows the cut record at offset. */
static bool read_unwritten(struct jitdump *dump, int fd, uint64_t offset, size_t cut_size,
			   const struct unwritten_bytes *buffer)
{
	size_t size = cut_size + buffer->size;
	uint8_t *joined = reallocate(NULL, size, 1);

	memcpy(joined + cut_size, buffer->bytes, buffer->size);

	bool follows = pread(fd, joined, cut_size, (off_t)offset) == (ssize_t)cut_size &&
		       are_next_records(dump, reader_over(joined, size));

	if (follows) {
		FILE *in = fmemopen(joined, size, "r");

		if (!in)
			out_of_memory();
		read_records(dump, in, 0, size);
		fclose(in);
	}
	free(joined);
	return follows;
}

static int read_all(struct jitdump *dump, FILE *in, uint64_t start,
		    const struct stdio_buffers *unwritten)
{
	enum { MOST_CUT_SIZE = 16 << 20 };
	struct stat file = {0};

	fstat(fileno(in), &file);

	uint64_t done = read_records(dump, in, start, file.st_size), cut_size = file.st_size - done;
	bool is_mended = false;

	if (ferror(in))
		return failure("cannot read %s: %s", dump->path, strerror(errno));
	for (size_t i = 0; unwritten && i < unwritten->list.count; i++)
		if (!is_mended && cut_size <= MOST_CUT_SIZE)
			is_mended = read_unwritten(dump, fileno(in), done, cut_size,
						   &unwritten->list.items[i]);
	hand_over_load(dump, NULL);
	losses_warn(&dump->losses, dump->path, "record",
		    cut_size && !is_mended ? dump->record_count + 1 : 0);
	return EXIT_SUCCESS;
}

pid_t jitdump_pid(int fd)
{
	struct jitdump_header header;

	return pread(fd, &header, sizeof header, 0) == sizeof header ? (pid_t)header.pid : 0;
}

static int read_stream(FILE *in, const char *path, const struct stdio_buffers *unwritten,
		       const struct runtime_handler *handler)
{
	struct jitdump_header header;

	if (fread(&header, sizeof header, 1, in) != 1 || header.size < sizeof header ||
	    fseek(in, header.size, SEEK_SET) != 0)
		return failure("%s is cut short or damaged in its header", path);
	if (header.version > NEWEST_VERSION)
		return failure("%s is a jitdump of version %u, and this jitreg reads up to %d",
			       path, header.version, NEWEST_VERSION);
	if (!architecture_of(header.elf_machine))
		return failure("%s is for ELF machine %u, which is neither x86-64 nor aarch64",
			       path, header.elf_machine);
	if (handler->target)
		handler->target(handler->context, architecture_of(header.elf_machine));

	struct jitdump dump = {
		.handler = handler, .path = path, .is_from_v8 = header.padding == V8_PADDING};
	int status = read_all(&dump, in, header.size, unwritten);

	free(dump.load.bytes.items);
	free(dump.other.bytes.items);
	free(dump.debug.bytes.items);
	free(dump.unwinding.bytes.items);
	jitdump_lines_deinit(&dump.lines);
	return status;
}

int jitdump_read(int fd, const char *path, const struct stdio_buffers *unwritten,
		 const struct runtime_handler *handler)
{
	FILE *in = fdopen(dup(fd), "r");

	if (!in)
		return failure("cannot read %s: %s", path, strerror(errno));

	int status = read_stream(in, path, unwritten, handler);

	fclose(in);
	return status;
}
