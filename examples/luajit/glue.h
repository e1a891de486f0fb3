/* Describes LuaJIT 2.1 on x86-64 to jitreg, with no change to its source: the linker's --wrap
 * supplies the hooks. scripts/test-luajit builds it. */
#ifndef LUAJIT_GLUE_H
#define LUAJIT_GLUE_H

#include "lj_dispatch.h"
#include "lj_frame.h"
#include "lj_vm.h"

#include <jitreg.h>
#include <stdbool.h>

#if !LJ_TARGET_X64 || !LJ_GC64 || LJ_NO_UNWIND
#error "This is for LuaJIT's default configuration on x86-64."
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Declares LuaJIT's function as __real_NAME, and ours, which its callers get, as __wrap_NAME. */
#define WRAP(name) extern __typeof__(name) __real_##name, __wrap_##name

/* The ways into the interpreter. */
WRAP(lj_vm_call);
WRAP(lj_vm_pcall);
WRAP(lj_vm_cpcall);

/* The interpreter's machine code, without lj_vm_ffi_call, which ends it. */
extern const char lj_vm_ffi_call[];
#define VM_SIZE ((size_t)(lj_vm_ffi_call - lj_vm_asm_begin))

/* What is certain at an instruction of the interpreter. */
enum fact {
	BASE_IN_RDX = 1,
	BASE_IN_RBP = 2,
	BASE_IN_STATE = 4, /* In L->base. */
	ON_TRACE = 8,	   /* The base is in jit_base. */
	RETURNING = 16,	   /* rdx has the base of a call that is over, and rbx has its link. */
	NO_CALLS = 32,
	PC_AT_BYTECODE = 64, /* In rbx. */
	PC_PAST_BYTECODE = 128
};

/* The CFA's distance from the stack pointer, where it is no number. */
enum { DEPTH_UNREACHED = 0, DEPTH_OF_A_TRACE = 1 };

/* Both have an element for each byte of the interpreter. */
struct vm_map {
	uint8_t facts[1 << 16], depths[1 << 16];
};

extern const struct jitreg_interpreter *lua_interpreter;

/* vm-map.c */
void map_vm(struct vm_map *map);

/* vm-steps.c */
void add_vm(const struct vm_map *map);

/* layout.c */
void add_layout(const struct vm_map *map);

/* functions.c */
void add_builtin(const void *bytecode, const char *name);
const char *file_of(const GCproto *proto);

/* start.c. LuaJIT works without jitreg, so a failure is only printed. */
void check(int result);

#endif
