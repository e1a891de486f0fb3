/* The public calls that add, remove and move code. */
#include "dwarfgen/cfi/trailer.h"
#include "dwarfgen/image/description.h"
#include "dwarfgen/image/draft.h"
#include "jitreg/base/abi.h"
#include "jitreg/base/error.h"
#include "jitreg/change.h"
#include "jitreg/debugger/announce.h"
#include "jitreg/debugger/merge.h"
#include "jitreg/enable.h"
#include "jitreg/finished-objects.h"
#include "jitreg/fragments.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/store/map.h"
#include "jitreg/store/placement.h"
#include "jitreg/store/rebuild.h"
#include "jitreg/walk/rule-cache.h"

#include <errno.h>
#include <stdio.h>

OUT_OF_LINE static int fail_to_add(int result, const struct jitreg_code *code, size_t index,
				   size_t count, const struct problem *problem)
{
	char call[64] = "jitreg_add";

	if (count > 1)
		snprintf(call, sizeof call, "jitreg_add_many, codes[%zu]", index);
	return fail(result, call, code->name, problem);
}

OUT_OF_LINE static int fail_for_memory(const char *call, const char *subject)
{
	struct problem problem;

	return fail(refuse_no_memory(&problem), call, subject, &problem);
}

/* Its frame is gone by the time of the placement, which takes the most stack. */
OUT_OF_LINE static int encode(struct draft *draft, const struct jitreg_code *codes, size_t count,
			      const struct jitreg_sizes *sizes)
{
	bool is_ours = abi_is_ours(sizes);
	struct converted_code converted;
	struct problem problem;
	int result = 0;

	for (size_t i = 0; !result && i < count; i++) {
		const struct jitreg_code *code = is_ours ? &codes[i] : &converted.code;

		if (!is_ours)
			result = abi_convert(&converted, codes, i, sizes, &problem);
		if (!result)
			result = draft_add_here(draft, code, &problem);
		if (result)
			fail_to_add(result, code, i, count, &problem);
		if (!is_ours)
			abi_release(&converted);
	}
	return result;
}

static int put_in_order(struct function *functions, size_t count)
{
	struct problem problem;

	if (!sort_functions(functions, count))
		return fail_for_memory("jitreg_add_many", NULL);
	for (size_t i = 1; i < count; i++)
		if (functions[i].start < function_end(&functions[i - 1]))
			return fail(refuse(&problem, EINVAL, "codes[%u].start is inside codes[%u]",
					   functions[i].index, functions[i - 1].index),
				    "jitreg_add_many", function_name(&functions[i]), &problem);
	return 0;
}

static bool place_and_report_replaced(const struct function *functions, size_t count)
{
	struct span storage[2];
	struct writer list;

	writer_init(&list, storage, sizeof storage);
	outputs_list_overlaps(&list, functions, count);

	const struct span *replaced = (const struct span *)list.bytes;
	bool placed = !list.error && place_functions(functions, count, debugger_is_listening());

	for (size_t i = 0; placed && i < list.size / sizeof *replaced; i++)
		outputs_remove(replaced[i].start, replaced[i].end, true);
	writer_deinit(&list);
	return placed;
}

static bool place(const struct function *functions, size_t count)
{
	bool placed = outputs_are_on() ? place_and_report_replaced(functions, count)
				       : place_functions(functions, count, debugger_is_listening());

	for (size_t i = 0; i < count; i++)
		rule_cache_forget(functions[i].start, function_end(&functions[i]));
	for (size_t i = 0; objects_have_code() && placed && i < count; i++)
		remove_objects_in(functions[i].start, function_end(&functions[i]));
	return placed;
}

static void report_added(const struct function *functions, size_t count,
			 const struct jitreg_code *codes, size_t code_size)
{
	for (size_t i = 0; i < count; i++) {
		/* Every version of the struct has these two fields. */
		const struct jitreg_code *code =
			(const void *)((const char *)codes + functions[i].index * code_size);

		outputs_add(functions[i].start, code->bytes ? code->bytes : code->start);
	}
}

static void remove_function(struct group *group, const struct span *span)
{
	clear_function(group, span);
	rule_cache_forget(span->start, span->end);
	if (outputs_are_on())
		outputs_remove(span->start, span->end, false);
}

static int add_encoded(struct draft *draft, const struct jitreg_code *codes, size_t code_size)
{
	size_t count;
	struct function *functions = draft_finish(draft, &count);
	int result = count > 1 ? put_in_order(functions, count) : 0;

	if (result || !count)
		return result;
	begin_change();

	bool placed = map_is_open() || debugger_open();

	if (placed && debugger_is_present())
		debugger_will_add(functions, count);
	placed = placed && place(functions, count);
	if (placed && outputs_are_on())
		report_added(functions, count, codes, code_size);
	if (placed && debugger_is_listening())
		merge_if_due();
	end_change();
	if (placed)
		return 0;
	return count > 1 ? fail_for_memory("jitreg_add_many", NULL)
			 : fail_for_memory("jitreg_add", function_name(functions));
}

