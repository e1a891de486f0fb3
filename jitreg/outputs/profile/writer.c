#include "jitreg/outputs/profile/writer.h"

#include "jitreg/store/map.h"
#include "jitreg/walk/loaded-objects.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

static struct profile_scratch *take_scratch(struct profile_writer *writer)
{
	for (uint64_t busy = LOAD(writer->busy_scratches); ~busy;) {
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

/* One that holds in any folder. path has PATH_MAX bytes. Returns its length. */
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
		stream_append(&writer->stream, &scratch->mapping, size);
	}
}

static size_t library_count(struct profile_writer *writer)
{
	return min_u64(LOAD(writer->library_count), PROFILE_MOST_LIBRARIES);
}

/* Whatever has been written about the range is gone, but for the library with this key. */
static void forget_range(struct profile_writer *writer, uint64_t start, uint64_t end, uint64_t key)
{
	for (size_t i = 0; i < library_count(writer); i++) {
		struct written_library *old = &writer->libraries[i];
		uint64_t old_key = LOAD(old->key);
		struct PACKED {
			struct profile_mapping head;
			char path;
		} unmapped = {.head.record = {PROFILE_MAPPING, sizeof unmapped}};

		if (!old_key || old_key == key || old->start >= end || old->end <= start)
			continue;
		unmapped.head.start = old->start;
		unmapped.head.end = old->end;
		stream_append(&writer->stream, &unmapped, sizeof unmapped);
		STORE(old->key, 0);
	}
}

static uint64_t key_of(const struct library *library)
{
	uint64_t key = library_is_permanent(library) ? library->start : library_identity(library);

	if (!key)
		key = hash_string(hash_word(library->start, library->end), library->path);
	return key ?: 1;
}

/* Threads that meet a new library at once each write its mappings, which does no harm. */
static void note_library(struct profile_writer *writer, struct profile_scratch *scratch,
			 const struct library *library)
{
	uint64_t key = key_of(library);

	for (size_t i = 0; i < library_count(writer); i++)
		if (LOAD(writer->libraries[i].key) == key)
			return;
	forget_range(writer, library->start, library->end, key);
	append_mappings(writer, scratch, library);

	uint64_t index = __atomic_fetch_add(&writer->library_count, 1, __ATOMIC_RELAXED);

	if (index >= PROFILE_MOST_LIBRARIES)
		return;
	writer->libraries[index].start = library->start;
	writer->libraries[index].end = library->end;
	STORE(writer->libraries[index].key, key);
}

static void note_libraries(struct profile_writer *writer, struct profile_scratch *scratch,
			   void *const *pcs, size_t count)
{
	struct library library = {0};
	struct span span = {0};

	for (size_t i = 0; i < count; i++) {
		uint64_t address = (uintptr_t)pcs[i] - (i != 0);

		if (address - library.start < library.end - library.start ||
		    map_find(address, &span))
			continue;
		if (library_find(address, &library)) {
			note_library(writer, scratch, &library);
		} else {
			library = (struct library){0};
			forget_range(writer, address, address + 1, 0);
		}
	}
}

static bool append_with_stack(struct profile_writer *writer, struct profile_record *head,
			      const void *ucontext, const void *caller)
{
	struct profile_scratch *scratch = take_scratch(writer);
	size_t head_size = head->size, first = 0;

	if (!scratch)
		return false;

	size_t count = (size_t)jitreg_backtrace(scratch->pcs, PROFILE_DEEPEST_STACK, ucontext);

	while (!ucontext && first < count && scratch->pcs[first] != caller)
		first++;
	note_libraries(writer, scratch, scratch->pcs + first, count - first);
	head->size += (count - first) * sizeof *scratch->pcs;

	uint8_t *record = (uint8_t *)scratch + sizeof scratch->head + first * sizeof *scratch->pcs -
			  head_size;
	bool is_written =
		stream_append(&writer->stream, memcpy(record, head, head_size), head->size);

	give_back(writer, scratch);
	return is_written;
}

bool profile_append_sample(struct profile_writer *writer, uint32_t thread, uint32_t ticks,
			   const void *ucontext)
{
	struct profile_sample head = {{PROFILE_SAMPLE, sizeof head}, thread, ticks};

	return append_with_stack(writer, &head.record, ucontext, NULL);
}

bool profile_append_deopt(struct profile_writer *writer, uint64_t start, uint32_t id,
			  const void *ucontext, const void *caller)
{
	struct profile_deopt head = {
		{PROFILE_DEOPT, sizeof head}, (uint32_t)syscall(SYS_gettid), id, start};

	/* A deopt counts even if there is no room for its stack. */
	return append_with_stack(writer, &head.record, ucontext, caller) ||
	       stream_append(&writer->stream, &head, sizeof head);
}
