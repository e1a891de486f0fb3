#include "runtimes/v8/log/log.h"

#include "runtimes/support/parse.h"
#include "runtimes/v8/log/builtins.h"
#include "runtimes/v8/log/code.h"
#include "runtimes/v8/log/deopts.h"

#include <inttypes.h>

enum { STATE_GARBAGE_COLLECTOR = 1 };
enum { OLDEST_VERSION = 10, NEWEST_VERSION = 14 }; /* Columns change between versions. */

struct v8_log {
	const struct event_sink *sink;
	time_t last_written;
	struct problem doubt;
	struct v8_describer describer;
	struct v8_builtins builtins;
	bool has_new_code;	/* It is held back, since its source comes in a later record. */
	ARRAY(char) unfinished; /* The lines so far of a function whose name may hold newlines. */
	ARRAY(uint64_t) pcs;
	uint32_t deopt_count;
	bool has_ended;
};

static void hand_over_code(struct v8_log *log)
{
	if (!log->has_new_code)
		return;
	EMIT(log->sink, EVENT_CODE, log->describer.time, .code = &log->describer.result);
	v8_builtins_add(&log->builtins, &log->describer.result, log->sink);
	log->has_new_code = false;
}

static void read_version(struct v8_log *log, struct v8_record *record)
{
	uint64_t major = v8_number_column(record), minor = v8_number_column(record);

	v8_builtins_set_version(&log->builtins, major, minor);
	if (!record->is_damaged && (major < OLDEST_VERSION || major > NEWEST_VERSION))
		refuse(&log->doubt, ENOTSUP,
		       "is a log of V8 %" PRIu64 ".%" PRIu64 ", and this jitreg knows %d to %d; "
		       "names, lines and kinds may be wrong",
		       major, minor, OLDEST_VERSION, NEWEST_VERSION);
}

static void read_allocation(struct v8_log *log, struct v8_record *record)
{
	if (v8_text_is(v8_column(record), "CodeRange"))
		log->builtins.code_range = v8_number_column(record);
}

/* No record says that an isolate has ended, but only the teardown of its heap writes this one. */
static void read_release(struct v8_log *log, struct v8_record *record)
{
	log->has_ended |= v8_text_is(v8_column(record), "LargeObjectChunk");
}

static void add_unfinished_line(struct v8_log *log, struct v8_text line)
{
	ARRAY_APPEND(&log->unfinished, line.at, v8_text_size(line));
	ARRAY_PUSH(&log->unfinished, '\n');
}

static void read_code_creation(struct v8_log *log, struct v8_record *record)
{
	struct v8_text columns = record->rest;

	log->has_ended = false; /* Isolates may share a file. */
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

	if (!record->is_damaged)
		EMIT(log->sink, EVENT_MOVE, .move = {from, to});
}

static void read_code_delete(struct v8_log *log, struct v8_record *record)
{
	uint64_t start = v8_number_column(record);

	if (!record->is_damaged)
		EMIT(log->sink, EVENT_REMOVE, .remove = {start, 1});
}

static void read_function_move(struct v8_log *log, struct v8_record *record)
{
	uint64_t from = v8_number_column(record), to = v8_number_column(record);

	if (!record->is_damaged)
		v8_move_function(&log->describer, from, to);
}

static void read_code_deopt(struct v8_log *log, struct v8_record *record)
{
	log->deopt_count += v8_read_deopt(record, log->deopt_count, log->sink);
}

/* start is where the file's first byte would be, if the mapping reached back that far. */
static void read_shared_library(struct v8_log *log, struct v8_record *record)
{
	char *path = v8_unescape(v8_column(record), V8_UTF8);
	uint64_t start = v8_number_column(record), end = v8_number_column(record);
	struct mapping_event mapping = {start, end, .path = path, .time = log->last_written};

	if (!record->is_damaged)
		EMIT(log->sink, EVENT_MAPPING, .mapping = &mapping);
	free(path);
}

static void read_profiler(struct v8_log *log, struct v8_record *record)
{
	if (!v8_text_is(v8_column(record), "begin"))
		return;

	uint64_t microseconds = v8_number_column(record);

	if (!record->is_damaged)
		EMIT(log->sink, EVENT_INTERVAL, .interval = microseconds * 1000);
}

static void read_tick(struct v8_log *log, struct v8_record *record)
{
	if (!log->sink->wants_samples)
		return;

	uint64_t pc = v8_number_column(record), time = v8_time_column(record);
	bool in_callback = v8_number_column(record);
	uint64_t callback = v8_number_column(record), state = v8_number_column(record);
	struct sample_event tick = {.callers = CALLERS_INSIDE_ADDRESSES,
				    .in_garbage_collector = state == STATE_GARBAGE_COLLECTOR};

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
			EMIT(log->sink, EVENT_LOSS, time, .lost_count = 1);
	}
	tick.pcs = log->pcs.items;
	tick.pc_count = log->pcs.count;
	EMIT(log->sink, EVENT_SAMPLE, time, .sample = &tick);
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
	{"delete", read_release, true},
	{"v8-version", read_version, false},
};

static bool read_line(void *reader, const char *line, const char *end)
{
	struct v8_log *log = reader;
	struct v8_record record = {.rest = {line, end}};
	struct v8_text name = v8_column(&record);

	for (size_t i = 0; i < COUNT_OF(readers); i++) {
		if (!v8_text_is(name, readers[i].name))
			continue;
		if (!readers[i].continues_code)
			hand_over_code(log);
		log->unfinished.count = 0;
		readers[i].read(log, &record);
		return !record.is_damaged;
	}
	continue_code_creation(log, (struct v8_text){line, end});
	return true;
}

static void *create(const struct event_sink *sink, time_t last_written)
{
	struct v8_log *log = allocate(1, sizeof *log);

	log->sink = sink;
	log->last_written = last_written;
	v8_describer_init(&log->describer);
	return log;
}

static void finish(void *reader, struct problem *doubt)
{
	struct v8_log *log = reader;

	hand_over_code(log);
	if (log->has_ended)
		EMIT(log->sink, .kind = EVENT_SHUTDOWN);
	*doubt = log->doubt;
	v8_describer_deinit(&log->describer);
	free(log->builtins.originals.items);
	free(log->unfinished.items);
	free(log->pcs.items);
	free(log);
}

/* A log that lost its head starts with one of the later records. */
static bool is_first_line(const char *text)
{
	static const char *const records[] = {"v8-version,", "v8-platform,",   "shared-library,",
					      "profiler,",   "code-creation,", "tick,"};

	for (size_t i = 0; i < COUNT_OF(records); i++)
		if (after_prefix(text, records[i]))
			return true;
	return false;
}

const struct log_format v8_log_format = {
	.samples_advice = "V8 logs them only with --prof",
	.deopts_advice = "V8 logs them only with --log-deopt",
	.is_first_line = is_first_line,
	.create = create,
	.read_line = read_line,
	.finish = finish,
};
