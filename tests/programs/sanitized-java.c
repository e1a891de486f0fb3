/*
 * The java command, linked with a sanitizer's runtime, which an instrumented agent needs from the
 * start. LD_PRELOAD would put that into the debuggers as well.
 */
#include <stddef.h>

#ifndef JDK
#define JDK "/usr/lib/jvm"
#endif

int JLI_Launch(int argc, char **argv, int fixed_count, const char **fixed, int path_count,
	       const char **paths, const char *full_version, const char *version,
	       const char *program, const char *launcher, unsigned char has_fixed,
	       unsigned char expands_wildcards, unsigned char is_windowed, int unused);

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's. */

/* The JDK does not free its memory. With only the caller of malloc known, the agent's still counts.
 * gcc's runtime can guess wrong where a module's thread-local storage is, and then crashes.
 */
const char *__asan_default_options(void)
{
	return "malloc_context_size=2:print_suppressions=0:intercept_tls_get_addr=0";
}

const char *__lsan_default_suppressions(void)
{
	return "leak:" JDK "/\n";
}

/* Nor is it instrumented, so its own way to synchronize cannot be seen. */
const char *__tsan_default_options(void)
{
	return "ignore_noninstrumented_modules=1";
}

/* NOLINTEND(bugprone-reserved-identifier) */

int main(int argc, char **argv)
{
	return JLI_Launch(argc, argv, 0, NULL, 0, NULL, "", "", "java", "java", 0, 1, 0, 0);
}