OUT_OF_LINE static int add(const struct jitreg_code *codes, size_t count,
			   const struct jitreg_sizes *sizes)
{
	struct problem problem;
	struct draft draft;

	if (count && !codes)
		return fail(refuse(&problem, EINVAL, "the description is NULL"), "jitreg_add", NULL,
			    &problem);
	if (count > LIMIT_ELEMENTS)
		return fail(refuse_past_limit(&problem, "count", count, LIMIT_ELEMENTS),
			    "jitreg_add_many", NULL, &problem);
	draft_init(&draft, HOST_ARCHITECTURE);

	int result = encode(&draft, codes, count, sizes);

	if (!result)
		result = add_encoded(&draft, codes, sizes->code);
	draft_deinit(&draft);
	return result;
}

/* Starting an output takes much stack, so it comes before the draft is there. */
int jitreg_add_sized(const struct jitreg_code *codes, size_t count,
		     const struct jitreg_sizes *sizes)
{
	obey_environment();
	return add(codes, count, sizes);
}

static int fail_for_address(const char *call, const char *field, const void *address)
{
	struct problem problem;

	return fail(refuse_address(&problem, field, address), call, NULL, &problem);
}

int jitreg_remove(const void *start)
{
	struct span span;

	begin_change();

	struct group *group = map_find_start((uintptr_t)start, &span);

	if (group && debugger_is_present()) {
		debugger_will_remove(span.start, span.end);
		group = map_find_start((uintptr_t)start, &span);
	}
	if (group)
		remove_function(group, &span);
	end_change();
	return group ? 0 : fail_for_address("jitreg_remove", "start", start);
}

int jitreg_remove_range(const void *start, size_t size)
{
	uint64_t end = (uintptr_t)start + min_u64(size, UINT64_MAX - (uintptr_t)start);

	begin_change();
	if (size && objects_have_code())
		remove_objects_in((uintptr_t)start, end);
	if (size && map_is_open()) {
		if (debugger_is_present())
			debugger_will_remove((uintptr_t)start, end);
		if (outputs_are_on())
			outputs_remove_range((uintptr_t)start, end);
		clear_range((uintptr_t)start, end);
		rule_cache_forget((uintptr_t)start, end);
	}
	end_change();
	return 0;
}

static int park(const void *start)
{
	struct span span;
	struct group *group = map_find_start((uintptr_t)start, &span);

	if (!group)
		return fail_for_address("jitreg_will_move", "start", start);

	struct function function = group_function(group, &span);

	if (debugger_lift_breakpoints(span.start, span.end))
		return 0;
	return fail_for_memory("jitreg_will_move", function_name(&function));
}

int jitreg_will_move(const void *start)
{
	begin_change();

	int result = park(start);

	end_change();
	return result;
}

static int move(const void *from, const void *to)
{
	struct problem problem;
	struct span span;
	struct group *group = map_find_start((uintptr_t)from, &span);

	if (!group)
		return fail_for_address("jitreg_move", "from", from);
	if (from == to && !group->parked)
		return 0;

	struct function function = group_function(group, &span);

	function.start = (uintptr_t)to;
	if (!to || function.size > UINT64_MAX - function.start)
		return fail(refuse(&problem, EINVAL, "to is %p, where no code of %u bytes can be",
				   to, function.size),
			    "jitreg_move", function_name(&function), &problem);

	if (debugger_is_present()) {
		debugger_will_move(&function);
		group = map_find_start((uintptr_t)from, &span);
		function = group_function(group, &span);
		function.start = (uintptr_t)to;
	}
	/* The new place first, so that neither a core nor a breakpoint ever misses the function. */
	if (!place(&function, 1))
		return fail_for_memory("jitreg_move", function_name(&function));
	if (function.start >= span.end || function_end(&function) <= span.start) {
		if (group->replaced)
			group = map_find_start((uintptr_t)from, &span);
		remove_function(group, &span);
	}
	if (outputs_are_on())
		outputs_add(function.start, to);
	if (debugger_is_listening())
		merge_if_due();
	return 0;
}

int jitreg_move(const void *from, const void *to)
{
	begin_change();

	int result = move(from, to);

	end_change();
	return result;
}

ptrdiff_t jitreg_write_trailer_sized(void *object, size_t object_size,
				     const struct jitreg_code *code,
				     const struct jitreg_sizes *sizes)
{
	struct converted_code converted = {0};
	struct problem problem;
	ptrdiff_t result = code ? 0 : refuse(&problem, EINVAL, "the description is NULL");

	if (!result && !abi_is_ours(sizes)) {
		result = abi_convert(&converted, code, 0, sizes, &problem);
		code = &converted.code;
	}
	if (!result)
		result = trailer_write(HOST_ARCHITECTURE, code, object, object_size, &problem);
	abi_release(&converted);
	if (result < 0)
		fail((int)result, object ? "jitreg_write_trailer" : "jitreg_trailer_size", NULL,
		     &problem);
	return result;
}
