#include "tools/code/history.h"

#include "tools/target/address-space.h"

void code_history_deinit(struct code_history *history)
{
	code_map_deinit(&history->map);
	intern_deinit(&history->uses);
}

static uint64_t *uses_of(struct code_history *history, const struct address_range *range)
{
	history->uses.value_size = sizeof(uint64_t);
	return intern_value_of(&history->uses, range, sizeof *range);
}

static struct mapped_code *code_in(const struct code_map *map, const struct address_range *range)
{
	struct mapped_code *code = code_map_starting_at(map, range->start);

	return code && code->range.size == range->size ? code : NULL;
}

static bool has_bytes_of(const struct address_space *space, const struct runtime_code *code)
{
	void *bytes = code->code.bytes
			      ? address_space_copy(space, code_start(code), code->code.size)
			      : NULL;
	bool is_same = bytes && memcmp(bytes, code->code.bytes, code->code.size) == 0;

	free(bytes);
	return is_same;
}

static void add_code(struct code_history *history, const struct runtime_code *code)
{
	struct address_range range = {code_start(code), code->code.size};
	const struct mapped_code *old =
		history->is_alone && !history->child
			? NULL
			: range_tree_find(&history->map.tree, range.start, range.size);
	/* A file may tell of the same code twice. */
	bool is_repeat = old && !memcmp(&old->range, &range, sizeof range) &&
			 !strcmp(old->about.code.name, code->code.name);
	bool is_doubtful = history->child && old && (!is_repeat || old->is_doubtful) &&
			   !has_bytes_of(history->child, code);

	if (is_doubtful && has_bytes_of(history->child, &old->about))
		return;
	code_map_add(&history->map, code)->is_doubtful = is_doubtful;
	if (!history->is_alone)
		*uses_of(history, &range) += !is_repeat;
}

static void take(void *context, const struct event *event)
{
	struct code_history *history = context;
	struct mapped_code *code;

	if (event->kind == EVENT_CODE) {
		if (!event->code->is_only_sampled)
			add_code(history, event->code);
	} else if (event->kind == EVENT_DEOPT) {
		code = code_map_starting_at(&history->map, event->deopt->code_start);
		if (code && event->deopt->point)
			code_map_add_deopt(&history->map, code, event->deopt->point);
	} else if (event->kind == EVENT_SHUTDOWN) {
		history->has_ended = true;
	} else if ((code = code_map_apply(&history->map, event))) {
		code->is_doubtful = history->child;
		++*uses_of(history, &code->range);
	}
}

struct event_sink code_history_sink(struct code_history *history)
{
	return (struct event_sink){take, .context = history};
}

void code_history_finish(struct code_history *history)
{
	if (!history->child)
		return;

	struct mapped_code **list = code_map_list(&history->map);

	for (struct mapped_code **code = list; *code; code++)
		if ((*code)->is_doubtful)
			code_map_remove(&history->map, *code);
	free(list);
}

/* Files spell the names of stubs and regular expressions in their own ways. */
static bool is_same_code(const struct jitreg_code *a, const struct jitreg_code *b, bool is_in_step)
{
	if (a->kind == b->kind && strcmp(a->name, b->name) == 0)
		return is_in_step || !a->line || !b->line || a->line == b->line;
	return is_in_step && (strcmp(a->name, b->name) == 0 ||
			      (!a->line && !b->line && a->kind == b->kind && a->kind));
}

static bool has_lines(const struct jitreg_code *code)
{
	for (size_t i = 0; i < code->position_count; i++)
		if (code->positions[i].line)
			return true;
	return false;
}

/* The result borrows from both. */
static struct runtime_code merge(struct runtime_code merged, const struct runtime_code *older)
{
	struct jitreg_code *code = &merged.code;
	const struct jitreg_code *other = &older->code;

	code->bytes = code->bytes ?: other->bytes;
	if (!code->eh_frame) {
		code->eh_frame = other->eh_frame;
		code->eh_frame_size = other->eh_frame_size;
		code->eh_frame_address = other->eh_frame_address;
		code->unwind = other->unwind;
	}
	if (!code->file) {
		code->file = other->file;
		code->line = other->line;
	}
	if (!code->inline_count && !has_lines(code) && other->position_count) {
		code->positions = other->positions;
		code->position_count = other->position_count;
		code->inlines = other->inlines;
		code->inline_count = other->inline_count;
		merged.columns = older->columns;
	}
	if (!code->deopt_count && code->inline_count == other->inline_count) {
		code->deopts = other->deopts;
		code->deopt_count = other->deopt_count;
	}
	merged.entry = merged.entry ?: older->entry;
	merged.chain = merged.chain ?: older->chain;
	merged.has_rough_rules |= older->has_rough_rules;
	return merged;
}

static void join_range(struct code_history *all, const struct address_range *range, uint64_t uses,
		       const struct mapped_code *added)
{
	uint64_t *known_uses = uses_of(all, range);
	struct mapped_code *known = code_in(&all->map, range);

	if (known && added &&
	    is_same_code(&known->about.code, &added->about.code, uses == *known_uses)) {
		struct runtime_code merged = merge(added->about, &known->about);

		code_map_add(&all->map, &merged);
	} else if (uses > *known_uses || (uses == *known_uses && known)) {
		if (added)
			code_map_add(&all->map, &added->about);
		else if (known)
			code_map_remove(&all->map, known);
	}
	*known_uses = max_u64(*known_uses, uses);
}

void code_history_join(struct code_history *all, struct code_history *added)
{
	if (!all->map.last_serial && added->map.last_serial) {
		struct code_history empty = *all;

		*all = *added;
		*added = empty;
		return;
	}
	for (uint32_t i = 0; i < intern_count(&added->uses); i++) {
		const struct address_range *range = intern_key(&added->uses, i);

		join_range(all, range, *(const uint64_t *)intern_value(&added->uses, i),
			   code_in(&added->map, range));
	}
	all->map.target = added->map.target ?: all->map.target;
}
