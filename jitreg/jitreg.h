/* jitreg: describe generated code once, for debuggers, cores, unwinders and profilers.
 *
 * There is no init call. Every function may be called from any thread. Unless its comment says
 * otherwise, a function returns 0, or a negative errno value with nothing changed, and must not be
 * called from a signal handler.
 *
 * Initialize structs with zeros: a field that is zero is not in use. Calls that take structs are
 * inline wrappers that also pass the structs' sizes, so a built program runs with later libraries.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef JITREG_H
#define JITREG_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum jitreg_kind {
	JITREG_KIND_FUNCTION,
	JITREG_KIND_BASELINE,
	JITREG_KIND_OPTIMIZED,
	JITREG_KIND_INTERPRETER,
	JITREG_KIND_STUB,
	JITREG_KIND_BUILTIN,
	JITREG_KIND_REGEXP,
	JITREG_KIND_WASM
};

/* Where the code's unwind information comes from. */
enum jitreg_unwind {
	JITREG_UNWIND_NONE,	     /* Nowhere. The library guesses nothing. */
	JITREG_UNWIND_TRAILER,	     /* The trailer after the instructions, within object_size. */
	JITREG_UNWIND_EH_FRAME,	     /* Its FDEs in eh_frame, which may be a whole module's. */
	JITREG_UNWIND_STEPS,	     /* The steps array, applied to the state just after a call. */
	JITREG_UNWIND_FRAME_POINTER, /* The code keeps the usual frame-pointer chain. */
	JITREG_UNWIND_INFER	     /* The machine code itself. */
};

