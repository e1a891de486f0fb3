#include "tools/commands/report/data.h"

#include "tools/commands/report/code.h"
#include "tools/commands/report/deopts.h"
#include "tools/commands/report/samples.h"

enum { DEFAULT_INTERVAL = 1000000 };

struct report *report_create(const struct report_options *options)
{
	struct report *report = allocate(1, sizeof *report);

	report->options = *options;
	report->interval = report->input_interval = DEFAULT_INTERVAL;
	report->thread_names.value_size = sizeof(const char *);
	report->stacks.value_size = report->threads.value_size = report->framed_stacks.value_size =
		sizeof(uint64_t);
	report_intern_function(
		report, (struct report_function){.name = "(unknown)", .origin = ORIGIN_UNKNOWN});
	report_code_init(report);
	report_deopts_init(report);
	return report;
}

void report_destroy(struct report *report)
{
	report_deopts_deinit(report);
	report_code_deinit(report);
	intern_deinit(&report->strings);
	intern_deinit(&report->functions);
	intern_deinit(&report->stacks);
	intern_deinit(&report->threads);
	intern_deinit(&report->thread_names);
	intern_deinit(&report->framed_stacks);
	free(report->words.items);
	free(report->pcs.items);
	free(report->frames.items);
	free(report);
}

uint32_t report_intern_function(struct report *report, struct report_function function)
{
	function.name = intern_string(&report->strings, function.name);
	function.file = intern_string(&report->strings, function.file);
	return intern(&report->functions, &function, sizeof function);
}

void report_begin_input(struct report *report, uint32_t nameless_thread, time_t time)
{
	report_code_forget(report);
	report->source_maps.time = time;
	report->nameless_thread = nameless_thread;
	report->input_interval = DEFAULT_INTERVAL;
	report->spare_time = 0;
}

const char *report_thread_name(const struct report *report, uint32_t thread)
{
	uint32_t number = intern_find(&report->thread_names, &thread, sizeof thread);

	return number == NOT_INTERNED ? NULL
				      : *(const char **)intern_value(&report->thread_names, number);
}

void report_take(void *context, const struct event *event)
{
	struct report *report = context;

	switch (event->kind) {
	case EVENT_SAMPLE:
		report_count_sample(report, event->sample);
		break;
	case EVENT_DEOPT:
		report_count_deopt(report, event->deopt);
		break;
	case EVENT_LOSS:
		report->lost_samples += event->lost_count;
		break;
	case EVENT_INTERVAL:
		report->input_interval = event->interval ?: report->input_interval;
		report->interval = report->ticks ? report->interval : report->input_interval;
		break;
	case EVENT_THREAD:
		*(const char **)intern_value_of(&report->thread_names, &event->thread.id,
						sizeof event->thread.id) =
			intern_string(&report->strings, event->thread.name);
		break;
	default:
		report_follow_code(report, event);
	}
}
