/* node's memory: the search for V8's tables, and walks through a damaged stack and heap. */
#include "tests/fuzz/v8-heap.h"

#include "dwarfgen/base/hash.h"
#include "runtimes/v8/heap/reader.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_FRAMES = 100, SEARCHED_BLOCK = 128 << 10 };

struct captured {
	struct runtime_target target;
	struct memory memory;
	struct capture_header header;
	struct intern_table chunks; /* From an address to a pointer at its bytes. */
	struct intern_table blocks; /* Those that have a chunk. */
};

static bool read_memory(struct memory *memory, uint64_t address, void *to, size_t size)
{
	struct captured *captured =
		(struct captured *)((char *)memory - offsetof(struct captured, memory));

	/* The search for a table would take most of the time. */
	uint32_t block = (uint32_t)(address / SEARCHED_BLOCK);

	if (address + size < address ||
	    (size == SEARCHED_BLOCK &&
	     intern_find(&captured->blocks, &block, sizeof block) == NOT_INTERNED))
		return false;
	memset(to, 0, size);
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t offset = (address + done) % CHUNK_SIZE, start = address + done - offset;
		uint32_t number = intern_find(&captured->chunks, &start, sizeof start);

		part = min_u64(size - done, CHUNK_SIZE - offset);
		if (number != NOT_INTERNED)
			memcpy((char *)to + done,
			       *(const uint8_t **)intern_value(&captured->chunks, number) + offset,
			       part);
		else if (size <= LONGEST_CAPTURED_READ && !captured->header.has_no_holes)
			return false;
	}
	return true;
}

static bool find_symbol(struct runtime_target *target, const char *name, bool also_local,
			struct runtime_symbol *symbol)
{
	const struct capture_header *header = &((struct captured *)target)->header;
	uint64_t hash = hash_string(0, name);

	(void)also_local;
	for (size_t i = 0; i < CAPTURED_SYMBOLS; i++) {
		if (header->symbols[i].name_hash == hash) {
			*symbol = (struct runtime_symbol){"", header->symbols[i].address, 4};
			return true;
		}
	}
	return false;
}

static bool next_region(struct runtime_target *target, uint64_t address,
			struct runtime_region *region)
{
	const struct capture_header *header = &((struct captured *)target)->header;

	for (size_t i = 0; i < CAPTURED_REGIONS; i++) {
		if (address >= header->regions[i].start && address < header->regions[i].end) {
			*region = (struct runtime_region){
				header->regions[i].start, header->regions[i].end,
				header->regions[i].is_file ? "node" : NULL, true, true};
			return true;
		}
	}
	return false;
}

static void walk(struct runtime *runtime, const struct captured_registers *start,
		 struct runtime_calls *calls)
{
	struct runtime_frame frame = {.registers = {.pc = start->pc,
						    .known = start->known,
						    .is_stopped = start->is_stopped}};
	struct runtime_thread thread = {0};

	memcpy(frame.registers.values, start->values, sizeof start->values);
	for (int i = 0; i < MOST_FRAMES && v8_reader.owns(runtime, &thread, &frame); i++) {
		struct runtime_frame caller = {frame.registers, {0}};

		caller.registers.is_stopped = false;
		v8_reader.calls(runtime, &thread, &frame, calls);
		if (v8_reader.step(runtime, &thread, &frame, &caller))
			return;
		frame = caller;
	}
	v8_reader.resume(runtime, &thread, &frame, &(struct runtime_frame){0});
}

/* Returns whether some call has a name and a line. */
static bool walk_all(struct runtime *runtime, const struct capture_header *header, bool reads_text)
{
	struct intern_table texts = {0};
	struct runtime_calls calls = {.texts = &texts, .wants_arguments = true};
	uint64_t read_script = 0;
	size_t size;

	v8_reader.begin_pause(runtime);
	for (size_t i = 0; i < CAPTURED_STARTS; i++)
		walk(runtime, &header->starts[i], &calls);
	for (size_t i = 0; i < calls.list.count; i++) {
		struct runtime_call *call = &calls.list.items[i];

		v8_reader.complete(runtime, call, &texts);
		REQUIRE(call->line || !call->column);
		if (call->name && call->line && !read_script) {
			read_script = call->script;
			free(reads_text ? v8_reader.script_text(runtime, call->script, &size)
					: NULL);
		}
	}
	free(calls.list.items);
	intern_deinit(&texts);
	return read_script;
}

