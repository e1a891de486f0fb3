/* The records of a perf.data file, in order of time.
 *
 * perf writes each processor's buffer in turn, and marks the end of each such round. A record is
 * never older than all of the round before the last, so two rounds are all that is held. */
#ifndef TOOLS_FORMATS_PERF_RECORDS_H
#define TOOLS_FORMATS_PERF_RECORDS_H

#include "tools/formats/perf/sample.h"

/* Types of record that perf itself adds to the kernel's. */
enum { RECORD_FINISHED_ROUND = 68, RECORD_AUXTRACE = 71 };

struct perf_record {
	struct perf_event_header head;
	uint64_t time;
	struct reader body;
};

/* Returns the offset at which the whole records end. */
uint64_t perf_records_read(const struct perf_header *header, int fd,
			   void (*take)(void *context, const struct perf_record *record),
			   void *context);

#endif
