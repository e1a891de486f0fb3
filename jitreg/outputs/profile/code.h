/* The profile's record of one function. */
#ifndef JITREG_OUTPUTS_PROFILE_CODE_H
#define JITREG_OUTPUTS_PROFILE_CODE_H

#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/function.h"

void profile_write_code(struct writer *out, const struct function *function);

#endif
