/* The workload's function as x86-64 code that can run: it calls its argument. */
#ifndef BENCH_CALLABLE_H
#define BENCH_CALLABLE_H

#include "bench/workload.h"

#include <string.h>
#include <sys/mman.h>

static inline uint8_t *map_slots(size_t count)
{
	void *memory = mmap(NULL, count * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	return memory;
}

static inline void write_function(uint8_t *at)
{
	static const uint8_t enter_and_call[] = {0x48, 0x83, 0xec, FRAME_SIZE, 0xff, 0xd7};
	static const uint8_t leave[] = {0x48, 0x83, 0xc4, FRAME_SIZE, 0xc3};

	memset(at, 0x90, CODE_SIZE);
	memcpy(at, enter_and_call, sizeof enter_and_call);
	memcpy(at + CODE_SIZE - sizeof leave, leave, sizeof leave);
}

#endif
