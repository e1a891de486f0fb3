#include "tools/formats/process/find.h"

#include "dwarfgen/formats/jitdump.h"
#include "runtimes/dialects/files.h"
#include "runtimes/support/intern.h"
#include "tools/formats/jitdump.h"
#include "tools/support/command.h"
#include "tools/target/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The process whose files are wanted. */
struct writer_process {
	pid_t pid;	   /* As it knows it, which differs in a container. */
	time_t start_time; /* 0 if unknown. */
	bool is_parent;
};

struct search {
	const struct address_space *space;
	const struct stdio_buffers *unwritten;
	struct runtime_files *files;
	struct intern_table seen; /* Files by their device and inode, and by their name. */
	struct writer_process writer;
	pid_t live_task; /* To ask /proc about, or 0 if a core's process is gone. */
	char *root;	 /* Where the process's paths start. */
};

void runtime_files_deinit(struct runtime_files *files)
{
	for (size_t i = 0; i < files->list.count; i++) {
		free(files->list.items[i].path);
		close(files->list.items[i].fd);
	}
	free(files->list.items);
}

void refuse_found_file(const char *path, const char *reason)
{
	note("refused %s: %s; name the file to use it anyway", path, reason);
}

static bool is_new(struct search *search, const void *key, size_t size)
{
	return intern_new(&search->seen, key, size, NULL);
}

static bool is_trusted(const struct search *search, uid_t owner)
{
	return owner == search->space->uid || owner == geteuid();
}

/* Why the file is not the process's, or NULL. */
static const char *objection(const struct search *search, const struct runtime_file *file,
			     const struct stat *status)
{
	enum { CLOCK_SLACK_SECONDS = 2 };

	if (file->kind == FILE_JITDUMP && jitdump_pid(file->fd) != search->writer.pid)
		return "its header names another process";
	if (status->st_mtime + CLOCK_SLACK_SECONDS < search->writer.start_time)
		return "it is older than the process";
	return NULL;
}

/* A runtime that has written little has not even flushed its jitdump's header. */
static void take_empty_file(const struct search *search, struct runtime_file *file,
			    const char *name)
{
	file->is_empty = true;
	if (!pid_in_jitdump_name(name)) {
		file->kind = strstr(name, ".map") ? FILE_PERF_MAP : FILE_EMPTY;
		return;
	}
	for (size_t i = 0; i < search->unwritten->list.count; i++) {
		const struct unwritten_bytes *buffer = &search->unwritten->list.items[i];
		struct jitdump_header header = {0};

		memcpy(&header, buffer->bytes, min_u64(buffer->size, sizeof header));
		if (header.magic != JITDUMP_MAGIC || (pid_t)header.pid != search->writer.pid)
			continue;
		close(file->fd);
		file->fd = memfd_create("jitdump", MFD_CLOEXEC);
		if (write(file->fd, buffer->bytes, buffer->size) == (ssize_t)buffer->size)
			file->kind = FILE_JITDUMP;
		return;
	}
}

/* The file is opened at place, and shown as path. One of each name is enough. */
static void consider(struct search *search, const char *place, const char *path)
{
	struct stat status;

	if (stat(place, &status) != 0 || !S_ISREG(status.st_mode))
		return;

	int fd = open(place, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd >= 0)
		fstat(fd, &status);

	struct runtime_file file = {
		.fd = fd, .kind = file_kind(fd), .is_inherited = search->writer.is_parent};
	uint64_t identity[] = {status.st_dev, status.st_ino};
	const char *name = basename(path);

	if (fd >= 0 && !status.st_size && is_file_name_of(name, search->writer.pid))
		take_empty_file(search, &file, name);
	if ((fd < 0 || is_runtime_file(file.kind)) && is_new(search, identity, sizeof identity)) {
		const char *reason = !is_trusted(search, status.st_uid) ? "it is another user's"
				     : fd < 0				? "it cannot be opened"
					      : objection(search, &file, &status);

		if (reason) {
			refuse_found_file(path, reason);
		} else if (is_new(search, name, strlen(name))) {
			file.path = copy_string(path);
			ARRAY_PUSH(&search->files->list, file);
			return;
		}
	}
	if (file.fd >= 0)
		close(file.fd);
}

static void search_folder(struct search *search, const char *root, const char *folder)
{
	char *place = format_string("%s%s/", root, folder);
	DIR *listing = opendir(place);

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		/* Only its addresses can tell whose a file with a shared name is. */
		if (!is_file_name_of(entry->d_name, search->writer.pid) &&
		    (search->writer.is_parent || !is_shared_file_name(entry->d_name)))
			continue;

		char *path = format_string("%s%s", place, entry->d_name);

		consider(search, path, path + strlen(root));
		free(path);
	}
	if (listing)
		closedir(listing);
	free(place);
}

static void search_beside(struct search *search, const char *root, const char *path)
{
	const char *slash = strrchr(path, '/');
	char *folder = slash ? copy_text(path, slash - path) : copy_string(".");

	search_folder(search, root, folder);
	free(folder);
}

