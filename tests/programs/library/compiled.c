/* Code as a compiler of C, C++ or Rust describes it. Each function calls the next through
 * call_next(), and the last calls stop_here(), with 1 for its argument and then with 7.
 *
 * Words among the arguments: "move" the code first, have it "merge" into a larger image, "crash" or
 * print a "backtrace" at the end, or "spin" there. With "c", no name is one of C++ or Rust. */
#include "jit.h"
#include "stop-clock.h"

#include <stddef.h>
#include <time.h>

#define DEFINED(index) (JITREG_TYPE_DEFINED + (index))
#define MEMBERS(...)                                                                               \
	.members = (const struct jitreg_member[]){__VA_ARGS__},                                    \
	.member_count =                                                                            \
		sizeof((const struct jitreg_member[]){__VA_ARGS__}) / sizeof(struct jitreg_member)

struct host_value {
	long tag;
	double number;
} host_value = {2, 0.5};
extern char host_box[];
static char label[] = "square"; /* Writable, so that a core has it. */

/* The argument x of "typed" points here. The program has no name for any of these types. */
static struct {
	struct {
		int x, y;
	} corners[2];
	const char *label;
	void *next;
	unsigned char colour;
	unsigned low : 3;
	int high : 5;
	union {
		int whole;
		float real;
	};
	float lanes[4];
	struct host_value *value;
	void *box;
	struct host_value inside;
} shape = {{{1, 2}, {3, 4}}, label,	   &shape,	2,	  5,	   -3,
	   {0x3fc00000},     {1, 2, 3, 4}, &host_value, host_box, {9, 2.5}};

#define AT(field) offsetof(__typeof__(shape), field)

/* clang-format off */
enum { SHAPE_POINTER, POINT, CORNERS, TEXT, COLOUR, NUMBER, LANES, VALUE, VALUE_POINTER, BOX,
       BOX_POINTER, SHAPE, HANDLE, UNUSED };

static struct jitreg_definition types[] = {
	[SHAPE_POINTER] = {.form = JITREG_FORM_POINTER, .type = DEFINED(SHAPE)},
	[POINT] = {"point", JITREG_FORM_STRUCT, .size = 8,
		   MEMBERS({"x", JITREG_TYPE_INT32, 0, 0}, {"y", JITREG_TYPE_INT32, 0, 4})},
	[CORNERS] = {.form = JITREG_FORM_ARRAY, .type = DEFINED(POINT), .count = 2},
	[TEXT] = {.form = JITREG_FORM_POINTER, .type = JITREG_TYPE_CHAR},
	[COLOUR] = {"colour", JITREG_FORM_ENUM, JITREG_TYPE_UINT8,
		    MEMBERS({"RED", .value = 1}, {"GREEN", .value = 2})},
	[NUMBER] = {NULL, JITREG_FORM_UNION, .size = 4,
		    MEMBERS({"whole", JITREG_TYPE_INT32, 0, 0}, {"real", JITREG_TYPE_FLOAT, 0, 0})},
	[LANES] = {.form = JITREG_FORM_VECTOR, .type = JITREG_TYPE_FLOAT, .count = 4},
	[VALUE] = {"host_value", JITREG_FORM_HOST, .size = sizeof host_value},
	[VALUE_POINTER] = {.form = JITREG_FORM_POINTER, .type = DEFINED(VALUE)},
	[BOX] = {"host::Box", JITREG_FORM_HOST, .size = 8},
	[BOX_POINTER] = {.form = JITREG_FORM_POINTER, .type = DEFINED(BOX)},
	[SHAPE] = {"shape", JITREG_FORM_STRUCT, .size = sizeof shape,
		   MEMBERS({"corners", DEFINED(CORNERS), 0, 0},
			   {"label", DEFINED(TEXT), 0, AT(label)},
			   {"next", DEFINED(SHAPE_POINTER), 0, AT(next)},
			   {"colour", DEFINED(COLOUR), 0, AT(colour)},
			   {"low", JITREG_TYPE_UINT32, 3, 8 * AT(colour) + 8},
			   {"high", JITREG_TYPE_INT32, 5, 8 * AT(colour) + 11},
			   {NULL, DEFINED(NUMBER), 0, AT(whole)},
			   {"lanes", DEFINED(LANES), 0, AT(lanes)},
			   {"value", DEFINED(VALUE_POINTER), 0, AT(value)},
			   {"box", DEFINED(BOX_POINTER), 0, AT(box)})},
	[HANDLE] = {"handle", JITREG_FORM_TYPEDEF, DEFINED(SHAPE_POINTER)},
	[UNUSED] = {.form = 99},
};
/* clang-format on */