/* DWARF register numbers. */
/* clang-format off */
enum {
	JITREG_X64_RAX, JITREG_X64_RDX, JITREG_X64_RCX, JITREG_X64_RBX,
	JITREG_X64_RSI, JITREG_X64_RDI, JITREG_X64_RBP, JITREG_X64_RSP,
	JITREG_X64_R8, JITREG_X64_R9, JITREG_X64_R10, JITREG_X64_R11,
	JITREG_X64_R12, JITREG_X64_R13, JITREG_X64_R14, JITREG_X64_R15,
	JITREG_X64_RIP, /* In steps: the return address. */
	JITREG_X64_XMM0, JITREG_X64_XMM1, JITREG_X64_XMM2, JITREG_X64_XMM3,
	JITREG_X64_XMM4, JITREG_X64_XMM5, JITREG_X64_XMM6, JITREG_X64_XMM7,
	JITREG_X64_XMM8, JITREG_X64_XMM9, JITREG_X64_XMM10, JITREG_X64_XMM11,
	JITREG_X64_XMM12, JITREG_X64_XMM13, JITREG_X64_XMM14, JITREG_X64_XMM15,
	JITREG_X64_XMM16 = 67, JITREG_X64_XMM17, JITREG_X64_XMM18, JITREG_X64_XMM19,
	JITREG_X64_XMM20, JITREG_X64_XMM21, JITREG_X64_XMM22, JITREG_X64_XMM23,
	JITREG_X64_XMM24, JITREG_X64_XMM25, JITREG_X64_XMM26, JITREG_X64_XMM27,
	JITREG_X64_XMM28, JITREG_X64_XMM29, JITREG_X64_XMM30, JITREG_X64_XMM31
};
enum {
	JITREG_A64_X0, JITREG_A64_X1, JITREG_A64_X2, JITREG_A64_X3,
	JITREG_A64_X4, JITREG_A64_X5, JITREG_A64_X6, JITREG_A64_X7,
	JITREG_A64_X8, JITREG_A64_X9, JITREG_A64_X10, JITREG_A64_X11,
	JITREG_A64_X12, JITREG_A64_X13, JITREG_A64_X14, JITREG_A64_X15,
	JITREG_A64_X16, JITREG_A64_X17, JITREG_A64_X18, JITREG_A64_X19,
	JITREG_A64_X20, JITREG_A64_X21, JITREG_A64_X22, JITREG_A64_X23,
	JITREG_A64_X24, JITREG_A64_X25, JITREG_A64_X26, JITREG_A64_X27,
	JITREG_A64_X28, JITREG_A64_X29, JITREG_A64_X30, JITREG_A64_SP,
	JITREG_A64_FP = JITREG_A64_X29, JITREG_A64_LR = JITREG_A64_X30,
	JITREG_A64_V0 = 64, JITREG_A64_V1, JITREG_A64_V2, JITREG_A64_V3,
	JITREG_A64_V4, JITREG_A64_V5, JITREG_A64_V6, JITREG_A64_V7,
	JITREG_A64_V8, JITREG_A64_V9, JITREG_A64_V10, JITREG_A64_V11,
	JITREG_A64_V12, JITREG_A64_V13, JITREG_A64_V14, JITREG_A64_V15,
	JITREG_A64_V16, JITREG_A64_V17, JITREG_A64_V18, JITREG_A64_V19,
	JITREG_A64_V20, JITREG_A64_V21, JITREG_A64_V22, JITREG_A64_V23,
	JITREG_A64_V24, JITREG_A64_V25, JITREG_A64_V26, JITREG_A64_V27,
	JITREG_A64_V28, JITREG_A64_V29, JITREG_A64_V30, JITREG_A64_V31
};
enum {
	JITREG_RV64_X0, JITREG_RV64_X1, JITREG_RV64_X2, JITREG_RV64_X3,
	JITREG_RV64_X4, JITREG_RV64_X5, JITREG_RV64_X6, JITREG_RV64_X7,
	JITREG_RV64_X8, JITREG_RV64_X9, JITREG_RV64_X10, JITREG_RV64_X11,
	JITREG_RV64_X12, JITREG_RV64_X13, JITREG_RV64_X14, JITREG_RV64_X15,
	JITREG_RV64_X16, JITREG_RV64_X17, JITREG_RV64_X18, JITREG_RV64_X19,
	JITREG_RV64_X20, JITREG_RV64_X21, JITREG_RV64_X22, JITREG_RV64_X23,
	JITREG_RV64_X24, JITREG_RV64_X25, JITREG_RV64_X26, JITREG_RV64_X27,
	JITREG_RV64_X28, JITREG_RV64_X29, JITREG_RV64_X30, JITREG_RV64_X31,
	JITREG_RV64_RA = JITREG_RV64_X1, JITREG_RV64_SP = JITREG_RV64_X2,
	JITREG_RV64_FP = JITREG_RV64_X8,
	JITREG_RV64_F0 = 32, JITREG_RV64_F1, JITREG_RV64_F2, JITREG_RV64_F3,
	JITREG_RV64_F4, JITREG_RV64_F5, JITREG_RV64_F6, JITREG_RV64_F7,
	JITREG_RV64_F8, JITREG_RV64_F9, JITREG_RV64_F10, JITREG_RV64_F11,
	JITREG_RV64_F12, JITREG_RV64_F13, JITREG_RV64_F14, JITREG_RV64_F15,
	JITREG_RV64_F16, JITREG_RV64_F17, JITREG_RV64_F18, JITREG_RV64_F19,
	JITREG_RV64_F20, JITREG_RV64_F21, JITREG_RV64_F22, JITREG_RV64_F23,
	JITREG_RV64_F24, JITREG_RV64_F25, JITREG_RV64_F26, JITREG_RV64_F27,
	JITREG_RV64_F28, JITREG_RV64_F29, JITREG_RV64_F30, JITREG_RV64_F31
};
/* clang-format on */

