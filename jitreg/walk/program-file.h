/* What only the program's own file can tell. Async-signal-safe. */
#ifndef JITREG_WALK_PROGRAM_FILE_H
#define JITREG_WALK_PROGRAM_FILE_H

#include "dwarfgen/cfi/read.h"

/* The .eh_frame of a program that has no .eh_frame_hdr, as gcc links a static one. It is empty if
 * the file cannot be read. */
struct cfi_section program_frames(uint64_t bias);

/* The executable, even if it was started as a script's interpreter. */
const char *program_path(void);

#endif
