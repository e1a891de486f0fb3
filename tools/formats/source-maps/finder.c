#include "tools/formats/source-maps/finder.h"

#include "runtimes/support/parse.h"
#include "tools/support/command.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

struct script {
	char *path;
	const char *text;
	size_t size;
	char *on_disk; /* NULL if it is gone. */
	struct stat status;
};

/* Anything but a regular file could hang us. */
static FILE *open_under_root(const struct source_maps *maps, const char *path, struct stat *status)
{
	char *whole = format_string("%s%s", maps->root ?: "", path);
	bool is_regular = !stat(whole, status) && (errno = EINVAL, S_ISREG(status->st_mode));
	FILE *file = is_regular ? fopen(whole, "re") : NULL;

	free(whole);
	return file;
}

static void read_from_disk(const struct source_maps *maps, struct script *script)
{
	FILE *file = open_under_root(maps, script->path, &script->status);

	if (!file)
		return;
	if (script->status.st_size <= LIMIT_SOURCE_MAP_BYTES) {
		script->on_disk = allocate(script->status.st_size + 1, 1);
		script->status.st_size =
			(off_t)fread(script->on_disk, 1, script->status.st_size, file);
	}
	fclose(file);
}

/* Of the comments and blank lines at the end, the last that has one counts. To free(). */
static char *find_url(const char *text, size_t size)
{
	while (size) {
		const char *newline = memrchr(text, '\n', size);
		size_t start = newline ? (size_t)(newline - text) + 1 : 0;
		const char *first = text + start;

		while (first < text + size && isspace((unsigned char)*first))
			first++;
		if (first < text + size && *first != '/')
			return NULL;

		char *line = copy_text(first, (size_t)(text + size - first));
		const char *url = after_prefix(line, "//# sourceMappingURL=")
					  ?: after_prefix(line, "//@ sourceMappingURL=");
		char *found = url ? copy_text(url, strcspn(url, " \t\r")) : NULL;

		free(line);
		if (found)
			return found;
		size = start - (start > 0);
	}
	return NULL;
}

/* Decodes it in place. */
static FILE *open_data(char *url)
{
	static const char marker[] = ";base64,";
	const char *in = strstr(url, marker);
	char *out = url;
	unsigned bits = 0;
	int count = 0;

	errno = EINVAL;
	if (!in)
		return NULL;
	for (in += strlen(marker); base64_digit(*in) >= 0; in++) {
		bits = bits << 6 | (unsigned)base64_digit(*in);
		count += 6;
		if (count >= 8)
			*out++ = (char)(bits >> (count -= 8));
	}
	return fmemopen(url, (size_t)(out - url), "r");
}

static bool has_changed(const struct source_maps *maps, const struct script *script)
{
	if (!script->on_disk)
		return false;
	if (script->text == script->on_disk)
		return maps->time && script->status.st_mtime > maps->time;

	/* A runtime drops the byte order mark. */
	size_t mark = byte_order_mark_size(script->on_disk) - byte_order_mark_size(script->text);

	return (size_t)script->status.st_size != script->size + mark ||
	       mark > (size_t)script->status.st_size ||
	       memcmp(script->on_disk + mark, script->text, script->size) != 0;
}

static bool read_map(const struct source_maps *maps, const struct script *script, char *url,
		     struct source_map *map, struct problem *problem)
{
	bool is_inline = after_prefix(url, "data:");

	if (has_changed(maps, script) && (!is_inline || script->text == script->on_disk)) {
		refuse(problem, ESTALE, "the script has changed since it ran");
		return false;
	}

	char *folder = copy_string(script->path);
	char *path = is_inline ? copy_string(script->path) : resolve_url(dirname(folder), url);
	struct stat status;
	FILE *in = is_inline ? open_data(url) : open_under_root(maps, path, &status);
	bool is_read = in && source_map_read(map, in, dirname(path), problem);

	if (in)
		fclose(in);
	else
		refuse(problem, errno, "cannot open %s: %s", is_inline ? "its data: URL" : path,
		       strerror(errno));
	free(path);
	free(folder);
	return is_read;
}

static struct source_map *load(const struct source_maps *maps, struct script *script)
{
	struct source_map *map = NULL;
	struct problem problem;

	read_from_disk(maps, script);
	if (!script->text && script->on_disk) {
		script->text = script->on_disk;
		script->size = (size_t)script->status.st_size;
	}

	char *url = script->text ? find_url(script->text, script->size) : NULL;

	if (url)
		map = allocate(1, sizeof *map);
	if (url && !read_map(maps, script, url, map, &problem)) {
		warning("the source map of %s is not used: %s", script->path, problem.text);
		source_map_deinit(map);
		free(map);
		map = NULL;
	}
	free(url);
	free(script->on_disk);
	return map;
}

bool source_maps_have_seen(const struct source_maps *maps, const char *script)
{
	return intern_find(&maps->scripts, script, strlen(script)) != NOT_INTERNED;
}

const struct source_map *source_maps_find(struct source_maps *maps, const char *name,
					  const char *text, size_t size)
{
	bool is_new = !source_maps_have_seen(maps, name);

	maps->scripts.value_size = sizeof(struct source_map *);

	struct source_map **map = intern_value_of(&maps->scripts, name, strlen(name));

	if (is_new && (*name == '/' || after_prefix(name, "file://"))) {
		struct script script = {.path = *name == '/' ? copy_string(name)
							     : resolve_url("", name),
					.text = text,
					.size = text ? size : 0};

		*map = load(maps, &script);
		free(script.path);
	}
	return *map;
}

void source_maps_deinit(struct source_maps *maps)
{
	for (uint32_t i = 0; i < intern_count(&maps->scripts); i++) {
		struct source_map *map = *(struct source_map **)intern_value(&maps->scripts, i);

		if (map)
			source_map_deinit(map);
		free(map);
	}
	intern_deinit(&maps->scripts);
}
