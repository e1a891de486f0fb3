#include "runtimes/v8/heap/functions.h"

enum {
	FUNCTION_TYPES = 17, /* Classes and the constructors of arrays have types of their own. */
	INTERPRETER_DATA_BYTECODE = 8,
	DEBUG_INFO_SCRIPT = 24,
	LONGEST_NAME = 1024,
};

void functions_init(struct functions *functions)
{
	*functions = (struct functions){.table.value_size = sizeof(struct function),
					.positions.value_size = sizeof(int32_t)};
	scripts_init(&functions->scripts);
}

void functions_deinit(struct functions *functions)
{
	for (uint32_t i = 0; i < intern_count(&functions->table); i++)
		free(((struct function *)intern_value(&functions->table, i))->name);
	intern_deinit(&functions->table);
	intern_deinit(&functions->positions);
	scripts_deinit(&functions->scripts);
}

uint64_t closure_shared(struct heap *heap, uint64_t value)
{
	const struct layout *layout = &heap->layout;
	struct object closure = object_of(heap, value);

	if (closure.type != PINNED_OBJECT &&
	    (closure.type < layout->types.function ||
	     closure.type >= layout->types.function + FUNCTION_TYPES))
		return 0;
	return address_if(object_at(heap, closure.address + layout->function_shared),
			  layout->types.shared);
}

uint64_t bytecode_of(struct heap *heap, struct object data)
{
	const struct layout *layout = &heap->layout;

	if (data.type == layout->types.code)
		data = object_at(heap, data.address + layout->release->code_data);
	if (data.type == layout->types.interpreter_data)
		data = object_at(heap, data.address + INTERPRETER_DATA_BYTECODE);
	return address_if(data, layout->types.bytecode);
}

uint64_t shared_bytecode(struct heap *heap, uint64_t shared)
{
	return bytecode_of(heap, object_at(heap, shared + SHARED_DATA));
}

/* The word before the name: V8 13 has a second field of data there, for what is no pointer. */
int32_t shared_builtin(const struct heap *heap, uint64_t shared)
{
	uint64_t data = heap_word(heap, shared + heap->layout.shared_name - WORD);

	return data && is_small_integer(data) ? small_integer(data) : -1;
}

/* The addresses of a ScopeInfo's optional fields, or zeros. */
struct scope_fields {
	uint64_t name, inferred_name, start;
};

/* After its variables, a ScopeInfo has the function's name and the one that V8 inferred from an
 * assignment, each only if a flag says so. Its start came after those until V8 13. */
static struct scope_fields find_scope_fields(const struct heap *heap, uint64_t scope)
{
	enum { LOCAL_COUNT = 24, FIXED_START = 32, MOST_INLINE_NAMES = 74, TYPE_MASK = 15 };
	enum { HAS_CLASS_VARIABLE = 1 << 10, HAS_NAME = 3 << 12, HAS_INFERRED_NAME = 1 << 14 };
	const struct layout *layout = &heap->layout;
	uint32_t flags = heap_u32(heap, scope + layout->release->scope_flags);
	uint64_t locals = (uint32_t)small_integer(heap_word(heap, scope + LOCAL_COUNT));
	uint64_t first = scope + (1 + (uint64_t)layout->scope_first_variable) * WORD;
	uint64_t at = first + WORD * (locals + (locals <= MOST_INLINE_NAMES ? locals : 1) +
				      !!(flags & HAS_CLASS_VARIABLE));
	struct scope_fields fields = {0};

	if ((flags & TYPE_MASK) == layout->release->module_scope)
		return fields;
	if (flags & HAS_NAME) {
		fields.name = at;
		at += 2 * (uint64_t)WORD;
	}
	if (flags & HAS_INFERRED_NAME) {
		fields.inferred_name = at;
		at += WORD;
	}
	fields.start = first > scope + FIXED_START ? scope + FIXED_START : at;
	return fields;
}

static char *scope_name(struct heap *heap, uint64_t scope)
{
	struct scope_fields fields = find_scope_fields(heap, scope);
	uint64_t value = fields.name ? heap_word(heap, fields.name) : 0;
	struct object name = object_of(heap, value);

	if (value && (!is_string(name) || string_length(heap, name)))
		return string_read(heap, name, LONGEST_NAME);
	if (!fields.inferred_name)
		return copy_string("");
	name = object_at(heap, fields.inferred_name);
	return name.type == heap->layout.types.oddball ? copy_string("")
						       : string_read(heap, name, LONGEST_NAME);
}

static int32_t shared_start(struct heap *heap, uint64_t shared)
{
	struct object scope = object_at(heap, shared + heap->layout.shared_name);

	if (scope.type != heap->layout.types.scope_info)
		return NO_POSITION;

	uint64_t field = find_scope_fields(heap, scope.address).start;
	uint64_t start = field ? heap_word(heap, field) : 0;

	return is_small_integer(start) ? small_integer(start) : NO_POSITION;
}

/* The functions that set up a class's fields are known only by their kinds. */
static const char *initializer_name(const struct heap *heap, uint64_t shared)
{
	enum { KIND_MASK = 31, FIRST_INITIALIZER = 24 };
	uint32_t kind = (heap_u32(heap, shared + heap->layout.shared_flags) & KIND_MASK) -
			FIRST_INITIALIZER;
	uint32_t count = heap->layout.release->initializer_kinds;

	return kind < count	  ? "<instance_members_initializer>"
	       : kind < 2 * count ? "<static_initializer>"
				  : NULL;
}

char *shared_name(struct heap *heap, uint64_t shared)
{
	const char *initializer = initializer_name(heap, shared);
	uint64_t value = heap_word(heap, shared + heap->layout.shared_name);
	struct object name = object_of(heap, value);

	if (initializer)
		return copy_string(initializer);
	if (name.type == heap->layout.types.scope_info)
		return scope_name(heap, name.address);
	return value ? string_read(heap, name, LONGEST_NAME) : copy_string("");
}

const struct function *functions_find(struct functions *functions, struct heap *heap,
				      uint64_t shared)
{
	const struct layout *layout = &heap->layout;

	if (!shared)
		return NULL;

	struct object object = object_at(heap, shared + layout->shared_script);

	if (object.type == layout->types.debug_info)
		object = object_at(heap, object.address + DEBUG_INFO_SCRIPT);

	struct script *script = scripts_find(&functions->scripts, heap, object);

	if (!script)
		return NULL;

	/* The function's number in its script follows its flags. */
	uint32_t key[] = {script->number, heap_u32(heap, shared + layout->shared_flags + 4)};
	struct function *function = intern_value_of(&functions->table, key, sizeof key);

	function->script = script;
	if (!function->name) {
		function->name = shared_name(heap, shared);
		function->start = shared_start(heap, shared);
	}
	return function;
}

int32_t function_position(struct functions *functions, struct heap *heap,
			  const struct function *function, uint64_t bytecode, int32_t offset)
{
	/* Collecting coverage gives a function other bytecode. */
	uint64_t key[] = {(uintptr_t)function, bytecode, offset};
	int32_t *known = intern_value_of(&functions->positions, key, sizeof key);

	/* V8 may make a missing table later, so a failure is not remembered. */
	if (!*known)
		*known = bytecode_position(heap, bytecode_of(heap, object_of(heap, bytecode)),
					   offset) +
			 1;
	return *known - 1;
}
