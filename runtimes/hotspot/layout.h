/* Where HotSpot keeps things, from the tables that it exports for its own debugging tools.
 *
 * The JVM agent links this, the code cache and the frames, so they never exit or print. */
#ifndef RUNTIMES_HOTSPOT_LAYOUT_H
#define RUNTIMES_HOTSPOT_LAYOUT_H

#include "dwarfgen/base/memory.h"

#define ABSENT UINT64_MAX

/* Offsets of fields, addresses of static fields, sizes of types and constants, or ABSENT. */
struct hotspot_layout {
	uint64_t major_version, release;
	uint64_t flags, flag_count, flag_size, flag_name, flag_value, flag_origin;

	uint64_t code_low, code_high, heaps, array_length, array_items;
	uint64_t heap_memory, heap_segments, segment_shift, space_low, space_high;
	uint64_t block_header_size, block_is_used;

	uint64_t blob_name, frame_size, frame_complete;
	uint64_t code_begin, code_end, code_offset, data_offset;
	uint64_t verified_entry, verified_offset, osr_entry, stub_offset, exception_offset, tier;
	uint64_t compiled_method, compile_id, original_pc;
	uint64_t deopt_handler, deopt_offset, handle_deopt_handler, handle_deopt_offset;
	uint64_t sites_offset, dependencies_offset, scopes, scopes_offset, metadata_offset;
	uint64_t immutable_data, immutable_size, mutable_data, mutable_size, relocation_size;
	uint64_t site_size, site_pc, site_scope;

	uint64_t interpreter, queue_buffer, queue_end;
	uint64_t codelet_size, codelet_description, codelet_bytecode, codelet_header_size;
	uint64_t call_stub_return, sender_slot, call_wrapper_slot, wrapper_anchor;

	uint64_t const_method, access_flags, const_method_size, const_method_words, code_size;
	uint64_t method_flags, has_lines, name_index, constants;
	uint64_t pool_size, pool_length, pool_holder, source_index, byte_array_items;
	uint64_t class_name, class_super, class_constants, class_fields, class_field_stream;
	uint64_t symbol_length, symbol_body;

	uint64_t thread_list, list_length, list_threads;
	uint64_t stack_base, stack_size, thread_object, anchor, anchor_sp, anchor_pc, anchor_fp;
	uint64_t unpacking, unpacked_count;
	uint64_t thread_class, string_class, object_class;
	uint64_t oop_base, oop_shift, class_base, class_shift;
};

struct hotspot {
	struct memory *memory;
	struct hotspot_layout layout;
};

enum hotspot_use {
	HOTSPOT_FOR_CODE = 1, /* The code cache, the interpreter and the identity of methods. */
	HOTSPOT_FOR_STACKS,   /* Also names, lines, inlined calls and threads. */
};

/* The address of a symbol that the JVM exports, or 0. */
typedef uint64_t hotspot_symbol_finder(void *context, const char *name);

/* Fills in vm->layout. Returns NULL, or the name of something that this JVM does not export. */
const char *hotspot_read_layout(struct hotspot *vm, enum hotspot_use use,
				hotspot_symbol_finder *find, void *context);

/* One of the JVM's -XX options that is on or off. */
struct hotspot_option {
	const char *name;
	bool is_on, is_default;
};

/* Fills in those options that this JVM has. */
void hotspot_read_options(const struct hotspot *vm, struct hotspot_option *options, size_t count);

/* False if the text cannot be read, or does not fit with its zero byte. */
bool hotspot_read_text(const struct hotspot *vm, uint64_t address, char *text, size_t size);

/* What cannot be read counts as 0, which no check takes for a pointer or a size. */
static inline uint64_t peek(const struct hotspot *vm, uint64_t address, size_t size)
{
	uint64_t value;

	memory_unsigned(vm->memory, address, size, &value);
	return value;
}

static inline uint64_t peek_word(const struct hotspot *vm, uint64_t address)
{
	return peek(vm, address, sizeof(uint64_t));
}

/* Sign-extended, so that it can be added to an address. */
static inline uint64_t peek_int(const struct hotspot *vm, uint64_t address)
{
	return (uint64_t)(int32_t)peek(vm, address, sizeof(int32_t));
}

static inline uint16_t peek_u16(const struct hotspot *vm, uint64_t address)
{
	return (uint16_t)peek(vm, address, sizeof(uint16_t));
}

static inline uint8_t peek_u8(const struct hotspot *vm, uint64_t address)
{
	return (uint8_t)peek(vm, address, sizeof(uint8_t));
}

#endif
