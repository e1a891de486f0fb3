/* What a description may hold, and how a bad one is refused. */
#include "tests/unit/model.h"

#include "dwarfgen/cfi/steps.h"
#include "dwarfgen/image/description.h"
#include "dwarfgen/image/draft.h"
#include "dwarfgen/image/image.h"
#include "dwarfgen/image/lines.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define START ((const char *)0x7000000000)

static void assert_positions_come_back(const struct function *function,
				       const struct jitreg_code *code)
{
	for (uint32_t offset = 0; offset < code->size; offset++) {
		struct jitreg_position expected = sample_position_at(code, offset);
		struct jitreg_position actual = lines_position_at(function, offset);

		assert_int_equal(actual.inlined, expected.inlined);
		assert_int_equal(actual.line,
				 description_file(code, expected.inlined) ? expected.line : 0);
		assert_int_equal(actual.column, actual.line ? expected.column : 0);
	}
}

static void round_trip(const struct architecture *target)
{
	enum { COUNT = 300, SIZE = 200 };
	static struct sample samples[COUNT];
	struct capacity_meter meter = {0};
	struct readback readback;
	struct problem problem;
	struct draft draft;
	struct image image;
	size_t count;

	draft_init(&draft, target);
	for (uint32_t i = 0; i < COUNT; i++) {
		sample_init(&samples[i], target, i, (uintptr_t)START + i * SIZE, SIZE);
		assert_int_equal(draft_add(&draft, &samples[i].code, &problem), 0);
	}

	struct function *functions = draft_finish(&draft, &count);

	for (size_t i = 0; i < count; i++)
		capacity_measure(&meter, &functions[i]);

	void *memory = allocate(1, image_footprint(&meter.total));

	image_init(&image, memory, &meter.total, target, (uintptr_t)START,
		   (uintptr_t)START + COUNT * SIZE);
	for (size_t i = 0; i < count; i++) {
		struct relocation relocation;

		relocation_init(&relocation, &functions[i], &image);
		image_append(&image, &relocation);
	}
	readback_open(&readback, image.bytes, image.size);
	assert_int_equal(elf64_getehdr(readback.elf)->e_machine, target->elf_machine);
	for (uint32_t i = 0; i < COUNT; i++) {
		struct function stored = image_function(&image, i, functions[i].start, SIZE);

		assert_image_has(&readback, &samples[i]);
		assert_positions_come_back(&stored, &samples[i].code);
	}
	readback_close(&readback);
	draft_deinit(&draft);
	free(memory);
}

TEST(random_descriptions_read_back_for_both_targets)
{
	round_trip(&architecture_x86_64);
	round_trip(&architecture_aarch64);
}

static void assert_refused(struct jitreg_code code, int error, const char *reason)
{
	assert_int_equal(jitreg_add(&code), -error);
	if (!strstr(jitreg_last_error(), reason))
		fail_msg("\"%s\" lacks \"%s\"", jitreg_last_error(), reason);
	assert_images_match_model(false);
}

#define CODE(...)                                                                                  \
	((struct jitreg_code){.start = START, .size = 400, .name = "checkout", __VA_ARGS__})
#define LIST(type, array, count, ...)                                                              \
	.array = (struct type[]){__VA_ARGS__},                                                     \
	.count = sizeof((struct type[]){__VA_ARGS__}) / sizeof(struct type)
#define STEPS(...) .unwind = JITREG_UNWIND_STEPS, LIST(jitreg_step, steps, step_count, __VA_ARGS__)
#define POSITIONS(...) LIST(jitreg_position, positions, position_count, __VA_ARGS__)
#define INLINES(...) LIST(jitreg_inline, inlines, inline_count, __VA_ARGS__)
#define DEOPTS(...) LIST(jitreg_deopt, deopts, deopt_count, __VA_ARGS__)
#define VARIABLES(...) LIST(jitreg_variable, variables, variable_count, __VA_ARGS__)
#define DATA(...) LIST(jitreg_range, data, data_count, __VA_ARGS__)
#define LOCATED(...) VARIABLES({"x", LIST(jitreg_location, locations, location_count, __VA_ARGS__)})

