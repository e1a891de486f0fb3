/* A JIT that does what its arguments say, in order. Function N is "fN", in slot N.
 *
 *   add:N[:COUNT]  remove:N  move:N:SLOT  will-move:N  put:N:SLOT  call:N
 *   enter:N ... leave    runs the steps between inside function N
 *   lazy:N               adds and calls N on one line, through code with no debug information
 *   crowd:N:COUNT        adds functions from N on in add_range(), and calls the last on that line
 *   optimized:N[:IDS]    adds "optN", with inlined calls after IDS unused ones, and deopt points
 *   deopt:N:ID[:COUNT]   named:N:NAME:FILE  source:NAME:TEXT  forget:NAME
 *   around:N:FILE        adds a function that starts at line 1, and goes on at line 21
 *   inlining:N:NAME:FILE adds a function with an inlined call of that name, from that file
 *   trap:N               overwrites the start of function N with an illegal instruction
 *   count:N              changes a local of main
 *   stop  crash  fork  exec  wait  other:N
 *   read:FILE            takes the next steps from a file, where each ends with a NUL */
#include "jit.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLOTS = 1 << 18 };

static char *slots;
static char *places[SLOTS];
static char **steps;
static const char *program;
static int *local_of_main;
long total, waits; /* Each stop for a debugger is a wait. */

static long run_steps(long x);

static char *slot(long number)
{
	return slots + number * SLOT_SIZE;
}

static NOINLINE long identity(long x)
{
	return x;
}

static void call(long number)
{
	long result = ((function_t)places[number])(identity, 1);

	if (result != 1 + number % 4096)
		exit(98);
	total += result;
}

static void add(long number, long place)
{
	places[number] = (char *)add_numbered(slot(place), (int)number);
}

static void add_optimized(long number, uint32_t ids)
{
	static struct jitreg_inline inlines[1000];
	const struct jitreg_position positions[] = {{AT_KEEP, 11, 2, 0},
						    {AT_CALL, 8, 10, ids + 2},
						    {AT_ADD, 21, 1, ids + 3},
						    {AT_LEAVE, 14, 1, 0}};
	const struct jitreg_deopt deopts[] = {
		{7, AT_CALL, JITREG_DEOPT_EAGER, "not a number", 8, 10, ids + 2},
		{9, AT_ADD, JITREG_DEOPT_LAZY, "map changed", 13, 3, 0},
	};
	struct jitreg_position unused[4];
	char name[32];

	for (uint32_t i = 0; i < ids; i++)
		inlines[i] = (struct jitreg_inline){.name = "unused"};
	inlines[ids] = (struct jitreg_inline){"price", "cart.js", 3, 0, 12, 9};
	inlines[ids + 1] = (struct jitreg_inline){"round", "math.js", 7, ids + 1, 5, 14};
	inlines[ids + 2] = (struct jitreg_inline){"log", "util.js", 20, 0, 13, 3};
	snprintf(name, sizeof name, "opt%ld", number);
	write_function(places[number] = slot(number), (int)number % 4096);

	struct jitreg_code code = describe_function(slot(number), name, 10, unused);

	code.kind = JITREG_KIND_OPTIMIZED;
	code.file = "shop.js";
	code.positions = positions;
	code.inlines = inlines;
	code.inline_count = ids + 3;
	code.deopts = deopts;
	code.deopt_count = COUNT(deopts);
	check(jitreg_add(&code));
}

static void add_named(long number, const char *name, const char *file, uint32_t body)
{
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(slot(number), name, body, positions);

	write_function(places[number] = slot(number), (int)number % 4096);
	code.file = file;
	code.line = 1;
	check(jitreg_add(&code));
}

static void add_inlining(long number, const char *name, const char *file)
{
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(slot(number), "host", 1, positions);

	write_function(places[number] = slot(number), (int)number % 4096);
	positions[1].inlined = 1;
	code.inlines = &(struct jitreg_inline){name, file, 1, 0, 2, 0};
	code.inline_count = 1;
	check(jitreg_add(&code));
}

static void move(long number, long place)
{
	memcpy(slot(place), places[number], CODE_SIZE);
	__builtin___clear_cache(slot(place), slot(place) + CODE_SIZE);
	check(jitreg_move(places[number], slot(place)));
	places[number] = slot(place);
}

static NOINLINE long add_and_call(long number)
{
	struct jitreg_position positions[4];
	struct jitreg_code code = describe_function(slot(number), "lazy", 1, positions);
	const struct jitreg_sizes *sizes = jitreg_header_sizes();
	function_t function = (function_t)slot(number);

	write_function(slot(number), 0);
	stop_here(0);
	return jitreg_add_sized(&code, 1, sizes) ? 0 : function(identity, 1);
}

static NOINLINE function_t add_range(long first, long count)
{
	for (long i = first; i < first + count; i++)
		add(i, i);
	return (function_t)slot(first + count - 1);
}

