/* Names frames: printed backtraces, look-ups and the hooks of a kind. */
#include "walks.h"

#if defined(__x86_64__)
enum { KEPT_REGISTER = JITREG_X64_R13, SCRATCH_REGISTER = JITREG_X64_RAX };
enum { FP_NUMBER = JITREG_X64_RBP, FP_SLOT = 16, RETURN_SLOT = 24 };
#define KEPT_NAME "r13"
#elif defined(__riscv)
enum { KEPT_REGISTER = JITREG_RV64_X21, SCRATCH_REGISTER = JITREG_RV64_X10 };
enum { FP_NUMBER = JITREG_RV64_FP, FP_SLOT = 0, RETURN_SLOT = 8 };
#define KEPT_NAME "s5"
#elif defined(__aarch64__)
enum { KEPT_REGISTER = JITREG_A64_X21, SCRATCH_REGISTER = JITREG_A64_X0 };
enum { FP_NUMBER = JITREG_A64_FP, FP_SLOT = 0, RETURN_SLOT = 8 };
#define KEPT_NAME "x21"
#endif

enum { FRAME_SIZE = 32 };

static void add_f1_with_inlines(const char *name)
{
	static const struct jitreg_inline inlines[] = {
		{.name = "outer", .file = "outer.js", .line = 1, .call_line = 22, .call_column = 3},
		{.name = "inner", .file = "inner.js", .line = 1, .parent = 1, .call_line = 5},
	};
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function((char *)functions[1], name, 20, positions);

	positions[1] = (struct jitreg_position){AT_CALL, 7, 9, 2};
	code.kind = JITREG_KIND_OPTIMIZED;
	code.inlines = inlines;
	code.inline_count = COUNT(inlines);
	check(jitreg_add(&code));
}

static void on_crash(void *context)
{
	errno = EDOM;
	EXPECT(jitreg_print_backtrace(-1, context) == -EBADF);

	int count = jitreg_print_backtrace(1, context);

	EXPECT(errno == EDOM && count == summarize(context).count);
	_exit(0);
}

static NOINLINE void crash(void)
{
	*(volatile char *)(map_stack(PAGE) - 1) = 0;
}

static void report(void)
{
	add_f1_with_inlines(arguments[0]);
	if (arguments[1])
		check(jitreg_remove(functions[0]));
	use_small_signal_stack();
	handle(SIGSEGV, on_crash);
	run_below_jit(crash);
}

static void lookup(void)
{
	const char *call_site = (char *)functions[1] + AT_ADD - 1;
	struct jitreg_call calls[4] = {0};
	char text[64];

	add_f1_with_inlines("f1");
	EXPECT(jitreg_lookup(call_site, calls, 2, text, sizeof text) == 3 && !calls[2].name);
	EXPECT(jitreg_lookup(call_site, calls, 4, text, sizeof text) == 3);
	check(jitreg_remove(functions[1]));
	EXPECT(!strcmp(calls[0].name, "inner") && !strcmp(calls[0].file, "inner.js"));
	EXPECT(calls[0].line == 7 && calls[0].column == 9 && calls[0].is_inlined);
	EXPECT(!strcmp(calls[1].name, "outer") && calls[1].line == 5);
	EXPECT(!strcmp(calls[2].name, "f1") && !strcmp(calls[2].file, "test.js"));
	EXPECT(calls[2].line == 22 && calls[2].column == 3 && !calls[2].is_inlined);
	EXPECT(calls[2].start == functions[1] && calls[2].size == CODE_SIZE);
	EXPECT(calls[2].kind == JITREG_KIND_OPTIMIZED && !calls[2].is_cut);
	EXPECT(!jitreg_lookup(call_site, calls, 4, text, sizeof text));
	EXPECT(!jitreg_lookup((char *)functions[0] + CODE_SIZE, calls, 4, text, sizeof text));
	EXPECT(!jitreg_lookup(lookup, calls, 4, text, sizeof text));
	EXPECT(jitreg_lookup(functions[0], calls, 4, text, 2) == 1 && calls[0].is_cut);
	EXPECT(!strcmp(calls[0].name, "f") && !strcmp(calls[0].file, ""));
	EXPECT(jitreg_lookup(functions[0], NULL, 0, NULL, 0) == 1);
}

static void make_f1(uint32_t kind, uint32_t unwind)
{
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function((char *)functions[1], "f1", 20, positions);

	code.kind = kind;
	code.unwind = unwind;
	code.step_count = unwind == JITREG_UNWIND_STEPS ? code.step_count : 0;
	check(jitreg_add(&code));
}

/* The frame keeps its argument, as an interpreter's keeps the function that it runs. */
static void name_by_argument(struct jitreg_walk *walk, const struct jitreg_frame *frame,
			     struct jitreg_call *call)
{
	static const char *const names[] = {"zero", "one", "two"};
	uintptr_t x;

	EXPECT(frame->type == JITREG_FRAME_INTERPRETED && frame->start == functions[1]);
	EXPECT(jitreg_walk_read(walk, 8, &x) == -EFAULT);
	EXPECT(!jitreg_walk_read(walk, frame->cfa + X_SLOT, &x) && x < COUNT(names));
	call->name = names[x];
}

static void expect_hooked_name(void)
{
	EXPECT(is_whole(summarize(NULL), "f2 two f0 "));
	jitreg_print_backtrace(1, NULL);
}

