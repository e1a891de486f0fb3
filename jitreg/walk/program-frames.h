/* Finds the .eh_frame of a program that has no .eh_frame_hdr, as gcc -static leaves it. Only the
 * section headers in its file tell where that is. Async-signal-safe. */
#ifndef JITREG_WALK_PROGRAM_FRAMES_H
#define JITREG_WALK_PROGRAM_FRAMES_H

#include "dwarfgen/cfi/read.h"

/* Its size is 0 if it cannot be found. */
struct cfi_section program_frames(uint64_t bias);

#endif
