/* What the debugger plugins and the jitreg command read in a process or a core, and what a plugin
 * writes there. None of it depends on the JIT descriptor, which another JIT may hide.
 *
 * Each copy of the library has one block: the exported jitreg_debug_block, which is also all of the
 * section .jitreg.block, so that it can be found in a stripped program that links statically.
 * Fields are little-endian, and pointers have 64 bits. A later version of the library may add
 * fields at the end of a struct. Any other change gets a new version number. */
#ifndef DWARFGEN_FORMATS_DEBUG_BLOCK_H
#define DWARFGEN_FORMATS_DEBUG_BLOCK_H

#include <stdint.h>

#define DEBUG_BLOCK_SECTION ".jitreg.block"
#define DEBUG_BLOCK_MAGIC "JITREGDB"
enum { DEBUG_BLOCK_VERSION = 1 };

/* An image in the debuggers' list. Ours are in order of address, and after each entry come two more
 * 64-bit fields: the start and the end of its code. Only `next` is right at every instruction. */
struct debugger_entry {
	struct debugger_entry *next, *previous; /* These four are the GDB JIT interface's. */
	const void *image;
	uint64_t image_size;
	uint64_t stamp;	      /* The block's `changes` when the image last changed. 0 at first. */
	uint64_t unannounced; /* The debugger does not have it, since a plugin loads the images. */
};

/* A finished object. Its image is the program's own ELF file, and never changes. */
struct object_entry {
	struct debugger_entry entry;
	uint64_t start, end; /* Around its code, which other code may lie between. */
};

/* The name, a NUL and the text follow the struct. Newer sources come first. */
struct debug_source {
	struct debug_source *next, *previous;
	uint64_t stamp; /* The block's `source_changes` when it was added. */
	uint64_t name_size, text_size;
};

/* A record's size is no power of two, or the heads of all would compete for one cache set. */
enum { DEOPT_LOG_CAPACITY = 128, DEOPT_TEXT_SIZE = 4112 };

/* A deopt point that was taken. It holds copies, so it outlives its code.
 *
 * text has the reason, then for each call, innermost first: a 32-bit line, a 32-bit column, the
 * function and the file. Strings end with a NUL, and long ones are cut to end with "...". */
struct deopt_event {
	uint64_t state;	   /* The low half counts the times. At 0 the record is not to be read. */
	uint64_t sequence; /* The block's `deopt_total` after the last of them. */
	uint64_t key;	   /* A hash of the rest. */
	uint64_t start;	   /* Of the code. */
	uint32_t id, offset;
	uint16_t kind, code_kind;   /* enum jitreg_deopt_kind and enum jitreg_kind. */
	uint16_t depth, call_count; /* The calls that there were, and those that text has. */
	char text[DEOPT_TEXT_SIZE];
};

enum filter_kind {
	FILTER_NAME, /* New code with this name, or with an inlined call of it. */
	FILTER_LINE, /* New code that a breakpoint on `line` may land in, up to `last_line`. The
			text is the base name of the file. */
	FILTER_CODE, /* The code from `start` to `end` is removed, replaced, moved or patched. */
};

enum { FILTER_LIMIT = 1024, FILTER_TEXT_SIZE = 40 };

/* A change that the plugin wants a stop for. */
struct change_filter {
	uint64_t start, end;
	uint32_t kind, line, last_line;
	uint32_t has_matched;	     /* Set by the library, for FILTER_CODE. */
	char text[FILTER_TEXT_SIZE]; /* If it has no NUL, it stands for all that starts with it. */
};

enum plugin_mode {
	PLUGIN_PLAIN,	 /* The debugger loads the images, through the JIT interface. */
	PLUGIN_FILTERED, /* The plugin loads them, and hears of the changes that its filters match.
			  */
	PLUGIN_EAGER,	 /* It hears of every change. */
};

struct debug_block {
	char magic[8];
	uint32_t version, size;
	struct debug_block *self; /* Tells the block from a copy, or from its bytes in a file. */

	/* Our stretch of the list. Both ends have empty images, and are NULL before the first add.
	 * `changes` grows with each change to it. */
	struct debugger_entry *head, *tail;
	uint64_t changes;

	struct debug_source *sources;
	uint64_t source_changes;

	struct deopt_event *deopts; /* In no order. */
	uint32_t deopt_capacity, deopt_size;
	uint64_t deopt_total;
	void (*deopt_hook)(const struct deopt_event *event); /* jitreg_debug_deopt */

	void (*notify)(void); /* jitreg_debug_notify, which is all of the section .jitreg.notify. */
	uint64_t unused[8];
	const void *descriptor; /* The JIT descriptor that has our list. */

	/* The block of release 0.1 ends here. */

	/* Our first entry in the debuggers' list, which only they follow. While its `next`
	 * is `tail`, one that reads the list loads none of our code. */
	struct debugger_entry *gate;
	/* At this offset from an entry is the address of its image's struct part_offsets. */
	uint32_t slices_offset;

	/* A plugin is heard while it has a breakpoint on `notify`. The library calls that function
	 * if `ask` is set, and after a change that the plugin wants to hear of. */
	uint32_t filter_limit;
	struct change_filter *filters;
	uint64_t matched_code; /* The start of new code that has matched a filter, or 0. */
	uint64_t moved_from,
		moved_to;    /* The same if a stand-in has come or gone, and 0 for none. */
	uint32_t is_waiting; /* It is in `notify`. */

	/* The plugin writes these, and the filters. */
	uint32_t ask;	 /* Set at each of the user's stops, and cleared to answer. */
	uint32_t tracer; /* The TracerPid that shows the debugger to be alive, or 0 if unknown. */
	uint32_t mode;	 /* enum plugin_mode */
	uint32_t filter_count;
	uint32_t takes_over; /* The library is to withdraw the images that are not `unannounced`. */
	uint64_t cookie;     /* Tells the plugin that this is still the program that it answered. */

	/* NULL, or the newest struct object_entry. They lie between `gate` and `head`. */
	struct debugger_entry *objects;
	uint64_t object_removals;
};

#endif
