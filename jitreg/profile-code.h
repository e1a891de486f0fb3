/* The profile's record of one function. */
#ifndef JITREG_PROFILE_CODE_H
#define JITREG_PROFILE_CODE_H

#include "dwarfgen/function.h"
#include "dwarfgen/writer.h"

void profile_write_code(struct writer *out, const struct function *function);

#endif
