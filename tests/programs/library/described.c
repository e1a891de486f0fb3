/* Runs a function "f" of no-ops, declared at toy.src:10, with the details that its arguments give.
 * Offsets count instructions. Inlining ids 1 and 3 are calls of "g" in "f", and 2 is one of "h" in
 *the latter.
 *
 *	at:OFFSET:LINE:INLINED
 *	local:NAME:TYPE:INLINED  argument:NAME:TYPE:INLINED
 *	from:START:END:VALUE     a location of the variable before it */
#include "jit.h"

enum { INSTRUCTIONS = 24, MOST = 200 };

#if defined(__x86_64__)
static const uint8_t nop = 0x90, ret = 0xc3;
#else
static const uint32_t nop = 0xd503201f, ret = 0xd65f03c0;
#endif

static struct jitreg_position positions[MOST];
static struct jitreg_variable variables[MOST];
static struct jitreg_location locations[MOST];

static uint32_t number(void)
{
	return (uint32_t)strtoul(strtok(NULL, ":"), NULL, 10);
}

static void describe(struct jitreg_code *code, const char *kind)
{
	static struct jitreg_location *location = locations;

	if (!strcmp(kind, "at")) {
		struct jitreg_position *position = &positions[code->position_count++];

		position->offset = number() * sizeof nop;
		position->line = number();
		position->inlined = number();
	} else if (!strcmp(kind, "from")) {
		location->start = number() * sizeof nop;
		location->end = number() * sizeof nop;
		location->place = JITREG_PLACE_CONSTANT;
		location++->value = number();
		variables[code->variable_count - 1].location_count++;
	} else {
		struct jitreg_variable *variable = &variables[code->variable_count++];

		variable->name = strtok(NULL, ":");
		variable->type = number();
		variable->inlined = number();
		variable->is_argument = !strcmp(kind, "argument");
		variable->locations = location;
	}
}

int main(int argc, char **argv)
{
	const struct jitreg_inline inlines[] = {{"g", "toy.src", 20, 0, 12, 0},
						{"h", "toy.src", 30, 3, 22, 0},
						{"g", "toy.src", 20, 0, 14, 0}};
	char *start = map_code(SLOT_SIZE);
	struct jitreg_code code = {.start = start,
				   .size = (INSTRUCTIONS + 1) * sizeof nop,
				   .name = "f",
				   .file = "toy.src",
				   .line = 10,
				   .unwind = JITREG_UNWIND_STEPS,
				   .positions = positions,
				   .inlines = inlines,
				   .inline_count = COUNT(inlines),
				   .variables = variables};

	for (size_t i = 0; i <= INSTRUCTIONS; i++)
		memcpy(start + i * sizeof nop, i < INSTRUCTIONS ? &nop : &ret, sizeof nop);
	__builtin___clear_cache(start, start + code.size);
	for (int i = 1; i < argc; i++)
		describe(&code, strtok(argv[i], ":"));
	check(jitreg_add(&code));
	((void (*)(void))start)(); /* The call. */
	abort();
}
