/* The generated code of one process, as events have told it so far: what is at each address.
 * rules.h says how to unwind it. Pieces of code never overlap, and the newest wins. */
#ifndef TOOLS_CODE_MAP_H
#define TOOLS_CODE_MAP_H

#include "dwarfgen/image/calls.h"
#include "dwarfgen/image/description.h"
#include "runtimes/events.h"
#include "runtimes/support/intern.h"
#include "tools/code/positions.h"
#include "tools/support/range-tree.h"

struct address_space;

/* It lasts until other code replaces it, or it is removed. */
struct mapped_code {
	struct address_range range;
	/* A copy with no steps and no variables, and with its deopts in order of id. Its strings
	 * last as long as the map. */
	struct runtime_code about;
	uint64_t serial; /* Tells compilations apart, from 1. */
	size_t deopt_capacity;
	void *attachment; /* For the map's user. It goes to free() with the code. */
	bool has_rules;	  /* rules.h has chosen them. */
	bool is_doubtful; /* For history.h. */
};

/* It starts as all zeros. */
struct code_map {
	const struct architecture *target; /* NULL until an event or the process tells. */
	const struct address_space *space; /* NULL, or where to read the bytes that no file has. */
	struct range_tree tree;
	struct intern_table strings;
	size_t count;
	uint64_t last_serial;
};

void code_map_deinit(struct code_map *map);

/* Removes all code, but keeps the strings. */
void code_map_clear(struct code_map *map);

static inline const struct architecture *code_map_target(const struct code_map *map)
{
	return map->target ?: HOST_ARCHITECTURE;
}

/* Follows an event of the target, or of code that comes, moves or goes, and ignores the others.
 * Returns the code that has come or moved, or NULL. */
struct mapped_code *code_map_apply(struct code_map *map, const struct event *event);

/* Adds a copy, in the place of all that it overlaps. It may borrow from those. */
struct mapped_code *code_map_add(struct code_map *map, const struct runtime_code *code);

/* The same, unless it would overlap any, or has no valid range. */
void code_map_fill(struct code_map *map, const struct runtime_code *code);

void code_map_remove(struct code_map *map, struct mapped_code *code);

/* For code whose points are told of only when they are taken. Their ids must rise. */
void code_map_add_deopt(struct code_map *map, struct mapped_code *code,
			const struct jitreg_deopt *deopt);

/* NULL if there is none. */
static inline struct mapped_code *code_map_find(const struct code_map *map, uint64_t address)
{
	return range_tree_find(&map->tree, address, 1);
}

static inline struct mapped_code *code_map_starting_at(const struct code_map *map, uint64_t start)
{
	return range_tree_starting_at(&map->tree, start);
}

/* All the code in order of address, and then NULL. Free the array alone. */
struct mapped_code **code_map_list(const struct code_map *map);

const struct jitreg_deopt *mapped_code_deopt(const struct mapped_code *code, uint32_t id);

/* The innermost call at an instruction is that of the position's inlining id, and
 * mapped_code_step_out() leads to the others. */
static inline struct jitreg_position mapped_code_position(const struct mapped_code *code,
							  uint64_t address)
{
	return position_at(code->about.code.positions, code->about.code.position_count,
			   address - code->range.start);
}

/* The id of the call that an id stands for or is a block of, which is 0 unless that is inlined. */
static inline uint32_t mapped_code_call(const struct mapped_code *code, uint32_t id)
{
	return CALL_OF(id, code->about.code.inlines);
}

static inline bool mapped_code_step_out(const struct mapped_code *code, struct jitreg_position *at)
{
	at->inlined = mapped_code_call(code, at->inlined);
	return STEP_OUT_OF_INLINED(at, code->about.code.inlines);
}

/* The name, file and line of the function that has an inlining id. A block in another file gives
 * that file, and no line. */
static inline struct jitreg_inline mapped_code_function(const struct mapped_code *code, uint32_t id)
{
	const struct jitreg_code *own = &code->about.code;
	uint32_t call = mapped_code_call(code, id);
	struct jitreg_inline function =
		call ? own->inlines[call - 1]
		     : (struct jitreg_inline){own->name, own->file, .line = own->line};
	const char *file = description_file(own, id);

	if (file != function.file) /* They are interned. */
		function = (struct jitreg_inline){.name = function.name, .file = file};
	return function;
}

#endif
