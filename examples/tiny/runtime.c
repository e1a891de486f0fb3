/* The functions by name, and what the parser and generated code call. */
#include "tiny.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

static struct function *functions;

/* Makes room for one more item, by doubling. */
void *grow(void *items, uint32_t count, size_t size)
{
	if (count & (count - 1))
		return items;
	items = reallocarray(items, count ? 2 * (size_t)count : 1, size);
	if (!items)
		errx(1, "out of memory");
	return items;
}

char *copy_of(const char *text, size_t size)
{
	char *copy = memcpy(grow(NULL, 0, size + 1), text, size);

	copy[size] = '\0';
	return copy;
}

void must(long jitreg_result)
{
	if (jitreg_result < 0)
		errx(1, "%s", jitreg_last_error());
}

/* An error in a running program aborts, which leaves a core to look at. */
_Noreturn static void fail(const char *message)
{
	fflush(stdout);
	warnx("%s", message);
	abort();
}

void division_by_zero(void)
{
	fail("division by zero");
}

static double undefined_function(const double *arguments, struct function *function)
{
	(void)arguments, (void)function;
	fail("call of a function that is not defined");
}

/* Adding zero turns -0, which integers do not have, into 0. */
double print_number(double number)
{
	printf("%.15g\n", number + 0.0);
	return number;
}

struct function *function_named(const char *name, size_t size, uint32_t arity)
{
	for (struct function *known = functions; known; known = known->next)
		if (strncmp(known->name, name, size) == 0 && !known->name[size])
			return known;

	struct function *added = grow(NULL, 0, sizeof *added);

	*added = (struct function){.name = copy_of(name, size),
				   .arity = arity,
				   .entry = undefined_function,
				   .next = functions};
	return functions = added;
}

void update_entry(struct function *function)
{
	function->entry = (entry_point *)(function->optimized ?: function->baseline)->start;
}

void free_body(struct body body)
{
	for (uint32_t i = 0; i < body.variables.count; i++)
		free(body.variables.items[i]);
	free(body.variables.items);
	free(body.instructions.items);
}

void define(struct function *function, struct body body)
{
	/* Any optimized code may have the old body inlined. */
	for (struct function *other = functions; function->baseline && other; other = other->next) {
		if (!other->optimized)
			continue;
		other->optimized = NULL;
		other->calls_until_hot = HOT_AFTER_CALLS;
		update_entry(other);
	}
	free_body(function->body);
	function->body = body;
	if (!start_interpreted(function))
		compile_baseline(function);
	heap_collect();
}

double evaluate(struct body body)
{
	struct function top_level = {.name = "top_level", .body = body};
	bool is_interpreted = start_interpreted(&top_level);

	if (!is_interpreted)
		compile_baseline(&top_level);

	double result = top_level.entry(NULL, &top_level);

	if (is_interpreted)
		must(jitreg_remove_function(&top_level));
	top_level.baseline = NULL;
	heap_collect();
	free_body(body);
	return result;
}

/* This source is in no file, so debuggers get its text. Functions that it defines keep its name. */
bool evaluate_text(const char *kind, const char *text, size_t size, bool show_values)
{
	static LIST(char *) names;
	char name[32];
	char *source = copy_of(text, size);

	snprintf(name, sizeof name, "%s-%u", kind, names.count + 1);
	APPEND(names, copy_of(name, strlen(name)));
	must(jitreg_add_source(name, text, size));

	bool succeeded = run_source(names.items[names.count - 1], source, show_values);

	free(source);
	return succeeded;
}
