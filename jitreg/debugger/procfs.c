#include "jitreg/debugger/procfs.h"

#include "jitreg/base/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_CHUNK = 1 };

static struct {
	int file;
	bool was_opened, is_readable;
	uint64_t address;
	_Alignas(uint64_t) uint8_t chunk[PROCFS_CHUNK_SIZE];
} memory = {.address = NO_CHUNK};

static long call(long number, long first, long second, long third, long fourth)
{
	int saved_errno = errno;
	long result = is_sandboxed() ? -1 : syscall(number, first, second, third, fourth);

	errno = saved_errno;
	return result;
}

static int open_file(int folder, const char *path, int flags)
{
	return (int)call(SYS_openat, folder, (long)path, flags | O_CLOEXEC, 0);
}

static void close_file(int file)
{
	if (file >= 0)
		call(SYS_close, file, 0, 0, 0);
}

/* The start of a file, valid until the next call. Empty if it cannot be read. */
static const char *read_text(int folder, const char *path)
{
	static char text[512];
	int file = open_file(folder, path, O_RDONLY);
	long size = file < 0 ? 0 : call(SYS_read, file, (long)text, sizeof text - 1, 0);

	close_file(file);
	text[size > 0 ? size : 0] = '\0';
	return text;
}

static int memory_file(void)
{
	if (!memory.was_opened)
		memory.file = open_file(AT_FDCWD, "/proc/thread-self/mem", O_RDWR);
	memory.was_opened = true;
	return memory.file;
}

const uint8_t *procfs_peek(uint64_t address, size_t *size)
{
	size_t offset = address % PROCFS_CHUNK_SIZE;

	if (memory.address != address - offset) {
		memory.address = address - offset;
		memory.is_readable =
			call(SYS_pread64, memory_file(), (long)memory.chunk, PROCFS_CHUNK_SIZE,
			     (long)memory.address) == PROCFS_CHUNK_SIZE;
	}
	*size = PROCFS_CHUNK_SIZE - offset;
	return memory.is_readable ? memory.chunk + offset : NULL;
}

void procfs_forget(void)
{
	memory.address = NO_CHUNK;
}

void procfs_write(uint64_t address, const void *bytes, size_t size)
{
	call(SYS_pwrite64, memory_file(), (long)bytes, (long)size, (long)address);
}

void procfs_close(void)
{
	if (memory.was_opened)
		close_file(memory.file);
	memory.was_opened = false;
	procfs_forget();
}

bool procfs_tracer(uint32_t *pid)
{
	static const char label[] = "\nTracerPid:";
	const char *line = strstr(read_text(AT_FDCWD, "/proc/thread-self/status"), label);

	if (line)
		*pid = (uint32_t)strtoul(line + strlen(label), NULL, 10);
	return line;
}

bool procfs_tracer_is_lldb(void)
{
	char path[sizeof "/proc/4294967295/comm"];
	uint32_t pid = 0;

	procfs_tracer(&pid);
	snprintf(path, sizeof path, "/proc/%" PRIu32 "/comm", pid);
	return !strncmp(read_text(AT_FDCWD, path), "lldb", strlen("lldb"));
}

/* For a thread that waits, its `syscall` file ends with its stack pointer and its pc. */
static struct thread_state read_thread(int folder, const char *name)
{
	struct thread_state thread = {.id = strtol(name, NULL, 10)};
	int own_folder = open_file(folder, name, O_PATH);
	const char *text = read_text(own_folder, "syscall");
	const char *pc = strrchr(text, ' ');
	const char *sp = pc ? memrchr(text, ' ', (size_t)(pc - text)) : NULL;

	close_file(own_folder);
	if (sp) {
		thread.pc = strtoull(pc, NULL, 16);
		thread.sp = strtoull(sp, NULL, 16);
	}
	return thread;
}

void procfs_visit_threads(void (*visit)(const struct thread_state *thread))
{
	static _Alignas(struct dirent) char names[2048];
	int folder = open_file(AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY);
	long own_id = call(SYS_gettid, 0, 0, 0, 0);

	for (long size; (size = call(SYS_getdents64, folder, (long)names, sizeof names, 0)) > 0;) {
		for (const struct dirent *entry = (void *)names; (char *)entry < names + size;
		     entry = (void *)((char *)entry + entry->d_reclen)) {
			long id = strtol(entry->d_name, NULL, 10);

			if (id && id != own_id) {
				struct thread_state thread = read_thread(folder, entry->d_name);

				visit(&thread);
			}
		}
	}
	close_file(folder);
}
