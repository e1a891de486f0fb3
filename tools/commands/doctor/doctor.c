/* jitreg doctor: says why a debugger would see no JIT code, and what to do about it. */
#include "tools/commands/doctor/doctor.h"

#include "tools/formats/image/images.h"
#include "tools/native/modules.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"
#include "tools/support/programs.h"
#include "tools/support/text.h"
#include "tools/walk/jit-objects.h"

#include <stdarg.h>
#include <unistd.h>

#define EXPORT_OPTION "-Wl,--export-dynamic-symbol='__jit_debug_*'"
#define PLUGIN_FINDS_IT "; or debug with 'jitreg gdb' or 'jitreg lldb', which do not need it"

static bool found_problem;

void finding(enum finding_kind kind, const char *format, ...)
{
	static const char *const labels[] = {
		[FINE] = "ok:", [CAUTION] = "warning:", [PROBLEM] = "problem:", [FIX] = "  fix:"};
	va_list arguments;

	va_start(arguments, format);

	char *text = format_list(format, arguments);

	va_end(arguments);
	printf("%-9s", labels[kind]);
	print_text(stdout, text);
	putchar('\n');
	free(text);
	found_problem |= kind == PROBLEM;
}

static void check_symbols(const struct module *ours)
{
	enum exposure worst = ours->descriptor < ours->hook ? ours->descriptor : ours->hook;

	if (ours->imports_descriptor) {
		finding(FINE, "%s shares the symbols by which debuggers find another JIT's code",
			ours->path);
	} else if (worst == SYMBOL_ABSENT) {
		finding(PROBLEM, "%s is stripped of %s, by which debuggers find JIT code",
			ours->path,
			ours->descriptor ? "__jit_debug_register_code" : "__jit_debug_descriptor");
		finding(FIX, "%s" PLUGIN_FINDS_IT,
			ours->is_dynamic
				? "link it with " EXPORT_OPTION
				: "strip it with --wildcard --keep-symbol='__jit_debug_*'");
	} else if (worst == SYMBOL_LOCAL) {
		finding(PROBLEM,
			"%s hides its __jit_debug_* symbols: some versions of gdb miss them, "
			"and strip removes them",
			ours->path);
		finding(FIX, "list __jit_debug_* as global in its version script, and leave "
			     "libjitreg.a out of --exclude-libs");
	} else if (worst == SYMBOL_UNEXPORTED && ours->is_dynamic) {
		finding(CAUTION,
			"%s does not export its __jit_debug_* symbols, so strip would remove them",
			ours->path);
		finding(FIX, "link it with " EXPORT_OPTION);
	} else {
		finding(FINE, "%s has the symbols by which debuggers find JIT code", ours->path);
	}
}

/* The dynamic linker makes one descriptor of all that are exported, unless dlopen() kept them
 * apart. That shows only once both are in use. */
static void check_other_descriptors(const struct modules *modules, const struct module *ours)
{
	for (size_t i = 0; ours->descriptor && i < modules->list.count; i++) {
		const struct module *other = &modules->list.items[i];
		bool both_exported =
			ours->descriptor == SYMBOL_EXPORTED && other->descriptor == SYMBOL_EXPORTED;

		if (other == ours || !other->descriptor ||
		    (both_exported && !(ours->descriptor_in_use && other->descriptor_in_use)))
			continue;
		finding(PROBLEM,
			"%s has a second __jit_debug_descriptor, which can hide that of %s",
			other->path, ours->path);
		if (both_exported)
			finding(FIX, "open the first of the two with RTLD_GLOBAL" PLUGIN_FINDS_IT);
		else
			finding(FIX,
				"make the symbols global in %s, and link it with " EXPORT_OPTION
					PLUGIN_FINDS_IT,
				(other->descriptor == SYMBOL_EXPORTED ? ours : other)->path);
	}
}

/* libLLVM uses the first descriptor in the process, but always calls its own hook. */
static void check_order_beside_llvm(const struct modules *modules, const struct module *ours,
				    bool is_process)
{
	for (size_t i = 0; ours->descriptor == SYMBOL_EXPORTED && i < modules->list.count; i++) {
		const struct module *other = &modules->list.items[i];
		bool is_behind = is_process ? ours->descriptor_in_use && !other->descriptor_in_use
					    : other > ours;

		if (!is_behind || other->descriptor != SYMBOL_EXPORTED ||
		    !strstr(other->path, "libLLVM"))
			continue;
		finding(CAUTION,
			"%s is linked after libjitreg, so a debugger may not hear of new code from "
			"LLVM's own listener",
			other->path);
		finding(FIX, "register that code with <jitreg-orc.h>, or link -lLLVM first");
	}
}

