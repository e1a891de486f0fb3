/* libdwarf does not free all that it has allocated when it meets damage. */
#ifndef TESTS_LIBDWARF_LEAKS_H
#define TESTS_LIBDWARF_LEAKS_H

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libdwarf.so";
}
/* NOLINTEND(bugprone-reserved-identifier) */

#endif