/* Each refused description overlaps this one, which must stay. */
static int add_bystander(__attribute__((unused)) void **state)
{
	return model_add((uintptr_t)START, 100);
}

TEST(a_refusal_names_the_call_the_function_the_field_and_the_rule)
{
	assert_refused(CODE(POSITIONS({0}, {0}, {0}, {.offset = 412})), EINVAL, "");
	assert_string_equal(jitreg_last_error(),
			    "jitreg_add \"checkout\": positions[3].offset is 412, "
			    "past the code's 400 bytes");
}

TEST(a_name_in_a_message_cannot_reach_the_terminal)
{
	char name[1000];

	assert_refused((struct jitreg_code){.name = "a\033[2J\n\xff"}, EINVAL,
		       "\"a\\x1b[2J\\x0a\\xff\":");
	memset(name, '\n', sizeof name);
	name[sizeof name - 1] = '\0';
	assert_refused((struct jitreg_code){.name = name}, EINVAL, "\\x0a...\": size is 0");
}

TEST(bad_fields_are_refused)
{
	assert_int_equal(jitreg_add(NULL), -EINVAL);
	assert_refused((struct jitreg_code){.size = 1, .name = "f"}, EINVAL, "start is NULL");
	assert_refused((struct jitreg_code){.start = START, .size = 1}, EINVAL, "name is NULL");
	assert_refused((struct jitreg_code){.start = (void *)-8, .size = 9}, EINVAL,
		       "size ends past");
	assert_refused(CODE(.kind = 8), EINVAL, "kind is 8");
	assert_refused(CODE(.unwind = 6), EINVAL, "unwind is 6");
	assert_refused(CODE(.object_size = 399), EINVAL, "object_size is 399");
	assert_refused(CODE(.unwind = JITREG_UNWIND_EH_FRAME), EINVAL, "eh_frame is NULL");
	assert_refused(CODE(.position_count = 2), EINVAL, "positions is NULL");
	assert_refused(CODE(.step_count = 2), EINVAL, "steps is NULL");
	assert_refused(CODE(.inline_count = 2), EINVAL, "inlines is NULL");
	assert_refused(CODE(.deopt_count = 2), EINVAL, "deopts is NULL");
	assert_refused(CODE(.variable_count = 2), EINVAL, "variables is NULL");
	assert_refused(CODE(.data_count = 2), EINVAL, "data is NULL");
	assert_refused(CODE(DATA({0, 401})), EINVAL, "data[0].end is 401, past");
	assert_refused(CODE(DATA({9, 8})), EINVAL, "data[0].start is 9, after");
	assert_refused(CODE(DATA({0, 9}, {8, 12})), EINVAL, "data[1].start is 8, out of order");
}

TEST(bad_steps_are_refused)
{
	assert_refused(CODE(STEPS({.offset = 401})), EINVAL, "steps[0].offset is 401");
	assert_refused(CODE(STEPS({.offset = 9}, {.offset = 8})), EINVAL,
		       "steps[1].offset is 8, out");
	assert_refused(CODE(STEPS({.op = 99})), EINVAL, "steps[0].op is 99");
	assert_refused(CODE(STEPS({.reg = 200})), EINVAL, "steps[0].reg is 200");
	assert_refused(CODE(STEPS({.op = JITREG_STEP_RECALL})), EINVAL, "no step remembered");
	assert_refused(CODE(STEPS({.op = JITREG_STEP_MOVED, .value = -1})), EINVAL,
		       "register number");
	assert_refused(CODE(STEPS({.op = JITREG_STEP_AUTHENTICATED})), EINVAL, "steps[0].op");
}

