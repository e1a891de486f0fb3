#include "dwarfgen/image/names.h"

#include "dwarfgen/image/entries/entry-layout.h"

#define DIGITS "0123456789"

enum { MOST_COMPONENTS = 12, RUST_HASH_SIZE = sizeof "h0123456789abcdef" - 1 };

/* "ns::add(int, int)" has two components, and then its parameters. */
struct path {
	struct component {
		const char *text;
		size_t size;
	} components[MOST_COMPONENTS];
	size_t count;
	const char *parameters;
};

static bool is_word_character(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '_';
}

static const char *skip_word(const char *at)
{
	while (is_word_character(*at))
		at++;
	return at;
}

static bool add_component(struct path *path, const char *text, size_t size)
{
	if (!size || strchr(DIGITS, *text) || path->count == MOST_COMPONENTS)
		return false;
	path->components[path->count++] = (struct component){text, size};
	return true;
}

/* Passes over "max", "max<int>" or "~Job". NULL if a bracket stays open. */
static const char *skip_component(const char *at)
{
	at = skip_word(at + (*at == '~'));
	for (size_t depth = 0; depth || *at == '<'; at++) {
		if (!*at)
			return NULL;
		depth += (*at == '<') - (*at == '>');
	}
	return at;
}

static bool parse_text(struct path *path, const char *at)
{
	for (path->count = 0;; at += strlen("::")) {
		const char *start = at;

		at = skip_component(start);
		if (!at || *start == '<' || !add_component(path, start, (size_t)(at - start)))
			return false;
		if (at[0] != ':' || at[1] != ':')
			break;
	}
	path->parameters = at;
	if (*at != '(')
		return !*at;
	while (*at && (is_word_character(*at) || strchr(" ,*&:<>[]()", *at)))
		at++;
	return !*at && strchr(path->parameters, ')');
}

bool name_is_signature(const char *name)
{
	struct path path;

	return parse_text(&path, name) && (path.count > 1 || *path.parameters);
}

/* A word behind its length, as all manglings have it. Returns what follows, or NULL. */
static const char *take_word(struct path *path, const char *at, bool is_rust_v0)
{
	size_t digits = strspn(at, DIGITS);
	size_t size = digits && digits < 6 ? strtoul(at, NULL, 10) : 0;

	at += digits;
	at += is_rust_v0 && *at == '_';
	if ((size_t)(skip_word(at) - at) < size || !add_component(path, at, size))
		return NULL;
	return at + size;
}

/* "_Z3addii" or "_ZN2ns3addEii". Rust's legacy mangling is the second, with a hash for a last word.
 */
static bool parse_itanium(struct path *path, const char *at)
{
	at += strlen("_Z");
	if (*at != 'N')
		return take_word(path, at, false);
	at += 1 + strspn(at + 1, "VKRO"); /* The qualifiers of a method. */
	do
		at = take_word(path, at, false);
	while (at && *at != 'E' && *at != 'I'); /* The end, or template arguments. */
	return at && (*at == 'E' || strstr(at, "EE"));
}

static const char *skip_disambiguator(const char *at)
{
	const char *end = *at == 's' ? strchr(at, '_') : NULL;

	return end ? end + 1 : at;
}

/* "_RNvCs1234_5crate3add": a letter N and a kind for each word after the crate's. */
static bool parse_rust_v0(struct path *path, const char *at)
{
	size_t words = 1;

	for (at += strlen("_R"); at[0] == 'N' && (at[1] == 'v' || at[1] == 't'); at += 2)
		words++;
	if (*at++ != 'C')
		return false;
	while (at && words--)
		at = take_word(path, skip_disambiguator(at), true);
	return at;
}

static bool is_rust(const char *mangled)
{
	if (mangled[1] == 'R')
		return true;
	for (const char *at = mangled; (at = strstr(at, "17h")); at++)
		if (strspn(at + 3, "abcdef" DIGITS) == RUST_HASH_SIZE - 1 &&
		    at[2 + RUST_HASH_SIZE] == 'E')
			return true;
	return false;
}

