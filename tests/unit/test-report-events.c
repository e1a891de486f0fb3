/* The events that only the library's own profiles have: return addresses, threads, build ids,
 * and deopts by id with their callers. */
#include "dwarfgen/base/basics.h"
#include "tools/commands/report/deopts.h"

#include <link.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SINK(report) (&(struct event_sink){report_take, report, true})

enum { INNER = 0x1000, OUTER = 0x1040, SIZE = 0x40 };

static void add_code(struct report *report, const char *name, uintptr_t start)
{
	static const struct jitreg_inline calls[] = {
		{"deep", "b.x", 1, .parent = 2, .call_line = 12},
		{"shallow", "b.x", 10, .parent = 0, .call_line = 22},
	};
	static const struct jitreg_position positions[] = {{0, 21, 0, 0}, {0x20, 2, 0, 1}};
	static const struct jitreg_deopt deopts[] = {
		{9, 0x20, JITREG_DEOPT_EAGER, "overflow", 3, 5, .inlined = 1},
		{4, 0x10, JITREG_DEOPT_SOFT, "cold", 21, 0, .inlined = 0},
	};
	struct jitreg_code code = {
		.start = (const void *)start,
		.size = SIZE,
		.name = name,
		.inlines = calls,
		.inline_count = COUNT_OF(calls),
		.positions = positions,
		.position_count = COUNT_OF(positions),
		.deopts = deopts,
		.deopt_count = COUNT_OF(deopts),
	};

	EMIT(SINK(report), EVENT_CODE, .code = &(struct runtime_code){.code = code});
}

static struct report *create(struct report_options options)
{
	struct report *report = report_create(&options);

	add_code(report, "inner", INNER);
	add_code(report, "outer", OUTER);
	return report;
}

static const char *name_in_stack(const struct report *report, uint32_t stack, size_t depth)
{
	assert_true(depth < report_stack_depth(report, stack));
	return report_function(report, report_stack(report, stack)->functions[depth])->name;
}

static void assert_frame(const struct report *report, struct frame_list list, size_t depth,
			 const char *name, uint32_t line)
{
	assert_true(depth < list.depth);
	assert_string_equal(report_function(report, list.frames[depth].function)->name, name);
	assert_int_equal(list.frames[depth].line, line);
}

static void a_call_at_the_end_of_code_belongs_to_that_code(void **state)
{
	struct report *report = create((struct report_options){0});
	const uint64_t pcs[] = {OUTER, INNER + SIZE};
	const char *names[] = {"outer", "deep", "shallow", "inner"};

	(void)state;
	EMIT(SINK(report), EVENT_SAMPLE,
	     .sample = &(struct sample_event){.pcs = pcs, .pc_count = COUNT_OF(pcs)});
	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_string_equal(name_in_stack(report, 0, i), names[i]);
	report_destroy(report);
}

static void only_the_chosen_thread_counts(void **state)
{
	struct report *report = create((struct report_options){.has_thread = true, .thread = 7});

	(void)state;
	EMIT(SINK(report), EVENT_SAMPLE, .sample = &(struct sample_event){.thread = 7, .ticks = 3});
	EMIT(SINK(report), EVENT_SAMPLE, .sample = &(struct sample_event){.thread = 8});
	EMIT(SINK(report), EVENT_DEOPT,
	     .deopt = &(struct taken_deopt){.code_start = INNER, .thread = 8});
	assert_int_equal(report->ticks, 3);
	assert_int_equal(intern_count(&report->deopt_sites), 0);
	report_destroy(report);
}

static void a_deopt_id_gives_inlined_frames_and_callers(void **state)
{
	struct report *report = create((struct report_options){0});
	const uint64_t pcs[] = {0x9000, INNER + 0x28, OUTER + 8};

	(void)state;
	for (int i = 0; i < 3; i++)
		EMIT(SINK(report), EVENT_DEOPT,
		     .deopt = &(struct taken_deopt){INNER, 9, .pcs = pcs, .pc_count = 3});
	EMIT(SINK(report), EVENT_DEOPT,
	     .deopt = &(struct taken_deopt){.code_start = INNER, .id = 4});

	struct deopt_site **sites = report_sorted_deopts(report);

	assert_string_equal(sites[0]->reason, "overflow");
	assert_frame(report, sites[0]->stack, 0, "deep", 3);
	assert_frame(report, sites[0]->stack, 1, "shallow", 12);
	assert_frame(report, sites[0]->stack, 2, "inner", 22);
	assert_int_equal(sites[0]->callers.count, 1);
	assert_int_equal(sites[0]->callers.items[0]->count, 3);
	assert_frame(report, sites[0]->callers.items[0]->stack, 0, "outer", 21);
	assert_true(is_deopt_loop(sites[0]));
	assert_string_equal(sites[1]->reason, "cold");
	assert_false(is_deopt_loop(sites[1]));
	free(sites);
	report_destroy(report);
}

/* The first object is the program. */
static int map_own_code(struct dl_phdr_info *object, size_t size, void *result)
{
	struct mapping_event *mapping = result;

	(void)size;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		mapping->start = object->dlpi_addr + segment->p_vaddr;
		mapping->end = mapping->start + segment->p_memsz;
		mapping->file_offset = segment->p_offset;
	}
	return 1;
}

/* The program is linked with the build id 0x0123456789abcdef. */
static void a_file_whose_build_id_differs_is_not_used(void **state)
{
	struct report *report = create((struct report_options){0});
	uint8_t id[] = {0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef};
	struct mapping_event mapping = {
		.path = "/proc/self/exe", .build_id = id, .build_id_size = sizeof id};
	const uint64_t pc = (uintptr_t)map_own_code;
	const struct sample_event sample = {.pcs = &pc, .pc_count = 1};

	(void)state;
	dl_iterate_phdr(map_own_code, &mapping);
	EMIT(SINK(report), EVENT_MAPPING, .mapping = &mapping);
	EMIT(SINK(report), EVENT_SAMPLE, .sample = &sample);
	id[7]++;
	EMIT(SINK(report), EVENT_MAPPING, .mapping = &mapping);
	EMIT(SINK(report), EVENT_SAMPLE, .sample = &sample);
	mapping.path = NULL;
	EMIT(SINK(report), EVENT_MAPPING, .mapping = &mapping);
	EMIT(SINK(report), EVENT_SAMPLE, .sample = &sample);
	assert_string_equal(name_in_stack(report, 0, 0), "map_own_code");
	assert_string_equal(name_in_stack(report, 1, 0), "[exe]");
	assert_string_equal(name_in_stack(report, 2, 0), "(unknown)");
	report_destroy(report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_call_at_the_end_of_code_belongs_to_that_code),
		cmocka_unit_test(only_the_chosen_thread_counts),
		cmocka_unit_test(a_deopt_id_gives_inlined_frames_and_callers),
		cmocka_unit_test(a_file_whose_build_id_differs_is_not_used),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
