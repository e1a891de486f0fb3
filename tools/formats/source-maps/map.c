#include "tools/formats/source-maps/map.h"

#include "runtimes/support/parse.h"

#include <errno.h>
#include <json-c/json.h>

#define NONE UINT32_MAX

/* It lasts until the next one on its line. All counts are from 0. */
struct map_segment {
	uint64_t generated; /* The line above the column. */
	uint32_t source, line, column, name;
};

static uint64_t generated_place(uint64_t line, uint64_t column)
{
	return line << 32 | column;
}

int base64_digit(char digit)
{
	if (digit >= 'A' && digit <= 'Z')
		return digit - 'A';
	if (digit >= 'a' && digit <= 'z')
		return digit - 'a' + 26;
	if (digit >= '0' && digit <= '9')
		return digit - '0' + 52;
	return digit == '+' ? 62 : digit == '/' ? 63 : -1;
}

/* Takes out "." and "..", as a URL's resolution does. */
static void normalize(char *path)
{
	char *root = path + (*path == '/');
	char *out = root;

	for (const char *in = root; *in;) {
		size_t size = strcspn(in, "/");
		size_t taken = size + (in[size] == '/');

		if (size == 2 && !memcmp(in, "..", 2) && out > root) {
			while (--out > root && out[-1] != '/')
				continue;
		} else if (size > 1 || (size && *in != '.')) {
			memmove(out, in, taken);
			out += taken;
			root = size == 2 && !memcmp(out - taken, "..", 2) ? out : root;
		}
		in += taken;
	}
	*out = '\0';
}

char *resolve_url(const char *folder, const char *url)
{
	const char *local = after_prefix(url, "file://");

	if (!local && url[strcspn(url, ":/")] == ':')
		return copy_string(url);

	char *decoded = copy_string(local ?: url);
	char *out = decoded;

	for (const char *in = decoded; *in; in++) {
		bool is_escape = *in == '%' && isxdigit((unsigned char)in[1]) &&
				 isxdigit((unsigned char)in[2]);

		*out++ = is_escape ? (char)strtol((char[]){in[1], in[2], 0}, NULL, 16) : *in;
		in += is_escape ? 2 : 0;
	}
	*out = '\0';

	char *path =
		*decoded == '/' ? copy_string(decoded) : format_string("%s/%s", folder, decoded);

	free(decoded);
	normalize(path);
	return path;
}

/* Adds a variable-length difference to a field, which must stay within 31 bits. */
static bool add_difference(const char **text, int64_t *field)
{
	enum { MORE = 32, LONGEST_SHIFT = 30 };
	int64_t bits = 0;
	int digit = MORE;

	for (int shift = 0; digit & MORE; shift += 5) {
		digit = base64_digit(**text);
		if (digit < 0 || shift > LONGEST_SHIFT)
			return false;
		bits |= (int64_t)(digit & (MORE - 1)) << shift;
		++*text;
	}
	*field += bits & 1 ? -(bits >> 1) : bits >> 1;
	return *field >= 0 && *field <= INT32_MAX;
}

/* A map, or one section of an index map. */
struct section {
	uint32_t line, column;
	size_t first_source, first_name;
};

static bool read_mappings(struct source_map *map, const char *mappings, struct section section,
			  struct problem *problem)
{
	enum { COLUMN, SOURCE, SOURCE_LINE, SOURCE_COLUMN, NAME, FIELD_COUNT };
	int64_t fields[FIELD_COUNT] = {0};

