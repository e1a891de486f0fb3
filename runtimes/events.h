/* What happened in one process, as every reader of a file tells it: a stream of events, in the
 * order in which they happened. Nothing that an event points to outlives the call that takes it. */
#ifndef RUNTIMES_EVENTS_H
#define RUNTIMES_EVENTS_H

#include "dwarfgen/unwind/registers.h"
#include "runtimes/code.h"
#include "runtimes/source-place.h"

#include <time.h>

/* Executable memory that comes from a file, or from "[vdso]". It hides older mappings where it
 * overlaps them, and generated code hides it. */
struct mapping_event {
	uint64_t start, end;
	uint64_t file_offset; /* Of start. */
	const char *path;     /* NULL says that the range has been unmapped. */
	const uint8_t *build_id;
	size_t build_id_size;
	/* With no build id: when it was mapped, or soon after. A file that has changed since is not
	 * used. Zero if unknown. */
	time_t time;
};

enum caller_addresses {
	/* The instruction before each address is the call. */
	CALLERS_RETURN_ADDRESSES,
	/* Each lies inside its function. It may be a return address, the entry of a native
	 * function, or the current bytecode. */
	CALLERS_INSIDE_ADDRESSES
};

/* A call that was named as it was sampled. */
struct sampled_call {
	const char *name; /* NULL if it is not known. */
	const char *file; /* For native code, the program or library. */
	uint32_t line, column, declared_line, declared_column;
	uint8_t kind; /* enum jitreg_kind */
	bool is_native, is_inlined;
};

/* What is needed to find a sample's callers afterwards. */
struct stack_copy {
	const struct architecture *target;
	struct registers registers;
	const uint8_t *bytes; /* From the stack pointer up. */
	size_t size;
};

struct sample_event {
	const uint64_t *pcs; /* The interrupted instruction, and then its callers. */
	size_t pc_count;
	enum caller_addresses callers;
	const struct stack_copy *copy;	  /* If not NULL, its frames follow those. */
	const struct sampled_call *calls; /* In place of both, innermost first. */
	size_t call_count;
	uint32_t thread;
	uint32_t ticks; /* How many intervals it stands for. 0 means 1. */
	bool in_garbage_collector;
};

struct taken_deopt {
	uint64_t code_start;
	uint32_t id;			  /* Of one of that code's deopt points... */
	const struct jitreg_deopt *point; /* ...unless this gives the reason and the place. */
	/* Return addresses, innermost first. If one of them is in the code itself, the callers are
	 * those behind it: so the whole stack of the thread that reported the deopt will do. */
	const uint64_t *pcs;
	size_t pc_count;
	uint32_t thread;
	uint64_t count; /* How many deopts it stands for. 0 means 1. */
	/* The place, and then those of the calls that it is inlined at, if the record has them. */
	const struct source_place *places;
	size_t place_count;
	/* How often this runtime may deoptimize at one place while it still learns, if not 0. */
	uint32_t learning_count;
};

enum event_kind {
	EVENT_TARGET, /* Before any code, if the file names its architecture. */
	EVENT_CODE,   /* It replaces all that it overlaps, which may be itself with less detail. */
	EVENT_MOVE,   /* Nothing happens if no code starts at from. */
	EVENT_REMOVE, /* Of all code that overlaps the range. */
	EVENT_SHUTDOWN, /* The writer has ended, and has freed all its code. */
	EVENT_MAPPING,
	EVENT_INTERVAL, /* The time that one tick stands for. It is a millisecond until then. */
	EVENT_SAMPLE,
	EVENT_LOSS, /* Of samples. */
	EVENT_DEOPT,
	EVENT_THREAD, /* A thread has got a name. */
	/* In a file of several processes: the events that follow are of this one, until the next
	   such event. Once it has ended, its id stands for a new one. */
	EVENT_PROCESS,
	EVENT_PROCESS_END
};

struct event {
	enum event_kind kind;
	uint64_t time; /* Nanoseconds on the file's own clock, or 0 if its record has none. */
	union {
		const struct architecture *target;
		const struct runtime_code *code;
		struct {
			uint64_t from, to;
		} move;
		struct {
			uint64_t start, size;
		} remove;
		const struct mapping_event *mapping;
		uint64_t interval; /* Nanoseconds. */
		const struct sample_event *sample;
		uint64_t lost_count;
		struct {
			uint32_t id;
			const char *name;
		} thread;
		uint32_t process;
		const struct taken_deopt *deopt;
	};
};

struct event_sink {
	void (*take)(void *context, const struct event *event);
	void *context;
	bool wants_samples; /* A reader may save itself the work otherwise. */
};

/* EMIT(sink, EVENT_MOVE, .move = {from, to}) */
#define EMIT(sink, ...) ((sink)->take((sink)->context, &(struct event){__VA_ARGS__}))

#endif
