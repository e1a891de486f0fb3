/* The little that is read of the Java heap: the names of threads. */
#ifndef RUNTIMES_HOTSPOT_OBJECTS_H
#define RUNTIMES_HOTSPOT_OBJECTS_H

#include "runtimes/hotspot/layout.h"

/* How this run of the JVM lays out objects. */
struct object_format {
	bool has_narrow_references, has_narrow_classes, has_compact_headers;
	uint32_t thread_name, string_bytes, string_coder; /* Offsets. 0 if they are not known. */
};

/* Fills in the offsets. */
void hotspot_find_name_fields(const struct hotspot *vm, struct object_format *format);

/* The name of a JavaThread in UTF-8, to free(), or NULL. */
char *hotspot_thread_name(const struct hotspot *vm, const struct object_format *format,
			  uint64_t thread);

#endif
