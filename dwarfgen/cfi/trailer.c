#include "dwarfgen/cfi/trailer.h"

#include "dwarfgen/base/limits.h"
#include "dwarfgen/cfi/steps.h"

#include <errno.h>
#include <inttypes.h>

enum { TRAILER_ALIGNMENT = 8 };

int trailer_find(const struct jitreg_code *code, struct cfi_section *section,
		 struct problem *problem)
{
	const uint8_t *object = description_bytes(code);
	size_t padded = align_up(code->size, TRAILER_ALIGNMENT);
	size_t first = padded + sizeof(uint64_t);

	if (code->object_size < first)
		return refuse(problem, EINVAL,
			      "object_size is %zu, but the trailer's size field ends at %zu",
			      code->object_size, first);

	uint64_t size = load_u64(object + padded);

	if (size > code->object_size - first)
		return refuse(problem, EINVAL,
			      "the trailer gives its size as %" PRIu64
			      ", but object_size leaves %zu bytes",
			      size, code->object_size - first);
	if (size > LIMIT_UNWIND_BYTES)
		return refuse_past_limit(problem, "the trailer's size", size, LIMIT_UNWIND_BYTES);
	/* V8 computes relative pointers as if the information came right after the padding. */
	*section = (struct cfi_section){
		.bytes = object + first,
		.size = size,
		.address = code->eh_frame_address ? code->eh_frame_address
						  : (uintptr_t)code->start + padded,
	};
	return 0;
}

static ptrdiff_t copy_trailer(const struct writer *information, size_t code_size, uint8_t *object,
			      size_t object_size, struct problem *problem)
{
	size_t padded = align_up(code_size, TRAILER_ALIGNMENT);
	size_t end = padded + sizeof(uint64_t) + information->size;

	if (information->error)
		return refuse_no_memory(problem);
	if (object && object_size < end)
		return refuse(problem, ENOSPC, "object_size is %zu, but the trailer ends at %zu",
			      object_size, end);
	if (object) {
		memset(object + code_size, 0, padded - code_size);
		store_u64(object + padded, information->size);
		memcpy(object + padded + sizeof(uint64_t), information->bytes, information->size);
	}
	return (ptrdiff_t)(end - code_size);
}

ptrdiff_t trailer_write(const struct architecture *target, const struct jitreg_code *code,
			uint8_t *object, size_t object_size, struct problem *problem)
{
	struct jitreg_code anywhere = {.size = code->size,
				       .steps = code->steps,
				       .step_count = code->step_count,
				       .expressions = code->expressions,
				       .expression_count = code->expression_count};
	uint8_t storage[512];
	struct writer out;
	ptrdiff_t result = description_check_size_and_steps(&anywhere, problem)
				   ?: description_check_expressions(&anywhere, problem);

	if (result)
		return result;
	writer_init(&out, storage, sizeof storage);
	cfi_write_common_cie(&out, target);
	result = steps_write(&out, target, &anywhere, problem);
	writer_u32(&out, 0); /* The terminator. */
	if (!result)
		result = copy_trailer(&out, code->size, object, object_size, problem);
	writer_deinit(&out);
	return result;
}
