#include "jitreg/outputs/profile/writer.h"

#include "dwarfgen/base/writer.h"
#include "dwarfgen/formats/profile.h"
#include "jitreg/base/atomics.h"
#include "jitreg/base/retire.h"
#include "jitreg/outputs/thread.h"
#include "jitreg/store/map.h"
#include "jitreg/walk/loaded-objects.h"
#include "jitreg/walk/walk.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { DEEPEST_STACK = 1024, MOST_LIBRARIES = 2048, LONGEST_BUILD_ID = 64 };

/* The caller's stack may be small, so records are built here. */
struct profile_scratch {
	uint8_t head[sizeof(struct profile_deopt)]; /* A shorter one ends where this does. */
	void *pcs[DEEPEST_STACK];
	struct profile_mapping mapping;
	char id_and_path[LONGEST_BUILD_ID + PATH_MAX];
};

/* A library whose mappings are the newest at its addresses. The key is 0 if that is not so. */
struct written_library {
	uint64_t key, start, end;
};

struct profile_writer {
	struct retired retired;
	struct output_file file;
	pid_t pid;
	int error;
	struct writer copied_samples; /* They wait for one write. The lock guards them. */
	uint64_t ticks, busy_scratches, library_count;
	struct written_library libraries[MOST_LIBRARIES];
	struct profile_scratch scratches[64];
};

/* The second is read without the lock, after reader_enter(). */
static struct profile_writer *current, *published;

static int append(struct profile_writer *writer, const void *records, size_t size)
{
	int result = LOAD_ACQUIRE(writer->error);

	if (!result && size && (result = output_file_append(&writer->file, records, size)))
		STORE_RELEASE(writer->error, result);
	return result;
}

struct output_file *profile_writer_open(void)
{
	current = calloc(1, sizeof *current);
	if (!current)
		return NULL;
	current->file.held.fd = -1;
	current->pid = getpid();
	return &current->file;
}

void profile_writer_publish(void)
{
	STORE_RELEASE(published, current);
}

int profile_writer_append(const void *records, size_t size)
{
	return append(current, records, size);
}

uint64_t profile_writer_ticks(void)
{
	return LOAD_ACQUIRE(current->ticks);
}

void profile_writer_disown(void)
{
	STORE_RELEASE(published, NULL);
	held_file_close(&current->file.held);
}

static void release(struct retired *retired)
{
	struct profile_writer *writer = (struct profile_writer *)retired;

	held_file_close(&writer->file.held);
	writer_deinit(&writer->copied_samples);
	free(writer);
}

void profile_writer_close(void)
{
	__atomic_store_n(&published, NULL, __ATOMIC_SEQ_CST);
	if (current)
		retire(&current->retired, release);
	current = NULL;
}

static struct profile_scratch *take_scratch(struct profile_writer *writer)
{
	for (uint64_t busy = LOAD_ACQUIRE(writer->busy_scratches); ~busy;) {
		int index = __builtin_ctzll(~busy);

		busy = __atomic_fetch_or(&writer->busy_scratches, UINT64_C(1) << index,
					 __ATOMIC_ACQUIRE);
		if (!(busy >> index & 1))
			return &writer->scratches[index];
	}
	return NULL;
}

static void give_back(struct profile_writer *writer, const struct profile_scratch *scratch)
{
	__atomic_fetch_and(&writer->busy_scratches, ~(UINT64_C(1) << (scratch - writer->scratches)),
			   __ATOMIC_RELEASE);
}

/* Writes an absolute path. path has PATH_MAX bytes. Returns its length. */
static size_t put_path(char *path, const struct library *library)
{
	const char *name =
		library->start == getauxval(AT_SYSINFO_EHDR) ? "[vdso]" : library->path ?: "";
	long length = library->is_program ? readlink("/proc/self/exe", path, PATH_MAX - 1) : 0;

	if (length > 0)
		name = "";
	else if (*name != '/' && *name != '[' &&
		 (length = syscall(SYS_getcwd, path, PATH_MAX - 1)) > 0)
		path[length - 1] = '/';
	else
		length = 0;

	size_t rest = strnlen(name, PATH_MAX - 1 - (size_t)length);

	*(char *)mempcpy(path + length, name, rest) = '\0';
	return (size_t)length + rest;
}

static void append_mappings(struct profile_writer *writer, struct profile_scratch *scratch,
			    const struct library *library)
{
	struct reader id = library_build_id(library);
	uint32_t id_size = reader_left(&id) <= LONGEST_BUILD_ID ? (uint32_t)reader_left(&id) : 0;
	uint32_t size = sizeof scratch->mapping + id_size +
			put_path(scratch->id_and_path + id_size, library) + 1;

	if (id_size)
		memcpy(scratch->id_and_path, id.at, id_size);
	for (struct segments all = library_segments(library); all.at < all.end; all.at++) {
		if (all.at->p_type != PT_LOAD || !(all.at->p_flags & PF_X))
			continue;
		scratch->mapping = (struct profile_mapping){
			.record = {PROFILE_MAPPING, size},
			.start = library->bias + all.at->p_vaddr,
			.end = library->bias + all.at->p_vaddr + all.at->p_memsz,
			.file_offset = all.at->p_offset,
			.time = (uint64_t)time(NULL),
			.build_id_size = id_size,
		};
		append(writer, &scratch->mapping, size);
	}
}

static size_t library_count(struct profile_writer *writer)
{
	return min_u64(LOAD_ACQUIRE(writer->library_count), MOST_LIBRARIES);
}

