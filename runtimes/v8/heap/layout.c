#include "runtimes/v8/heap/layout.h"

#include <errno.h>
#include <stdio.h>

static const struct release releases[] = {
	/* node 18 */
	{
		.major = 10,
		.minor = 2,
		.code_header = 128,
		.code_data = 16,
		.code_positions = 24,
		.code_flags = 48,
		.code_size = 40,
		.regexp_kind = 3,
		.bytecode_positions = 32,
		.script_url = 104,
		.scope_flags = 12,
		.module_scope = 3,
		.builtin_record_size = 28,
		.last_callable_kind = 1,
		.isolate_exit_frame = 17720,
		.translations = {"2103113131111111115334111112", "...B..............IJJ......."},
		.wasm = {24, 32, 44, 48, 16, 2, false},
	},
	/* node 20 */
	{
		.major = 11,
		.minor = 3,
		.code_header = 16,
		.code_data = 16,
		.code_positions = 24,
		.code_flags = 48,
		.code_size = 56,
		.regexp_kind = 3,
		.bytecode_positions = 32,
		.script_url = 112,
		.scope_flags = 12,
		.module_scope = 3,
		.builtin_record_size = 32,
		.last_callable_kind = 1,
		.isolate_exit_frame = 384,
		.translations = {"103311313111112111111115333401111121",
				 "..BB...................IIJJ........M"},
		.wasm = {16, 24, 40, 44, 80, 2, false},
	},
	/* node 22 */
	{
		.major = 12,
		.minor = 4,
		.code_header = 32,
		.code_data = 8,
		.code_positions = 16,
		.code_flags = 48,
		.code_size = 52,
		.regexp_kind = 3,
		.bytecode_positions = 24,
		.script_url = 112,
		.scope_flags = 12,
		.module_scope = 3,
		.initializer_kinds = 1,
		.builtin_record_size = 12,
		.last_callable_kind = 1,
		.isolate_exit_frame = 272,
		.translations = {"5333213432103311111111111111111101111121",
				 "IIJJ........BB.........................M"},
		.wasm = {16, 24, 40, 44, 80, 2, true},
	},
	/* node 24 */
	{
		.major = 13,
		.minor = 6,
		.code_header = 32,
		.code_data = 8,
		.code_positions = 16,
		.code_flags = 52,
		.code_size = 56,
		.regexp_kind = 3,
		.bytecode_positions = 24,
		.script_url = 112,
		.scope_flags = 8,
		.module_scope = 5,
		.initializer_kinds = 1,
		.safepoint_count = 4,
		.builtin_record_size = 12,
		.last_callable_kind = 2,
		.isolate_exit_frame = 320,
		.translations = {"643321343331003311101111111111111111101111121",
				 "IIJJ..........BB............................M"},
		.wasm = {24, 32, 52, 56, 96, 2, true},
	},
	/* node 26 */
	{
		.major = 14,
		.minor = 6,
		.code_header = 32,
		.code_data = 8,
		.code_positions = 16,
		.code_flags = 52,
		.code_size = 56,
		.regexp_kind = 4,
		.bytecode_positions = 24,
		.script_url = 112,
		.scope_flags = 8,
		.module_scope = 5,
		.initializer_kinds = 2,
		.safepoint_count = 4,
		.builtin_record_size = 12,
		.last_callable_kind = 2,
		.isolate_exit_frame = 328,
		.has_position_flags = true,
		.translations = {"643321343331003311101111111111111111101111121",
				 "IIJJ..........BB............................M"},
		.wasm = {24, 32, 52, 56, 120, 3, true},
	},
};

/* A member of struct layout, and the names that V8 has exported it by. */
struct exported {
	size_t member;
	const char *names[3];
	int since; /* The first major version that must have it. */
};

#define AT(member) offsetof(struct layout, member)