static const struct {
	const char *name, *linkage_name, *inlined;
} foreign_names[] = {
	{"_ZN2ns3addEii", NULL, NULL},
	{"ns::sub(int, int)", NULL, "_ZN2ns5twiceEi"},
	{"mul", "_ZN2ns3mulEii", NULL},
	{"_ZN1q3maxIiEET_S1_S1_", NULL, NULL},
	{"_ZN3JobC1Ev", NULL, NULL},
	{"_ZN4shop4cart5total17h0123456789abcdefE", NULL, NULL},
	{"_RNvNtCs1234_4shop4cart3tax", NULL, NULL},
};

enum { MOST_FUNCTIONS = 16, NEIGHBOURS = 720 };
static char *arena, *chain[MOST_FUNCTIONS];
static int function_count, depth;
static char **words;

static int has_word(const char *word)
{
	for (char **at = words; *at; at++)
		if (!strcmp(*at, word))
			return 1;
	return 0;
}

static NOINLINE long at_the_end(long x)
{
	for (clock_t end = has_word("spin") ? clock() + CLOCKS_PER_SEC / 20 : 0; clock() < end;)
		continue;
	if (has_word("backtrace"))
		jitreg_print_backtrace(1, NULL);
	if (has_word("crash"))
		abort();
	return stop_here(x);
}

static NOINLINE long call_next(long x)
{
	if (depth == function_count)
		return at_the_end(x);

	function_t function = (function_t)chain[depth++];

	x = function(call_next, depth == 1 ? (long)&shape : shape.inside.tag);
	depth--;
	return x;
}

/* Its lines start at 100, 200 and so on. */
static struct jitreg_code next_function(const char *name, struct jitreg_position positions[4])
{
	char *start = chain[function_count] = arena + function_count * SLOT_SIZE;

	write_function(start, 0);
	return describe_function(start, name, 100 * ++function_count, positions);
}

static void add_named(const char *name, const char *linkage_name, const char *inlined)
{
	struct jitreg_position positions[4];
	struct jitreg_code code = next_function(name, positions);

	code.linkage_name = linkage_name;
	code.inlines = &(struct jitreg_inline){inlined, "test.js", 5, 0, code.line + 2, 0};
	code.inline_count = inlined != NULL;
	if (inlined)
		positions[1] = (struct jitreg_position){AT_CALL, 6, 0, 1};
	check(jitreg_add(&code));
}

static void add_typed(void)
{
	const struct jitreg_location in_frame = {AT_CALL, AT_ADD, JITREG_PLACE_FRAME, 0, X_SLOT};
	const struct jitreg_location inside = {0, AT_CALL, JITREG_PLACE_MEMORY, X_REGISTER,
					       AT(inside)};
	const struct jitreg_location point = {0, CODE_SIZE, JITREG_PLACE_CONSTANT, 0, 6L << 32 | 5};
	const struct jitreg_variable variables[] = {
		{"s", DEFINED(HANDLE), 1, 0, &in_frame, 1},
		{"inside", DEFINED(VALUE), 0, 0, &inside, 1},
		{"origin", DEFINED(POINT), 0, 0, &point, 1},
	};
	struct jitreg_position positions[4];
	struct jitreg_code code = next_function("typed", positions);

	code.types = types;
	code.type_count = COUNT(types);
	code.variables = variables;
	code.variable_count = COUNT(variables);
	check(jitreg_add(&code));
}

/* Another type of the same name and size as one of its neighbour's, which it also returns. */
static void add_with_prologue(void)
{
	const struct jitreg_definition point = {
		"point", JITREG_FORM_STRUCT, .size = 8,
		MEMBERS({"row", JITREG_TYPE_INT32, 0, 0}, {"column", JITREG_TYPE_INT32, 0, 4})};
	const struct jitreg_location slot = {AT_CALL, AT_ADD, JITREG_PLACE_FRAME, 0, X_SLOT};
	const struct jitreg_variable variables[] = {{"n", JITREG_TYPE_INT64, 1, 0, &slot, 1},
						    {"cell", DEFINED(0), 0, 0, &slot, 1}};
	struct jitreg_position positions[4];
	struct jitreg_code code = next_function("stored", positions);

	positions[1] = positions[0]; /* The prologue ends in the middle of a line. */
	code.prologue_size = AT_CALL;
	code.types = &point;
	code.type_count = 1;
	code.variables = variables;
	code.variable_count = COUNT(variables);
	code.has_return_type = 1;
	code.return_type = DEFINED(0);
	check(jitreg_add(&code));
}

