/* Takes the path of module.c's object, and then steps from the table below, as in "add:3". */
#include "objects/modules.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static int module_count;
static struct object_list *other_jits_list = &debuggers_list;
static const char *rest_of_chain;

static void take_step(const char *step);

/* The object's bytes are spoiled at once, since they must have been copied. */
static void add_at(int slot)
{
	struct listed_object *object = &compile_module(module_count++, slot)->object;

	check(jitreg_add_object(object->elf, object->size));
	memset(object->elf, 0xff, object->size);
}

static void add(int count)
{
	while (count--)
		add_at(module_count);
}

static void drop(int number)
{
	if (jitreg_remove_object(modules[number].object.elf))
		puts(jitreg_last_error());
}

static NOINLINE void churn(int count)
{
	for (int i = 0; i < count; i++) {
		drop(100 + i);
		add(1);
	}
}

static void overwrite(int slot)
{
	memset(modules[slot].function, 'x', MODULE_SIZE);
}

static void verify(int slot)
{
	for (int i = 0; i < MODULE_SIZE; i++)
		if (((char *)modules[slot].function)[i] != 'x')
			exit(3);
}

static void list_at(int slot)
{
	list_object(other_jits_list, &compile_module(module_count++, slot)->object);
}

static void list(int count)
{
	while (count--)
		list_at(module_count);
}

static void unlist(int number)
{
	unlist_object(other_jits_list, &modules[number].object);
}

/* The other JIT is in a library, and keeps its descriptor to itself. */
static void open_other_jit(int unused)
{
	(void)unused;
	other_jits_list = *(void **)dlsym(dlopen("./other-jit.so", RTLD_NOW), "own_list");
}

static void cover(int number)
{
	add_numbered((char *)modules[number].function, 7);
}

static void fill_slot(int slot)
{
	add_numbered(module_memory + (size_t)slot * MODULE_SIZE, 7);
}

static void clear(int number)
{
	check(jitreg_remove_range((char *)modules[number].function + 1, 1));
}

static void look_up(int slot)
{
	struct jitreg_call call;
	char text[256];

	puts(jitreg_lookup(module_memory + (size_t)slot * MODULE_SIZE, &call, 1, text, sizeof text)
		     ? call.name
		     : "nothing");
}

static void enable(int outputs)
{
	check(jitreg_enable((unsigned)outputs));
	printf("%d\n", getpid());
}

static void report_crash(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	jitreg_print_backtrace(STDOUT_FILENO, context);
	_exit(0);
}

static NOINLINE void crash(int is_reported)
{
	if (is_reported)
		sigaction(SIGABRT,
			  &(struct sigaction){.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO},
			  NULL);
	abort();
}

static void count_frames(int unused)
{
	void *pcs[64];

	(void)unused;
	printf("%d %d\n", jitreg_backtrace(pcs, COUNT(pcs), NULL), backtrace(pcs, COUNT(pcs)));
}

static NOINLINE void spin(int milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		for (volatile int i = 0; i < 20000; i++)
			continue;
}

static void wait_for_line(int unused)
{
	(void)unused;
	invite_a_debugger();
	getchar();
}

static void stop(int number)
{
	stop_here(number);
}

static const struct {
	const char *name;
	void (*take)(int number);
} steps[] = {
	{"add", add},
	{"churn", churn},
	{"overwrite", overwrite},
	{"verify", verify},
	{"add-at", add_at},
	{"drop", drop},
	{"list", list},
	{"list-at", list_at},
	{"unlist", unlist},
	{"cover", cover},
	{"fill", fill_slot},
	{"other-jit", open_other_jit},
	{"clear", clear},
	{"lookup", look_up},
	{"enable", enable},
	{"crash", crash},
	{"spin", spin},
	{"count", count_frames},
	{"wait", wait_for_line},
	{"stop", stop},
};

static NOINLINE long go_on(long x)
{
	take_step(rest_of_chain);
	return x;
}

/* "4/STEP" takes a step within a call of that module. */
static NOINLINE void take_step(const char *step)
{
	size_t length = strcspn(step, ":/");

	if (step[length] == '/') {
		function_t function = modules[atoi(step)].function;

		rest_of_chain = step + length + 1;
		function(go_on, 42); /* in take_step */
		return;
	}
	for (size_t i = 0; i < COUNT(steps); i++) {
		if (strlen(steps[i].name) == length && strncmp(steps[i].name, step, length) == 0) {
			steps[i].take(step[length] ? atoi(step + length + 1) : 0);
			return;
		}
	}
	exit(2);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	open_modules(argv[1]);
	for (int i = 2; i < argc; i++)
		take_step(argv[i]);
	return 0;
}
