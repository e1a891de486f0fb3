/* Times JITREG_OUTPUT_UNWINDER beside one __register_frame for each function, with the unwinder
 * that is linked or preloaded. */
#include "bench/chain.h"

#include <dlfcn.h>
#include <vector>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern "C" void __register_frame(const void *);
extern "C" void __deregister_frame(const void *);
/* NOLINTEND(bugprone-reserved-identifier) */

enum { ADD, FIRST_THROW, THROW, REMOVE };
enum { DEPTH = 10, THROWS = 20, REMOVALS = 1000 };

/* With libgcc 12 the peer's first throw is quadratic. */
enum { PEER_LIMIT = 30000 };

struct __attribute__((packed)) eh_frame {
	uint32_t cie_length = 16, cie_id = 0;
#if defined(__x86_64__)
	uint8_t cie[12] = {1, 0, 1, 0x78, 16, 0x0c, 7, 16, 0x90, 1, 0x83, 2};
#else
	uint8_t cie[12] = {1, 0, 1, 0x78, 30, 0x0c, 31, 16, 0x9e, 2};
#endif
	uint32_t fde_length = 20, cie_distance = 24;
	const void *start = nullptr;
	uint64_t size = sizeof link_code;
	uint32_t terminator = 0;
};

static bool is_llvm, is_peer, is_shuffled;
static uint32_t count;

static const void *handle_of(const eh_frame &frame)
{
	return (const char *)&frame + (is_llvm ? offsetof(eh_frame, fde_length) : 0);
}

static void throw_one(void *const *)
{
	throw 1;
}

static double time_throws(void *const *chain, int throws)
{
	double start = now_ns();

	for (int i = 0; i < throws; i++) {
		try {
			((link_function *)chain[0])(chain + 1);
		} catch (int) {
		}
	}
	return (now_ns() - start) / throws;
}

static void run(double *figures)
{
	std::vector<eh_frame> frames(count);
	char *arena = map_links(count);
	uint32_t *order = numbers(count, is_shuffled);
	uint32_t *picks = numbers(count, 1);
	void *chain[DEPTH + 1];

	for (int i = 0; i < DEPTH; i++)
		chain[i] = write_link(arena + (size_t)picks[i] * LINK_SLOT);
	chain[DEPTH] = (void *)throw_one;
	time_throws(chain + DEPTH, 1);
	if (!is_peer && jitreg_enable(JITREG_OUTPUT_UNWINDER))
		abort();

	double start = now_ns();

	for (uint32_t i = 0; i < count; i++) {
		const char *code = arena + (size_t)order[i] * LINK_SLOT;

		frames[order[i]].start = code;
		if (is_peer)
			__register_frame(handle_of(frames[order[i]]));
		else
			add_link(code);
	}
	figures[ADD] = (now_ns() - start) / count;
	figures[FIRST_THROW] = time_throws(chain, 1);
	figures[THROW] = time_throws(chain, THROWS);
	start = now_ns();
	for (int i = 0; i < REMOVALS; i++) {
		if (is_peer)
			__deregister_frame(handle_of(frames[picks[i]]));
		else if (jitreg_remove(arena + (size_t)picks[i] * LINK_SLOT))
			abort();
	}
	figures[REMOVE] = (now_ns() - start) / REMOVALS;
	free(order);
	free(picks);
}

static void print_row()
{
	double ours[FIGURES];
	double theirs[FIGURES];
	bool has_peer = is_llvm || count <= PEER_LIMIT;

	is_peer = false;
	least_in_children(run, 3, ours);
	is_peer = true;
	if (has_peer)
		least_in_children(run, 3, theirs);
	printf("%7u %-9s", count, is_shuffled ? "shuffled" : "in order");
	for (int i = 0; i < FIGURES; i++) {
		printf(" %9.2f", ours[i] / 1000);
		if (has_peer)
			printf(" %7.2fx", theirs[i] / ours[i]);
		else
			printf(" %8s", "");
	}
	printf("\n");
}

int main()
{
	is_llvm = dlsym(RTLD_DEFAULT, "__unw_add_dynamic_fde");
	printf("%s: microseconds, and times as fast as __register_frame for each function\n",
	       is_llvm ? "LLVM's libunwind" : "libgcc");
	printf("%-17s %18s %18s %18s %18s\n", "functions", "add", "first throw", "later throw",
	       "remove");
	for (uint32_t size : {1000, 10000, 100000}) {
		for (bool shuffled : {false, true}) {
			count = size;
			is_shuffled = shuffled;
			print_row();
		}
	}
	return 0;
}
