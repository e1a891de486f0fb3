/* A copy of one of the library's images, with the table of its functions' slices. From those, the
 * functions can be copied to other images whole, with no reading of their DWARF. */
#ifndef TOOLS_COMMANDS_SERVE_LIVE_IMAGE_H
#define TOOLS_COMMANDS_SERVE_LIVE_IMAGE_H

#include "dwarfgen/base/memory.h"
#include "dwarfgen/image/function.h"
#include "tools/formats/image/reader.h"

struct live_image {
	void *bytes;
	struct image_reader reader;
	uint64_t start; /* Of its .text. */
	struct function_table table;
	struct file_name *files;
	ARRAY(struct function) functions; /* In order of address. */
};

/* slices is the address of the table. Returns 0, or a negative value with the reason in problem.
 * Call deinit either way. */
int live_image_init(struct live_image *image, struct memory *memory, uint64_t address,
		    uint64_t size, uint64_t slices, struct problem *problem);
void live_image_deinit(struct live_image *image);

#endif
