/* The runtimes whose memory can be read. */
#ifndef RUNTIMES_KNOWN_READERS_H
#define RUNTIMES_KNOWN_READERS_H

#include "runtimes/runtime.h"

/* It ends with NULL. */
extern const struct runtime_reader *const runtime_readers[];

#endif
