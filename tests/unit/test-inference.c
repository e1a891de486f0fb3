/* Inference for both targets on any host: single rules, entry states, refusals and any bytes. */
#include "dwarfgen/cfi/rows.h"
#include "dwarfgen/image/frames.h"
#include "dwarfgen/infer/infer.h"
#include "tests/programs/seeded.h"
#include "tools/support/terms.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static struct cfi_rows rows;
static struct problem problem;
static struct jitreg_code code;
static const struct architecture *target;

/* Each row as "OFFSET CFA RETURN-ADDRESS; ". */
static void print_rows(FILE *out, const struct cfi_fde *fde)
{
	char last[160] = "";
	char text[sizeof last];

	fputs(fde->traits.key_b ? "key B; " : "", out);
	for (cfi_rows_init(&rows, fde); cfi_rows_next(&rows);) {
		snprintf(text, sizeof text, "%s %s%s", rule_term(target, &rows.row.cfa).text,
			 rule_term(target, &rows.row.columns[target->return_column]).text,
			 rows.row.return_signed ? " signed" : "");
		if (row_is_gap(&rows.row, target))
			strcpy(text, "gap");
		if (strcmp(text, last) != 0)
			fprintf(out, "%u %s; ", rows.row.begin, text);
		strcpy(last, text);
	}
	assert_null(rows.error);
	assert_int_equal(rows.row.end, code.size);
}

/* The rows, or why there are none. The text lasts until the next call. */
static const char *infer(const void *bytes, size_t size)
{
	static char text[1 << 16];
	struct writer out = {0};
	struct cfi_fde fde;

	code.start = (const void *)0x10000;
	code.bytes = bytes;
	code.size = size;
	code.unwind = JITREG_UNWIND_INFER;
	cfi_write_common_cie(&out, target);

	int result = frames_write(&out, target, &code, &problem);
	struct cfi_section section = {out.bytes, out.size, 0};
	FILE *stream = fmemopen(text, sizeof text, "w");

	if (!result) {
		assert_true(cfi_find_fde(&section, 0, out.size, 0x10000, &fde));
		print_rows(stream, &fde);
	}
	fclose(stream);
	writer_deinit(&out);
	code = (struct jitreg_code){0};
	return result ? problem.text : text;
}

static void use(const struct architecture *architecture)
{
	target = architecture;
	if (!target->instructions)
		skip();
}

#define INFER(type, ...) infer((const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))
#define X64(...) (use(&architecture_x86_64), INFER(uint8_t, __VA_ARGS__))
#define A64(...) (use(&architecture_aarch64), INFER(uint32_t, __VA_ARGS__))
#define RV64(...) (use(&architecture_riscv64), INFER(uint16_t, __VA_ARGS__))

enum { PUSH_RAX = 0x50, PUSH_RBP = 0x55, POP_RAX = 0x58, POP_RCX = 0x59, POP_RBP = 0x5d };
enum { PUSH_RCX = 0x51, JNZ = 0x75, RET = 0xc3, LEAVE = 0xc9, INT3 = 0xcc, JMP = 0xeb };

#define CALL_RAX 0xff, 0xd0
#define JMP_RAX 0xff, 0xe0
#define MOV_RBP_RSP 0x48, 0x89, 0xe5
#define RET_POPPING(bytes) 0xc2, bytes, 0
#define LOAD_FROM_RBP 0x48, 0x8b, 0x45, 0xf8

#define PACIASP 0xd503233f
#define PACIBSP 0xd503237f
#define AUTIASP 0xd50323bf
#define RETAB 0xd65f0fff
#define PUSH_LR 0xf81f0ffe
#define POP_LR 0xf84107fe
#define BLR_X0 0xd63f0000
#define RET_LR 0xd65f03c0

