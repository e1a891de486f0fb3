/* Writes one piece of code's frames, instruction by instruction, as .eh_frame. */
#ifndef JVM_RULES_H
#define JVM_RULES_H

#include "dwarfgen/base/writer.h"
#include "runtimes/hotspot/frames/frames.h"

#include <jitreg.h>

#ifdef __aarch64__
enum { STACK_POINTER = JITREG_A64_SP, FRAME_POINTER = JITREG_A64_FP };
enum { RETURN_COLUMN = JITREG_A64_LR, BYTECODE_POINTER = JITREG_A64_X22 };
enum { SAVED_BYTECODE_POINTER = SAVED_BYTECODE_AARCH64 };
enum { SHADOW_STRIDE = 4 }; /* lldb ends a backtrace at a pc that is not aligned. */
#define HOST_FRAMES frames_aarch64
#elif defined(__x86_64__)
enum { STACK_POINTER = JITREG_X64_RSP, FRAME_POINTER = JITREG_X64_RBP };
enum { RETURN_COLUMN = JITREG_X64_RIP, BYTECODE_POINTER = JITREG_X64_R13 };
enum { SAVED_BYTECODE_POINTER = SAVED_BYTECODE_X86_64 };
enum { SHADOW_STRIDE = 1 };
#define HOST_FRAMES frames_x86_64
#endif

struct rules {
	struct frame_sink sink;
	const struct writer *shadow; /* A DWARF expression for RETURN_TO_SHADOW: see shadows.h. */
	struct writer bytes;
	uint32_t size;
	uint32_t offset, written_offset;
	struct frame frame, written; /* frame is in force from offset on. */
	uint8_t stack_pointer_rule;  /* As last written. */
	bool has_row;
};

/* For size bytes of code, which start with an unknown frame. */
void rules_init(struct rules *rules, uint32_t size);
void rules_deinit(struct rules *rules);

/* Ends the rules and lends them to code. Returns false if memory ran out. */
bool rules_finish(struct rules *rules, struct jitreg_code *code);

#endif
