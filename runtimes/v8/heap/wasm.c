#include "runtimes/v8/heap/wasm.h"

#include "runtimes/v8/heap/positions.h"

enum {
	CODE_MODULE = 0,
	CODE_START = 8,
	/* These count from the size of the instructions. */
	CODE_RELOCATIONS_SIZE = 4,
	CODE_POSITIONS_SIZE = 8,
	CODE_INLINING_SIZE = 12,

	MODULE_OBJECT_MANAGED = 24,
	MANAGED_DESTRUCTOR = 8,
	DESTRUCTOR_POINTER = 24,
	NATIVE_MODULE_WORDS = 80,
	INSTANCE_WORDS = 48,
	LARGEST_CODE = 256 << 20,
	MOST_FUNCTIONS = 1 << 20,
};

void wasm_init(struct wasm *wasm)
{
	*wasm = (struct wasm){.modules.value_size = sizeof(struct wasm_module)};
}

void wasm_deinit(struct wasm *wasm)
{
	for (uint32_t i = 0; i < intern_count(&wasm->modules); i++)
		wasm_names_deinit(&wasm_module(wasm, i)->names);
	intern_deinit(&wasm->modules);
}

/* Fills in all but code->module, if the WasmCode at object is the module's and has the address. */
static bool read_code(const struct heap *heap, uint64_t module, uint64_t object, uint64_t address,
		      struct wasm_code *code)
{
	static const char *const tiers[] = {NULL, "Liftoff", "TurboFan", NULL};
	const struct wasm_code_layout *layout = &heap->layout.release->wasm;

	if (!is_aligned_address(object) || heap_word(heap, object + CODE_MODULE) != module)
		return false;
	code->address = object;
	code->start = heap_word(heap, object + CODE_START);
	code->size = heap_u32(heap, object + layout->size);
	if (address - code->start >= code->size || code->size > LARGEST_CODE)
		return false;

	uint64_t flags = heap_unsigned(heap, object + layout->flags, 1);
	bool is_function = !(flags & ((1 << layout->kind_bits) - 1));

	code->function = is_function ? (int32_t)heap_u32(heap, object + layout->index) : -1;
	code->tier = tiers[flags >> layout->kind_bits & 3];
	return true;
}

/* Freeing a WasmCode overwrites its first words. */
bool wasm_recall(struct wasm *wasm, struct heap *heap, uint64_t address, struct wasm_code *code)
{
	for (size_t i = 0; i < min_u64(wasm->found, RECENT_WASM_CODE); i++) {
		const struct wasm_code *recent = &wasm->recent[i];

		if (address - recent->start >= recent->size)
			continue;

		const struct wasm_module *module = wasm_module(wasm, recent->module);

		code->module = recent->module;
		if (read_code(heap, module->address, recent->address, address, code) &&
		    heap_word(heap, module->bytes_holder) == module->bytes &&
		    heap_word(heap, module->bytes_holder + WORD) == module->size)
			return true;
	}
	return false;
}

/* Takes node for the root of a std::map from starts to code. */
static bool search_tree(const struct heap *heap, uint64_t module, uint64_t node, uint64_t address,
			struct wasm_code *code)
{
	enum { COLOR, PARENT, LEFT, RIGHT, KEY, VALUE, NODE_WORDS, DEEPEST = 48 };
	uint64_t words[NODE_WORDS], nearest = 0;

	for (int depth = 0; depth < DEEPEST && is_aligned_address(node) &&
			    memory_read(heap->memory, node, words, sizeof words) &&
			    heap_word(heap, words[VALUE] + CODE_MODULE) == module;
	     depth++) {
		if (words[KEY] <= address)
			nearest = words[VALUE];
		node = words[words[KEY] <= address ? RIGHT : LEFT];
	}
	return read_code(heap, module, nearest, address, code);
}

/* Takes begin and end for those of a std::vector, where new code waits to be sorted. */
static bool search_vector(const struct heap *heap, uint64_t module, uint64_t begin, uint64_t end,
			  uint64_t address, struct wasm_code *code)
{
	if (!is_aligned_address(begin) || !is_aligned_address(end) ||
	    (end - begin) / WORD > MOST_FUNCTIONS)
		return false;
	for (; begin < end; begin += WORD) {
		uint64_t object = heap_word(heap, begin);

		if (heap_word(heap, object + CODE_MODULE) != module)
			return false;
		if (read_code(heap, module, object, address, code))
			return true;
	}
	return false;
}

/* The first field of an object that has one of two types. */
static struct object find_field(struct heap *heap, struct object holder, int32_t type,
				int32_t other_type)
{
	uint64_t map = heap_word(heap, holder.address) - 1;
	uint64_t words = heap_unsigned(heap, map + MAP_SIZE_IN_WORDS, 1);

	for (uint64_t i = 1; holder.address && i < min_u64(words, INSTANCE_WORDS); i++) {
		struct object field = object_at(heap, holder.address + i * WORD);

		if (field.type == type || field.type == other_type)
			return field;
	}
	return (struct object){.type = NO_OBJECT};
}

