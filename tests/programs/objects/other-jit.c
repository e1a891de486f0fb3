/* A library with a JIT descriptor that it does not export, as numba's has. */
#include "object-file.h"

static struct object_list descriptor __asm__("__jit_debug_descriptor") = {.version = 1};

struct object_list *own_list = &descriptor;
