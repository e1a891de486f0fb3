#include "tools/formats/perf/header.h"

#include "runtimes/support/parse.h"
#include "tools/support/command.h"
#include "tools/target/elf-facts.h"

#include <sys/stat.h>
#include <unistd.h>

enum { LIMIT_EVENTS = 4096, LIMIT_SECTION = 1 << 26, PIPE_HEADER_SIZE = 16 };
enum { FEATURE_BUILD_ID = 2, FEATURE_ARCH = 6, FEATURE_DIRECTORY = 24, FEATURE_COMPRESSED = 27 };

struct section {
	uint64_t offset, size;
};

struct file_header {
	char magic[8];
	uint64_t size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features[4];
};

/* To free(). NULL if it is not all there, or is past the limit. */
static uint8_t *read_section(int fd, struct section section)
{
	struct stat file;

	if (fstat(fd, &file) != 0 || section.size > min_u64(LIMIT_SECTION, file.st_size) ||
	    section.offset > (uint64_t)file.st_size - section.size)
		return NULL;

	uint8_t *bytes = allocate(section.size + 1, 1);

	if (pread(fd, bytes, section.size, (off_t)section.offset) == (ssize_t)section.size)
		return bytes;
	free(bytes);
	return NULL;
}

/* Each entry is an event's attributes, and then the section of its ids. */
static bool read_events(struct perf_header *header, int fd, const struct file_header *file)
{
	uint64_t size = file->attr_size - sizeof(struct section);
	uint8_t *entries = read_section(fd, file->attrs);
	bool is_whole = entries &&
			file->attr_size >= PERF_ATTR_SIZE_VER0 + sizeof(struct section) &&
			file->attr_size <= file->attrs.size &&
			file->attrs.size / file->attr_size <= LIMIT_EVENTS;
	uint64_t id_bytes = 0;

	for (uint32_t i = 0; is_whole && i < file->attrs.size / file->attr_size; i++) {
		struct perf_event_attr event = {0};
		struct section place;

		memcpy(&event, entries + i * file->attr_size, min_u64(size, sizeof event));
		memcpy(&place, entries + i * file->attr_size + size, sizeof place);
		ARRAY_PUSH(&header->events, event);

		uint8_t *ids = read_section(fd, place);

		is_whole = ids && (id_bytes += place.size) <= LIMIT_SECTION;
		for (uint64_t at = 0; is_whole && at + sizeof(uint64_t) <= place.size;
		     at += sizeof(uint64_t))
			*(uint32_t *)intern_value_of(&header->event_of_id, ids + at,
						     sizeof(uint64_t)) = i;
		free(ids);
	}
	free(entries);
	return is_whole;
}

static void read_build_ids(struct perf_header *header, struct reader in)
{
	enum { HAS_SIZE = 1 << 15, ID_FIELD_SIZE = 24 };
	struct perf_event_header head;

	for (const uint8_t *at; (at = reader_take(&in, sizeof head));) {
		memcpy(&head, at, sizeof head);

		struct reader record = reader_part(&in, head.size - sizeof head);
		const uint8_t *id = reader_take(&record, sizeof(uint32_t))
					    ? reader_take(&record, ID_FIELD_SIZE)
					    : NULL;
		const char *path = id ? take_string(&record) : NULL;

		if (!path)
			return;

		struct perf_build_id *known =
			intern_value_of(&header->build_ids, path, strlen(path));

		memcpy(known->bytes, id, sizeof known->bytes);
		known->size = head.misc & HAS_SIZE
				      ? min_u64(id[sizeof known->bytes], sizeof known->bytes)
				      : sizeof known->bytes;
	}
}

static const struct architecture *architecture_named(struct reader in)
{
	const char *name = reader_take(&in, sizeof(uint32_t)) ? take_string(&in) : NULL;

	return name ? architecture_of_kernel(name) : NULL;
}

/* A table of their sections follows the records, with an entry for each bit that is set. */
static void read_feature(struct perf_header *header, int fd, const struct file_header *file,
			 unsigned feature)
{
	uint64_t index = __builtin_popcountll(file->features[0] & ((UINT64_C(1) << feature) - 1));
	struct section section;

	if (!(file->features[0] >> feature & 1))
		return;

	bool has_entry =
		pread(fd, &section, sizeof section,
		      (off_t)(header->data_end + index * sizeof section)) == sizeof section;
	uint8_t *bytes = has_entry ? read_section(fd, section) : NULL;

	header->is_cut |= !bytes;
	if (bytes && feature == FEATURE_BUILD_ID)
		read_build_ids(header, reader_over(bytes, section.size));
	else if (bytes)
		header->target = architecture_named(reader_over(bytes, section.size));
	free(bytes);
}

int perf_header_read(struct perf_header *header, int fd, const char *path)
{
	struct file_header file = {0};
	struct stat status = {0};
	ssize_t size = pread(fd, &file, sizeof file, 0);

	fstat(fd, &status);
	*header = (struct perf_header){.path = path,
				       .data_start = file.data.offset,
				       .written = status.st_mtime,
				       .owner = status.st_uid,
				       .target = HOST_ARCHITECTURE,
				       .event_of_id.value_size = sizeof(uint32_t),
				       .build_ids.value_size = sizeof(struct perf_build_id)};
	if (file.size == PIPE_HEADER_SIZE)
		return failure("%s was recorded into a pipe, and that form is not read; give perf "
			       "record a file with -o",
			       path);
	if (size != sizeof file)
		return failure("%s is cut short inside its header", path);
	if (file.features[0] >> FEATURE_COMPRESSED & 1)
		return failure("%s has compressed records, which are not read; record without -z",
			       path);
	if (file.features[0] >> FEATURE_DIRECTORY & 1)
		return failure("%s has its records in other files, which are not read; record "
			       "without --threads",
			       path);
	if (file.data.offset > (uint64_t)status.st_size || !read_events(header, fd, &file))
		return failure("the header of %s is damaged or cut short", path);
	/* perf fills in the size at its end. */
	header->is_cut = !file.data.size || file.data.size > status.st_size - file.data.offset;
	header->data_end =
		header->is_cut ? (uint64_t)status.st_size : file.data.offset + file.data.size;
	if (!header->is_cut) {
		read_feature(header, fd, &file, FEATURE_BUILD_ID);
		read_feature(header, fd, &file, FEATURE_ARCH);
	}
	return EXIT_SUCCESS;
}

void perf_header_deinit(struct perf_header *header)
{
	free(header->events.items);
	intern_deinit(&header->event_of_id);
	intern_deinit(&header->build_ids);
}