TEST(bad_ids_and_cycles_are_refused)
{
	assert_refused(CODE(POSITIONS({.offset = 9}, {.offset = 8})), EINVAL, "out of order");
	assert_refused(CODE(POSITIONS({.inlined = 1})), EINVAL, "positions[0].inlined is 1");
	assert_refused(CODE(INLINES({.call_line = 3})), EINVAL, "inlines[0].name is NULL");
	assert_refused(CODE(INLINES({"a", .parent = 2})), EINVAL, "inlines[0].parent is 2, but");
	assert_refused(CODE(INLINES({"a", .parent = 1})), EINVAL, "cycle");
	assert_refused(CODE(INLINES({.name = "a"}, {"b", .parent = 3}, {"c", .parent = 2})), EINVAL,
		       "inlines[1].parent is 3, which leads into a cycle");
	assert_refused(CODE(DEOPTS({.offset = 401})), EINVAL, "deopts[0].offset is 401");
	assert_refused(CODE(DEOPTS({.inlined = 1})), EINVAL, "deopts[0].inlined is 1");
	assert_refused(CODE(DEOPTS({.kind = 4})), EINVAL, "deopts[0].kind is 4");
	assert_refused(CODE(DEOPTS({.id = 7}, {.id = 2}, {.id = 7})), EINVAL,
		       "deopts[2].id is 7, as is deopts[0].id");
}

TEST(bad_variables_are_refused)
{
	assert_refused(CODE(VARIABLES({.name = ""})), EINVAL, "variables[0].name is empty");
	assert_refused(CODE(VARIABLES({"x", .type = 13})), EINVAL, "variables[0].type is 13");
	assert_refused(CODE(VARIABLES({"x", .inlined = 1})), EINVAL, "variables[0].inlined is 1");
	assert_refused(CODE(VARIABLES({"x", .location_count = 1})), EINVAL, "locations is NULL");
	assert_refused(CODE(LOCATED({.end = 401})), EINVAL, "variables[0].locations[0].end is 401");
	assert_refused(CODE(LOCATED({.start = 1})), EINVAL, "locations[0].start is 1");
	assert_refused(CODE(LOCATED({.place = 4})), EINVAL, "locations[0].place is 4");
	assert_refused(CODE(LOCATED({.reg = 200})), EINVAL, "locations[0].reg is 200");
	assert_refused(CODE(LOCATED({.place = JITREG_PLACE_FRAME})), EINVAL, "needs unwind");
}

#define TYPES(...) .has_return_type = 1, LIST(jitreg_definition, types, type_count, __VA_ARGS__)
#define FIRST_TYPE(...) CODE(.return_type = JITREG_TYPE_DEFINED, TYPES(__VA_ARGS__))
#define MEMBERS(...) LIST(jitreg_member, members, member_count, __VA_ARGS__)

TEST(bad_types_are_refused)
{
	assert_refused(CODE(.return_type = 1), EINVAL,
		       "return_type is 1, but has_return_type is 0");
	assert_refused(CODE(VARIABLES({"x", .type = 256})), EINVAL,
		       "DEFINED + 0, but type_count is 0");
	assert_refused(FIRST_TYPE({.form = 8}), EINVAL, "types[0].form is 8");
	assert_refused(FIRST_TYPE({.form = JITREG_FORM_HOST}), EINVAL, "types[0].name is NULL");
	assert_refused(FIRST_TYPE({.form = JITREG_FORM_POINTER, .type = 256}), EINVAL,
		       "that is not earlier");
	assert_refused(FIRST_TYPE({MEMBERS({"m", .type = 256})}), EINVAL,
		       "types[0].members[0].type is");
	assert_refused(FIRST_TYPE({.size = 8, MEMBERS({"m", .value = 1})}), EINVAL,
		       "value is 1, which puts its 8 bytes outside the type's 8");
	assert_refused(FIRST_TYPE({.size = 99, MEMBERS({"m", .bits = 65})}), EINVAL, "bits is 65");
	assert_refused(FIRST_TYPE({.form = JITREG_FORM_ENUM, .type = 8}), EINVAL,
		       "an enum's is an integer");
	assert_refused(FIRST_TYPE({NULL, JITREG_FORM_ARRAY, .count = ~0U}), E2BIG,
		       "count is 42949");
	assert_refused(
		CODE(TYPES({.size = 9}),
		     VARIABLES({"x", 256, LIST(jitreg_location, locations, location_count, {0})})),
		EINVAL, "place is 0, which cannot hold the type's 9 bytes");
}

