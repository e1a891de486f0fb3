/* Java's names as they are shown, from the forms in which the JVM keeps them. Each function
 * returns a text to free(), or NULL if memory ran out. */
#ifndef RUNTIMES_HOTSPOT_NAMES_H
#define RUNTIMES_HOTSPOT_NAMES_H

#include <stddef.h>

/* Plain UTF-8, from the JVM's own form of it. */
char *java_text(const char *text, size_t size);

/* A class's path is as in java/util/Map or, for a hidden class, Main$$Lambda.0x1234. It is shown as
 * java.util.Map or Main$$Lambda/0x1234. */
char *java_class_name(const char *path, size_t size);

/* java.util.Map.put */
char *java_method_name(const char *class_name, const char *method);

/* java/util/Map.java, from the class's path and the file that the class names. */
char *java_source_path(const char *path, size_t size, const char *file);

#endif
