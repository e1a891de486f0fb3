/* The modules that encode every description, compiled as one unit. A registration is some
 * forty small calls between them, and inlining those at the FLATTEN functions saves a fifth of its
 * time. Link-time optimization would do the same, but would tie the static library to one compiler.
 */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "dwarfgen/cfi/import.c"
#include "dwarfgen/cfi/read.c"
#include "dwarfgen/cfi/steps.c"
#include "dwarfgen/cfi/trailer.c"
#include "dwarfgen/cfi/write.c"
#include "dwarfgen/image/abbreviations.c"
#include "dwarfgen/image/capacity.c"
#include "dwarfgen/image/deopt-section.c"
#include "dwarfgen/image/description.c"
#include "dwarfgen/image/draft.c"
#include "dwarfgen/image/entries/entries.c"
#include "dwarfgen/image/entries/scope-tree.c"
#include "dwarfgen/image/entries/scopes.c"
#include "dwarfgen/image/entries/variables.c"
#include "dwarfgen/image/frames.c"
#include "dwarfgen/image/image.c"
#include "dwarfgen/image/lines.c"
/* NOLINTEND(bugprone-suspicious-include) */
