/* The reader of HotSpot's memory.
 *
 * The input is a header, and then pieces of memory in order of address. A real JVM is too large for
 * a seed, so the target also makes seeds: with $JITREG_SEED, it reads a stopped JVM's memory from
 * its standard input, and writes its input to that file with just the pieces that were read. */
#include "tests/fuzz/fuzz.h"

#include "runtimes/hotspot/reader.h"

#include <unistd.h>

enum { SYMBOLS = 24, THREADS = 4, GENERAL_REGISTERS = 16, PIECE_SIZE = 64, MOST_FRAMES = 256 };

struct PACKED header {
	struct PACKED {
		char name[56];
		uint64_t address;
	} symbols[SYMBOLS];
	struct PACKED {
		uint64_t values[GENERAL_REGISTERS], pc; /* By DWARF number. */
	} threads[THREADS];
};

struct PACKED piece {
	uint64_t address;
	uint8_t bytes[PIECE_SIZE];
};

static const struct header *header;
static const struct piece *pieces;
static size_t piece_count;
static ARRAY(struct piece) recorded;

static const struct piece *record_piece(uint64_t address)
{
	size_t place = ARRAY_COUNT_BELOW(&recorded, .address, address);
	struct piece piece = {.address = address};

	if (pread(STDIN_FILENO, piece.bytes, PIECE_SIZE, (off_t)address) != PIECE_SIZE)
		return NULL;
	ARRAY_RESERVE(&recorded, 1);
	memmove(recorded.items + place + 1, recorded.items + place,
		(recorded.count++ - place) * sizeof piece);
	recorded.items[place] = piece;
	pieces = recorded.items;
	piece_count = recorded.count;
	return &pieces[place];
}

static bool read_pieces(struct memory *memory, uint64_t address, void *to, size_t size)
{
	(void)memory;
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t offset = (address + done) % PIECE_SIZE, start = address + done - offset;
		size_t place = COUNT_BELOW(pieces, piece_count, .address, start);
		const struct piece *piece = place < piece_count && pieces[place].address == start
						    ? &pieces[place]
						    : NULL;

		if (!piece && !(recorded.items && (piece = record_piece(start))))
			return false;
		part = min_u64(size - done, PIECE_SIZE - offset);
		memcpy((char *)to + done, piece->bytes + offset, part);
	}
	return true;
}

static bool find_symbol(struct runtime_target *target, const char *name, bool also_local,
			struct runtime_symbol *symbol)
{
	(void)target, (void)also_local;
	for (size_t i = 0; i < SYMBOLS; i++) {
		*symbol = (struct runtime_symbol){name, header->symbols[i].address, 0};
		if (!strncmp(header->symbols[i].name, name, sizeof header->symbols[i].name))
			return true;
	}
	return false;
}

static void list_symbols(struct runtime_target *target, uint64_t in_module, const char *prefix,
			 void (*visit)(void *context, const struct runtime_symbol *symbol),
			 void *context)
{
	struct runtime_symbol symbol;

	(void)in_module;
	if (find_symbol(target, prefix, true, &symbol))
		visit(context, &symbol);
}

static bool next_region(struct runtime_target *target, uint64_t address,
			struct runtime_region *region)
{
	(void)target;
	*region = (struct runtime_region){.start = address, .end = address + 1};
	return true;
}

/* With no walker of native frames, each run of them is passed by the JVM's own record. */
static void walk(struct runtime *jvm, struct runtime_thread *thread, struct runtime_calls *calls)
{
	struct runtime_frame frame = {.registers = thread->registers};

	for (int left = MOST_FRAMES; left--;) {
		struct runtime_frame caller = {.registers = frame.registers};
		bool is_owned = hotspot_reader.owns(jvm, thread, &frame);

		caller.registers.is_stopped = false;
		if (is_owned)
			hotspot_reader.calls(jvm, thread, &frame, calls);
		if (!is_owned || hotspot_reader.step(jvm, thread, &frame, &caller)) {
			caller = (struct runtime_frame){0};
			if (!hotspot_reader.resume(jvm, thread, &frame, &caller))
				break;
		}
		frame = caller;
	}
	hotspot_reader.thread_name(jvm, thread, calls->texts);
}

static bool has_lines(struct runtime *jvm, struct intern_table *texts)
{
	struct runtime_calls calls = {.texts = texts};
	bool has_line = false;

	hotspot_reader.begin_pause(jvm);
	for (size_t i = 0; i < THREADS; i++) {
		struct runtime_thread thread = {
			.registers = {.pc = header->threads[i].pc, .is_stopped = true}};

		for (unsigned column = 0; column < GENERAL_REGISTERS; column++)
			registers_set(&thread.registers, column, header->threads[i].values[column]);
		walk(jvm, &thread, &calls);
	}
	for (size_t i = 0; i < calls.list.count; i++) {
		struct runtime_call *call = &calls.list.items[i];

		hotspot_reader.complete(jvm, call, texts);
		REQUIRE(call->name && (call->file || !call->line) && call->line <= UINT16_MAX);
		has_line |= call->line != 0;
	}
	REQUIRE(!calls.list.count || !calls.list.items[calls.list.count - 1].is_inlined);
	free(calls.list.items);
	return has_line;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most) __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

/* Damages a few pieces where they lie. To move bytes would only make the rest unreadable. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
	enum { MOST_DAMAGED = 32 };

	if (size < sizeof(struct header) + sizeof(struct piece))
		return LLVMFuzzerMutate(data, size, most);

	struct header *start = (struct header *)data;
	struct piece *all = (struct piece *)(start + 1);
	size_t count = (size - sizeof *start) / sizeof *all;

	if (rand_r(&seed) % 4 == 0)
		LLVMFuzzerMutate((uint8_t *)start->threads, sizeof *start->threads,
				 sizeof *start->threads);
	for (int left = rand_r(&seed) % MOST_DAMAGED; left--;)
		LLVMFuzzerMutate(all[rand_r(&seed) % count].bytes, PIECE_SIZE, PIECE_SIZE);
	return size;
}

static void write_seed(const char *path)
{
	FILE *file = fopen(path, "wb");

	REQUIRE(file && fwrite(header, sizeof *header, 1, file) == 1 &&
		fwrite(pieces, sizeof *pieces, piece_count, file) == piece_count && !fclose(file));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct memory memory = {read_pieces};
	struct runtime_target target = {.memory = &memory,
					.architecture = &architecture_x86_64,
					.find_symbol = find_symbol,
					.list_symbols = list_symbols,
					.next_region = next_region};
	const char *seed = getenv("JITREG_SEED");
	struct intern_table texts = {0};
	struct problem problem = {"no JVM"};

	if (size < sizeof *header)
		return 0;
	header = (const struct header *)data;
	pieces = (const struct piece *)(header + 1);
	piece_count = (size - sizeof *header) / sizeof *pieces;
	if (seed)
		ARRAY_RESERVE(&recorded, 1);

	struct runtime *jvm = hotspot_reader.detect(&target, &problem);

	if (jvm) {
		bool first = has_lines(jvm, &texts);

		REQUIRE(has_lines(jvm, &texts) == first); /* Now with what it has kept. */
		fuzz_verdict(first ? "accepted" : "no lines");
		hotspot_reader.destroy(jvm);
	} else {
		fuzz_verdict(problem.text);
	}
	intern_deinit(&texts);
	if (seed)
		write_seed(seed);
	return 0;
}
