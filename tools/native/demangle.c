#include "tools/native/demangle.h"

#include "runtimes/support/allocate.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* Or libiberty declares its own. */
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* Back-references let a short symbol stand for a name of any length. */
enum { LONGEST_NAME = 1 << 16 };

struct name {
	size_t size;
	jmp_buf too_long;
	char text[LONGEST_NAME];
};

static void append(const char *text, size_t size, void *context)
{
	struct name *name = context;

	if (size > sizeof name->text - name->size)
		longjmp(name->too_long, 1);
	memcpy(name->text + name->size, text, size);
	name->size += size;
}

char *demangle(const char *symbol)
{
	struct name name;

	if (strncmp(symbol, "_Z", 2) != 0 && strncmp(symbol, "_R", 2) != 0)
		return NULL;
	if (setjmp(name.too_long))
		return NULL;
	/* Rust's older symbols are valid C++ too, so Rust comes first. */
	name.size = 0;
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, &name))
		return copy_text(name.text, name.size);
	name.size = 0;
	if (cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_TYPES, append, &name))
		return copy_text(name.text, name.size);
	return NULL;
}

char *readable_name(const char *symbol)
{
	return demangle(symbol) ?: copy_string(symbol);
}
