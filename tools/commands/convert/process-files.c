#include "tools/commands/convert/process-files.h"

#include "runtimes/support/intern.h"
#include "tools/formats/jitdump.h"
#include "tools/support/command.h"
#include "tools/target/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct search {
	const struct address_space *space;
	struct runtime_files *files;
	struct intern_table seen; /* Files by their device and inode, and by their name. */
	pid_t pid;		  /* As the process knows it, which differs in a container. */
	time_t start_time;	  /* 0 for a core. */
	char *root;		  /* Where the process's paths start. */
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
	uint32_t count = intern_count(&search->seen);

	return intern(&search->seen, key, size) == count;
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

	if (file->kind == FILE_JITDUMP && jitdump_pid(file->fd) != search->pid)
		return "its header names another process";
	if (status->st_mtime + CLOCK_SLACK_SECONDS < search->start_time)
		return "it is older than the process";
	return NULL;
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

	struct runtime_file file = {.fd = fd, .kind = file_kind(fd)};
	uint64_t identity[] = {status.st_dev, status.st_ino};
	const char *name = basename(path);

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
	if (fd >= 0)
		close(fd);
}

static bool is_named_for_process(const struct search *search, const char *name)
{
	static const char *const patterns[][2] = {
		{"jit-", ".dump"}, {"perf-", ".map"}, {"isolate-0x*-", "-v8.log"}};
	/* Only its addresses can tell whose this is. */
	bool matches = strcmp(name, "v8.log") == 0;

	for (size_t i = 0; !matches && i < COUNT_OF(patterns); i++) {
		char pattern[64];

		snprintf(pattern, sizeof pattern, "%s%d%s", patterns[i][0], search->pid,
			 patterns[i][1]);
		matches = fnmatch(pattern, name, 0) == 0;
	}
	return matches;
}

static void search_folder(struct search *search, const char *root, const char *folder)
{
	char *place = format_string("%s%s/", root, folder);
	DIR *listing = opendir(place);

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		if (!is_named_for_process(search, entry->d_name))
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

		if (path && fnmatch("jit-*.dump", basename(path), 0) == 0)
			search_beside(search, search->root, path);
	}
}

/* This finds a log of any name. A link's mode tells whether the file is open for writing. */
static void search_open_files(struct search *search)
{
	char *folder = format_string("/proc/%d/fd", search->space->pid);
	DIR *listing = opendir(folder);

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		char *link = format_string("%s/%s", folder, entry->d_name);
		char *path = proc_link(search->space->pid, strstr(link, "fd/"));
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

static void identify_live_process(struct search *search)
{
	enum { FIELDS_BEFORE_START_TIME = 19 };
	char *ids = proc_status_field(search->pid, "NSpid:");
	char *fields = proc_stat_fields(search->pid);
	const char *field = fields;
	struct timespec uptime;

	for (int i = 0; field && i < FIELDS_BEFORE_START_TIME; i++)
		field = strchr(field + 1, ' ');
	if (field && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0)
		search->start_time =
			time(NULL) - uptime.tv_sec + strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK);
	if (ids)
		search->pid = (pid_t)strtol(strrchr(ids, '\t'), NULL, 10);
	free(fields);
	free(ids);
}

static void search_live_process(struct search *search)
{
	char *folder = proc_link(search->pid, "cwd");

	identify_live_process(search);
	search_open_files(search);
	if (folder)
		search_folder(search, search->root, folder);
	free(folder);
}

void process_files_find(struct runtime_files *files, const struct address_space *space)
{
	struct search search = {
		.space = space,
		.files = files,
		.pid = space->pid,
		.root = address_space_path(space, ""),
	};

	if (space->is_core)
		search_beside(&search, "", space->name);
	else
		search_live_process(&search);
	search_mappings(&search);
	search_folder(&search, search.root, "/tmp");
	if (space->is_core)
		search_folder(&search, "", ".");
	intern_deinit(&search.seen);
	free(search.root);
}
