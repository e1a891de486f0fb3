/* JITREG_OUTPUT_PERFMAP: a line for each function in /tmp/perf-PID.map, the one place where perf
 * looks. Others read the file while it grows, and other runtimes in the process write to it too, so
 * each write is an append of whole lines. */
#include "jitreg/outputs/file.h"
#include "jitreg/outputs/outputs.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
	struct output_file file;
	struct writer lines; /* Those of the current change. */
	int64_t size;	     /* Of the file, after our last write. */
	bool is_shared;	     /* With a writer that appends. */
	bool has_lost_lines;
} map;

static void disown(void)
{
	held_file_close(&map.file.held);
}

static int start(struct problem *problem)
{
	map.size = 0;
	map.is_shared = map.has_lost_lines = false;
	output_file_name(&map.file, problem, "/tmp/perf-%d.map", getpid());
	return output_file_create(&map.file, TAKEN_SHARE, problem);
}

static bool ends_inside_a_line(int64_t size)
{
	char last;

	return size && syscall(SYS_pread64, map.file.held.fd, &last, 1L, size - 1) == 1 &&
	       last != '\n';
}

/* Somebody else has changed the file. One that writes at an offset of its own would make garbage
 * of our lines, so we leave the file to it. */
static int make_way(int64_t size)
{
	if ((!map.is_shared || size < map.size) &&
	    held_file_other_writer(&map.file.held) == OTHER_WRITER_OVERWRITES)
		return -ESTALE;
	map.is_shared = true;
	map.has_lost_lines |= size < map.size;
	map.size = size;
	if (!ends_inside_a_line(size))
		return 0;
	map.size++;
	return output_file_append_shared(&map.file, (uint64_t)size, "\n", 1);
}

static int write_lines(struct problem *problem)
{
	if (map.lines.error)
		return refuse_no_memory(problem);
	if (!map.lines.size)
		return 0;

	int64_t size = held_file_size(&map.file.held);
	int result = size < 0 ? (int)size : size == map.size ? 0 : make_way(size);

	if (!result)
		result = output_file_append_shared(&map.file, (uint64_t)map.size, map.lines.bytes,
						   map.lines.size);
	map.size += (int64_t)map.lines.size;
	output_batch_empty(&map.lines);
	return result ? output_file_refuse(&map.file, result, problem) : 0;
}

static int flush(struct problem *problem)
{
	int result = write_lines(problem);

	if (result || !map.has_lost_lines)
		return result;
	map.has_lost_lines = false;
	return output_replay(&perfmap_output, problem) ?: write_lines(problem);
}

/* printf() would take 2 KiB of the caller's stack. */
static void write_hex(uint64_t value)
{
	for (int shift = (63 - __builtin_clzl(value | 1)) & ~3; shift >= 0; shift -= 4)
		writer_u8(&map.lines, (uint8_t) "0123456789abcdef"[value >> shift & 15]);
	writer_u8(&map.lines, ' ');
}

/* perf skips a line whose name has fewer than three bytes. */
static void write_name(const char *name)
{
	enum { SHORTEST_NAME = 3 };
	struct writer *out = &map.lines;
	size_t start = out->size;

	for (; *name; name++) {
		if (*name == '\n' || *name == '\r')
			writer_bytes(out, *name == '\n' ? "\\n" : "\\r", 2);
		else
			writer_u8(out, (uint8_t)*name);
	}
	writer_bytes(out, "   ", SHORTEST_NAME - min_u64(out->size - start, SHORTEST_NAME));
}

static int add(const struct function *function, const void *bytes, struct problem *problem)
{
	(void)bytes;
	write_hex(function->start);
	write_hex(function->size);
	write_name(function_name(function));
	writer_u8(&map.lines, '\n');
	return map.lines.size < OUTPUT_BATCH_SIZE ? 0 : write_lines(problem);
}

static void cancel(void)
{
	if (!map.is_shared)
		output_file_remove(&map.file);
}

static void stop(void)
{
	disown();
	writer_deinit(&map.lines);
	writer_init(&map.lines, NULL, 0);
}

const struct output perfmap_output = {
	.name = "perfmap",
	.bit = JITREG_OUTPUT_PERFMAP,
	.start = start,
	.add = add,
	.flush = flush,
	.disown = disown,
	.cancel = cancel,
	.stop = stop,
};
