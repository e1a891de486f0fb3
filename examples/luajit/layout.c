/* Where LuaJIT keeps its calls. A frame is a call's base in the Lua stack. Below it lie the link to
 * the caller, whose low bits give its type, and the function. */
#include "glue.h"

#include "lj_ccallback.h"
#include "lj_state.h"

const struct jitreg_interpreter *lua_interpreter;

/* When C code enters the interpreter again, L->base moves on, and LuaJIT keeps no note of where
 * the outer entry was. These are such notes, by a hash of the outer entry's C frame. */
static struct waiting_entry {
	void *c_frame;
	ptrdiff_t base;
} waiting[1 << 12];

/* Frames to show where the map cannot say where the base is. They go by the same hash, since gdb
 * ends a backtrace that comes to one frame twice. */
static struct {
	const void *function;
	uintptr_t link;
} in_transit[COUNT_OF(waiting)];

/* The function of a frame that LuaJIT has made up. */
static const char dummy_function;

static void note_waiting(lua_State *state)
{
	void *c_frame = cframe_raw(state->cframe);

	waiting[(uintptr_t)c_frame >> 4 & (COUNT_OF(waiting) - 1)] =
		(struct waiting_entry){c_frame, savestack(state, state->base)};
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker fixes these names. */
void __wrap_lj_vm_call(lua_State *state, TValue *base, int results)
{
	note_waiting(state);
	__real_lj_vm_call(state, base, results);
}

int __wrap_lj_vm_pcall(lua_State *state, TValue *base, int results, ptrdiff_t handler)
{
	note_waiting(state);
	return __real_lj_vm_pcall(state, base, results, handler);
}

int __wrap_lj_vm_cpcall(lua_State *state, lua_CFunction function, void *data, lua_CPFunction body)
{
	note_waiting(state);
	return __real_lj_vm_cpcall(state, function, data, body);
}

WRAP(lj_ccallback_enter);
lua_State *__wrap_lj_ccallback_enter(CTState *types, void *c_frame)
{
	note_waiting(types->L);
	return __real_lj_ccallback_enter(types, c_frame);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* From base and link. A function with "..." has a second frame, which is no call. */
#define OWN_FRAME                                                                                  \
	"own = (link & 7) == FRAME_VARG ? base - (link & 0 - 8) : base;"                           \
	"link = own == base ? link : [own - 8];"
#define CALLER                                                                                     \
	"((link & 3) == FRAME_LUA ? own - 16 - 8 * u8[link - 3]"                                   \
	" : (link & 3) == FRAME_C ? 0"                                                             \
	" : ((link & 7) == FRAME_CONT ? [own - 32] == LJ_CONT_FFI_CALLBACK : 0) ? 0"               \
	" : own - (link & 0 - 8))"
#define CALLER_POSITION                                                                            \
	"((link & 3) == FRAME_LUA ? link - 4 : (link & 7) == FRAME_CONT ? [own - 24] - 4 : 0)"

/* For the innermost call. A register is read only where the map says that it holds something. */
#define FACTS                                                                                      \
	"facts = rip - vm < vm_size ? u8[map + rip - vm] : ON_TRACE;"                              \
	"base = facts & RETURNING ? rdx : 0;"                                                      \
	"link = facts & RETURNING ? rbx : FRAME_C;" OWN_FRAME

static const char frame[] =
	FACTS "c_frame = cfa - CFRAME_SIZE;"
	      "L = [c_frame + CFRAME_OFS_L];"
	      "newest = facts & BASE_IN_STATE ? [L + state_c_frame] & CFRAME_RAWMASK : 0;"
	      "slot = (c_frame >> 4 & waiting_mask) * 16;"
	      "facts & RETURNING ? " CALLER " : facts & BASE_IN_RDX ? rdx"
	      " : facts & ON_TRACE ? [r14 + jit_base]"
	      " : facts & BASE_IN_RBP ? rbp"
	      " : facts & NO_CALLS ? 0"
	      " : newest == c_frame ? [L + state_base]"
	      " : (newest - 1 < c_frame) & [waiting + slot] == c_frame ? [L + state_stack] + "
	      "[waiting + slot + 8]"
	      " : in_transit + slot";

static const char position[] =
	FACTS "facts & RETURNING ? " CALLER_POSITION
	      " : facts & PC_AT_BYTECODE ? rbx : facts & PC_PAST_BYTECODE ? rbx - 4 : 0";

/* A function is known by its bytecode, which all of its closures share. */
static const char function[] =
	"value = [frame - 16];"
	"value >> 47 == function_tag ? [(value << 17 >> 17) + function_bytecode]"
	" : value >> 47 == thread_tag ? dummy_function : value";

void add_layout(const struct vm_map *map)
{
#define NAMED(constant)                                                                            \
	{                                                                                          \
#constant, constant                                                                \
	}
	const struct jitreg_constant constants[] = {
		NAMED(BASE_IN_RDX),
		NAMED(BASE_IN_RBP),
		NAMED(BASE_IN_STATE),
		NAMED(ON_TRACE),
		NAMED(RETURNING),
		NAMED(NO_CALLS),
		NAMED(PC_AT_BYTECODE),
		NAMED(PC_PAST_BYTECODE),
		NAMED(FRAME_LUA),
		NAMED(FRAME_C),
		NAMED(FRAME_CONT),
		NAMED(FRAME_VARG),
		NAMED(LJ_CONT_FFI_CALLBACK),
		NAMED(CFRAME_SIZE),
		NAMED(CFRAME_OFS_L),
		NAMED(CFRAME_RAWMASK),
		{"vm", (intptr_t)lj_vm_asm_begin},
		{"vm_size", (int64_t)VM_SIZE},
		{"map", (intptr_t)map->facts},
		{"waiting", (intptr_t)waiting},
		{"waiting_mask", COUNT_OF(waiting) - 1},
		{"in_transit", (intptr_t)(in_transit + 1)},
		{"dummy_function", (intptr_t)&dummy_function},
		{"state_base", offsetof(lua_State, base)},
		{"state_stack", offsetof(lua_State, stack)},
		{"state_c_frame", offsetof(lua_State, cframe)},
		{"jit_base", GG_DISP2G + (int)offsetof(global_State, jit_base)},
		{"function_bytecode", offsetof(GCfuncC, pc)},
		{"function_tag", LJ_TFUNC & 0x1ffff},
		{"thread_tag", LJ_TTHREAD & 0x1ffff},
	};
	struct jitreg_layout layout = {
		.name = "LuaJIT",
		.frame = frame,
		.function = function,
		.position = position,
		.caller = "base = frame; link = [base - 8];" OWN_FRAME CALLER,
		.caller_position = "base = callee; link = [base - 8];" OWN_FRAME CALLER_POSITION,
		.constants = constants,
		.constant_count = COUNT_OF(constants)};

	for (size_t i = 0; i < COUNT_OF(in_transit); i++) {
		in_transit[i].function = in_transit;
		in_transit[i].link = FRAME_C;
	}
	check(jitreg_add_interpreter(&layout, &lua_interpreter));
	add_builtin(in_transit, "[Lua calls in transit]");
	add_builtin(&dummy_function, "[C]");
}
