#include "jitreg/objects/object.h"

#include "dwarfgen/image/deopt-section.h"
#include "dwarfgen/object/describe.h"
#include "jitreg/base/host.h"

#include <errno.h>

/* Returns how many of the functions make the next run. */
static size_t measure_run(const struct function *functions, size_t count, struct capacity *capacity)
{
	enum { MOST_FUNCTIONS = 512, MOST_FILES = 256 };
	struct capacity_meter meter = {0};
	size_t taken = 0;

	do
		capacity_measure(&meter, &functions[taken++]);
	while (taken < min_u64(count, MOST_FUNCTIONS) &&
	       are_neighbours(&functions[taken - 1], &functions[taken]) &&
	       meter.total.files + function_note(&functions[taken])->inline_count < MOST_FILES);
	*capacity = meter.total;
	return taken;
}

static struct object_run *create_run(const struct function *functions, size_t count,
				     const struct capacity *capacity)
{
	struct object_run *run = capacity->file_bytes <= WRITER_LIMIT
					 ? calloc(1, sizeof *run + image_footprint(capacity))
					 : NULL;
	struct relocation relocation;

	if (!run)
		return NULL;
	run->node = (struct range_node){functions->start, function_end(&functions[count - 1]),
					run->links};
	image_init(&run->image, run->memory, capacity, HOST_ARCHITECTURE, run->node.start,
		   run->node.end);
	for (size_t i = 0; i < count; i++) {
		relocation_init(&relocation, &functions[i], &run->image);
		image_append(&run->image, &relocation);
	}
	return run;
}

OUT_OF_LINE static bool create_runs(struct object *object, const struct described_object *described)
{
	struct object_run **link = &object->runs;
	struct capacity capacity;

	for (size_t done = 0; done < described->function_count; link = &(*link)->next) {
		const struct function *first = described->functions + done;
		size_t count = measure_run(first, described->function_count - done, &capacity);

		*link = create_run(first, count, &capacity);
		if (!*link)
			return false;
		(*link)->object = object;
		done += count;
	}
	return true;
}

OUT_OF_LINE static void name_the_function(struct problem *problem, const char *name)
{
	struct problem old = *problem;

	refuse(problem, 0, "function %.60s: %s", name, old.text);
}

static int fill_object(struct object *object, struct described_object *described, void *bytes,
		       size_t size, struct problem *problem)
{
	int result = described_object_init(described, HOST_ARCHITECTURE, bytes, size, problem);

	if (result && described->refused_name)
		name_the_function(problem, described->refused_name);
	if (!result && !create_runs(object, described))
		result = refuse_no_memory(problem);
	if (!result)
		elf_object_code_range(&described->elf, &object->listed.start, &object->listed.end);
	/* An exception would pass its handlers by. */
	object->outputs =
		described->frames.lacks_handlers ? ~(unsigned)JITREG_OUTPUT_UNWINDER : ~0U;
	described_object_deinit(described);
	return result;
}

int object_create(struct object **object, void *bytes, size_t size, struct problem *problem)
{
	struct described_object *described = malloc(sizeof *described);

	*object = calloc(1, sizeof **object);

	int result = described && *object ? fill_object(*object, described, bytes, size, problem)
					  : refuse_no_memory(problem);

	free(described);
	free(bytes);
	if (result && *object) {
		object_destroy(*object);
		*object = NULL;
	}
	return result;
}

void object_destroy(struct object *object)
{
	while (object->runs) {
		struct object_run *run = object->runs;

		object->runs = run->next;
		free(run);
	}
	free((void *)object->listed.entry.image);
	free(object);
}

static void release_object(struct retired *retired)
{
	object_destroy((struct object *)retired);
}

void object_retire(struct object *object)
{
	retire(&object->retired, release_object);
}
