/* The names of the small routines that share a blob, such as jbyte_disjoint_arraycopy.
 *
 * HotSpot lists them for its crash reports. The list is not among its exported tables, so it takes
 * the JVM's symbol table, and is believed only if it has the call stub in the right place. */
#ifndef RUNTIMES_HOTSPOT_STUB_NAMES_H
#define RUNTIMES_HOTSPOT_STUB_NAMES_H

#include "runtimes/hotspot/layout.h"
#include "runtimes/support/allocate.h"

#define STUB_LIST_SYMBOL "_ZN12StubCodeDesc5_listE"

/* HotSpot's StubCodeDesc starts so. */
struct stub_record {
	uint64_t next, group, name, start, end;
};

/* It starts as all zeros but for the list. */
struct stub_names {
	uint64_t list;	 /* The address of STUB_LIST_SYMBOL, or 0. */
	uint64_t newest; /* The list's first record when it was last read. */
	ARRAY(struct stub_record) records;
};

bool hotspot_stub_name(const struct hotspot *vm, struct stub_names *names, uint64_t address,
		       char *name, size_t size);

#endif