enum { SP_DOWN = 0x1141, SP_UP = 0x0141, SAVE_RA = 0xe406, LOAD_RA = 0x60a2 };
enum { JALR_A0 = 0x9502, JR_RA = 0x8082, BNEZ_BACK = 0xfd7d };

#define JALR_T0_A0 0x02e7, 0x0005
#define ADDIW_SP_16 0x011b, 0x0101

static void a_frame_pointer_outlasts_a_callee_that_pops_its_arguments(void **unused)
{
	(void)unused;
	assert_string_equal(
		X64(PUSH_RBP, MOV_RBP_RSP, PUSH_RAX, CALL_RAX, LEAVE, RET_POPPING(8)),
		"0 rsp+8 [cfa-8]; 1 rsp+16 [cfa-8]; 4 rbp+16 [cfa-8]; 8 rsp+8 [cfa-8]; ");
}

static void without_one_the_code_after_such_a_call_has_no_rule(void **unused)
{
	(void)unused;
	assert_string_equal(X64(PUSH_RAX, CALL_RAX, CALL_RAX, RET),
			    "0 rsp+8 [cfa-8]; 1 rsp+16 [cfa-8]; 3 gap; 5 rsp+8 [cfa-8]; ");
}

static void the_return_address_is_followed_through_registers(void **unused)
{
	(void)unused;
	assert_string_equal(X64(POP_RCX, POP_RAX, PUSH_RCX, RET),
			    "0 rsp+8 [cfa-8]; 1 rsp rcx; 2 rsp-8 rcx; 3 rsp [cfa+0]; ");
}

static void a_loop_that_pushes_has_no_rule(void **unused)
{
	(void)unused;
	assert_string_equal(X64(PUSH_RBP, PUSH_RAX, JNZ, 0xfd, POP_RAX, JNZ, 0xfd, POP_RBP, RET),
			    "0 rsp+8 [cfa-8]; 1 gap; ");
}

static void code_that_was_not_called_has_no_rule(void **unused)
{
	(void)unused;
	assert_string_equal(X64(POP_RAX, POP_RBP, RET), "0 gap; ");
	assert_string_equal(X64(LOAD_FROM_RBP, CALL_RAX, JMP_RAX), "0 gap; ");
	assert_string_equal(X64(CALL_RAX, LEAVE, RET), "0 gap; ");
	assert_string_equal(A64(BLR_X0, POP_LR, RET_LR), "0 gap; ");
}

static void steps_give_the_state_at_entry(void **unused)
{
	(void)unused;
	use(&architecture_x86_64);
	code.steps = (const struct jitreg_step[]){{0, JITREG_STEP_CFA, JITREG_X64_RBP, 16},
						  {0, JITREG_STEP_SAVED, JITREG_X64_RBP, -16}};
	code.step_count = 2;
	assert_string_equal(X64(CALL_RAX, LEAVE, RET), "0 rbp+16 [cfa-8]; 3 rsp+8 [cfa-8]; ");
}

static void steps_can_give_a_signed_return_address(void **unused)
{
	(void)unused;
	code.steps = (const struct jitreg_step[]){{0, JITREG_STEP_SIGNED, 0, 1},
						  {0, JITREG_STEP_CFA, JITREG_A64_SP, 16},
						  {0, JITREG_STEP_SAVED, JITREG_A64_LR, -16}};
	code.step_count = 3;
	assert_string_equal(A64(BLR_X0, POP_LR, RETAB),
			    "key B; 0 sp+16 [cfa-16] signed; 8 sp same signed; ");
}

static void a_second_function_in_the_code_gets_its_own_frame(void **unused)
{
	(void)unused;
	assert_string_equal(X64(PUSH_RAX, CALL_RAX, JMP_RAX, PUSH_RBP, POP_RBP, RET),
			    "0 rsp+8 [cfa-8]; 1 rsp+16 [cfa-8]; 5 rsp+8 [cfa-8]; 6 rsp+16 [cfa-8]; "
			    "7 rsp+8 [cfa-8]; ");
}

