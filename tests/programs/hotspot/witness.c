/* A JVMTI agent that holds Java's main thread still, and says what the JVM takes its stack to be.
 * It asks for no event of compiled code, which would make the compilers record more than they do.
 *
 * Each line of input is a command:
 *   safepoint    suspends the thread, and asks GetStackTrace
 *   signal       stops it in a signal handler, and asks AsyncGetCallTrace
 * The answer is "held". After the next line of input the thread goes on, and the stack is printed:
 * a line for each frame, with its name and line, and then an empty one. */
/* NOLINTBEGIN(misc-unused-parameters): JVMTI and sigaction() fix them. */
#include <dlfcn.h>
#include <jvmti.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FRAMES = 2048 };

/* What AsyncGetCallTrace fills in. No header has it. */
static struct trace {
	JNIEnv *jni;
	jint count;
	struct {
		jint index;
		jmethodID id;
	} * frames;
} trace;
static void (*get_trace)(struct trace *trace, jint depth, void *context);

static JavaVM *jvm;
static jvmtiEnv *jvmti;
static jthread java_thread;
static pthread_t native_thread;
static sem_t is_held, may_go_on;

static int line_at(jmethodID id, jlocation index)
{
	jvmtiLineNumberEntry *lines, best = {.start_location = -1};
	jint count;

	if ((*jvmti)->GetLineNumberTable(jvmti, id, &count, &lines))
		return 0;
	index = index < 0 ? 0 : index;
	for (jint i = 0; i < count && best.start_location != index; i++)
		if (lines[i].start_location <= index &&
		    lines[i].start_location >= best.start_location)
			best = lines[i];
	(*jvmti)->Deallocate(jvmti, (unsigned char *)lines);
	return best.line_number;
}

static void print_frame(JNIEnv *jni, jmethodID id, jlocation index)
{
	char *signature, *name;
	jclass class;

	if (!id || (*jvmti)->GetMethodDeclaringClass(jvmti, id, &class) ||
	    (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) ||
	    (*jvmti)->GetMethodName(jvmti, id, &name, NULL, NULL)) {
		puts("?\t0");
		return;
	}
	for (const char *letter = signature + 1; *letter != ';'; letter++)
		putchar(*letter == '/' ? '.' : *letter == '.' ? '/' : *letter);
	printf(".%s\t%d\n", name, line_at(id, index));
	(*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
	(*jvmti)->Deallocate(jvmti, (unsigned char *)name);
	(*jni)->DeleteLocalRef(jni, class);
}

static void wait_for_input(void)
{
	puts("held");
	fflush(stdout);
	while (getchar() > '\n')
		;
}

static void hold_at_safepoint(JNIEnv *jni)
{
	static jvmtiFrameInfo frames[MOST_FRAMES];
	jint count = 0;

	(*jvmti)->SuspendThread(jvmti, java_thread);
	(*jvmti)->GetStackTrace(jvmti, java_thread, 0, MOST_FRAMES, frames, &count);
	wait_for_input();
	(*jvmti)->ResumeThread(jvmti, java_thread);
	for (jint i = 0; i < count; i++)
		print_frame(jni, frames[i].method, frames[i].location);
}

static void hold_in_handler(int number, siginfo_t *info, void *context)
{
	get_trace(&trace, MOST_FRAMES, context);
	sem_post(&is_held);
	while (sem_wait(&may_go_on))
		;
}

/* Naming the frames may wait for the held thread, so they are printed once it has gone on. */
static void hold_at_signal(JNIEnv *jni)
{
	pthread_kill(native_thread, SIGPROF);
	sem_wait(&is_held);
	wait_for_input();
	sem_post(&may_go_on);
	for (jint i = 0; i < trace.count; i++)
		print_frame(jni, trace.frames[i].id, trace.frames[i].index);
}

static void *serve(void *nothing)
{
	char command[32];
	JNIEnv *jni;

	(*jvm)->AttachCurrentThreadAsDaemon(jvm, (void **)&jni, NULL);
	while (fgets(command, sizeof command, stdin)) {
		(strcmp(command, "signal\n") ? hold_at_safepoint : hold_at_signal)(jni);
		puts("");
		fflush(stdout);
	}
	_exit(0);
}

/* AsyncGetCallTrace can name only the methods that have been given an id. */
static void JNICALL give_ids(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass class)
{
	jmethodID *ids;
	jint count;

	if (!(*jvmti)->GetClassMethods(jvmti, class, &count, &ids))
		(*jvmti)->Deallocate(jvmti, (unsigned char *)ids);
}

/* It works only while someone listens for classes that are loaded. */
static void JNICALL ignore_class(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass class)
{
}

static void JNICALL start(jvmtiEnv *env, JNIEnv *jni, jthread thread)
{
	static __typeof__(*trace.frames) frames[MOST_FRAMES];
	pthread_t server;
	jclass *classes;
	jint count;

	(*jvmti)->GetLoadedClasses(jvmti, &count, &classes);
	for (jint i = 0; i < count; i++)
		give_ids(jvmti, jni, thread, classes[i]);
	java_thread = (*jni)->NewGlobalRef(jni, thread);
	native_thread = pthread_self();
	trace = (struct trace){.jni = jni, .frames = frames};
	get_trace = dlsym(RTLD_DEFAULT, "AsyncGetCallTrace");
	sigaction(SIGPROF,
		  &(struct sigaction){.sa_sigaction = hold_in_handler,
				      .sa_flags = SA_SIGINFO | SA_RESTART},
		  NULL);
	pthread_create(&server, NULL, serve, NULL);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	static const jvmtiCapabilities capabilities = {.can_suspend = 1, .can_get_line_numbers = 1};
	static const jvmtiEventCallbacks callbacks = {
		.VMInit = start, .ClassLoad = ignore_class, .ClassPrepare = give_ids};
	static const jvmtiEvent events[] = {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_CLASS_LOAD,
					    JVMTI_EVENT_CLASS_PREPARE};

	jvm = vm;
	sem_init(&is_held, 0, 0);
	sem_init(&may_go_on, 0, 0);
	if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
	    (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
	    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks))
		return JNI_ERR;
	for (size_t i = 0; i < sizeof events / sizeof *events; i++)
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
	return JNI_OK;
}
/* NOLINTEND(misc-unused-parameters) */