static NOINLINE long call_last_of(long first, long count)
{
	long result = add_range(first, count)(identity, 1);

	return result;
}

/* Another JIT, where the test links one in. */
__attribute__((weak)) void add_other(char *at, int number);

/* The parent waits, and then ends as the child did. */
static void go_on_in_child(void)
{
	int status = 0;

	if (!fork())
		return;
	wait(&status);
	exit(WIFEXITED(status) ? WEXITSTATUS(status) : 97);
}

static void wait_for_a_line(void)
{
	invite_a_debugger();
	getchar();
}

/* A bar stands for the end of a line. */
static void add_source(const char *name, char *text)
{
	for (char *bar = text; (bar = strchr(bar, '|'));)
		*bar = '\n';
	check(jitreg_add_source(name, text, strlen(text)));
}

static void read_steps(const char *path)
{
	static char text[1 << 20];
	static char *list[256];
	FILE *file = fopen(path, "re");
	size_t count = 0;

	if (!file || !fread(text, 1, sizeof text - 2, file) || fclose(file))
		abort();
	for (char *at = text; *at && count < COUNT(list) - 1; at += strlen(at) + 1)
		list[count++] = at;
	steps = list;
}

static void run_step(const char *verb, char **words, const long *numbers)
{
	if (!strcmp(verb, "add"))
		add_range(numbers[0], words[1] ? numbers[1] : 1);
	else if (!strcmp(verb, "crowd"))
		call_last_of(numbers[0], numbers[1]);
	else if (!strcmp(verb, "put"))
		add(numbers[0], numbers[1]);
	else if (!strcmp(verb, "remove"))
		check(jitreg_remove(places[numbers[0]]));
	else if (!strcmp(verb, "will-move"))
		check(jitreg_will_move(places[numbers[0]]));
	else if (!strcmp(verb, "move"))
		move(numbers[0], numbers[1]);
	else if (!strcmp(verb, "call"))
		call(numbers[0]);
	else if (!strcmp(verb, "enter"))
		total += ((function_t)places[numbers[0]])(run_steps, 0);
	else if (!strcmp(verb, "lazy"))
		add_and_call(numbers[0]);
	else if (!strcmp(verb, "optimized"))
		add_optimized(numbers[0], (uint32_t)numbers[1]);
	else if (!strcmp(verb, "deopt"))
		for (long i = 0; i < (words[2] ? numbers[2] : 1); i++)
			check(jitreg_deoptimized(places[numbers[0]], (uint32_t)numbers[1], NULL));
	else if (!strcmp(verb, "named"))
		add_named(numbers[0], words[1], words[2], 1);
	else if (!strcmp(verb, "inlining"))
		add_inlining(numbers[0], words[1], words[2]);
	else if (!strcmp(verb, "around"))
		add_named(numbers[0], "around", words[1], 20);
	else if (!strcmp(verb, "source"))
		add_source(words[0], words[1]);
	else if (!strcmp(verb, "forget"))
		check(jitreg_remove_source(words[0]));
	else if (!strcmp(verb, "other"))
		add_other(places[numbers[0]] = slot(numbers[0]), (int)numbers[0]);
	else if (!strcmp(verb, "trap"))
		memset(places[numbers[0]], 0xff, 4);
	else if (!strcmp(verb, "count"))
		*local_of_main = (int)numbers[0];
	else if (!strcmp(verb, "stop"))
		stop_here(total);
	else if (!strcmp(verb, "fork"))
		go_on_in_child();
	else if (!strcmp(verb, "exec"))
		execv(program, steps - 1);
	else if (!strcmp(verb, "read"))
		read_steps(words[0]);
	else if (!strcmp(verb, "wait"))
		wait_for_a_line();
	else
		__builtin_trap();
}

/* Words are parted by colons, or by tabs if a step has any. */
static NOINLINE long run_steps(long x)
{
	while (*steps && strcmp(*steps++, "leave") != 0) {
		char *rest = steps[-1];
		const char *separator = strchr(rest, '\t') ? "\t" : ":";
		const char *verb = strsep(&rest, separator);
		char *words[3];
		long numbers[3];
		struct rusage usage;

		for (size_t i = 0; i < COUNT(words); i++) {
			words[i] = strsep(&rest, separator);
			numbers[i] = words[i] ? strtol(words[i], NULL, 10) : 0;
		}
		run_step(verb, words, numbers);
		getrusage(RUSAGE_SELF, &usage);
		waits = usage.ru_nvcsw;
	}
	return x;
}

/* With ASan, gcc tells debuggers a wrong place for count. */
__attribute__((no_sanitize("address"))) int main(int count, char **arguments)
{
	local_of_main = &count;
	program = arguments[0];
	steps = arguments + 1;
	slots = map_code((size_t)SLOTS * SLOT_SIZE);
	run_steps(0);
	local_of_main = NULL;
	return 0;
}
