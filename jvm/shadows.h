/* Lets a plain debugger name interpreted methods.
 *
 * A debugger names a frame by its address, and all interpreted methods run at the interpreter's.
 * So each method gets a shadow: a range that is registered with its name and lines, SHADOW_STRIDE
 * bytes for each bytecode, in memory that nothing runs or reads. The interpreter's unwind rule
 * looks up its frame's method in a hash table, and gives the place in that shadow as its return
 * address. The shadow's rule then leads to the real caller.
 *
 * The table is readable at every instruction. An entry counts only while its jmethodID still leads
 * to the same version of the method, so one whose class is unloaded or redefined never names
 * another. */
#ifndef JVM_SHADOWS_H
#define JVM_SHADOWS_H

#include "dwarfgen/base/writer.h"

#include <jvmti.h>

/* Where the interpreter has the bytecode that it is at. */
enum bytecode_place { BYTECODE_FIRST, BYTECODE_SAVED, BYTECODE_IN_REGISTER };

/* Registers the shadow for methods that have none of their own. Returns 0 or -errno. */
int shadows_init(void);

/* Does nothing for a class that has shadows already, or is not prepared yet. */
void shadows_add_class(jvmtiEnv *jvmti, jclass handle);

/* The DWARF expression for the interpreter's return address. The caller frees it. */
struct writer shadows_expression(enum bytecode_place place);

#endif