static void unreached_code_that_fits_two_frames_has_no_rule(void **unused)
{
	(void)unused;
	assert_string_equal(X64(PUSH_RAX, CALL_RAX, POP_RAX, RET, JMP, 0x40),
			    "0 rsp+8 [cfa-8]; 1 rsp+16 [cfa-8]; 4 rsp+8 [cfa-8]; 5 gap; ");
}

static void a_trap_runs_on_unless_it_follows_a_call(void **unused)
{
	(void)unused;
	assert_string_equal(X64(PUSH_RAX, INT3, JMP_RAX), "0 rsp+8 [cfa-8]; 1 rsp+16 [cfa-8]; ");
	assert_string_equal(X64(PUSH_RAX, CALL_RAX, INT3, JMP_RAX),
			    "0 rsp+8 [cfa-8]; 1 rsp+16 [cfa-8]; 4 gap; ");
}

/* As V8's code for on-stack replacement: the entry aborts, and the long body never returns. */
static void a_body_behind_a_trap_is_found_in_the_frame_that_it_uses(void **unused)
{
	static const uint8_t head[] = {PUSH_RBP, MOV_RBP_RSP, CALL_RAX, INT3, LOAD_FROM_RBP};
	uint8_t bytes[sizeof head + 2000];

	(void)unused;
	use(&architecture_x86_64);
	memcpy(bytes, head, sizeof head);
	for (size_t i = sizeof head; i < sizeof bytes; i += 2)
		memcpy(bytes + i, (const uint8_t[]){JMP, 0}, 2);
	memcpy(bytes + sizeof bytes - 4, (const uint8_t[]){CALL_RAX, 0x06, 0x06}, 4); /* Data. */
	assert_string_equal(infer(bytes, sizeof bytes),
			    "0 rsp+8 [cfa-8]; 1 rsp+16 [cfa-8]; 4 rbp+16 [cfa-8]; 2010 gap; ");
}

static void signing_is_followed_with_either_key(void **unused)
{
	(void)unused;
	assert_string_equal(A64(PACIASP, PUSH_LR, BLR_X0, POP_LR, AUTIASP, RET_LR),
			    "0 sp same; 4 sp same signed; 8 sp+16 [cfa-16] signed; "
			    "16 sp same signed; 20 sp same; ");
	assert_string_equal(A64(PACIBSP, RETAB), "key B; 0 sp same; 4 sp same signed; ");
}

static void a_call_that_overwrites_the_only_return_address_has_no_rule(void **unused)
{
	(void)unused;
	assert_string_equal(A64(PACIASP, BLR_X0), "0 sp same; 4 gap; ");
}

static void what_cannot_be_inferred_is_refused_with_the_reason(void **unused)
{
	(void)unused;
	code.steps = &(struct jitreg_step){4, JITREG_STEP_CFA, JITREG_A64_SP, 16};
	code.step_count = 1;
	assert_non_null(strstr(A64(RET_LR, RET_LR), "steps[0].offset is 4, but"));
	code.steps = &(struct jitreg_step){0, JITREG_STEP_SAVED, 200, 16};
	code.step_count = 1;
	assert_non_null(strstr(A64(RET_LR), "steps[0].reg is 200"));
	assert_non_null(strstr(infer("", LIMIT_INFERRED_SIZE + 1), "size is 16777217"));

	struct architecture without_decoder = architecture_x86_64;

	without_decoder.instructions = NULL;
	target = &without_decoder;
	assert_non_null(strstr(infer("", 1), "--without-zydis"));
}

/* The rows before an offset. */
static char *rows_before(const char *all, uint32_t end)
{
	const char *row = all;

	while (*row && strtoul(row, NULL, 10) < end)
		row = strchr(row, ';') + 2;
	return strndup(all, (size_t)(row - all));
}

