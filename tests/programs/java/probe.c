/* The native methods of Probe.java. $PROBE says what a stop does: "wait", "crash" or nothing. */
/* NOLINTBEGIN(misc-unused-parameters): JNI and sigaction() fix them. */
#include <jitreg.h>
#include <jni.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_CALLS = 32, MOST_STACKS = 512, PATIENCE_MS = 30000 };

__attribute__((noinline)) void stop_here(void)
{
	const char *action = getenv("PROBE");

	if (action && !strcmp(action, "crash"))
		*(volatile int *)8 = 0;
	if (action && !strcmp(action, "wait")) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
}

static int is_stack_complete(void)
{
	struct jitreg_walk walk;
	struct jitreg_frame frame;

	for (jitreg_walk_begin(&walk, NULL); jitreg_walk_next(&walk, &frame);)
		;
	return jitreg_walk_ended(&walk) != JITREG_WALK_UNKNOWN_CODE;
}

/* The JVM reports compiled code from another thread, a little later. */
static void wait_for_events(void)
{
	for (int waited = 0; waited < PATIENCE_MS && !is_stack_complete(); waited++)
		usleep(1000);
}

static void write_java_stack(JNIEnv *jni, jclass probe)
{
	jmethodID stack = (*jni)->GetStaticMethodID(jni, probe, "stack", "()Ljava/lang/String;");
	jstring text = (*jni)->CallStaticObjectMethod(jni, probe, stack);
	FILE *file = fopen("java-stack", "w");

	fputs((*jni)->GetStringUTFChars(jni, text, NULL), file);
	fclose(file);
}

JNIEXPORT jint JNICALL Java_Probe_probe(JNIEnv *jni, jclass probe, jint stop)
{
	if (!stop)
		return 0;
	write_java_stack(jni, probe);
	wait_for_events();
	stop_here();
	return 1;
}

JNIEXPORT jint JNICALL Java_Probe_bounce(JNIEnv *jni, jclass probe, jint stop)
{
	static jclass chain;
	static jmethodID back;

	if (!chain) {
		chain = (*jni)->NewGlobalRef(jni, (*jni)->FindClass(jni, "Chain"));
		back = (*jni)->GetStaticMethodID(jni, chain, "back", "(I)I");
	}
	return (*jni)->CallStaticIntMethod(jni, chain, back, stop) + 1;
}

JNIEXPORT jlong JNICALL Java_Probe_caller(JNIEnv *jni, jclass probe)
{
	struct jitreg_walk walk;
	struct jitreg_frame frame;
	int methods = 0;

	wait_for_events();
	for (jitreg_walk_begin(&walk, NULL); jitreg_walk_next(&walk, &frame);)
		if (frame.type != JITREG_FRAME_NATIVE && frame.type != JITREG_FRAME_STUB &&
		    methods++)
			return (jlong)frame.instruction;
	return 0;
}

JNIEXPORT jstring JNICALL Java_Probe_nameAt(JNIEnv *jni, jclass probe, jlong address)
{
	struct jitreg_call call;
	char text[256];

	if (!jitreg_lookup((void *)address, &call, 1, text, sizeof text))
		return NULL;
	return (*jni)->NewStringUTF(jni, call.name);
}

#ifdef __x86_64__
enum { TRAP_FLAG = 0x100 };

static struct {
	char text[1024];
	long count;
} stacks[MOST_STACKS];
static volatile int is_tracing;

/* Counts the instructions in generated code by their stack: its names, then how the walk ended. */
static void stepped(int number, siginfo_t *info, void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
	struct jitreg_walk walk;
	struct jitreg_frame frame;
	char text[sizeof stacks->text] = "";
	size_t size = 0;

	*flags = is_tracing ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
	for (jitreg_walk_begin(&walk, context); jitreg_walk_next(&walk, &frame);) {
		struct jitreg_call calls[MOST_CALLS];
		char names[4096];
		int count = jitreg_walk_calls(&walk, calls, MOST_CALLS, names, sizeof names);

		if (!size && frame.type == JITREG_FRAME_NATIVE)
			return;
		for (int i = 0; i < count && i < MOST_CALLS && size < sizeof text / 2; i++)
			size += snprintf(text + size, 128, "%.100s\t", calls[i].name);
	}
	snprintf(text + size, 128, "%d", jitreg_walk_ended(&walk));
	for (int i = 0; i < MOST_STACKS; i++) {
		if (!stacks[i].count || !strcmp(stacks[i].text, text)) {
			strcpy(stacks[i].text, text);
			stacks[i].count++;
			return;
		}
	}
	abort();
}

JNIEXPORT void JNICALL Java_Probe_trace(JNIEnv *jni, jclass probe, jboolean on)
{
	is_tracing = on;
	if (on) {
		sigaction(SIGTRAP,
			  &(struct sigaction){.sa_sigaction = stepped, .sa_flags = SA_SIGINFO},
			  NULL);
		raise(SIGTRAP);
	}
	for (int i = 0; !on && i < MOST_STACKS && stacks[i].count; i++)
		printf("%ld\t%s\n", stacks[i].count, stacks[i].text);
}
#endif
/* NOLINTEND(misc-unused-parameters) */
