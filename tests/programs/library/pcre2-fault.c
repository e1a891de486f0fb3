/* Lets the code of PCRE2's JIT read past its subject. usage: pcre2-fault PATTERN */
#define PCRE2_CODE_UNIT_WIDTH 8
#include "jit.h"

#include <pcre2.h>

enum { PAGE = 65536 };

/* PCRE2 does not tell where its code is. Its compiled pattern starts with an allocator of three
 * words and a pointer to tables; then comes a pointer to the entries of the JIT's code. */
static const void *find_code(const pcre2_code *pattern)
{
	const void *const *entries = ((const void *const *const *)pattern)[4];

	return entries[0];
}

static NOINLINE int search(const pcre2_code *pattern, const char *subject, size_t size)
{
	pcre2_match_data *match = pcre2_match_data_create_from_pattern(pattern, NULL);
	int result = pcre2_jit_match(pattern, (PCRE2_SPTR)subject, size, 0, 0, match, NULL);

	pcre2_match_data_free(match);
	return result;
}

int main(int argc, char **argv)
{
	struct jitreg_code code = {
		.name = "regexp", .kind = JITREG_KIND_REGEXP, .unwind = JITREG_UNWIND_INFER};
	char *subject = map_code(2 * PAGE);
	PCRE2_SIZE where;
	int error;
	pcre2_code *pattern = pcre2_compile((PCRE2_SPTR)argv[argc - 1], PCRE2_ZERO_TERMINATED, 0,
					    &error, &where, NULL);

	if (!pattern || pcre2_jit_compile(pattern, PCRE2_JIT_COMPLETE) ||
	    pcre2_pattern_info(pattern, PCRE2_INFO_JITSIZE, &code.size))
		return 2;
	code.start = find_code(pattern);
	check(jitreg_add(&code));
	memset(subject, 'a', PAGE);
	mprotect(subject + PAGE, PAGE, PROT_NONE);
	subject[PAGE - 1] = '\xe2'; /* In UTF-8, a subroutine reads the rest of this character. */
	return search(pattern, subject + PAGE - 64, 128) < 0;
}