TEST(bad_functions_and_fragments_are_refused)
{
	assert_refused(CODE(.linkage_name = ""), EINVAL, "linkage_name is empty");
	assert_refused(CODE(.prologue_size = 400), EINVAL, "prologue_size is 400");
	assert_refused(CODE(INLINES({0}), VARIABLES({"x", 0, 1, .inlined = 1})), EINVAL,
		       "has no arguments");
	assert_refused(CODE(.personality = START), EINVAL, "unwind is 0, but personality needs");
	assert_refused(CODE(.lsda = START), EINVAL, "but personality is NULL");
	assert_refused(CODE(STEPS({.op = JITREG_STEP_COMPUTED})), EINVAL, "expression_count is 0");
	assert_refused(CODE(.continues = START), EINVAL, "unwind is 0, but continues needs");
	assert_refused(CODE(STEPS({0}), .continues = START + 100), EINVAL,
		       "neither registered code");
	/* It continues native code, whose rules do not count among its steps. */
	assert_refused(CODE(STEPS({0}, {.op = 99}), .continues = __builtin_return_address(0)),
		       EINVAL, "steps[1].op is 99");
}

static void assert_rules_at(const char *address, const char *expected)
{
	char actual[ANSWER_SIZE] = "";

	for (const struct jit_entry *entry = first_jit_entry(); entry && !*actual;
	     entry = entry->next) {
		struct readback image;

		readback_open(&image, entry->image, entry->size);
		readback_rules(&image, (uintptr_t)address, actual);
		readback_close(&image);
	}
	assert_memory_equal(actual, expected, strlen(expected) + !*expected);
}

/* If each function read the whole section, this would take minutes. */
TEST(each_function_of_a_module_picks_its_own_fde)
{
	enum { COUNT = 50000, SIZE = 16 };
	struct jitreg_code *codes = allocate(COUNT, sizeof *codes);
	struct writer section = {0};
	struct problem problem;
	char expected[16];

	cfi_write_common_cie(&section, HOST_ARCHITECTURE);
	for (size_t k = 0; k < COUNT; k++) {
		size_t i = k * 7919 % COUNT;

		codes[i] = CODE(STEPS({0, JITREG_STEP_CFA, 3, (int32_t)i}));
		codes[i].start = START + i * SIZE;
		codes[i].size = SIZE;
		assert_int_equal(steps_write(&section, HOST_ARCHITECTURE, &codes[i], &problem), 0);
	}
	for (size_t i = 0; i < COUNT; i++)
		codes[i] = (struct jitreg_code){codes[i].start,
						SIZE,
						.name = "f",
						.unwind = JITREG_UNWIND_EH_FRAME,
						.eh_frame = section.bytes,
						.eh_frame_size = section.size};
	assert_int_equal(jitreg_add_many(codes, COUNT), 0);
	for (size_t i = 0; i < COUNT; i += COUNT / 4 + 1) {
		snprintf(expected, sizeof expected, "3+%zu", i);
		assert_rules_at(codes[i].start, expected);
	}
	codes[1].start = START + COUNT * SIZE;
	assert_int_equal(jitreg_add_many(codes, 2), -EINVAL);
	assert_non_null(strstr(jitreg_last_error(), "has several FDEs, and none is for the code"));
	assert_int_equal(jitreg_remove_range(START, COUNT * SIZE), 0);
	writer_deinit(&section);
	free(codes);
}

