/* The records of perf's jitdump format. Debug and unwinding records belong to the next load. */
#ifndef DWARFGEN_FORMATS_JITDUMP_H
#define DWARFGEN_FORMATS_JITDUMP_H

#include "dwarfgen/base/basics.h"

enum { JITDUMP_MAGIC = 0x4a695444, JITDUMP_VERSION = 1 };

struct PACKED jitdump_header {
	uint32_t magic, version, size, elf_machine, padding, pid;
	uint64_t time, flags;
};

enum jitdump_type {
	JIT_CODE_LOAD,
	JIT_CODE_MOVE,
	JIT_CODE_DEBUG_INFO,
	JIT_CODE_CLOSE,
	JIT_CODE_UNWINDING_INFO
};

struct PACKED jitdump_record {
	uint32_t type, size;
	uint64_t time; /* Of CLOCK_MONOTONIC. */
};

/* The name follows, and the code ends the record. */
struct PACKED jitdump_load {
	struct jitdump_record record;
	uint32_t pid, thread;
	uint64_t vma, start, size, index;
};

struct PACKED jitdump_move {
	struct jitdump_record record;
	uint32_t pid, thread;
	uint64_t vma, from, to, size, index;
};

struct PACKED jitdump_debug_info {
	struct jitdump_record record;
	uint64_t start, line_count;
};

/* The file's name follows each. */
struct PACKED jitdump_line {
	uint64_t address;
	uint32_t line, discriminator;
};

/* .eh_frame follows, and then .eh_frame_hdr. */
struct PACKED jitdump_unwinding_info {
	struct jitdump_record record;
	uint64_t size, header_size, mapped_size;
};

#endif
