/* A JIT without libjitreg. It loads an object file, and registers the file with debuggers. */
#include "object-file.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile struct object_list descriptor __asm__("__jit_debug_descriptor") = {.version = 1};

static long rest(long crashes)
{
	char byte;

	if (crashes)
		abort();
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return write(1, "ready\n", 6) + read(0, &byte, 1);
}

int main(int argc, char **argv)
{
	struct listed_object object = read_object_file(argv[1]);
	char *memory = mmap(NULL, LARGEST_OBJECT_FILE, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *code = place_object(object.elf, memory);

	descriptor.first = &object;
	return ((long (*)(long (*)(long), long))code)(rest, argc > 2) < 0;
}
