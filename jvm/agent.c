/* libjitreg-jvm.so: a JVMTI agent that registers all of HotSpot's code with libjitreg. */
#include "jvm/compiled.h"
#include "jvm/hotspot.h"
#include "jvm/interpreted.h"
#include "jvm/stubs.h"

#include <stdarg.h>
#include <stdio.h>

static bool came_late, notes_calls_only;

/* Set while this thread is told again of all the code that there is. */
static _Thread_local bool is_replaying;

static void JNICALL method_loaded(jvmtiEnv *jvmti, jmethodID id, jint size, const void *start,
				  jint map_length, const jvmtiAddrLocationMap *map,
				  const void *records)
{
	(void)size, (void)map_length, (void)map;
	compiled_add(jvmti, id, start, records, !notes_calls_only && !(is_replaying && came_late));
}

static void JNICALL method_unloaded(jvmtiEnv *jvmti, jmethodID id, const void *start)
{
	(void)jvmti, (void)id;
	compiled_remove(start);
}

static void JNICALL stub_generated(jvmtiEnv *jvmti, const char *name, const void *start, jint size)
{
	(void)jvmti;
	if (size > 0 && !(is_replaying && stubs_has(start)))
		stubs_add(name, start, (uint32_t)size);
}

static void JNICALL class_prepared(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
	(void)jni, (void)thread;
	interpreted_add_class(jvmti, class);
}

/* Also for an agent that was there from the start: some stubs and early classes have no event. */
static void JNICALL catch_up(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)thread;
	interpreted_add_loaded_classes(jvmti, jni);
	is_replaying = true;
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	is_replaying = false;
}

static jvmtiError listen_to(jvmtiEnv *jvmti)
{
	static const jvmtiCapabilities capabilities = {
		.can_generate_compiled_method_load_events = 1,
		.can_get_source_file_name = 1,
		.can_get_line_numbers = 1,
	};
	static const jvmtiEventCallbacks callbacks = {
		.VMInit = catch_up,
		.ClassPrepare = class_prepared,
		.CompiledMethodLoad = method_loaded,
		.CompiledMethodUnload = method_unloaded,
		.DynamicCodeGenerated = stub_generated,
	};
	static const jvmtiEvent events[] = {
		JVMTI_EVENT_VM_INIT,
		JVMTI_EVENT_CLASS_PREPARE,
		JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
		JVMTI_EVENT_COMPILED_METHOD_LOAD,
		JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
	};
	jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &capabilities);

	if (!error)
		error = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
	for (size_t i = 0; !error && i < COUNT_OF(events); i++)
		error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
	return error;
}

__attribute__((format(printf, 1, 2))) static jint refuse(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("jitreg: ", stderr);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	return JNI_ERR;
}

static jint start(JavaVM *vm, const char *options, bool is_late)
{
	static bool is_started;
	jvmtiEnv *jvmti;
	JNIEnv *jni;

	if (options && *options)
		return refuse("the JVM agent takes no options\n");
	if (is_started)
		return JNI_OK;
	if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
		return refuse("the JVM agent needs JVMTI, which this JVM lacks\n");

	const char *missing = hotspot_init(vm, jvmti);

	if (missing) {
		(*jvmti)->DisposeEnvironment(jvmti);
		return refuse("the JVM agent needs HotSpot 17 or later; this JVM lacks %s\n",
			      missing);
	}
	came_late = is_late;
	notes_calls_only = hotspot_is_turned_off("DebugNonSafepoints");

	int result = interpreted_init();
	jvmtiError error = result ? JVMTI_ERROR_NONE : listen_to(jvmti);

	if (result || error) {
		(*jvmti)->DisposeEnvironment(jvmti);
		return result ? refuse("the JVM agent cannot start: %s\n", strerror(-result))
			      : refuse("the JVM agent cannot listen: JVMTI error %d\n", error);
	}
	is_started = true;
	if (is_late && (*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_2) == JNI_OK)
		catch_up(jvmti, jni, NULL);
	return JNI_OK;
}

/* NOLINTBEGIN(readability-non-const-parameter): jvmti.h declares them. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	(void)reserved;
	return start(vm, options, false);
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	(void)reserved;
	return start(vm, options, true);
}
/* NOLINTEND(readability-non-const-parameter) */
