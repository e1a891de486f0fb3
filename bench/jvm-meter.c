/* A JVMTI agent that measures another one. Its option says what it is:
 *
 * "before" and "after" enclose the callbacks of the agent between them, since the JVM calls agents
 * in order. At exit, they print the CPU time of those outside the event thread.
 *
 * "idle" asks for compiled methods, and does nothing with them. */
#include <jvmti.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

static jvmtiEnv *before;
static int64_t total_nanoseconds;

static void note_time(const jvmtiEnv *jvmti)
{
	static _Thread_local int64_t start;
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);

	int64_t now = time.tv_sec * 1000000000 + time.tv_nsec;

	if (jvmti == before)
		start = now;
	else if (start)
		__atomic_fetch_add(&total_nanoseconds, now - start, __ATOMIC_RELAXED);
}

static void JNICALL started(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jni, (void)thread;
	note_time(jvmti);
}

static void JNICALL class_prepared(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
	(void)jni, (void)thread, (void)class;
	note_time(jvmti);
}

static void JNICALL stub_generated(jvmtiEnv *jvmti, const char *name, const void *start, jint size)
{
	char thread[16] = "";

	(void)name, (void)start, (void)size;
	pthread_getname_np(pthread_self(), thread, sizeof thread);
	if (strcmp(thread, "Service Thread") != 0)
		note_time(jvmti);
}

static void JNICALL ended(jvmtiEnv *jvmti, JNIEnv *jni)
{
	(void)jni;
	if (jvmti == before)
		fprintf(stderr, "callbacks: %lld ns\n", (long long)total_nanoseconds);
}

static void JNICALL method_loaded(jvmtiEnv *jvmti, jmethodID id, jint size, const void *start,
				  jint map_length, const jvmtiAddrLocationMap *map,
				  const void *records)
{
	(void)jvmti, (void)id, (void)size, (void)start, (void)map_length, (void)map, (void)records;
}

static bool enable(jvmtiEnv *jvmti, jvmtiEvent event)
{
	return !(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL);
}

static bool listen_to(jvmtiEnv *jvmti, bool is_idle)
{
	static const jvmtiCapabilities compiled = {.can_generate_compiled_method_load_events = 1};
	static const jvmtiEventCallbacks callbacks = {
		.VMInit = started,
		.VMDeath = ended,
		.ClassPrepare = class_prepared,
		.CompiledMethodLoad = method_loaded,
		.DynamicCodeGenerated = stub_generated,
	};

	if ((*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks))
		return false;
	if (is_idle)
		return !(*jvmti)->AddCapabilities(jvmti, &compiled) &&
		       enable(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	return enable(jvmti, JVMTI_EVENT_VM_INIT) && enable(jvmti, JVMTI_EVENT_VM_DEATH) &&
	       enable(jvmti, JVMTI_EVENT_CLASS_PREPARE) &&
	       enable(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): jvmti.h declares it. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	jvmtiEnv *jvmti;

	(void)reserved;
	if (!options || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
		return JNI_ERR;
	if (!strcmp(options, "before"))
		before = jvmti;
	return listen_to(jvmti, !strcmp(options, "idle")) ? JNI_OK : JNI_ERR;
}
