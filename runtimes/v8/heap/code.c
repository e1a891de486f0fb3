#include "runtimes/v8/heap/code.h"

#include "dwarfgen/base/hash.h"

enum {
	ALIGNMENT = 32,
	LARGEST_CODE = 8 << 20,
	STREAM_CODE = 8,
	CODE_STREAM = 32,
	KIND_MASK = 15,
};

/* The Code that describes the instructions at start, or 0. Since V8 11 they are an object of their
 * own, and the two point at each other. */
static uint64_t find_object(struct heap *heap, uint64_t start)
{
	const struct layout *layout = &heap->layout;
	struct object holder = object_of(heap, start - layout->release->code_header + 1);

	if (layout->types.instruction_stream < 0)
		return address_if(holder, layout->types.code);
	if (holder.type != layout->types.instruction_stream)
		return 0;

	uint64_t code =
		address_if(object_at(heap, holder.address + STREAM_CODE), layout->types.code);

	return code && object_at(heap, code + CODE_STREAM).address == holder.address ? code : 0;
}

static bool read_code(struct heap *heap, uint64_t start, struct heap_code *code)
{
	const struct layout *layout = &heap->layout;
	const struct release *release = layout->release;
	uint64_t object = find_object(heap, start);

	if (!object)
		return false;

	int32_t kind = (int32_t)(heap_u32(heap, object + release->code_flags) & KIND_MASK);

	*code = (struct heap_code){
		.start = start,
		.size = heap_u32(heap, object + release->code_size),
		.object = object,
		.data = heap_word(heap, object + release->code_data),
		.positions = heap_word(heap, object + release->code_positions),
		.kind = kind == release->regexp_kind	   ? CODE_REGEXP
			: kind == release->regexp_kind - 1 ? CODE_INTERPRETER
							   : CODE_WRAPPER,
	};
	if (kind >= layout->baseline_kind && kind <= layout->baseline_kind + CODE_TURBOFAN)
		code->kind = kind - layout->baseline_kind;
	return code->size <= LARGEST_CODE;
}

static uint64_t *hint_for(struct code_hints *hints, uint64_t address)
{
	return &hints->starts[hash_word(0, address / ALIGNMENT) % CODE_HINTS];
}

/* Code is laid down in order, so what takes the place of freed code overwrites its header first. */
bool code_recall(struct code_hints *hints, struct heap *heap, uint64_t address,
		 struct heap_code *code)
{
	uint64_t start = *hint_for(hints, address);

	return start && address - start < LARGEST_CODE && read_code(heap, start, code) &&
	       address - start < code->size;
}

bool code_search(struct code_hints *hints, struct heap *heap, uint64_t address, uint64_t lowest,
		 struct heap_code *code)
{
	uint64_t header = heap->layout.release->code_header, first_word;

	for (uint64_t start = address & -(uint64_t)ALIGNMENT;
	     start >= lowest + header && address - start < LARGEST_CODE &&
	     memory_u64(heap->memory, start - header, &first_word);
	     start -= ALIGNMENT) {
		if (!is_aligned_address(first_word & ~UINT64_C(1)) || !read_code(heap, start, code))
			continue;
		*hint_for(hints, address) = start;
		return address - start < code->size;
	}
	return false;
}
