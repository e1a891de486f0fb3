/* What a walk finds in finished objects, ours and other JITs'. Async-signal-safe. */
#ifndef JITREG_WALK_OBJECT_CALLS_H
#define JITREG_WALK_OBJECT_CALLS_H

#include "dwarfgen/image/calls.h"
#include "jitreg/objects/map.h"

/* objects_find(), without the profiler's copies of objects that their JIT has since removed. */
const struct object *find_current_object(uint64_t address, struct function *function,
					 struct pin *pin);

/* The calls at an instruction of those objects. They last as long as the pin. */
void object_calls_at(struct calls *calls, uint64_t instruction, struct pin *pin);

/* The function of another JIT that has the instruction. Its name is copied to text. */
bool foreign_call_at(uint64_t instruction, struct jitreg_call *call, char *text, size_t text_size);

#endif
