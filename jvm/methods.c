#include "jvm/methods.h"

#include "runtimes/hotspot/names.h"

#include <stdlib.h>
#include <string.h>

static void release(jvmtiEnv *jvmti, void *memory)
{
	if (memory)
		(*jvmti)->Deallocate(jvmti, memory);
}

bool java_class_init(struct java_class *class, jvmtiEnv *jvmti, jclass handle)
{
	char *signature = NULL;
	char *file = NULL;

	*class = (struct java_class){0};
	if ((*jvmti)->GetClassSignature(jvmti, handle, &signature, NULL))
		return false;

	/* As in Ljava/util/Map; or, for a hidden class, LMain$$Lambda.0x1234; */
	const char *path = signature + 1;
	size_t size = strcspn(path, ";");

	class->name = java_class_name(path, size);
	if (class->name && !(*jvmti)->GetSourceFileName(jvmti, handle, &file) && *file)
		class->file = java_source_path(path, size, file);
	release(jvmti, signature);
	release(jvmti, file);
	return class->name;
}

void java_class_deinit(struct java_class *class)
{
	free(class->name);
	free(class->file);
}

static int compare_lines(const void *left, const void *right)
{
	const jvmtiLineNumberEntry *a = left;
	const jvmtiLineNumberEntry *b = right;

	return (a->start_location > b->start_location) - (a->start_location < b->start_location);
}

bool java_method_init(struct java_method *method, jvmtiEnv *jvmti, const struct java_class *class,
		      jmethodID id)
{
	char *name = NULL;

	*method = (struct java_method){0};
	if ((*jvmti)->GetMethodName(jvmti, id, &name, NULL, NULL))
		return false;
	method->name = java_method_name(class->name, name);
	release(jvmti, name);
	if (!method->name)
		return false;
	if (!class->file ||
	    (*jvmti)->GetLineNumberTable(jvmti, id, &method->line_count, &method->lines))
		return true;
	for (jint i = 1; i < method->line_count; i++)
		if (compare_lines(&method->lines[i - 1], &method->lines[i]) > 0)
			qsort(method->lines, method->line_count, sizeof *method->lines,
			      compare_lines);
	return true;
}

void java_method_deinit(struct java_method *method, jvmtiEnv *jvmti)
{
	free(method->name);
	release(jvmti, method->lines);
}
