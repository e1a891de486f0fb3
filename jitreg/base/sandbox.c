#include "jitreg/base/sandbox.h"

bool sandbox_flag;
_Atomic bool walks_for_debugger;
