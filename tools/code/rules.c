#include "tools/code/rules.h"

#include "dwarfgen/cfi/write.h"
#include "dwarfgen/image/frames.h"
#include "tools/code/chooser.h"
#include "tools/support/command.h"
#include "tools/support/progress.h"
#include "tools/support/text.h"
#include "tools/target/address-space.h"

#include <pthread.h>
#include <unistd.h>

enum { BATCH_SIZE = 256, MOST_THREADS = 8 };

struct worker {
	struct rule_chooser chooser;
	struct mapped_code **list;
	size_t count, *next_index;
	pthread_t thread;
};

int code_write_frames(struct writer *out, const struct architecture *target,
		      const struct jitreg_code *code, struct problem *problem)
{
	out->size = 0;
	cfi_write_common_cie(out, target);

	int result = frames_write(out, target, code, problem);

	if (out->error)
		out_of_memory();
	return result;
}

static void fetch_bytes(const struct code_map *map, struct runtime_code *about)
{
	struct jitreg_code *code = &about->code;
	bool are_of_use = about->entry != ENTRY_JUMP || about->chain == CHAIN_OPTIONAL ||
			  about->inherited_frame_size;

	if (map->space && are_of_use && !code->bytes && !code->eh_frame)
		code->bytes = address_space_copy(map->space, code_start(about), code->size);
}

bool code_map_find_fde(struct code_map *map, struct mapped_code *mapped, uint64_t address,
		       struct cfi_fde *fde)
{
	struct jitreg_code *code = &mapped->about.code;

	if (!mapped->has_rules) {
		struct rule_chooser chooser = {.target = code_map_target(map)};
		struct problem problem;

		fetch_bytes(map, &mapped->about);
		rule_chooser_choose(&chooser, &mapped->about);
		code_write_frames(&chooser.frames, chooser.target, code, &problem);
		free((void *)code->eh_frame);
		code->unwind = JITREG_UNWIND_EH_FRAME;
		code->eh_frame = copy_text(chooser.frames.bytes, chooser.frames.size);
		code->eh_frame_size = chooser.frames.size;
		mapped->has_rules = true;
		rule_chooser_deinit(&chooser);
	}
	return cfi_find_fde(&(struct cfi_section){code->eh_frame, code->eh_frame_size, 0}, 0,
			    code->eh_frame_size, address, fde);
}

/* False once there is no work left. */
static bool choose_for_batch(struct worker *worker)
{
	size_t first = __atomic_fetch_add(worker->next_index, BATCH_SIZE, __ATOMIC_RELAXED);

	for (size_t i = first; i < min_u64(first + BATCH_SIZE, worker->count); i++)
		rule_chooser_choose(&worker->chooser, &worker->list[i]->about);
	return first + BATCH_SIZE < worker->count;
}

static void *help(void *worker)
{
	while (choose_for_batch(worker))
		continue;
	return NULL;
}

static void warn_of_refusals(const struct worker *workers, size_t count)
{
	const struct rule_chooser *example = NULL;
	size_t total = 0;

	for (size_t i = 0; i < count; i++) {
		total += workers[i].chooser.refused_count;
		if (workers[i].chooser.refused_count)
			example = &workers[i].chooser;
	}
	if (example)
		warning("left out the damaged unwind information of %zu function%s, such "
			"as " SHORT_NAME ": %s",
			total, plural(total), example->refused_name, example->refusal.text);
}

size_t code_map_choose_rules(struct code_map *map, struct mapped_code **list, size_t count)
{
	struct worker workers[MOST_THREADS];
	size_t wanted = min_u64(sysconf(_SC_NPROCESSORS_ONLN), MOST_THREADS);
	size_t started = 1, next_index = 0, gap_count = 0;

	for (size_t i = 0; map->space && i < count; i++)
		fetch_bytes(map, &list[i]->about);
	for (size_t i = 0; i < MOST_THREADS; i++)
		workers[i] = (struct worker){
			{.target = code_map_target(map)}, list, count, .next_index = &next_index};
	while (started < wanted &&
	       pthread_create(&workers[started].thread, NULL, help, &workers[started]) == 0)
		started++;
	while (choose_for_batch(&workers[0]))
		progress("Finding", "unwind rules", __atomic_load_n(&next_index, __ATOMIC_RELAXED),
			 count);
	for (size_t i = 0; i < started; i++) {
		if (i)
			pthread_join(workers[i].thread, NULL);
		gap_count += workers[i].chooser.gap_count;
		rule_chooser_deinit(&workers[i].chooser);
	}
	warn_of_refusals(workers, started);
	return gap_count;
}
