/* Reads the stacks of HotSpot 17, 21 and 25 from its memory, with no agent and no option. */
#ifndef RUNTIMES_HOTSPOT_READER_H
#define RUNTIMES_HOTSPOT_READER_H

#include "runtimes/runtime.h"

extern const struct runtime_reader hotspot_reader;

#endif