/* Addresses, and short jumps back, are what most often makes data look like code. */
static void draw_data(uint8_t *at, size_t size, size_t offset)
{
	for (size_t i = 0; i < size; i++)
		at[i] = (uint8_t)random_below(256);
	for (size_t i = random_below(8); i + 1 < size; i += 2 + random_below(12)) {
		at[i] = random_below(2) ? JMP : 0x70 + random_below(16);
		at[i + 1] = (uint8_t) - (1 + random_below((uint32_t)(offset + i + 2)));
	}
}

static void assert_data_changes_nothing(const uint8_t *function, uint32_t size, bool is_marked)
{
	enum { DATA_SIZE = 24 };
	const struct jitreg_range data = {size, size + DATA_SIZE};
	uint8_t bytes[128] = {0};

	use(&architecture_x86_64);
	memcpy(bytes, function, size);

	char *alone = rows_before(infer(bytes, data.end), size);

	assert_null(strstr(alone, "gap"));
	for (int i = 0; i < 10000; i++) {
		draw_data(bytes + size, DATA_SIZE, size);
		code.data = &data;
		code.data_count = is_marked;

		char *with_data = rows_before(infer(bytes, data.end), size);

		assert_string_equal(with_data, alone);
		free(with_data);
	}
	free(alone);
}

#define WITH_DATA(is_marked, ...)                                                                  \
	assert_data_changes_nothing((const uint8_t[]){__VA_ARGS__},                                \
				    sizeof((const uint8_t[]){__VA_ARGS__}), is_marked)
#define CALL_THROUGH(distance) 0xff, 0x15, distance, 0, 0, 0
#define ADD_EAX_1 0x83, 0xc0, 1

static void data_behind_the_code_costs_it_no_rule(void **unused)
{
	(void)unused;
	WITH_DATA(false, PUSH_RAX, ADD_EAX_1, JNZ, 0xfb, CALL_RAX, ADD_EAX_1, POP_RCX, RET);
	WITH_DATA(false, PUSH_RBP, MOV_RBP_RSP, JNZ, 7, CALL_RAX, ADD_EAX_1, CALL_RAX, POP_RBP,
		  RET);
	WITH_DATA(false, PUSH_RAX, CALL_RAX, JNZ, 2, JMP_RAX, ADD_EAX_1, POP_RCX, RET);
	/* These never return, so nothing confirms their frames. */
	WITH_DATA(false, PUSH_RAX, CALL_RAX, ADD_EAX_1, CALL_RAX, POP_RCX, JMP_RAX);
	WITH_DATA(false, PUSH_RAX, CALL_RAX, ADD_EAX_1, CALL_RAX, JMP, 0xf7);
	/* The last call does not come back, and the data is where it would. */
	WITH_DATA(false, PUSH_RAX, ADD_EAX_1, JNZ, 2, POP_RCX, RET, CALL_THROUGH(0));
}

static void marked_data_is_never_taken_for_code(void **unused)
{
	static const struct jitreg_range second_function = {3, 6};

	(void)unused;
	WITH_DATA(true, PUSH_RAX, ADD_EAX_1, JNZ, 2, POP_RCX, RET, CALL_RAX);
	code.data = &second_function;
	code.data_count = 1;
	assert_string_equal(
		X64(PUSH_RAX, POP_RCX, RET, PUSH_RAX, POP_RCX, RET, RET),
		"0 rsp+8 [cfa-8]; 1 rsp+16 [cfa-8]; 2 rsp+8 [cfa-8]; 3 gap; 6 rsp+8 [cfa-8]; ");
}

static void code_that_shifts_its_own_stack_has_no_rule_from_the_old_return_address(void **unused)
{
	(void)unused;
	/* mov rcx, rsp; sub rsp, rax; mov rdx, [rcx + rsi * 8]; mov [rsp + rsi * 8], rdx; jmp rax
	 */
	assert_string_equal(X64(0x48, 0x89, 0xe1, 0x48, 0x29, 0xc4, 0x48, 0x8b, 0x14, 0xf1, 0x48,
				0x89, 0x14, 0xf4, JMP_RAX),
			    "0 rsp+8 [cfa-8]; 6 rcx+8 [cfa-8]; 14 gap; ");
}

