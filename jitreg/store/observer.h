/* Whoever is told of the store's images as they come and go. Calls come under the registry's lock.
 */
#ifndef JITREG_STORE_OBSERVER_H
#define JITREG_STORE_OBSERVER_H

#include "dwarfgen/formats/debug-block.h"

#include <stdbool.h>

struct store_observer {
	/* An image does not change and is not freed between these two. */
	void (*announce)(struct debugger_entry *entry);
	void (*withdraw)(struct debugger_entry *entry);

	/* Whether new code had better not join the image. */
	bool (*may_have_loaded)(const struct debugger_entry *entry);
};

/* map_open() sets it. */
extern struct store_observer observer __attribute__((visibility("hidden")));

#endif