static const struct exported exports[] = {
	{AT(types.map), {"type_Map__MAP_TYPE"}, 0},
	{AT(types.heap_number), {"type_HeapNumber__HEAP_NUMBER_TYPE"}, 0},
	{AT(types.oddball), {"type_Oddball__ODDBALL_TYPE"}, 0},
	{AT(types.symbol), {"type_Symbol__SYMBOL_TYPE"}, 0},
	{AT(types.array), {"type_JSArray__JS_ARRAY_TYPE"}, 0},
	{AT(types.function), {"type_JSFunction__JS_FUNCTION_TYPE"}, 0},
	{AT(types.shared), {"type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"}, 0},
	{AT(types.scope_info), {"type_ScopeInfo__SCOPE_INFO_TYPE"}, 0},
	{AT(types.script), {"type_Script__SCRIPT_TYPE"}, 0},
	{AT(types.bytecode), {"type_BytecodeArray__BYTECODE_ARRAY_TYPE"}, 0},
	{AT(types.interpreter_data), {"type_InterpreterData__INTERPRETER_DATA_TYPE"}, 0},
	{AT(types.debug_info), {"type_DebugInfo__DEBUG_INFO_TYPE"}, 0},
	{AT(types.code), {"type_Code__CODE_TYPE"}, 0},
	{AT(types.instruction_stream), {"type_InstructionStream__INSTRUCTION_STREAM_TYPE"}, 11},
	{AT(types.byte_array), {"type_ByteArray__BYTE_ARRAY_TYPE"}, 0},
	{AT(types.trusted_byte_array), {"type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE"}, 12},
	{AT(types.fixed_array), {"type_FixedArray__FIXED_ARRAY_TYPE"}, 0},
	{AT(types.trusted_fixed_array), {"type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE"}, 12},
	{AT(types.protected_fixed_array),
	 {"type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE"},
	 12},
	{AT(types.weak_fixed_array), {"type_WeakFixedArray__WEAK_FIXED_ARRAY_TYPE"}, 0},
	{AT(types.trusted_weak_fixed_array),
	 {"type_TrustedWeakFixedArray__TRUSTED_WEAK_FIXED_ARRAY_TYPE"},
	 13},
	{AT(types.shared_wrapper),
	 {"type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE"},
	 13},
	/* A build may have no WebAssembly. */
	{AT(types.wasm_instance),
	 {"type_WasmInstanceObject__WASM_INSTANCE_OBJECT_TYPE"},
	 INT32_MAX},
	{AT(types.wasm_module), {"type_WasmModuleObject__WASM_MODULE_OBJECT_TYPE"}, INT32_MAX},
	{AT(frames.wasm), {"frametype_WasmFrame"}, INT32_MAX},
	{AT(frames.wasm_to_js), {"frametype_WasmToJsFrame"}, INT32_MAX},
	{AT(frames.builtin_exit), {"frametype_BuiltinExitFrame"}, 0},
	{AT(function_shared), {"class_JSFunction__shared__SharedFunctionInfo"}, 0},
	{AT(shared_name),
	 {"class_SharedFunctionInfo__name_or_scope_info__Object",
	  "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
	  "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_"},
	 0},
	{AT(shared_script),
	 {"class_SharedFunctionInfo__script_or_debug_info__HeapObject",
	  "class_SharedFunctionInfo__script__Tagged_HeapObject_"},
	 0},
	{AT(shared_flags), {"class_SharedFunctionInfo__flags__int"}, 0},
	{AT(bytecode_header), {"class_BytecodeArray__data__uintptr_t"}, 0},
	{AT(scope_first_variable), {"scopeinfo_idx_first_vars"}, 0},
	{AT(baseline_kind), {"CodeKindBaseline"}, 0},
};

/* What the reader takes for granted. */
static const struct {
	const char *name;
	int32_t value;
} assumptions[] = {
	{"SmiShiftSize", 31},
	{"class_Map__instance_type__uint16_t", MAP_TYPE},
	{"class_FixedArray__data__uintptr_t", ARRAY_ITEMS},
	{"class_String__length__int32_t", STRING_LENGTH},
	{"class_SeqOneByteString__chars__char", STRING_CONTENTS},
	{"class_Script__source__Object", 8},
	{"class_Script__name__Object", 16},
	{"off_fp_function", FRAME_FUNCTION},
	{"off_fp_args", FRAME_ARGUMENTS},
};