static bool parse_mangled(struct path *path, const char *mangled)
{
	path->count = 0;
	path->parameters = "";
	if (mangled[1] == 'R')
		return parse_rust_v0(path, mangled);
	if (!parse_itanium(path, mangled))
		return false;
	path->count -= is_rust(mangled);
	return path->count;
}

static uint32_t write_component(struct writer *strings, const struct component *component)
{
	uint32_t offset = (uint32_t)strings->size;

	writer_bytes(strings, component->text, component->size);
	writer_u8(strings, '\0');
	return offset;
}

/* A linkage name that demangles to the path's text, since a word may hold any characters. gdb 18
 * drops the namespaces of a function whose linkage name does not demangle, and gdb 13 takes Rust's
 * hashes for part of the name. */
static uint32_t write_mangled(struct writer *strings, const struct path *path)
{
	uint32_t offset = (uint32_t)strings->size;

	writer_bytes(strings, "_ZN", path->count > 1 ? 3 : 2);
	for (size_t i = 0; i < path->count; i++) {
		size_t extra = i + 1 == path->count ? strlen(path->parameters) : 0;
		uint8_t digits[20];
		uint8_t *first = digits + sizeof digits;

		for (size_t size = path->components[i].size + extra; size; size /= 10)
			*--first = (uint8_t)('0' + size % 10);
		writer_bytes(strings, first, (size_t)(digits + sizeof digits - first));
		writer_bytes(strings, path->components[i].text, path->components[i].size);
		writer_bytes(strings, path->parameters, extra);
	}
	writer_string(strings, path->count > 1 ? "E" : "");
	return offset;
}

static struct entry_name open_namespaces(struct writer parts[PART_COUNT], const struct path *path)
{
	struct entry_name name = {0};

	for (; name.depth + 1U < path->count; name.depth++) {
		struct named_entry entry = {
			ABBREV_NAMESPACE,
			write_component(&parts[PART_STRINGS], &path->components[name.depth])};

		writer_bytes(&parts[PART_ENTRIES], &entry, sizeof entry);
	}
	name.name = write_component(&parts[PART_STRINGS], &path->components[name.depth]);
	return name;
}

/* A lone word says less than the mangled name, but for the arguments of a template. */
static bool parse_function(struct path *path, const char *text, const char *mangled)
{
	bool is_text = text != mangled && parse_text(path, text);

	if (!mangled || (is_text && path->count > 1))
		return is_text;

	struct component word = is_text ? path->components[0] : (struct component){0};

	if (!parse_mangled(path, mangled))
		return false;
	if (is_text)
		path->components[path->count - 1] = word;
	return true;
}

struct entry_name names_open_function(struct writer parts[PART_COUNT], const char *text,
				      uint32_t name, const char *linkage_name)
{
	const char *mangled = linkage_name && name_is_mangled(linkage_name) ? linkage_name
			      : name_is_mangled(text)			    ? text
									    : NULL;
	struct writer *strings = &parts[PART_STRINGS];
	struct path path;

	if (!parse_function(&path, text, mangled)) {
		if (mangled && mangled != text)
			name = writer_string(strings, mangled);
		return (struct entry_name){name, name, 0};
	}

	struct entry_name entry = open_namespaces(parts, &path);

	if (!mangled || is_rust(mangled))
		entry.linkage_name = write_mangled(strings, &path);
	else
		entry.linkage_name = mangled == text ? name : writer_string(strings, mangled);
	return entry;
}

struct entry_name names_open_type(struct writer parts[PART_COUNT], const char *text)
{
	struct path path;

	if (parse_text(&path, text) && path.count > 1 && !*path.parameters)
		return open_namespaces(parts, &path);
	return (struct entry_name){.name = writer_string(&parts[PART_STRINGS], text)};
}

void names_close(struct writer parts[PART_COUNT], const struct entry_name *name)
{
	for (uint16_t i = 0; i < name->depth; i++)
		writer_u8(&parts[PART_ENTRIES], ABBREV_END_OF_CHILDREN);
}
