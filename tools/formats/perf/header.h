/* What a perf.data file says of itself: its events, where its records are, and its features. The
 * layout is that of perf.data-file-format.txt in perf's documentation. */
#ifndef TOOLS_FORMATS_PERF_HEADER_H
#define TOOLS_FORMATS_PERF_HEADER_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/reader.h"
#include "runtimes/support/intern.h"

#include <linux/perf_event.h>
#include <time.h>

struct perf_build_id {
	uint8_t bytes[20], size;
};

struct perf_header {
	const char *path;
	uint64_t data_start, data_end;
	bool is_cut; /* perf did not get to finish it, or its end is lost. */
	time_t written;
	uid_t owner;
	const struct architecture *target; /* NULL if it is none that we know. */
	ARRAY(struct perf_event_attr) events;
	struct intern_table event_of_id; /* Their values are indexes, as uint32_t. */
	struct intern_table build_ids;	 /* Of struct perf_build_id, by path. */
};

/* Returns an exit status. Call perf_header_deinit() either way. */
int perf_header_read(struct perf_header *header, int fd, const char *path);
void perf_header_deinit(struct perf_header *header);

#endif
