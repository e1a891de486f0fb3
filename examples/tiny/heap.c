/* The memory for code objects, which are packed at its start. jitreg hears of every change. */
#include "tiny.h"

#include <err.h>
#include <string.h>
#include <sys/mman.h>

enum { HEAP_SIZE = 1 << 24, ALIGNMENT = 16 };

static uint8_t *heap;
static size_t used;
static struct code *first, **last = &first;

static uint8_t *reserve(size_t size)
{
	if (!heap)
		heap = mmap(NULL, HEAP_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (heap == MAP_FAILED || size > HEAP_SIZE - used)
		errx(1, "no memory for code");

	uint8_t *start = heap + used;

	used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	return start;
}

/* The unwind steps become a trailer behind the instructions, and so travel with the code. */
void heap_add(struct code *code, const uint8_t *instructions, struct jitreg_code description)
{
	description.unwind = JITREG_UNWIND_STEPS;

	ptrdiff_t trailer_size = jitreg_trailer_size(&description);
	ptrdiff_t slack = jitreg_perf_slack(&description); /* Lets perf unwind through the code. */

	must(trailer_size);
	must(slack);
	code->object_size = description.size + (trailer_size > slack ? trailer_size : slack);
	code->start = memcpy(reserve(code->object_size), instructions, description.size);
	must(jitreg_write_trailer(code->start, code->object_size, &description));

	description.start = code->start;
	description.object_size = code->object_size;
	description.unwind = JITREG_UNWIND_TRAILER;
	description.steps = NULL;
	description.step_count = 0;
	must(jitreg_add(&description));
	*last = code;
	last = &code->next;
}

static void move(struct code *code, uint8_t *to)
{
	must(jitreg_will_move(code->start));
	memmove(to, code->start, code->object_size);
	must(jitreg_move(code->start, to));
	code->start = to;
	update_entry(code->function);
}

void heap_collect(void)
{
	used = 0;
	for (last = &first; *last;) {
		struct code *code = *last;

		if (code == code->function->baseline || code == code->function->optimized) {
			uint8_t *to = reserve(code->object_size);

			if (to != code->start)
				move(code, to);
			last = &code->next;
			continue;
		}
		must(jitreg_remove(code->start));
		*last = code->next;
		free(code->frames.items);
		free(code->exits.items);
		free(code);
	}
}