enum jitreg_step_op {
	JITREG_STEP_CFA,	    /* The caller's stack pointer (the CFA) is reg + value. */
	JITREG_STEP_SAVED,	    /* The caller's reg is stored at CFA + value. */
	JITREG_STEP_RESTORED,	    /* reg holds the caller's value again. */
	JITREG_STEP_REMEMBER,	    /* Keep the whole state, ahead of an early epilogue... */
	JITREG_STEP_RECALL,	    /* ...and return to it after. */
	JITREG_STEP_MOVED,	    /* The caller's reg is in the register numbered value. */
	JITREG_STEP_OUTERMOST,	    /* There is no caller: the stack ends here. */
	JITREG_STEP_SIGNED,	    /* aarch64: the return address is signed; value 1 is key B. */
	JITREG_STEP_AUTHENTICATED,  /* aarch64: the return address is plain again. */
	JITREG_STEP_LOST,	    /* The caller's reg is nowhere. */
	JITREG_STEP_CFA_COMPUTED,   /* The CFA is the result of expressions[value]. */
	JITREG_STEP_SAVED_COMPUTED, /* The caller's reg is stored at that result, */
	JITREG_STEP_COMPUTED,	    /* or is that result. Both start with the CFA pushed. */
	JITREG_STEP_INTERPRETING    /* Interpreted calls, then the address at CFA + value. */
};

/* The bytes of a DWARF expression. */
struct jitreg_expression {
	const void *bytes;
	size_t size;
};

/* A change to the frame, in force from the instruction at offset on. No steps means a leaf.
 * Steps at offset 0 give the state at entry, for JITREG_UNWIND_INFER too. */
struct jitreg_step {
	uint32_t offset;
	uint32_t op; /* enum jitreg_step_op */
	uint32_t reg;
	int32_t value;
};

/* One inlined call. An inlining id is 0 for the code's own function and n for inlines[n - 1].
 * With a NULL name it is no call but a block of its parent: a scope for variables, or code from
 * another file. A block has only a parent and a file, which if NULL is the parent's. */
struct jitreg_inline {
	const char *name, *file;
	uint32_t line;			 /* Where the callee is declared. */
	uint32_t parent;		 /* Inlining id of the caller. */
	uint32_t call_line, call_column; /* In the caller's file. */
};

/* The source of the instructions from offset up to the next position. Like steps, positions
 * come in order of offset. Line 0 says that the instructions have no source line, except at the
 * start: a prologue gets the line of its function. */
struct jitreg_position {
	uint32_t offset;
	uint32_t line, column;
	uint32_t inlined; /* Inlining id. */
};

enum jitreg_deopt_kind {
	JITREG_DEOPT_UNSPECIFIED,
	JITREG_DEOPT_EAGER,
	JITREG_DEOPT_SOFT,
	JITREG_DEOPT_LAZY
};

/* A place where optimized code can bail out. Several may share an offset; ids are unique. */
struct jitreg_deopt {
	uint32_t id;
	uint32_t offset;
	uint32_t kind; /* enum jitreg_deopt_kind */
	const char *reason;
	uint32_t line, column;
	uint32_t inlined; /* Inlining id. */
};

enum jitreg_type {
	JITREG_TYPE_INT64,
	JITREG_TYPE_INT32,
	JITREG_TYPE_INT16,
	JITREG_TYPE_INT8,
	JITREG_TYPE_UINT64,
	JITREG_TYPE_UINT32,
	JITREG_TYPE_UINT16,
	JITREG_TYPE_UINT8,
	JITREG_TYPE_DOUBLE,
	JITREG_TYPE_FLOAT,
	JITREG_TYPE_BOOL, /* One byte. */
	JITREG_TYPE_POINTER,
	JITREG_TYPE_CHAR,	  /* Debuggers show arrays of it, and pointers to it, as text. */
	JITREG_TYPE_DEFINED = 256 /* JITREG_TYPE_DEFINED + n is types[n]. */
};

enum jitreg_form {
	JITREG_FORM_STRUCT,  /* size bytes, with members. */
	JITREG_FORM_UNION,   /* The same. */
	JITREG_FORM_ARRAY,   /* count elements of type. */
	JITREG_FORM_VECTOR,  /* The same, of numbers, for a vector register. */
	JITREG_FORM_POINTER, /* To type. */
	JITREG_FORM_ENUM,    /* The integer type, with members that name its values. */
	JITREG_FORM_TYPEDEF, /* Another name for type. */
	JITREG_FORM_HOST     /* The program's own struct, union or class of that name and size. */
};