	for (const char *at = mappings; *at;) {
		int count = 0;
		bool is_whole = true;

		if (*at == ';') {
			section.line++;
			fields[COLUMN] = section.column = 0;
		}
		if (*at == ';' || *at == ',') {
			at++;
			continue;
		}
		while (is_whole && *at && *at != ',' && *at != ';')
			is_whole = count < FIELD_COUNT && add_difference(&at, &fields[count++]);

		struct map_segment segment = {
			generated_place(section.line, section.column + fields[COLUMN]),
			count > SOURCE ? section.first_source + fields[SOURCE] : NONE,
			fields[SOURCE_LINE], fields[SOURCE_COLUMN],
			count > NAME ? section.first_name + fields[NAME] : NONE};

		if (!is_whole ||
		    (count > SOURCE &&
		     (count <= SOURCE_COLUMN || segment.source >= map->sources.count)) ||
		    (count > NAME && segment.name >= map->names.count)) {
			refuse(problem, EINVAL, "its mappings are damaged at character %td",
			       at - mappings);
			return false;
		}
		ARRAY_PUSH(&map->segments, segment);
	}
	return true;
}

static json_object *member(json_object *object, const char *name, json_type type)
{
	json_object *value = json_object_object_get(object, name);

	return json_object_is_type(value, type) ? value : NULL;
}