static bool read_variable(struct runtime_target *target, const char *name, uint64_t *address,
			  int32_t *value)
{
	struct runtime_symbol symbol;

	if (!target->find_symbol(target, name, false, &symbol))
		return false;
	*address = symbol.address;
	return memory_read(target->memory, symbol.address, value, sizeof *value);
}

/* -1 if there is none. */
static int32_t read_number(struct runtime_target *target, const char *name)
{
	char symbol[128];
	uint64_t address;
	int32_t value;

	snprintf(symbol, sizeof symbol, "v8dbg_%s", name);
	return read_variable(target, symbol, &address, &value) ? value : -1;
}

static int read_exports(struct layout *layout, struct runtime_target *target,
			struct problem *problem)
{
	for (const struct exported *at = exports; at < exports + COUNT_OF(exports); at++) {
		int32_t value = -1;

		for (size_t i = 0; value == -1 && i < COUNT_OF(at->names) && at->names[i]; i++)
			value = read_number(target, at->names[i]);
		if (value < -1 || value > UINT16_MAX ||
		    (value == -1 && layout->release->major >= at->since))
			return refuse(problem, ENOTSUP,
				      "this build of V8 %s has no usable v8dbg_%s", layout->version,
				      at->names[0]);
		memcpy((char *)layout + at->member, &value, sizeof value);
	}
	for (size_t i = 0; i < COUNT_OF(assumptions); i++) {
		int32_t value = read_number(target, assumptions[i].name);

		if (value != assumptions[i].value)
			return refuse(problem, ENOTSUP,
				      "this build of V8 %s has %d for v8dbg_%s, and not %d",
				      layout->version, value, assumptions[i].name,
				      assumptions[i].value);
	}
	/* A second array of literals came before the first in version 13. */
	layout->deopt_literals = layout->release->major >= 13 ? 3 : 2;
	layout->deopt_shared = layout->deopt_literals + 4;
	layout->deopt_inlining = layout->deopt_literals + 5;
	return 0;
}

int layout_read(struct layout *layout, struct runtime_target *target, struct problem *problem)
{
	int32_t major, minor, build, patch, unused;
	uint64_t address;

	if (!read_variable(target, "_ZN2v88internal7Version6major_E", &layout->data_anchor,
			   &major) ||
	    !read_variable(target, "_ZN2v88internal7Version6minor_E", &address, &minor) ||
	    !read_variable(target, "_ZN2v88internal7Version6build_E", &address, &build) ||
	    !read_variable(target, "_ZN2v88internal7Version6patch_E", &address, &patch) ||
	    !read_variable(target, "_ZN2v88internal7Version10candidate_E", &layout->bss_anchor,
			   &unused))
		return read_number(target, "SmiTag") == -1
			       ? -ENOENT
			       : refuse(problem, ENOTSUP,
					"this build of V8 does not export its version");
	snprintf(layout->version, sizeof layout->version, "%d.%d.%d.%d", major, minor, build,
		 patch);

	for (size_t i = 0; i < COUNT_OF(releases); i++)
		if (releases[i].major == major && releases[i].minor == minor)
			layout->release = &releases[i];
	if (!layout->release)
		return refuse(problem, ENOTSUP,
			      "V8 %s is unknown: only those of node 18, 20, 22, 24 and 26 are read",
			      layout->version);
	if (target->architecture != &architecture_x86_64)
		return refuse(problem, ENOTSUP, "V8's frames are read on x86-64, and not on %s",
			      target->architecture->name);
	if (read_number(target, "TaggedSize") == 4)
		return refuse(problem, ENOTSUP,
			      "this build of V8 %s has compressed pointers, which are not read",
			      layout->version);
	return read_exports(layout, target, problem);
}
