/* V8's builtins: machine code that is part of its binary, with no unwind information and, once
 * that is stripped, no symbols.
 *
 * V8 has a table of their places and one of their names, and exports neither. Both are found by
 * their looks, near what it does export, and must agree. An isolate may run a copy of all builtins,
 * which it maps beside its own code. */
#ifndef RUNTIMES_V8_HEAP_BUILTINS_H
#define RUNTIMES_V8_HEAP_BUILTINS_H

#include "runtimes/v8/heap/objects.h"

enum builtin_role {
	BUILTIN_STUB,
	BUILTIN_CALLABLE,	  /* Scripts call it, as they do Array.prototype.forEach. */
	BUILTIN_HANDLER,	  /* It runs one bytecode. */
	BUILTIN_INTERPRETER,	  /* It makes an interpreted frame, and handlers return to it. */
	BUILTIN_CONTINUES_FRAME,  /* It is jumped to, and works in the frame of a function. */
	BUILTIN_CALLED_BY_NATIVE, /* It saves the registers that C++ expects to be kept. */
	BUILTIN_DEOPTIMIZER,
};

struct builtin {
	uint32_t offset, size;
	uint32_t number;
	/* These are read when it is first looked up. */
	char *name;
	enum builtin_role role;
	uint8_t first_bytecode, last_bytecode; /* Those that a handler runs, */
	bool follows_prefix;		       /* and whether with wide operands. */
};

struct builtins_copy {
	uint64_t start;
	bool is_checked; /* In this pause. */
};

struct builtins {
	uint64_t start, size; /* Zeros until they are found. */
	uint64_t places, names;
	uint8_t first_bytes[64];
	ARRAY(struct builtin) list; /* By offset. */
	uint32_t *indexes;	    /* In list, by number. */
	ARRAY(struct builtins_copy) copies;
};

enum builtins_search {
	BUILTINS_FOUND,
	BUILTINS_NOT_YET, /* V8 has not started. */
	BUILTINS_UNREADABLE,
};

enum builtins_search builtins_find(struct builtins *builtins, const struct heap *heap);
void builtins_deinit(struct builtins *builtins);
void builtins_begin_pause(struct builtins *builtins);

/* The builtin that holds an address or ends there, in the binary or a known copy, or NULL. */
const struct builtin *builtin_at(struct builtins *builtins, const struct heap *heap,
				 uint64_t address, uint64_t *start);

/* Looks for a copy around an address, and remembers it. */
bool builtins_find_copy(struct builtins *builtins, const struct heap *heap, uint64_t address);

/* NULL if there is none. */
const struct builtin *builtin_numbered(struct builtins *builtins, const struct heap *heap,
				       int32_t number);

#endif
