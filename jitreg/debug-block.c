#include "jitreg/debug-block.h"

#include "jitreg/deopt-log.h"
#include "jitreg/group.h"
#include "jitreg/protocol.h"
#include "jitreg/quiet.h"

_Static_assert(offsetof(struct group, start) == sizeof(struct debugger_entry) &&
		       offsetof(struct group, end) == sizeof(struct debugger_entry) + 8,
	       "readers find an entry's range right after it");

static struct deopt_event deopts[DEOPT_LOG_CAPACITY];
static struct wish wishes[WISH_LIMIT];

__attribute__((section(DEBUG_BLOCK_SECTION), used)) struct debug_block debug_block = {
	.magic = DEBUG_BLOCK_MAGIC,
	.version = DEBUG_BLOCK_VERSION,
	.size = sizeof debug_block,
	.self = &debug_block,
	.deopts = deopts,
	.deopt_capacity = DEOPT_LOG_CAPACITY,
	.deopt_size = sizeof *deopts,
	.deopt_hook = deopt_hook,
	.notify = quiet_notify,
	.wishes = wishes,
	.wish_limit = WISH_LIMIT,
	.ask = true,
	.descriptor = &__jit_debug_descriptor,
};

/* The library uses the hidden name, so two copies in one process never share a block. */
extern struct debug_block jitreg_debug_block
	__attribute__((alias("debug_block"), visibility("default")));