static void riscv64_code_has_no_rule_once_its_stack_pointer_is_not_known(void **unused)
{
	(void)unused;
	assert_string_equal(RV64(SP_DOWN, SAVE_RA, JALR_A0, LOAD_RA, SP_UP, JR_RA),
			    "0 sp same; 2 sp+16 same; 4 sp+16 [cfa-8]; 10 sp same; ");
	/* A shared prologue, and a sum that is cut to 32 bits. */
	assert_string_equal(RV64(JALR_T0_A0, JALR_A0, JR_RA), "0 sp same; 4 gap; ");
	assert_string_equal(RV64(SP_DOWN, ADDIW_SP_16, JR_RA), "0 sp same; 2 sp+16 same; 6 gap; ");
}

/* Half of the bytes are those of instructions that matter, so that paths and frames come about. */
static void any_bytes_give_a_valid_fde(void **unused)
{
	static const uint8_t x64[] = {PUSH_RAX, PUSH_RBP, POP_RBP, POP_RCX,  JNZ, JNZ, JMP,
				      RET,	LEAVE,	  0xe8,	   CALL_RAX, 0,	  4,   MOV_RBP_RSP};
	static const uint32_t a64[] = {PACIASP, PUSH_LR,    POP_LR,	BLR_X0,	   RET_LR,
				       RETAB,	0x54000061, 0x17fffffd, 0x94000004};
	static const uint16_t rv64[] = {SP_DOWN, SP_UP, SAVE_RA,  LOAD_RA,
					JALR_A0, JR_RA, BNEZ_BACK};
	const struct architecture *targets[] = {&architecture_aarch64, &architecture_riscv64,
						&architecture_x86_64};

	(void)unused;
	for (int i = 0; i < 9000; i++) {
		size_t size = 1 + random_below(200);
		uint8_t *bytes = malloc(size);

		target = targets[i % (architecture_x86_64.instructions ? 3 : 2)];
		for (size_t k = 0; k < size; k++)
			bytes[k] =
				random_below(2) ? random_below(256) : x64[random_below(sizeof x64)];
		for (size_t k = 0; target == &architecture_aarch64 && k + 4 <= size; k += 4)
			if (random_below(2))
				store_u32(bytes + k, a64[random_below(COUNT_OF(a64))]);
		for (size_t k = 0; target == &architecture_riscv64 && k + 2 <= size; k += 2)
			if (random_below(2))
				memcpy(bytes + k, &rv64[random_below(COUNT_OF(rv64))], 2);
		assert_ptr_not_equal(infer(bytes, size), problem.text);
		free(bytes);
	}
}

static void gaps_are_counted_past_those_that_are_stored(void **unused)
{
	static const char memory[16];
	struct jitreg_code bare = {.start = memory, .size = sizeof memory, .name = "bare"};
	struct jitreg_range gaps[2] = {{0}};

	(void)unused;
	assert_int_equal(jitreg_unwind_gaps(memory, gaps, 2), -ENOENT);
	assert_int_equal(jitreg_add(&bare), 0);
	assert_int_equal(jitreg_unwind_gaps(memory, NULL, 0), 1);
	assert_int_equal(jitreg_unwind_gaps(memory, gaps, 2), 1);
	assert_memory_equal(gaps, ((struct jitreg_range[2]){{0, 16}}), sizeof gaps);
	assert_int_equal(jitreg_unwind_gaps(memory + 1, gaps, 2), -ENOENT);
	assert_int_equal(jitreg_unwind_gaps(memory, NULL, 1), -EINVAL);
	assert_int_equal(jitreg_unwind_gaps(memory, gaps, -1), -EINVAL);
	assert_int_equal(jitreg_remove(memory), 0);
}

