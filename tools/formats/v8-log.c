#include "tools/formats/v8-log.h"

#include "dwarfgen/base/basics.h"
#include "dwarfgen/image/description.h"
#include "tools/formats/v8-builtins.h"
#include "tools/formats/v8-code.h"
#include "tools/support/line-reader.h"

enum { STATE_GARBAGE_COLLECTOR = 1 };

struct v8_log {
	const struct v8_log_handler *handler;
	struct v8_describer describer;
	struct v8_builtins builtins;
	bool has_new_code;	/* It is held back, since its source comes in a later record. */
	ARRAY(char) unfinished; /* The lines so far of a function whose name may hold newlines. */
	ARRAY(uint64_t) pcs;
	uint32_t deopt_count;
	struct line_reader lines;
};

static void hand_over_code(struct v8_log *log)
{
	if (log->has_new_code && log->handler->code) {
		log->handler->code(log->handler->context, &log->describer.result);
		v8_builtins_add(&log->builtins, &log->describer.result, log->handler);
	}
	log->has_new_code = false;
}

static void read_version(struct v8_log *log, struct v8_record *record)
{
	v8_builtins_read_version(&log->builtins, record);
}

static void read_allocation(struct v8_log *log, struct v8_record *record)
{
	v8_builtins_read_allocation(&log->builtins, record);
}

static void add_unfinished_line(struct v8_log *log, struct v8_text line)
{
	ARRAY_RESERVE(&log->unfinished, v8_text_size(line) + 1);
	memcpy(log->unfinished.items + log->unfinished.count, line.at, v8_text_size(line));
	log->unfinished.count += v8_text_size(line);
	log->unfinished.items[log->unfinished.count++] = '\n';
}

static void read_code_creation(struct v8_log *log, struct v8_record *record)
{
	struct v8_text columns = record->rest;

	log->has_new_code = v8_describe_creation(&log->describer, record);
	if (log->describer.may_be_unfinished)
		add_unfinished_line(log, columns);
}

/* A line that is no known record may be the rest of a function's name. */
static void continue_code_creation(struct v8_log *log, struct v8_text line)
{
	struct v8_record record = {.rest = line};
	struct v8_text label;

	if (!log->unfinished.count || log->unfinished.count > LIMIT_STRING_SIZE)
		return;
	add_unfinished_line(log, line);
	if (!v8_take_function_label(&record, &label))
		return;
	record.rest.at = log->unfinished.items;
	record.rest.end = log->unfinished.items + log->unfinished.count - 1;
	log->has_new_code = v8_describe_creation(&log->describer, &record);
	log->unfinished.count = 0;
}

static void read_script_source(struct v8_log *log, struct v8_record *record)
{
	v8_scripts_read(&log->describer.scripts, record);
}

/* Ticks come from another thread, so one may have had the code handed over already. */
static void read_code_source_info(struct v8_log *log, struct v8_record *record)
{
	log->has_new_code |= v8_describe_source(&log->describer, record);
}

static void read_code_move(struct v8_log *log, struct v8_record *record)
{
	uint64_t from = v8_number_column(record), to = v8_number_column(record);

	if (!record->is_damaged && log->handler->move)
		log->handler->move(log->handler->context, from, to);
}

static void read_code_delete(struct v8_log *log, struct v8_record *record)
{
	uint64_t start = v8_number_column(record);

	if (!record->is_damaged && log->handler->remove)
		log->handler->remove(log->handler->context, start);
}

static void read_function_move(struct v8_log *log, struct v8_record *record)
{
	uint64_t from = v8_number_column(record), to = v8_number_column(record);

	if (!record->is_damaged)
		v8_move_function(&log->describer, from, to);
}

static enum jitreg_deopt_kind deopt_kind(struct v8_text name)
{
	if (v8_text_is(name, "deopt-eager"))
		return JITREG_DEOPT_EAGER;
	if (v8_text_is(name, "deopt-soft"))
		return JITREG_DEOPT_SOFT;
	if (v8_text_is(name, "deopt-lazy") || v8_text_is(name, "dependency-change"))
		return JITREG_DEOPT_LAZY;
	return JITREG_DEOPT_UNSPECIFIED;
}

/* Reads the first place of "<FILE:LINE:COLUMN> inlined at <FILE:LINE:COLUMN>"... */
static void read_deopt_place(struct v8_text places, struct jitreg_deopt *deopt)
{
	static const char separator[] = "> inlined at <";
	const char *end = memmem(places.at, v8_text_size(places), separator, strlen(separator));

	if (v8_text_size(places)) {
		places.end = end ? end : places.end - 1;
		v8_take_position(&places, &deopt->line, &deopt->column);
	}
}

