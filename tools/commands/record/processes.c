#include "tools/commands/record/processes.h"

#include "tools/support/command.h"
#include "tools/target/procfs.h"

#include <fcntl.h>
#include <unistd.h>

enum { DEEPEST_STACK = 4096 };

static size_t read_about(pid_t pid, pid_t thread, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, thread, name);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t total = 0;

	/* A whole line is all that these files have. */
	for (ssize_t part; fd >= 0 && (!total || text[total - 1] != '\n') &&
			   (part = read(fd, text + total, size - 1 - total)) > 0;)
		total += (size_t)part;
	if (fd >= 0)
		close(fd);
	text[total] = '\0';
	return total;
}

bool thread_look(struct followed_thread *thread)
{
	/* As proc(5) numbers them. */
	enum { STATE = 3, USER_TIME = 14, SYSTEM_TIME, CODE = 26, CODE_END, STACK };
	struct thread_status *status = &thread->status;
	uint64_t fields[STACK + 1] = {0};
	char text[1024];

	read_about(thread->process->pid, thread->stop.id, "stat", text, sizeof text);

	char *name = strchr(text, '(');
	char *at = strrchr(text, ')');

	if (!name || !at || strlen(at) < 4 || at[2] == 'Z' || at[2] == 'X')
		return false;
	snprintf(status->name, sizeof status->name, "%.*s", (int)(at - name - 1), name + 1);
	status->state = at[2];
	at += 3;
	for (int field = STATE + 1; field <= STACK; field++)
		fields[field] = strtoull(at, &at, 10);
	memcpy(status->program, &fields[CODE], sizeof status->program);
	/* The finer figure is not in every kernel. */
	read_about(thread->process->pid, thread->stop.id, "schedstat", text, sizeof text);
	status->cpu_time =
		max_u64(strtoull(text, NULL, 10), (fields[USER_TIME] + fields[SYSTEM_TIME]) *
							  (SECOND / sysconf(_SC_CLK_TCK)));
	return true;
}

void processes_add(struct processes *all, pid_t pid, bool was_there_before)
{
	for (size_t i = 0; i < all->list.count; i++)
		if (all->list.items[i]->pid == pid)
			return;

	struct followed_process *process = allocate(1, sizeof *process);

	process->pid = pid;
	process->was_there_before = was_there_before;
	ARRAY_PUSH(&all->list, process);
}

bool processes_may_have_grown(struct processes *all)
{
	FILE *file = fopen("/proc/loadavg", "re");
	pid_t newest = 0;
	bool is_known = file && fscanf(file, "%*s %*s %*s %*s %d", &newest) == 1;
	bool is_same = is_known && newest == all->newest_id;

	if (file)
		fclose(file);
	all->newest_id = newest;
	return !is_same;
}

void processes_add_children(struct processes *all, pid_t pid, pid_t thread, bool were_there_before)
{
	static char text[1 << 16];
	char *at = text;

	read_about(pid, thread, "children", text, sizeof text);
	for (pid_t child; (child = (pid_t)strtol(at, &at, 10));)
		if (child != getpid())
			processes_add(all, child, were_there_before);
}

static size_t place_of(const struct followed_process *process, pid_t id)
{
	return ARRAY_COUNT_BELOW(&process->threads, ->stop.id, id);
}

static struct followed_thread *thread_in(const struct followed_process *process, pid_t id)
{
	size_t place = place_of(process, id);

	return place < process->threads.count && process->threads.items[place]->stop.id == id
		       ? process->threads.items[place]
		       : NULL;
}

struct followed_thread *processes_thread(const struct processes *all, pid_t id)
{
	struct followed_thread *thread = NULL;

	for (size_t i = 0; !thread && i < all->list.count; i++)
		thread = thread_in(all->list.items[i], id);
	return thread;
}