/* A field of a struct or union, or a constant of an enum. */
struct jitreg_member {
	const char *name; /* NULL for an anonymous struct or union. */
	uint32_t type;	  /* enum jitreg_type */
	uint32_t bits;	  /* The width of a bit-field. */
	int64_t value;	  /* The offset, which for a bit-field is in bits; or the constant. */
};

/* A type. As in C, it refers to earlier ones only, but a pointer may refer to any struct or union.
 * Only the types that the code uses are read, so many descriptions can share one array. */
struct jitreg_definition {
	const char *name; /* Required of a typedef and a host's type; optional for structs, unions
			     and enums. */
	uint32_t form;	  /* enum jitreg_form */
	uint32_t type;	  /* enum jitreg_type */
	uint32_t size, count;
	const struct jitreg_member *members;
	size_t member_count;
};

enum jitreg_place {
	JITREG_PLACE_REGISTER, /* In reg. */
	JITREG_PLACE_FRAME,    /* In memory at CFA + value. */
	JITREG_PLACE_MEMORY,   /* In memory at reg + value. */
	JITREG_PLACE_CONSTANT  /* Nowhere: value holds its bits. */
};

/* Where a variable is while the instructions from offset start up to offset end run. */
struct jitreg_location {
	uint32_t start, end;
	uint32_t place; /* enum jitreg_place */
	uint32_t reg;
	int64_t value;
};

/* An argument or a local. Outside its locations, debuggers show it as optimized out. Of several
 * with one name, they show the one whose location began last. */
struct jitreg_variable {
	const char *name;
	uint32_t type;	      /* enum jitreg_type */
	uint32_t is_argument; /* Arguments are shown in the order of the array. */
	uint32_t inlined;     /* Inlining id. */
	const struct jitreg_location *locations;
	size_t location_count;
};

/* Offsets from start up to end. */
struct jitreg_range {
	uint32_t start, end;
};

typedef uintptr_t jitreg_loop(void *argument);
typedef uintptr_t jitreg_entry(void *argument, jitreg_loop *loop);

/* What jitreg_add_interpreter() gives. It is the library's, and lasts for ever. */
struct jitreg_interpreter {
	jitreg_entry *enter; /* For jitreg_interpret(). */
};

/* start, size and name are required. A NULL file, here or in an inlined call, means no source. */
struct jitreg_code {
	const void *start; /* The address at which the code runs. */
	size_t size;	   /* Bytes of instructions. */
	const void *bytes; /* Where to read them and the trailer, if not at start. */
	const char *name;
	uint32_t kind; /* enum jitreg_kind */
	const char *file;
	uint32_t line;

	uint32_t unwind;    /* enum jitreg_unwind. Only TRAILER and INFER read the code object. */
	size_t object_size; /* Bytes from start that the code object owns, trailer included. */
	const void *eh_frame;
	size_t eh_frame_size;
	uint64_t eh_frame_address; /* What its relative pointers assume, if not eh_frame. */
	const struct jitreg_step *steps;
	size_t step_count;

	const struct jitreg_position *positions;
	size_t position_count;
	const struct jitreg_inline *inlines;
	size_t inline_count;
	const struct jitreg_deopt *deopts;
	size_t deopt_count;
	const struct jitreg_variable *variables;
	size_t variable_count;

	/* For JITREG_UNWIND_INFER: bytes that are no instructions, such as a constant pool. */
	const struct jitreg_range *data;
	size_t data_count;

	/* The name of its symbol, if that is not name. Debuggers demangle those of C++ and Rust,
	 * here or in a name, and take a name such as "ns::add(int, int)" as C++ too. */
	const char *linkage_name;
	size_t prologue_size; /* A breakpoint on the name, and a step into it, stop after this. */

	/* With JITREG_UNWIND_STEPS or INFER: this code is entered by a jump, with the frame that
	 * registered code has at this instruction. The rules there are copied. */
	const void *continues;
	const struct jitreg_expression *expressions; /* For steps. */
	size_t expression_count;
	/* With STEPS, FRAME_POINTER or INFER: the routine that exceptions call for this frame, and
	 * its data. Either moves with the code if it lies within object_size. */
	const void *personality, *lsda;

