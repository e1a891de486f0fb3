/* The JVM agent, on an architecture whose compiled code it cannot describe. The JVM runs on, so
 * that one command line serves everywhere. */
#include <jvmti.h>
#include <stdio.h>

JNIEXPORT jint JNICALL Agent_OnLoad(__attribute__((unused)) JavaVM *vm,
				    __attribute__((unused)) char *options,
				    __attribute__((unused)) void *reserved)
{
	fputs("jitreg: the JVM agent does not support this architecture, and is off\n", stderr);
	return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	return Agent_OnLoad(vm, options, reserved);
}