/* Returns a module that has the library, or NULL. */
static const struct module *check_modules(const struct modules *modules, const char *name,
					  bool is_process)
{
	const struct module *ours = NULL;

	for (size_t i = 0; i < modules->list.count; i++) {
		const struct module *module = &modules->list.items[i];

		if (module->trouble) {
			finding(is_process && !strstr(module->path, "libjitreg") ? CAUTION
										 : PROBLEM,
				"cannot read %s: %s", module->path, module->trouble);
			finding(FIX,
				is_process
					? "restore the file, or restart the process"
					: "install it again, or add its folder to LD_LIBRARY_PATH");
		}
		if (!module->has_jitreg)
			continue;
		ours = module;
		check_symbols(ours);
		check_other_descriptors(modules, ours);
		check_order_beside_llvm(modules, ours, is_process);
	}
	if (ours || found_problem)
		return ours;
	finding(PROBLEM, "%s does not use libjitreg%s", name,
		is_process ? "" : ", unless it opens it later: then run this on its process");
	finding(FIX, "for node and java on x86-64, use 'jitreg stack', 'jitreg gdb' or 'jitreg "
		     "lldb', which "
		     "need no flag");
	finding(FIX,
		"or start java with -agentpath:libjitreg-jvm.so; or start node with --perf-prof, "
		"or "
		"python with -X perf, and type 'jitreg load' in 'jitreg gdb' or 'jitreg lldb'");
	return NULL;
}

/* Returns whether there are any. */
static bool mention_objects(const struct address_space *space)
{
	struct loaded_modules modules;

	loaded_modules_init(&modules, space, NULL, NULL);

	struct jit_objects *objects = jit_objects_create(&modules, &modules.memory);
	struct object_counts counts = jit_objects_count(objects);

	if (counts.finished)
		finding(FINE, "%s has %zu finished object%s", space->name, counts.finished,
			plural(counts.finished));
	if (counts.of_other_jits)
		finding(FINE,
			"another JIT has listed %zu object%s for debuggers; stacks and profiles "
			"name that code, but fast mode does not cover it",
			counts.of_other_jits, plural(counts.of_other_jits));
	jit_objects_destroy(objects);
	loaded_modules_deinit(&modules);
	return counts.finished || counts.of_other_jits;
}

static void check_registered_code(const char *operand, bool has_objects)
{
	struct images images;
	struct image_reader image;
	size_t count = 0;
	bool opened = images_init(&images, operand, "a process");

	images_resume(&images);
	for (size_t i = 0; opened && i < images.copies.count; i++) {
		if (!images_read(&images, i, &image))
			continue;
		count += image.functions.count;
		image_reader_deinit(&image);
	}
	if (images.damaged) {
		finding(PROBLEM, "the descriptions in %s are damaged", images.name);
		finding(FIX, "look for a stray write, with a sanitizer or valgrind");
	} else if (count) {
		finding(FINE, "%s has %zu registered function%s", images.name, count,
			plural(count));
	} else if (opened && !has_objects) {
		finding(PROBLEM, "%s has no registered code", images.name);
		finding(FIX, "check that it calls jitreg_add(), and print jitreg_last_error() if "
			     "that fails");
	}
	images_deinit(&images);
}

static int conclude(struct modules *modules, const struct module *ours)
{
	check_debuggers(ours ? ours->path : NULL);
	modules_deinit(modules);
	return found_problem ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int examine_process(const char *operand, pid_t pid)
{
	struct address_space space;
	struct modules modules;
	int status = EXIT_FAILURE;

	if (address_space_init_process(&space, pid)) {
		modules_init_process(&modules, &space);

		const struct module *ours = check_modules(&modules, space.name, true);
		bool has_objects = mention_objects(&space);

		if (ours)
			check_registered_code(operand, has_objects);
		status = conclude(&modules, ours);
	}
	address_space_deinit(&space);
	return status;
}

static int examine_program(const char *path)
{
	struct modules modules;
	enum file_kind kind;
	int fd = open_input(path, &kind);

	if (fd < 0)
		return EXIT_FAILURE;
	close(fd);
	if (kind != FILE_ELF)
		return wrong_kind_of_file(path, kind, "a compiled program");
	modules_init_program(&modules, path);
	return conclude(&modules, check_modules(&modules, path, false));
}

static int run(int argc, char **argv)
{
	pid_t pid;

	next_option(argc, argv, "", (const struct option[]){{0}});
	if (argc - optind != 1)
		return usage_error("name one program or process id");

	const char *operand = argv[optind];

	if (parse_pid(operand, &pid))
		return examine_process(operand, pid);

	char *in_path = access(operand, F_OK) == 0 ? NULL : find_program(operand);
	int status = examine_program(in_path ?: operand);

	free(in_path);
	return status;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say why a debugger would see no JIT code, and the fix",
	.help = "Usage: jitreg doctor PROGRAM|PID\n"
		"Say why a debugger would see no JIT code, and how to fix that.\n\n"
		"It looks for stripped or hidden symbols, a second JIT descriptor, a debugger "
		"without\n"
		"Python ($GDB and $LLDB name others), and a plugin that gdb would not load by "
		"itself.\n"
		"A PROGRAM is not run; ldd finds its libraries. A process also shows what it has "
		"opened\n"
		"with dlopen, and whether it has registered code.\n\n"
		"The exit status is 1 for a problem, which hides JIT code, and 0 for mere "
		"warnings.\n",
	.run = run,
};
