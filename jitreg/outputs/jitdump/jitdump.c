/* JITREG_OUTPUT_JITDUMP: jit-PID.dump, from which perf inject makes a library of each function.
 *
 * The records of one change are appended together. Removals need no
 * record, and moves are loads, since a move record loses the unwind rules. */
#include "dwarfgen/formats/jitdump.h"
#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/image/lines.h"
#include "jitreg/base/safe-read.h"
#include "jitreg/outputs/file.h"
#include "jitreg/outputs/jitdump/frames.h"
#include "jitreg/outputs/jitdump/identical-code.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/outputs/thread.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* No code runs up there. */
#define NOWHERE (UINT64_C(1) << 62)

static struct {
	struct output_file file;
	void *marker; /* perf finds the file by an executable mapping. */
	struct writer records, code;
	struct seen_code seen;
	uint64_t time, load_count;
	uint32_t pid;
} dump;

/* perf sorts by time, and the later of two mappings wins. */
static void advance_time(void)
{
	dump.time = max_u64(dump.time + 1, read_clock(CLOCK_MONOTONIC));
}

/* Fills in the fixed part of the record at that offset, whose rest has been written. */
static void end_record(size_t offset, enum jitdump_type type, void *head, size_t head_size)
{
	*(struct jitdump_record *)head =
		(struct jitdump_record){type, (uint32_t)(dump.records.size - offset), dump.time};
	if (!dump.records.error)
		memcpy(dump.records.bytes + offset, head, head_size);
}

static size_t begin_record(size_t head_size)
{
	size_t offset = dump.records.size;

	writer_extend(&dump.records, head_size);
	return offset;
}

static int refuse_buffer(const struct writer *buffer, struct problem *problem)
{
	return buffer->error == E2BIG
		       ? refuse(problem, E2BIG, "a function's records are past the limit of 1 GiB")
		       : refuse_no_memory(problem);
}

static int flush(struct problem *problem)
{
	if (dump.records.error)
		return refuse_buffer(&dump.records, problem);

	int result = dump.records.size
			     ? output_file_append(&dump.file, dump.records.bytes, dump.records.size)
			     : 0;

	output_batch_empty(&dump.records);
	output_batch_empty(&dump.code);
	return result ? output_file_refuse(&dump.file, result, problem) : 0;
}

struct line_writer {
	struct jitdump_debug_info info;
	const char *file;
	size_t file_size;
	uint32_t line;
	uint64_t hash;
};

static void use_file(struct line_writer *lines, const char *file)
{
	lines->file = file;
	lines->file_size = strnlen(file, PATH_MAX);
	lines->hash = hash_bytes(lines->hash, file, lines->file_size);
}

static inline void write_line(struct line_writer *lines, uint32_t offset)
{
	struct jitdump_line *entry =
		writer_extend(&dump.records, sizeof *entry + lines->file_size + 1);

	if (!entry)
		return;
	*entry = (struct jitdump_line){lines->info.start + offset, lines->line, 0};
	*(char *)mempcpy(entry + 1, lines->file, lines->file_size) = '\0';
	lines->hash = hash_word(lines->hash, (uint64_t)offset << 32 | lines->line);
	lines->info.line_count++;
}

/* Writes nothing for code without a source. Returns a hash of the lines. */
static uint64_t write_lines(const struct function *function, uint64_t start)
{
	const struct function_note *note = function_note(function);
	struct line_writer lines = {.info.start = start};
	size_t offset = begin_record(sizeof lines.info);
	struct line_cursor cursor = lines_of(function);

	for (struct jitreg_position at; lines_next(&cursor, &at);) {
		const char *file = function_file(function, note_file(note, at.inlined));
		uint32_t line = file ? at.line : 0;

		if (line == lines.line && (!line || file == lines.file))
			continue;
		if (line && file != lines.file)
			use_file(&lines, file);
		lines.line = line;
		write_line(&lines, at.offset);
	}
	if (!lines.file) {
		dump.records.size = offset;
		return 0;
	}
	/* perf ends the table at its last entry. */
	write_line(&lines, function->size);
	end_record(offset, JIT_CODE_DEBUG_INFO, &lines.info, sizeof lines.info);
	return lines.hash;
}

static bool has_neighbour_below(const struct function *function, uint64_t offset)
{
	struct function behind = {.start = function_end(function),
				  .size = (uint32_t)(offset - function->size)};
	uint64_t storage[32];
	struct writer spans;

	writer_init(&spans, storage, sizeof storage);
	outputs_list_overlaps(&spans, &behind, 1);
	writer_deinit(&spans);
	return spans.size;
}

/* perf maps the rules over whatever follows the code, which would give a neighbour no name. */
static void write_unwinding(const struct function *function, uint64_t code_size)
{
	struct jitdump_unwinding_info info = {0};
	size_t offset = begin_record(sizeof info);

	info.header_size = jitdump_write_frames(&dump.records, function, code_size);
	info.size = dump.records.size - offset - sizeof info;
	if (!has_neighbour_below(function, jitdump_frames_offset(code_size) + info.size))
		info.mapped_size = info.size;
	end_record(offset, JIT_CODE_UNWINDING_INFO, &info, sizeof info);
}

