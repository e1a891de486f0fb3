/* Whoever is told of the store's images as they come and go. Calls come under the registry's lock.
 */
#ifndef JITREG_STORE_OBSERVER_H
#define JITREG_STORE_OBSERVER_H

#include "dwarfgen/formats/debug-block.h"
#include "dwarfgen/image/function.h"

struct store_observer {
	/* An image does not change and is not freed between these two. */
	void (*announce)(struct debugger_entry *entry);
	void (*withdraw)(struct debugger_entry *entry);

	/* Asked once new images are planned. True if needs_own_image has only now been set. */
	bool (*finds_new_debugger)(void);

	/* Set while a debugger loads each image as it is announced. A function that it says true of
	 * gets an image of its own when its present one is replaced. */
	bool (*needs_own_image)(const struct function *function);

	/* Meanwhile, new code inside an image of up to this many functions joins that image. */
	size_t largest_joined;
};

/* map_open() sets it. */
extern struct store_observer observer __attribute__((visibility("hidden")));

#endif
