#include "tests/unit/sample.h"

#include "dwarfgen/image/description.h"
#include "tests/unit/unit.h"

#include <stdio.h>

static const char *draw_file(uint64_t *seed, char *storage, size_t size)
{
	uint32_t choice = draw(seed, 16);

	if (choice < 8)
		return choice ? "main.js" : NULL;
	snprintf(storage, size, "src/module%u.js", draw(seed, choice < 14 ? 4 : 5000));
	return storage;
}

/* Small steps, large ones, and now and then 0. */
static uint32_t draw_line(uint64_t *seed)
{
	return draw(seed, 2) ? draw(seed, 12) : draw(seed, 1U << draw(seed, 31));
}

static uint32_t next_offset(uint64_t *seed, uint32_t offset, uint32_t size)
{
	return offset + draw(seed, (size - offset) / 2 + 2) % (size - offset + 1);
}

static void draw_steps(struct sample *sample, uint64_t *seed)
{
	struct jitreg_code *code = &sample->code;
	uint32_t offset = 0;
	uint32_t depth = 0;

	code->unwind = draw(seed, 8) ? JITREG_UNWIND_STEPS : JITREG_UNWIND_NONE;
	code->steps = sample->steps;
	code->step_count = draw(seed, SAMPLE_ELEMENTS);
	for (size_t i = 0; i < code->step_count; i++) {
		uint32_t op = draw(seed, depth ? JITREG_STEP_RECALL + 1 : JITREG_STEP_RECALL);
		int32_t value = (int32_t)draw(seed, 1U << draw(seed, 20));

		depth += (op == JITREG_STEP_REMEMBER) - (op == JITREG_STEP_RECALL);
		offset = next_offset(seed, offset, (uint32_t)code->size);
		sample->steps[i] = (struct jitreg_step){offset, op, draw(seed, 8),
							op == JITREG_STEP_CFA ? value : 16 - value};
	}
}

static const struct jitreg_definition list_types[] = {
	{.form = JITREG_FORM_POINTER, .type = JITREG_TYPE_DEFINED + 1},
	{"node", JITREG_FORM_STRUCT, .size = 8, .member_count = 1,
	 .members = &(const struct jitreg_member){.name = "next", .type = JITREG_TYPE_DEFINED}},
};

/* Blocks, defined types, a name of C++, and more, each in some of the samples. */
static void draw_extras(struct sample *sample, uint64_t *seed)
{
	struct jitreg_code *code = &sample->code;

	code->linkage_name = draw(seed, 2) ? sample->linkage_name : NULL;
	code->prologue_size = draw(seed, (uint32_t)code->size);
	code->has_return_type = draw(seed, 2);
	code->types = list_types;
	code->type_count = COUNT_OF(list_types);
	for (size_t i = 0; i < code->inline_count; i++) {
		struct jitreg_inline *call = &sample->inlines[i];

		if (!draw(seed, 3))
			*call = (struct jitreg_inline){.file = draw(seed, 2) ? call->file : NULL,
						       .parent = call->parent};
		else if (!draw(seed, 16))
			call->name = "ns::g";
	}
	for (size_t i = 0; i < code->variable_count; i++) {
		struct jitreg_variable *variable = &sample->variables[i];

		if (variable->inlined && !sample->inlines[variable->inlined - 1].name)
			variable->is_argument = false;
		if (draw(seed, 2))
			variable->type = JITREG_TYPE_DEFINED + 1;
	}
}

static void draw_details(struct sample *sample, uint64_t *seed)
{
	static const char *const reasons[] = {NULL, "wrong map", "overflow"};
	struct jitreg_code *code = &sample->code;
	uint32_t inlines = draw(seed, SAMPLE_ELEMENTS);
	bool parents_last = draw(seed, 2);
	uint32_t offset = 0;

	code->inline_count = inlines;
	code->position_count = draw(seed, SAMPLE_ELEMENTS);
	code->deopt_count = draw(seed, 4);
	code->variable_count = draw(seed, 4);
	for (uint32_t i = 0; i < SAMPLE_ELEMENTS; i++) {
		uint32_t parent = draw(seed, (parents_last && i < inlines ? inlines - i : i + 1));

		snprintf(sample->inline_names[i], sizeof *sample->inline_names, "g%u", i);
		sample->inlines[i] = (struct jitreg_inline){
			sample->inline_names[i],
			draw_file(seed, sample->files[i + 1], sizeof *sample->files),
			draw_line(seed),
			parents_last && parent ? i + 1 + parent : parent,
			draw_line(seed),
			draw(seed, 200),
		};
		offset = next_offset(seed, offset, (uint32_t)code->size);
		sample->positions[i] = (struct jitreg_position){
			offset, draw_line(seed), draw(seed, 200), draw(seed, inlines + 1)};
		sample->deopts[i] = (struct jitreg_deopt){
			(i * 5 + 3) % 13,	offset,		 draw(seed, 4),
			reasons[draw(seed, 3)], draw_line(seed), draw(seed, 80),
			draw(seed, inlines + 1)};
		sample->variables[i] = (struct jitreg_variable){
			sample->inline_names[i], draw(seed, 4),	    draw(seed, 2),
			draw(seed, inlines + 1), &sample->location, 1};
	}
}

