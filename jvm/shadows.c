#include "jvm/shadows.h"

#include "jvm/hotspot.h"
#include "jvm/methods.h"
#include "jvm/rules.h"
#include "jvm/shadow-table.h"

#include <errno.h>
#include <pthread.h>

enum { USUAL_METHODS = 16, USUAL_POSITIONS = 128 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const struct jitreg_step to_real_caller[] = {
	{0, JITREG_STEP_CFA, FRAME_POINTER, 16},
	{0, JITREG_STEP_SAVED, RETURN_COLUMN, -8},
	{0, JITREG_STEP_SAVED, FRAME_POINTER, -16},
	{0, JITREG_STEP_SAVED, STACK_POINTER, -24},
};

static struct jitreg_code describe(const char *name, size_t bytecode_size)
{
	return (struct jitreg_code){.size = (bytecode_size + SHADOW_EXTRA_BYTES) * SHADOW_STRIDE,
				    .name = name,
				    .kind = JITREG_KIND_INTERPRETER,
				    .unwind = JITREG_UNWIND_STEPS,
				    .steps = to_real_caller,
				    .step_count = COUNT_OF(to_real_caller)};
}

int shadows_init(void)
{
	struct jitreg_code unknown = describe("unknown Java method", 0);

	if (!shadow_table_init())
		return -ENOMEM;
	unknown.start = unknown_shadow;
	return jitreg_add(&unknown);
}

/* The methods of one class that can run. The arrays correspond, but for positions. */
struct batch {
	const struct java_class *class;
	struct writer methods, slots, codes, positions;
};

static void add_method(struct batch *batch, jvmtiEnv *jvmti, jmethodID id)
{
	struct method_version version;
	struct java_method method;
	jboolean is_native = false;

	if (!hotspot_find_method(id, &version))
		return;

	struct shadow_slot slot = {
		.method = version.method, .id = (const void *const *)id, .version = version.number};
	size_t size = version.code_size;

	if (!size && ((*jvmti)->IsMethodNative(jvmti, id, &is_native) || !is_native))
		return;
	if (!java_method_init(&method, jvmti, batch->class, id))
		return;
	if (!WRITER_PUSH(&batch->methods, method)) {
		java_method_deinit(&method, jvmti);
		return;
	}

	struct jitreg_code code = describe(method.name, size);
	size_t first = WRITER_COUNT(&batch->positions, struct jitreg_position);

	for (jint i = 0; i < method.line_count && method.lines[i].start_location < (jlong)size;
	     i++) {
		struct jitreg_position position = {
			.offset = (uint32_t)method.lines[i].start_location * SHADOW_STRIDE,
			.line = (uint32_t)method.lines[i].line_number};

		if (!position.offset)
			code.line = position.line;
		WRITER_PUSH(&batch->positions, position);
	}
	if (method.line_count) {
		struct jitreg_position no_line = {.offset = (uint32_t)size * SHADOW_STRIDE};

		WRITER_PUSH(&batch->positions, no_line);
		code.file = batch->class->file;
	}
	code.position_count = WRITER_COUNT(&batch->positions, struct jitreg_position) - first;
	WRITER_PUSH(&batch->codes, code);
	WRITER_PUSH(&batch->slots, slot);
}

/* It calls nothing in the JVM, which could suspend this thread while it has the lock. */
static void publish(struct batch *batch)
{
	struct jitreg_code *codes = WRITER_ITEMS(&batch->codes, struct jitreg_code);
	struct shadow_slot *slots = WRITER_ITEMS(&batch->slots, struct shadow_slot);
	size_t count = WRITER_COUNT(&batch->codes, struct jitreg_code);
	size_t placed = 0;

	if (shadow_table_has(slots[0].id) || !shadow_table_reserve(count))
		return;
	for (size_t position = 0; placed < count; position += codes[placed++].position_count) {
		codes[placed].start = slots[placed].shadow = shadow_allocate(codes[placed].size);
		if (!codes[placed].start)
			break;
		if (codes[placed].position_count)
			codes[placed].positions =
				WRITER_ITEMS(&batch->positions, struct jitreg_position) + position;
	}

	bool is_added = placed == count && !jitreg_add_many(codes, count);

	for (size_t i = 0; i < placed; i++) {
		if (is_added)
			shadow_table_insert(slots[i]);
		else
			shadow_free(slots[i].shadow);
	}
}

static void add_methods(jvmtiEnv *jvmti, const struct java_class *class, const jmethodID *ids,
			jint count)
{
	struct java_method methods[USUAL_METHODS];
	struct shadow_slot slots[USUAL_METHODS];
	struct jitreg_code codes[USUAL_METHODS];
	struct jitreg_position positions[USUAL_POSITIONS];
	struct batch batch = {class, WRITER_IN(methods), WRITER_IN(slots), WRITER_IN(codes),
			      WRITER_IN(positions)};

	for (jint i = 0; i < count; i++)
		add_method(&batch, jvmti, ids[i]);
	if (WRITER_COUNT(&batch.codes, struct jitreg_code) && !batch.codes.error &&
	    !batch.slots.error && !batch.positions.error) {
		pthread_mutex_lock(&lock);
		publish(&batch);
		pthread_mutex_unlock(&lock);
	}
	for (size_t i = 0; i < WRITER_COUNT(&batch.methods, struct java_method); i++)
		java_method_deinit(WRITER_ITEMS(&batch.methods, struct java_method) + i, jvmti);
	writer_deinit(&batch.methods);
	writer_deinit(&batch.slots);
	writer_deinit(&batch.codes);
	writer_deinit(&batch.positions);
}

void shadows_add_class(jvmtiEnv *jvmti, jclass handle)
{
	struct java_class class;
	jmethodID *ids;
	jint count;

	if ((*jvmti)->GetClassMethods(jvmti, handle, &count, &ids))
		return;
	if (count && java_class_init(&class, jvmti, handle)) {
		add_methods(jvmti, &class, ids, count);
		java_class_deinit(&class);
	}
	(*jvmti)->Deallocate(jvmti, (unsigned char *)ids);
}
