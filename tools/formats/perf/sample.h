/* The fields of a record of perf.data that its event's attributes decide on, as perf_event_open(2)
 * lists them. */
#ifndef TOOLS_FORMATS_PERF_SAMPLE_H
#define TOOLS_FORMATS_PERF_SAMPLE_H

#include "runtimes/events.h"
#include "tools/formats/perf/header.h"

struct perf_sample {
	uint32_t event; /* An index in the header's. */
	uint32_t pid, thread;
	uint64_t pc, time, period;
	struct reader chain;	/* Addresses, with PERF_CONTEXT_* among them. */
	struct stack_copy copy; /* Its target is NULL if it has none that can be used. */
};

/* body is what follows the record's header. False if it is damaged. */
bool perf_sample_read(struct perf_sample *sample, const struct perf_header *header,
		      struct reader body);

/* The time of a record that is no sample, or 0. */
uint64_t perf_record_time(const struct perf_header *header, struct reader body);

#endif
