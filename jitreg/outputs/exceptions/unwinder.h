/* One kind of unwinder that the process may have, and how it comes to know our sections. Whatever
 * rules it has from elsewhere come first. */
#ifndef JITREG_OUTPUTS_EXCEPTIONS_UNWINDER_H
#define JITREG_OUTPUTS_EXCEPTIONS_UNWINDER_H

#include "jitreg/outputs/exceptions/sections.h"

struct unwinder {
	/* Looks for it, and returns whether it is there. It comes without the registry's lock,
	 * since it opens libraries. Threads may run it at once, and again later. */
	bool (*connect)(void);

	/* Comes before the sections from first up to past, which may be none, are removed, and
	 * added is inserted. added may be NULL. Needs the lock. */
	void (*replace)(struct section *first, const struct section *past, struct section *added);
};

extern const struct unwinder libgcc_unwinder, llvm_unwinder;

/* The bytes that libgcc needs in each section. Needs the lock. */
size_t libgcc_extra_size(void);

#endif
