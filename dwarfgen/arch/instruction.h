/* What inference needs to know of a machine instruction, in terms that fit every architecture.
 *
 * A decoder may say less than the truth about a value, by clobbering its register, but it must
 * name every register that is written. */
#ifndef DWARFGEN_ARCH_INSTRUCTION_H
#define DWARFGEN_ARCH_INSTRUCTION_H

#include "dwarfgen/base/basics.h"
#include "jitreg/jitreg.h"

/* General registers go by their DWARF numbers. The preserved floating-point and vector registers
 * follow. */
enum {
	FIRST_VECTOR = 32,
	COLUMN_COUNT = FIRST_VECTOR + 12,
	TEMPORARY = COLUMN_COUNT, /* Holds a value between the effects of one instruction. */
	NO_REGISTER,		  /* Its value is never known. */
	REGISTER_COUNT
};

#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define REGISTER_BITS(first, count) ((REGISTER_BIT(count) - 1) << (first))

enum effect_op {
	EFFECT_COPY,	      /* reg = base + value */
	EFFECT_LOAD,	      /* reg = the word at base + value */
	EFFECT_STORE,	      /* The size bytes at base + value = reg */
	EFFECT_STORE_INDEXED, /* Something at an unknown distance from the stack pointer. */
	EFFECT_CONSTANT,      /* reg = value */
	EFFECT_SET_HIGH,      /* Bits 16 to 31 of reg = value */
	EFFECT_ADD,	      /* reg = base + the register numbered value */
	EFFECT_SUBTRACT,      /* reg = base - the register numbered value */
	EFFECT_COMPARE,	      /* The stack pointer with reg */
	EFFECT_SIGN,	      /* reg; value 1 is key B */
	EFFECT_STRIP,	      /* reg loses its signature. */
};

struct effect {
	uint8_t op; /* enum effect_op */
	uint8_t reg, base, size;
	int32_t value;
};

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* To the target or the next instruction. */
	FLOW_JUMP,
	FLOW_INDIRECT,
	FLOW_CALL,
	FLOW_BREAK, /* A trap after which the program may go on. */
	FLOW_RETURN,
	FLOW_STOP,
	FLOW_INVALID,
};

enum condition { CONDITION_OTHER, CONDITION_EQUAL, CONDITION_UNEQUAL };

/* What an instruction does with a target that it does not jump to. */
enum reference { REFERENCE_NONE, REFERENCE_ADDRESS, REFERENCE_DATA };

#define OUTSIDE UINT32_MAX

struct instruction {
	uint32_t offset;
	uint32_t target;   /* An offset in the code, or OUTSIDE. */
	uint64_t clobbers; /* Registers that are unknown after the effects. */
	uint8_t size;
	uint8_t flow;	   /* enum flow */
	uint8_t condition; /* enum condition */
	uint8_t reference; /* enum reference */
	uint8_t data_size; /* For REFERENCE_DATA. */
	bool is_padding;
	uint8_t effect_count;
	struct effect effects[3];
};

struct machine_code {
	const uint8_t *bytes;
	uint32_t size;
	uint64_t address;
	const struct jitreg_range *data; /* In order. */
	size_t data_count;
};

struct instruction_set {
	/* Fills in a blank instruction from its offset on. Its size is at least 1. */
	void (*decode)(const struct machine_code *code, struct instruction *instruction);
	uint64_t preserved;	/* What a function keeps for its caller, with the return address. */
	const uint8_t *vectors; /* The DWARF numbers of the columns from FIRST_VECTOR on. */
	uint8_t vector_count;
	uint8_t frame_record_size; /* How far above its saved value a frame pointer may point. */
	uint8_t red_zone;	   /* The bytes below the stack pointer that signals leave alone. */
	uint8_t no_argument; /* Holds a landing pad's exception but no argument, or NO_REGISTER. */
};

extern const struct instruction_set instructions_x86_64, instructions_aarch64, instructions_riscv64;

/* NO_REGISTER for one that inference does not follow. */
static inline unsigned column_of_register(const struct instruction_set *set, unsigned dwarf_number)
{
	if (dwarf_number < FIRST_VECTOR)
		return dwarf_number;
	for (unsigned i = 0; i < set->vector_count; i++)
		if (set->vectors[i] == dwarf_number)
			return FIRST_VECTOR + i;
	return NO_REGISTER;
}

static inline unsigned register_of_column(const struct instruction_set *set, unsigned column)
{
	return column < FIRST_VECTOR ? column : set->vectors[column - FIRST_VECTOR];
}

static inline void decode_instruction(const struct instruction_set *set,
				      const struct machine_code *code, uint32_t offset,
				      struct instruction *instruction)
{
	*instruction = (struct instruction){.offset = offset, .target = OUTSIDE};
	set->decode(code, instruction);
}

static inline void add_effect(struct instruction *instruction, enum effect_op op, unsigned reg,
			      unsigned base, int32_t value)
{
	instruction->effects[instruction->effect_count++] = (struct effect){
		.op = op, .reg = (uint8_t)reg, .base = (uint8_t)base, .value = value};
}

static inline void clobber(struct instruction *instruction, unsigned reg)
{
	instruction->clobbers |= REGISTER_BIT(reg);
}

static inline void add_load(struct instruction *instruction, unsigned reg, unsigned base,
			    int32_t value, unsigned size)
{
	if (size >= sizeof(uint64_t))
		add_effect(instruction, EFFECT_LOAD, reg, base, value);
	else
		clobber(instruction, reg);
}

static inline void add_store(struct instruction *instruction, unsigned reg, unsigned base,
			     int32_t value, unsigned size)
{
	add_effect(instruction, EFFECT_STORE, size >= sizeof(uint64_t) ? reg : NO_REGISTER, base,
		   value);
	instruction->effects[instruction->effect_count - 1].size = min_u64(size, UINT8_MAX);
}

/* distance counts from the instruction's start. */
static inline void set_target(struct instruction *instruction, const struct machine_code *code,
			      int64_t distance)
{
	uint64_t target = instruction->offset + (uint64_t)distance;

	instruction->target = target < code->size ? (uint32_t)target : OUTSIDE;
}

#endif
