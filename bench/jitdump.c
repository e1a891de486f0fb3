/* Times the jitdump output, as what it adds to jitreg_add(), beside a write(2) for each record.
 * The peer is given the very same records ready-made, so it pays for no encoding. */
#include "dwarfgen/formats/jitdump.h"
#include "bench/chain.h"
#include "bench/workload.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { RUNS = 5, MOST_POSITIONS = 200 };

static const struct shape {
	uint32_t count, size, position_count;
} shapes[] = {{10000, 120, 0}, {100000, 120, 0}, {10000, 1000, 30}, {2000, 8000, MOST_POSITIONS}},
  *shape;

static double add_all(const char *arena)
{
	struct jitreg_position positions[MOST_POSITIONS];
	char name[32] = "function_";
	double start = now_ns();

	for (uint32_t i = 0; i < shape->position_count; i++)
		positions[i] = (struct jitreg_position){.offset = 30 * i, .line = 10 + i};
	for (uint32_t i = 0; i < shape->count; i++) {
		struct jitreg_code code = describe(arena + (size_t)i * shape->size, name, 10);

		for (int digit = 0; digit < 5; digit++)
			name[9 + digit] = (char)('a' + (i >> 4 * digit & 15));
		code.size = shape->size;
		code.positions = positions;
		code.position_count = shape->position_count;
		must(jitreg_add(&code));
	}
	return (now_ns() - start) / shape->count;
}

static char *make_code(void)
{
	size_t words = (size_t)shape->count * shape->size / sizeof(uint32_t);
	uint32_t *code = (uint32_t *)map_links(words * sizeof *code / LINK_SLOT + 1);

	for (size_t i = 0; i < words; i++)
		code[i] = random_below(UINT32_MAX);
	return (char *)code;
}

static double write_each_record(const char *dump_path)
{
	int in = open(dump_path, O_RDONLY), out = open("peer.dump", O_WRONLY | O_CREAT, 0600);
	struct stat status;

	if (in < 0 || out < 0 || fstat(in, &status))
		abort();

	const char *at = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, in, 0);
	double start = now_ns();
	uint32_t size;

	for (at += sizeof(struct jitdump_header); (size = ((struct jitdump_record *)at)->size);
	     at += size)
		if (write(out, at, size) != size)
			abort();
	start = now_ns() - start;
	unlink("peer.dump");
	return start / shape->count;
}

static void run_plain(double *figures)
{
	figures[0] = add_all(make_code());
}

static void run_dumping(double *figures)
{
	char path[32];

	snprintf(path, sizeof path, "jit-%d.dump", getpid());
	must(jitreg_enable(JITREG_OUTPUT_JITDUMP));
	figures[0] = add_all(make_code());
	figures[1] = write_each_record(path);
	unlink(path);
}

int main(void)
{
	unsetenv("JITREG_DIR");
	printf("%-36s %10s %16s %7s\n", "For each function", "jitreg", "a write a record", "ratio");
	for (shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
		double plain[FIGURES], dumping[FIGURES];

		fflush(stdout);
		least_in_children(run_plain, RUNS, plain);
		least_in_children(run_dumping, RUNS, dumping);
		printf("%6u of %4u bytes, %3u positions  %7.0f ns %13.0f ns %6.1fx\n", shape->count,
		       shape->size, shape->position_count, dumping[0] - plain[0], dumping[1],
		       dumping[1] / (dumping[0] - plain[0]));
	}
	return 0;
}
