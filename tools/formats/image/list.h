/* Finds the images that libjitreg has registered in a process or a core.
 *
 * The library's block is recognised in memory, so this needs no symbols and none of the program's
 * files. It follows every copy of the library, and never another JIT's entries. */
#ifndef TOOLS_FORMATS_IMAGE_LIST_H
#define TOOLS_FORMATS_IMAGE_LIST_H

#include "tools/formats/image/images.h"

/* Fills images->copies from images->space. False, after a message, if there is no block. */
bool image_list_copy(struct images *images);

#endif
