/* Registers the interpreter's machine code, with the steps of its C frame. */
#include "glue.h"

#include <dwarf.h>

extern const char lj_err_unwind_dwarf[];
extern const char vm_end[] __asm__("__stop_lj_vm");

enum { FROM_DISPATCH, FROM_STATE };
enum { CURRENT_STATE = GG_DISP2G + (int)offsetof(global_State, cur_L) };

/* Of a trace's frame only its compiler knew the size. So this goes from a lua_State to its newest
 * C frame that is not below the stack pointer. */
#define CFA_OF_STATE                                                                               \
	DW_OP_plus_uconst, offsetof(lua_State, cframe), /* The loop starts here. */ DW_OP_deref,   \
		DW_OP_const1s, (uint8_t)CFRAME_RAWMASK, DW_OP_and, DW_OP_dup, DW_OP_breg7, 0,      \
		DW_OP_gt, DW_OP_bra, 5, 0, DW_OP_plus_uconst, CFRAME_OFS_PREV, DW_OP_skip,         \
		(uint8_t)-16, 0xff, DW_OP_plus_uconst, CFRAME_SIZE

static const uint8_t cfa_from_state[] = {DW_OP_breg6, 0, CFA_OF_STATE};
static const uint8_t cfa_from_dispatch[] = {
	DW_OP_breg14, 0,	   DW_OP_const2s, CURRENT_STATE & 0xff, CURRENT_STATE >> 8 & 0xff,
	DW_OP_plus,   DW_OP_deref, CFA_OF_STATE};

struct steps {
	struct jitreg_step items[1024];
	size_t count;
	uint32_t offset;
};

static void step(struct steps *steps, uint32_t op, uint32_t reg, int32_t value)
{
	if (steps->count < COUNT_OF(steps->items))
		steps->items[steps->count++] = (struct jitreg_step){steps->offset, op, reg, value};
}

static bool has_calls(int depth)
{
	return depth >= CFRAME_SIZE || depth == DEPTH_OF_A_TRACE;
}

static void save_registers(struct steps *steps, int depth, int before)
{
	static const struct {
		uint32_t reg;
		int slot;
		bool is_for_traces;
	} saved[] = {{JITREG_X64_RBP, 16, false},	  {JITREG_X64_RBX, 24, false},
		     {JITREG_X64_R15, 32, false},	  {JITREG_X64_R14, 40, false},
		     {JITREG_X64_R12, CFRAME_SIZE, true}, {JITREG_X64_R13, CFRAME_SIZE + 8, true}};

	for (size_t i = 0; i < COUNT_OF(saved); i++) {
		int least = saved[i].is_for_traces ? INT32_MAX : saved[i].slot;
		bool is_saved = depth == DEPTH_OF_A_TRACE || depth >= least;

		if (is_saved != (before == DEPTH_OF_A_TRACE || before >= least))
			step(steps, is_saved ? JITREG_STEP_SAVED : JITREG_STEP_RESTORED,
			     saved[i].reg, -saved[i].slot);
	}
}

static void change_depth(struct steps *steps, int depth, int before)
{
	if (depth == DEPTH_UNREACHED) {
		step(steps, JITREG_STEP_OUTERMOST, 0, 0);
		step(steps, JITREG_STEP_LOST, JITREG_X64_RSP, 0);
	} else if (before == DEPTH_UNREACHED || has_calls(depth) != has_calls(before)) {
		step(steps, has_calls(depth) ? JITREG_STEP_INTERPRETING : JITREG_STEP_SAVED,
		     JITREG_X64_RIP, -8);
		step(steps, JITREG_STEP_RESTORED, JITREG_X64_RSP, 0);
	}
	if (depth > DEPTH_OF_A_TRACE)
		step(steps, JITREG_STEP_CFA, JITREG_X64_RSP, depth);
	save_registers(steps, depth, before);
}

void add_vm(const struct vm_map *map)
{
	static struct steps steps;
	const struct jitreg_expression expressions[] = {
		[FROM_DISPATCH] = {cfa_from_dispatch, sizeof cfa_from_dispatch},
		[FROM_STATE] = {cfa_from_state, sizeof cfa_from_state}};
	int before = DEPTH_UNREACHED, expression = -1;

	/* The helpers keep it, and lldb must be told so. */
	step(&steps, JITREG_STEP_MOVED, JITREG_X64_RDX, JITREG_X64_RDX);
	for (; steps.offset < VM_SIZE; steps.offset++) {
		int depth = map->depths[steps.offset];
		int from = map->facts[steps.offset] & BASE_IN_STATE ? FROM_STATE : FROM_DISPATCH;

		if (depth != before)
			change_depth(&steps, depth, before);
		if (depth == DEPTH_OF_A_TRACE && (depth != before || from != expression))
			step(&steps, JITREG_STEP_CFA_COMPUTED, 0, expression = from);
		before = depth;
	}

	struct jitreg_code codes[] = {{.start = lj_vm_asm_begin,
				       .size = VM_SIZE,
				       .name = "LuaJIT interpreter",
				       .kind = JITREG_KIND_STUB,
				       .unwind = JITREG_UNWIND_STEPS,
				       .steps = steps.items,
				       .step_count = steps.count,
				       .expressions = expressions,
				       .expression_count = COUNT_OF(expressions),
				       .personality = lj_err_unwind_dwarf,
				       .interpreter = lua_interpreter},
				      {.start = lj_vm_ffi_call,
				       .size = (size_t)(vm_end - lj_vm_ffi_call),
				       .name = "lj_vm_ffi_call",
				       .kind = JITREG_KIND_STUB,
				       .unwind = JITREG_UNWIND_INFER}};

	check(jitreg_add_many(codes, COUNT_OF(codes)));
}
