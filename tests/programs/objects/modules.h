/* Numbered copies of module.c's object, which are registered with libjitreg or as by another JIT.
 */
#ifndef TESTS_MODULES_H
#define TESTS_MODULES_H

#include "jit.h"
#include "object-file.h"

enum { MODULE_SIZE = 512, MOST_MODULES = 20000 };

struct module {
	struct listed_object object;
	function_t function;
};

static struct listed_object module_file;
static char *module_memory;
static struct module modules[MOST_MODULES];

static inline void open_modules(const char *path)
{
	module_file = read_object_file(path);
	module_memory = map_code((size_t)MOST_MODULES * MODULE_SIZE);
}

static inline struct module *compile_module(int number, int slot)
{
	static const char name[] = "module_00000";
	struct module *module = &modules[number];
	char *elf = memcpy(malloc(module_file.size), module_file.elf, module_file.size);
	char *end = elf + module_file.size, new_name[32];

	snprintf(new_name, sizeof new_name, "module_%05d", number);
	for (char *at = elf; (at = memmem(at, (size_t)(end - at), name, sizeof name - 1)); at++)
		memcpy(at, new_name, sizeof name - 1);
	module->object = (struct listed_object){.elf = elf, .size = module_file.size};
	module->function =
		(function_t)place_object(elf, module_memory + (size_t)slot * MODULE_SIZE);
	return module;
}

static inline void list_object(struct object_list *list, struct listed_object *object)
{
	object->previous = NULL;
	object->next = list->first;
	if (object->next)
		object->next->previous = object;
	__atomic_store_n(&list->first, object, __ATOMIC_RELEASE);
}

static inline void unlist_object(struct object_list *list, struct listed_object *object)
{
	if (object->next)
		object->next->previous = object->previous;
	__atomic_store_n(object->previous ? &object->previous->next : &list->first, object->next,
			 __ATOMIC_RELEASE);
}

#endif
