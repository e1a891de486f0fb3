#include "jvm/sources.h"

#include "jvm/hotspot.h"
#include "jvm/methods.h"

#include <stdlib.h>
#include <string.h>

enum { PLACES = 1 << 14 };

static struct source *places[PLACES];

/* The ids of a class's methods are mostly neighbours in an array of pointers. */
static struct source *exchange(jmethodID id, struct source *source)
{
	return __atomic_exchange_n(&places[(uintptr_t)id / sizeof(void *) % PLACES], source,
				   __ATOMIC_ACQ_REL);
}

static struct source *pack(const struct java_method *method, const char *file)
{
	jint last =
		method->line_count ? (jint)method->lines[method->line_count - 1].start_location : 0;
	size_t name_size = strlen(method->name) + 1;
	size_t file_size = file ? strlen(file) + 1 : 0;
	struct source *source =
		malloc(sizeof *source + (last + 1) * sizeof *source->lines + name_size + file_size);

	if (!source)
		return NULL;

	char *text = (char *)&source->lines[last + 1];
	uint16_t line = 0;

	*source = (struct source){.last = last};
	source->name = memcpy(text, method->name, name_size);
	source->file = file ? memcpy(text + name_size, file, file_size) : NULL;
	for (jint i = 0, index = 0; i < method->line_count; i++) {
		while (index < method->lines[i].start_location)
			source->lines[index++] = line;
		line = (uint16_t)method->lines[i].line_number;
	}
	source->lines[last] = line;
	return source;
}

/* The JVM frees the class's handle when the event ends. */
static struct source *create(jvmtiEnv *jvmti, jmethodID id)
{
	struct source *source = NULL;
	struct java_method method;
	struct java_class class;
	jclass handle;

	if ((*jvmti)->GetMethodDeclaringClass(jvmti, id, &handle) ||
	    !java_class_init(&class, jvmti, handle))
		return NULL;
	if (java_method_init(&method, jvmti, &class, id)) {
		source = pack(&method, class.file);
		java_method_deinit(&method, jvmti);
	}
	java_class_deinit(&class);
	return source;
}

struct source *sources_take(jvmtiEnv *jvmti, jmethodID id)
{
	struct source *source = exchange(id, NULL);
	struct method_version version = {0};

	/* JVMTI's event for a redefinition would slow the loading of every class. */
	if (hotspot_find_method(id, &version) && source && source->id == id &&
	    source->version == version.number)
		return source;
	free(source);
	source = create(jvmti, id);
	if (source) {
		source->id = id;
		source->version = version.number;
	}
	return source;
}

void sources_give_back(struct source *source)
{
	free(exchange(source->id, source));
}
