#include "runtimes/support/allocate.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *allocate(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

void *copy_array(const void *items, size_t count, size_t size)
{
	return items && count ? memcpy(reallocate(NULL, count, size), items, count * size) : NULL;
}

char *copy_text(const void *bytes, size_t size)
{
	char *copy = checked(malloc(size + 1));

	if (size)
		memcpy(copy, bytes, size);
	copy[size] = '\0';
	return copy;
}

char *copy_string(const char *text)
{
	return copy_text(text, strlen(text));
}

char *format_list(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	return text;
}

char *format_string(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *text = format_list(format, arguments);

	va_end(arguments);
	return text;
}
