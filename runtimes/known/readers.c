#include "runtimes/known/readers.h"

#include "runtimes/hotspot/reader.h"
#include "runtimes/v8/heap/reader.h"

const struct runtime_reader *const runtime_readers[] = {
	&v8_reader,
	&hotspot_reader,
	NULL,
};
