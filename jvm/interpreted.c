#include "jvm/interpreted.h"

#include "jvm/hotspot.h"
#include "jvm/methods.h"
#include "jvm/rules.h"

#include <pthread.h>

enum { USUAL_METHODS = 16, USUAL_POSITIONS = 128 };

#define SAVED_POSITION "[frame - saved_bytecode]"

static const char *const positions_by_kind[] = {
	[CODELET_METHOD_ENTRY] = "bytecode",
	/* The register is ahead of the frame's copy, but has other uses around calls. */
	[CODELET_BYTECODE] = "at = " BYTECODE_POINTER_NAME ";"
			     "at - bytecode < size ? at : " SAVED_POSITION,
	[CODELET_OTHER] = SAVED_POSITION,
};

static const struct jitreg_interpreter *interpreters[COUNT_OF(positions_by_kind)];

/* Until all loaded classes are added, the first method of each class that is. */
static struct {
	pthread_mutex_t lock;
	struct writer ids;
	bool is_over;
} start = {.lock = PTHREAD_MUTEX_INITIALIZER};

int interpreted_init(void)
{
	struct method_layout way = hotspot_method_layout();
	const struct jitreg_constant constants[] = {
		{"saved_method", SAVED_METHOD},	    {"saved_bytecode", SAVED_BYTECODE_POINTER},
		{"const_method", way.const_method}, {"constant_pool", way.constants},
		{"pool_version", way.version},
	};
	struct jitreg_layout layout = {
		.name = "HotSpot",
		.frame = FRAME_POINTER_NAME,
		.function = "[frame - saved_method]",
		.version = "u32[[[function + const_method] + constant_pool] + pool_version]",
		.constants = constants,
		.constant_count = COUNT_OF(constants)};
	int result = 0;

	for (size_t kind = 0; !result && kind < COUNT_OF(interpreters); kind++) {
		layout.position = positions_by_kind[kind];
		result = jitreg_add_interpreter(&layout, &interpreters[kind]);
	}
	return result;
}

const struct jitreg_interpreter *interpreter_for(const struct codelet *codelet)
{
	return interpreters[codelet->kind];
}

/* The methods of one class that can run. methods and functions correspond. */
struct batch {
	const struct java_class *class;
	struct writer methods, functions, positions;
};

static void add_method(struct batch *batch, jvmtiEnv *jvmti, jmethodID id)
{
	struct method_version version;
	struct java_method method;
	jboolean is_native = false;

	if (!hotspot_find_method(id, &version))
		return;
	if (!version.code_size && ((*jvmti)->IsMethodNative(jvmti, id, &is_native) || !is_native))
		return;
	if (!java_method_init(&method, jvmti, batch->class, id))
		return;
	if (!WRITER_PUSH(&batch->methods, method)) {
		java_method_deinit(&method, jvmti);
		return;
	}

	struct jitreg_function function = {.function = version.method,
					   .name = method.name,
					   .file = method.line_count ? batch->class->file : NULL,
					   .size = version.code_size,
					   .bytecode = version.bytecodes,
					   .handle = (const void *const *)id,
					   .version = version.number};

	for (jint i = 0; i < method.line_count && method.lines[i].start_location < function.size;
	     i++) {
		struct jitreg_position position = {.offset =
							   (uint32_t)method.lines[i].start_location,
						   .line = (uint32_t)method.lines[i].line_number};

		if (!position.offset)
			function.line = position.line;
		WRITER_PUSH(&batch->positions, position);
		function.position_count++;
	}
	WRITER_PUSH(&batch->functions, function);
}

static void publish(struct batch *batch)
{
	struct jitreg_function *functions = WRITER_ITEMS(&batch->functions, struct jitreg_function);
	struct jitreg_position *positions = WRITER_ITEMS(&batch->positions, struct jitreg_position);
	size_t count = WRITER_COUNT(&batch->functions, struct jitreg_function);

	for (size_t i = 0; i < count; positions += functions[i++].position_count)
		functions[i].positions = positions;
	jitreg_add_functions(interpreters[0], functions, count);
}

static void add_methods(jvmtiEnv *jvmti, const struct java_class *class, const jmethodID *ids,
			jint count)
{
	struct java_method methods[USUAL_METHODS];
	struct jitreg_function functions[USUAL_METHODS];
	struct jitreg_position positions[USUAL_POSITIONS];
	struct batch batch = {class, WRITER_IN(methods), WRITER_IN(functions),
			      WRITER_IN(positions)};

	for (jint i = 0; i < count; i++)
		add_method(&batch, jvmti, ids[i]);
	if (!batch.functions.error && !batch.positions.error)
		publish(&batch);
	for (size_t i = 0; i < WRITER_COUNT(&batch.methods, struct java_method); i++)
		java_method_deinit(WRITER_ITEMS(&batch.methods, struct java_method) + i, jvmti);
	writer_deinit(&batch.methods);
	writer_deinit(&batch.functions);
	writer_deinit(&batch.positions);
}

/* It calls nothing in the JVM, which could suspend this thread while it has the lock. */
static bool is_new_class(const void *first_method)
{
	pthread_mutex_lock(&start.lock);

	size_t left = WRITER_COUNT(&start.ids, const void *);

	while (left && WRITER_ITEMS(&start.ids, const void *)[left - 1] != first_method)
		left--;
	if (!left && !start.is_over)
		WRITER_PUSH(&start.ids, first_method);
	pthread_mutex_unlock(&start.lock);
	return !left;
}

void interpreted_add_class(jvmtiEnv *jvmti, jclass handle)
{
	struct java_class class;
	jmethodID *ids;
	jint count;

	if ((*jvmti)->GetClassMethods(jvmti, handle, &count, &ids))
		return;
	if (count && is_new_class(ids[0]) && java_class_init(&class, jvmti, handle)) {
		add_methods(jvmti, &class, ids, count);
		java_class_deinit(&class);
	}
	(*jvmti)->Deallocate(jvmti, (unsigned char *)ids);
}

void interpreted_add_loaded_classes(jvmtiEnv *jvmti, JNIEnv *jni)
{
	jclass *classes = NULL;
	jint count = 0;

	pthread_mutex_lock(&start.lock);
	start.is_over = true;
	pthread_mutex_unlock(&start.lock);
	if (!(*jvmti)->GetLoadedClasses(jvmti, &count, &classes)) {
		for (jint i = 0; i < count; i++) {
			interpreted_add_class(jvmti, classes[i]);
			(*jni)->DeleteLocalRef(jni, classes[i]);
		}
		(*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
	}
	pthread_mutex_lock(&start.lock);
	writer_deinit(&start.ids);
	start.ids = (struct writer){0};
	pthread_mutex_unlock(&start.lock);
}
