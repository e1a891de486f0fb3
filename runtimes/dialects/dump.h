/* What a jitdump's records mean, given the ways in which its writer departs from perf's
 * specification. The evidence is in the file: its header, its labels and its addresses.
 *
 * A debug record belongs to the next load of its address. An unwinding record belongs to the next
 * load, unless it says where it lies and so which code each of its FDEs is for. LLVM's JITLink
 * writes one of those, then all debug records of an object, and then all its loads. */
#ifndef RUNTIMES_DIALECTS_DUMP_H
#define RUNTIMES_DIALECTS_DUMP_H

#include "dwarfgen/formats/jitdump.h"
#include "runtimes/dialects/dump-lines.h"

/* A record without its struct jitdump_record. */
struct record_body {
	ARRAY(uint8_t) bytes;
};

struct dump_describer {
	struct dump_lines lines;
	struct record_body debug, unwinding; /* The newest that no load has taken. */
	struct intern_table waiting;	     /* Earlier ones, by the address that they are for. */
	struct record_body taken_debug, taken_frames; /* What the newest code borrows. */
};

void dump_describer_init(struct dump_describer *describer, const struct jitdump_header *header);
void dump_describer_deinit(struct dump_describer *describer);

/* Each returns false for a damaged record. The first two leave another buffer in body. */
bool dump_take_debug(struct dump_describer *describer, struct record_body *body);
bool dump_take_unwinding(struct dump_describer *describer, struct record_body *body);

/* The code borrows from the body, which this changes, and lasts until the next call. It has no
 * size if there is none to describe. */
bool dump_describe_load(struct dump_describer *describer, struct record_body *body,
			struct runtime_code *code);

/* Fills in a record's struct, all but its struct jitdump_record. */
bool dump_take_fields(struct reader *in, void *record, size_t size);

static inline struct reader body_reader(const struct record_body *body)
{
	return reader_over(body->bytes.items ?: (const void *)"", body->bytes.count);
}

#endif