TEST(each_limit_is_reached_and_then_refused)
{
	struct jitreg_inline *inlines = allocate(LIMIT_INLINES, sizeof *inlines);
	char(*files)[8] = allocate(LIMIT_INLINES, sizeof *files);
	char *text = memset(allocate(LIMIT_STRING_SIZE + 2, 1), 'x', LIMIT_STRING_SIZE + 1);
	struct jitreg_code code = CODE(.file = text + 1, .line = 1, .inlines = inlines,
				       .inline_count = LIMIT_INLINES, POSITIONS({4, 1, 1, 500}));

	for (uint32_t i = 0; i < LIMIT_INLINES; i++) {
		snprintf(files[i], sizeof *files, "%u", i);
		inlines[i] = (struct jitreg_inline){
			"f", files[i], 1, i % LIMIT_INLINE_DEPTH ? i : 0, 1, 1};
	}
	code.start = START + 4096;
	code.name = text + 1;
	assert_int_equal(jitreg_add(&code), 0);
	assert_int_equal(jitreg_move(code.start, START + 100), 0);
	assert_rules_at(START + 100, ""); /* libdwarf reads all of the image for this. */
	assert_int_equal(jitreg_lookup(START + 104, NULL, 0, NULL, 0), LIMIT_INLINE_DEPTH + 1);
	assert_int_equal(jitreg_remove(START + 100), 0);

	inlines[LIMIT_INLINE_DEPTH].parent = LIMIT_INLINE_DEPTH;
	assert_refused(code, E2BIG, "inlines[500].parent nests it 501 deep");
	assert_refused(CODE(.inline_count = LIMIT_INLINES + 1), E2BIG, "inline_count is 16001");
	assert_refused(CODE(.file = text), E2BIG, "file is longer than the limit");
	assert_refused(CODE(DEOPTS({.reason = text})), E2BIG, "deopts[0].reason is longer");
	assert_refused(CODE(.position_count = SIZE_MAX), E2BIG, "position_count");
	assert_refused((struct jitreg_code){.size = LIMIT_CODE_SIZE + 1}, E2BIG,
		       "size is 1073741825");
	free(inlines);
	free(files);
	free(text);
}

/* Memory that ends at an unreadable page. */
static uint8_t *before_guard_page(size_t size)
{
	static uint8_t *pages;
	size_t page = (size_t)getpagesize();

	if (!pages) {
		pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0);
		require(pages != MAP_FAILED && !mprotect(pages + page, page, PROT_NONE));
	}
	return pages + page - size;
}

enum { TRAILER_CODE_SIZE = 13, SIZE_FIELD = 16 };

/* START is not mapped, so this is also code that runs in one place and is read from another. */
static struct jitreg_code with_trailer(uint8_t *object, size_t room)
{
	struct jitreg_code code = CODE(STEPS({4, JITREG_STEP_CFA, 5, 72}));

	code.size = TRAILER_CODE_SIZE;
	code.object_size = code.size + (size_t)jitreg_trailer_size(&code);
	assert_int_equal(jitreg_write_trailer(object, code.object_size - 1, &code), -ENOSPC);
	assert_int_equal(jitreg_write_trailer(object, room, &code), code.object_size - code.size);
	code.step_count = 0;
	code.unwind = JITREG_UNWIND_TRAILER;
	code.bytes = object;
	return code;
}

TEST(a_written_trailer_is_read_from_the_writable_view)
{
	uint8_t object[256];
	struct jitreg_code code = with_trailer(object, sizeof object);

	assert_int_equal(jitreg_add(&code), 0);
	assert_rules_at(START + 4, "5+72");
	assert_rules_at(START + TRAILER_CODE_SIZE, "");
	store_u64(object + SIZE_FIELD, 0);
	assert_int_equal(jitreg_add(&code), 0);
	assert_rules_at(START + 4, "");
}

TEST(a_cut_trailer_is_refused_and_nothing_past_it_is_read)
{
	uint8_t object[256];
	struct jitreg_code code = with_trailer(object, sizeof object);
	size_t first = SIZE_FIELD + sizeof(uint64_t);
	size_t without_terminator = code.object_size - sizeof(uint32_t);

	while (code.object_size-- > TRAILER_CODE_SIZE) {
		uint8_t *cut =
			memcpy(before_guard_page(code.object_size), object, code.object_size);

		code.bytes = cut;
		assert_refused(code, EINVAL, "object_size");
		if (code.object_size <= first || code.object_size == without_terminator)
			continue;
		store_u64(cut + SIZE_FIELD, code.object_size - first);
		assert_refused(code, EINVAL, "the trailer: the record at offset");
	}
}

