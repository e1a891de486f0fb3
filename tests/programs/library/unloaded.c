/* Built with -DMODULE, a module that uses jitreg. Built without, a host with a JIT list of its own,
 * which opens and closes that module again and again, and then forks and walks the list. After
 * --together, it opens all the modules that follow, and closes none. */
#ifdef MODULE
#include "jit.h"

void use_jitreg(int leave_code);

void use_jitreg(int leave_code)
{
	char *start = map_code(4096);

	add_numbered(start, 1);
	if (!leave_code)
		check(jitreg_remove(start));
}
#else
#include "jit-list.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct object_list debuggers_list = {.version = 1};

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's. */
__attribute__((weak)) void __lsan_disable(void), __lsan_enable(void);
/* NOLINTEND(bugprone-reserved-identifier) */

/* Code that is never removed keeps its memory, which the closed module no longer points to. */
static void use(void (*use_jitreg)(int), int leave_code)
{
	if (leave_code && __lsan_disable)
		__lsan_disable();
	use_jitreg(leave_code);
	if (leave_code && __lsan_enable)
		__lsan_enable();
}

static int open_together(char **paths)
{
	int count = 0;

	for (void *module; *paths && (module = dlopen(*paths, RTLD_NOW)); paths++, count++)
		use((void (*)(int))dlsym(module, "use_jitreg"), 1);
	printf("%d\n", count);
	return 0;
}

int main(int argc, char **argv)
{
	int status, entries = 0, with_code = 0;
	void *pcs[4];

	if (argc > 1 && !strcmp(argv[1], "--together"))
		return open_together(argv + 2);
	for (int round = 0; argc > 1 && round < 20; round++) {
		void *module = dlopen(argv[1], RTLD_NOW);

		if (!module)
			return 2;
		use((void (*)(int))dlsym(module, "use_jitreg"), round == 10);
		dlclose(module);
	}
	if (backtrace(pcs, 4) < 2)
		return 5;
	if (!fork())
		_exit(0);
	if (wait(&status) < 0 || status)
		return 3;
	for (const struct listed_object *entry = debuggers_list.first; entry; entry = entry->next) {
		if (memcmp(entry->elf, "\177ELF", 4) != 0)
			return 4;
		entries++;
		with_code += memmem(entry->elf, entry->size, "\0f1", 4) != NULL;
	}
	printf("%d entries, %d with code\n", entries, with_code);
	return 0;
}
#endif
