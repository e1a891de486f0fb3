#include "dwarfgen/image/entries/namesakes.h"

#include "dwarfgen/base/hash.h"
#include "dwarfgen/base/sort.h"

/* From this offset on, the name stands for this variable. */
struct turn {
	uint64_t key; /* The inlining id above the offset. */
	uint32_t name, variable;
};

/* One location of a variable. */
struct life {
	uint64_t start;
	uint32_t end, variable;
};

struct search {
	const struct jitreg_code *code;
	struct writer turns, lives;
	uint32_t *last_ends;   /* By variable. */
	uint32_t *name_of;     /* By variable: the index of its first namesake. */
	uint32_t *last_member; /* By name: where it last was among the members, counted from 1. */
};

/* Most descriptions have none, and are let through without memory or sorting. */
static bool may_have_any(const struct jitreg_code *code)
{
	uint64_t seen[32] = {0};

	for (size_t i = 0; i < code->variable_count; i++) {
		uint64_t hash = hash_string(code->variables[i].inlined, code->variables[i].name);
		uint64_t *word = &seen[hash / 64 % COUNT_OF(seen)];
		uint64_t bit = UINT64_C(1) << hash % 64;

		if (*word & bit)
			return true;
		*word |= bit;
	}
	return false;
}

static int compare_names(const struct jitreg_variable *a, const struct jitreg_variable *b)
{
	return a->inlined != b->inlined ? (a->inlined > b->inlined) - (a->inlined < b->inlined)
					: strcmp(a->name, b->name);
}

static int compare_variables(const void *left, const void *right)
{
	const struct jitreg_variable *a = *(const struct jitreg_variable *const *)left;
	const struct jitreg_variable *b = *(const struct jitreg_variable *const *)right;

	return compare_names(a, b) ?: (a > b) - (a < b);
}

static void add_turn(struct search *search, uint32_t offset, uint32_t variable)
{
	struct turn turn = {(uint64_t)search->code->variables[variable].inlined << 32 | offset,
			    search->name_of[variable], variable};

	WRITER_PUSH(&search->turns, turn);
}

/* The location that began last has the name, and gives it back to one that it has outlived. */
static bool take_turns(struct search *search)
{
	struct life *lives = WRITER_ITEMS(&search->lives, struct life);
	size_t count = WRITER_COUNT(&search->lives, struct life);
	size_t depth = 0; /* The lives that have begun are a stack at the start of the array. */

	if (!SORT_BY(lives, count, start))
		return false;
	for (size_t i = 0; i <= count; i++) {
		while (depth && (i == count || lives[depth - 1].end <= lives[i].start)) {
			uint32_t end = lives[depth - 1].end;

			while (depth && lives[depth - 1].end <= end)
				depth--;
			if (depth)
				add_turn(search, end, lives[depth - 1].variable);
		}
		if (i == count)
			break;
		add_turn(search, (uint32_t)lives[i].start, lives[i].variable);
		lives[depth++] = lives[i];
	}
	search->lives.size = 0;
	return true;
}

static void add_lives(struct search *search, uint32_t index)
{
	const struct jitreg_variable *variable = &search->code->variables[index];

	for (size_t i = 0; i < variable->location_count; i++) {
		struct life life = {variable->locations[i].start, variable->locations[i].end,
				    index};

		if (life.start == life.end)
			continue;
		WRITER_PUSH(&search->lives, life);
		search->last_ends[index] = (uint32_t)max_u64(search->last_ends[index], life.end);
	}
}

static bool find_turns(struct search *search, const struct jitreg_variable **sorted,
		       bool *has_namesake)
{
	const struct jitreg_code *code = search->code;

	for (size_t i = 0; i < code->variable_count; i++)
		sorted[i] = &code->variables[i];
	qsort(sorted, code->variable_count, sizeof(void *), compare_variables);
	for (size_t first = 0, end = 1; first < code->variable_count; first = end++) {
		while (end < code->variable_count && !compare_names(sorted[first], sorted[end]))
			end++;
		for (size_t i = first; end - first > 1 && i < end; i++) {
			uint32_t index = (uint32_t)(sorted[i] - code->variables);

			has_namesake[index] = true;
			search->name_of[index] = (uint32_t)(sorted[first] - code->variables);
			add_lives(search, index);
		}
		if (!take_turns(search))
			return false;
	}
	return !search->lives.error && !search->turns.error &&
	       SORT_BY(WRITER_ITEMS(&search->turns, struct turn),
		       WRITER_COUNT(&search->turns, struct turn), key);
}

