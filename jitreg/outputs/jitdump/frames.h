/* A function's unwind rules as perf wants them: .eh_frame and then .eh_frame_hdr, with pointers
 * that are right when they lie behind the code. */
#ifndef JITREG_OUTPUTS_JITDUMP_FRAMES_H
#define JITREG_OUTPUTS_JITDUMP_FRAMES_H

#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/function.h"

/* Where perf puts them, from the code's start. */
static inline uint64_t jitdump_frames_offset(uint64_t code_size)
{
	return align_up(code_size, 8);
}

/* code_size is what the load record will say. Returns the size of .eh_frame_hdr, or 0 with nothing
 * written if there are no rules. */
size_t jitdump_write_frames(struct writer *out, const struct function *function,
			    uint64_t code_size);

/* What the code of a load record may have behind the instructions. */
enum { JITDUMP_TAG_SIZE = 8 };

#endif
