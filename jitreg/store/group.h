/* A run of neighbouring functions: their image, their spans and their entry in the debuggers' list,
 * all in one block of memory.
 *
 * A group's range runs from its first function's start to its last one's end, and has no whole page
 * without code. Groups never overlap, and the list has them in order of address. */
#ifndef JITREG_STORE_GROUP_H
#define JITREG_STORE_GROUP_H

#include "dwarfgen/formats/debug-block.h"
#include "dwarfgen/image/image.h"
#include "jitreg/base/retire.h"
#include "jitreg/store/spans.h"

/* The smallest page of any target, so that the promise about pages holds for larger ones too. */
enum { CODE_PAGE_BITS = 12 };

struct group {
	struct debugger_entry entry;
	uint64_t start, end;
	struct spans spans;
	uint32_t live_count; /* Functions that are not erased, */
	uint64_t live_bytes; /* and their function_bytes(). */
	uint64_t erased_bytes;
	uint32_t edge_streak; /* Appends in a row that made the range grow. */
	bool is_reused;	      /* Code has come to its range after other code had gone. */
	bool parked;	      /* Its one function is about to change: debuggers see a stand-in. */
	bool replaced;	      /* It has left the list. */
	struct image image;
	void *block;
	size_t block_size;
	uint64_t serial; /* Counts up with each group that is made. */
	struct retired retired;
};

enum group_room {
	GROUP_EXACT,	/* For the given functions only. */
	GROUP_SPARE,	/* For as many more as are likely to come. */
	GROUP_SEQUENCE, /* For many more like those of a model. */
	GROUP_ALONE,	/* For one function that a debugger is about to load. */
	GROUP_PARKED,	/* For one function and its stand-in. */
};

/* The size of a group with spare room over that of these functions, in percent. */
uint32_t group_growth(const struct function *functions, size_t count);

/* The functions are in order of address. model is for GROUP_SEQUENCE. NULL if out of memory. */
struct group *group_create(const struct function *functions, size_t count, enum group_room room,
			   const struct group *model);
void group_destroy(struct group *group);
void group_retire(struct group *group);

/* For a reader of all functions in order of address, which is not the order in memory. */
void group_prefetch(const struct group *group);

/* The live functions of all groups that are not yet destroyed. */
size_t group_function_total(void);

/* Whether a whole page lies between an end and a later start. */
static inline bool leaves_empty_page(uint64_t end, uint64_t start)
{
	return start >> CODE_PAGE_BITS > ((end - 1) >> CODE_PAGE_BITS) + 1;
}

static inline struct group *group_next(const struct group *group)
{
	return (struct group *)__atomic_load_n(&group->entry.next, __ATOMIC_ACQUIRE);
}

static inline struct group *group_previous(const struct group *group)
{
	return (struct group *)group->entry.previous;
}

static inline struct function group_function(const struct group *group, const struct span *span)
{
	return image_function(&group->image, span->index, span->start,
			      (uint32_t)(span->end - span->start));
}

/* False if the function cannot be appended in place. */
static inline bool group_prepare(struct group *group, const struct function *function,
				 struct relocation *relocation)
{
	relocation_init(relocation, function, &group->image);
	return image_has_room(&group->image, relocation);
}

/* The scratch buffer at which debuggers see a parked group's function. It starts as zeros. */
static inline uint8_t *group_stand_in(const struct group *group)
{
	return (uint8_t *)group->entry.image +
	       ((const uint8_t *)group->entry.image - group->image.bytes);
}

/* These three need the group withdrawn from debuggers, and leave the address map to the caller.
 * An appended function overlaps no other but `former`, which is erased once it is whole. */
void group_append(struct group *group, struct relocation *relocation, const struct span *former);
void group_erase(struct group *group, const struct span *span);
void group_set_range(struct group *group, uint64_t start, uint64_t end);

/* Whether most of the block would go unused once that many bytes of functions are erased. */
bool group_would_be_wasteful(const struct group *group, uint64_t erased_bytes);

#endif
