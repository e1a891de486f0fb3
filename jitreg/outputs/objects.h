/* Makes an object's functions known to walks and outputs, and unknown again. Needs the lock. */
#ifndef JITREG_OUTPUTS_OBJECTS_H
#define JITREG_OUTPUTS_OBJECTS_H

#include "jitreg/objects/map.h"
#include "jitreg/outputs/outputs.h"

/* No other code may overlap them. */
void object_show(struct object *object);
void object_hide(struct object *object);

/* Calls the output's add() for all objects that are shown. */
int objects_replay(const struct output *output, struct problem *problem);

#endif
