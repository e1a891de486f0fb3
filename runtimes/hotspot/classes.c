#include "runtimes/hotspot/classes.h"

#include "runtimes/hotspot/numbers.h"
#include "runtimes/support/allocate.h"

enum { MOST_FIELDS = 256 }; /* More than the classes that are asked about have. */

char *hotspot_symbol_text(const struct hotspot *vm, uint64_t symbol)
{
	size_t size = symbol ? peek_u16(vm, symbol + vm->layout.symbol_length) : 0;

	if (!size)
		return NULL;

	char *text = allocate(size + 1, 1);

	/* The JVM's form of UTF-8 has no zero byte. */
	if (memory_read(vm->memory, symbol + vm->layout.symbol_body, text, size) &&
	    strlen(text) == size)
		return text;
	free(text);
	return NULL;
}

static bool symbol_is(const struct hotspot *vm, uint64_t symbol, const char *wanted)
{
	char *text = hotspot_symbol_text(vm, symbol);
	bool is_equal = text && !strcmp(text, wanted);

	free(text);
	return is_equal;
}

uint64_t hotspot_pool_symbol(const struct hotspot *vm, uint64_t pool, uint32_t index)
{
	if (!index || index >= peek(vm, pool + vm->layout.pool_length, sizeof(int)))
		return 0;
	return peek_word(vm, pool + vm->layout.pool_size + index * sizeof pool);
}

bool hotspot_class_is(const struct hotspot *vm, uint64_t class, const char *path)
{
	return symbol_is(vm, peek_word(vm, class + vm->layout.class_name), path);
}

/* In HotSpot 17, each field is a record of a fixed size. */
static uint32_t offset_in_records(const struct hotspot *vm, uint64_t class, uint64_t pool,
				  const char *name)
{
	enum { IS_INJECTED = 0x400, TAG_BITS = 2 };
	struct PACKED {
		uint16_t flags, name, signature, first_value;
		uint32_t tagged_offset;
	} field;
	uint64_t array = peek_word(vm, class + vm->layout.class_fields);
	uint64_t count = peek_int(vm, array) * sizeof(uint16_t) / sizeof field;

	for (uint64_t i = 0; i < min_u64(count, MOST_FIELDS); i++)
		if (memory_read(vm->memory, array + vm->layout.byte_array_items + i * sizeof field,
				&field, sizeof field) &&
		    !(field.flags & IS_INJECTED) &&
		    symbol_is(vm, hotspot_pool_symbol(vm, pool, field.name), name))
			return field.tagged_offset >> TAG_BITS;
	return 0;
}

static uint32_t offset_in_stream(const struct hotspot *vm, uint64_t class, uint64_t pool,
				 const char *name)
{
	/* Flags that add a number: a first value, a generic signature and a contention group. */
	enum { OPTIONAL_PARTS = 1 << 0 | 1 << 2 | 1 << 4 };
	uint64_t array = peek_word(vm, class + vm->layout.class_field_stream);
	struct byte_stream in;

	stream_open(&in, vm->memory, array + vm->layout.byte_array_items, peek_int(vm, array));

	uint64_t declared = min_u64(stream_unsigned(&in, vm), MOST_FIELDS);

	stream_unsigned(&in, vm); /* The number of those that the JVM adds, which come last. */
	while (declared-- && !in.failed) {
		uint32_t name_index = stream_unsigned(&in, vm);

		stream_unsigned(&in, vm); /* Its signature. */

		uint32_t offset = stream_unsigned(&in, vm);

		if (symbol_is(vm, hotspot_pool_symbol(vm, pool, name_index), name))
			return offset;
		stream_unsigned(&in, vm); /* Its access flags. */
		for (int left = __builtin_popcount(stream_unsigned(&in, vm) & OPTIONAL_PARTS);
		     left--;)
			stream_unsigned(&in, vm);
	}
	return 0;
}

uint32_t hotspot_field_offset(const struct hotspot *vm, uint64_t class, const char *name)
{
	uint64_t pool = peek_word(vm, class + vm->layout.class_constants);

	return vm->layout.class_field_stream != ABSENT ? offset_in_stream(vm, class, pool, name)
						       : offset_in_records(vm, class, pool, name);
}
