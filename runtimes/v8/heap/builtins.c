#include "runtimes/v8/heap/builtins.h"

#include "runtimes/support/parse.h"

enum {
	FEWEST_BUILTINS = 1500,
	MOST_BUILTINS = 8192,
	LARGEST_SIZE = 16 << 20,
	CODE_ALIGNMENT = 64,
	PLACES_HEADER = 24, /* Three hashes. */
	COPY_ALIGNMENT = 256 << 10,
	LONGEST_NAME = 128,
};

/* V8's BuiltinMetadata. */
struct name_record {
	uint64_t name;
	uint32_t kind, padding;
	uint8_t bytecode, operand_scale, rest[6];
};

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(((const struct builtin *)a)->offset, ((const struct builtin *)b)->offset);
}

/* Whether the first records of a table fit some code: a trap instruction follows each builtin. */
static bool describes_code(const struct heap *heap, uint64_t places, uint64_t code)
{
	enum { TRAP = 0xcc, SAMPLES = 4 };
	uint64_t record = places + PLACES_HEADER, end = 0;

	for (int i = 0; i < SAMPLES; i++, record += heap->layout.release->builtin_record_size) {
		uint64_t offset = heap_u32(heap, record), size = heap_u32(heap, record + 4);

		if (!size || offset - end > (i ? CODE_ALIGNMENT : 0) ||
		    heap_unsigned(heap, code + offset + size, 1) != TRAP)
			return false;
		end = offset + size + 1;
	}
	return true;
}

/* The builtins must fill their area, with nothing between them but some padding. */
static bool read_places(struct builtins *builtins, const struct heap *heap, uint32_t count)
{
	size_t record_size = heap->layout.release->builtin_record_size;
	uint8_t *records = allocate(count, record_size);
	bool fits = memory_read(heap->memory, builtins->places + PLACES_HEADER, records,
				count * record_size);
	uint64_t end = 0;

	builtins->list.count = 0;
	for (uint32_t i = 0; i < count; i++)
		ARRAY_PUSH(&builtins->list,
			   (struct builtin){.offset = load_u32(records + i * record_size),
					    .size = load_u32(records + i * record_size + 4),
					    .number = i});
	free(records);
	ARRAY_SORT(&builtins->list, compare_offsets);
	builtins->indexes = reallocate(builtins->indexes, count, sizeof *builtins->indexes);
	for (uint32_t i = 0; i < count; i++) {
		const struct builtin *builtin = &builtins->list.items[i];

		fits &= builtin->offset >= end && builtin->offset <= end + CODE_ALIGNMENT;
		end = (uint64_t)builtin->offset + builtin->size + 1;
		builtins->indexes[builtin->number] = i;
	}
	builtins->size = end;
	return fits && end <= LARGEST_SIZE;
}

static bool is_name_record(const struct name_record *record)
{
	enum { MOST_KINDS = 16 };

	return record->name >= TARGET_PAGE && !(record->name >> 47) && record->kind < MOST_KINDS &&
	       !record->padding;
}

static bool read_name(const struct heap *heap, uint64_t address, char name[LONGEST_NAME])
{
	return memory_read(heap->memory, address, name, LONGEST_NAME) &&
	       memchr(name, '\0', LONGEST_NAME);
}

static bool ends_with(const char *text, const char *suffix)
{
	size_t size = strlen(text), suffix_size = strlen(suffix);

	return size >= suffix_size && !strcmp(text + size - suffix_size, suffix);
}

static bool has_suffix(const struct heap *heap, const struct name_record *record,
		       const char *suffix)
{
	char name[LONGEST_NAME];

	return read_name(heap, record->name, name) && ends_with(name, suffix);
}

/* How many records follow each other from an address on, forwards or backwards. */
static uint32_t count_records(const struct heap *heap, uint64_t address, int64_t stride)
{
	struct name_record record;
	uint32_t count = 0;

	while (count < MOST_BUILTINS &&
	       memory_read(heap->memory, address + count * stride, &record, sizeof record) &&
	       is_name_record(&record))
		count++;
	return count;
}

/* The number of builtins, if the table of names has a record at the address. It starts with the
 * deoptimizer's entry, and ends with the handlers for the widest operands. */