/* Its call is in a block in a block, and in a call that a third block from another file makes. */
static void add_scoped(void)
{
	const struct jitreg_inline scopes[] = {
		{.parent = 0},
		{.parent = 1},
		{.parent = 2, .file = "macros.h"},
		{"helper", "helpers.js", 50, 3, 41, 0},
		{.parent = 4, .file = "more.h"},
		{.parent = 0},
	};
	static const struct {
		const char *name;
		uint32_t scope;
	} locals[] = {{"i", 0}, {"i", 1}, {"i", 2}, {"outer", 1}, {"later", 6}, {"own", 5}};
	struct jitreg_location values[COUNT(locals)];
	struct jitreg_variable variables[COUNT(locals)];
	struct jitreg_position positions[4];
	struct jitreg_code code = next_function("scoped", positions);

	for (size_t i = 0; i < COUNT(locals); i++) {
		values[i] = (struct jitreg_location){0, CODE_SIZE, JITREG_PLACE_CONSTANT, 0, i};
		variables[i] = (struct jitreg_variable){locals[i].name,	 JITREG_TYPE_INT32, 0,
							locals[i].scope, &values[i],	    1};
	}
	positions[0].inlined = 1;
	positions[1] = (struct jitreg_position){AT_CALL, 61, 0, 5};
	positions[2] = (struct jitreg_position){AT_ADD, 42, 0, 3};
	positions[3].inlined = 6;
	code.inlines = scopes;
	code.inline_count = COUNT(scopes);
	code.variables = variables;
	code.variable_count = COUNT(variables);
	check(jitreg_add(&code));
}

static void write_jump(char *from, const char *to)
{
	uint32_t distance = (uint32_t)(to - from);

#if defined(__x86_64__)
	*from++ = (char)0xe9;
	distance -= 5;
#elif defined(__aarch64__)
	distance = 0x14000000 | distance / 4;
#else
	distance = 0x6f | (distance & 0x7fe) << 20;
#endif
	memcpy(from, &distance, sizeof distance);
	__builtin___clear_cache(from, from + sizeof distance);
}

/* Instead of its call, it jumps to a fragment that makes it.
 */
static void add_with_fragment(void)
{
	struct jitreg_position positions[4];
	struct jitreg_code code = next_function("hot", positions);
	char *copy = (char *)code.start + SLOT_SIZE;
	struct jitreg_code fragment = {
		.start = copy + AT_CALL,
		.size = AT_LEAVE - AT_CALL,
		.name = "cold",
		.unwind = JITREG_UNWIND_STEPS,
		.continues = (char *)code.start + AT_CALL,
	};

	write_function(copy, 0);
	write_jump((char *)code.start + AT_CALL, copy + AT_CALL);
	check(jitreg_add(&code));
	check(jitreg_add(&fragment));
}

static void move_all(char *to)
{
	char *starts[MOST_FUNCTIONS];

	memcpy(starts, chain, sizeof starts);
	starts[function_count] = chain[function_count - 1] + SLOT_SIZE + AT_CALL;
	for (int i = 0; i <= function_count; i++)
		check(jitreg_will_move(starts[i]));
	memcpy(to, arena, MOST_FUNCTIONS * SLOT_SIZE);
	__builtin___clear_cache(to, to + MOST_FUNCTIONS * SLOT_SIZE);
	for (int i = 0; i <= function_count; i++) {
		chain[i] = to + (starts[i] - arena);
		check(jitreg_move(starts[i], chain[i]));
	}
}

static NOINLINE void all_is_added(void)
{
	__asm__ volatile("" ::: "memory");
}

int main(__attribute__((unused)) int argc, char **argv)
{
	words = argv + 1;
	arena = map_code((2 * MOST_FUNCTIONS + NEIGHBOURS) * SLOT_SIZE);
	if (has_word("c"))
		types[BOX].name = "host_value";
	add_typed();
	add_with_prologue();
	add_scoped();
	add_named("shop.js:run", NULL, "shop.js:round");
	add_named("checkout", "js_function_7", NULL);
	for (size_t i = 0; i < COUNT(foreign_names) && !has_word("c"); i++)
		add_named(foreign_names[i].name, foreign_names[i].linkage_name,
			  foreign_names[i].inlined);
	add_with_fragment();
	if (has_word("move"))
		move_all(arena + MOST_FUNCTIONS * SLOT_SIZE);
	for (int i = 0; i < NEIGHBOURS && has_word("merge"); i++)
		add_numbered(arena + (2 * MOST_FUNCTIONS + i) * SLOT_SIZE, 1000 + i);
	all_is_added();
	shape.inside.tag = 1;
	call_next(0);
	shape.inside.tag = 7;
	call_next(0);
	return 0;
}
