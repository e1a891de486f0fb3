#include "runtimes/v8/heap/wasm-names.h"

enum { CUSTOM_SECTION = 0, FUNCTION_NAMES = 1 };
enum { MOST_SECTIONS = 1000, MOST_NAMES = 1 << 21, LONGEST_NAME = 4096 };

void wasm_names_deinit(struct wasm_names *names)
{
	free(names->list.items);
}

static bool skip_text(struct byte_stream *in, const char *text)
{
	if (stream_number(in) != strlen(text))
		return false;
	while (*text)
		if (stream_byte(in) != (uint8_t)*text++)
			return false;
	return true;
}

/* Narrows the stream to the contents of a section or subsection. name may be NULL. */
static bool enter_section(struct byte_stream *in, uint8_t wanted, const char *name)
{
	for (int i = 0; i < MOST_SECTIONS && stream_has_more(in); i++) {
		uint8_t id = stream_byte(in);
		uint64_t size = stream_number(in), end = in->at + size;

		if (size > in->end - in->at)
			return false;
		if (id == wanted && (!name || skip_text(in, name))) {
			in->end = end;
			return in->at <= end;
		}
		in->at = end;
	}
	return false;
}

static void read_names(struct wasm_names *names, struct byte_stream *in)
{
	if (!enter_section(in, CUSTOM_SECTION, "name") || !enter_section(in, FUNCTION_NAMES, NULL))
		return;
	for (uint64_t left = min_u64(stream_number(in), MOST_NAMES); left; left--) {
		uint64_t function = stream_number(in);
		uint64_t size = stream_number(in);
		size_t count = names->list.count;

		if (in->failed || size > in->end - in->at || function > UINT32_MAX ||
		    (count && function <= names->list.items[count - 1].function))
			return;
		ARRAY_PUSH(&names->list,
			   (struct wasm_name){function, min_u64(size, LONGEST_NAME), in->at});
		in->at += size;
	}
}

char *wasm_function_name(struct wasm_names *names, const struct heap *heap, uint64_t bytes,
			 uint64_t size, uint32_t function)
{
	if (!names->is_read && size > WORD) {
		struct byte_stream in;

		stream_open(&in, heap->memory, bytes + WORD, size - WORD);
		read_names(names, &in);
		names->is_read = true;
	}

	size_t index = ARRAY_COUNT_BELOW(&names->list, .function, function);
	const struct wasm_name *name = index < names->list.count ? &names->list.items[index] : NULL;
	char text[LONGEST_NAME];

	if (name && name->function == function && name->size &&
	    memory_read(heap->memory, name->address, text, name->size))
		return copy_text(text, name->size);
	return format_string("wasm-function[%u]", function);
}