static uint32_t measure_names(struct builtins *builtins, const struct heap *heap, uint64_t address)
{
	const int64_t stride = sizeof(struct name_record);
	uint32_t before = count_records(heap, address, -stride);
	uint32_t count = before ? before - 1 + count_records(heap, address, stride) : 0;
	uint64_t first = address - (before - 1) * stride;
	struct name_record record;

	for (; count >= FEWEST_BUILTINS; first += stride, count--)
		if (memory_read(heap->memory, first, &record, sizeof record) && record.kind &&
		    has_suffix(heap, &record, "DeoptimizationEntry_Eager"))
			break;
	builtins->names = first;
	for (; count >= FEWEST_BUILTINS; count--)
		if (memory_read(heap->memory, first + (count - 1) * stride, &record,
				sizeof record) &&
		    has_suffix(heap, &record, "ExtraWideHandler"))
			return count;
	return 0;
}

/* The table is among the constants, or in a position-independent binary before the variables. It
 * is so long that a few probes hit it. */
static uint32_t find_names(struct builtins *builtins, const struct heap *heap)
{
	enum { STRIDE = 32 << 10, MOST_PROBES = 1024 };

	for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
		uint64_t middle = probe % 2 ? builtins->places : heap->layout.data_anchor;
		uint64_t address = outward(middle & -(uint64_t)TARGET_PAGE, probe / 2, STRIDE);

		for (size_t skip = 0; skip < sizeof(struct name_record); skip += WORD) {
			uint32_t count = measure_names(builtins, heap, address + skip + 1024);

			if (count)
				return count;
		}
	}
	return 0;
}

/* Four variables side by side give the address and size of the code, and those of its table. */
static bool find_variables(struct builtins *builtins, const struct heap *heap)
{
	enum { MOST_PAGES = 128, REACH = 4, WORDS = TARGET_PAGE / WORD };
	const uint64_t anchor = heap->layout.bss_anchor;

	for (unsigned page = 0; page < MOST_PAGES; page++) {
		uint64_t start = outward(anchor & -(uint64_t)TARGET_PAGE, page, TARGET_PAGE);
		uint64_t words[WORDS];

		if (!memory_read(heap->memory, start, words, sizeof words))
			continue;
		for (int i = 0; i < WORDS; i++) {
			/* The code comes before the constants, and those before the variables. */
			if (!words[i] || words[i] % CODE_ALIGNMENT || anchor - words[i] > INT32_MAX)
				continue;
			for (int k = i - REACH; k <= i + REACH; k++) {
				uint64_t places = heap_word(heap, start + (int64_t)k * WORD);

				if (places > words[i] && places < anchor &&
				    describes_code(heap, places, words[i])) {
					builtins->start = words[i];
					builtins->places = places;
					return true;
				}
			}
		}
	}
	return false;
}

enum builtins_search builtins_find(struct builtins *builtins, const struct heap *heap)
{
	if (!find_variables(builtins, heap))
		return BUILTINS_NOT_YET;

	uint32_t count = find_names(builtins, heap);

	if (count && read_places(builtins, heap, count) &&
	    memory_read(heap->memory, builtins->start, builtins->first_bytes,
			sizeof builtins->first_bytes))
		return BUILTINS_FOUND;
	builtins_deinit(builtins);
	return BUILTINS_UNREADABLE;
}

void builtins_deinit(struct builtins *builtins)
{
	for (size_t i = 0; i < builtins->list.count; i++)
		free(builtins->list.items[i].name);
	free(builtins->list.items);
	free(builtins->indexes);
	free(builtins->copies.items);
	*builtins = (struct builtins){0};
}

void builtins_begin_pause(struct builtins *builtins)
{
	for (size_t i = 0; i < builtins->copies.count; i++)
		builtins->copies.items[i].is_checked = false;
}

