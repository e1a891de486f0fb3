#include "jitreg/outputs/objects.h"

#include "jitreg/walk/rule-cache.h"

void object_show(struct object *object)
{
	objects_map(object);
	for (const struct object_run *run = object->runs; run; run = run->next) {
		rule_cache_forget(run->node.start, run->node.end);
		for (uint32_t i = 0; outputs_are_on() && i < run->image.count; i++) {
			struct function function = run_function(run, i);

			outputs_add_to(object->outputs, &function, (const void *)function.start);
		}
	}
}

void object_hide(struct object *object)
{
	if (!object->is_mapped)
		return;
	objects_unmap(object);
	for (const struct object_run *run = object->runs; run; run = run->next) {
		rule_cache_forget(run->node.start, run->node.end);
		for (uint32_t i = 0; outputs_are_on() && i < run->image.count; i++) {
			struct function function = run_function(run, i);

			outputs_remove_from(object->outputs, function.start,
					    function_end(&function), false);
		}
	}
	/* The profile takes a removal that an add follows for a move. */
	outputs_flush();
}

int objects_replay(const struct output *output, struct problem *problem)
{
	int result = 0;

	for (const struct range_node *node = object_runs.first[0]; node; node = node->next[0]) {
		const struct object_run *run = (const struct object_run *)node;

		for (uint32_t i = 0;
		     !result && run->object->outputs & output->bit && i < run->image.count; i++) {
			struct function function = run_function(run, i);

			result = output->add(&function, (const void *)function.start, problem);
		}
	}
	return result;
}