/* From V8 12 on, a frame holds an instance's data, which leads to the instance itself. */
static struct object find_module_object(struct heap *heap, uint64_t instance)
{
	int32_t module_type = heap->layout.types.wasm_module;
	struct object found = find_field(heap, object_of(heap, instance), module_type,
					 heap->layout.types.wasm_instance);

	return found.type == module_type ? found
					 : find_field(heap, found, module_type, module_type);
}

/* One member points at the address and size of the module's own bytes. */
static uint32_t remember_module(struct wasm *wasm, struct heap *heap, const struct script *script,
				uint64_t address, const uint64_t *members)
{
	struct wasm_module module = {.address = address, .script = script};

	for (size_t i = 0; i < NATIVE_MODULE_WORDS && !module.bytes; i++) {
		uint64_t bytes = is_aligned_address(members[i]) ? heap_word(heap, members[i]) : 0;

		if (bytes && heap_word(heap, bytes) == WASM_HEADER) {
			module.bytes_holder = members[i];
			module.bytes = bytes;
			module.size = heap_word(heap, members[i] + WORD);
		}
	}

	uint64_t key[] = {address, module.bytes, module.size, (uintptr_t)script};
	uint32_t number = intern(&wasm->modules, key, sizeof key);

	if (!wasm_module(wasm, number)->address)
		*wasm_module(wasm, number) = module;
	return number;
}

bool wasm_search(struct wasm *wasm, struct heap *heap, struct scripts *scripts, uint64_t instance,
		 uint64_t address, struct wasm_code *code)
{
	struct object object = find_module_object(heap, instance);

	if (!object.address)
		return false;

	uint64_t managed = object_at(heap, object.address + MODULE_OBJECT_MANAGED).address;
	uint64_t destructor = heap_word(heap, managed + MANAGED_DESTRUCTOR);
	uint64_t module = heap_word(heap, heap_word(heap, destructor + DESTRUCTOR_POINTER));
	uint64_t members[NATIVE_MODULE_WORDS];
	bool is_found = false;

	if (!is_aligned_address(module) ||
	    !memory_read(heap->memory, module, members, sizeof members))
		return false;
	for (size_t i = 0; i < NATIVE_MODULE_WORDS && !is_found; i++)
		is_found = search_tree(heap, module, members[i], address, code);
	for (size_t i = 0; i + 1 < NATIVE_MODULE_WORDS && !is_found; i++)
		is_found = search_vector(heap, module, members[i], members[i + 1], address, code);
	if (!is_found)
		return false;

	int32_t script_type = heap->layout.types.script;
	struct object script = find_field(heap, object, script_type, script_type);

	code->module =
		remember_module(wasm, heap, scripts_find(scripts, heap, script), module, members);
	wasm->recent[wasm->found++ % RECENT_WASM_CODE] = *code;
	return true;
}

/* The metadata has the table of traps, the relocations, the positions and the inlined calls. */
size_t wasm_functions_at(struct heap *heap, const struct wasm_code *code, uint64_t address,
			 int32_t *functions, size_t room)
{
	struct PACKED inlined_call {
		int32_t function;
		uint8_t is_tail_call;
		uint64_t position;
	} call = {0};
	const struct wasm_code_layout *layout = &heap->layout.release->wasm;
	uint64_t sizes = code->address + layout->size;
	uint64_t positions = heap_word(heap, code->address + layout->metadata) +
			     heap_u32(heap, code->address + layout->trap_table_size) +
			     heap_u32(heap, sizes + CODE_RELOCATIONS_SIZE);
	uint64_t positions_size = heap_u32(heap, sizes + CODE_POSITIONS_SIZE);
	uint64_t call_count =
		layout->has_inlining ? heap_u32(heap, sizes + CODE_INLINING_SIZE) / sizeof call : 0;
	struct byte_stream table;
	size_t count = 0;

	stream_open(&table, heap->memory, positions,
		    call_count ? min_u64(positions_size, 1 << 24) : 0);

	int32_t inlining = position_find(heap, &table, (int64_t)(address - code->start)).inlining;

	for (size_t depth = 0; inlining != NOT_INLINED; depth++) {
		bool was_replaced = call.is_tail_call;

		if (depth + 1 >= room || (uint64_t)inlining >= call_count ||
		    !memory_read(heap->memory, positions + positions_size + inlining * sizeof call,
				 &call, sizeof call)) {
			count = 0;
			break;
		}
		if (!was_replaced)
			functions[count++] = call.function;
		inlining = position_unpack(call.position).inlining;
	}
	functions[count] = code->function;
	return count + 1;
}
