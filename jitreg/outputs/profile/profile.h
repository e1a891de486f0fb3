/* JITREG_OUTPUT_PROFILE: what the rest of the library tells it, beside the calls of outputs.h. */
#ifndef JITREG_OUTPUTS_PROFILE_PROFILE_H
#define JITREG_OUTPUTS_PROFILE_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

extern bool profile_wants_deopts __attribute__((visibility("hidden")));

/* For while that is set. Async-signal-safe. caller is the address to which jitreg_deoptimized()
 * returns. */
void profile_note_deopt(uint64_t start, uint32_t id, const void *ucontext, const void *caller);

#endif