static size_t length_of(json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static void read_sources(struct source_map *map, json_object *json, const char *folder)
{
	json_object *sources = member(json, "sources", json_type_array);
	const char *root =
		json_object_get_string(member(json, "sourceRoot", json_type_string)) ?: "";
	const char *slash = *root && root[strlen(root) - 1] != '/' ? "/" : "";

	for (size_t i = 0; i < length_of(sources); i++) {
		const char *source = json_object_get_string(json_object_array_get_idx(sources, i));
		char *url = format_string("%s%s%s", root, slash, source ?: "");
		char *path = resolve_url(folder, url);

		ARRAY_PUSH(&map->sources, source ? intern_string(&map->texts, path) : NULL);
		free(path);
		free(url);
	}
}

static bool read_section(struct source_map *map, json_object *json, json_object *offset,
			 const char *folder, struct problem *problem)
{
	json_object *mappings = member(json, "mappings", json_type_string);
	json_object *names = member(json, "names", json_type_array);
	struct section section = {json_object_get_int(member(offset, "line", json_type_int)),
				  json_object_get_int(member(offset, "column", json_type_int)),
				  map->sources.count, map->names.count};

	if (!mappings || section.line > INT32_MAX || section.column > INT32_MAX) {
		refuse(problem, EINVAL,
		       mappings ? "a section has a negative offset" : "it has no mappings");
		return false;
	}
	read_sources(map, json, folder);
	for (size_t i = 0; i < length_of(names); i++)
		ARRAY_PUSH(
			&map->names,
			intern_string(&map->texts,
				      json_object_get_string(json_object_array_get_idx(names, i))));
	/* It ends the last segment of the section before it. */
	if (offset)
		ARRAY_PUSH(&map->segments,
			   (struct map_segment){
				   .generated = generated_place(section.line, section.column),
				   .source = NONE,
				   .name = NONE});
	return read_mappings(map, json_object_get_string(mappings), section, problem);
}

static json_object *read_json(FILE *in, struct problem *problem)
{
	json_tokener *tokener = json_tokener_new_ex(LIMIT_SOURCE_MAP_NESTING);
	enum json_tokener_error error = json_tokener_continue;
	json_object *json = NULL;
	char chunk[1 << 16];

	if (!tokener)
		out_of_memory();
	for (size_t size, total = 0;
	     error == json_tokener_continue && total <= LIMIT_SOURCE_MAP_BYTES &&
	     (size = fread(chunk, 1, sizeof chunk - 1, in));
	     total += size) {
		chunk[size] = '\0';

		/* A byte order mark or a line that keeps a browser from running it may come first.
		 */
		size_t skipped = total			      ? 0
				 : after_prefix(chunk, ")]}") ? strcspn(chunk, "\n")
							      : byte_order_mark_size(chunk);

		json = json_tokener_parse_ex(tokener, chunk + skipped, (int)(size - skipped));
		error = json_tokener_get_error(tokener);
	}
	json_tokener_free(tokener);
	if (error == json_tokener_continue)
		refuse(problem, EINVAL,
		       feof(in) ? "it is cut short" : "it is past the limit of 512 MiB");
	else if (!json)
		refuse(problem, EINVAL, "it is no JSON object: %s", json_tokener_error_desc(error));
	return json;
}

bool source_map_read(struct source_map *map, FILE *in, const char *folder, struct problem *problem)
{
	json_object *json = read_json(in, problem);
	json_object *sections = member(json, "sections", json_type_array);
	int version = json_object_get_int(member(json, "version", json_type_int));
	bool is_read = json && version == 3;

	if (json && !is_read)
		refuse(problem, EINVAL, "its version is %d, not 3", version);
	if (is_read && !sections)
		is_read = read_section(map, json, NULL, folder, problem);
	for (size_t i = 0; is_read && i < length_of(sections); i++) {
		json_object *section = json_object_array_get_idx(sections, i);

		is_read =
			read_section(map, member(section, "map", json_type_object),
				     member(section, "offset", json_type_object), folder, problem);
	}
	json_object_put(json);
	ARRAY_SORT_BY(&map->segments, generated);
	return is_read;
}

void source_map_deinit(struct source_map *map)
{
	free(map->segments.items);
	free(map->sources.items);
	free(map->names.items);
	intern_deinit(&map->texts);
}

static const struct map_segment *segment_at(const struct source_map *map, uint32_t line,
					    uint32_t column)
{
	size_t after =
		ARRAY_COUNT_BELOW(&map->segments, .generated, generated_place(line, column) + 1);
	const struct map_segment *segment = after ? &map->segments.items[after - 1] : NULL;

	return segment && segment->generated >> 32 == line && segment->source != NONE ? segment
										      : NULL;
}

/* The first segment of a line, if all of them have one line in the source. */
static const struct map_segment *segment_for_line(const struct source_map *map, uint32_t line)
{
	const struct map_segment *first = NULL;

	for (size_t i = ARRAY_COUNT_BELOW(&map->segments, .generated, generated_place(line, 0));
	     i < map->segments.count && map->segments.items[i].generated >> 32 == line; i++) {
		const struct map_segment *segment = &map->segments.items[i];

		if (segment->source == NONE)
			continue;
		first = first ?: segment;
		if (segment->source != first->source || segment->line != first->line)
			return NULL;
	}
	return first;
}

bool source_map_place(const struct source_map *map, struct source_place *place)
{
	const struct map_segment *segment =
		!place->line	? NULL
		: place->column ? segment_at(map, place->line - 1, place->column - 1)
				: segment_for_line(map, place->line - 1);

	if (!segment || !map->sources.items[segment->source])
		return false;
	*place = (struct source_place){map->sources.items[segment->source], segment->line + 1,
				       place->column ? segment->column + 1 : 0};
	return true;
}

/* What the source calls a function that has this name just before its declared place, or NULL. */
static const char *source_map_name(const struct source_map *map, const char *name,
				   struct source_place declared)
{
	size_t size = strlen(name);

	if (!declared.line || !size || declared.column <= size)
		return NULL;

	uint32_t column = declared.column - 1 - size;
	const struct map_segment *segment = segment_at(map, declared.line - 1, column);

	return segment && (uint32_t)segment->generated == column && segment->name != NONE
		       ? map->names.items[segment->name]
		       : NULL;
}

bool source_map_call(const struct source_map *map, const char **name, struct source_place *declared,
		     struct source_place *place)
{
	const char *source_name = *name ? source_map_name(map, *name, *declared) : NULL;
	bool has_declaration = source_map_place(map, declared);
	bool has_place = source_map_place(map, place);

	if (!has_declaration && !has_place)
		return false;
	if (!has_place)
		*place = (struct source_place){declared->file, 0, 0};
	if (!has_declaration || declared->file != place->file)
		*declared = (struct source_place){place->file, 0, 0};
	*name = source_name ?: *name;
	return true;
}
