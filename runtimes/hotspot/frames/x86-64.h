/* What the files that find frames on x86-64 share. */
#ifndef RUNTIMES_HOTSPOT_FRAMES_X86_64_H
#define RUNTIMES_HOTSPOT_FRAMES_X86_64_H

#include "runtimes/hotspot/frames/frames.h"

enum { STACK_POINTER = JITREG_X64_RSP, FRAME_POINTER = JITREG_X64_RBP };

#define CALLED_FRAME ((struct frame){8, STACK_POINTER, RETURN_BELOW_CFA, 0, SAVED_NONE})

void frames_of_x86_64_codelet(struct frame_sink *sink, const struct codelet *codelet,
			      const uint8_t *code);

#endif
