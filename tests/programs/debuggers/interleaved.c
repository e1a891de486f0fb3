/* Adds two batches of functions with gaps, each an image, and then a batch into a gap of each. */
#include "jit.h"

enum { SECOND_IMAGE = 10 };

char *slots;

static void add_batch(int first, int second)
{
	struct jitreg_position positions[2][4];
	struct jitreg_code codes[2];
	char names[2][16];

	for (int i = 0; i < 2; i++) {
		int number = i ? second : first;
		char *start = slots + (size_t)number * SLOT_SIZE;

		snprintf(names[i], sizeof names[i], "f%d", number);
		write_function(start, number);
		codes[i] = describe_function(start, names[i], 10 * number + 10, positions[i]);
	}
	check(jitreg_add_many(codes, 2));
}

int main(void)
{
	slots = map_code(1 << 12);
	add_batch(0, 2);
	add_batch(SECOND_IMAGE, SECOND_IMAGE + 2);
	add_batch(1, SECOND_IMAGE + 1);
	return ((function_t)(slots + (size_t)SECOND_IMAGE * SLOT_SIZE))(stop_here, 0) !=
	       SECOND_IMAGE;
}
