/* Calls stop_here() through JIT code with a variable of every type and in every kind of place.
 * With an argument, it crashes there instead. */
#include "jit.h"

/* The argument x points here. */
struct record {
	int64_t i64;
	int32_t i32;
	int16_t i16;
	int8_t i8;
	uint64_t u64;
	uint32_t u32;
	uint16_t u16;
	uint8_t u8;
	double f64;
	float f32;
	_Bool flag;
	void *pointer;
} record = {INT64_MIN, -70000, -300, -5,    UINT64_MAX, 4000000000,
	    65535,     200,    -2.5, 0.75F, 1,		(void *)0x1234};

#define FIELD(name, type)                                                                          \
	{                                                                                          \
#name, JITREG_TYPE_##type, offsetof(struct record, name), sizeof record.name       \
	}

static const struct {
	const char *name;
	uint32_t type;
	size_t offset, size;
} fields[] = {
	FIELD(i64, INT64),  FIELD(i32, INT32),	FIELD(i16, INT16),  FIELD(i8, INT8),
	FIELD(u64, UINT64), FIELD(u32, UINT32), FIELD(u16, UINT16), FIELD(u8, UINT8),
	FIELD(f64, DOUBLE), FIELD(f32, FLOAT),	FIELD(flag, BOOL),  FIELD(pointer, POINTER),
};

#if defined(__x86_64__)
enum { VECTOR_REGISTER = JITREG_X64_XMM0, STACK_REGISTER = JITREG_X64_RSP, X_ABOVE_STACK = 0 };
#else
enum { VECTOR_REGISTER = JITREG_A64_V0, STACK_REGISTER = JITREG_A64_SP, X_ABOVE_STACK = 16 };
#endif

static struct jitreg_variable variables[64];
static struct jitreg_location locations[64];
static size_t count;

static void add(const char *name, uint32_t type, uint32_t is_argument, uint32_t inlined,
		struct jitreg_location location)
{
	locations[count] = location;
	variables[count] =
		(struct jitreg_variable){name, type, is_argument, inlined, &locations[count], 1};
	count++;
}

/* In its first instructions, the function has each field in memory, where x points. */
static void describe_entry(void)
{
	for (size_t i = 0; i < COUNT(fields); i++)
		add(fields[i].name, fields[i].type, 0, 0,
		    (struct jitreg_location){0, AT_KEEP, JITREG_PLACE_MEMORY, X_REGISTER,
					     (int64_t)fields[i].offset});
	add("in_register", JITREG_TYPE_INT64, 0, 0,
	    (struct jitreg_location){0, AT_KEEP, JITREG_PLACE_REGISTER, X_REGISTER, 0});
	add("narrow", JITREG_TYPE_UINT16, 0, 0,
	    (struct jitreg_location){0, AT_KEEP, JITREG_PLACE_REGISTER, X_REGISTER, 0});
	add("float_in_vector", JITREG_TYPE_FLOAT, 0, 0,
	    (struct jitreg_location){0, AT_KEEP, JITREG_PLACE_REGISTER, VECTOR_REGISTER + 1, 0});
	add("in_vector", JITREG_TYPE_DOUBLE, 0, 0,
	    (struct jitreg_location){0, AT_KEEP, JITREG_PLACE_REGISTER, VECTOR_REGISTER, 0});
}

/* At the call, the inner of two inlined calls has each as a constant. */
static void describe_call(void)
{
	struct jitreg_location slot = {AT_CALL, AT_ADD, JITREG_PLACE_FRAME, 0, X_SLOT};

	add("x", JITREG_TYPE_INT64, 1, 0, slot);
	add("first", JITREG_TYPE_INT32, 1, 1,
	    (struct jitreg_location){AT_CALL, AT_ADD, JITREG_PLACE_CONSTANT, 0, -1});
	add("second", JITREG_TYPE_INT64, 1, 1, slot);
	add("on_stack", JITREG_TYPE_INT64, 0, 1,
	    (struct jitreg_location){AT_CALL, AT_ADD, JITREG_PLACE_MEMORY, STACK_REGISTER,
				     X_ABOVE_STACK});
	for (size_t i = 0; i < COUNT(fields); i++) {
		struct jitreg_location constant = {AT_CALL, AT_ADD, JITREG_PLACE_CONSTANT, 0, 0};

		memcpy(&constant.value, (char *)&record + fields[i].offset, fields[i].size);
		add(fields[i].name, fields[i].type, 0, 2, constant);
	}
}

static NOINLINE long crash(long x)
{
	return *(volatile long *)(x & 1); /* NOLINT(clang-analyzer-core.NullDereference) */
}

int main(int argc, __attribute__((unused)) char **argv)
{
	const struct jitreg_inline inlines[] = {{"middle", "test.js", 20, 0, 12, 0},
						{"inner", "test.js", 30, 1, 22, 0}};
	char *start = map_code(SLOT_SIZE);
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(start, "outer", 10, positions);

	write_function(start, 0);
	describe_entry();
	describe_call();
	positions[1] = (struct jitreg_position){AT_CALL, 32, 0, 2};
	code.inlines = inlines;
	code.inline_count = COUNT(inlines);
	code.variables = variables;
	code.variable_count = count;
	check(jitreg_add(&code));
	((long (*)(callee_t, long, double, float))start)(argc > 1 ? crash : stop_here,
							 (long)&record, 1.25, -0.5F);
	return 0;
}
