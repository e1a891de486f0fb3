/* Registers one very large function, and puts it through every call that reads a description.
 *
 *	limits SHAPE COUNT [crash]
 *
 * It prints why the function was refused, or "ok". Each SHAPE has COUNT of something. */
#include "jit.h"

enum { MIB = 1 << 20, DEEPEST = 500 };

static struct jitreg_code code = {.name = "large", .file = "large.js", .line = 1};

static void *array(size_t count, size_t size)
{
	return map_code((count + 1) * size);
}

static char *text_of(size_t length)
{
	return memset(array(length, 1), 'x', length);
}

static void make_size(uint32_t count)
{
	code.size = count;
}

static void make_name(uint32_t count)
{
	code.name = code.file = text_of(count);
}

/* Every other position is in inlining id `even`, and the rest go round the ids from `first` on. */
static void add_positions(uint32_t count, uint32_t even, uint32_t first)
{
	struct jitreg_position *positions = array(count, sizeof *positions);

	for (uint32_t i = 0; i < count; i++)
		positions[i] = (struct jitreg_position){
			i, i + 1, i % 80,
			i % 2 ? first + i / 2 % (code.inline_count + 1 - first) : even};
	code.positions = positions;
	code.size = code.position_count = count;
}

static struct jitreg_inline *add_inlines(uint32_t count, uint32_t depth)
{
	struct jitreg_inline *inlines = array(count, sizeof *inlines);

	for (uint32_t i = 0; i < count; i++)
		inlines[i] = (struct jitreg_inline){
			"callee", "callee.js", 1, i < depth ? i : depth - 1, i + 1, 1};
	code.inlines = inlines;
	code.inline_count = count;
	return inlines;
}

static void make_positions(uint32_t count)
{
	add_positions(count, 0, 0);
}

static void make_inlines(uint32_t count)
{
	add_inlines(count, 1);
	add_positions(8 * count, 0, 1);
}

static void make_depth(uint32_t count)
{
	add_inlines(count, count);
	add_positions(2, count, count);
}

/* COUNT positions go to and fro among the deepest calls. */
static void make_deep_siblings(uint32_t count)
{
	add_inlines(DEEPEST + 1, DEEPEST);
	add_positions(count, DEEPEST, DEEPEST + 1);
}

/* The same between the function and its deepest call, so each call has COUNT / 2 ranges. */
static void make_deep_ranges(uint32_t count)
{
	add_inlines(DEEPEST, DEEPEST);
	add_positions(count, 0, DEEPEST);
}

static void make_long_files(uint32_t count)
{
	struct jitreg_inline *inlines = add_inlines(count, 1);
	char *text = text_of(MIB);

	for (uint32_t i = 0; i < count; i++)
		inlines[i].file = text + i;
}

/* The ids fall, which is the slow way round. */
static struct jitreg_deopt *add_deopts(uint32_t count)
{
	struct jitreg_deopt *deopts = array(count, sizeof *deopts);

	for (uint32_t i = 0; i < count; i++)
		deopts[i] = (struct jitreg_deopt){
			count - 1 - i, i, JITREG_DEOPT_EAGER, "wrong map", i + 1, 1, 0};
	code.deopts = deopts;
	code.size = code.deopt_count = count;
	return deopts;
}

static void make_deopts(uint32_t count)
{
	add_deopts(count);
}

static void make_long_reasons(uint32_t count)
{
	struct jitreg_deopt *deopts = add_deopts(count);
	char *text = text_of(MIB);

	for (uint32_t i = 0; i < count; i++)
		deopts[i].reason = text;
}

static struct jitreg_variable *add_variables(uint32_t count, uint32_t locations_of_each)
{
	struct jitreg_variable *variables = array(count, sizeof *variables);
	struct jitreg_location *locations = array(locations_of_each, sizeof *locations);

	for (uint32_t i = 0; i < locations_of_each; i++)
		locations[i] = (struct jitreg_location){i, i + 1, JITREG_PLACE_CONSTANT, 0, i};
	for (uint32_t i = 0; i < count; i++)
		variables[i] = (struct jitreg_variable){.name = "v",
							.inlined = code.inline_count,
							.locations = locations,
							.location_count = locations_of_each};
	code.variables = variables;
	code.variable_count = count;
	code.size += locations_of_each;
	return variables;
}

static void make_variables(uint32_t count)
{
	add_variables(count, 1);
}

static void make_deep_variables(uint32_t count)
{
	make_depth(DEEPEST);
	add_variables(count, 1);
}

