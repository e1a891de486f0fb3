#include "dwarfgen/image/frames.h"

#include "dwarfgen/cfi/import.h"
#include "dwarfgen/cfi/steps.h"
#include "dwarfgen/cfi/trailer.h"
#include "dwarfgen/image/description.h"
#include "dwarfgen/infer/infer.h"

#include <errno.h>

static int write_from_trailer(struct writer *out, const struct architecture *target,
			      const struct jitreg_code *code, struct problem *problem)
{
	struct cfi_section section;
	int result = trailer_find(code, &section, problem);

	return result ? result
		      : cfi_import(out, target, code, &section, NULL, "the trailer", problem);
}

OUT_OF_LINE static int write_from_eh_frame(struct writer *out, const struct architecture *target,
					   const struct jitreg_code *code,
					   struct fde_index **indexes, struct problem *problem)
{
	enum { FEW_FDES = 256 }; /* In bytes. */
	struct fde_choice choice;
	struct cfi_section section = {
		.bytes = code->eh_frame,
		.size = code->eh_frame_size,
		.address =
			code->eh_frame_address ? code->eh_frame_address : (uintptr_t)code->eh_frame,
	};

	if (!code->eh_frame || !code->eh_frame_size)
		return refuse(problem, EINVAL, "%s, but unwind is JITREG_UNWIND_EH_FRAME",
			      code->eh_frame ? "eh_frame_size is 0" : "eh_frame is NULL");
	if (code->eh_frame_size > LIMIT_UNWIND_BYTES)
		return refuse_past_limit(problem, "eh_frame_size", code->eh_frame_size,
					 LIMIT_UNWIND_BYTES);

	bool is_chosen = indexes && section.size > FEW_FDES &&
			 fde_index_choose(indexes, &section, (uintptr_t)code->start,
					  (uintptr_t)code->start + code->size, &choice);

	return cfi_import(out, target, code, &section, is_chosen ? &choice : NULL, "eh_frame",
			  problem);
}

/* Inference follows registers and slots, which these rules are not. */
OUT_OF_LINE static int write_inferred(struct writer *out, const struct architecture *target,
				      const struct jitreg_code *code, struct problem *problem)
{
	for (size_t i = 0; i < code->step_count; i++)
		if (code->steps[i].op >= JITREG_STEP_LOST &&
		    code->steps[i].op <= JITREG_STEP_COMPUTED)
			return refuse(problem, EINVAL,
				      "steps[%zu].op is %u, but JITREG_UNWIND_INFER takes no lost "
				      "register and no expression",
				      i, code->steps[i].op);
	return infer_write(out, target, code, problem);
}

int frames_write_in_batch(struct writer *out, const struct architecture *target,
			  const struct jitreg_code *code, struct fde_index **indexes,
			  struct problem *problem)
{
	const struct jitreg_step *steps = code->steps;
	size_t count = code->step_count;

	switch (code->unwind) {
	case JITREG_UNWIND_NONE:
		return 0;
	case JITREG_UNWIND_TRAILER:
		return write_from_trailer(out, target, code, problem);
	case JITREG_UNWIND_EH_FRAME:
		return write_from_eh_frame(out, target, code, indexes, problem);
	case JITREG_UNWIND_STEPS:
		break;
	case JITREG_UNWIND_FRAME_POINTER:
		steps = target->frame_pointer_steps;
		count = target->frame_pointer_step_count;
		while (count && steps[count - 1].offset > code->size)
			count--;
		break;
	case JITREG_UNWIND_INFER:
		return write_inferred(out, target, code, problem);
	default:
		return refuse(problem, EINVAL, "unwind is %u, no jitreg_unwind", code->unwind);
	}
	return steps_write_these(out, target, code, steps, count, problem);
}
