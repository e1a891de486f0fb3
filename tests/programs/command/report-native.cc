// Prints its mappings as V8 logs them, and the addresses of code with and without names.
#include <cinttypes>
#include <cstdio>
#include <dlfcn.h>
#include <initializer_list>

asm(".text\n"
    ".globl sized, sizeless\n"
    ".type sized, %function\n"
    "sized: .fill 8\n"
    "label_inside: .fill 8\n"
    ".size sized, . - sized\n"
    ".fill 16\n"
    "sizeless: .fill 16\n");
#ifdef LARGER
asm(".text\n.fill 200000\n");
#endif
extern "C" const char sized[], sizeless[];

namespace shapes
{
static int area(int side)
{
	return side * side;
}

template <typename Unit> Unit perimeter(Unit first, Unit second, Unit third)
{
	return first + second + third;
}
} // namespace shapes

// Its name is also the mangled form of a type.
extern "C" int f()
{
	return 1;
}

static void show(const char *label, const void *address)
{
	printf("%s %p\n", label, address);
}

int main()
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4352], path[4096], rights[5];
	uint64_t start, end, offset;

	while (fgets(line, sizeof line, maps))
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %4095[^\n]",
			   &start, &end, rights, &offset, path) == 5 &&
		    rights[2] == 'x')
			printf("shared-library,%s,%#" PRIx64 ",%#" PRIx64 ",0\n", path,
			       start - offset, end);
	fclose(maps);
	show("local", reinterpret_cast<const void *>(shapes::area));
	show("template", reinterpret_cast<const void *>(shapes::perimeter<unsigned long>));
	show("f", reinterpret_cast<const void *>(f));
	show("end_of_sized", sized + 15);
	show("label_inside", sized + 8);
	show("behind_sized", sized + 16);
	show("sizeless", sizeless);
	show("behind_sizeless", sizeless + 4);
	show("libc", dlsym(RTLD_NEXT, "getenv"));

	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);

	for (const char *name : {"__vdso_clock_getres", "__kernel_clock_getres"})
		if (void *address = vdso ? dlsym(vdso, name) : nullptr)
			show("vdso", address);
}
