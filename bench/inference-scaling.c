/* Times inference on code that is made to be hard for it, at three sizes. */
#include "bench/measure.h"

#include <err.h>
#include <jitreg.h>

enum { SMALLEST = 20000, SIZES = 3 };

#define SHAPE(name, ...)                                                                           \
	{                                                                                          \
		name, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})       \
	}

/* Each is repeated to fill the code. */
static const struct shape {
	const char *name;
	const uint8_t *bytes;
	size_t size;
} shapes[] = {
	SHAPE("pushes and pops", 0x53, 0x5b),
	SHAPE("calls", 0xff, 0xd0),
	SHAPE("branches back", 0x75, 0xf0),
	SHAPE("loops that push", 0x50, 0x75, 0xf4),
	SHAPE("loops that lose registers", 0x48, 0x87, 0xd8, 0x49, 0x94, 0x49, 0x95, 0x75, 0xe5),
	SHAPE("calls before labels", 0x75, 0x03, 0x50, 0xff, 0xd0),
	SHAPE("returns that do not fit", 0x50, 0xff, 0xd0, 0x75, 0x01, 0xc3),
	SHAPE("orphans with no end", 0xeb, 0x02, 0x50, 0x58),
	SHAPE("overlapping instructions", 0x74, 0x01, 0xb8),
	SHAPE("tables", 0x48, 0x8d, 0x05, 0x02, 0, 0, 0, 0xff, 0xe0, 0x08, 0, 0, 0),
	{"random bytes", NULL, 0},
};

static double nanoseconds_a_byte(const struct shape *shape, size_t size)
{
	uint8_t *bytes = malloc(size);
	struct jitreg_code code = {
		.start = bytes, .size = size, .name = shape->name, .unwind = JITREG_UNWIND_INFER};

	for (size_t i = 0; bytes && i < size; i++)
		bytes[i] = shape->size ? shape->bytes[i % shape->size] : random_below(256);

	double start = now_ns();

	if (!bytes || jitreg_add(&code))
		errx(1, "%s", bytes ? jitreg_last_error() : "out of memory");

	double result = (now_ns() - start) / (double)size;

	jitreg_remove(bytes);
	free(bytes);
	return result;
}

int main(void)
{
	printf("\n%-26s %8s %8s %8s %7s\n", "ns a byte", "20 kB", "200 kB", "2 MB", "2M/200k");
	for (const struct shape *shape = shapes; shape < shapes + sizeof shapes / sizeof *shapes;
	     shape++) {
		double times[SIZES];

		printf("%-26s", shape->name);
		for (size_t i = 0, size = SMALLEST; i < SIZES; i++, size *= 10) {
			times[i] = nanoseconds_a_byte(shape, size);
			printf(" %8.0f", times[i]);
		}
		printf(" %6.1fx\n", times[SIZES - 1] / times[SIZES - 2]);
	}
	return 0;
}