/* A runtime maps its jitdump, so that perf hears of it. */
static void search_mappings(struct search *search)
{
	for (size_t i = 0; i < search->space->mappings.count; i++) {
		const char *path = search->space->mappings.items[i].path;

		if (path && pid_in_jitdump_name(basename(path)))
			search_beside(search, search->root, path);
	}
}

/* This finds a log of any name. A link's mode tells whether the file is open for writing. */
static void search_open_files(struct search *search)
{
	char *folder = format_string("/proc/%d/fd", search->live_task);
	DIR *listing = opendir(folder);

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		char *link = format_string("%s/%s", folder, entry->d_name);
		char *path = proc_link(search->live_task, strstr(link, "fd/"));
		struct stat status;

		if (path && lstat(link, &status) == 0 && (status.st_mode & S_IWUSR))
			consider(search, link, path);
		free(path);
		free(link);
	}
	if (listing)
		closedir(listing);
	free(folder);
}

/* fields are those of "stat" from the state on, which is the third. */
static long stat_field(const char *fields, int number)
{
	for (int i = 3; fields && i < number; i++)
		fields = strchr(fields + 1, ' ');
	return fields ? strtol(fields, NULL, 10) : 0;
}

/* Returns the process that it was forked from, if it has run no other program since, or 0. */
static pid_t identify(struct writer_process *writer, pid_t pid)
{
	enum { PARENT = 4, FLAGS = 9, START_TIME = 22, PF_FORKNOEXEC = 0x40 };
	char *ids = proc_status_field(pid, "NSpid:"), *fields = proc_stat_fields(pid);
	pid_t parent = stat_field(fields, FLAGS) & PF_FORKNOEXEC ? stat_field(fields, PARENT) : 0;
	struct timespec uptime;

	*writer = (struct writer_process){.pid = ids ? strtol(strrchr(ids, '\t'), NULL, 10) : pid};
	if (fields && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0)
		writer->start_time = time(NULL) - uptime.tv_sec +
				     stat_field(fields, START_TIME) / sysconf(_SC_CLK_TCK);
	free(fields);
	free(ids);
	return parent;
}

static void search_folders(struct search *search)
{
	char *working_folder = search->live_task ? proc_link(search->live_task, "cwd") : NULL;

	if (search->space->is_core)
		search_beside(search, "", search->space->name);
	if (working_folder)
		search_folder(search, search->root, working_folder);
	search_mappings(search);
	search_folder(search, search->root, "/tmp");
	if (search->space->is_core)
		search_folder(search, "", ".");
	free(working_folder);
}

static pid_t pid_of_mapped_dump(const struct mapping *mapping)
{
	return mapping->path ? pid_in_jitdump_name(basename(mapping->path)) : 0;
}

static void search_for_parents(struct search *search, pid_t own_pid)
{
	enum { MOST_PARENTS = 16 };
	const struct address_space *space = search->space;
	pid_t pid = space->forked_from;

	for (int i = 0; pid > 0 && i < MOST_PARENTS; i++) {
		search->writer = (struct writer_process){.pid = pid};
		pid = search->live_task ? identify(&search->writer, pid) : 0;
		search->writer.is_parent = true;
		search_folders(search);
	}
	/* The parent may have ended, as that of a daemon does. */
	for (size_t i = 0; i < space->mappings.count; i++) {
		pid = pid_of_mapped_dump(&space->mappings.items[i]);
		search->writer = (struct writer_process){pid, .is_parent = true};
		if (pid && pid != own_pid)
			search_folders(search);
	}
}

/* gcore leaves a process running. No other has most of its mappings at the same addresses. */
static bool is_still_running(const struct address_space *core)
{
	struct address_space live;
	struct problem problem;
	size_t same_count = 0;

	if (address_space_open_process(&live, core->pid, &problem) == 0) {
		for (size_t i = 0; i < core->mappings.count; i++) {
			const struct mapping *old = &core->mappings.items[i];
			const struct mapping *now = address_space_mapping(&live, old->start);

			same_count += now && now->start == old->start;
		}
	}
	address_space_deinit(&live);
	return 2 * same_count > core->mappings.count;
}

/* A core that is taken from outside a container has the id that the host knows. */
static pid_t own_pid_of_core(const struct address_space *core)
{
	for (size_t i = 0; !core->forked_from && i < core->mappings.count; i++)
		if (pid_of_mapped_dump(&core->mappings.items[i]))
			return pid_of_mapped_dump(&core->mappings.items[i]);
	return core->own_pid;
}

void process_files_find(struct runtime_files *files, const struct address_space *space,
			const struct stdio_buffers *unwritten)
{
	struct search search = {space, unwritten, .files = files};
	struct writer_process own = {0};

	if (!space->is_core)
		search.live_task = space->task;
	else if (space->pid > 0 && is_still_running(space))
		search.live_task = space->pid;
	if (search.live_task)
		identify(&own, space->pid);
	else
		own.pid = own_pid_of_core(space);
	search.root = search.live_task ? format_string("/proc/%d/root", search.live_task)
				       : copy_string("");
	if (space->forked_from)
		search_for_parents(&search, own.pid);
	search.writer = own;
	if (!space->is_core)
		search_open_files(&search);
	search_folders(&search);
	intern_deinit(&search.seen);
	free(search.root);
}