static void read_code_deopt(struct v8_log *log, struct v8_record *record)
{
	struct jitreg_deopt deopt = {.id = log->deopt_count++};

	v8_column(record); /* The time. */
	v8_column(record); /* The code's size. */

	uint64_t start = v8_number_column(record);

	deopt.inlined = v8_number_column(record) + 1;
	v8_column(record); /* The position in the script. */
	deopt.kind = deopt_kind(v8_column(record));
	read_deopt_place(v8_column(record), &deopt);

	char *reason = v8_unescape(v8_column(record), V8_UTF8);

	deopt.reason = *reason ? reason : NULL;
	if (!record->is_damaged && log->handler->deopt)
		log->handler->deopt(log->handler->context, start, &deopt);
	free(reason);
}

static void read_shared_library(struct v8_log *log, struct v8_record *record)
{
	char *path = v8_unescape(v8_column(record), V8_UTF8);
	uint64_t start = v8_number_column(record), end = v8_number_column(record);

	if (!record->is_damaged && log->handler->library)
		log->handler->library(log->handler->context, path, start, end);
	free(path);
}

static void read_profiler(struct v8_log *log, struct v8_record *record)
{
	if (!v8_text_is(v8_column(record), "begin"))
		return;

	uint64_t microseconds = v8_number_column(record);

	if (!record->is_damaged && log->handler->interval)
		log->handler->interval(log->handler->context, microseconds);
}

static void read_tick(struct v8_log *log, struct v8_record *record)
{
	if (!log->handler->tick)
		return;

	uint64_t pc = v8_number_column(record);

	v8_column(record); /* The time. */

	bool in_callback = v8_number_column(record);
	uint64_t callback = v8_number_column(record), state = v8_number_column(record);
	struct v8_tick tick = {.in_garbage_collector = state == STATE_GARBAGE_COLLECTOR};

	if (record->is_damaged)
		return;
	log->pcs.count = 0;
	ARRAY_PUSH(&log->pcs, pc);
	/* V8 cannot walk the stack inside an embedder's callback, but knows which one it called. */
	if (in_callback && callback)
		ARRAY_PUSH(&log->pcs, callback);
	while (v8_has_column(record)) {
		uint64_t caller;

		if (v8_take_address_column(record, &caller))
			ARRAY_PUSH(&log->pcs, caller);
		else if (v8_text_is(v8_column(record), "overflow"))
			tick.follows_loss = true;
	}
	tick.pcs = log->pcs.items;
	tick.pc_count = log->pcs.count;
	log->handler->tick(log->handler->context, &tick);
}

static const struct {
	const char *name;
	void (*read)(struct v8_log *log, struct v8_record *record);
	bool continues_code;
} readers[] = {
	{"tick", read_tick, false},
	{"code-creation", read_code_creation, false},
	{"code-source-info", read_code_source_info, true},
	{"script-source", read_script_source, true},
	{"code-move", read_code_move, false},
	{"code-delete", read_code_delete, false},
	{"code-deopt", read_code_deopt, false},
	{"sfi-move", read_function_move, false},
	{"shared-library", read_shared_library, false},
	{"profiler", read_profiler, false},
	{"new", read_allocation, true},
	{"v8-version", read_version, false},
};

static void read_record(struct v8_log *log, struct v8_text line)
{
	struct v8_record record = {.rest = line};
	struct v8_text name = v8_column(&record);

	for (size_t i = 0; i < COUNT_OF(readers); i++) {
		if (!v8_text_is(name, readers[i].name))
			continue;
		if (!readers[i].continues_code)
			hand_over_code(log);
		log->unfinished.count = 0;
		readers[i].read(log, &record);
		if (record.is_damaged)
			line_reader_note_damage(&log->lines);
		return;
	}
	continue_code_creation(log, line);
}

int v8_log_read(int fd, const char *path, const struct v8_log_handler *handler)
{
	struct v8_log log = {.handler = handler};

	v8_describer_init(&log.describer);
	line_reader_init(&log.lines, fd, path);
	while (line_reader_next(&log.lines))
		read_record(&log, (struct v8_text){log.lines.line, log.lines.line_end});
	hand_over_code(&log);
	v8_describer_deinit(&log.describer);
	free(log.builtins.originals.items);
	free(log.unfinished.items);
	free(log.pcs.items);
	return line_reader_finish(&log.lines);
}
