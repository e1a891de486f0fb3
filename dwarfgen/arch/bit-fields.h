/* The fields of an instruction word, numbered as the manuals do: from the highest bit to the
 * lowest, both included. */
#ifndef DWARFGEN_ARCH_BIT_FIELDS_H
#define DWARFGEN_ARCH_BIT_FIELDS_H

#include "dwarfgen/base/basics.h"

static inline uint32_t bits(uint32_t word, int high, int low)
{
	return word >> low & ((UINT32_C(2) << (high - low)) - 1);
}

static inline bool bit(uint32_t word, int number)
{
	return word >> number & 1;
}

static inline int32_t signed_bits(uint32_t word, int high, int low)
{
	return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
	return (word & mask) == pattern;
}

#endif
