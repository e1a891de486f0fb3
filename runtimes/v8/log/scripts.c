#include "runtimes/v8/log/scripts.h"

void v8_scripts_init(struct v8_scripts *scripts)
{
	scripts->by_id = (struct intern_table){.value_size = sizeof(struct v8_script)};
}

void v8_scripts_deinit(struct v8_scripts *scripts)
{
	for (uint32_t i = 0; i < intern_count(&scripts->by_id); i++) {
		struct v8_script *script = intern_value(&scripts->by_id, i);

		free(script->escaped_name);
		free(script->line_starts.items);
	}
	intern_deinit(&scripts->by_id);
}

static void find_lines(struct v8_script *script, struct v8_text source)
{
	enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
	uint32_t position = 0, after_return = UINT32_MAX;
	const char *escape;

	script->line_starts.count = 0;
	ARRAY_PUSH(&script->line_starts, 0);
	/* Every line ending is escaped. */
	while ((escape = memchr(source.at, '\\', v8_text_size(source)))) {
		position += escape - source.at;
		source.at = escape;

		uint32_t unit = v8_take_unit(&source);

		if (unit == '\n' && position == after_return)
			script->line_starts.count--;
		position++;
		if (unit == '\r')
			after_return = position;
		if (unit == '\n' || unit == '\r' || unit == LINE_SEPARATOR ||
		    unit == PARAGRAPH_SEPARATOR)
			ARRAY_PUSH(&script->line_starts, position);
	}
}

void v8_scripts_read(struct v8_scripts *scripts, struct v8_record *record)
{
	uint64_t id = v8_number_column(record);
	struct v8_text name = v8_column(record), source = v8_column(record);

	if (record->is_damaged)
		return;

	struct v8_script *script = intern_value_of(&scripts->by_id, &id, sizeof id);

	free(script->escaped_name);
	script->escaped_name = copy_text(name.at, v8_text_size(name));
	find_lines(script, source);
}

const struct v8_script *v8_scripts_find(const struct v8_scripts *scripts, uint64_t id)
{
	uint32_t number = intern_find(&scripts->by_id, &id, sizeof id);

	return number == NOT_INTERNED ? NULL : intern_value(&scripts->by_id, number);
}

struct v8_place v8_script_place(const struct v8_script *script, uint32_t position)
{
	uint32_t line = ARRAY_COUNT_BELOW(&script->line_starts, , (uint64_t)position + 1);

	return (struct v8_place){line, position - script->line_starts.items[line - 1] + 1};
}
