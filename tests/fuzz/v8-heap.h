/* An input of the fuzz target v8-heap: what the reader of V8 has read during one real walk.
 * tests/runtimes/node-probe.c writes these. The header is followed by the chunks. */
#ifndef TESTS_FUZZ_V8_HEAP_H
#define TESTS_FUZZ_V8_HEAP_H

#include "dwarfgen/unwind/registers.h"

enum { CAPTURED_SYMBOLS = 64, CAPTURED_REGIONS = 16, CAPTURED_STARTS = 4, CHUNK_SIZE = 128 };

/* A longer read is a search, and finds zeros where no shorter one has been. */
enum { LONGEST_CAPTURED_READ = 96 << 10 };

struct captured_registers {
	uint64_t values[UNWIND_ROW_COLUMNS], pc;
	uint32_t known, is_stopped;
};

struct capture_header {
	uint32_t first_heap_chunk; /* Those before it were read to find the layout. */
	uint32_t has_no_holes;	   /* What is in no chunk reads as zeros. */
	struct {
		uint64_t name_hash, address;
	} symbols[CAPTURED_SYMBOLS];
	struct {
		uint64_t start, end, is_file;
	} regions[CAPTURED_REGIONS];
	struct captured_registers starts[CAPTURED_STARTS]; /* Of each run of V8's frames. */
};

struct chunk {
	uint64_t address;
	uint8_t bytes[CHUNK_SIZE];
};

#endif
