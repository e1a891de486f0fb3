/* Tiny: a small language with an interpreter and two JIT tiers for x86-64, which shows a runtime's
 * side of jitreg.
 *
 * parser.c turns source into instructions for a stack machine. With --interpret, interpreter.c runs
 * a function's first calls. baseline.c compiles them with every number as a double. Once a function
 * is hot, optimizer.c compiles it again, betting that all are 32-bit integers, and inlines small
 * calls. When a guard loses that bet, deoptimize.c turns the frame into baseline frames. heap.c
 * frees and moves the code. Search for "jitreg_" in any of them.
 */
#ifndef TINY_H
#define TINY_H

#include <jitreg.h>

#include <stdbool.h>
#include <stdlib.h>

#define LIST(type)                                                                                 \
	struct {                                                                                   \
		type *items; /* NOLINT(bugprone-macro-parentheses): a type. */                     \
		uint32_t count;                                                                    \
	}

#define APPEND(list, ...)                                                                          \
	((list).items = grow((list).items, (list).count, sizeof(__typeof__(*(list).items))),       \
	 (list).items[(list).count++] = __VA_ARGS__)

enum operation {
	CONSTANT,
	LOAD,
	STORE,
	JUMP,
	JUMP_IF_ZERO,
	CALL,
	PRINT,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	LESS,
	EQUAL
};

#define THE_END UINT32_MAX

struct instruction {
	enum operation operation;
	uint32_t operand; /* A variable's index, or the instruction to jump to, or THE_END. */
	double number;
	struct function *callee;
	uint32_t depth; /* Of the operand stack, before it runs. */
	uint32_t line, column;
	uint32_t resume_offset; /* In baseline code: its start, */
	uint32_t return_offset; /* and after its call. */
};

/* It ends with its result alone on the operand stack. */
struct body {
	const char *file;
	uint32_t line, max_depth;
	LIST(char *) variables; /* The arguments come first. */
	LIST(struct instruction) instructions;
};

/* Argument i is at arguments[-i], as frames grow downwards. */
typedef double entry_point(const double *arguments, struct function *function);

enum { INTERPRETED_CALLS = 10, HOT_AFTER_CALLS = 100 };

struct function {
	entry_point *entry; /* Every call goes through here, so code can move. It comes first. */
	char *name;
	uint32_t arity;
	struct body body;
	int64_t calls_until_hot;
	struct code *baseline, *optimized;
	struct function *next;
};

/* A frame has a slot for each variable, and then the operand stack. An optimized frame is laid out
 * like the baseline frames that it stands for, with room for their links left empty. */
struct frame {
	struct function *function;
	uint32_t base;	       /* How far below rbp its own rbp would be. */
	uint32_t inlined;      /* Its inlining id, */
	uint32_t parent, call; /* that of its caller, and the instruction there. */
};

/* Where to go on in baseline code when a guard fails. */
struct exit {
	uint32_t inlined, instruction;
	uint32_t integer_slots; /* The frame's other slots hold doubles already. */
};

struct code {
	uint8_t *start;
	size_t object_size; /* With the trailer. */
	struct function *function;
	LIST(struct frame) frames; /* By inlining id. */
	LIST(struct exit) exits;   /* By deopt id. */
	struct code *next;
};

/* For CALL and PRINT. */
static inline uint32_t argument_count(const struct instruction *call)
{
	return call->callee ? call->callee->arity : 1;
}

static inline uint32_t frame_size(const struct body *body)
{
	return (body->variables.count + body->max_depth + 1) / 2 * 16;
}

/* From the rbp of the machine's frame. */
static inline int32_t slot_offset(struct frame frame, uint32_t slot)
{
	return -(int32_t)(frame.base + 8 * (slot + 1));
}

/* parser.c: runs each definition and expression as it is read. False after a syntax error. */
bool run_source(const char *file, const char *text, bool show_values);

/* runtime.c */
void *grow(void *items, uint32_t count, size_t size);
char *copy_of(const char *text, size_t size);
void must(long jitreg_result);
struct function *function_named(const char *name, size_t size, uint32_t arity);
void define(struct function *function, struct body body);
double evaluate(struct body body);
bool evaluate_text(const char *kind, const char *text, size_t size, bool show_values);
void free_body(struct body body);
void update_entry(struct function *function);
double print_number(double number);
_Noreturn void division_by_zero(void);

/* interpreter.c: start_interpreted() is false unless it was enabled. interpret() is then the
 * function's entry, until it is compiled. */
void enable_interpreter(void);
bool start_interpreted(struct function *function);
entry_point interpret;

/* baseline.c and optimizer.c */
void compile_baseline(struct function *function);
void optimize(struct function *function);

/* deoptimize.c: returns the address in baseline code at which to go on. */
void *deoptimize(struct code *code, uint32_t id, char *rbp);

/* heap.c: code that its function no longer uses goes at the next heap_collect(), which may only
 * run with no generated code on the stack. */
void heap_add(struct code *code, const uint8_t *instructions, struct jitreg_code description);
void heap_collect(void);

#endif
