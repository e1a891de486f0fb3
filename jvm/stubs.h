/* Registers the code that HotSpot generates for itself: the interpreter, adapters and stubs. */
#ifndef JVM_STUBS_H
#define JVM_STUBS_H

#include <stdbool.h>
#include <stdint.h>

void stubs_add(const char *name, const void *start, uint32_t size);
bool stubs_has(const void *address);

#endif
