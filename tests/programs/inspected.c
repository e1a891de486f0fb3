/* Registers one function with all that a description can hold, and numbered ones after it.
 *
 *	inspected crash|wait|churn|save COUNT
 *
 * It prints the first function's address. "save" writes that function's image to "symbols". */
#include "jit-list.h"
#include "jit.h"

#include <pthread.h>
#include <unistd.h>

enum { CALLS = 300, CHURNED = 2000 };

static void add_checkout(char *start)
{
	static const struct jitreg_inline inlines[] = {
		{"total", "lib/cart.js", 3, 0, 12, 5},
		{"dropped", NULL, 0, 0, 13, 0},
		{"price", "/abs/../price.js", 40, 1, 5, 70000},
	};
	static const struct jitreg_position positions[] = {
		{0, 10, 0, 0},	   {AT_KEEP, 4, 2, 1},	 {AT_CALL, 41, 100000, 3},
		{AT_ADD, 0, 0, 0}, {AT_LEAVE, 14, 1, 0},
	};
	static const struct jitreg_deopt deopts[] = {
		{7, AT_CALL, JITREG_DEOPT_EAGER, "wrong map", 42, 9, 3},
		{8, AT_ADD, JITREG_DEOPT_LAZY, NULL, 13, 0, 0},
	};
	static const struct jitreg_location places[] = {
		{0, AT_CALL, JITREG_PLACE_REGISTER, X_REGISTER, 0},
		{AT_CALL, AT_ADD, JITREG_PLACE_FRAME, 0, -32},
		{AT_CALL, AT_ADD, JITREG_PLACE_CONSTANT, 0, -2},
		{AT_KEEP, AT_ADD, JITREG_PLACE_MEMORY, X_REGISTER, -8},
	};
	static const struct jitreg_variable variables[] = {
		{"x", JITREG_TYPE_INT64, 1, 0, places, 2},
		{"gone", JITREG_TYPE_DOUBLE, 0, 0, NULL, 0},
		{"item", JITREG_TYPE_POINTER, 1, 1, places + 3, 1},
		{"discount", JITREG_TYPE_INT16, 0, 3, places + 2, 1},
	};
	struct jitreg_position unused[4];
	struct jitreg_code code = describe_function(start, "checkout", 10, unused);

	code.kind = JITREG_KIND_OPTIMIZED;
	code.file = "shop.js";
	code.positions = positions;
	code.position_count = COUNT(positions);
	code.inlines = inlines;
	code.inline_count = COUNT(inlines);
	code.deopts = deopts;
	code.deopt_count = COUNT(deopts);
	code.variables = variables;
	code.variable_count = COUNT(variables);
	check(jitreg_add(&code));
}

static void add_odd_ones(char *start)
{
	static struct jitreg_inline calls[CALLS];
	static char long_name[65537];
	struct jitreg_position deepest = {0, 7, 0, CALLS};
	struct jitreg_code code = {.start = start, .size = 16, .file = "a\"b\n.js", .line = 1};

	code.name = "odd \"q\" \\ \033[2J\n\xff caf\xc3\xa9 [x]";
	check(jitreg_add(&code));

	code = (struct jitreg_code){.start = start + SLOT_SIZE, .size = 16};
	code.name = memset(long_name, 'n', sizeof long_name - 1);
	check(jitreg_add(&code));

	for (uint32_t i = 0; i < CALLS; i++)
		calls[i] = (struct jitreg_inline){"again", "deep.js", 1, i, i + 1, 0};
	code = (struct jitreg_code){.start = start + 2 * SLOT_SIZE,
				    .size = 16,
				    .name = "deep",
				    .file = "deep.js",
				    .positions = &deepest,
				    .position_count = 1,
				    .inlines = calls,
				    .inline_count = CALLS};
	check(jitreg_add(&code));

	add_numbered(start + 3 * SLOT_SIZE, -1);
	check(jitreg_remove(start + 3 * SLOT_SIZE));
}

static void *churn(void *memory)
{
	for (unsigned i = 0;; i += 7) {
		char *at = (char *)memory + i % CHURNED * SLOT_SIZE;

		if (jitreg_remove(at) != 0 || i % 3 == 0)
			add_numbered(at, (int)((at - (char *)memory) / SLOT_SIZE) + 1000);
	}
	return NULL;
}

static int save_first_image(void)
{
	const struct listed_object *entry = debuggers_list.first;
	FILE *file = fopen("symbols", "w");

	/* The list has empty images too. */
	while (!memmem(entry->elf, entry->size, "checkout", strlen("checkout")))
		entry = entry->next;
	fwrite(entry->elf, 1, entry->size, file);
	return fclose(file);
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];
	int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
	char *start = map_code((size_t)(count + 8) * SLOT_SIZE);
	pthread_t thread;

	if (count >= 0) {
		add_checkout(start);
		if (strcmp(mode, "save") == 0)
			return save_first_image();
		add_odd_ones(start + SLOT_SIZE);
	}
	for (int i = 0; i < count; i++)
		add_numbered(start + (size_t)(i + 5) * SLOT_SIZE, i);
	if (strcmp(mode, "churn") == 0)
		pthread_create(&thread, NULL, churn, map_code(CHURNED * SLOT_SIZE));
	printf("%p\n", (void *)start);
	fflush(stdout);
	if (strcmp(mode, "crash") == 0)
		abort();
	return getchar() == 'y' ? 0 : 1;
}
