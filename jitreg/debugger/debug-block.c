#include "jitreg/debugger/debug-block.h"

#include "jitreg/debugger/hook.h"
#include "jitreg/debugger/protocol.h"
#include "jitreg/store/group.h"

_Static_assert(offsetof(struct group, start) == sizeof(struct debugger_entry) &&
		       offsetof(struct group, end) == sizeof(struct debugger_entry) + 8,
	       "readers find an entry's range right after it");

_Static_assert(offsetof(struct debug_block, gate) == 176, "the released fields keep their places");

static struct deopt_event deopts[DEOPT_LOG_CAPACITY];
static struct change_filter filters[FILTER_LIMIT];

DEFINE_HOOK(".jitreg.notify", "fast_mode_notify", ".globl", "jitreg_debug_notify", "");

__attribute__((visibility("default"))) void jitreg_debug_deopt(const struct deopt_event *event);
__attribute__((noinline)) void jitreg_debug_deopt(const struct deopt_event *event)
{
	/* The operands keep the argument, and keep a linker from folding this with other hooks. */
	__asm__ volatile("" : : "r"(event), "r"(&debug_block.deopts) : "memory");
}

static void deopt_hook(const struct deopt_event *event)
	__attribute__((alias("jitreg_debug_deopt")));

__attribute__((section(DEBUG_BLOCK_SECTION), used)) struct debug_block debug_block = {
	.magic = DEBUG_BLOCK_MAGIC,
	.version = DEBUG_BLOCK_VERSION,
	.size = sizeof debug_block,
	.self = &debug_block,
	.deopts = deopts,
	.deopt_capacity = DEOPT_LOG_CAPACITY,
	.deopt_size = sizeof *deopts,
	.deopt_hook = deopt_hook,
	.notify = fast_mode_notify,
	.descriptor = &__jit_debug_descriptor,
	.slices_offset = offsetof(struct group, image.table.offsets),
	.filter_limit = FILTER_LIMIT,
	.filters = filters,
	.ask = true,
};

/* The library uses the hidden name, so two copies in one process never share a block. */
extern struct debug_block jitreg_debug_block
	__attribute__((alias("debug_block"), visibility("default")));
