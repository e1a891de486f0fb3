/* Descriptions that are checked and encoded, but in no image yet. A plain function fits the draft's
 * own storage, which is small enough for any thread's stack. */
#ifndef DWARFGEN_IMAGE_DRAFT_H
#define DWARFGEN_IMAGE_DRAFT_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/problem.h"
#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/function.h"

struct draft {
	const struct architecture *target;
	struct writer parts[PART_COUNT], offsets, files, functions;
	struct function_table table;
	struct {
		uint64_t parts[PART_COUNT][20];
		struct part_offsets offsets[2];
		struct file_name files[2];
		struct function functions[1];
	} storage;
	struct large_storage *large; /* One allocation in place of one for each part, or NULL. */
	struct fde_index *fde_indexes;
};

/* A draft must not be moved. */
void draft_init(struct draft *draft, const struct architecture *target);
void draft_deinit(struct draft *draft);

/* Borrows the description's file names and eh_frame, and takes `continues` to have been
 * followed. After a failure the draft can only be deinitialized. */
int draft_add(struct draft *draft, const struct jitreg_code *code, struct problem *problem);

/* Call once, after the last add. The caller may reorder the functions. */
struct function *draft_finish(struct draft *draft, size_t *count);

#endif
