/* Turns one piece of code's frames, instruction by instruction, into jitreg's steps. */
#ifndef JVM_RULES_H
#define JVM_RULES_H

#include "dwarfgen/base/writer.h"
#include "runtimes/hotspot/frames/frames.h"

#include <jitreg.h>

#ifdef __aarch64__
enum { STACK_POINTER = JITREG_A64_SP, FRAME_POINTER = JITREG_A64_FP };
enum { RETURN_COLUMN = JITREG_A64_LR, SAVED_BYTECODE_POINTER = SAVED_BYTECODE_AARCH64 };
#define FRAME_POINTER_NAME "x29"
#define BYTECODE_POINTER_NAME "x22"
#define HOST_FRAMES frames_aarch64
#elif defined(__x86_64__)
enum { STACK_POINTER = JITREG_X64_RSP, FRAME_POINTER = JITREG_X64_RBP };
enum { RETURN_COLUMN = JITREG_X64_RIP, SAVED_BYTECODE_POINTER = SAVED_BYTECODE_X86_64 };
#define FRAME_POINTER_NAME "rbp"
#define BYTECODE_POINTER_NAME "r13"
#define HOST_FRAMES frames_x86_64
#endif

struct rules {
	struct frame_sink sink;
	struct writer steps;
	uint32_t size;
	uint32_t offset, written_offset;
	struct frame frame, written; /* frame is in force from offset on. */
	bool has_row;
};

/* For size bytes of code, which start with an unknown frame. steps is empty room. */
void rules_init(struct rules *rules, uint32_t size, struct writer steps);
void rules_deinit(struct rules *rules);

/* Ends the rules and lends them to code. Returns false if memory ran out. */
bool rules_finish(struct rules *rules, struct jitreg_code *code);

#endif