/* Code that cannot be read keeps its name, with zeros for instructions. */
static void copy_code(const uint8_t *bytes, size_t size)
{
	uint8_t *copy = writer_room(&dump.code, size + JITDUMP_TAG_SIZE);

	for (size_t done = 0, part; copy && done < size; done += part) {
		part = min_u64(size - done,
			       SMALLEST_PAGE - (uintptr_t)(bytes + done) % SMALLEST_PAGE);
		if (memory_is_readable((uintptr_t)(bytes + done), part))
			memcpy(copy + done, bytes + done, part);
		else
			memset(copy + done, 0, part);
	}
}

static void write_load(const struct function *function, uint64_t start, uint64_t size)
{
	struct jitdump_load load = {
		.pid = dump.pid, .thread = (uint32_t)own_thread_id(), .size = size};
	size_t offset = begin_record(sizeof load);

	load.vma = load.start = start;
	load.index = dump.load_count;
	writer_string(&dump.records, function_name(function));
	writer_bytes(&dump.records, dump.code.bytes, size);
	end_record(offset, JIT_CODE_LOAD, &load, sizeof load);
}

static void write_move(const struct function *function, uint64_t from)
{
	struct jitdump_move move = {
		.pid = dump.pid, .thread = (uint32_t)own_thread_id(), .from = from};

	move.vma = move.to = function->start;
	move.size = function->size;
	move.index = dump.load_count;
	dump.time++;
	end_record(begin_record(sizeof move), JIT_CODE_MOVE, &move, sizeof move);
}

/* Returns a hash of its name and lines. */
static uint64_t write_function(const struct function *function, uint64_t start, uint64_t size)
{
	uint64_t hash = write_lines(function, start);

	if (function_part_size(function, PART_FRAMES))
		write_unwinding(function, size);
	write_load(function, start, size);
	return hash_string(hash, function_name(function));
}

/* Such code is loaded with a tag behind it, which on x86-64 is a nop. If that would cover a
 * neighbour, it is loaded elsewhere. A move then gives it its true place and size. */
static void write_identical_code(const struct function *function)
{
	enum { LONG_NOP = 0x841f0f };
	uint64_t size = function->size + JITDUMP_TAG_SIZE;
	uint64_t start = function->start + (has_neighbour_below(function, size) ? NOWHERE : 0);

	store_u64(dump.code.bytes + function->size, dump.load_count << 32 | LONG_NOP);
	write_function(function, start, size);
	write_move(function, start);
}

static int add(const struct function *function, const void *bytes, struct problem *problem)
{
	copy_code(bytes, function->size);
	if (dump.code.error)
		return refuse_buffer(&dump.code, problem);

	uint64_t code = hash_bytes(0, dump.code.bytes, function->size);
	size_t before = dump.records.size;

	seen_code_prefetch(&dump.seen, code);
	advance_time();
	if (is_identical_to_other_code(&dump.seen, code,
				       write_function(function, function->start, function->size))) {
		dump.records.size = before;
		write_identical_code(function);
	}
	dump.load_count++;
	return dump.records.size < OUTPUT_BATCH_SIZE ? 0 : flush(problem);
}

static void cancel(void)
{
	output_file_remove(&dump.file);
}

static void disown(void)
{
	held_file_close(&dump.file.held);
}

static void stop(void)
{
	if (dump.marker)
		munmap(dump.marker, 1);
	disown();
	writer_deinit(&dump.records);
	writer_deinit(&dump.code);
	seen_code_deinit(&dump.seen);
	dump.records = dump.code = (struct writer){0};
	dump.marker = NULL;
}

static int write_header_and_map(struct problem *problem)
{
	advance_time();

	struct jitdump_header header = {
		.magic = JITDUMP_MAGIC,
		.version = JITDUMP_VERSION,
		.size = sizeof header,
		.elf_machine = HOST_ARCHITECTURE->elf_machine,
		.pid = dump.pid,
		.time = dump.time,
	};

	writer_bytes(&dump.records, &header, sizeof header);

	int result = flush(problem);

	if (result)
		return result;

	void *marker = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump.file.held.fd, 0);

	if (marker == MAP_FAILED)
		return refuse(problem, errno,
			      "cannot map the dump as executable, which perf needs: %s; "
			      "JITREG_DIR must not be on a noexec mount",
			      strerror(errno));
	dump.marker = marker;
	return 0;
}

static int start(struct problem *problem)
{
	struct output_file *file = &dump.file;
	int result = output_file_name(file, problem, "%s/jit-%d.dump", output_folder(), getpid());

	dump.pid = (uint32_t)getpid();
	dump.load_count = 0;
	if (!result)
		result = output_file_create(file, TAKEN_REPLACE_LEFTOVER, problem);
	if (result)
		return result;
	result = write_header_and_map(problem);
	if (result) {
		cancel();
		stop();
	}
	return result;
}

const struct output jitdump_output = {
	.name = "jitdump",
	.bit = JITREG_OUTPUT_JITDUMP,
	.start = start,
	.add = add,
	.flush = flush,
	.disown = disown,
	.cancel = cancel,
	.stop = stop,
};
