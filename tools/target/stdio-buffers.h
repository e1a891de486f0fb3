/* What a process has written through glibc's stdio, but not yet to its files.
 *
 * It needs no symbols: libc's data points to the list of open streams, and each has a mark. */
#ifndef TOOLS_TARGET_STDIO_BUFFERS_H
#define TOOLS_TARGET_STDIO_BUFFERS_H

#include "tools/target/address-space.h"

struct unwritten_bytes {
	uint8_t *bytes;
	size_t size;
};

/* Nothing tells which file each is for. It starts as all zeros. */
struct stdio_buffers {
	ARRAY(struct unwritten_bytes) list;
};

void stdio_buffers_find(struct stdio_buffers *buffers, const struct address_space *space);
void stdio_buffers_deinit(struct stdio_buffers *buffers);

#endif
