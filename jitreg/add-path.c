/* The modules that every registration runs through, compiled as one unit. A registration is some
 * forty small calls between them, and inlining those at the FLATTEN functions saves a fifth of its
 * time. Link-time optimization would do the same, but would tie the static library to one compiler.
 */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "dwarfgen/capacity.c"
#include "dwarfgen/cfi-import.c"
#include "dwarfgen/cfi-read.c"
#include "dwarfgen/cfi-write.c"
#include "dwarfgen/description.c"
#include "dwarfgen/draft.c"
#include "dwarfgen/entries.c"
#include "dwarfgen/frames.c"
#include "dwarfgen/image.c"
#include "dwarfgen/lines.c"
#include "dwarfgen/notes.c"
#include "dwarfgen/scopes.c"
#include "dwarfgen/steps.c"
#include "dwarfgen/trailer.c"
#include "jitreg/group.c"
#include "jitreg/map.c"
#include "jitreg/placement.c"
#include "jitreg/spans.c"
/* NOLINTEND(bugprone-suspicious-include) */
