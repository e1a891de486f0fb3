/* The words through which a loaded module calls the functions of others: its global offset table.
 */
#ifndef JITREG_OUTPUTS_EXCEPTIONS_IMPORTS_H
#define JITREG_OUTPUTS_EXCEPTIONS_IMPORTS_H

#include <stdbool.h>

struct import {
	void **slot; /* NULL if the module does not call the function that way. */
	bool is_read_only;
};

/* In the module that has the address, or with NULL in the program. It takes the loader's lock. */
struct import import_find(const void *address, const char *name);

/* Stores where the calls went in *old, unless that is NULL, and then sends them to the function.
 * False if that cannot be done. The slot must have been used once, or a lazy loader's stub is in
 * it. */
bool import_redirect(struct import import, void *function, void **old);

#endif
