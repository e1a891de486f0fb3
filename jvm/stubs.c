#include "jvm/stubs.h"

#include "jvm/hotspot.h"
#include "jvm/interpreted.h"
#include "jvm/rules.h"

#include <errno.h>

enum treatment {
	CALLED,	    /* Inference finds its frames. */
	NOT_CALLED, /* It is jumped to, with no return address where a call leaves it. */
	UNPACKS,    /* Likewise, and its last call is made on frames that are not filled in yet. */
	ADAPTERS,
	NO_CALLER,
	LEAVES, /* A buffer that HotSpot goes on to fill, with code that has no frames. */
	INTERPRETER,
	BUFFER /* It is scratch space, or holds stubs that are reported one by one. */
};

static enum treatment treatment_of(const char *name)
{
	static const struct {
		const char *part;
		enum treatment treatment;
	} known[] = {
		{"Interpreter", INTERPRETER},
		{"SafepointBlob", NOT_CALLED},
		{"DeoptimizationBlob", UNPACKS},
		{"UncommonTrapBlob", UNPACKS},
		{"handle_exception", NOT_CALLED},
		{"I2C/C2I", ADAPTERS},
		{"ExceptionBlob", NOT_CALLED},
		{"catch_exception", NO_CALLER},
		{"cont_", NO_CALLER},
		{"Cont ", NO_CALLER},
		{"StubRoutines", BUFFER},
		{"Temp Buffer", BUFFER},
		{"temporary", BUFFER},
		{"scratch", BUFFER},
		{"vtable chunks", BUFFER},
		{"native signature handlers", LEAVES},
		{"InlineCacheBuffer", LEAVES},
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (strstr(name, known[i].part))
			return known[i].treatment;
	return strcmp(name, "adapters") ? CALLED : BUFFER;
}

static void add_interpreter(void)
{
	struct writer codes = {0};

	for (struct codelet codelet = {0}; hotspot_next_codelet(&this_jvm, &codelet);) {
		struct jitreg_code code = {.start = bytes_at(codelet.start),
					   .size = codelet.size,
					   .name = "Interpreter",
					   .kind = JITREG_KIND_STUB,
					   .interpreter = interpreter_for(&codelet)};
		struct rules rules;

		rules_init(&rules, codelet.size, (struct writer){0});
		HOST_FRAMES.of_codelet(&rules.sink, &codelet, code.start);
		if (!rules_finish(&rules, &code) || !WRITER_PUSH(&codes, code))
			rules_deinit(&rules);
	}
	jitreg_add_many(WRITER_ITEMS(&codes, struct jitreg_code),
			WRITER_COUNT(&codes, struct jitreg_code));
	for (size_t i = 0; i < WRITER_COUNT(&codes, struct jitreg_code); i++)
		free((void *)WRITER_ITEMS(&codes, struct jitreg_code)[i].steps);
	writer_deinit(&codes);
}

static void add_with_rules(struct jitreg_code *code, enum treatment treatment)
{
	uint64_t start = (uintptr_t)code->start;
	struct blob blob;
	struct rules rules;

	if (!hotspot_find_blob(&this_jvm, start, &blob) || blob.start != start)
		blob = (struct blob){.start = start};
	blob.size = (uint32_t)code->size;
	rules_init(&rules, blob.size, (struct writer){0});
	if (treatment == UNPACKS) {
		blob.size = HOST_FRAMES.of_calls(&rules.sink, &blob, code->start);
		rules_deinit(&rules);
		rules_init(&rules, (uint32_t)code->size, (struct writer){0});
	}
	if (treatment != NO_CALLER)
		HOST_FRAMES.of_calls(&rules.sink, &blob, code->start);
	if (rules_finish(&rules, code))
		jitreg_add(code);
	rules_deinit(&rules);
}

static void add_called(struct jitreg_code code)
{
	if (jitreg_add(&code) == -ENOTSUP) /* The library was built without Zydis. */
		add_with_rules(&code, CALLED);
}

/* One blob holds the adapters for both directions, each with an entry of its own. */
static void add_adapters(struct jitreg_code code)
{
	const uint8_t *start = code.start;
	uint32_t size = (uint32_t)code.size;

	code.name = "I2C adapter";
	code.size = HOST_FRAMES.first_exit(start, size);
	add_called(code);
	code.name = "C2I adapter";
	code.start = start + code.size;
	code.size = size - code.size;
	if (code.size)
		add_called(code);
}

void stubs_add(const char *name, const void *start, uint32_t size)
{
	enum treatment treatment = treatment_of(name);
	struct jitreg_code code = {.start = start,
				   .size = size,
				   .name = name,
				   .kind = JITREG_KIND_STUB,
				   .unwind = JITREG_UNWIND_INFER};

	/* A virtual thread's oldest frame returns to the first byte of the return barrier, and a
	 * debugger names a frame by the byte before that, which is the last of cont_thaw. */
	if (!strcmp(name, "cont_thaw")) {
		code.size--;
	} else if (!strcmp(name, "cont_returnBarrier")) {
		code.start = (const uint8_t *)start - 1;
		code.size++;
	}
	switch (treatment) {
	case CALLED:
		add_called(code);
		break;
	case ADAPTERS:
		add_adapters(code);
		break;
	case LEAVES:
		code.unwind = JITREG_UNWIND_STEPS;
		jitreg_add(&code);
		break;
	case INTERPRETER:
		add_interpreter();
		break;
	case BUFFER:
		break;
	default:
		add_with_rules(&code, treatment);
	}
}

bool stubs_has(const void *address)
{
	struct jitreg_call call;
	char text[1];

	return jitreg_lookup(address, &call, 1, text, sizeof text) > 0 &&
	       call.kind == JITREG_KIND_STUB;
}
