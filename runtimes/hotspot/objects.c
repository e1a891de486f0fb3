#include "runtimes/hotspot/objects.h"

#include "dwarfgen/base/utf8.h"
#include "runtimes/hotspot/classes.h"
#include "runtimes/hotspot/names.h"
#include "runtimes/support/allocate.h"

enum { LONGEST_NAME = 256, DEEPEST_CLASS = 64, LARGEST_SHIFT = 16, COMPACT_CLASS_SHIFT = 42 };

void hotspot_find_name_fields(const struct hotspot *vm, struct object_format *format)
{
	uint64_t string = peek_word(vm, vm->layout.string_class);

	format->thread_name =
		hotspot_field_offset(vm, peek_word(vm, vm->layout.thread_class), "name");
	format->string_bytes = hotspot_field_offset(vm, string, "value");
	format->string_coder = hotspot_field_offset(vm, string, "coder");
}

static uint64_t widen(const struct hotspot *vm, uint64_t narrow, uint64_t base, uint64_t shift)
{
	return narrow ? peek_word(vm, base) +
				(narrow << min_u64(peek_int(vm, shift), LARGEST_SHIFT))
		      : 0;
}

static uint64_t reference_at(const struct hotspot *vm, const struct object_format *format,
			     uint64_t address)
{
	if (!format->has_narrow_references)
		return peek_word(vm, address);
	return widen(vm, peek(vm, address, sizeof(uint32_t)), vm->layout.oop_base,
		     vm->layout.oop_shift);
}

static uint64_t class_of(const struct hotspot *vm, const struct object_format *format,
			 uint64_t object)
{
	if (!format->has_narrow_classes)
		return peek_word(vm, object + vm->layout.object_class);
	return widen(vm,
		     format->has_compact_headers
			     ? peek_word(vm, object) >> COMPACT_CLASS_SHIFT
			     : peek(vm, object + vm->layout.object_class, sizeof(uint32_t)),
		     vm->layout.class_base, vm->layout.class_shift);
}

/* The collector may be moving objects, so each must prove to be what its reference says. */
static bool is_instance(const struct hotspot *vm, const struct object_format *format,
			uint64_t object, uint64_t known_class)
{
	uint64_t class = class_of(vm, format, object);

	for (int left = DEEPEST_CLASS; class && left--;
	     class = peek_word(vm, class + vm->layout.class_super))
		if (class == peek_word(vm, known_class))
			return true;
	return false;
}

static char *string_text(const struct hotspot *vm, const struct object_format *format,
			 uint64_t string)
{
	uint64_t array = reference_at(vm, format, string + format->string_bytes);
	size_t unit_size = peek_u8(vm, string + format->string_coder) ? 2 : 1;
	uint64_t class_size = format->has_compact_headers ? 0 : format->has_narrow_classes ? 4 : 8;
	uint64_t length = array + vm->layout.object_class + class_size;
	/* The versions that can have compact headers do not align an array's items to a word. */
	uint64_t items = vm->layout.immutable_data != ABSENT
				 ? length + sizeof(int)
				 : align_up(length + sizeof(int), sizeof(uint64_t));
	size_t count = min_u64(peek_int(vm, length) / unit_size, LONGEST_NAME);
	uint8_t bytes[2 * LONGEST_NAME];
	char text[3 * LONGEST_NAME];
	char *end = text;

	if (!count || !hotspot_class_is(vm, class_of(vm, format, array), "[B") ||
	    !memory_read(vm->memory, items, bytes, count * unit_size))
		return NULL;
	for (const uint8_t *at = bytes; count--; at += unit_size) {
		uint32_t unit = unit_size == 2 ? at[0] | at[1] << 8 : at[0];

		end = encode_utf8(end, unit ?: REPLACEMENT_CHARACTER);
	}
	return java_text(text, (size_t)(end - text));
}

char *hotspot_thread_name(const struct hotspot *vm, const struct object_format *format,
			  uint64_t thread)
{
	const struct hotspot_layout *at = &vm->layout;
	uint64_t object = peek_word(vm, peek_word(vm, thread + at->thread_object));

	if (!format->thread_name || !format->string_bytes || !format->string_coder ||
	    !is_instance(vm, format, object, at->thread_class))
		return NULL;

	uint64_t name = reference_at(vm, format, object + format->thread_name);

	return is_instance(vm, format, name, at->string_class) ? string_text(vm, format, name)
							       : NULL;
}