static uint64_t next_random(uint64_t *state)
{
	*state = hash_word(*state, HASH_MULTIPLIER + 1);
	return *state >> 8;
}

/* Most of an input is tables that are only copied. So this damages mostly the heap, word by word,
 * and often with another of its words, which makes cycles and objects of the wrong type. */
static void damage(uint8_t *data, size_t size, uint64_t state)
{
	const size_t header_size = sizeof(struct capture_header), word = sizeof(uint64_t);

	if (size < header_size + sizeof(struct chunk))
		return;

	size_t heap = min_u64(header_size + load_u32(data) * sizeof(struct chunk), size - word);

	for (uint64_t left = 1 + next_random(&state) % 16; left; left--) {
		uint64_t area = next_random(&state) % 64, choice = next_random(&state);
		size_t start = area < 2 ? 0 : heap, end = area ? size : header_size;
		uint8_t *at = data + start + next_random(&state) % ((end - start) / word) * word;
		uint64_t other =
			load_u64(data + heap + next_random(&state) % ((size - heap) / word) * word);
		uint64_t changes[] = {
			other,
			other - 1,
			load_u64(at) ^ UINT64_C(1) << choice / 8 % 64,
			load_u64(at) ^ (choice / 64 & UINT8_MAX) << choice / 8 % 8 * 8,
			load_u64(at) | UINT64_C(0xffffff) << 32,
		};

		store_u64(at, changes[choice % COUNT_OF(changes)]);
	}
}

/* Finding the layout costs as much as many walks. So each input is also damaged in many further
 * ways, and walked again as if the process had run on. */
static void walk_damaged(struct runtime *runtime, const struct capture_header *header,
			 uint8_t *data, const uint8_t *original, size_t size)
{
	enum { ROUNDS = 200, ROUNDS_TO_REPAIR = 4 };
	uint64_t seed = hash_bytes(0, data, size);

	for (unsigned round = 0; round < ROUNDS; round++) {
		if (round % ROUNDS_TO_REPAIR == 0)
			memcpy(data, original, size);
		damage(data, size, seed + round);
		walk_all(runtime, header, false);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *original, size_t size)
{
	struct captured captured = {
		.target = {&captured.memory, &architecture_x86_64, find_symbol, NULL, next_region},
		.memory.read = read_memory,
		.chunks.value_size = sizeof original,
	};
	struct problem problem = {"refused"};

	if (size < sizeof captured.header)
		return 0;

	uint8_t *data = copy_array(original, size, 1);

	memcpy(&captured.header, data, sizeof captured.header);
	for (size_t at = sizeof captured.header; at + sizeof(struct chunk) <= size;
	     at += sizeof(struct chunk)) {
		uint32_t block = (uint32_t)(load_u64(data + at) / SEARCHED_BLOCK);

		intern(&captured.blocks, &block, sizeof block);
		*(const uint8_t **)intern_value_of(&captured.chunks, data + at, sizeof(uint64_t)) =
			data + at + offsetof(struct chunk, bytes);
	}

	struct runtime *runtime = v8_reader.detect(&captured.target, &problem);

	if (runtime) {
		bool is_named = walk_all(runtime, &captured.header, true);

		/* What is remembered must not change the answer. */
		REQUIRE(walk_all(runtime, &captured.header, true) || !is_named);
		walk_damaged(runtime, &captured.header, data, original, size);
		v8_reader.destroy(runtime);
		fuzz_verdict(is_named ? "accepted" : "no frames");
	} else {
		fuzz_verdict(problem.text);
	}
	free(data);
	intern_deinit(&captured.chunks);
	intern_deinit(&captured.blocks);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
__attribute__((visibility("default"))) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
								      size_t room, unsigned seed)
{
	(void)room;
	damage(data, size, seed);
	return size;
}
