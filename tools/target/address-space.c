#include "tools/target/address-space.h"

#include "dwarfgen/base/basics.h"
#include "tools/support/command.h"
#include "tools/target/procfs.h"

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
	char *inode = skip_field(skip_field(offset));
	char *path = skip_field(inode);
	struct mapping mapping = {
		.start = strtoull(line, &line, 16),
		.file_offset = strtoull(offset, NULL, 16),
		.inode = strtoull(inode, NULL, 10),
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

void address_space_forget_mappings(struct address_space *space)
{
	for (size_t i = 0; i < space->mappings.count; i++)
		free(space->mappings.items[i].path);
	space->mappings.count = 0;
	space->size = 0;
}

/* False, with errno set, if the list cannot be opened. */
static bool read_mappings(struct address_space *space)
{
	int fd = open_in_proc(space->task, "maps");
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	struct stat status = {.st_uid = (uid_t)-1};
	char *line = NULL;
	size_t capacity = 0;

	if (!maps)
		return false;
	address_space_forget_mappings(space);
	while (getline(&line, &capacity, maps) > 0) {
		struct mapping mapping = parse_mapping(line);

		if (!mapping.path && strstr(line, " [vdso]\n"))
			space->vdso = mapping.start;
		ARRAY_PUSH(&space->mappings, mapping);
		space->size += mapping.stored_size;
	}
	free(line);
	/* The first stack is at the top of the addresses, which may have fewer bits than is usual.
	 */
	if (space->signature_bits && space->mappings.count)
		space->signature_bits = ~(
			UINT64_MAX >>
			__builtin_clzll(space->mappings.items[space->mappings.count - 1].end - 1));
	fstat(fd, &status);
	fclose(maps);
	space->uid = status.st_uid;
	return true;
}

void address_space_refresh(struct address_space *space)
{
	if (!space->task)
		return;
	space->task = proc_live_thread(space->pid);
	read_mappings(space);
}

static pid_t forked_from(pid_t pid)
{
	enum { FIELDS_BEFORE_FLAGS = 6 };
	char *fields = proc_stat_fields(pid), *flags = fields;

	for (int i = 0; fields && i < FIELDS_BEFORE_FLAGS; i++)
		flags = skip_field(flags);

	bool has_forked = fields && strtoul(flags, NULL, 10) & PROC_FORKED_WITHOUT_EXEC;

	free(fields);
	return has_forked ? proc_status_id(pid, "PPid:") : 0;
}

static int open_process(struct address_space *space, pid_t pid, bool needs_memory,
			struct problem *problem)
{
	*space = (struct address_space){
		.name = format_string("process %d", pid),
		.pid = pid,
		.uid = (uid_t)-1,
		.own_pid = proc_status_id(pid, "NSpid:") ?: pid,
		.forked_from = forked_from(pid),
		.task = proc_live_thread(pid),
		.architecture = HOST_ARCHITECTURE,
		.signature_bits = usual_signature_bits(HOST_ARCHITECTURE),
	};
	space->fd = open_in_proc(space->task, "mem");

	int error = (space->fd >= 0 || !needs_memory) && read_mappings(space) ? 0 : errno;

	if (error == ENOENT)
		return refuse(problem, ESRCH, "there is no process %d", pid);
	if (error == EACCES || error == EPERM)
		return refuse(problem, error,
			      "may not read process %d: it is another user's, or "
			      "kernel.yama.ptrace_scope forbids it; run this as root",
			      pid);
	if (error && error != ESRCH)
		return refuse(problem, error, "cannot read process %d: %s", pid, strerror(error));
	if (!space->mappings.count)
		return refuse(problem, ESRCH,
			      "process %d has no memory: it has ended, or is the kernel's", pid);
	return 0;
}

int address_space_open_process(struct address_space *space, pid_t pid, struct problem *problem)
{
	return open_process(space, pid, true, problem);
}

int address_space_open_debugged(struct address_space *space, pid_t pid, struct memory *source,
				struct problem *problem)
{
	int result = open_process(space, pid, false, problem);

	space->source = source;
	return result;
}

static bool init_process(struct address_space *space, pid_t pid, bool needs_memory)
{
	struct problem problem;

	if (open_process(space, pid, needs_memory, &problem) == 0)
		return true;
	failure("%s", problem.text);
	return false;
}

bool address_space_init_process(struct address_space *space, pid_t pid)
{
	return init_process(space, pid, true);
}

bool address_space_init_mappings(struct address_space *space, pid_t pid)
{
	return init_process(space, pid, false);
}

void address_space_deinit(struct address_space *space)
{
	address_space_forget_mappings(space);
	free(space->mappings.items);
	free(space->threads.list.items);
	free(space->program);
	free(space->name);
	if (space->fd >= 0)
		close(space->fd);
}

char *address_space_path(const struct address_space *space, const char *path)
{
	return space->task ? format_string("/proc/%d/root%s", space->task, path)
			   : copy_string(path);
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
	if (space->source && buffer)
		return memory_read(space->source, address, buffer, size);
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

bool address_space_read_fresh(const struct address_space *space, uint64_t address, void *buffer,
			      size_t size)
{
	if (space->is_core || space->source)
		return address_space_read(space, address, buffer, size);
	return pread(space->fd, buffer, size, (off_t)address) == (ssize_t)size;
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
