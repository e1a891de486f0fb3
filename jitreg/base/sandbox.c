#include "jitreg/base/sandbox.h"

bool sandbox_flag;
