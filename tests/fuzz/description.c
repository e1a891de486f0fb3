/* Descriptions with names, blocks, types and steps. One that is accepted must read back from its
 * image, after a move, as a description that gives the same DWARF again.
 *
 * The input is bytes for each field in turn, and then strings. What it lacks is zero. */
#include "tests/fuzz/fuzz.h"

#include "dwarfgen/image/description.h"
#include "dwarfgen/image/draft.h"
#include "dwarfgen/image/symbol-file.h"
#include "tools/formats/image/details.h"

enum { MOST = 8, NUMBERS_SIZE = 256 };

struct input {
	struct reader numbers, strings;
	struct jitreg_inline inlines[MOST];
	struct jitreg_position positions[MOST];
	struct jitreg_definition types[MOST];
	struct jitreg_member members[MOST][MOST];
	struct jitreg_variable variables[MOST];
	struct jitreg_location locations[MOST];
	struct jitreg_step steps[MOST];
	struct jitreg_expression expression;
};

static uint8_t take_byte(struct input *in)
{
	return reader_u8(&in->numbers);
}

static uint32_t take_type(struct input *in)
{
	uint8_t byte = take_byte(in);

	return byte < 16 ? byte : JITREG_TYPE_DEFINED + byte % MOST;
}

/* NULL for an empty one. */
static const char *take_string(struct input *in)
{
	const char *text = (const char *)in->strings.at;

	while (reader_u8(&in->strings))
		continue;
	return in->strings.failed || !*text ? NULL : text;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration. */
#define TAKE_EACH(array, count, item)                                                              \
	code->array = in->array;                                                                   \
	code->count = take_byte(in) % (MOST + 1);                                                  \
	for (__typeof__(&in->array[0]) item = in->array; item < in->array + code->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void take_scopes(struct input *in, struct jitreg_code *code)
{
	TAKE_EACH(inlines, inline_count, call)
	{
		call->name = take_string(in);
		call->file = take_string(in);
		call->parent = take_byte(in);
		call->call_line = take_byte(in);
	}
	TAKE_EACH(positions, position_count, at)
	{
		at->offset = take_byte(in);
		at->line = take_byte(in);
		at->inlined = take_byte(in);
	}
	TAKE_EACH(variables, variable_count, variable)
	{
		struct jitreg_location *at = &in->locations[variable - in->variables];

		variable->name = take_string(in);
		variable->type = take_type(in);
		variable->inlined = take_byte(in);
		variable->locations = at;
		variable->location_count = 1;
		at->start = take_byte(in);
		at->end = take_byte(in);
		at->place = take_byte(in);
	}
}

static void take_types_and_steps(struct input *in, struct jitreg_code *code)
{
	TAKE_EACH(types, type_count, type)
	{
		struct jitreg_member *members = in->members[type - in->types];

		type->name = take_string(in);
		type->form = take_byte(in);
		type->type = take_type(in);
		type->size = type->count = take_byte(in);
		type->members = members;
		type->member_count = take_byte(in) % (MOST + 1);
		for (size_t i = 0; i < type->member_count; i++) {
			members[i].name = take_string(in);
			members[i].type = take_type(in);
			members[i].bits = take_byte(in);
			members[i].value = take_byte(in) - 8;
		}
	}
	TAKE_EACH(steps, step_count, step)
	{
		step->offset = take_byte(in);
		step->op = take_byte(in);
		step->reg = take_byte(in);
		step->value = take_byte(in);
	}
}

/* Returns the size of its entries. */
static uint32_t encode(const struct architecture *target, const struct jitreg_code *code,
		       struct image *image, struct problem *problem)
{
	struct symbol_source source = {.target = target, .is_embedded = &(bool){false}};
	struct draft draft;
	uint32_t size = 0;

	draft_init(&draft, target);
	if (!draft_add(&draft, code, problem)) {
		struct function *function = draft_finish(&draft, &source.count);

		function->start += FUZZ_START;
		source.functions = function;
		size = function_part_size(function, PART_ENTRIES);
		REQUIRE(!symbol_file_create(image, &source));
	}
	draft_deinit(&draft);
	return size;
}

static void read_back(const struct architecture *target, const struct jitreg_code *code,
		      struct image *image, uint32_t entries_size)
{
	struct image_details details;
	struct image_reader reader;
	struct jitreg_code found;
	struct problem problem;
	struct image again;

	REQUIRE(!image_reader_init(&reader, image->bytes, image->size, &problem));
	REQUIRE(!image_details_init(&details, &reader, &problem) && reader.functions.count == 1);
	REQUIRE(!image_describe(&details, reader.functions.items, true, &found, &problem));
	REQUIRE(!strcmp(found.name, code->name) && found.has_return_type == code->has_return_type);
	REQUIRE(!strcmp(found.linkage_name ?: "", code->linkage_name ?: ""));

	/* Scopes with no instructions are left out, with their variables but not their types. A
	 * table of types that nothing uses leaves only a filler. */
	uint32_t size = encode(target, &found, &again, &problem);

	REQUIRE(size && (size == entries_size || found.variable_count < code->variable_count ||
			 description_has_types(&found) != description_has_types(code)));
	free(again.bytes);
	image_details_deinit(&details);
	image_reader_deinit(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < NUMBERS_SIZE)
		return 0;

	struct input in = {.numbers = reader_over(data, NUMBERS_SIZE),
			   .strings = reader_over(data + NUMBERS_SIZE, size - NUMBERS_SIZE)};
	const struct architecture *target = fuzz_target(take_byte(&in));
	struct jitreg_code code = {
		.start = (void *)FUZZ_START, .size = 200, .unwind = JITREG_UNWIND_STEPS};
	struct problem problem;
	struct image image;

	code.name = take_string(&in);
	code.linkage_name = take_string(&in);
	code.file = take_string(&in);
	code.prologue_size = take_byte(&in);
	code.has_return_type = take_byte(&in) & 1;
	code.return_type = take_type(&in);
	code.personality = (void *)((uintptr_t)take_byte(&in) * (FUZZ_START / 128));
	in.expression = (struct jitreg_expression){data, take_byte(&in)};
	code.expressions = &in.expression;
	code.expression_count = 1;
	take_scopes(&in, &code);
	take_types_and_steps(&in, &code);
	fuzz_description(target, &code);

	uint32_t entries_size = encode(target, &code, &image, &problem);

	if (!entries_size)
		return 0;
	read_back(target, &code, &image, entries_size);
	free(image.bytes);
	return 0;
}
