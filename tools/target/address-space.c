#include "tools/target/address-space.h"

#include "dwarfgen/base/basics.h"
#include "tools/support/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *skip_field(char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static struct mapping parse_mapping(char *line)
{
	char *permissions = skip_field(line);
	char *offset = skip_field(permissions);
	char *path = skip_field(skip_field(skip_field(offset)));
	struct mapping mapping = {
		.start = strtoull(line, &line, 16),
		.file_offset = strtoull(offset, NULL, 16),
		.path = *path == '/' ? copy_text(path, strcspn(path, "\n")) : NULL,
		.writable = permissions[1] == 'w',
		.executable = permissions[2] == 'x',
		.shared = permissions[3] == 's',
	};

	mapping.end = strtoull(line + 1, NULL, 16);
	mapping.stored_at = mapping.start;
	mapping.stored_size = permissions[0] == 'r' ? mapping.end - mapping.start : 0;
	return mapping;
}

static int open_in_proc(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static bool init(struct address_space *space, pid_t pid, bool needs_memory)
{
	struct stat status = {.st_uid = (uid_t)-1};

	*space = (struct address_space){.name = format_string("process %d", pid), .pid = pid};
	space->fd = open_in_proc(pid, "mem");

	int maps_fd = needs_memory && space->fd < 0 ? -1 : open_in_proc(pid, "maps");
	FILE *maps = maps_fd < 0 ? NULL : fdopen(maps_fd, "r");
	char *line = NULL;
	size_t capacity = 0;

	if (!maps && errno == ENOENT)
		return !failure("there is no process %d", pid);
	if (!maps && (errno == EACCES || errno == EPERM))
		return !failure("may not read process %d: it is another user's, or "
				"kernel.yama.ptrace_scope forbids it; run this as root",
				pid);
	if (!maps && errno != ESRCH)
		return !failure("cannot read process %d: %s", pid, strerror(errno));
	while (maps && getline(&line, &capacity, maps) > 0) {
		struct mapping mapping = parse_mapping(line);

		ARRAY_PUSH(&space->mappings, mapping);
		space->size += mapping.stored_size;
	}
	free(line);
	if (maps) {
		fstat(maps_fd, &status);
		fclose(maps);
	}
	space->uid = status.st_uid;
	return space->mappings.count ||
	       !failure("process %d has no memory: it has ended, or is the kernel's", pid);
}

bool address_space_init_process(struct address_space *space, pid_t pid)
{
	return init(space, pid, true);
}

bool address_space_init_mappings(struct address_space *space, pid_t pid)
{
	return init(space, pid, false);
}

void address_space_deinit(struct address_space *space)
{
	for (size_t i = 0; i < space->mappings.count; i++)
		free(space->mappings.items[i].path);
	free(space->mappings.items);
	free(space->name);
	if (space->fd >= 0)
		close(space->fd);
}

char *address_space_path(const struct address_space *space, const char *path)
{
	return space->is_core ? copy_string(path)
			      : format_string("/proc/%d/root%s", space->pid, path);
}

static int compare_to_mapping(const void *key, const void *element)
{
	const struct mapping *mapping = element;
	uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *address_space_mapping(const struct address_space *space, uint64_t address)
{
	if (!space->mappings.count)
		return NULL;
	return bsearch(&address, space->mappings.items, space->mappings.count,
		       sizeof(struct mapping), compare_to_mapping);
}

/* With no buffer, it only tells whether the bytes are there. */
bool address_space_read(const struct address_space *space, uint64_t address, void *buffer,
			size_t size)
{
	for (size_t done = 0; done < size;) {
		const struct mapping *mapping = address_space_mapping(space, address + done);
		uint64_t offset = mapping ? address + done - mapping->start : 0;

		if (!mapping || offset >= mapping->stored_size)
			return false;

		ssize_t part = (ssize_t)min_u64(size - done, mapping->stored_size - offset);

		if (buffer)
			part = pread(space->fd, (char *)buffer + done, part,
				     (off_t)(mapping->stored_at + offset));
		if (part <= 0)
			return false;
		done += part;
	}
	return true;
}

void *address_space_copy(const struct address_space *space, uint64_t address, uint64_t size)
{
	if (size > space->size || !address_space_read(space, address, NULL, size))
		return NULL;

	void *copy = reallocate(NULL, size, 1);

	if (address_space_read(space, address, copy, size))
		return copy;
	free(copy);
	return NULL;
}
