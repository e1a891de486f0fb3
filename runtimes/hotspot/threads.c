#include "runtimes/hotspot/threads.h"

enum { MOST_THREADS = 1 << 17 };

static void read_threads(const struct hotspot *vm, struct java_threads *threads)
{
	const struct hotspot_layout *at = &vm->layout;
	uint64_t list = peek_word(vm, at->thread_list);
	uint64_t items = peek_word(vm, list + at->list_threads);
	uint64_t count = min_u64(peek_int(vm, list + at->list_length), MOST_THREADS);

	threads->list.count = 0;
	threads->is_current = true;
	for (uint64_t i = 0, thread; i < count && (thread = peek_word(vm, items + i * sizeof i));
	     i++) {
		uint64_t end = peek_word(vm, thread + at->stack_base);

		ARRAY_PUSH(&threads->list,
			   (struct java_thread){thread,
						end - peek_word(vm, thread + at->stack_size), end});
	}
	ARRAY_SORT_BY(&threads->list, stack_end);
}

uint64_t hotspot_find_thread(const struct hotspot *vm, struct java_threads *threads,
			     uint64_t stack_pointer)
{
	if (!threads->is_current)
		read_threads(vm, threads);

	size_t place = ARRAY_COUNT_BELOW(&threads->list, .stack_end, stack_pointer);

	if (place == threads->list.count || threads->list.items[place].stack_start > stack_pointer)
		return 0;
	return threads->list.items[place].address;
}
