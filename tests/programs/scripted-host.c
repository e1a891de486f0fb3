/* Opens scripted.c as a module, from a program whose own JIT descriptor is not exported. */
#include <dlfcn.h>
#include <stddef.h>

#include "../../bench/baseline/baseline.c" /* NOLINT(bugprone-suspicious-include) */

int main(int count, char **arguments)
{
	void *module = dlopen(arguments[1], RTLD_NOW);
	int (*run)(int, char **) = module ? (int (*)(int, char **))dlsym(module, "main") : NULL;

	return run ? run(count - 1, arguments + 1) : 96;
}
