/* The metadata of loaded classes: their names, constants and fields. */
#ifndef RUNTIMES_HOTSPOT_CLASSES_H
#define RUNTIMES_HOTSPOT_CLASSES_H

#include "runtimes/hotspot/layout.h"

/* The text of a Symbol, to free(), or NULL. */
char *hotspot_symbol_text(const struct hotspot *vm, uint64_t symbol);

/* The Symbol at an index of a constant pool, or 0. */
uint64_t hotspot_pool_symbol(const struct hotspot *vm, uint64_t pool, uint32_t index);

/* path is as in java/lang/Thread. */
bool hotspot_class_is(const struct hotspot *vm, uint64_t class, const char *path);

/* The offset in an object of a field that the class itself declares, or 0. */
uint32_t hotspot_field_offset(const struct hotspot *vm, uint64_t class, const char *name);

#endif