void sample_init(struct sample *sample, const struct architecture *target, uint32_t number,
		 uint64_t start, uint32_t size)
{
	uint64_t seed = number * UINT64_C(0x9e3779b97f4a7c15);

	snprintf(sample->name, sizeof sample->name, "f%u", number);
	snprintf(sample->linkage_name, sizeof sample->linkage_name, "L%u", number);
	sample->target = target;
	sample->location = (struct jitreg_location){.end = size};
	sample->code = (struct jitreg_code){
		.start = (const void *)start,
		.size = size,
		.name = sample->name,
		.kind = draw(&seed, JITREG_KIND_WASM + 1),
		.file = draw_file(&seed, sample->files[0], sizeof *sample->files),
		.line = draw_line(&seed),
		.positions = sample->positions,
		.inlines = sample->inlines,
		.deopts = sample->deopts,
		.variables = sample->variables,
	};
	draw_steps(sample, &seed);
	if (!draw(&seed, 3))
		draw_details(sample, &seed);
	if (!draw(&seed, 4))
		draw_extras(sample, &seed);
}

static void append_place(char *answer, const struct jitreg_code *code, uint32_t id, uint32_t line,
			 uint32_t column)
{
	require(code->inlines);

	const char *file = description_file(code, id);

	if (file && line)
		append(answer, " %s:%u:%u", file, line, column);
}

