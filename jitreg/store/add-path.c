/* The modules that place each function, compiled as one unit, as dwarfgen/encode-path.c is. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "jitreg/store/group.c"
#include "jitreg/store/map.c"
#include "jitreg/store/placement.c"
#include "jitreg/store/spans.c"
/* NOLINTEND(bugprone-suspicious-include) */
