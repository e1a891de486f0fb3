/* V8 11.3, which node 20 has, maps a second copy of its builtins near the generated code, which
 * then calls that copy. The log does not tell of it, but its place follows from what the log does
 * tell: on x86-64 it ends the range that is reserved for code. */
#ifndef RUNTIMES_V8_LOG_BUILTINS_H
#define RUNTIMES_V8_LOG_BUILTINS_H

#include "runtimes/events.h"
#include "runtimes/support/allocate.h"
#include "runtimes/v8/log/fields.h"

/* It starts as all zeros. Free originals.items. */
struct v8_builtins {
	bool has_copy;
	uint64_t code_range;
	ARRAY(struct runtime_code) originals;
};

void v8_builtins_set_version(struct v8_builtins *builtins, uint64_t major, uint64_t minor);

/* Takes all code, whose name must last. After the last builtin, the sink gets the copies. */
void v8_builtins_add(struct v8_builtins *builtins, const struct runtime_code *code,
		     const struct event_sink *sink);

#endif