TEST(a_damaged_trailer_is_refused_or_gives_a_readable_image)
{
	uint8_t object[256];
	struct jitreg_code code = with_trailer(object, sizeof object);
	uint64_t seed = 1;
	int refusals = 0;

	for (int i = 0; i < 20000; i++) {
		uint8_t *copy =
			memcpy(before_guard_page(code.object_size), object, code.object_size);

		for (uint32_t changes = 1 + draw(&seed, 3); changes; changes--)
			copy[SIZE_FIELD + draw(&seed, (uint32_t)code.object_size - SIZE_FIELD)] =
				(uint8_t)draw(&seed, draw(&seed, 2) ? 256 : 24);
		code.bytes = copy;

		int result = jitreg_add(&code);

		require(result == 0 || result == -EINVAL);
		refusals += result != 0;
		if (!result && i % 20 == 0)
			assert_rules_at(START + TRAILER_CODE_SIZE, "");
	}
	assert_in_range(refusals, 5000, 19000);
}

TEST(the_frame_pointer_rule_reads_no_code)
{
	char expected[16];
	struct jitreg_code code = CODE(.unwind = JITREG_UNWIND_FRAME_POINTER);

	assert_int_equal(jitreg_add(&code), 0);
	snprintf(expected, sizeof expected, "%u+16 ", HOST_ARCHITECTURE->frame_pointer);
	assert_rules_at(START + 8, expected);
	assert_rules_at(START + 399, expected);
	snprintf(expected, sizeof expected, "%u+%u", HOST_ARCHITECTURE->stack_pointer,
		 HOST_ARCHITECTURE->call_push_size);
	assert_rules_at(START, expected);
	code.size = 2;
	assert_int_equal(jitreg_add(&code), 0);
}

TEST(the_common_cie_has_its_stated_size_on_both_targets)
{
	uint8_t storage[4 * CFI_COMMON_CIE_SIZE];
	struct writer out;

	writer_init(&out, storage, sizeof storage);
	cfi_write_common_cie(&out, &architecture_x86_64);
	assert_int_equal(out.size, CFI_COMMON_CIE_SIZE);
	cfi_write_common_cie(&out, &architecture_aarch64);
	assert_int_equal(out.size, 2 * CFI_COMMON_CIE_SIZE);
}

TEST(a_field_from_a_newer_header_is_accepted_only_as_zero)
{
	struct {
		struct jitreg_step step;
		uint32_t newer;
	} steps[] = {{{0, JITREG_STEP_CFA, 5, 8}, 0}, {{4, JITREG_STEP_CFA, 5, 72}, 0}};
	struct jitreg_sizes sizes = *jitreg_header_sizes();
	struct jitreg_code code =
		CODE(.unwind = JITREG_UNWIND_STEPS, .steps = &steps->step, .step_count = 2);

	sizes.step = sizeof *steps;
	assert_int_equal(jitreg_add_sized(&code, 1, &sizes), 0);
	assert_rules_at(START + 4, "5+72");
	steps[1].newer = 1;
	assert_int_equal(jitreg_add_sized(&code, 1, &sizes), -ENOTSUP);
	assert_non_null(strstr(jitreg_last_error(), "needs a newer libjitreg"));
}

#define BESIDE_CODE(name) cmocka_unit_test_setup_teardown(name, add_bystander, model_reset)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_descriptions_read_back_for_both_targets),
		cmocka_unit_test(the_common_cie_has_its_stated_size_on_both_targets),
		BESIDE_CODE(a_refusal_names_the_call_the_function_the_field_and_the_rule),
		BESIDE_CODE(a_name_in_a_message_cannot_reach_the_terminal),
		BESIDE_CODE(bad_fields_are_refused),
		BESIDE_CODE(bad_steps_are_refused),
		BESIDE_CODE(bad_ids_and_cycles_are_refused),
		BESIDE_CODE(bad_variables_are_refused),
		BESIDE_CODE(bad_types_are_refused),
		BESIDE_CODE(bad_functions_and_fragments_are_refused),
		cmocka_unit_test_teardown(each_function_of_a_module_picks_its_own_fde, model_reset),
		BESIDE_CODE(each_limit_is_reached_and_then_refused),
		BESIDE_CODE(a_written_trailer_is_read_from_the_writable_view),
		BESIDE_CODE(a_cut_trailer_is_refused_and_nothing_past_it_is_read),
		BESIDE_CODE(a_damaged_trailer_is_refused_or_gives_a_readable_image),
		BESIDE_CODE(the_frame_pointer_rule_reads_no_code),
		BESIDE_CODE(a_field_from_a_newer_header_is_accepted_only_as_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
