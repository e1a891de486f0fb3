/* Registers interpreted functions, each as the code of its shadow. */
#ifndef JITREG_INTERPRETERS_FUNCTIONS_H
#define JITREG_INTERPRETERS_FUNCTIONS_H

#include "jitreg/interpreters/interpreter.h"

/* Registers interpreter->unknown and unreadable. */
int functions_add_stand_ins(const struct interpreter *interpreter, struct problem *problem);

/* Unregisters and destroys a list of shadows. Call it without the registry's lock. */
void functions_discard(struct shadow *list);

#endif
