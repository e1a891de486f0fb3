#include "jitreg/outputs.h"

#include "jitreg/error.h"
#include "jitreg/lock.h"
#include "jitreg/map.h"

#include <errno.h>
#include <stdio.h>

struct outputs_state outputs;

/* In the order of the bits of enum jitreg_output. */
static const struct {
	const char *name;
	const struct output *output;
} known[] = {
	{"perfmap", &perfmap_output},
	{"jitdump", &jitdump_output},
	{"unwinder", &unwinder_output},
	{"profile", &profile_output},
};

/* The output of the lowest bit. */
static const struct output *first_of(unsigned set)
{
	return known[__builtin_ctz(set)].output;
}

static void stop(unsigned set)
{
	outputs.enabled &= ~set;
	for (; set; set &= set - 1)
		if (first_of(set)->stop)
			first_of(set)->stop();
}

static void cancel(unsigned set)
{
	for (unsigned left = set; left; left &= left - 1)
		if (first_of(left)->cancel)
			first_of(left)->cancel();
	stop(set);
}

static unsigned index_of(const struct output *output)
{
	unsigned index = 0;

	while (index < COUNT_OF(known) - 1 && known[index].output != output)
		index++;
	return index;
}

bool output_is_on(const struct output *output)
{
	return outputs.enabled >> index_of(output) & 1;
}

void output_stop(const struct output *output)
{
	stop(outputs.enabled & 1U << index_of(output));
}

static void say_it_is_off(const char *name, const struct problem *problem)
{
	dprintf(2, "jitreg: the %s output is off: %s\n", name, problem->text);
}

void output_fail(const struct output *output, const struct problem *problem)
{
	output_stop(output);
	say_it_is_off(known[index_of(output)].name, problem);
}

struct overlaps {
	const struct group *group;
	struct span_search search;
	uint64_t start, end;
};

static struct overlaps overlaps_of(uint64_t start, uint64_t end)
{
	struct overlaps overlaps = {.start = start, .end = end};

	if (map_is_open()) {
		overlaps.group = map_group_after(start);
		overlaps.search = spans_search(&overlaps.group->spans, start, end);
	}
	return overlaps;
}

static bool next_overlap(struct overlaps *overlaps, struct span *span)
{
	while (overlaps->group && overlaps->group->start < overlaps->end) {
		if (spans_next(&overlaps->search, span))
			return true;
		overlaps->group = group_next(overlaps->group);
		overlaps->search =
			spans_search(&overlaps->group->spans, overlaps->start, overlaps->end);
	}
	return false;
}

int output_replay(const struct output *output, struct problem *problem)
{
	struct overlaps all = overlaps_of(0, UINT64_MAX);
	struct span span;
	int result = 0;

	while (!result && output->add && next_overlap(&all, &span)) {
		struct function function = group_function(all.group, &span);

		result = output->add(&function, (const void *)span.start, problem);
	}
	return !result && output->flush ? output->flush(problem) : result;
}

void outputs_list_overlaps(struct writer *spans, const struct function *functions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct overlaps overlaps =
			overlaps_of(functions[i].start, function_end(&functions[i]));
		struct span span;

		while (next_overlap(&overlaps, &span))
			if (!i || span.start >= function_end(&functions[i - 1]))
				writer_bytes(spans, &span, sizeof span);
	}
}

void outputs_add(uint64_t start, const void *bytes)
{
	struct problem problem;
	struct span span;
	const struct group *group = map_find(start, &span);
	struct function function = group_function(group, &span);

	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->add && first_of(set)->add(&function, bytes, &problem))
			output_fail(first_of(set), &problem);
}

void outputs_remove(uint64_t start, uint64_t end, bool is_replaced)
{
	struct problem problem;

	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->remove &&
		    first_of(set)->remove(start, end, is_replaced, &problem))
			output_fail(first_of(set), &problem);
}

void outputs_remove_range(uint64_t start, uint64_t end)
{
	struct overlaps overlaps = overlaps_of(start, end);
	struct span span;

	while (next_overlap(&overlaps, &span))
		outputs_remove(span.start, span.end, false);
}

void outputs_flush(void)
{
	struct problem problem;

	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->flush && first_of(set)->flush(&problem))
			output_fail(first_of(set), &problem);
}

void outputs_forked(void)
{
	struct problem problem;

	for (unsigned set = outputs.enabled; set; set &= set - 1)
		if (first_of(set)->forked && first_of(set)->forked(&problem))
			output_fail(first_of(set), &problem);
}

/* These two leave the output that failed as the lowest bit of *left. */
static int prepare_all(unsigned *left, struct problem *problem)
{
	for (; *left; *left &= *left - 1) {
		const struct output *output = first_of(*left);
		int result = output->prepare ? output->prepare(problem) : 0;

		if (result)
			return result;
	}
	return 0;
}

static int start_all(unsigned *left, struct problem *problem)
{
	unsigned before = outputs.enabled;

	for (*left &= ~before; *left; *left &= *left - 1) {
		const struct output *output = first_of(*left);
		int result = output->start ? output->start(problem) : 0;

		if (!result) {
			outputs.enabled |= *left & -*left;
			result = output_replay(output, problem);
		}
		if (result) {
			cancel(outputs.enabled & ~before);
			return result;
		}
	}
	return 0;
}

int output_start(const struct output *output, struct problem *problem)
{
	unsigned left = 1U << index_of(output);

	return start_all(&left, problem);
}

static int enable(unsigned set, const char **failed, struct problem *problem)
{
	unsigned left = set;
	int result = prepare_all(&left, problem);

	if (!result) {
		left = set;
		registry_lock();
		result = start_all(&left, problem);
		registry_unlock();
	}
	if (result)
		*failed = known[__builtin_ctz(left)].name;
	return result;
}

int jitreg_enable(unsigned set)
{
	struct problem problem;
	const char *failed = NULL;
	int result = set >> COUNT_OF(known)
			     ? refuse(&problem, EINVAL,
				      "outputs is %#x, with a bit that is no jitreg_output", set)
			     : enable(set, &failed, &problem);

	return result ? fail(result, "jitreg_enable", failed, &problem) : 0;
}

static void obey_word(const char *word, size_t length, bool may_complain)
{
	char shown[40] = "";
	struct problem problem;
	const char *failed;

	for (unsigned i = 0; i < COUNT_OF(known); i++) {
		if (strlen(known[i].name) != length ||
		    strncasecmp(word, known[i].name, length) != 0)
			continue;
		if (enable(1U << i, &failed, &problem) && may_complain)
			say_it_is_off(failed, &problem);
		return;
	}
	for (size_t i = 0; i < min_u64(length, sizeof shown - 1); i++)
		shown[i] = word[i] > ' ' && word[i] <= '~' ? word[i] : '?';
	if (may_complain)
		dprintf(2, "jitreg: JITREG has \"%s\", but the outputs are %s\n", shown,
			"perfmap, jitdump, unwinder and profile");
}

/* Threads that come at once all do this, so that none adds code ahead of the outputs. Waiting for
 * the first instead could deadlock: it may be in dlopen, and the others in a constructor. */
void outputs_read_environment(void)
{
	static const char separators[] = ", \t\r\n";
	static bool has_begun;
	bool is_first = !__atomic_exchange_n(&has_begun, true, __ATOMIC_RELAXED);
	const char *words = secure_getenv("JITREG");

	while (words && *(words += strspn(words, separators))) {
		size_t length = strcspn(words, separators);

		obey_word(words, length, is_first);
		words += length;
	}
	__atomic_store_n(&outputs.has_read_environment, true, __ATOMIC_RELEASE);
}