static void name_hook(void)
{
	make_f1(JITREG_KIND_INTERPRETER, JITREG_UNWIND_STEPS);
	check(jitreg_hook_kind(JITREG_KIND_INTERPRETER, name_by_argument, NULL));
	run_below_jit(expect_hooked_name);
	check(jitreg_hook_kind(JITREG_KIND_INTERPRETER, NULL, NULL));
	run_below_jit(expect_whole_stack);
	EXPECT(jitreg_hook_kind(99, NULL, NULL) == -EINVAL && strstr(jitreg_last_error(), "99"));
}

static void step_by_hand(struct jitreg_walk *walk, const struct jitreg_frame *frame)
{
	uintptr_t pc;
	uintptr_t fp;

	EXPECT(frame->type == JITREG_FRAME_STUB && !frame->cfa);
	EXPECT(jitreg_walk_register(walk, SCRATCH_REGISTER, &pc) == -ENODATA);
	/* A cached walk lacks this register at first. */
	if (jitreg_walk_register(walk, KEPT_REGISTER, &pc))
		return;
	EXPECT(!jitreg_walk_read(walk, frame->sp + RETURN_SLOT, &pc));
	EXPECT(!jitreg_walk_read(walk, frame->sp + FP_SLOT, &fp));
	jitreg_walk_set_caller(walk, (void *)pc, frame->sp + FRAME_SIZE);
	check(jitreg_walk_set_caller_register(walk, FP_NUMBER, fp));
}

static void end_here(struct jitreg_walk *walk, const struct jitreg_frame *frame)
{
	jitreg_walk_set_caller(walk, NULL, frame->sp);
}

static void expect_short_stack(void)
{
	struct summary summary = summarize(NULL);

	EXPECT(!strcmp(summary.names, "f2 f1 ") && summary.end == JITREG_WALK_OUTERMOST);
}

static void step_hook(void)
{
	make_f1(JITREG_KIND_STUB, JITREG_UNWIND_STEPS);
	run_below_jit(expect_whole_stack);
	check(jitreg_hook_kind(JITREG_KIND_STUB, NULL, end_here));
	run_below_jit(expect_short_stack);
	make_f1(JITREG_KIND_STUB, JITREG_UNWIND_NONE);
	check(jitreg_hook_kind(JITREG_KIND_STUB, NULL, step_by_hand));
	run_below_jit(expect_whole_stack);
}

static NOINLINE void find_kept_value(void)
{
	struct {
		struct jitreg_frame frame;
		uint64_t later_field;
	} newer = {.later_field = 1};
	struct jitreg_walk walk;
	uintptr_t value;

	__asm__ volatile("" ::: KEPT_NAME);
	jitreg_walk_begin(&walk, NULL);
	EXPECT(jitreg_walk_next_sized(&walk, &newer.frame, sizeof newer) && !newer.later_field);
	EXPECT(newer.frame.type == JITREG_FRAME_NATIVE && newer.frame.library);
	EXPECT(newer.frame.cfa == (uintptr_t)__builtin_dwarf_cfa());
	newer.frame.sp = 1;
	EXPECT(jitreg_walk_next_sized(&walk, &newer.frame, offsetof(struct jitreg_frame, sp)));
	EXPECT(newer.frame.sp == 1);
	EXPECT(!jitreg_walk_register(&walk, KEPT_REGISTER, &value) && value == 12345);
	EXPECT(jitreg_walk_register(&walk, 1000, &value) == -EINVAL);
}

static void registers_and_sizes(void)
{
	register long kept __asm__(KEPT_NAME) = 12345;

	__asm__ volatile("" : "+r"(kept));
	find_kept_value();
	__asm__ volatile("" : "+r"(kept));
}

/* Every field of each frame, and every register. */
static NOINLINE void note_frames(uintptr_t *to, const ucontext_t *context)
{
	struct jitreg_frame frame;
	struct jitreg_walk walk;

	for (jitreg_walk_begin(&walk, context); jitreg_walk_next(&walk, &frame);) {
		const uintptr_t fields[] = {
			(uintptr_t)frame.pc,
			(uintptr_t)frame.instruction,
			(uintptr_t)frame.start,
			(uintptr_t)frame.library,
			frame.library_offset,
			frame.size,
			frame.sp,
			frame.cfa,
			frame.type,
			frame.kind,
		};

		to = mempcpy(to, fields, sizeof fields);
		for (uint32_t reg = 0; reg < 32; reg++, to += 2)
			to[0] = (uintptr_t)jitreg_walk_register(&walk, reg, &to[1]);
	}
	*to = (uintptr_t)jitreg_walk_ended(&walk);
}

static void compare_cold_and_warm(void *context)
{
	static uintptr_t cold[MOST_FRAMES * 80], warm[COUNT(cold)];

	check(jitreg_hook_kind(JITREG_KIND_WASM, NULL, NULL)); /* This empties the cache. */
	note_frames(cold, context);
	note_frames(warm, context);
	EXPECT(cold[0] && !memcmp(cold, warm, sizeof cold));
}

static void raise_a_signal(void)
{
	EXPECT(!raise(SIGUSR1));
}

static void warm_iterator(void)
{
	make_f1(JITREG_KIND_STUB, JITREG_UNWIND_STEPS);
	handle(SIGUSR1, compare_cold_and_warm);
	run_below_jit(raise_a_signal);
}

static const struct scenario scenarios[] = {
	SCENARIO(report),
	SCENARIO(lookup),
	SCENARIO(name_hook),
	SCENARIO(step_hook),
	SCENARIO(registers_and_sizes),
	SCENARIO(warm_iterator),
};

MAIN(scenarios)
