#include "runtimes/v8/log/code.h"

#include "dwarfgen/image/description.h"
#include "runtimes/v8/log/habits.h"

#define NO_KIND UINT64_MAX

/* In V8's list of code kinds, only that of regular expressions lies between the two. */
enum { WASM_KIND_AFTER_BUILTIN = 2 };

void v8_describer_init(struct v8_describer *describer)
{
	*describer = (struct v8_describer){
		.functions.value_size = sizeof(struct v8_function),
		.builtin_kind = NO_KIND,
	};
	v8_scripts_init(&describer->scripts);
}

void v8_describer_deinit(struct v8_describer *describer)
{
	v8_scripts_deinit(&describer->scripts);
	intern_deinit(&describer->strings);
	intern_deinit(&describer->functions);
	free(describer->label);
	free(describer->positions.items);
	free(describer->inlines.items);
	free(describer->columns.items);
	free(describer->callees.items);
	free(describer->inlined.items);
	free(describer->call_positions.items);
}

struct v8_function *v8_function_at(struct v8_describer *describer, uint64_t address)
{
	return intern_value_of(&describer->functions, &address, sizeof address);
}

void v8_move_function(struct v8_describer *describer, uint64_t from, uint64_t to)
{
	struct v8_function moved = {0};

	if (intern_find(&describer->functions, &from, sizeof from) != NOT_INTERNED) {
		moved = *v8_function_at(describer, from);
		*v8_function_at(describer, from) = (struct v8_function){0};
	}
	if (moved.name || intern_find(&describer->functions, &to, sizeof to) != NOT_INTERNED)
		*v8_function_at(describer, to) = moved;
}

/* NULL for empty text. */
static const char *keep_text(struct v8_describer *describer, const char *prefix,
			     struct v8_text text, enum v8_encoding encoding)
{
	char *plain = v8_unescape(text, encoding);

	if (*prefix) {
		char *whole = format_string("%s%.*s", prefix,
					    (int)(LIMIT_STRING_SIZE - strlen(prefix)), plain);

		free(plain);
		plain = whole;
	}

	const char *kept = *plain ? intern_string(&describer->strings, plain) : NULL;

	free(plain);
	return kept;
}

const char *v8_find_separator(struct v8_text label, const struct v8_script *script)
{
	static const char *const file_starts[] = {" /", " file:", " node:"};
	size_t size = v8_text_size(label);

	if (script && strlen(script->escaped_name) < size) {
		const char *file = label.end - strlen(script->escaped_name);

		if (file[-1] == ' ' && memcmp(file, script->escaped_name, label.end - file) == 0)
			return file - 1;
	}
	if (size && label.end[-1] == ' ')
		return label.end - 1;
	for (size_t i = 0; i < COUNT_OF(file_starts); i++) {
		const char *space = memmem(label.at, size, file_starts[i], strlen(file_starts[i]));

		if (space)
			return space;
	}
	return memrchr(label.at, ' ', size);
}

void v8_name_function(struct v8_describer *describer, const struct v8_script *script)
{
	struct v8_text name = {describer->label, strchr(describer->label, 0)};
	struct v8_function function = {.script = script};

	v8_take_position(&name, &function.declared.line, &function.declared.column);

	const char *separator = v8_find_separator(name, script);

	if (separator) {
		struct v8_text file = {separator + 1, name.end};

		function.file = keep_text(describer, "", file, V8_UTF16);
		name.end = separator;
	}
	function.name = keep_text(describer, "", name, V8_UNESCAPED);
	describer->function = function;
}

void v8_describe_function(struct v8_describer *describer)
{
	struct v8_function *function = &describer->function;

	if (!function->name)
		function->name = "(anonymous)";
	describer->result.code.name = function->name;
	describer->result.code.file = function->file;
	describer->result.code.line = function->declared.line;
	describer->result.columns = &function->declared.column;
	v8_add_habits(&describer->result, describer->replaces_on_stack);
	if (describer->function_address)
		*v8_function_at(describer, describer->function_address) = *function;
}