/* Whatever has been written about the range is gone, but for the library with this key. */
static void forget_range(struct profile_writer *writer, uint64_t start, uint64_t end, uint64_t key)
{
	for (size_t i = 0; i < library_count(writer); i++) {
		struct written_library *old = &writer->libraries[i];
		uint64_t old_key = LOAD_ACQUIRE(old->key);
		struct PACKED {
			struct profile_mapping head;
			char path;
		} unmapped = {.head.record = {PROFILE_MAPPING, sizeof unmapped}};

		if (!old_key || old_key == key || old->start >= end || old->end <= start)
			continue;
		unmapped.head.start = old->start;
		unmapped.head.end = old->end;
		append(writer, &unmapped, sizeof unmapped);
		STORE_RELEASE(old->key, 0);
	}
}

static uint64_t key_of(const struct library *library)
{
	uint64_t key = library_is_permanent(library) ? library->start : library_identity(library);

	if (!key)
		key = hash_string(hash_word(library->start, library->end), library->path);
	return key ?: 1;
}

static bool is_written(struct profile_writer *writer, uint64_t key)
{
	for (size_t i = 0; i < library_count(writer); i++)
		if (LOAD_ACQUIRE(writer->libraries[i].key) == key)
			return true;
	return false;
}

/* Threads that meet a new library at once each write its mappings, which does no harm. */
static void note_library(struct profile_writer *writer, struct profile_scratch *scratch,
			 const struct library *library, uint64_t key)
{
	forget_range(writer, library->start, library->end, key);
	append_mappings(writer, scratch, library);

	uint64_t index = __atomic_fetch_add(&writer->library_count, 1, __ATOMIC_RELAXED);

	if (index >= MOST_LIBRARIES)
		return;
	writer->libraries[index].start = library->start;
	writer->libraries[index].end = library->end;
	STORE_RELEASE(writer->libraries[index].key, key);
}

/* False if an address may belong to a library that has gone, and so would get a wrong name. */
static OUT_OF_LINE bool note_libraries(struct profile_writer *writer,
				       struct profile_scratch *scratch, void *const *pcs,
				       size_t count, bool may_have_closed_code)
{
	struct library library = {0};
	struct span span = {0};

	for (size_t i = 0; i < count; i++) {
		uint64_t address = (uintptr_t)pcs[i] - (i != 0);

		if (address - library.start < library.end - library.start ||
		    map_find(address, &span))
			continue;
		if (!library_find(address, &library)) {
			if (may_have_closed_code)
				return false;
			library = (struct library){0};
			forget_range(writer, address, address + 1, 0);
			continue;
		}

		uint64_t key = key_of(&library);

		if (is_written(writer, key))
			continue;
		if (may_have_closed_code && !library_is_permanent(&library))
			return false;
		note_library(writer, scratch, &library, key);
	}
	return true;
}

/* Where a record's stack comes from. */
struct stack_source {
	const struct stack_copy *copy;
	const void *ucontext, *caller;
};

/* This and the next share their caller's frame, which may lie on top of an add's. */
static ALWAYS_INLINE bool append_with_stack(struct profile_writer *writer,
					    const struct profile_record *head,
					    struct stack_source from)
{
	struct profile_scratch *scratch = take_scratch(writer);
	size_t first = 0;

	if (!scratch)
		return false;

	void **pcs = scratch->pcs;
	size_t count = (size_t)(from.copy ? walk_copy(pcs, DEEPEST_STACK, &from.copy->registers,
						      from.copy->bytes, from.copy->size)
					  : jitreg_backtrace(pcs, DEEPEST_STACK, from.ucontext));

	while (from.caller && first < count && pcs[first] != from.caller)
		first++;

	bool is_appended = note_libraries(writer, scratch, pcs + first, count - first,
					  from.copy && from.copy->may_have_closed_code);

	if (is_appended) {
		struct profile_record *record = memcpy((uint8_t *)scratch + sizeof scratch->head +
							       first * sizeof *pcs - head->size,
						       head, head->size);

		record->size += (count - first) * sizeof *pcs;
		is_appended = from.copy
				      ? writer_bytes(&writer->copied_samples, record, record->size)
				      : !append(writer, record, record->size);
	}
	give_back(writer, scratch);
	return is_appended;
}

static ALWAYS_INLINE void write_sample(uint32_t thread, uint32_t ticks, struct stack_source from)
{
	struct profile_sample head = {{PROFILE_SAMPLE, sizeof head}, thread, ticks};
	unsigned ticket = reader_enter();
	struct profile_writer *writer = LOAD_ACQUIRE(published);

	if (writer && append_with_stack(writer, &head.record, from))
		__atomic_add_fetch(&writer->ticks, ticks, __ATOMIC_RELAXED);
	reader_leave(ticket);
}

void profile_write_copied_sample(uint32_t thread, uint32_t ticks, const struct stack_copy *copy)
{
	write_sample(thread, ticks, (struct stack_source){.copy = copy});
}

void profile_flush_copied_samples(void)
{
	append(current, current->copied_samples.bytes, current->copied_samples.size);
	current->copied_samples.size = 0;
}

void profile_write_sample(uint32_t thread, uint32_t ticks, const void *ucontext)
{
	write_sample(thread, ticks, (struct stack_source){.ucontext = ucontext});
}

void profile_write_deopt(uint64_t start, uint32_t id, const void *ucontext, const void *caller)
{
	struct profile_deopt head = {{PROFILE_DEOPT, sizeof head}, (uint32_t)gettid(), id, start};
	struct stack_source from = {.ucontext = ucontext, .caller = ucontext ? NULL : caller};
	unsigned ticket = reader_enter();
	struct profile_writer *writer = LOAD_ACQUIRE(published);

	/* A child of _Fork() still has its parent's. */
	if (writer && writer->pid == getpid() &&
	    !((ucontext || caller) && append_with_stack(writer, &head.record, from)))
		append(writer, &head, sizeof head);
	reader_leave(ticket);
}