static uint32_t *member_at(const struct namesakes *namesakes, size_t index)
{
	return WRITER_ITEMS(&namesakes->members, uint32_t) + index;
}

static void add_member(struct namesakes *namesakes, struct search *search, struct stretch *stretch,
		       uint32_t variable)
{
	if (WRITER_PUSH(&namesakes->members, variable))
		search->last_member[search->name_of[variable]] =
			stretch->first_member + ++stretch->member_count;
}

/* The next stretch keeps the variables that have a location yet to end, but for that name. */
static void cut_stretch(struct namesakes *namesakes, struct search *search, struct stretch *stretch,
			const struct turn *turn)
{
	struct stretch before = *stretch;

	WRITER_PUSH(&namesakes->stretches, before);
	*stretch = (struct stretch){before.inlined, (uint32_t)turn->key,
				    before.first_member + before.member_count, 0};
	for (uint32_t i = before.first_member; i < stretch->first_member; i++) {
		uint32_t variable = *member_at(namesakes, i);

		if (search->name_of[variable] != turn->name &&
		    search->last_ends[variable] > stretch->start)
			add_member(namesakes, search, stretch, variable);
	}
}

/* Each stretch lasts until one of its names is needed for another variable. */
static void make_stretches(struct namesakes *namesakes, struct search *search)
{
	const struct turn *turn = WRITER_ITEMS(&search->turns, struct turn);

	for (size_t left = WRITER_COUNT(&search->turns, struct turn); left;) {
		struct stretch stretch = {
			.inlined = (uint32_t)(turn->key >> 32),
			.first_member = (uint32_t)WRITER_COUNT(&namesakes->members, uint32_t)};

		for (; left && turn->key >> 32 == stretch.inlined; left--, turn++) {
			uint32_t member = search->last_member[turn->name];

			if (member <= stretch.first_member) {
				add_member(namesakes, search, &stretch, turn->variable);
			} else if ((uint32_t)turn->key == stretch.start) {
				*member_at(namesakes, member - 1) = turn->variable;
			} else if (*member_at(namesakes, member - 1) != turn->variable) {
				cut_stretch(namesakes, search, &stretch, turn);
				add_member(namesakes, search, &stretch, turn->variable);
			}
		}
		WRITER_PUSH(&namesakes->stretches, stretch);
	}
}

bool namesakes_init(struct namesakes *namesakes, const struct jitreg_code *code)
{
	*namesakes = (struct namesakes){0};
	if (code->variable_count < 2 || !may_have_any(code))
		return true;

	size_t count = code->variable_count;
	const struct jitreg_variable **sorted = malloc(count * sizeof(void *));
	uint32_t *tables = calloc(3 * count, sizeof *tables);
	struct search search = {.code = code};
	bool is_done = false;

	namesakes->has_namesake = calloc(count, sizeof(bool));
	if (sorted && tables && namesakes->has_namesake) {
		search.last_ends = tables;
		search.name_of = tables + count;
		search.last_member = tables + 2 * count;
		is_done = find_turns(&search, sorted, namesakes->has_namesake);
	}
	if (is_done)
		make_stretches(namesakes, &search);
	writer_deinit(&search.turns);
	writer_deinit(&search.lives);
	free(tables);
	free(sorted);
	return is_done && !namesakes->stretches.error && !namesakes->members.error;
}

void namesakes_deinit(struct namesakes *namesakes)
{
	writer_deinit(&namesakes->stretches);
	writer_deinit(&namesakes->members);
	free(namesakes->has_namesake);
}
