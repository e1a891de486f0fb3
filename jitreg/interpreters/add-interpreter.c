/* jitreg_add_interpreter(). */
#include "dwarfgen/base/limits.h"
#include "jitreg/base/abi.h"
#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/interpreters/entry-stub.h"
#include "jitreg/interpreters/functions.h"
#include "jitreg/outputs/profile/sampler.h"

static int check_layout(const struct jitreg_layout *layout, struct problem *problem)
{
	enum { LIMIT_CONSTANTS = 1024 };
	int result = check_array(layout->constants, "constants", layout->constant_count,
				 "constant_count", LIMIT_CONSTANTS, problem);

	if (result)
		return result;
	if (!layout->name || !layout->frame || !layout->function)
		return refuse(problem, EINVAL, "%s is NULL",
			      !layout->name   ? "name"
			      : layout->frame ? "function"
					      : "frame");
	if (layout->caller_position && !layout->caller)
		return refuse(problem, EINVAL, "caller is NULL, but there is a caller_position");
	for (size_t i = 0; i < layout->constant_count; i++)
		if (!layout->constants[i].name)
			return refuse(problem, EINVAL, "constants[%zu].name is NULL", i);
	return 0;
}

/* For an interpreter whose own code has the steps. */
static uintptr_t enter_directly(void *argument, jitreg_loop *loop)
{
	return loop(argument);
}

static int init_interpreter(struct interpreter *interpreter, const struct jitreg_layout *layout,
			    struct problem *problem)
{
	registry_lock();
	interpreter->buckets = shadow_buckets();
	interpreter->unknown = shadow_create(&(struct jitreg_function){0});
	interpreter->unreadable = shadow_create(&(struct jitreg_function){0});
	registry_unlock();
	interpreter->handle.enter = enter_directly;
	if (!interpreter->buckets || !interpreter->unknown || !interpreter->unreadable)
		return refuse_no_memory(problem);

	int result = interpreter_translate(interpreter, layout, problem)
			     ?: functions_add_stand_ins(interpreter, problem);

	if (result || !interpreter->uses_argument)
		return result;
	return entry_stub_create(interpreter, layout->name, problem);
}

/* Such frames need not be on the stack, and then a copy of it would lack them. */
static void sample_stopped_threads(void)
{
	registry_lock();
	sampler_require_stopped_threads();
	registry_unlock();
}

/* Interpreters last for ever. The list keeps leak checkers from reporting them. */
static void keep(struct interpreter *interpreter)
{
	static struct interpreter *newest;

	interpreter->older = __atomic_exchange_n(&newest, interpreter, __ATOMIC_RELAXED);
}

static int create_interpreter(const struct jitreg_layout *layout,
			      const struct jitreg_interpreter **handle, struct problem *problem)
{
	struct interpreter *interpreter = calloc(1, sizeof *interpreter);

	if (!interpreter)
		return refuse_no_memory(problem);

	int result = init_interpreter(interpreter, layout, problem);

	if (!result) {
		if (layout->caller || interpreter->uses_argument)
			sample_stopped_threads();
		keep(interpreter);
		*handle = &interpreter->handle;
		return 0;
	}
	functions_discard(interpreter->unknown);
	functions_discard(interpreter->unreadable);
	for (size_t i = 0; i < DETOUR_EXPRESSION_COUNT; i++)
		writer_deinit(&interpreter->expressions[i]);
	free(interpreter);
	return result;
}

int jitreg_add_interpreter_sized(const struct jitreg_layout *layout,
				 const struct jitreg_interpreter **interpreter, size_t layout_size)
{
	struct jitreg_layout ours = {0};
	struct problem problem;
	int result = layout ? abi_copy(&ours, sizeof ours, "jitreg_layout", layout, layout_size,
				       &problem)
			    : refuse(&problem, EINVAL, "layout is NULL");

	if (!result)
		result = check_layout(&ours, &problem)
				 ?: create_interpreter(&ours, interpreter, &problem);
	return result ? fail(result, "jitreg_add_interpreter", ours.name, &problem) : 0;
}
