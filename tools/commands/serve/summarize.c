/* The request `summarize IMAGE SIZE...`, which makes one symbol file of many finished objects.
 *
 * The part `summary` has their functions' names, lines, inlined calls and unwind rules. There is no
 * such part if they have no functions. */
#include "dwarfgen/arch/known.h"
#include "dwarfgen/base/sort.h"
#include "dwarfgen/image/symbol-file.h"
#include "dwarfgen/object/describe.h"
#include "runtimes/support/allocate.h"
#include "tools/commands/serve/channel.h"

#include <errno.h>
#include <inttypes.h>

struct summarized_object {
	void *bytes;
	struct described_object described;
};

struct summary {
	const struct architecture *target;
	ARRAY(struct summarized_object *) objects;
	ARRAY(struct function) functions;
};

static int summarize_object(struct summary *summary, struct request *request, uint64_t address,
			    uint64_t size)
{
	Elf64_Ehdr header;

	if (size > LIMIT_OBJECT_SIZE ||
	    !memory_read(request->memory, address, &header, sizeof header) ||
	    !(summary->target = summary->target ?: architecture_of(header.e_machine)))
		return -ENOEXEC;

	void *bytes = allocate(size, 1);

	if (!memory_read(request->memory, address, bytes, size)) {
		free(bytes);
		return -EFAULT;
	}

	struct summarized_object *object = allocate(1, sizeof *object);
	struct described_object *described = &object->described;
	int result =
		described_object_init(described, summary->target, bytes, size, &request->problem);

	object->bytes = bytes;
	ARRAY_PUSH(&summary->objects, object);
	for (size_t i = 0; !result && i < described->function_count; i++)
		ARRAY_PUSH(&summary->functions, described->functions[i]);
	return result;
}

static int send_summary(const struct summary *summary, struct problem *problem)
{
	struct function *functions = summary->functions.items;
	size_t count = summary->functions.count;
	bool *is_embedded = allocate(count, sizeof(bool));
	bool *follows_hole = allocate(count, sizeof(bool));
	int result = SORT_BY(functions, count, start) ? 0 : -ENOMEM;
	struct image file;

	for (size_t i = 1; i < count; i++) {
		if (functions[i].start < function_end(&functions[i - 1]))
			result = -EINVAL;
		follows_hole[i] = !are_neighbours(&functions[i - 1], &functions[i]);
	}
	result = result
			 ?: symbol_file_create(&file, &(struct symbol_source){
							      summary->target, functions,
							      is_embedded, count, follows_hole});
	free(is_embedded);
	free(follows_hole);
	if (result)
		return refuse(problem, -result, "the objects %s",
			      result == -EINVAL ? "overlap" : "do not fit into one file");
	send_part(file.bytes, file.size, "summary");
	free(file.bytes);
	return 0;
}

static int summarize(struct summary *summary, struct request *request)
{
	for (size_t i = 0; i < request->count; i += 2) {
		uint64_t address, size;

		if (request_number(request, i, &address) || request_number(request, i + 1, &size))
			return -EINVAL;
		if (summarize_object(summary, request, address, size))
			return refuse(&request->problem, ENOEXEC,
				      "the object at %#" PRIx64 " cannot be read", address);
	}
	return summary->functions.count ? send_summary(summary, &request->problem) : 0;
}

int serve_summarize(struct request *request)
{
	struct summary summary = {0};
	int result = summarize(&summary, request);

	for (size_t i = 0; i < summary.objects.count; i++) {
		described_object_deinit(&summary.objects.items[i]->described);
		free(summary.objects.items[i]->bytes);
		free(summary.objects.items[i]);
	}
	free(summary.objects.items);
	free(summary.functions.items);
	return result;
}
