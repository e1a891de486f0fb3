/* Unpacks a core that zstd has compressed, as systemd keeps them. */
#ifndef TOOLS_TARGET_COMPRESSED_CORE_H
#define TOOLS_TARGET_COMPRESSED_CORE_H

#include "dwarfgen/base/problem.h"

/* Returns the descriptor of a sparse file with no name in $TMPDIR or /var/tmp, or a negative value
 * with a reason that follows the core's path. Of a damaged stream, it keeps what comes before. */
int unpack_core(int fd, struct problem *problem);

#endif