	const struct jitreg_definition *types;
	size_t type_count;
	uint32_t has_return_type; /* It returns its value as a C function would. */
	uint32_t return_type;	  /* enum jitreg_type */

	/* For JITREG_STEP_INTERPRETING, which holds until the next step for the return address. */
	const struct jitreg_interpreter *interpreter;
};

/* The sizes that the program was compiled with. Only bindings to other languages fill this in. */
struct jitreg_sizes {
	uint32_t sizes, code, step, position, inlined, deopt, variable, location;
	uint32_t expression, definition, member;
};

static inline const struct jitreg_sizes *jitreg_header_sizes(void)
{
	static const struct jitreg_sizes sizes = {
		sizeof(struct jitreg_sizes),	  sizeof(struct jitreg_code),
		sizeof(struct jitreg_step),	  sizeof(struct jitreg_position),
		sizeof(struct jitreg_inline),	  sizeof(struct jitreg_deopt),
		sizeof(struct jitreg_variable),	  sizeof(struct jitreg_location),
		sizeof(struct jitreg_expression), sizeof(struct jitreg_definition),
		sizeof(struct jitreg_member),
	};

	return &sizes;
}

int jitreg_add_sized(const struct jitreg_code *codes, size_t count,
		     const struct jitreg_sizes *sizes);
ptrdiff_t jitreg_write_trailer_sized(void *object, size_t object_size,
				     const struct jitreg_code *code,
				     const struct jitreg_sizes *sizes);

/* Copies all that it needs. Older code that the new code overlaps is removed. Patching that
 * leaves the frame alone needs no call; after any other change, add the code again.
 * Fails with -EINVAL for a bad description, -E2BIG past a limit, and -ENOMEM. */
static inline int jitreg_add(const struct jitreg_code *code)
{
	return jitreg_add_sized(code, 1, jitreg_header_sizes());
}

/* Adds all of the functions or none, in any order, for a few debugger stops in all.
 * They must not overlap each other. */
static inline int jitreg_add_many(const struct jitreg_code *codes, size_t count)
{
	return jitreg_add_sized(codes, count, jitreg_header_sizes());
}

/* Call before the memory is reused or unmapped. It cannot fail for registered code, and gives
 * -ENOENT if no code starts there. */
int jitreg_remove(const void *start);

/* Removes all code that overlaps the range, if there is any. */
int jitreg_remove_range(const void *start, size_t size);

/* Registers a finished ELF object whose sections have their addresses, such as LLVM makes for
 * debuggers. They get it as it is, with its types. Walks and outputs get its function symbols,
 * lines and unwind rules. It is copied; elf also names it for jitreg_remove_object(), which does
 * not read it. Call that before the code is freed. Older code that its functions overlap is
 * removed. Code that overlaps them later, or jitreg_remove_range(), removes the whole object.
 * Fails with -ENOEXEC for a bad object. A second one at the same address takes over the name. */
int jitreg_add_object(const void *elf, size_t size);
int jitreg_remove_object(const void *elf);

/* jitreg_move() follows the copy. jitreg_will_move() before the copy is optional: it takes a
 * debugger's breakpoints out of the code, so that they are not copied along. A move to the same
 * address cancels it. Other code that the new place overlaps is removed. */
int jitreg_will_move(const void *start);
int jitreg_move(const void *from, const void *to);

/* Call before and after changing bytes of a registered function in place, with the same arguments.
 * They keep a debugger's breakpoints out of those bytes meanwhile. If the description no longer
 * fits afterwards, add the function again before the second call. With no debugger they take no
 * lock, and do nothing. Nor do they for an address in no function. */
int jitreg_will_patch(const void *address, size_t size);
int jitreg_patched(const void *address, size_t size);

/* Why this thread's last call failed, naming the field and the value. Never NULL. The text is
 * valid until the thread's next failure. */
const char *jitreg_last_error(void);

/* The bytes that a trailer for code->size, steps and expressions takes after the instructions,
 * padding included, or a negative errno value. No other field is used. */
static inline ptrdiff_t jitreg_trailer_size(const struct jitreg_code *code)
{
	return jitreg_write_trailer_sized(NULL, 0, code, jitreg_header_sizes());
}

