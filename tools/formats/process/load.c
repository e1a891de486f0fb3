#include "tools/formats/process/load.h"

#include "tools/code/complete.h"
#include "tools/code/history.h"
#include "tools/support/command.h"

struct loading {
	const struct load_options *options;
	struct stdio_buffers unwritten;
	struct code_history own, inherited;
	/* The logs of writers that have ended count only if there is no process, and no other log.
	 */
	struct code_history ended;
	bool has_live_log;
	int taken_count;
};

/* False if it is of no use. */
static bool judge(const struct loading *loading, const struct runtime_file *file,
		  const struct code_history *history)
{
	const struct load_options *options = loading->options;

	if (options->space && history->has_ended) {
		if (options->tells_of_files || !options->finds_files)
			note("left out %s: its writer has ended, and its code is gone", file->path);
		return false;
	}
	if (options->space && !process_has_code_of(options->space, &history->map)) {
		if (options->finds_files) {
			refuse_found_file(file->path, "its addresses are those of another process");
			return false;
		}
		warning("%s has none of the addresses in %s", options->space->name, file->path);
	}
	if (file->is_empty && !history->map.count)
		return false;
	if (options->tells_of_files)
		note("took %s, %s%s", file->path, file_kind_name(file->kind),
		     file->is_inherited ? " from before the fork" : "");
	return true;
}

static int add_file(struct loading *loading, const struct runtime_file *file, bool is_alone)
{
	struct code_history history = {
		is_alone, .child = file->is_inherited ? loading->options->space : NULL};
	struct event_sink sink = code_history_sink(&history);
	int status = read_events(file->fd, file->kind, file->path, &loading->unwritten, &sink);

	code_history_finish(&history);
	if (status == EXIT_SUCCESS && judge(loading, file, &history)) {
		loading->taken_count++;
		loading->has_live_log |= file->kind == FILE_LOG && !history.has_ended;
		code_history_join(history.has_ended    ? &loading->ended
				  : file->is_inherited ? &loading->inherited
						       : &loading->own,
				  &history);
	}
	code_history_deinit(&history);
	return status;
}

/* A jitdump is buffered, so it is the most likely to be behind. A log has the most to tell. */
static int add_files(struct loading *loading, const struct runtime_files *files)
{
	static const enum file_kind order[] = {FILE_JITDUMP, FILE_PERF_MAP, FILE_LOG};

	for (size_t k = 0; k < COUNT_OF(order); k++) {
		for (size_t i = 0; i < files->list.count; i++) {
			const struct runtime_file *file = &files->list.items[i];

			if (file->kind == order[k] &&
			    add_file(loading, file, files->list.count == 1) != EXIT_SUCCESS &&
			    !loading->options->finds_files)
				return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}

static void take_map(struct code_map *map, struct loading *loading)
{
	struct mapped_code **inherited = code_map_list(&loading->inherited.map);
	const struct address_space *space = loading->options->space;

	if (!loading->has_live_log)
		code_history_join(&loading->own, &loading->ended);
	code_map_deinit(map);
	*map = loading->own.map;
	loading->own.map = (struct code_map){0};
	for (struct mapped_code **code = inherited; *code; code++)
		code_map_fill(map, &(*code)->about);
	free(inherited);
	map->space = space;
	/* Some writers always say x86-64. */
	if (space && space->architecture)
		map->target = space->architecture;
	code_map_complete(map);
}

int runtime_files_load(struct code_map *map, struct runtime_files *files,
		       const struct load_options *options)
{
	struct loading loading = {.options = options};

	if (options->space)
		stdio_buffers_find(&loading.unwritten, options->space);
	if (options->finds_files)
		process_files_find(files, options->space, &loading.unwritten);

	int status = add_files(&loading, files);

	if (status == EXIT_SUCCESS)
		take_map(map, &loading);
	code_history_deinit(&loading.own);
	code_history_deinit(&loading.inherited);
	code_history_deinit(&loading.ended);
	stdio_buffers_deinit(&loading.unwritten);
	return status == EXIT_SUCCESS ? loading.taken_count : -1;
}

void process_code_load(struct code_map *map, const struct address_space *space)
{
	struct runtime_files files = {0};

	runtime_files_load(map, &files, &(struct load_options){space, .finds_files = true});
	runtime_files_deinit(&files);
}
