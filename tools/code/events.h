/* The calls that the reader of our own profiles still makes in the place of events. */
#ifndef TOOLS_CODE_EVENTS_H
#define TOOLS_CODE_EVENTS_H

#include "dwarfgen/image/description.h"
#include "runtimes/events.h"

#define report_mapping mapping_event
#define report_sample sample_event
#define report_deopt taken_deopt
#define REPORT_RETURN_ADDRESSES CALLERS_RETURN_ADDRESSES

struct report;

void report_take(void *report, const struct event *event);
int report_read_profile(struct report *report, int fd, const char *path);

#define REPORT(report, ...) report_take(report, &(struct event){__VA_ARGS__})
#define report_set_interval(report, time) REPORT(report, EVENT_INTERVAL, .interval = (time))
#define report_move_code(report, from, to) REPORT(report, EVENT_MOVE, .move = {from, to})
#define report_remove_code(report, start, size)                                                    \
	REPORT(report, EVENT_REMOVE, .remove = {start, size})
#define report_add_mapping(report, ...) REPORT(report, EVENT_MAPPING, .mapping = __VA_ARGS__)
#define report_add_sample(report, ...) REPORT(report, EVENT_SAMPLE, .sample = __VA_ARGS__)
#define report_add_deopt(report, ...) REPORT(report, EVENT_DEOPT, .deopt = __VA_ARGS__)
#define report_lose_samples(report, count) REPORT(report, EVENT_LOSS, .lost_count = (count))

static inline int report_add_code(struct report *report, const struct jitreg_code *code,
				  const uint32_t *columns, struct problem *problem)
{
	int result = description_check(HOST_ARCHITECTURE, code, problem);

	if (!result)
		REPORT(report, EVENT_CODE,
		       .code = &(struct runtime_code){*code, .columns = columns});
	return result;
}

#endif
