/* The native methods of Nested.java. */
#include <jni.h>
#include <stdio.h>

enum { WAIT = 1, CRASH };

JNIEXPORT jint JNICALL Java_Nested_far(JNIEnv *jni, jclass class, jint stop)
{
	if (!stop)
		return 0;
	(*jni)->CallStaticVoidMethod(jni, class,
				     (*jni)->GetStaticMethodID(jni, class, "record", "()V"));
	if (stop == CRASH)
		*(volatile int *)8 = 0;
	puts("ready");
	fflush(stdout);

	int byte = getchar();

	/* Clang gives the epilogue no line, and lldb's finish goes on through such code. */
	__asm__ volatile("nop");
	return byte;
}

JNIEXPORT jint JNICALL Java_Nested_bounce(JNIEnv *jni, jclass class, jint stop)
{
	static jmethodID back;

	if (!back)
		back = (*jni)->GetStaticMethodID(jni, class, "back", "(I)I");
	return (*jni)->CallStaticIntMethod(jni, class, back, stop) + 1;
}
