#include "runtimes/hotspot/methods.h"

#include "runtimes/hotspot/classes.h"
#include "runtimes/hotspot/names.h"
#include "runtimes/hotspot/numbers.h"

enum { ACC_NATIVE = 0x100, LARGEST_CONST_METHOD = 1 << 22 };

bool hotspot_read_method(const struct hotspot *vm, uint64_t address, struct method *method)
{
	const struct hotspot_layout *at = &vm->layout;

	if (!address || address % sizeof address)
		return false;
	method->const_method = peek_word(vm, address + at->const_method);
	method->bytecodes = method->const_method + at->const_method_size;
	method->code_size = peek_u16(vm, method->const_method + at->code_size);
	method->is_native = peek_u16(vm, address + at->access_flags) & ACC_NATIVE;
	return method->const_method && method->is_native == !method->code_size;
}

/* The table follows the bytecodes. Its entries are steps from the one before, in any order. */
static uint32_t find_line(const struct hotspot *vm, const struct method *method, uint32_t wanted)
{
	enum { END = 0, LONG_STEP = 0xff, LINE_BITS = 3 };
	const struct hotspot_layout *at = &vm->layout;
	uint64_t size = peek_int(vm, method->const_method + at->const_method_words) * sizeof size;
	uint64_t table = method->bytecodes + method->code_size;
	struct byte_stream in;
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;

	if (!(peek_u16(vm, method->const_method + at->method_flags) & at->has_lines))
		return 0;
	stream_open(&in, vm->memory, table,
		    method->const_method + min_u64(size, LARGEST_CONST_METHOD) - table);
	for (uint8_t step; (step = stream_byte(&in)) != END;) {
		index += step == LONG_STEP ? stream_signed(&in, vm) : (uint32_t)step >> LINE_BITS;
		line += step == LONG_STEP ? stream_signed(&in, vm) : step & ((1U << LINE_BITS) - 1);
		if (in.failed || line > UINT16_MAX || index > method->code_size)
			return 0;
		if (index == wanted)
			return line;
		if (index < wanted && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return in.failed ? 0 : best_line;
}

/* A hidden class's symbol ends in + and an address. names.h takes a dot there. */
static void mark_if_hidden(char *path)
{
	enum { FEWEST_DIGITS = 8 };
	char *plus = strrchr(path, '+');
	size_t digits = plus && !strncmp(plus, "+0x", 3) ? strspn(plus + 3, "0123456789abcdef") : 0;

	if (digits >= FEWEST_DIGITS && !plus[3 + digits])
		*plus = '.';
}

static const char *keep(struct intern_table *texts, char *text)
{
	if (!text)
		out_of_memory();

	const char *kept = intern_string(texts, text);

	free(text);
	return kept;
}

static void set_names(char *path, const char *name, const char *file, struct intern_table *texts,
		      struct runtime_call *call)
{
	mark_if_hidden(path);

	char *class_name = java_class_name(path, strlen(path));

	call->name = keep(texts, class_name ? java_method_name(class_name, name) : NULL);
	call->file = file ? keep(texts, java_source_path(path, strlen(path), file)) : NULL;
	free(class_name);
}

static char *pool_text(const struct hotspot *vm, uint64_t pool, uint64_t index_address)
{
	return hotspot_symbol_text(vm, hotspot_pool_symbol(vm, pool, peek_u16(vm, index_address)));
}

bool hotspot_describe_method(const struct hotspot *vm, const struct method *method, uint32_t index,
			     struct intern_table *texts, struct runtime_call *call)
{
	const struct hotspot_layout *at = &vm->layout;
	uint64_t pool = peek_word(vm, method->const_method + at->constants);
	uint64_t class = peek_word(vm, pool + at->pool_holder);
	/* A method that runs on after its class was redefined has an older pool than the class. */
	uint64_t newest_pool = peek_word(vm, class + at->class_constants);

	if (!class || peek_word(vm, newest_pool + at->pool_holder) != class ||
	    (index != NO_BYTECODE && index >= method->code_size))
		return false;

	char *path = hotspot_symbol_text(vm, peek_word(vm, class + at->class_name));
	char *name = pool_text(vm, pool, method->const_method + at->name_index);
	char *file = pool_text(vm, pool, pool + at->source_index);
	bool is_named = path && name;

	if (is_named) {
		set_names(path, name, file, texts, call);
		call->line = file && index != NO_BYTECODE ? find_line(vm, method, index) : 0;
	}
	free(path);
	free(name);
	free(file);
	return is_named;
}
