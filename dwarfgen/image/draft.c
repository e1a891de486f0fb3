#include "dwarfgen/image/draft.h"

#include "dwarfgen/image/description.h"
#include "dwarfgen/image/entries/scopes.h"
#include "dwarfgen/image/frames.h"
#include "dwarfgen/image/lines.h"

#include <errno.h>

struct large_storage {
	uint64_t parts[PART_COUNT][128];
	struct file_name files[16];
};

static inline void write_offsets(struct draft *draft)
{
	struct part_offsets *row = writer_extend(&draft->offsets, sizeof *row);

	if (!row)
		return;
	FOR_EACH_PART (part)
		row->of[part] = (uint32_t)draft->parts[part].size;
}

void draft_init(struct draft *draft, const struct architecture *target)
{
	draft->target = target;
	draft->large = NULL;
	draft->fde_indexes = NULL;
	FOR_EACH_PART (part)
		writer_init(&draft->parts[part], draft->storage.parts[part],
			    sizeof draft->storage.parts[part]);
	writer_init(&draft->offsets, draft->storage.offsets, sizeof draft->storage.offsets);
	writer_init(&draft->files, draft->storage.files, sizeof draft->storage.files);
	writer_init(&draft->functions, draft->storage.functions, sizeof draft->storage.functions);
	writer_u8(&draft->parts[PART_STRINGS], '\0'); /* Offset 0 is no string. */
	write_offsets(draft);
}

void draft_deinit(struct draft *draft)
{
	FOR_EACH_PART (part)
		writer_deinit(&draft->parts[part]);
	writer_deinit(&draft->offsets);
	writer_deinit(&draft->files);
	writer_deinit(&draft->functions);
	if (UNLIKELY(draft->large))
		free(draft->large);
	if (UNLIKELY(draft->fde_indexes))
		fde_index_destroy(draft->fde_indexes);
}

static inline int check_writers(const struct draft *draft, struct problem *problem)
{
	int errors = draft->offsets.error | draft->files.error | draft->functions.error;

	FOR_EACH_PART (part)
		errors |= draft->parts[part].error;
	if (errors == E2BIG)
		return refuse(problem, E2BIG, "it encodes to a section past the limit of 1 GiB");
	return errors ? refuse_no_memory(problem) : 0;
}

static bool is_plain(const struct jitreg_code *code)
{
	enum { FEW_POSITIONS = 24, FEW_VARIABLES = 4 };

	return !(code->inline_count | code->deopt_count) && code->variable_count <= FEW_VARIABLES &&
	       code->position_count <= FEW_POSITIONS;
}

/* For a draft that is still empty. Without it, the parts grow one by one. */
OUT_OF_LINE static void take_large_storage(struct draft *draft)
{
	draft->large = malloc(sizeof *draft->large);
	if (!draft->large)
		return;
	FOR_EACH_PART (part)
		draft->parts[part] = WRITER_IN(draft->large->parts[part]);
	draft->files = WRITER_IN(draft->large->files);
	writer_u8(&draft->parts[PART_STRINGS], '\0');
}

FLATTEN int draft_add(struct draft *draft, const struct jitreg_code *code, struct problem *problem)
{
	struct writer *parts = draft->parts;
	struct own_lengths lengths = {0};
	int result = description_measure(draft->target, code, &lengths, problem);

	if (!result && !draft->functions.size && !is_plain(code))
		take_large_storage(draft);
	if (!result)
		result = frames_write_in_batch(&parts[PART_FRAMES], draft->target, code,
					       draft->functions.size ? &draft->fde_indexes : NULL,
					       problem);
	if (result)
		return result;

	struct function *function = writer_extend(&draft->functions, sizeof *function);

	if (!function)
		return check_writers(draft, problem);
	function->table = &draft->table;
	function->encoded_start = function->start = (uintptr_t)code->start;
	function->size = (uint32_t)code->size;
	/* Until the writers stop moving, index holds the place of the function's files. */
	function->index = (uint32_t)(draft->files.size / sizeof(struct file_name));

	uint32_t name = (uint32_t)parts[PART_STRINGS].size;

	writer_bytes(&parts[PART_STRINGS], code->name, lengths.name + 1);
	if (UNLIKELY(code->linkage_name))
		writer_string(&parts[PART_STRINGS], code->linkage_name);

	struct function_note *note = notes_write(&parts[PART_NOTES], &parts[PART_STRINGS],
						 &draft->files, code, lengths.file);

	if (note) {
		lines_write(&parts[PART_LINES], code, note);
		scopes_write(parts, code, note, name);
	}
	write_offsets(draft);
	return check_writers(draft, problem);
}

struct function *draft_finish(struct draft *draft, size_t *count)
{
	struct function *functions = (struct function *)draft->functions.bytes;

	FOR_EACH_PART (part)
		draft->table.parts[part] = draft->parts[part].bytes;
	draft->table.offsets = (struct part_offsets *)draft->offsets.bytes;
	*count = draft->functions.size / sizeof *functions;
	for (size_t i = 0; i < *count; i++) {
		functions[i].files = (struct file_name *)draft->files.bytes + functions[i].index;
		functions[i].index = (uint32_t)i;
	}
	return functions;
}
