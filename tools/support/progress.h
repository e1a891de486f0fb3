/* One line of progress on stderr, only on a terminal, and only once the work has taken a while.
 * Messages and the end of the command clear it. Clear it before printing results. */
#ifndef TOOLS_SUPPORT_PROGRESS_H
#define TOOLS_SUPPORT_PROGRESS_H

#include <stdint.h>

/* Shows "Reading v8.log: 42%". A call reads the clock at most, so one for each record is fine. */
void progress(const char *verb, const char *subject, uint64_t done, uint64_t total);
void progress_clear(void);

#endif
