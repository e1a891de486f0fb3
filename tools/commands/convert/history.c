#include "tools/commands/convert/history.h"

#include "tools/formats/jitdump.h"
#include "tools/formats/labels.h"
#include "tools/formats/perf-map.h"
#include "tools/formats/v8-log.h"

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
	range_tree_deinit(&history->present, leave_alone);
	intern_deinit(&history->ranges);
}

static struct range_history *history_of(struct code_history *history,
					const struct address_range *range)
{
	return intern_value_of(&history->ranges, range, sizeof *range);
}

static struct runtime_code *take_out(struct code_history *history,
				     const struct address_range *range)
{
	struct range_history *there = history_of(history, range);
	struct runtime_code *code = there->code;

	there->code = NULL;
	range_tree_remove(&history->present, range);
	return code;
}

static void put_in(struct code_history *history, struct runtime_code *code)
{
	struct address_range key = {code_start(code), code->code.size};
	uint32_t number = intern(&history->ranges, &key, sizeof key);
	const struct address_range *range = intern_key(&history->ranges, number);
	struct range_history *there = intern_value(&history->ranges, number);

	/* A file may tell of the same code twice. */
	there->uses += !there->code || there->code->code.name != code->code.name;
	for (const struct address_range *old; (old = range_tree_insert(&history->present, range));)
		kept_code_destroy(take_out(history, old));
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

static void on_move(void *context, uint64_t from, uint64_t to)
{
	struct code_history *history = context;
	const struct address_range *range = range_tree_starting_at(&history->present, from);

	if (!range || !is_code_range(to, range->size))
		return;

	struct runtime_code *code = take_out(history, range);

	code->code.start = (const void *)(uintptr_t)to;
	code->code.eh_frame_address += to - from;
	put_in(history, code);
}

static void on_remove(void *context, uint64_t start)
{
	struct code_history *history = context;
	const struct address_range *range = range_tree_starting_at(&history->present, start);

	if (range)
		kept_code_destroy(take_out(history, range));
}

static void on_deopt(void *context, uint64_t start, const struct jitreg_deopt *deopt)
{
	struct code_history *history = context;
	const struct address_range *range = range_tree_starting_at(&history->present, start);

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
	if (kind == FILE_JITDUMP)
		return jitdump_read(fd, path, unwritten, &handler);
	return perf_map_read(fd, path, &handler);
}
