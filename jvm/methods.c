#include "jvm/methods.h"

#include <stdlib.h>
#include <string.h>

enum { SURROGATE_START = 0xed };

static void release(jvmtiEnv *jvmti, void *memory)
{
	if (memory)
		(*jvmti)->Deallocate(jvmti, memory);
}

static bool is_surrogate(const unsigned char *text, unsigned half)
{
	return text[0] == SURROGATE_START && (text[1] & 0xf0) == half && text[2];
}

/* The JVM writes a character past U+FFFF as two surrogates of three bytes each. */
static char *append_utf8(char *out, const char *modified, size_t size)
{
	const unsigned char *in = (const unsigned char *)modified;
	const unsigned char *end = in + size;

	if (!memchr(in, SURROGATE_START, size)) {
		out = mempcpy(out, in, size);
		in = end;
	}
	while (in < end) {
		if (end - in < 6 || !is_surrogate(in, 0xa0) || !is_surrogate(in + 3, 0xb0)) {
			*out++ = (char)*in++;
			continue;
		}

		unsigned letter = 0x10000 + ((in[1] & 0xfU) << 16 | (in[2] & 0x3fU) << 10 |
					     (in[4] & 0xfU) << 6 | (in[5] & 0x3fU));

		*out++ = (char)(0xf0 | letter >> 18);
		for (int shift = 12; shift >= 0; shift -= 6)
			*out++ = (char)(0x80 | (letter >> shift & 0x3f));
		in += 6;
	}
	*out = '\0';
	return out;
}

static char *join(const char *first, size_t first_size, const char *between, const char *last)
{
	size_t last_size = strlen(last);
	char *joined = malloc(first_size + strlen(between) + last_size + 1);

	if (joined)
		append_utf8(stpcpy(append_utf8(joined, first, first_size), between), last,
			    last_size);
	return joined;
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
	const char *slash = strrchr(path, '/');

	class->name = join(path, strcspn(path, ";"), "", "");
	for (char *letter = class->name; letter && *letter; letter++)
		if (*letter == '/' || *letter == '.')
			*letter = *letter == '/' ? '.' : '/';
	if (class->name && !(*jvmti)->GetSourceFileName(jvmti, handle, &file) && *file)
		class->file =
			join(path, slash && !strchr(file, '/') ? slash + 1 - path : 0, "", file);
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
	method->name = join(class->name, strlen(class->name), ".", name);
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