static uint32_t call_of(const struct jitreg_code *code, uint32_t id)
{
	while (id && !code->inlines[id - 1].name)
		id = code->inlines[id - 1].parent;
	return id;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void append_variables(char *answer, const struct jitreg_code *code, uint32_t id)
{
	if (id != call_of(code, id)) {
		append_variables(answer, code, code->inlines[id - 1].parent);
		append(answer, "| ");
	}
	for (size_t i = 0; i < code->variable_count; i++) {
		const struct jitreg_variable *variable = &code->variables[i];
		bool is_node = variable->type >= JITREG_TYPE_DEFINED;

		if (variable->inlined == id)
			append(answer, "%s%s/%d %s", variable->is_argument ? "*" : "",
			       variable->name, is_node ? 8 : 8 >> variable->type,
			       is_node ? "node.next " : "");
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void append_stack(char *answer, const struct jitreg_code *code, struct jitreg_position at)
{
	uint32_t id = call_of(code, at.inlined);
	const struct jitreg_inline *call = id ? &code->inlines[id - 1] : NULL;

	if (call)
		append_stack(answer, code,
			     (struct jitreg_position){0, call->call_line, call->call_column,
						      call->parent});
	append(answer, "%s", !call ? code->name : strcmp(call->name, "ns::g") ? call->name : "g");
	append_place(answer, code, at.inlined, at.line, at.column);
	append(answer, "{");
	append_variables(answer, code, at.inlined);
	append(answer, "};");
}

static void expected_rules(const struct sample *sample, uint32_t offset, char *answer)
{
	const struct architecture *target = sample->target;
	struct {
		uint32_t reg;
		int32_t value, saved_at[32];
		bool saved[32];
	} states[SAMPLE_ELEMENTS + 1] = {{target->stack_pointer, target->call_push_size, {0}, {0}}},
				   *state = states;

	state->saved[target->return_column] = target->call_push_size;
	state->saved_at[target->return_column] = -target->call_push_size;
	for (size_t i = 0; i < sample->code.step_count && sample->steps[i].offset <= offset; i++) {
		const struct jitreg_step *step = &sample->steps[i];

		if (step->op == JITREG_STEP_CFA) {
			state->reg = step->reg;
			state->value = step->value;
		} else if (step->op == JITREG_STEP_REMEMBER) {
			state[1] = state[0];
			state++;
		} else if (step->op == JITREG_STEP_RECALL) {
			require(state-- > states);
		} else {
			state->saved[step->reg] = step->op == JITREG_STEP_SAVED;
			state->saved_at[step->reg] = step->value;
		}
	}
	append(answer, "%u%+d", state->reg, state->value);
	for (size_t i = 0; i < COUNT_OF(state->saved); i++)
		if (state->saved[i])
			append(answer, " %zu@%d", i, state->saved_at[i]);
}

static uint32_t line_of_prologue(const struct jitreg_code *code)
{
	const struct jitreg_position *first = code->positions;
	const struct jitreg_position *end = first + code->position_count;

	while (first < end && !first->line)
		first++;
	if (first == end || code->line)
		return first == end ? 0 : code->line;

	uint32_t line = first->line;

	for (uint32_t id = first->inlined; id; id = code->inlines[id - 1].parent)
		line = code->inlines[id - 1].name ? code->inlines[id - 1].call_line : line;
	return line;
}

struct jitreg_position sample_position_at(const struct jitreg_code *code, uint32_t offset)
{
	struct jitreg_position position = {.line = code->line};

	for (size_t i = 0; i < code->position_count && code->positions[i].offset <= offset; i++)
		position = code->positions[i];

	const char *file = description_file(code, position.inlined);

	if (!position.offset && !position.line && !call_of(code, position.inlined) &&
	    (!position.inlined || (file && code->file && !strcmp(file, code->file))))
		position = (struct jitreg_position){0, line_of_prologue(code), 0, position.inlined};
	return position;
}

static void assert_instruction(struct readback *image, const struct sample *sample, uint32_t offset)
{
	const struct jitreg_code *code = &sample->code;
	char expected[ANSWER_SIZE] = "";
	char actual[ANSWER_SIZE];

	if (offset >= code->size)
		return;
	append_stack(expected, code, sample_position_at(code, offset));
	readback_stack(image, (uintptr_t)code->start + offset, actual);
	assert_string_equal(actual, expected);

	expected[0] = '\0';
	if (code->unwind == JITREG_UNWIND_STEPS)
		expected_rules(sample, offset, expected);
	readback_rules(image, (uintptr_t)code->start + offset, actual);
	assert_string_equal(actual, expected);
}

static void assert_notes(struct readback *image, const struct jitreg_code *code, size_t symbol)
{
	char expected[ANSWER_SIZE] = "";
	char actual[ANSWER_SIZE];

	append(expected, "%u;", code->kind);
	for (size_t i = 0; i < code->deopt_count; i++) {
		struct jitreg_deopt deopt = code->deopts[i];

		append(expected, "%u %u %u %s", deopt.id, deopt.offset, deopt.kind,
		       deopt.reason ? deopt.reason : "");
		while (deopt.inlined) {
			const struct jitreg_inline *call = &code->inlines[deopt.inlined - 1];

			append(expected, " in %s", call->name ?: "");
			append_place(expected, code, deopt.inlined, deopt.line, deopt.column);
			deopt.inlined = call->parent;
			deopt.line = call->call_line;
			deopt.column = call->call_column;
		}
		append_place(expected, code, 0, deopt.line, deopt.column);
		append(expected, ";");
	}
	readback_notes(image, symbol, actual);
	assert_string_equal(actual, expected);
}

void assert_image_has(struct readback *image, const struct sample *sample)
{
	const struct jitreg_code *code = &sample->code;
	uint64_t start = (uintptr_t)code->start;
	const struct named_range *symbol =
		range_holding(image->symbols.items, image->symbols.count, start);

	require(symbol);
	assert_string_equal(symbol->name, code->linkage_name ?: code->name);
	assert_int_equal(symbol->start, start);
	assert_int_equal(symbol->end, start + code->size);
	assert_true(image->text.start <= start && symbol->end <= image->text.end);
	assert_notes(image, code, symbol->symbol);
	assert_instruction(image, sample, 0);
	assert_instruction(image, sample, (uint32_t)code->size - 1);
	for (uint32_t before = 0; before < 2; before++) {
		for (size_t i = 0; i < code->position_count; i++)
			assert_instruction(image, sample, code->positions[i].offset - before);
		for (size_t i = 0; i < code->step_count; i++)
			assert_instruction(image, sample, code->steps[i].offset - before);
	}
}
