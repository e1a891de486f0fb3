#include "tools/commands/record/logged-code.h"

#include "dwarfgen/base/clock.h"
#include "tools/support/command.h"

#include <sys/stat.h>
#include <unistd.h>

/* It spends at most a quarter of its time on them. */
enum { REST_FOR_EACH_READ = 3 };

static uint64_t total_size(const struct runtime_files *files)
{
	uint64_t size = 0;
	struct stat status;

	for (size_t i = 0; i < files->list.count; i++)
		size += fstat(files->list.items[i].fd, &status) == 0 ? (uint64_t)status.st_size : 0;
	return size;
}

bool logged_code_update(struct logged_code *logged, const struct address_space *space)
{
	bool has_files = logged->files.list.count;
	uint64_t size = total_size(&logged->files);
	uint64_t began = read_clock(CLOCK_MONOTONIC);

	if (!logged->is_wanted || (has_files && size == logged->size))
		return true;
	if (began < logged->next_read)
		return !has_files;
	for (size_t i = 0; i < logged->files.list.count; i++)
		lseek(logged->files.list.items[i].fd, 0, SEEK_SET);
	code_map_clear(&logged->map);
	/* What there is to say of them has been said the first time. */
	mute_messages(logged->rest);
	runtime_files_load(&logged->map, &logged->files,
			   &(struct load_options){space, .finds_files = !has_files});
	mute_messages(false);
	logged->size = size;
	logged->rest = max_u64(REST_FOR_EACH_READ * (read_clock(CLOCK_MONOTONIC) - began),
			       logged->files.list.count
				       ? 1
				       : min_u64(2 * logged->rest + 10 * MILLISECOND, SECOND));
	logged->next_read = read_clock(CLOCK_MONOTONIC) + logged->rest;
	return true;
}

void logged_code_deinit(struct logged_code *logged)
{
	code_map_deinit(&logged->map);
	runtime_files_deinit(&logged->files);
	*logged = (struct logged_code){0};
}
