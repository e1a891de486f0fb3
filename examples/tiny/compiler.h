/* What the two tiers share: writing x86-64, and building its description for jitreg beside it. */
#ifndef TINY_COMPILER_H
#define TINY_COMPILER_H

#include "tiny.h"

struct variable_places {
	struct jitreg_location locations[2];
};

struct compiler {
	struct code *code;
	LIST(uint8_t) bytes;
	uint32_t frame_size, frame_size_field;

	LIST(struct jitreg_step) steps;
	LIST(struct jitreg_position) positions;
	LIST(struct jitreg_inline) inlines;
	LIST(struct jitreg_deopt) deopts;
	LIST(struct jitreg_variable) variables;
	LIST(struct variable_places) places; /* For each variable. */
};

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define EMIT(compiler, ...) emit(compiler, BYTES(__VA_ARGS__))
/* An instruction between register 0 (rax or xmm0) and a slot. The bytes are its opcode. */
#define EMIT_SLOT(compiler, frame, slot, ...) emit_slot(compiler, frame, slot, BYTES(__VA_ARGS__))

/* The opcodes of short jumps. */
enum condition { NEVER = 0, IF_NO_OVERFLOW = 0x71, IF_ZERO = 0x74, IF_NOT_ZERO = 0x75 };

void emit(struct compiler *compiler, const void *bytes, size_t size);
void emit_u32(struct compiler *compiler, uint32_t value);
void emit_pointer(struct compiler *compiler, const void *pointer);
void emit_slot(struct compiler *compiler, struct frame frame, uint32_t slot, const uint8_t *opcode,
	       size_t size);
void emit_copy(struct compiler *compiler, struct frame to, uint32_t to_slot, struct frame from,
	       uint32_t from_slot);
void emit_clear_locals(struct compiler *compiler, struct frame frame);
void emit_runtime_call(struct compiler *compiler, const void *c_function);

/* Calls the instruction's callee, or prints, with doubles from slot on. The result is in xmm0. */
void emit_call(struct compiler *compiler, struct frame frame, const struct instruction *call,
	       uint32_t slot);

/* Stops the program if the last comparison found zero. */
void emit_division_check(struct compiler *compiler);

/* Under the condition, jumps over what is emitted between the two. */
uint32_t begin_skip(struct compiler *compiler, enum condition condition);
void end_skip(struct compiler *compiler, uint32_t skip);

/* Emits the prologue, which copies the arguments into their slots. */
struct frame begin_function(struct compiler *compiler, struct function *function);

/* A tier emits all but loads, stores and plain jumps. A JUMP_IF_ZERO must end in its 32-bit
 * displacement. top is the first free slot. */
typedef void instruction_emitter(struct compiler *compiler, struct frame frame, uint32_t index,
				 uint32_t top);
void emit_body(struct compiler *compiler, struct frame frame,
	       instruction_emitter *emit_instruction);

/* From now on, rbp is this far below where the prologue put it. */
void describe_rbp(struct compiler *compiler, uint32_t base);

/* What is emitted from now on belongs to this place in the source. */
void describe_position(struct compiler *compiler, struct frame frame, uint32_t line,
		       uint32_t column);

/* The frame's variables have been in their slots, with this type, from offset start up to now. */
void describe_variables(struct compiler *compiler, struct frame frame, enum jitreg_type type,
			uint32_t start);

/* Emits the return of xmm0, and installs the code. */
struct code *end_function(struct compiler *compiler, enum jitreg_kind kind);

#endif
