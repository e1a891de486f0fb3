#include "jitreg/objects/map.h"

struct range_list object_runs;

const struct object *objects_find(uint64_t address, struct function *function, struct pin *pin)
{
	if (pin)
		reader_enter_with(pin);

	const struct object_run *run = (struct object_run *)range_list_find(&object_runs, address);
	uint32_t index = 0;

	if (!run)
		return NULL;
	for (uint32_t count = run->image.count; count > 1; count -= count / 2)
		index += run->image.symbols[index + count / 2].st_value <= address ? count / 2 : 0;
	*function = run_function(run, index);
	return address < function_end(function) ? run->object : NULL;
}

void objects_map(struct object *object)
{
	for (struct object_run *run = object->runs; run; run = run->next)
		range_list_insert(&object_runs, &run->node, range_list_draw_height(&object_runs));
	object->is_mapped = true;
}

void objects_unmap(struct object *object)
{
	for (struct object_run *run = object->runs; run; run = run->next)
		range_list_remove(&object_runs, &run->node);
	object->is_mapped = false;
}

void object_give_name(struct range_list *names, struct object *object, uint64_t name)
{
	struct object *former = object_named(names, name);

	if (former)
		object_drop_name(names, former);
	object->name = (struct range_node){name, name + 1, object->name_links};
	object->has_name = true;
	range_list_insert(names, &object->name, range_list_draw_height(names));
}

void object_drop_name(struct range_list *names, struct object *object)
{
	if (object->has_name)
		range_list_remove(names, &object->name);
	object->has_name = false;
}

struct object *object_named_from(struct range_list *names, uint64_t name)
{
	struct range_node *node = range_list_after(names, name);

	return node ? (struct object *)((char *)node - offsetof(struct object, name)) : NULL;
}
