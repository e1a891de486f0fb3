/* jitreg_perf_slack(): the room that the jitdump's rules for a description would take. */
#include "dwarfgen/cfi/write.h"
#include "dwarfgen/image/draft.h"
#include "jitreg/base/abi.h"
#include "jitreg/base/error.h"
#include "jitreg/fragments.h"
#include "jitreg/outputs/jitdump/frames.h"

#include <errno.h>

/* A draft's rules lack the common CIE that they have in an image. */
static ptrdiff_t slack_of(struct function function, struct problem *problem)
{
	const uint64_t tagged_size = function.size + JITDUMP_TAG_SIZE;
	uint32_t size = function_part_size(&function, PART_FRAMES);
	struct part_offsets offsets[2] = {{.of[PART_FRAMES] = CFI_COMMON_CIE_SIZE},
					  {.of[PART_FRAMES] = CFI_COMMON_CIE_SIZE + size}};
	struct writer section = {0}, frames = {0};
	ptrdiff_t slack = 0;

	cfi_write_common_cie(&section, HOST_ARCHITECTURE);
	writer_bytes(&section, function_part(&function, PART_FRAMES), size);

	struct function_table table = {.parts[PART_FRAMES] = section.bytes, .offsets = offsets};

	function.table = &table;
	if (!section.error) {
		cfi_relocate(section.bytes, CFI_COMMON_CIE_SIZE, size, 0);
		if (jitdump_write_frames(&frames, &function, tagged_size))
			slack = (ptrdiff_t)(jitdump_frames_offset(tagged_size) + frames.size -
					    function.size);
	}
	writer_deinit(&section);
	writer_deinit(&frames);
	return section.error || frames.error ? refuse_no_memory(problem) : slack;
}

static ptrdiff_t measure_slack(struct jitreg_code code, struct problem *problem)
{
	struct draft draft;
	size_t count;

	if (!code.start && !code.bytes &&
	    (code.unwind == JITREG_UNWIND_TRAILER || code.unwind == JITREG_UNWIND_INFER))
		return refuse(problem, EINVAL,
			      "start and bytes are NULL, but unwind needs the code");
	/* Any address will do for code that is not read. */
	code.start = code.start ?: code.bytes ?: &draft;
	code.name = code.name ?: "unnamed";
	draft_init(&draft, HOST_ARCHITECTURE);

	ptrdiff_t result = draft_add_here(&draft, &code, problem)
				   ?: slack_of(*draft_finish(&draft, &count), problem);

	draft_deinit(&draft);
	return result;
}

ptrdiff_t jitreg_perf_slack_sized(const struct jitreg_code *code, const struct jitreg_sizes *sizes)
{
	struct converted_code converted = {0};
	struct problem problem;
	ptrdiff_t result = code ? abi_convert(&converted, code, 0, sizes, &problem)
				: refuse(&problem, EINVAL, "the description is NULL");

	if (!result)
		result = measure_slack(converted.code, &problem);
	abi_release(&converted);
	return result < 0 ? fail((int)result, "jitreg_perf_slack", NULL, &problem) : result;
}
