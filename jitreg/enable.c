#include "jitreg/enable.h"

#include "jitreg/base/error.h"
#include "jitreg/base/lock.h"
#include "jitreg/base/sandbox.h"
#include "jitreg/outputs/outputs.h"
#include "jitreg/outputs/thread.h"
#include "jitreg/walk/program-file.h"

#include <errno.h>
#include <limits.h>

bool has_read_environment;

/* In the order of their bits. */
static const struct output *const known[] = {&perfmap_output, &jitdump_output, &unwinder_output,
					     &profile_output};

static int prepare_all(unsigned set, const struct output **failed, struct problem *problem)
{
	int result = 0;

	for (; !result && set; set &= set - 1) {
		*failed = known[__builtin_ctz(set)];
		if ((*failed)->prepare)
			result = (*failed)->prepare(problem);
	}
	return result;
}

static int start_all(unsigned set, const struct output **failed, struct problem *problem)
{
	unsigned before = outputs.enabled;
	int result = 0;

	for (set &= ~before; !result && set; set &= set - 1) {
		*failed = known[__builtin_ctz(set)];
		result = output_start(*failed, problem);
	}
	for (set = result ? outputs.enabled & ~before : 0; set; set &= set - 1)
		output_cancel(known[__builtin_ctz(set)]);
	return result;
}

static int enable(unsigned set, const struct output **failed, struct problem *problem)
{
	int result = prepare_all(set, failed, problem);

	if (result)
		return result;
	registry_lock();
	outputs_begin_change();
	result = start_all(set, failed, problem);
	registry_unlock();
	return result;
}

int jitreg_enable(unsigned set)
{
	struct problem problem;
	const struct output *failed = NULL;
	int result = set >> COUNT_OF(known)
			     ? refuse(&problem, EINVAL,
				      "outputs is %#x, with a bit that is no jitreg_output", set)
			     : enable(set, &failed, &problem);

	return result ? fail(result, "jitreg_enable", failed ? failed->name : NULL, &problem) : 0;
}

static void obey_word(const char *word, size_t length, unsigned allowed, bool may_complain)
{
	char shown[40] = "";
	struct problem problem;
	const struct output *failed;

	for (unsigned i = 0; i < COUNT_OF(known); i++) {
		if (strlen(known[i]->name) != length ||
		    strncasecmp(word, known[i]->name, length) != 0)
			continue;
		if (allowed & 1U << i && enable(1U << i, &failed, &problem) && may_complain)
			output_say_it_is_off(failed, &problem);
		return;
	}
	for (size_t i = 0; i < min_u64(length, sizeof shown - 1); i++)
		shown[i] = word[i] > ' ' && word[i] <= '~' ? word[i] : '?';
	if (may_complain)
		output_say((const char *[]){"JITREG has \"", shown, "\", but the outputs are ",
					    "perfmap, jitdump, unwinder and profile", NULL});
}

/* Threads that come at once all do this, so that none adds code ahead of the outputs. Waiting for
 * the first instead could deadlock: it may be in dlopen, and the others in a constructor. */
static void obey_words(unsigned allowed)
{
	static const char separators[] = ", \t\r\n";
	static int has_begun; /* For a byte, gcc 12 would need libatomic on riscv64. */
	bool is_first = !__atomic_exchange_n(&has_begun, true, __ATOMIC_RELAXED);
	const char *words = secure_getenv("JITREG");

	while (words && *(words += strspn(words, separators))) {
		size_t length = strcspn(words, separators);

		obey_word(words, length, allowed, is_first);
		words += length;
	}
	__atomic_store_n(&has_read_environment, true, __ATOMIC_RELEASE);
}

void read_environment(void)
{
	obey_words(UINT_MAX);
}

/* Opening the unwinders takes more stack than an add may, so it is done at load time if it can be.
 */
__attribute__((constructor)) static void prepare_early(void)
{
	const char *words = secure_getenv("JITREG");
	struct problem ignored;

	if (words && strcasestr(words, unwinder_output.name))
		unwinder_output.prepare(&ignored);
}

/* The unwinder output needs no system call once it is on, so $JITREG gets its last chance here. */
void jitreg_sandbox(void)
{
	if (!__atomic_load_n(&has_read_environment, __ATOMIC_ACQUIRE))
		obey_words(JITREG_OUTPUT_UNWINDER);
	/* A walk looks a few things up in /proc, once. */
	program_path();
	jitreg_backtrace((void *[1]){0}, 1, NULL);
	registry_lock();
	outputs_begin_change();
	for (unsigned set = outputs.with_files; set; set &= set - 1)
		output_stop(known[__builtin_ctz(set)]);
	output_threads_stop_all();
	__atomic_store_n(&sandbox_flag, true, __ATOMIC_RELAXED);
	registry_unlock();
}
