#include "tools/formats/perf/jit-files.h"

#include "dwarfgen/formats/jitdump.h"
#include "runtimes/support/parse.h"
#include "tools/code/map.h"
#include "tools/formats/jitdump.h"
#include "tools/formats/read.h"
#include "tools/support/command.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHARED_ADDRESS "(one of several functions)"

bool is_jitdump_path(const char *path)
{
	const char *name = after_prefix(strrchr(path, '/') ?: "", "/jit-");

	return name && isdigit((unsigned char)*name) && !strstr(name, ".so");
}

static bool has_dump(const struct jit_files *files, uint32_t pid)
{
	for (size_t i = 0; i < files->list.count; i++)
		if (files->list.items[i].dump && files->list.items[i].pid == pid)
			return true;
	return false;
}

void jit_files_add_dump(struct jit_files *files, const char *path, uint32_t pid)
{
	enum { MOST_FILES = 64 };

	for (size_t i = 0; i < files->list.count; i++)
		if (files->list.items[i].dump == path)
			return;
	if (files->list.count < MOST_FILES)
		ARRAY_PUSH(&files->list, (struct jit_file){path, pid, .until = UINT64_MAX});
}

void jit_files_inherit(struct jit_files *child, const struct jit_files *parent, uint32_t parent_pid,
		       uint64_t time)
{
	enum { MOST_ANCESTORS = 8 };
	size_t count = parent->list.count;

	for (size_t i = count - min_u64(count, MOST_ANCESTORS); i < count; i++) {
		const struct jit_file *file = &parent->list.items[i];

		ARRAY_PUSH(&child->list, (struct jit_file){file->dump, file->pid,
							   .until = min_u64(file->until, time)});
	}
	if (!parent->has_looked_for_map && !has_dump(parent, parent_pid))
		ARRAY_PUSH(&child->list, (struct jit_file){NULL, parent_pid, .until = time});
}

static int open_if(const char *path, enum file_kind kind)
{
	struct stat status;
	int fd = !stat(path, &status) && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC)
								 : -1;

	if (fd < 0 || file_kind(fd) == kind)
		return fd;
	close(fd);
	return -1;
}

/* A copy beside perf.data comes first: that is where it is after a move to another machine. */
static int open_beside_or_at(const struct perf_header *header, const char *path,
			     enum file_kind kind)
{
	char *copy = copy_string(header->path);
	char *beside = format_string("%s%s", dirname(copy), strrchr(path, '/'));
	int fd = open_if(beside, kind);

	free(beside);
	free(copy);
	return fd >= 0 ? fd : open_if(path, kind);
}

struct timeless {
	struct code_map seen;
	const struct event_sink *sink;
	uint64_t shared_count;
};

static void take_timeless(void *context, const struct event *event)
{
	struct timeless *file = context;
	struct event passed = *event;

	if (event->kind == EVENT_TARGET)
		file->sink->take(file->sink->context, event);

	const struct mapped_code *moved =
		event->kind == EVENT_MOVE ? code_map_starting_at(&file->seen, event->move.from)
					  : NULL;

	if (event->kind != EVENT_CODE && !moved)
		return;

	struct runtime_code code =
		moved ? code_named(event->move.to, moved->range.size, moved->about.code.name)
		      : *event->code;
	const struct mapped_code *old =
		range_tree_find(&file->seen.tree, code_start(&code), code.code.size);

	if (!is_code_range(code_start(&code), code.code.size))
		return;
	if (old && (old->range.start != code_start(&code) || old->range.size < code.code.size ||
		    strcmp(old->about.code.name, code.code.name) != 0)) {
		code = code_named(code_start(&code), code.code.size, SHARED_ADDRESS);
		file->shared_count++;
	}
	passed.kind = EVENT_CODE;
	passed.code = &code;
	file->sink->take(file->sink->context, &passed);
	code = code_named(code_start(&code), code.code.size, code.code.name);
	code_map_add(&file->seen, &code);
}

static void read_timeless(int fd, enum file_kind kind, const char *path,
			  const struct event_sink *sink)
{
	struct timeless file = {.sink = sink};

	read_events(fd, kind, path, NULL, &(struct event_sink){take_timeless, &file, false});
	if (file.shared_count)
		warning("%s has other functions at one address, which show as %s: %s", path,
			SHARED_ADDRESS,
			kind == FILE_JITDUMP
				? "its times are not on perf's clock; use perf record -k mono"
				: "a perf map has no times, but a jitdump does");
	code_map_deinit(&file.seen);
	close(fd);
}

/* Anyone can write to /tmp. */
static void read_map(const struct perf_header *header, uint32_t pid, const struct event_sink *sink)
{
	char *path = format_string("/tmp/perf-%u.map", pid);
	int fd = open_beside_or_at(header, path, FILE_PERF_MAP);
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) && status.st_uid && status.st_uid != header->owner &&
	    status.st_uid != geteuid() && header->owner) {
		warning("%s is not used: it is another user's", path);
		close(fd);
	} else if (fd >= 0) {
		read_timeless(fd, FILE_PERF_MAP, path, sink);
	}
	free(path);
}

static bool is_on_perfs_clock(const struct perf_header *header, int fd)
{
	enum { PROCESSOR_CLOCK = 1 };
	const struct perf_event_attr *event = header->events.items;
	struct jitdump_header head = {0};

	return event->use_clockid && event->clockid == CLOCK_MONOTONIC &&
	       event->sample_type & PERF_SAMPLE_TIME &&
	       pread(fd, &head, sizeof head, 0) == sizeof head && !(head.flags & PROCESSOR_CLOCK);
}

static void open_file(struct jit_file *file, const struct perf_header *header,
		      const struct event_sink *sink)
{
	file->was_opened = true;
	if (!file->dump) {
		read_map(header, file->pid, sink);
		return;
	}
	file->fd = open_beside_or_at(header, file->dump, FILE_JITDUMP);
	if (file->fd < 0)
		warning("%s is gone, so its code has no names; a copy beside %s would be used",
			file->dump, header->path);
	else if (!is_on_perfs_clock(header, file->fd))
		read_timeless(file->fd, FILE_JITDUMP, file->dump, sink);
	else if (!(file->reading = jitdump_open(file->fd, file->dump, NULL, sink)))
		close(file->fd);
}

void jit_files_read_until(struct jit_files *files, const struct perf_header *header, uint32_t pid,
			  uint64_t time, const struct event_sink *sink)
{
	if (!files->has_looked_for_map && !has_dump(files, pid)) {
		ARRAY_PUSH(&files->list, (struct jit_file){NULL, pid, .until = UINT64_MAX});
		files->has_looked_for_map = true;
	}
	for (size_t i = 0; i < files->list.count; i++) {
		struct jit_file *file = &files->list.items[i];

		if (!file->was_opened)
			open_file(file, header, sink);
		if (file->reading)
			jitdump_read_until(file->reading, min_u64(time, file->until));
	}
}

void jit_files_deinit(struct jit_files *files)
{
	for (size_t i = 0; i < files->list.count; i++) {
		if (!files->list.items[i].reading)
			continue;
		jitdump_close(files->list.items[i].reading);
		close(files->list.items[i].fd);
	}
	free(files->list.items);
	*files = (struct jit_files){0};
}
