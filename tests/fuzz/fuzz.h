/* What the fuzz targets share. Each is linked with libFuzzer by scripts/fuzz, and otherwise with
 * replay.c, which gives it the files on the command line. A target aborts on a fault. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "dwarfgen/arch/architecture.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))

static inline _Noreturn void broken(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
	abort();
}

/* For the tests that replay inputs. */
static inline void fuzz_verdict(const char *text)
{
	fprintf(stderr, "Verdict: %s\n", text);
}

/* The bits of the first byte of an input that describes code. */
enum { FUZZ_AARCH64 = 1, FUZZ_TRAILER = 2, FUZZ_RISCV64 = 4, FUZZ_START = 0x10000 };

static inline const struct architecture *fuzz_target(uint8_t flags)
{
	if (flags & FUZZ_RISCV64)
		return &architecture_riscv64;
	return flags & FUZZ_AARCH64 ? &architecture_aarch64 : &architecture_x86_64;
}

/* Encodes a description. If it is accepted, its rules must read back, before and after a move. */
void fuzz_description(const struct architecture *target, const struct jitreg_code *code);

#endif
