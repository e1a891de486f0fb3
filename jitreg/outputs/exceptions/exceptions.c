/* JITREG_OUTPUT_UNWINDER: keeps a section for each function, for the unwinders in the process. */
#include "jitreg/base/sandbox.h"
#include "jitreg/outputs/exceptions/unwinder.h"
#include "jitreg/outputs/outputs.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

static const struct unwinder *const unwinders[] = {&libgcc_unwinder, &llvm_unwinder};

/* Unwinders call into this code for good, so a module that links it statically must stay loaded. */
static void pin_own_module(void)
{
	Dl_info own;

	if (dladdr((void *)pin_own_module, &own))
		dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static int prepare(struct problem *problem)
{
	static atomic_bool has_any;

	if (is_sandboxed())
		return has_any ? 0
			       : refuse(problem, EPERM,
					"it must be turned on before jitreg_sandbox()");
	if (!has_any)
		pin_own_module();
	for (size_t i = 0; i < COUNT_OF(unwinders); i++)
		if (unwinders[i]->connect())
			has_any = true;
	dlerror(); /* What has failed here is not the program's to see. */
	return has_any ? 0
		       : refuse(problem, ENOTSUP, "there is neither libgcc_s nor LLVM's libunwind");
}

static bool is_same(const struct section *old, const struct section *added)
{
	return old && old->range.start == added->range.start &&
	       old->range.end == added->range.end && old->size == added->size &&
	       memcmp(old->frames, added->frames, old->size) == 0;
}

/* Takes over added, which may be NULL. It comes before the old ones go, so a throw finds either. */
static void replace(uint64_t start, uint64_t end, struct section *added, bool may_be_running)
{
	struct section *first = sections_after(start), *past = first;

	if (added && is_same(first, added)) {
		free(added);
		return;
	}
	while (past && past->range.start < end)
		past = section_next(past);
	for (size_t i = 0; i < COUNT_OF(unwinders); i++)
		unwinders[i]->replace(first, past, added);
	if (added)
		sections_insert(added);
	for (struct section *old = first; old && old != past; old = section_next(old))
		if (old != added)
			sections_remove(old, may_be_running);
}

static int add_function(const struct function *function, const void *bytes, struct problem *problem)
{
	bool has_rules = function_part_size(function, PART_FRAMES);
	struct section *section = has_rules ? section_create(function, libgcc_extra_size()) : NULL;

	(void)bytes;
	if (has_rules && !section)
		return refuse_no_memory(problem);
	replace(function->start, function_end(function), section, true);
	return 0;
}

/* Replaced code goes with the add that follows. */
static int remove_function(uint64_t start, uint64_t end, bool is_replaced, struct problem *problem)
{
	(void)problem;
	if (!is_replaced)
		replace(start, end, NULL, false);
	return 0;
}

static void stop(void)
{
	replace(0, UINT64_MAX, NULL, true);
}

const struct output unwinder_output = {
	.name = "unwinder",
	.bit = JITREG_OUTPUT_UNWINDER,
	.prepare = prepare,
	.add = add_function,
	.remove = remove_function,
	.stop = stop,
};
