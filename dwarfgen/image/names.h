/* The names of C++ and Rust, as entries in .debug_info.
 *
 * Debuggers find "ns::add" only as an entry "add" inside a namespace "ns", in a unit of C++, and
 * show the entry's linkage name, demangled. So a name is taken apart, whether it comes as text or
 * mangled. That needs no demangler: a name that is too intricate is left to its symbol. */
#ifndef DWARFGEN_IMAGE_NAMES_H
#define DWARFGEN_IMAGE_NAMES_H

#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/function.h"

static inline bool name_is_mangled(const char *name)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return false;
	return (name[2] >= 'A' && name[2] <= 'Z') || (name[2] >= '1' && name[2] <= '9');
}

/* Whether it is "ns::add", "add(int, int)" or the like. */
bool name_is_signature(const char *name);

/* The name is not empty. Most others fail a quick test. */
static inline bool name_is_cplusplus(const char *name)
{
	const char *colon = strchrnul(name, ':');

	if (UNLIKELY(*colon ? colon[1] == ':' : colon[-1] == ')'))
		return name_is_signature(name);
	return name_is_mangled(name);
}

/* What an entry is called. Strings are offsets. */
struct entry_name {
	uint32_t name, linkage_name; /* A type has only the first. */
	uint16_t depth;		     /* Of the namespaces that are open for it. */
};

/* These open the namespaces of the entry that is written next. name is the offset of text.
 * A function has a name of C++ or a mangled linkage name. */
struct entry_name names_open_function(struct writer parts[PART_COUNT], const char *text,
				      uint32_t name, const char *linkage_name);
struct entry_name names_open_type(struct writer parts[PART_COUNT], const char *text);
void names_close(struct writer parts[PART_COUNT], const struct entry_name *name);

#endif
