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

	return result ? result : cfi_import(out, target, code, &section, "the trailer", problem);
}

static int write_from_eh_frame(struct writer *out, const struct architecture *target,
			       const struct jitreg_code *code, struct problem *problem)
{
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
	return cfi_import(out, target, code, &section, "eh_frame", problem);
}

static int write_frame_pointer_rule(struct writer *out, const struct architecture *target,
				    const struct jitreg_code *code, struct problem *problem)
{
	struct jitreg_code usual = {
		.start = code->start,
		.size = code->size,
		.steps = target->frame_pointer_steps,
		.step_count = target->frame_pointer_step_count,
	};

	while (usual.step_count && usual.steps[usual.step_count - 1].offset > code->size)
		usual.step_count--;
	return steps_write(out, target, &usual, problem);
}

int frames_write(struct writer *out, const struct architecture *target,
		 const struct jitreg_code *code, struct problem *problem)
{
	switch (code->unwind) {
	case JITREG_UNWIND_NONE:
		return 0;
	case JITREG_UNWIND_TRAILER:
		return write_from_trailer(out, target, code, problem);
	case JITREG_UNWIND_EH_FRAME:
		return write_from_eh_frame(out, target, code, problem);
	case JITREG_UNWIND_STEPS:
		return steps_write(out, target, code, problem);
	case JITREG_UNWIND_FRAME_POINTER:
		return write_frame_pointer_rule(out, target, code, problem);
	case JITREG_UNWIND_INFER:
		return infer_write(out, target, code, problem);
	default:
		return refuse(problem, EINVAL, "unwind is %u, no jitreg_unwind", code->unwind);
	}
}
