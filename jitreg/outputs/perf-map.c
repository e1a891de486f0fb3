/* JITREG_OUTPUT_PERFMAP: a line for each function in /tmp/perf-PID.map, the one place where perf
 * looks. Others read the file while it grows, so it only ever holds whole lines. */
#include "jitreg/outputs/file.h"
#include "jitreg/outputs/outputs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGEST_BATCH = 1 << 16 };

static struct output_file file;
static struct writer lines; /* Those of the current change. */
static int64_t written_size;

static int start(struct problem *problem)
{
	written_size = 0;
	output_file_name(&file, problem, "/tmp/perf-%d.map", getpid());
	return output_file_create(&file, LEFTOVER_REPLACE, problem);
}

static int flush(struct problem *problem)
{
	if (lines.error)
		return refuse_no_memory(problem);
	if (!lines.size)
		return 0;

	int64_t size = held_file_size(&file.held);
	int result = size >= 0 && size != written_size
			     ? -ESTALE
			     : output_file_write(&file, (uint64_t)size, lines.bytes, lines.size);

	if (result && result != -ESTALE)
		output_file_trim(&file, (uint64_t)written_size);
	written_size += (int64_t)lines.size;
	lines.size = 0;
	return result ? output_file_refuse(&file, result, problem) : 0;
}

/* perf skips a line whose name has fewer than three bytes. */
static void write_name(const char *name)
{
	enum { SHORTEST_NAME = 3 };
	size_t start = lines.size;

	for (; *name; name++) {
		if (*name == '\n' || *name == '\r')
			writer_bytes(&lines, *name == '\n' ? "\\n" : "\\r", 2);
		else
			writer_u8(&lines, (uint8_t)*name);
	}
	writer_bytes(&lines, "   ", SHORTEST_NAME - min_u64(lines.size - start, SHORTEST_NAME));
}

static int add(const struct function *function, const void *bytes, struct problem *problem)
{
	char range[32];
	int length = snprintf(range, sizeof range, "%" PRIx64 " %" PRIx32 " ", function->start,
			      function->size);

	(void)bytes;
	writer_bytes(&lines, range, (size_t)length);
	write_name(function_name(function));
	writer_u8(&lines, '\n');
	return lines.size < LARGEST_BATCH ? 0 : flush(problem);
}

static void cancel(void)
{
	output_file_remove(&file);
}

static void stop(void)
{
	held_file_close(&file.held);
	writer_deinit(&lines);
	writer_init(&lines, NULL, 0);
}

static int forked(struct problem *problem)
{
	stop();

	int result = start(problem);

	return result ? result : output_replay(&perfmap_output, problem);
}

const struct output perfmap_output = {
	.name = "perfmap",
	.bit = JITREG_OUTPUT_PERFMAP,
	.start = start,
	.add = add,
	.flush = flush,
	.forked = forked,
	.cancel = cancel,
	.stop = stop,
};
