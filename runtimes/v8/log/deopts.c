#include "runtimes/v8/log/deopts.h"

#include "runtimes/support/allocate.h"

/* A property access takes one to four shapes and then any, and each step may discard the code of
 * both optimizing tiers. */
enum { LEARNING_COUNT = 9 };

struct places {
	ARRAY(struct source_place) list;
};

static enum jitreg_deopt_kind deopt_kind(struct v8_text name)
{
	if (v8_text_is(name, "deopt-eager"))
		return JITREG_DEOPT_EAGER;
	if (v8_text_is(name, "deopt-soft"))
		return JITREG_DEOPT_SOFT;
	if (v8_text_is(name, "deopt-lazy") || v8_text_is(name, "dependency-change"))
		return JITREG_DEOPT_LAZY;
	return JITREG_DEOPT_UNSPECIFIED;
}

/* V8 enters and leaves the code for a hot loop by way of its deoptimizer, and discards nothing. */
static bool is_tier_up(struct v8_text reason)
{
	return v8_text_is(reason, "prepare for on stack replacement (OSR)") ||
	       v8_text_is(reason, "exit from OSR'd inner loop");
}

/* "FILE:LINE:COLUMN". A script with no name is "unknown". */
static struct source_place read_place(struct v8_text text)
{
	struct source_place place = {0};

	if (v8_take_position(&text, &place.line, &place.column) && v8_text_size(text) &&
	    !v8_text_is(text, "unknown"))
		place.file = v8_unescape(text, V8_UTF8);
	return place;
}

/* "<PLACE> inlined at <PLACE>"... */
static void read_places(struct places *places, struct v8_text text)
{
	static const char separator[] = "> inlined at <";

	if (!v8_take(&text, '<') || text.at == text.end)
		return;
	for (text.end--; places->list.count <= LIMIT_INLINE_DEPTH;) {
		const char *end = memmem(text.at, v8_text_size(text), separator, strlen(separator));

		ARRAY_PUSH(&places->list, read_place((struct v8_text){text.at, end ?: text.end}));
		if (!end)
			return;
		text.at = end + strlen(separator);
	}
}

bool v8_read_deopt(struct v8_record *record, uint32_t id, const struct event_sink *sink)
{
	struct jitreg_deopt point = {.id = id};
	struct taken_deopt deopt = {.point = &point, .learning_count = LEARNING_COUNT};
	struct places places = {0};
	uint64_t time = v8_time_column(record);

	v8_column(record); /* The code's size. */
	deopt.code_start = v8_number_column(record);
	point.inlined = v8_number_column(record) + 1;
	v8_column(record); /* The position in the script. */
	point.kind = deopt_kind(v8_column(record));

	struct v8_text where = v8_column(record), why = v8_column(record);

	if (record->is_damaged || is_tier_up(why))
		return false;

	char *reason = v8_unescape(why, V8_UTF8);

	point.reason = *reason ? reason : NULL;
	read_places(&places, where);
	deopt.places = places.list.items;
	deopt.place_count = places.list.count;
	if (deopt.place_count) {
		point.line = deopt.places->line;
		point.column = deopt.places->column;
	}
	EMIT(sink, EVENT_DEOPT, time, .deopt = &deopt);
	for (size_t i = 0; i < places.list.count; i++)
		free((char *)places.list.items[i].file);
	free(places.list.items);
	free(reason);
	return true;
}