static bool is_wasm(const struct v8_describer *describer, uint64_t kind, struct v8_text label)
{
	struct v8_place place;

	if (describer->builtin_kind != NO_KIND)
		return kind == describer->builtin_kind + WASM_KIND_AFTER_BUILTIN;
	return !v8_take_position(&label, &place.line, &place.column);
}

/* Marks such as "o" for on-stack replacement may surround the one of the tier. */
static void read_tier(struct v8_describer *describer, struct v8_text marks)
{
	size_t size = v8_text_size(marks);
	bool is_optimized = memchr(marks.at, '*', size) || memchr(marks.at, '+', size);

	describer->result.code.kind = is_optimized		    ? JITREG_KIND_OPTIMIZED
				      : memchr(marks.at, '^', size) ? JITREG_KIND_BASELINE
								    : JITREG_KIND_INTERPRETER;
	describer->replaces_on_stack = is_optimized && memchr(marks.at, 'o', size);
}

/* Code that is no function of the program. Other tags are stubs. */
static const struct tag {
	const char *name, *prefix;
	enum jitreg_kind kind;
	enum v8_encoding encoding;
} tags[] = {
	{"Builtin", "", JITREG_KIND_BUILTIN, V8_UTF8},
	{"BytecodeHandler", "BytecodeHandler: ", JITREG_KIND_INTERPRETER, V8_UTF8},
	{"RegExp", "RegExp: ", JITREG_KIND_REGEXP, V8_UTF16},
	{"Callback", "", JITREG_KIND_BUILTIN, V8_UTF16},
	{"Stub", "", JITREG_KIND_STUB, V8_UTF8},
};

static const struct tag *find_tag(struct v8_text name)
{
	for (size_t i = 0; i < COUNT_OF(tags); i++)
		if (v8_text_is(name, tags[i].name))
			return &tags[i];
	return NULL;
}

bool v8_describe_creation(struct v8_describer *describer, struct v8_record *record)
{
	const struct tag *tag = find_tag(v8_column(record));
	uint64_t kind = v8_number_column(record);
	uint64_t time = v8_time_column(record);
	uint64_t start = v8_number_column(record), size = v8_number_column(record), address = 0;
	struct jitreg_code *code = &describer->result.code;
	struct v8_text label;

	if (tag || !v8_take_function_label(record, &label))
		label = v8_column(record);
	describer->may_be_unfinished = false;
	describer->function_address = 0;
	record->is_damaged |= size > LIMIT_CODE_SIZE || size > UINT64_MAX - start;
	if (record->is_damaged || !start || !size)
		return false;
	describer->result = code_named(start, size, NULL);
	describer->time = time;
	describer->replaces_on_stack = false;
	if (!tag)
		v8_take_address_column(record, &address);
	if (tag && strcmp(tag->name, "Builtin") == 0)
		describer->builtin_kind = kind;
	if (address && !is_wasm(describer, kind, label)) {
		code->kind = JITREG_KIND_FUNCTION;
		if (v8_has_column(record))
			read_tier(describer, v8_column(record));
		/* --interpreted-frames-native-stack gives each function a copy of a builtin. */
		describer->result.is_only_sampled =
			code->kind == JITREG_KIND_INTERPRETER && kind != describer->builtin_kind;
		describer->function_address = address;
		free(describer->label);
		describer->label = copy_text(label.at, v8_text_size(label));
		v8_name_function(describer, NULL);
	} else {
		code->kind = tag ? tag->kind : address ? JITREG_KIND_WASM : JITREG_KIND_STUB;
		/* The log marks the first byte of each native function that JavaScript can call. */
		describer->result.is_only_sampled = code->kind == JITREG_KIND_BUILTIN && size == 1;
		describer->function = (struct v8_function){
			.name = keep_text(describer, tag ? tag->prefix : "", label,
					  tag ? tag->encoding : V8_UTF8),
		};
	}
	describer->may_be_unfinished = !tag && !describer->function.declared.line;
	v8_describe_function(describer);
	return true;
}
