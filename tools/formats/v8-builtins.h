/* V8 11.3, which node 20 has, maps a second copy of its builtins near the generated code, which
 * then calls that copy. The log does not tell of it, but its place follows from what the log does
 * tell: on x86-64 it ends the range that is reserved for code. */
#ifndef TOOLS_FORMATS_V8_BUILTINS_H
#define TOOLS_FORMATS_V8_BUILTINS_H

#include "runtimes/support/allocate.h"
#include "tools/formats/v8-fields.h"
#include "tools/formats/v8-log.h"

/* It starts as all zeros. Free originals.items. */
struct v8_builtins {
	bool has_copy;
	uint64_t code_range;
	ARRAY(struct jitreg_code) originals;
};

void v8_builtins_read_version(struct v8_builtins *builtins, struct v8_record *record);

/* Takes a "new" record. */
void v8_builtins_read_allocation(struct v8_builtins *builtins, struct v8_record *record);

/* Takes all code, whose name must last. After the last builtin, the handler gets the copies. */
void v8_builtins_add(struct v8_builtins *builtins, const struct v8_code *code,
		     const struct v8_log_handler *handler);

#endif
