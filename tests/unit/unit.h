/* cmocka, with the headers that it expects, and seeded random numbers. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "dwarfgen/base/basics.h"

#include <stdlib.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* As assert_true(), but the static analyzer can see that it does not return. */
#define require(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fail_msg("%s", #condition);                                                \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

static inline uint32_t draw(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint32_t)((*seed >> 32) * limit >> 32);
}

#endif