static enum builtin_role role_of(const char *name, const struct name_record *record,
				 const struct release *release)
{
	static const struct {
		const char *prefix;
		enum builtin_role role;
	} roles[] = {
		{"InterpreterEntryTrampoline", BUILTIN_INTERPRETER},
		{"InterpreterEnterAt", BUILTIN_CONTINUES_FRAME},
		{"BaselineOrInterpreterEnterAt", BUILTIN_CONTINUES_FRAME},
		{"BaselineLeaveFrame", BUILTIN_CONTINUES_FRAME},
		{"JSEntryTrampoline", BUILTIN_STUB},
		{"JSEntry", BUILTIN_CALLED_BY_NATIVE},
		{"JSConstructEntryTrampoline", BUILTIN_STUB},
		{"JSConstructEntry", BUILTIN_CALLED_BY_NATIVE},
		{"JSRunMicrotasksEntry", BUILTIN_CALLED_BY_NATIVE},
		{"DeoptimizationEntry", BUILTIN_DEOPTIMIZER},
	};

	for (size_t i = 0; i < COUNT_OF(roles); i++)
		if (after_prefix(name, roles[i].prefix))
			return roles[i].role;
	if (record->kind <= release->last_callable_kind)
		return BUILTIN_CALLABLE;
	return record->operand_scale && ends_with(name, "Handler") ? BUILTIN_HANDLER : BUILTIN_STUB;
}

static const struct builtin *described(const struct builtins *builtins, const struct heap *heap,
				       struct builtin *builtin)
{
	enum { SHORT_STORES = 16 }; /* These bytecodes share the handler of the last. */
	struct name_record record;
	char name[LONGEST_NAME];

	if (builtin->name ||
	    !memory_read(heap->memory, builtins->names + builtin->number * sizeof record, &record,
			 sizeof record) ||
	    !read_name(heap, record.name, name))
		return builtin;
	builtin->name = copy_string(name);
	builtin->role = role_of(name, &record, heap->layout.release);
	builtin->first_bytecode = builtin->last_bytecode = record.bytecode;
	builtin->follows_prefix = record.operand_scale > 1;
	if (!strcmp(name, "ShortStarHandler"))
		builtin->first_bytecode -= SHORT_STORES - 1;
	return builtin;
}

static bool is_copy(const struct builtins *builtins, const struct heap *heap, uint64_t start)
{
	uint8_t bytes[sizeof builtins->first_bytes];

	return memory_read(heap->memory, start, bytes, sizeof bytes) &&
	       !memcmp(bytes, builtins->first_bytes, sizeof bytes);
}

/* A worker's copy goes when the worker ends. */
static uint64_t start_around(struct builtins *builtins, const struct heap *heap, uint64_t address)
{
	if (address - builtins->start < builtins->size)
		return builtins->start;
	for (size_t i = 0; i < builtins->copies.count; i++) {
		struct builtins_copy *copy = &builtins->copies.items[i];

		if (address - copy->start >= builtins->size)
			continue;
		copy->is_checked = copy->is_checked || is_copy(builtins, heap, copy->start);
		if (copy->is_checked)
			return copy->start;
		builtins->copies.items[i--] = builtins->copies.items[--builtins->copies.count];
	}
	return 0;
}

const struct builtin *builtin_at(struct builtins *builtins, const struct heap *heap,
				 uint64_t address, uint64_t *start)
{
	uint64_t base = start_around(builtins, heap, address);
	size_t after = base ? ARRAY_COUNT_BELOW(&builtins->list, .offset, address - base + 1) : 0;

	if (!after)
		return NULL;

	struct builtin *builtin = &builtins->list.items[after - 1];

	*start = base + builtin->offset;
	return address - *start <= builtin->size ? described(builtins, heap, builtin) : NULL;
}

bool builtins_find_copy(struct builtins *builtins, const struct heap *heap, uint64_t address)
{
	enum { MOST_COPIES = 1024 };

	if (start_around(builtins, heap, address))
		return true;
	for (uint64_t start = address & -(uint64_t)COPY_ALIGNMENT; address - start < builtins->size;
	     start -= COPY_ALIGNMENT) {
		if (!is_copy(builtins, heap, start))
			continue;
		if (builtins->copies.count == MOST_COPIES)
			builtins->copies.count = 0;
		ARRAY_PUSH(&builtins->copies, (struct builtins_copy){start, true});
		return true;
	}
	return false;
}

const struct builtin *builtin_numbered(struct builtins *builtins, const struct heap *heap,
				       int32_t number)
{
	if (number < 0 || (size_t)number >= builtins->list.count)
		return NULL;
	return described(builtins, heap, &builtins->list.items[builtins->indexes[number]]);
}
