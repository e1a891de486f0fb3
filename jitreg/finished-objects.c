/* The public calls that add and remove finished objects. */
#include "jitreg/finished-objects.h"

#include "dwarfgen/base/limits.h"
#include "dwarfgen/object/sections.h"
#include "jitreg/base/error.h"
#include "jitreg/change.h"
#include "jitreg/debugger/fast-mode.h"
#include "jitreg/debugger/gate.h"
#include "jitreg/enable.h"
#include "jitreg/outputs/objects.h"
#include "jitreg/store/map.h"

static struct range_list names_of_objects;

static void remove_object(struct object *object)
{
	object_hide(object);
	if (object->foreign.address)
		return;
	if (listener == PLUGIN)
		fast_mode_will_drop(object->listed.start, object->listed.end);
	object_drop_name(&names_of_objects, object);
	gate_unlink_object(&object->listed.entry);
	debugger_withdraw_object(&object->listed.entry);
	object_retire(object);
}

void remove_objects_in(uint64_t start, uint64_t end)
{
	for (struct object_run *run; (run = object_run_after(start)) && run->node.start < end;)
		remove_object(run->object);
}

static void match_filters(const struct object_run *run)
{
	for (uint32_t i = 0; i < run->image.count; i++) {
		struct function function = run_function(run, i);

		fast_mode_will_add(&function);
	}
}

static bool open_debuggers_list(void)
{
	begin_change();

	bool is_open = map_is_open() || debugger_open();

	end_change();
	return is_open;
}

/* Nothing fails from here on. */
static void register_object(struct object *object, const void *name)
{
	for (const struct object_run *run = object->runs; run; run = run->next)
		jitreg_remove_range((const void *)run->node.start, run->node.end - run->node.start);
	begin_change();
	for (const struct object_run *run = object->runs; run; run = run->next) {
		remove_objects_in(run->node.start, run->node.end); /* Another thread's. */
		if (listener == PLUGIN)
			match_filters(run);
	}
	object_give_name(&names_of_objects, object, (uintptr_t)name);
	object_show(object);
	/* A plugin knows the object by its stamp, even if it stops the program in between. */
	object->listed.entry.stamp = debug_block.changes + 1;
	gate_link_object(&object->listed.entry);
	debugger_announce_object(&object->listed.entry);
	end_change();
}

static void *copy_of(const void *bytes, size_t size)
{
	void *copy = malloc(size ?: 1);

	return copy ? memcpy(copy, bytes, size) : NULL;
}

static int create_listed(struct object **object, const void *elf, size_t size,
			 struct problem *problem)
{
	if (!elf)
		return refuse(problem, EINVAL, "elf is NULL");
	if (size > LIMIT_OBJECT_SIZE)
		return refuse_past_limit(problem, "size", size, LIMIT_OBJECT_SIZE);

	void *scratch = copy_of(elf, size);
	int result =
		scratch ? object_create(object, scratch, size, problem) : refuse_no_memory(problem);

	if (!*object)
		return result;
	(*object)->listed.entry.image = copy_of(elf, size);
	(*object)->listed.entry.image_size = size;
	if ((*object)->listed.entry.image && open_debuggers_list())
		return 0;
	object_destroy(*object);
	*object = NULL;
	return refuse_no_memory(problem);
}

/* Its frame is gone by the time of the change, which takes the most stack. */
OUT_OF_LINE static int prepare_object(struct object **object, const void *elf, size_t size)
{
	struct problem problem;
	int result = create_listed(object, elf, size, &problem);

	return result ? fail(result, "jitreg_add_object", NULL, &problem) : 0;
}

int jitreg_add_object(const void *elf, size_t size)
{
	struct object *object = NULL;

	obey_environment();

	int result = prepare_object(&object, elf, size);

	if (object)
		register_object(object, elf);
	return result;
}

int jitreg_remove_object(const void *elf)
{
	struct problem problem;

	begin_change();

	struct object *object = object_named(&names_of_objects, (uintptr_t)elf);

	if (object)
		remove_object(object);
	end_change();
	return object ? 0
		      : fail(refuse(&problem, ENOENT, "elf is %p, which names no object", elf),
			     "jitreg_remove_object", NULL, &problem);
}
