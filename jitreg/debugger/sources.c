/* Source text that is in no file: a list that plugins read, and a tree to find a name in it.
 * One store links or unlinks a source, so a core has each of them whole or not at all. */
#include "dwarfgen/image/description.h"
#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/debugger/debug-block.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

enum { LIMIT_SOURCE_SIZE = 1 << 30 };

static void *names; /* Its keys are the names inside the sources. */

static char *name_of(struct debug_source *source)
{
	return (char *)(source + 1);
}

static struct debug_source *source_of(char *name)
{
	return (struct debug_source *)name - 1;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void link_source(struct debug_source *source)
{
	source->next = debug_block.sources;
	source->stamp = debug_block.source_changes + 1;
	if (source->next)
		source->next->previous = source;
	__atomic_store_n(&debug_block.sources, source, __ATOMIC_RELEASE);
	publish_u64(&debug_block.source_changes, source->stamp);
}

static void unlink_source(struct debug_source *source)
{
	__atomic_store_n(source->previous ? &source->previous->next : &debug_block.sources,
			 source->next, __ATOMIC_RELEASE);
	if (source->next)
		source->next->previous = source->previous;
	publish_u64(&debug_block.source_changes, debug_block.source_changes + 1);
}

static int check_name(const char *file, struct problem *problem)
{
	if (!file || !*file)
		return refuse(problem, EINVAL, "file is %s", file ? "empty" : "NULL");
	if (strlen(file) > LIMIT_STRING_SIZE)
		return refuse_past_limit(problem, "the length of file", strlen(file),
					 LIMIT_STRING_SIZE);
	return 0;
}

static int add_source(const char *file, const char *text, size_t size, struct problem *problem)
{
	if (size && !text)
		return refuse(problem, EINVAL, "text is NULL, but size is %zu", size);
	if (size > LIMIT_SOURCE_SIZE)
		return refuse_past_limit(problem, "size", size, LIMIT_SOURCE_SIZE);

	size_t name_size = strlen(file);
	struct debug_source *source = malloc(sizeof *source + name_size + 1 + size);
	struct debug_source *unused = source;

	if (!source)
		return refuse_no_memory(problem);
	*source = (struct debug_source){.name_size = name_size, .text_size = size};
	memcpy(name_of(source), file, name_size + 1);
	if (size)
		memcpy(name_of(source) + name_size + 1, text, size);
	registry_lock();

	char **key = tsearch(name_of(source), &names, compare_names);

	if (key) {
		unused = *key == name_of(source) ? NULL : source_of(*key);
		*key = name_of(source);
		link_source(source);
		if (unused)
			unlink_source(unused);
	}
	registry_unlock();
	free(unused);
	return key ? 0 : refuse_no_memory(problem);
}

int jitreg_add_source(const char *file, const char *text, size_t size)
{
	struct problem problem;
	int result = check_name(file, &problem);

	if (!result)
		result = add_source(file, text, size, &problem);
	return result ? fail(result, "jitreg_add_source", file, &problem) : 0;
}

static int remove_source(const char *file, struct problem *problem)
{
	registry_lock();

	char **key = tfind(file, &names, compare_names);
	struct debug_source *source = key ? source_of(*key) : NULL;

	if (source) {
		tdelete(file, &names, compare_names);
		unlink_source(source);
	}
	registry_unlock();
	if (!source)
		return refuse(problem, ENOENT, "no source has that name");
	free(source);
	return 0;
}

int jitreg_remove_source(const char *file)
{
	struct problem problem;
	int result = check_name(file, &problem);

	if (!result)
		result = remove_source(file, &problem);
	return result ? fail(result, "jitreg_remove_source", file, &problem) : 0;
}