/* Writes that trailer behind the instructions in object, a writable view of object_size bytes.
 * It holds no address, so it can be copied with the code. Returns what jitreg_trailer_size()
 * does, or -ENOSPC with nothing written. */
static inline ptrdiff_t jitreg_write_trailer(void *object, size_t object_size,
					     const struct jitreg_code *code)
{
	return jitreg_write_trailer_sized(object, object_size, code, jitreg_header_sizes());
}

/* Finds the parts of the code at start that have no unwind rule, such as those that
 * JITREG_UNWIND_INFER could not prove. Stores up to max, and returns how many there are. */
int jitreg_unwind_gaps(const void *start, struct jitreg_range *gaps, int max);

/* Gives debuggers the text of a source that is in no file, such as that of an eval. Code refers to
 * it by its name in `file`. The text is copied once, and replaces any that had that name. */
int jitreg_add_source(const char *file, const char *text, size_t size);
int jitreg_remove_source(const char *file);

/* A name for a number in formulas, such as the offset of a field. */
struct jitreg_constant {
	const char *name;
	int64_t value;
};

/* Where an interpreter keeps its calls. Each formula is like an expression of C over unsigned
 * words, in which [x] is the word at x: "[frame + 16]". name, frame and function are required. */
struct jitreg_layout {
	const char *name;
	/* The innermost call's frame, or 0 for none: from registers, cfa, or argument. */
	const char *frame;
	const char *function; /* From frame. */
	const char *position; /* From those, and bytecode and size. */
	/* From frame: that of its caller, or 0 if native code has called it. Aligned to 8. */
	const char *caller;
	const char *caller_position; /* If it is not position. It may use callee, a frame. */
	const char *version;	     /* From function. */
	const struct jitreg_constant *constants;
	size_t constant_count;
};

/* A function that is interpreted. function and name are required. */
struct jitreg_function {
	const void *function; /* What the layout's formula gives for it. It is never read. */
	const char *name, *file;
	uint32_t line;
	uint32_t size; /* Offsets count from bytecode, which may be NULL, and are below this. */
	const void *bytecode;
	const struct jitreg_position *positions;
	size_t position_count;
	/* For runtimes that do not tell when a function goes. It counts only while *handle is the
	 * function, and the layout's version gives this one. handle must stay readable. */
	const void *const *handle;
	uint64_t version;
};

int jitreg_add_interpreter_sized(const struct jitreg_layout *layout,
				 const struct jitreg_interpreter **interpreter, size_t layout_size);
int jitreg_add_functions_sized(const struct jitreg_interpreter *interpreter,
			       const struct jitreg_function *functions, size_t count,
			       size_t function_size, size_t position_size);

/* Sets *interpreter, which is NULL after a failure. If the layout uses argument, this turns on
 * JITREG_OUTPUT_UNWINDER, for exceptions to pass jitreg_interpret(). */
static inline int jitreg_add_interpreter(const struct jitreg_layout *layout,
					 const struct jitreg_interpreter **interpreter)
{
	*interpreter = NULL;
	return jitreg_add_interpreter_sized(layout, interpreter, sizeof *layout);
}

/* Returns loop(argument). Meanwhile stacks have the interpreter's calls between that function and
 * its caller. interpreter may be NULL. This is async-signal-safe. */
static inline uintptr_t jitreg_interpret(const struct jitreg_interpreter *interpreter,
					 jitreg_loop *loop, void *argument)
{
	return interpreter ? interpreter->enter(argument, loop) : loop(argument);
}

/* Adds all of the functions or none, and copies all that it needs. Each replaces any that was added
 * with the same function. */
static inline int jitreg_add_functions(const struct jitreg_interpreter *interpreter,
				       const struct jitreg_function *functions, size_t count)
{
	return jitreg_add_functions_sized(interpreter, functions, count, sizeof *functions,
					  sizeof *functions->positions);
}

/* Call once no frame has the function, before its address is reused. -ENOENT if it is not known. */
int jitreg_remove_function(const void *function);

