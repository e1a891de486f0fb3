/* A piece of code that a runtime's file tells of: the library's description, and what the writer's
 * habits add. Other folders act on these facts, and need not know whose they are. */
#ifndef RUNTIMES_CODE_H
#define RUNTIMES_CODE_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/limits.h"

/* Inference starts from the state just after a call, so it is wrong for code entered otherwise. */
enum code_entry {
	ENTRY_UNKNOWN, /* Only the machine code can tell. */
	ENTRY_CALL,
	ENTRY_CALL_FRAMELESS, /* Anywhere in it, and it leaves the stack as it is. */
	ENTRY_PROLOGUE, /* A call enters it if it opens by making a frame, and else a jump may. */
	ENTRY_JUMP
};

enum frame_chain {
	CHAIN_UNKNOWN,
	CHAIN_KEPT,    /* The frame pointer leads to the caller's, and to the return address. */
	CHAIN_OPTIONAL /* The runtime has a switch for that, so the code's prologue must show it. */
};

struct runtime_code;

/* The code that a runtime runs but leaves out of its files. */
struct unlisted_code {
	/* Code that is embedded in a file of the first pattern has symbols with this prefix. */
	const char *embedding_files, *symbol_prefix;
	/* Completes such code. Its name is what follows the prefix. */
	void (*describe_embedded)(struct runtime_code *code);

	bool lies_between;	       /* There is more in the mappings that hold listed code. */
	const char *precompiled_files; /* A pattern of files that debuggers cannot read, or NULL. */
	bool may_lack_rules;	/* Its own ELF file may be stripped of all unwind information. */
	enum frame_chain chain; /* Of all three. */
};

struct runtime_code {
	/* Passes description_check(). bytes is NULL unless the file holds the machine code, and
	 * eh_frame has not been looked into. */
	struct jitreg_code code;
	/* NULL, or for each inlining id the column at which that function is declared. */
	const uint32_t *columns;
	const struct unlisted_code *unlisted; /* NULL if its runtime lists all. */
	/* For code that takes over a frame which opens as usual: its size, with the return address,
	 * from the code's bytes. It returns 0 if they do not tell. NULL for other code. */
	uint32_t (*inherited_frame_size)(const struct jitreg_code *code);
	uint64_t copy_distance; /* For a second copy of embedded code, how far the first is. */
	uint8_t entry;		/* enum code_entry */
	uint8_t chain;		/* enum frame_chain */
	bool has_rough_rules;	/* Its eh_frame is wrong at some instructions. */
	bool is_embedded;	/* It lies in the runtime's own ELF file. */
	bool is_returned_to;	/* The runtime makes frames whose return address is its start. */
	bool may_replace_jump;	/* It may start in the place of the last jump of older code. */
	bool is_only_sampled; /* Such as bytecode: samples point to it, but no debugger's frame. */
};

static inline uint64_t code_start(const struct runtime_code *code)
{
	return (uintptr_t)code->code.start;
}

static inline uint64_t code_end(const struct runtime_code *code)
{
	return code_start(code) + code->code.size;
}

/* Whether a description can have that range. */
static inline bool is_code_range(uint64_t start, uint64_t size)
{
	return start && size && size <= LIMIT_CODE_SIZE && size <= UINT64_MAX - start;
}

static inline struct runtime_code code_named(uint64_t start, uint64_t size, const char *name)
{
	return (struct runtime_code){
		.code = {.start = (const void *)(uintptr_t)start, .size = size, .name = name}};
}

#endif
