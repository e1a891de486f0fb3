/* Turns the records of a V8 log into a report's events. */
#include "tools/code/events.h"

#include "tools/formats/v8-log.h"
#include "tools/support/command.h"

#include <sys/stat.h>

struct v8_report {
	struct report *report;
	time_t last_written;
};

static struct report *report_of(void *context)
{
	return ((struct v8_report *)context)->report;
}

static void add_code(void *context, const struct v8_code *code)
{
	struct problem problem;

	if (report_add_code(report_of(context), &code->code, code->columns, &problem) != 0)
		warning("skipped the code of " SHORT_NAME ": %s", code->code.name, problem.text);
}

static void move_code(void *context, uint64_t from, uint64_t to)
{
	report_move_code(report_of(context), from, to);
}

static void remove_code(void *context, uint64_t start)
{
	report_remove_code(report_of(context), start, 1);
}

static void add_deopt(void *context, uint64_t start, const struct jitreg_deopt *point)
{
	report_add_deopt(report_of(context),
			 &(struct report_deopt){.code_start = start, .point = point});
}

static void add_library(void *context, const char *path, uint64_t start, uint64_t end)
{
	const struct v8_report *reading = context;
	struct report_mapping mapping = {start, end, .path = path, .time = reading->last_written};

	report_add_mapping(reading->report, &mapping);
}

static void set_interval(void *context, uint64_t microseconds)
{
	report_set_interval(report_of(context), microseconds * 1000);
}

static void add_tick(void *context, const struct v8_tick *tick)
{
	struct report_sample sample = {tick->pcs, tick->pc_count, REPORT_INSIDE_ADDRESSES,
				       .in_garbage_collector = tick->in_garbage_collector};

	report_add_sample(report_of(context), &sample);
	report_lose_samples(report_of(context), tick->follows_loss);
}

int report_read_v8_log(struct report *report, int fd, const char *path)
{
	struct stat file;
	struct v8_report reading = {report, fstat(fd, &file) == 0 ? file.st_mtime : 0};
	struct v8_log_handler handler = {
		.context = &reading,
		.code = add_code,
		.move = move_code,
		.remove = remove_code,
		.deopt = add_deopt,
		.library = add_library,
		.interval = set_interval,
		.tick = add_tick,
	};

	return v8_log_read(fd, path, &handler);
}