/* Outputs beyond the debuggers. */
enum jitreg_output {
	JITREG_OUTPUT_PERFMAP = 1 << 0,
	JITREG_OUTPUT_JITDUMP = 1 << 1,
	JITREG_OUTPUT_UNWINDER = 1 << 2, /* C++ exceptions and backtrace(3). */
	JITREG_OUTPUT_PROFILE = 1 << 3	 /* Samples, into jitreg-PID.prof. */
};

/* Turns on all of these outputs or none, and replays the code that is already registered.
 * JITREG=perfmap,jitdump,unwinder,profile in the environment does the same at the first add.
 * An output that fails later turns itself off, and says why on stderr. */
int jitreg_enable(unsigned outputs);

/* Turns on JITREG_OUTPUT_PROFILE, with a file that must not exist yet and the ticks in a second of
 * CPU time. NULL gives jitreg-PID.prof, and 0 gives 1000. -EALREADY if the profiler is on. */
int jitreg_profile_start(const char *path, unsigned hertz);

/* Ends the profile, however it was started. -ENOENT if the profiler is off. */
int jitreg_profile_stop(void);

/* Call before installing a seccomp filter. From then on the library makes only the system calls for
 * memory, and futex. The outputs that have files are ended, and cannot be turned on. The unwinder
 * output goes on, if it has been turned on before. This cannot be undone. */
void jitreg_sandbox(void);

ptrdiff_t jitreg_perf_slack_sized(const struct jitreg_code *code, const struct jitreg_sizes *sizes);

/* perf maps a function's unwind rules over the bytes behind its instructions, and unwinds through
 * it only if no other code starts there. Returns how many bytes that is, or a negative errno
 * value. They may hold a trailer or other data. code->start may be NULL, for code not yet placed.
 */
static inline ptrdiff_t jitreg_perf_slack(const struct jitreg_code *code)
{
	return jitreg_perf_slack_sized(code, jitreg_header_sizes());
}

/* The rest is async-signal-safe: no allocation, no lock, and errno and the last error are left
 * alone. ucontext is the ucontext_t to walk the stack from, or NULL for the caller's own. */

/* The code at start has just bailed out at its deopt point id. -ENOENT if there is no such point.
 */
int jitreg_deoptimized(const void *start, uint32_t id, const void *ucontext);

/* Both return the number of physical frames. The first pc is that of the context, or the address
 * to which this call returns. Each printed line is one call, inlined or not: its name, then
 * file:line. Native code is shown as its library and an offset. A failed write gives -errno. */
int jitreg_backtrace(void **pcs, int max, const void *ucontext);
int jitreg_print_backtrace(int fd, const void *ucontext);

/* One call that is under way at an address: a function, or a call that was inlined into it. */
struct jitreg_call {
	const char *name, *file; /* file is NULL if there is no source. */
	uint32_t line, column;
	const void *start; /* Of the registered code, as are size and kind. */
	size_t size;
	uint32_t kind;
	uint16_t is_inlined;
	uint16_t is_cut; /* name or file did not fit the text buffer. */
};

int jitreg_lookup_sized(const void *address, struct jitreg_call *calls, int max, char *text,
			size_t text_size, size_t call_size);

/* Finds the calls at an instruction, innermost first. For a return address, pass one less. Stores
 * up to max, with their strings in text, and returns how many there are: 0 outside of JIT code. */
static inline int jitreg_lookup(const void *address, struct jitreg_call *calls, int max, char *text,
				size_t text_size)
{
	return jitreg_lookup_sized(address, calls, max, text, text_size, sizeof *calls);
}

enum jitreg_frame_type {
	JITREG_FRAME_UNKNOWN, /* Neither registered nor in a library. */
	JITREG_FRAME_NATIVE,
	JITREG_FRAME_SIGNAL,	  /* Where a signal handler returns to. */
	JITREG_FRAME_INTERPRETED, /* JITREG_KIND_INTERPRETER */
	JITREG_FRAME_STUB,	  /* JITREG_KIND_STUB and JITREG_KIND_BUILTIN */
	JITREG_FRAME_COMPILED	  /* The other kinds. */
};

