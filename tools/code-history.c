#include "tools/code-history.h"

#include "tools/command.h"
#include "tools/jitdump-reader.h"
#include "tools/perf-map.h"
#include "tools/runtime-labels.h"
#include "tools/v8-log.h"

#include <errno.h>
#include <search.h>
#include <unistd.h>

void code_history_init(struct code_history *history, struct intern_table *strings)
{
	*history = (struct code_history){.strings = strings,
					 .ranges.value_size = sizeof(struct range_history)};
}

static void leave_alone(void *range)
{
	(void)range;
}

void code_history_deinit(struct code_history *history)
{
	for (uint32_t i = 0; i < intern_count(&history->ranges); i++)
		kept_code_destroy(
			((struct range_history *)intern_value(&history->ranges, i))->code);
	tdestroy(history->present, leave_alone);
	intern_deinit(&history->ranges);
}

/* The tree's ranges never overlap, so a range is equal to any that it touches. */
static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return a->start + a->size <= b->start ? -1 : a->start >= b->start + b->size;
}

static struct range_history *history_of(struct code_history *history,
					const struct code_range *range)
{
	return intern_value_of(&history->ranges, range, sizeof *range);
}

static const struct code_range *range_starting_at(struct code_history *history, uint64_t start)
{
	const struct code_range **found =
		tfind(&(struct code_range){start, 1}, &history->present, compare_ranges);

	return found && (*found)->start == start ? *found : NULL;
}

static struct runtime_code *take_out(struct code_history *history, const struct code_range *range)
{
	struct range_history *there = history_of(history, range);
	struct runtime_code *code = there->code;

	there->code = NULL;
	tdelete(range, &history->present, compare_ranges);
	return code;
}

static void put_in(struct code_history *history, struct runtime_code *code)
{
	struct code_range key = {code_start(code), code->code.size};
	uint32_t number = intern(&history->ranges, &key, sizeof key);
	const struct code_range *range = intern_key(&history->ranges, number);
	struct range_history *there = intern_value(&history->ranges, number);

	/* A file may tell of the same code twice. */
	there->uses += !there->code || there->code->code.name != code->code.name;
	for (;;) {
		const struct code_range **found = tsearch(range, &history->present, compare_ranges);

		if (!found)
			out_of_memory();
		if (*found == range)
			break;
		kept_code_destroy(take_out(history, *found));
	}
	kept_code_destroy(there->code);
	there->code = code;
}

static void on_target(void *context, const struct architecture *target)
{
	((struct code_history *)context)->target = target;
}

static void on_code(void *context, const struct runtime_code *code)
{
	struct code_history *history = context;

	put_in(history, kept_code_create(code, history->strings));
}

static void on_move(void *history, uint64_t from, uint64_t to)
{
	const struct code_range *range = range_starting_at(history, from);

	if (!range || !is_code_range(to, range->size))
		return;

	struct runtime_code *code = take_out(history, range);

	code->code.start = (const void *)(uintptr_t)to;
	code->code.eh_frame_address += to - from;
	put_in(history, code);
}

static void on_remove(void *history, uint64_t start)
{
	const struct code_range *range = range_starting_at(history, start);

	if (range)
		kept_code_destroy(take_out(history, range));
}

static void on_deopt(void *context, uint64_t start, const struct jitreg_deopt *deopt)
{
	struct code_history *history = context;
	const struct code_range *range = range_starting_at(history, start);

	if (range)
		kept_code_add_deopt(history_of(history, range)->code, deopt, history->strings);
}

static void on_v8_code(void *context, const struct v8_code *code)
{
	struct code_history *history = context;
	bool is_builtin = v8_is_builtin(&code->code);
	/* The log marks the first byte of each native function that JavaScript can call. */
	bool is_callback = is_builtin && code->code.size == 1;

	if (code->copy_distance)
		history->builtins_distance = code->copy_distance;
	else if (!code->is_bytecode && !is_callback)
		on_code(history, &(struct runtime_code){code->code, .keeps_frame_pointer = true,
							.is_embedded = is_builtin});
}

int code_history_read(struct code_history *history, int fd, enum file_kind kind, const char *path,
		      const struct stdio_buffers *unwritten)
{
	struct runtime_handler handler = {history, on_target, on_code, on_move};
	struct v8_log_handler v8_handler = {history, on_v8_code, on_move, on_remove,
					    .deopt = on_deopt};

	if (kind == FILE_V8_LOG)
		return v8_log_read(fd, path, &v8_handler);

	FILE *in = fdopen(dup(fd), "r");

	if (!in)
		return failure("cannot read %s: %s", path, strerror(errno));

	int status = kind == FILE_JITDUMP ? jitdump_read(in, path, unwritten, &handler)
					  : perf_map_read(in, path, &handler);

	fclose(in);
	return status;
}
