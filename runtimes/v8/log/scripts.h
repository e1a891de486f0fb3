/* The scripts of a V8 log: their names, and where their lines start. The text is not kept. */
#ifndef RUNTIMES_V8_LOG_SCRIPTS_H
#define RUNTIMES_V8_LOG_SCRIPTS_H

#include "runtimes/support/intern.h"
#include "runtimes/v8/log/fields.h"

struct v8_script {
	char *escaped_name;
	ARRAY(uint32_t) line_starts; /* In UTF-16 units, as V8 counts positions. */
};

/* Both count from 1. */
struct v8_place {
	uint32_t line, column;
};

struct v8_scripts {
	struct intern_table by_id;
};

void v8_scripts_init(struct v8_scripts *scripts);
void v8_scripts_deinit(struct v8_scripts *scripts);

/* Takes a script-source record. */
void v8_scripts_read(struct v8_scripts *scripts, struct v8_record *record);

/* NULL if the log has not given it. A script stays where it is. */
const struct v8_script *v8_scripts_find(const struct v8_scripts *scripts, uint64_t id);

struct v8_place v8_script_place(const struct v8_script *script, uint32_t position);

#endif
