/* Takes the path of module.c's object, and one of the modes in main(). */
#include "objects/modules.h"
#include "painted-stack.h"
#include "seeded.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

enum { ROUNDS = 2000 };

static bool is_done;
static int names_seen;

static void try_to_add(const void *elf, size_t size)
{
	int result = jitreg_add_object(elf, size);

	printf("%s: %s\n", strerrorname_np(-result), jitreg_last_error());
}

static const char *name_at(const void *address)
{
	static __thread char text[256];
	struct jitreg_call call;

	return jitreg_lookup(address, &call, 1, text, sizeof text) ? call.name : "nothing";
}

static void add_bad_objects(void)
{
	struct listed_object bad = compile_module(1, 0)->object;
	Elf64_Ehdr *header = (Elf64_Ehdr *)bad.elf;

	check(jitreg_add_object(compile_module(0, 0)->object.elf, bad.size));
	try_to_add(NULL, 1);
	try_to_add(bad.elf, SIZE_MAX);
	try_to_add(bad.elf, 10);
	try_to_add(bad.elf + 1, bad.size - 1);
	try_to_add(bad.elf, bad.size - 1);
	try_to_add(module_file.elf, module_file.size);
	((Elf64_Shdr *)(bad.elf + header->e_shoff))[1].sh_offset = 1 << 20;
	try_to_add(bad.elf, bad.size);
	header->e_machine = EM_SPARC;
	try_to_add(bad.elf, bad.size);
	puts(name_at(module_memory));
}

/* A module's number modulo 4 is its slot. */
static void *look_up_until_done(void *unused)
{
	for (int i = 0; !__atomic_load_n(&is_done, __ATOMIC_RELAXED); i = (i + 1) % 4) {
		const char *name = name_at(module_memory + (size_t)i * MODULE_SIZE);

		if (strcmp(name, "nothing") == 0)
			continue;
		if (strncmp(name, "module_", 7) != 0 || atoi(name + 7) % 4 != i)
			abort();
		__atomic_fetch_add(&names_seen, 1, __ATOMIC_RELAXED);
	}
	return unused;
}

static void replace_ours(int round)
{
	int number = round % 4;

	if (modules[number].object.elf)
		check(jitreg_remove_object(modules[number].object.elf));
	free(modules[number].object.elf);
	check(jitreg_add_object(compile_module(number, number)->object.elf, module_file.size));
}

/* The entry and its object are in pages of their own, which are unmapped at once. Each object
 * differs from those that were there just before it: no reader could tell that one has come back.
 */
static void replace_another_jits(int round)
{
	static struct listed_object *listed[4];
	int number = round % 4;
	struct listed_object *object = (struct listed_object *)map_code(LARGEST_OBJECT_FILE);
	char *elf = compile_module(round % MOST_MODULES, number)->object.elf;

	object->elf = memcpy(object + 1, elf, module_file.size);
	object->size = module_file.size;
	free(elf);
	if (listed[number]) {
		unlist_object(&debuggers_list, listed[number]);
		munmap(listed[number], LARGEST_OBJECT_FILE);
	}
	list_object(&debuggers_list, listed[number] = object);
}

static void churn(void (*replace)(int round))
{
	pthread_t reader;

	pthread_create(&reader, NULL, look_up_until_done, NULL);
	for (int i = 0; i < ROUNDS || __atomic_load_n(&names_seen, __ATOMIC_RELAXED) < ROUNDS;
	     i++) {
		replace(i);
		/* Objects last from far less than a look-up to far more. */
		for (volatile uint32_t spins = random_below(1U << random_below(20)); spins; spins--)
			continue;
	}
	__atomic_store_n(&is_done, true, __ATOMIC_RELAXED);
	pthread_join(reader, NULL);
}

static long walk(long unused)
{
	void *pcs[16];

	errno = EDOM;
	jitreg_backtrace(pcs, COUNT(pcs), NULL);
	if (errno != EDOM)
		abort();
	return unused;
}

static void damage_the_list(void)
{
	struct module *module = compile_module(0, 0);
	struct listed_object wild = {.elf = (char *)8, .size = 4096};
	struct listed_object huge = {.elf = module->object.elf, .size = UINT64_MAX};

	list_object(&debuggers_list, &module->object);
	list_object(&debuggers_list, &wild);
	list_object(&debuggers_list, &huge);
	puts(name_at(module->function));
	module->object.next = &huge;
	puts(name_at(module_memory + MODULE_SIZE));
	module->object.next = (struct listed_object *)16;
	puts(name_at(module_memory + MODULE_SIZE));
	for (int i = 0; i < ROUNDS; i++) {
		char *byte = module->object.elf + random_below((uint32_t)module_file.size);
		char old = *byte;

		*byte = (char)random_below(256);
		module->function(walk, 0);
		*byte = old;
	}
	debuggers_list.first = NULL;
}

static void change_objects(void)
{
	note_own_frame();
	for (int i = 0; i < 100; i++) {
		check(jitreg_add_object(modules[i].object.elf, module_file.size));
		if (i % 3 == 0)
			check(jitreg_remove_object(modules[i].object.elf));
	}
}

static void measure_stack(void)
{
	for (int i = 0; i < 100; i++) {
		compile_module(i, i % 50);
		add_numbered(module_memory + (size_t)i * MODULE_SIZE + MODULE_SIZE - SLOT_SIZE, i);
	}
	printf("%zu\n", stack_needed_by(change_objects));
}

/* As some containers do. */
static void refuse_process_vm_readv(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(filter), filter});
}

int main(int argc, char **argv)
{
	if (argc > 3)
		refuse_process_vm_readv();
	open_modules(argv[1]);
	if (strcmp(argv[2], "bad") == 0)
		add_bad_objects();
	else if (strcmp(argv[2], "damage") == 0)
		damage_the_list();
	else if (strcmp(argv[2], "stack") == 0)
		measure_stack();
	else
		churn(strcmp(argv[2], "churn-ours") == 0 ? replace_ours : replace_another_jits);
	return 0;
}
