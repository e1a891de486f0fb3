/* JITREG_OUTPUT_UNWINDER: keeps a section for each function, in tables of neighbours.
 *
 * A change replaces a few tables with new ones. Old libgcc looks only in the table that starts
 * nearest below an address, so tables never interleave, and they leave room for another JIT's
 * wherever a whole page has none of our code. */
#include "jitreg/outputs/exceptions/unwinders.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/store/group.h"

enum { TABLE_LIMIT = 1024, JOINED_LIMIT = TABLE_LIMIT * 3 / 4 };

/* Old libgcc's time grows with the number of tables. Past this many, they span gaps after all. */
enum { MANY_TABLES = 256, WIDEST_GAP = 16 << 20 };

/* What one change can leave: parts of two tables and one function, cut at gaps and to size. */
enum { MOST_SECTIONS = 2 * TABLE_LIMIT + 1, MOST_PIECES = 4 };

struct place {
	uint64_t start, end;
	struct table *table;
};

static struct writer places; /* In order of address. */

static struct place *place_at(size_t index)
{
	return (struct place *)places.bytes + index;
}

static size_t place_count(void)
{
	return places.size / sizeof(struct place);
}

/* The first place, and the first section, that ends after the address. */
static size_t place_after(uint64_t address)
{
	size_t low = 0;

	for (size_t high = place_count(); low < high;) {
		size_t middle = low + (high - low) / 2;

		if (place_at(middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static size_t section_after(const struct table *table, uint64_t address)
{
	size_t low = 0;

	for (size_t high = table->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (section_of(table->sections[middle])->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool may_share_table(uint64_t end, uint64_t start)
{
	return !leaves_empty_page(end, start) ||
	       (place_count() >= MANY_TABLES && start - end <= WIDEST_GAP);
}

struct change {
	uint64_t start, end;
	struct section *added;
	size_t first, past;	     /* The places that are replaced. */
	struct writer kept, dropped; /* Of pointers to the sections' bytes. */
	size_t kept_below;
	struct place pieces[MOST_PIECES];
	size_t piece_count;
};

static const uint8_t **sections_in(const struct writer *list)
{
	return (const uint8_t **)list->bytes;
}

static size_t count_in(const struct writer *list)
{
	return list->size / sizeof(uint8_t *);
}

static void list_sections(struct writer *list, const struct table *table, size_t first, size_t past)
{
	writer_bytes(list, table->sections + first, (past - first) * sizeof *table->sections);
}

/* The tables that overlap the range, and small neighbours, which keeps the tables few. */
static void choose_places(struct change *change)
{
	uint64_t start = change->start;
	uint64_t end = change->end;
	size_t count = 1;

	change->first = change->past = place_after(start);
	for (; change->past < place_count() && place_at(change->past)->start < change->end;
	     change->past++) {
		start = min_u64(start, place_at(change->past)->start);
		end = max_u64(end, place_at(change->past)->end);
		count += place_at(change->past)->table->count;
	}

	const struct place *below = change->first ? place_at(change->first - 1) : NULL;
	const struct place *above = change->past < place_count() ? place_at(change->past) : NULL;

	if (below && count + below->table->count <= JOINED_LIMIT &&
	    may_share_table(below->end, start)) {
		count += below->table->count;
		change->first--;
	}
	if (above && count + above->table->count <= JOINED_LIMIT &&
	    may_share_table(end, above->start))
		change->past++;
}

static void sort_out_sections(struct change *change)
{
	for (size_t i = change->first; i < change->past; i++) {
		const struct table *table = place_at(i)->table;
		size_t first = place_at(i)->end <= change->start
				       ? table->count
				       : section_after(table, change->start);
		size_t past = first;

		while (past < table->count &&
		       section_of(table->sections[past])->start < change->end)
			past++;
		list_sections(&change->kept, table, 0, first);
		list_sections(&change->dropped, table, first, past);
		list_sections(&change->kept, table, past, table->count);
		change->kept_below += first;
	}
	if (change->added && writer_extend(&change->kept, sizeof(uint8_t *))) {
		const uint8_t **at = sections_in(&change->kept) + change->kept_below;

		memmove(at + 1, at,
			(count_in(&change->kept) - 1 - change->kept_below) * sizeof *at);
		*at = change->added->bytes;
	}
}

static bool plan_pieces(struct change *change, const uint8_t **sections, size_t count)
{
	for (size_t left = (count + TABLE_LIMIT - 1) / TABLE_LIMIT; left; left--) {
		size_t taken = count / left;
		struct table *table = table_create(sections, taken);

		if (!table)
			return false;
		change->pieces[change->piece_count++] =
			(struct place){section_of(sections[0])->start,
				       section_of(sections[taken - 1])->end, table};
		sections += taken;
		count -= taken;
	}
	return true;
}

/* A gap can only have opened on either side of the change. */
static bool plan(struct change *change)
{
	const uint8_t **kept = sections_in(&change->kept);
	size_t count = count_in(&change->kept);
	size_t done = 0;

	for (size_t cut = change->kept_below; cut <= change->kept_below + !!change->added; cut++) {
		if (!cut || cut >= count ||
		    may_share_table(section_of(kept[cut - 1])->end, section_of(kept[cut])->start))
			continue;
		if (!plan_pieces(change, kept + done, cut - done))
			return false;
		done = cut;
	}
	return plan_pieces(change, kept + done, count - done) &&
	       writer_room(&places, sizeof change->pieces);
}

/* New tables from the top down, then old ones from the bottom up: in this order the table that
 * starts nearest below a function has it at every moment. */
static void commit(struct change *change)
{
	const uint8_t **dropped = sections_in(&change->dropped);

	for (size_t i = change->piece_count; i--;)
		unwinders_add_table(change->pieces[i].table);
	for (size_t i = change->first; i < change->past; i++) {
		unwinders_remove_table(place_at(i)->table);
		table_destroy(place_at(i)->table);
	}
	memmove(place_at(change->first + change->piece_count), place_at(change->past),
		(place_count() - change->past) * sizeof(struct place));
	memcpy(place_at(change->first), change->pieces, change->piece_count * sizeof(struct place));
	places.size += (change->first + change->piece_count - change->past) * sizeof(struct place);

	unwinders_replace_sections(dropped, count_in(&change->dropped), change->added);
	for (size_t i = 0; i < count_in(&change->dropped); i++) {
		struct section *old = section_of(dropped[i]);

		/* Code that is added again may be running. */
		if (change->added && old->start == change->start) {
			change->added->replaced = old;
			free(old->replaced);
			old->replaced = NULL;
		} else {
			section_destroy(old);
		}
	}
}

static bool changes_nothing(const struct change *change)
{
	const struct section *added = change->added;

	if (!added || count_in(&change->dropped) != 1)
		return !added && !change->dropped.size;

	const struct section *old = section_of(*sections_in(&change->dropped));

	return old->start == added->start && old->end == added->end && old->size == added->size &&
	       !memcmp(old->bytes, added->bytes, old->size);
}

/* Takes over added, which may be NULL. */
static int replace(uint64_t start, uint64_t end, struct section *added, struct problem *problem)
{
	static const uint8_t *kept_storage[MOST_SECTIONS];
	const uint8_t *dropped_storage[8];
	struct change change = {.start = start, .end = end, .added = added};

	writer_init(&change.kept, kept_storage, sizeof kept_storage);
	writer_init(&change.dropped, dropped_storage, sizeof dropped_storage);
	choose_places(&change);
	sort_out_sections(&change);

	bool is_needless = !change.dropped.error && changes_nothing(&change);
	bool is_planned = !change.dropped.error && !is_needless && plan(&change);

	if (is_planned) {
		commit(&change);
	} else {
		while (change.piece_count)
			table_destroy(change.pieces[--change.piece_count].table);
		section_destroy(added);
	}
	writer_deinit(&change.dropped);
	return is_planned || is_needless ? 0 : refuse_no_memory(problem);
}

static int add_function(const struct function *function, const void *bytes, struct problem *problem)
{
	bool has_rules = function_part_size(function, PART_FRAMES);
	struct section *section = has_rules ? section_create(function) : NULL;

	(void)bytes;
	if (has_rules && !section)
		return refuse_no_memory(problem);
	return replace(function->start, function_end(function), section, problem);
}

/* Replaced code goes with the add that follows, so that a throw never misses both. */
static int remove_function(uint64_t start, uint64_t end, bool is_replaced, struct problem *problem)
{
	return is_replaced ? 0 : replace(start, end, NULL, problem);
}

static void stop(void)
{
	for (size_t i = 0; i < place_count(); i++) {
		struct table *table = place_at(i)->table;

		unwinders_remove_table(table);
		unwinders_replace_sections(table->sections, table->count, NULL);
		for (size_t k = 0; k < table->count; k++)
			section_destroy(section_of(table->sections[k]));
		table_destroy(table);
	}
	writer_deinit(&places);
	writer_init(&places, NULL, 0);
}

const struct output unwinder_output = {
	.name = "unwinder",
	.bit = JITREG_OUTPUT_UNWINDER,
	.prepare = unwinders_find,
	.add = add_function,
	.remove = remove_function,
	.stop = stop,
};
