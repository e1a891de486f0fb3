/* The code-deopt record. It has its own places, so it needs no other record of the log. */
#ifndef RUNTIMES_V8_LOG_DEOPTS_H
#define RUNTIMES_V8_LOG_DEOPTS_H

#include "runtimes/events.h"
#include "runtimes/v8/log/fields.h"

/* Gives an event unless the record is damaged or tells of a tier-up, and returns whether it has.
 * The point's offset is unknown and 0. */
bool v8_read_deopt(struct v8_record *record, uint32_t id, const struct event_sink *sink);

#endif
