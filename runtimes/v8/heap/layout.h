/* Where one build of V8 keeps things.
 *
 * What V8 exports as v8dbg_* numbers is taken from the process. The rest comes from a table of the
 * releases that have been tested, and any other release is refused. Neither is trusted blindly:
 * whoever follows an offset checks the type of what is there. */
#ifndef RUNTIMES_V8_HEAP_LAYOUT_H
#define RUNTIMES_V8_HEAP_LAYOUT_H

#include "runtimes/runtime.h"

/* Byte offsets that all supported releases share. */
enum {
	WORD = 8,
	MAP_SIZE_IN_WORDS = 8,
	MAP_TYPE = 12,
	ARRAY_LENGTH = 8,
	ARRAY_ITEMS = 16,
	STRING_LENGTH = 12,
	STRING_CONTENTS = 16,
	SHARED_DATA = 8,

	/* From the frame pointer. */
	FRAME_ARGUMENTS = 16, /* The receiver comes first. */
	FRAME_RETURN = 8,
	FRAME_MARKER = -8, /* A frame type times two, or in a function's frame its context. */
	FRAME_FUNCTION = -16,
	FRAME_ARGUMENT_COUNT = -24,
	FRAME_BYTECODE = -32,
	FRAME_BYTECODE_OFFSET = -40,
};

/* How the deoptimizer's descriptions of frames are encoded. */
struct translation_format {
	const char *operand_counts; /* A digit for each opcode. */
	/* A letter for each opcode: Begin, Interpreted frame, frame of a JavaScript builtin, Match
	 * the previous translation, or a dot for any other. */
	const char *roles;
};

/* Offsets in the C++ class WasmCode. */
struct wasm_code_layout {
	uint8_t metadata, size, trap_table_size, index, flags, kind_bits;
	bool has_inlining;
};

/* What V8 does not export. */
struct release {
	int major, minor;
	uint8_t code_header; /* The bytes before the instructions, in their object. */
	uint8_t code_data, code_positions, code_flags, code_size, regexp_kind;
	uint8_t bytecode_positions;
	uint8_t script_url;
	uint8_t scope_flags, module_scope;
	uint8_t initializer_kinds;   /* How many kinds of function set up a class's fields, or 0. */
	uint8_t safepoint_count;     /* Where a safepoint table has the number of its entries. */
	uint8_t builtin_record_size; /* In the table of the embedded builtins. */
	uint8_t last_callable_kind;  /* Of the builtins that scripts can call. */
	uint16_t isolate_exit_frame; /* Where an isolate has its c_entry_fp. */
	bool has_position_flags;     /* In the low bits of a code offset, and not in its sign. */
	struct translation_format translations;
	struct wasm_code_layout wasm;
};

/* A number that this release lacks is -1. */
struct layout {
	const struct release *release;
	char version[64];
	uint64_t data_anchor, bss_anchor; /* Addresses near V8's other variables. */

	struct {
		int32_t map, heap_number, oddball, symbol, array, function, shared, scope_info;
		int32_t script, bytecode, interpreter_data, code, instruction_stream;
		int32_t byte_array, trusted_byte_array, fixed_array, trusted_fixed_array;
		int32_t protected_fixed_array, weak_fixed_array, trusted_weak_fixed_array;
		int32_t shared_wrapper, debug_info, wasm_instance, wasm_module;
	} types;
	struct {
		int32_t builtin_exit, wasm, wasm_to_js;
	} frames;
	int32_t function_shared, shared_name, shared_script, shared_flags;
	int32_t bytecode_header, scope_first_variable, baseline_kind;
	int32_t deopt_literals, deopt_shared, deopt_inlining; /* Indexes. */
};

/* Returns 0, or -errno if the target has no V8, or one that problem says cannot be read. */
int layout_read(struct layout *layout, struct runtime_target *target, struct problem *problem);

#endif