static void make_locations(uint32_t count)
{
	add_variables(1, count);
}

/* The first `remembered` steps remember a state that nothing recalls. */
static void add_steps(uint32_t count, uint32_t remembered)
{
	struct jitreg_step *steps = array(count, sizeof *steps);

	for (uint32_t i = 0; i < count; i++)
		steps[i] = (struct jitreg_step){
			i, i < remembered ? JITREG_STEP_REMEMBER : JITREG_STEP_CFA,
			function_steps[0].reg, 16 + 16 * (int)(i % 2)};
	code.unwind = JITREG_UNWIND_STEPS;
	code.steps = steps;
	code.size = code.step_count = count;
}

static void make_steps(uint32_t count)
{
	add_steps(count, 0);
}

static void make_remembered(uint32_t count)
{
	add_steps(100000, count);
}

/* COUNT bytes of small functions, of which nothing reaches any but the first. */
static void make_inferred(uint32_t count)
{
	char *bytes = array(count, 1);

	for (size_t at = 0; at + CODE_SIZE <= count; at += CODE_SIZE)
		write_function(bytes + at, 0);
	code.unwind = JITREG_UNWIND_INFER;
	code.bytes = bytes;
	code.size = count;
}

/* A CIE and an FDE of COUNT bytes in all, whose rules change at each byte of the code. */
static void make_eh_frame(uint32_t count)
{
	enum { DEF_CFA = 0x0c, DEF_CFA_OFFSET = 0x0e, ADVANCE_BY_1 = 0x41, MINUS_8 = 0x78 };
	const uint8_t column = CODE_SIZE == 35 ? JITREG_X64_RIP : JITREG_A64_LR;
	const struct {
		uint32_t cie_length, cie_id;
		uint8_t cie_body[8];
		uint32_t fde_length, cie_distance;
		uint64_t start, size;
	} head = {12,	      0,  {1, '\0', 1, MINUS_8, column, DEF_CFA, function_steps[0].reg, 16},
		  count - 20, 20, 0,
		  count};
	uint8_t *bytes = memcpy(array(count, 1), &head, sizeof head);

	for (size_t at = sizeof head; at + 3 <= count; at += 3)
		memcpy(bytes + at, (uint8_t[]){ADVANCE_BY_1, DEF_CFA_OFFSET, 16 + at % 2 * 16}, 3);
	code.unwind = JITREG_UNWIND_EH_FRAME;
	code.eh_frame = bytes;
	code.size = code.eh_frame_size = count;
}

static void exit_if_refused(int result)
{
	if (result >= 0)
		return;
	puts(jitreg_last_error());
	exit(0);
}

static void make_source(uint32_t count)
{
	exit_if_refused(jitreg_add_source(code.file, array(count, 1), count));
	check(jitreg_remove_source(code.file));
}

static const struct {
	const char *name;
	void (*make)(uint32_t count);
} shapes[] = {
	{"size", make_size},
	{"name", make_name},
	{"positions", make_positions},
	{"inlines", make_inlines},
	{"depth", make_depth},
	{"deep-siblings", make_deep_siblings},
	{"deep-ranges", make_deep_ranges},
	{"long-files", make_long_files},
	{"deopts", make_deopts},
	{"long-reasons", make_long_reasons},
	{"variables", make_variables},
	{"deep-variables", make_deep_variables},
	{"locations", make_locations},
	{"steps", make_steps},
	{"remembered", make_remembered},
	{"inferred", make_inferred},
	{"eh-frame", make_eh_frame},
	{"source", make_source},
};

static void use(const char *start)
{
	struct jitreg_call call;
	char text[64];

	if (jitreg_lookup(start + code.size - 1, &call, 1, text, sizeof text) < 1 ||
	    call.start != start)
		abort();
	if (code.deopt_count)
		check(jitreg_deoptimized(start, 0, NULL));
	check(jitreg_unwind_gaps(start, NULL, 0));
}

int main(int argc, char **argv)
{
	code.size = 16;
	for (size_t i = 0; i < COUNT(shapes); i++)
		if (strcmp(argv[1], shapes[i].name) == 0)
			shapes[i].make(strtoul(argv[2], NULL, 0));

	/* Nothing reads or runs the code, so it needs no memory. */
	const char *first = (const char *)0x10000000000;
	const char *second = first + 2 * code.size;

	code.start = first;
	exit_if_refused(jitreg_add(&code));
	check(jitreg_move(first, second));
	use(second);
	if (argc > 3)
		abort();
	check(jitreg_remove(second));
	puts("ok");
	return 0;
}
