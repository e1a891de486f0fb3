/* Shows the target to the readers of runtimes, and lets each look for its own. */
#include "runtimes/known/readers.h"
#include "tools/walk/jit-objects.h"
#include "tools/walk/walker-state.h"

static struct runtime_symbol symbol_in(const struct loaded_module *module, const char *name,
				       const Elf64_Sym *symbol)
{
	return (struct runtime_symbol){
		name, symbol->st_value + (symbol->st_shndx == SHN_ABS ? 0 : module->bias),
		symbol->st_size};
}

static bool find_symbol(struct runtime_target *target, const char *name, bool also_local,
			struct runtime_symbol *symbol)
{
	struct loaded_modules *modules = &((struct walker *)target)->modules;

	for (int is_local = 0; is_local <= also_local; is_local++) {
		for (size_t i = 0; i < modules->list.count; i++) {
			struct loaded_module *module = modules->list.items[i];
			struct symbol_table table =
				is_local ? loaded_module_table(modules, module) : module->exported;
			const Elf64_Sym *found = symbol_table_find(&table, name);

			if (found) {
				*symbol =
					symbol_in(module, symbol_table_name(&table, found), found);
				return true;
			}
		}
	}
	return false;
}

static void list_symbols(struct runtime_target *target, uint64_t in_module, const char *prefix,
			 void (*visit)(void *context, const struct runtime_symbol *symbol),
			 void *context)
{
	struct loaded_modules *modules = &((struct walker *)target)->modules;
	struct loaded_module *module = loaded_module_at(modules, in_module);
	struct symbol_table table =
		module ? loaded_module_table(modules, module) : (struct symbol_table){0};
	size_t prefix_size = strlen(prefix);

	for (size_t i = 0; i < table.count; i++) {
		const char *name = symbol_table_name(&table, &table.items[i]);

		if (name && (!prefix_size || *name == *prefix) &&
		    strncmp(name, prefix, prefix_size) == 0) {
			struct runtime_symbol symbol = symbol_in(module, name, &table.items[i]);

			visit(context, &symbol);
		}
	}
}

static bool next_region(struct runtime_target *target, uint64_t address,
			struct runtime_region *region)
{
	const struct address_space *space = ((struct walker *)target)->space;
	size_t index = ARRAY_COUNT_BELOW(&space->mappings, .end - 1, address);

	if (index == space->mappings.count)
		return false;

	const struct mapping *mapping = &space->mappings.items[index];

	*region = (struct runtime_region){mapping->start, mapping->end, mapping->path,
					  mapping->writable, mapping->executable};
	return true;
}

static bool has_runtime(const struct walker *walker, const struct runtime_reader *reader)
{
	for (size_t i = 0; i < walker->runtimes.count; i++)
		if (walker->runtimes.items[i]->reader == reader)
			return true;
	return false;
}

void walker_detect_runtimes(struct walker *walker)
{
	walker->target = (struct runtime_target){
		.memory = &walker->pages.memory,
		.architecture = walker->space->architecture,
		.find_symbol = find_symbol,
		.list_symbols = list_symbols,
		.next_region = next_region,
	};
	for (size_t i = 0; runtime_readers[i] && !walker->options.skips_runtimes; i++) {
		const struct runtime_reader *reader = runtime_readers[i];
		struct problem *refusal =
			intern_value_of(&walker->refusals, reader->name, strlen(reader->name));

		refusal->text[0] = '\0';

		struct runtime *runtime = has_runtime(walker, reader)
						  ? NULL
						  : reader->detect(&walker->target, refusal);

		if (runtime) {
			ARRAY_PUSH(&walker->runtimes, runtime);
			refusal->text[0] = '\0';
		}
	}
}

struct memory *walker_memory(struct walker *walker)
{
	return walker->target.memory;
}

bool walker_has_runtimes(const struct walker *walker)
{
	return walker->runtimes.count;
}

void walker_find_registered(struct walker *walker, struct stack *stack)
{
	for (size_t i = 0; i < stack->frames.count; i++) {
		struct stack_frame *frame = &stack->frames.items[i];

		if (frame->type == FRAME_RUNTIME)
			frame->object = jit_objects_find(walker->objects, frame_instruction(frame));
	}
}

void walker_report_obstacles(struct walker *walker)
{
	for (size_t i = 0; i < walker->runtimes.count; i++) {
		const struct runtime *runtime = walker->runtimes.items[i];

		if (runtime->obstacle)
			walker_add_message(walker, "no frames of %s: %s", runtime->reader->name,
					   runtime->obstacle);
	}
}

static const char *refusal_of(const struct walker *walker, uint32_t index)
{
	return ((const struct problem *)intern_value(&walker->refusals, index))->text;
}

bool walker_has_refusals(const struct walker *walker)
{
	for (uint32_t i = 0; i < intern_count(&walker->refusals); i++)
		if (*refusal_of(walker, i))
			return true;
	return false;
}

void walker_report_refusals(struct walker *walker)
{
	for (uint32_t i = 0; i < intern_count(&walker->refusals); i++)
		if (*refusal_of(walker, i))
			walker_add_message(walker, "no frames of %s: %s",
					   (const char *)intern_key(&walker->refusals, i),
					   refusal_of(walker, i));
}
