/* Makes a description of the records that V8 writes for one piece of code: a code-creation, and
 * for JavaScript then a code-source-info. That names inlined functions by the address of their
 * SharedFunctionInfo, so all functions are remembered by that address. */
#ifndef RUNTIMES_V8_LOG_CODE_H
#define RUNTIMES_V8_LOG_CODE_H

#include "runtimes/code.h"
#include "runtimes/v8/log/scripts.h"

struct v8_function {
	const char *name, *file;
	struct v8_place declared;
	const struct v8_script *script;
	/* An embedder may say that a script starts in the middle of its file. */
	uint32_t line_shift, first_line_column_shift;
};

struct v8_describer {
	struct v8_scripts scripts;
	struct intern_table strings, functions;
	uint64_t builtin_kind; /* The numbers of code kinds change between versions. */

	/* The newest code. */
	struct runtime_code result;
	uint64_t time;
	bool replaces_on_stack;
	bool may_be_unfinished; /* Its record looks like one that a newline in a name has cut. */
	char *label;
	uint64_t function_address;
	struct v8_function function;
	ARRAY(struct jitreg_position) positions;
	ARRAY(struct jitreg_inline) inlines;
	ARRAY(uint32_t) columns;
	ARRAY(struct v8_function) callees; /* The record's list of functions. */
	ARRAY(struct v8_function) inlined; /* For each inlining id. */
	ARRAY(uint32_t) call_positions;	   /* For each inlined call. */
};

void v8_describer_init(struct v8_describer *describer);
void v8_describer_deinit(struct v8_describer *describer);

/* Each returns whether it has changed describer->result, and leaves that fit for use. */
bool v8_describe_creation(struct v8_describer *describer, struct v8_record *record);
bool v8_describe_source(struct v8_describer *describer, struct v8_record *record);

void v8_move_function(struct v8_describer *describer, uint64_t from, uint64_t to);

/* Its name is NULL if the log has told of none there. */
struct v8_function *v8_function_at(struct v8_describer *describer, uint64_t address);

/* The space in "NAME FILE", or NULL. Both may hold more, so only the script, if it is not NULL, can
 * tell for sure. */
const char *v8_find_separator(struct v8_text label, const struct v8_script *script);

/* Fills in describer->function from the label, "NAME FILE:LINE:COLUMN". script may be NULL. */
void v8_name_function(struct v8_describer *describer, const struct v8_script *script);

/* Puts describer->function into the result, and remembers it. */
void v8_describe_function(struct v8_describer *describer);

#endif
