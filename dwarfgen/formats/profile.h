/* The profile: a header, and then records in the order in which things happened.
 * docs/formats.md specifies it. A string ends in a zero byte, and an empty one stands for none. */
#ifndef DWARFGEN_FORMATS_PROFILE_H
#define DWARFGEN_FORMATS_PROFILE_H

#include "dwarfgen/base/basics.h"

#define PROFILE_MAGIC "JITRPROF"

/* Version 1 has only the types up to PROFILE_END, and no source in its record of lost ticks. */
enum { PROFILE_FIRST_VERSION = 1, PROFILE_VERSION = 2 };

struct PACKED profile_header {
	char magic[8];
	uint16_t version, size;
	uint32_t pid;
	uint64_t interval; /* The nanoseconds of CPU time in a tick. */
};

enum profile_type {
	PROFILE_CODE = 1,
	PROFILE_MOVE,
	PROFILE_REMOVE,
	PROFILE_MAPPING,
	PROFILE_SAMPLE,
	PROFILE_DEOPT,
	PROFILE_LOST,
	PROFILE_END,
	PROFILE_DEOPT_COUNT,
	PROFILE_THREAD,
	PROFILE_CALL,
	PROFILE_NAMED_SAMPLE
};

struct PACKED profile_record {
	uint32_t type, size;
};

/* Its name and file follow, then the inlined calls, the deopt points and the positions. */
struct PACKED profile_code {
	struct profile_record record;
	uint64_t start;
	uint32_t size, kind, line, inline_count, deopt_count, position_count;
};

/* Its name and file follow. */
struct PACKED profile_inline {
	uint32_t line, parent, call_line, call_column;
};

/* Its reason follows. */
struct PACKED profile_point {
	uint32_t id, offset, kind, line, column, inlined;
};

struct PACKED profile_position {
	uint32_t offset, line, column, inlined;
};

struct PACKED profile_move {
	struct profile_record record;
	uint64_t from, to;
};

struct PACKED profile_remove {
	struct profile_record record;
	uint64_t start, size;
};

/* The build id and the path follow. With no path, the range has been unmapped. */
struct PACKED profile_mapping {
	struct profile_record record;
	uint64_t start, end, file_offset, time;
	uint32_t build_id_size;
};

/* In these two, the addresses of a stack fill the rest of the record, innermost first. */
struct PACKED profile_sample {
	struct profile_record record;
	uint32_t thread, ticks;
};

struct PACKED profile_deopt {
	struct profile_record record;
	uint32_t thread, id;
	uint64_t start;
};

/* Deopts at one point that have no record of their own. */
struct PACKED profile_deopt_count {
	struct profile_record record;
	uint64_t start, count;
	uint32_t id;
};

enum profile_source {
	PROFILE_SOURCE_PERF_EVENTS = 1,
	PROFILE_SOURCE_SIGNALS,
	PROFILE_SOURCE_OUTSIDE
};

/* The value of JITREG_PROFILE_SOURCE that leaves the samples to jitreg record where there are no
 * perf events, and the names of the library's thread while it does and does not take them. */
#define PROFILE_FOR_RECORDER "recorder"
#define PROFILE_SAMPLING_THREAD "jitreg-profile"
#define PROFILE_IDLE_THREAD "jitreg-deopts"

struct PACKED profile_lost {
	struct profile_record record;
	uint64_t ticks;	 /* In all: it replaces the figure before. */
	uint32_t source; /* enum profile_source */
};

/* The name follows. */
struct PACKED profile_thread {
	struct profile_record record;
	uint32_t thread;
};

enum { PROFILE_CALL_INLINED = 1, PROFILE_CALL_NATIVE = 2 };

/* The name and the file follow. These are numbered from 0, and a named sample has their numbers, as
 * u32, where a sample has addresses. */
struct PACKED profile_call {
	struct profile_record record;
	uint16_t kind, flags;
	uint32_t line, column, declared_line, declared_column;
};

#endif
