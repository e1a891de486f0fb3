/* A runtime that describes nothing, read from its memory: what a walker of stacks asks of it.
 *
 * A live process must stand still for as short a time as can be, so the work has three phases:
 *
 *   before the pause   detect(): symbols, layouts and whatever else holds for the whole run
 *   in the pause       begin_pause(), then owns(), step(), resume() and calls() for each frame
 *   after the pause    complete(), is_internal() and script_text()
 *
 * A sampler or a debugger goes through the last two again and again with one runtime. A reader
 * prints nothing, trusts nothing that it reads, and gives no answer where it is not sure. */
#ifndef RUNTIMES_RUNTIME_H
#define RUNTIMES_RUNTIME_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/memory.h"
#include "dwarfgen/base/problem.h"
#include "dwarfgen/unwind/registers.h"
#include "runtimes/support/intern.h"

struct runtime_symbol {
	const char *name; /* Not demangled. It lasts as long as the target. */
	uint64_t address, size;
};

struct runtime_region {
	uint64_t start, end;
	const char *path; /* NULL for anonymous memory. It lasts until the reader returns. */
	bool writable, executable;
};

/* The process, as a reader sees it. It outlasts the runtime. */
struct runtime_target {
	/* Small reads are cheap: each page is fetched once in a pause, and that copy still answers
	 * after the pause. Other pages, and reads of over 64 KiB, then come from the running
	 * process. A core's missing pages come from the mapped files. */
	struct memory *memory;
	const struct architecture *architecture;

	/* A symbol that any module defines. Exported ones cost a hash look-up; with also_local, a
	 * miss reads the modules' whole symbol tables. */
	bool (*find_symbol)(struct runtime_target *target, const char *name, bool also_local,
			    struct runtime_symbol *symbol);
	/* Each symbol with the prefix, local or not, of the module that holds an address. */
	void (*list_symbols)(struct runtime_target *target, uint64_t in_module, const char *prefix,
			     void (*visit)(void *context, const struct runtime_symbol *symbol),
			     void *context);
	/* The first mapping that ends above the address, so it may also start above it. */
	bool (*next_region)(struct runtime_target *target, uint64_t address,
			    struct runtime_region *region);
};

enum { RUNTIME_NOTES = 4 };

/* The thread that is being walked. */
struct runtime_thread {
	int id;			       /* As the process itself knows it, or 0. */
	uint64_t thread_pointer;       /* fs_base or tpidr_el0, or 0. */
	struct registers registers;    /* Of its innermost frame. */
	uint64_t notes[RUNTIME_NOTES]; /* The reader's own. Zeros at the start of each walk. */
};

/* A physical frame. */
struct runtime_frame {
	struct registers registers;
	/* The reader's own, from the step() or resume() that gave this frame, or else zeros. */
	uint64_t notes[RUNTIME_NOTES];
};

/* One call of a function in the runtime's language, or a stub. Any text may be NULL. Texts come
 * from the target and are printed with care, so they may hold any bytes but zero. */
struct runtime_call {
	const char *name, *file;
	uint32_t line, column;			 /* From 1, or 0 if not known. */
	uint32_t declared_line, declared_column; /* Of the function itself, likewise. */
	const char *tier;	/* In the runtime's terms: "interpreted", "TurboFan", "C2". */
	enum jitreg_kind kind;	/* A frame of nothing but JITREG_KIND_STUB is folded by default. */
	bool is_inlined;	/* Into the next call of the same frame. */
	const char *arguments;	/* Such as: 1, "two", undefined */
	uint64_t script;	/* What script_text() takes, or 0. */
	bool has_no_source_map; /* The runtime knows so, and the script need not be read. */
	uint64_t notes[2];	/* The reader's own, for complete(). */
};

struct runtime_calls {
	ARRAY(struct runtime_call) list;
	struct intern_table *texts; /* intern_string() keeps a text for as long as the walker. */
	bool wants_arguments;
};

/* A reader's state starts with this. */
struct runtime {
	const struct runtime_reader *reader;
	const char *version; /* Such as "20.19.0", or NULL. */
	/* Why it gives no frames in this pause, or NULL. The user hears of it only if a stack ends
	 * early, since a runtime that is starting has none to give. */
	const char *obstacle;
};

/* The members from begin_pause on may be NULL. */
struct runtime_reader {
	const char *name; /* "V8" */

	/* NULL if the target has no such runtime. If it has one that cannot be read, such as an
	 * unknown version, problem says so; its text starts empty. The process may be running, or
	 * still starting: a walker that lasts calls this again when modules have come. */
	struct runtime *(*detect)(struct runtime_target *target, struct problem *problem);
	void (*destroy)(struct runtime *runtime);

	/* Whether the frame runs code that step() and calls() know. It is asked first of every
	 * frame, so it must be quick for native code. */
	bool (*owns)(struct runtime *runtime, struct runtime_thread *thread,
		     const struct runtime_frame *frame);

	/* Finds the caller of a frame that it owns. caller comes as a copy of the frame, with no
	 * notes and is_stopped false: set pc and the stack pointer, and set or forget each register
	 * that the frame may have changed. Returns NULL, or a constant text that finishes "the
	 * stack ends here because ...". The walker checks for loops, and strips signed addresses.
	 */
	const char *(*step)(struct runtime *runtime, struct runtime_thread *thread,
			    const struct runtime_frame *frame, struct runtime_frame *caller);

	/* Appends the calls in a frame that it owns, innermost first. It comes before the frame's
	 * step(). Whatever may be moved or freed once the process runs must be read now. With no
	 * call, the frame is shown as the runtime's unnamed code. */
	void (*calls)(struct runtime *runtime, struct runtime_thread *thread,
		      const struct runtime_frame *frame, struct runtime_calls *calls);

	/* The process has run since the last walk: forget whatever may have changed. It also comes
	 * before the first walk. */
	void (*begin_pause)(struct runtime *runtime);

	/* The walk cannot leave the frame lost, whoever owns it. Gives the next frame further out
	 * that the runtime has a record of, such as its last exit to native code. resumed comes as
	 * zeros. The stack then shows that frames may be missing in between. */
	bool (*resume)(struct runtime *runtime, struct runtime_thread *thread,
		       const struct runtime_frame *lost, struct runtime_frame *resumed);

	/* The runtime's own name for a thread, or NULL. It comes in the pause, after the walk. */
	const char *(*thread_name)(struct runtime *runtime, struct runtime_thread *thread,
				   struct intern_table *texts);

	/* Does what calls() has left for later, such as counting a script's lines. It comes at most
	 * once for each call, before the next begin_pause(). */
	void (*complete)(struct runtime *runtime, struct runtime_call *call,
			 struct intern_table *texts);

	/* Whether a native frame is the runtime's own machinery, which is folded by default. symbol
	 * is not demangled, and may be NULL. */
	bool (*is_internal)(struct runtime *runtime, uint64_t instruction, const char *symbol);

	/* A call's script as UTF-8, to free(), or NULL. It comes before the next begin_pause(). */
	char *(*script_text)(struct runtime *runtime, uint64_t script, size_t *size);
};

#endif