struct jitreg_frame {
	const void *pc;
	const void *instruction; /* What to look up: pc, or within the call that returns there. */
	uintptr_t sp, cfa;	 /* cfa is 0 if no unwind rule gives it. */
	uint32_t type;		 /* enum jitreg_frame_type */
	uint32_t kind;		 /* Of registered code, as are start and size. */
	const void *start;
	size_t size;
	const char *library;	  /* Of other code, or NULL. Valid until the library is closed. */
	uintptr_t library_offset; /* pc, as the library's file has it. */
};

/* Why a walk goes no further. */
enum jitreg_walk_end {
	JITREG_WALK_GOING,	   /* It does. */
	JITREG_WALK_OUTERMOST,	   /* The stack is complete. */
	JITREG_WALK_UNKNOWN_CODE,  /* The frame's type is JITREG_FRAME_UNKNOWN. */
	JITREG_WALK_NO_RULE,	   /* The instruction has no unwind rule, */
	JITREG_WALK_BAD_RULE,	   /* or one that makes no sense, */
	JITREG_WALK_LOST_REGISTER, /* or one that needs a register that was not saved. */
	JITREG_WALK_UNREADABLE,	   /* The stack leads to memory that cannot be read. */
	JITREG_WALK_LOOP	   /* The stack leads back to itself. */
};

/* An iterator over physical frames. It holds no resource, so it may be copied or abandoned. */
struct jitreg_walk {
	uint64_t opaque[112];
};

void jitreg_walk_begin(struct jitreg_walk *walk, const void *ucontext);
int jitreg_walk_next_sized(struct jitreg_walk *walk, struct jitreg_frame *frame, size_t frame_size);
int jitreg_walk_calls_sized(struct jitreg_walk *walk, struct jitreg_call *calls, int max,
			    char *text, size_t text_size, size_t call_size);

/* Moves to the next frame and returns 1, or returns 0 if there is none. */
static inline int jitreg_walk_next(struct jitreg_walk *walk, struct jitreg_frame *frame)
{
	return jitreg_walk_next_sized(walk, frame, sizeof *frame);
}

/* jitreg_lookup() for the current frame, after its kind's name hook. */
static inline int jitreg_walk_calls(struct jitreg_walk *walk, struct jitreg_call *calls, int max,
				    char *text, size_t text_size)
{
	return jitreg_walk_calls_sized(walk, calls, max, text, text_size, sizeof *calls);
}

/* The enum jitreg_walk_end that follows the current frame, and a constant text for one. */
int jitreg_walk_ended(const struct jitreg_walk *walk);
const char *jitreg_walk_end_text(int end);

/* A general register of the current frame. -ENODATA if its value is lost. */
int jitreg_walk_register(struct jitreg_walk *walk, uint32_t reg, uintptr_t *value);

/* Reads a word from anywhere without a fault. -EFAULT if it cannot be read. */
int jitreg_walk_read(struct jitreg_walk *walk, uintptr_t address, uintptr_t *value);

/* For step hooks: the current frame's caller, in place of what the unwind rules gave. pc is a
 * return address, or NULL if the stack ends here. */
void jitreg_walk_set_caller(struct jitreg_walk *walk, const void *pc, uintptr_t sp);
int jitreg_walk_set_caller_register(struct jitreg_walk *walk, uint32_t reg, uintptr_t value);

/* Hooks run inside walks, so they must be async-signal-safe, and may run twice for one frame.
 * A name hook may change the name, file, line and column of the frame's outermost call, to strings
 * that outlive the walk. A step hook may set the frame's caller. */
typedef void jitreg_name_hook(struct jitreg_walk *walk, const struct jitreg_frame *frame,
			      struct jitreg_call *call);
typedef void jitreg_step_hook(struct jitreg_walk *walk, const struct jitreg_frame *frame);

/* Sets both hooks of a kind of code; either may be NULL. This call is not async-signal-safe. */
int jitreg_hook_kind(uint32_t kind, jitreg_name_hook *name, jitreg_step_hook *step);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
