/* Why an input was refused: a message that names the thing, the value and the rule. */
#ifndef DWARFGEN_BASE_PROBLEM_H
#define DWARFGEN_BASE_PROBLEM_H

struct problem {
	char text[200];
};

/* Fills in the message and returns -error. */
__attribute__((cold, format(printf, 3, 4))) int refuse(struct problem *problem, int error,
						       const char *format, ...);

int refuse_no_memory(struct problem *problem);

#endif