static void the_outermost_frame_is_no_gap(void **unused)
{
	static const char memory[16];
	struct jitreg_code first = {.start = memory,
				    .size = sizeof memory,
				    .name = "first",
				    .unwind = JITREG_UNWIND_STEPS,
				    .steps = &(struct jitreg_step){.op = JITREG_STEP_OUTERMOST},
				    .step_count = 1};

	(void)unused;
	assert_int_equal(jitreg_add(&first), 0);
	assert_int_equal(jitreg_unwind_gaps(memory, NULL, 0), 0);
	assert_int_equal(jitreg_remove(memory), 0);
}

static void the_code_between_two_fdes_is_a_gap_also_after_a_move(void **unused)
{
	static const char memory[64];
	struct jitreg_code parts = {
		.start = memory, .size = 32, .name = "parts", .unwind = JITREG_UNWIND_EH_FRAME};
	struct jitreg_range gaps[3];
	struct writer out = {0};
	struct cfi_writer fde;

	(void)unused;
	cfi_write_common_cie(&out, HOST_ARCHITECTURE);
	for (uint32_t start = 4; start < 32; start += 12) {
		cfi_begin_fde(&fde, &out, HOST_ARCHITECTURE, (uintptr_t)memory, start, NULL);
		cfi_end_fde(&fde, start == 4 ? 8 : start == 16 ? 28 : 30);
	}
	parts.eh_frame = out.bytes;
	parts.eh_frame_size = out.size;
	assert_int_equal(jitreg_add(&parts), 0);
	assert_int_equal(jitreg_move(memory, memory + 32), 0);
	assert_int_equal(jitreg_unwind_gaps(memory + 32, gaps, 3), 3);
	assert_memory_equal(gaps, ((struct jitreg_range[]){{0, 4}, {8, 16}, {30, 32}}),
			    sizeof gaps);
	assert_int_equal(jitreg_remove(memory + 32), 0);
	writer_deinit(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_pointer_outlasts_a_callee_that_pops_its_arguments),
		cmocka_unit_test(without_one_the_code_after_such_a_call_has_no_rule),
		cmocka_unit_test(the_return_address_is_followed_through_registers),
		cmocka_unit_test(a_loop_that_pushes_has_no_rule),
		cmocka_unit_test(code_that_was_not_called_has_no_rule),
		cmocka_unit_test(steps_give_the_state_at_entry),
		cmocka_unit_test(steps_can_give_a_signed_return_address),
		cmocka_unit_test(a_second_function_in_the_code_gets_its_own_frame),
		cmocka_unit_test(unreached_code_that_fits_two_frames_has_no_rule),
		cmocka_unit_test(a_trap_runs_on_unless_it_follows_a_call),
		cmocka_unit_test(a_body_behind_a_trap_is_found_in_the_frame_that_it_uses),
		cmocka_unit_test(signing_is_followed_with_either_key),
		cmocka_unit_test(a_call_that_overwrites_the_only_return_address_has_no_rule),
		cmocka_unit_test(what_cannot_be_inferred_is_refused_with_the_reason),
		cmocka_unit_test(data_behind_the_code_costs_it_no_rule),
		cmocka_unit_test(marked_data_is_never_taken_for_code),
		cmocka_unit_test(
			code_that_shifts_its_own_stack_has_no_rule_from_the_old_return_address),
		cmocka_unit_test(riscv64_code_has_no_rule_once_its_stack_pointer_is_not_known),
		cmocka_unit_test(any_bytes_give_a_valid_fde),
		cmocka_unit_test(gaps_are_counted_past_those_that_are_stored),
		cmocka_unit_test(the_outermost_frame_is_no_gap),
		cmocka_unit_test(the_code_between_two_fdes_is_a_gap_also_after_a_move),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