static struct followed_thread *add_thread(struct processes *all, struct followed_process *process,
					  pid_t id)
{
	struct followed_thread *thread = allocate(1, sizeof *thread);
	size_t place = place_of(process, id);

	*thread = (struct followed_thread){.stop.id = id, .process = process};
	ARRAY_PUSH(&process->threads, NULL);
	memmove(process->threads.items + place + 1, process->threads.items + place,
		(process->threads.count - 1 - place) * sizeof(void *));
	process->threads.items[place] = thread;
	if (process->was_there_before && thread_look(thread)) {
		thread->counted_time = thread->status.cpu_time;
		processes_add_children(all, process->pid, id, true);
	}
	return thread;
}

static void drop_unlisted_threads(struct processes *all, struct followed_process *process)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->threads.count; i++) {
		struct followed_thread *thread = process->threads.items[i];

		if (thread->is_listed) {
			thread->is_listed = false;
			process->threads.items[kept++] = thread;
			continue;
		}
		if (!process->is_left_alone && thread->status.cpu_time > thread->counted_time)
			all->uncounted_time += thread->status.cpu_time - thread->counted_time;
		free(thread->stop.transfer);
		free(thread);
	}
	process->threads.count = kept;
}

void processes_warn(struct processes *all, const char *message)
{
	if (intern_new(&all->warnings, message, strlen(message), NULL))
		warning("%s", message);
}

/* The walker's messages wait until now: a runtime that is starting cannot be read yet. */
static void forget_program(struct processes *all, struct followed_process *process)
{
	if (!process->walker)
		return;
	for (const char *message; (message = walker_next_message(process->walker));)
		processes_warn(all, message);
	walker_destroy(process->walker);
	logged_code_deinit(&process->logged);
	address_space_deinit(&process->space);
	free((char *)process->source_maps.root);
	source_maps_deinit(&process->source_maps);
	process->source_maps = (struct source_maps){0};
	process->walker = NULL;
	process->checked_at = 0;
}

static void destroy_process(struct processes *all, struct followed_process *process)
{
	drop_unlisted_threads(all, process);
	forget_program(all, process);
	free(process->threads.items);
	free(process);
}

void processes_update(struct processes *all)
{
	for (size_t i = 0; i < all->list.count;) {
		struct followed_process *process = all->list.items[i];
		DIR *list = proc_open_threads(process->pid);

		for (pid_t id; (id = proc_next_thread(list));)
			(thread_in(process, id) ?: add_thread(all, process, id))->is_listed = true;
		if (list)
			closedir(list);
		process->was_there_before = false;
		drop_unlisted_threads(all, process);
		if (process->threads.count) {
			i++;
			continue;
		}
		destroy_process(all, process);
		all->list.items[i] = all->list.items[--all->list.count];
	}
}

void processes_deinit(struct processes *all)
{
	for (size_t i = 0; i < all->list.count; i++)
		destroy_process(all, all->list.items[i]);
	free(all->list.items);
	intern_deinit(&all->warnings);
}

/* Another library may take the place of a closed one. That nearly always changes their total size.
 */
static void notice_libraries(struct followed_process *process, uint64_t now)
{
	if (now == process->checked_at)
		return;
	process->checked_at = now;

	char *field = proc_status_field(process->space.task, "VmLib:");
	uint64_t size = field ? strtoull(field, NULL, 10) : 0;

	free(field);
	if (size == process->library_size && now - process->mapped_at < SECOND)
		return;
	process->library_size = size;
	process->mapped_at = now;
	address_space_refresh(&process->space);
	walker_begin_pause(process->walker);
	walker_update(process->walker);
}

int process_prepare(struct processes *all, struct followed_process *process,
		    const struct thread_status *status, uint64_t now, struct problem *problem)
{
	if (memcmp(process->program, status->program, sizeof process->program) != 0)
		forget_program(all, process);
	if (!process->walker) {
		int result = address_space_open_process(&process->space, process->pid, problem);

		if (result) {
			address_space_deinit(&process->space);
			return result;
		}
		memcpy(process->program, status->program, sizeof process->program);
		process->source_maps.root = address_space_path(&process->space, "");
		process->walker =
			walker_create(&process->space,
				      &(struct walker_options){.logged_code = &process->logged.map,
							       .frame_limit = DEEPEST_STACK});
	}
	notice_libraries(process, now);
	return 0;
}
