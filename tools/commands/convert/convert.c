/* jitreg convert: joins the files that a runtime wrote, and writes one symbol file. */
#include "dwarfgen/image/draft.h"
#include "dwarfgen/image/symbol-file.h"
#include "runtimes/dialects/files.h"
#include "tools/code/rules.h"
#include "tools/formats/image/images.h"
#include "tools/formats/process/load.h"
#include "tools/support/command.h"
#include "tools/support/progress.h"
#include "tools/support/text.h"
#include "tools/support/whole-file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct conversion {
	const char *output;
	struct address_space *space; /* NULL without --process. */
	struct runtime_files files;
	struct code_map map;
	size_t gap_count;
};

static bool open_process(struct address_space *space, const char *operand)
{
	enum file_kind kind;
	pid_t pid;

	if (parse_pid(operand, &pid))
		return address_space_init_mappings(space, pid);

	int fd = open_input(operand, &kind);

	if (fd >= 0 && (kind == FILE_CORE || kind == FILE_ZSTD))
		return address_space_init_core(space, operand, fd);
	if (fd >= 0) {
		wrong_kind_of_file(operand, kind, "a core");
		close(fd);
	}
	return false;
}

static int open_named(struct conversion *job, const char *path)
{
	struct runtime_file file = {0};

	file.fd = open_input(path, &file.kind);
	if (file.fd < 0)
		return EXIT_FAILURE;
	file.path = copy_string(path);
	ARRAY_PUSH(&job->files.list, file);
	if (is_runtime_file(file.kind))
		return EXIT_SUCCESS;

	char *wanted = format_string("a jitdump, a perf map or %s", log_names);
	int status = wrong_kind_of_file(path, file.kind, wanted);

	free(wanted);
	return status;
}

static bool is_same_file(int fd, const char *path)
{
	struct stat a, b;

	return fstat(fd, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static bool would_lose_input(const struct conversion *job)
{
	for (size_t i = 0; i < job->files.list.count; i++)
		if (is_same_file(job->files.list.items[i].fd, job->output))
			return true;
	return job->space && is_same_file(job->space->fd, job->output);
}

static int load_files(struct conversion *job)
{
	bool finds_files = !job->files.list.count;
	int count =
		runtime_files_load(&job->map, &job->files,
				   &(struct load_options){job->space, finds_files, finds_files});

	if (count < 0)
		return EXIT_FAILURE;
	if (!count && finds_files)
		return failure("found no jitdump, perf map or log of %s; %s", job->space->name,
			       how_to_get_files);
	if (would_lose_input(job))
		return failure("%s is an input, and cannot be the output too", job->output);
	return job->map.count ? EXIT_SUCCESS : failure("the files describe no code");
}

/* A description with no positions has all its code on the function's first line. That is right for
 * a JIT that says so, but a runtime's label tells only where the function is declared. */
static int add_to_draft(struct draft *draft, struct jitreg_code code, struct problem *problem)
{
	static const struct jitreg_position no_line;

	if (code.line && !code.position_count) {
		code.positions = &no_line;
		code.position_count = 1;
	}
	return draft_add(draft, &code, problem);
}

static int encode(struct conversion *job, struct draft *draft, bool *is_embedded)
{
	struct mapped_code **list = code_map_list(&job->map);
	size_t count = job->map.count;
	struct problem problem;
	int status = EXIT_SUCCESS;

	job->gap_count = code_map_choose_rules(&job->map, list, count);
	for (size_t i = 0; status == EXIT_SUCCESS && i < count; i++) {
		const struct runtime_code *about = &list[i]->about;

		progress("Writing", job->output, i, count);
		if (add_to_draft(draft, about->code, &problem))
			status = failure("cannot describe \"" SHORT_NAME "\": %s", about->code.name,
					 problem.text);
		is_embedded[i] = about->is_embedded;
	}
	free(list);
	return status;
}

static int write_output(struct conversion *job, const struct symbol_source *source)
{
	struct whole_file output;
	struct image file;
	int result = symbol_file_create(&file, source);
	int status = EXIT_FAILURE;

	if (result == -ENOMEM)
		out_of_memory();
	if (result)
		return failure("the code is too much for one symbol file");
	if (whole_file_open(&output, job->output)) {
		fwrite(file.bytes, 1, file.size, output.stream);
		status = whole_file_close(&output, EXIT_SUCCESS);
	}
	free(file.bytes);
	if (status != EXIT_SUCCESS)
		return status;
	note("described %zu function%s", source->count, plural(source->count));
	if (job->gap_count)
		note("a backtrace ends in %zu of them, since nothing tells how to unwind %s",
		     job->gap_count, job->gap_count == 1 ? "it" : "those");
	return status;
}

static int convert(struct conversion *job)
{
	if (load_files(job) != EXIT_SUCCESS)
		return EXIT_FAILURE;

	bool *is_embedded = allocate(job->map.count, sizeof *is_embedded);
	struct symbol_source source = {code_map_target(&job->map), .is_embedded = is_embedded};
	struct draft draft;

	draft_init(&draft, source.target);

	int status = encode(job, &draft, is_embedded);

	code_map_clear(&job->map); /* Before the file takes its memory. */
	if (status == EXIT_SUCCESS) {
		source.functions = draft_finish(&draft, &source.count);
		status = write_output(job, &source);
	}
	draft_deinit(&draft);
	free(is_embedded);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{"output", required_argument, NULL, 'o'},
		{"process", required_argument, NULL, 'p'},
		{0},
	};
	struct address_space space = {.fd = -1};
	struct conversion job = {0};
	const char *process = NULL;

	for (int option; (option = next_option(argc, argv, "o:p:", options)) != -1;)
		*(option == 'o' ? &job.output : &process) = optarg;
	if (optind == argc && !process)
		return usage_error("name a jitdump, a perf map or %s, or give --process",
				   log_names);
	if (!job.output)
		return usage_error("name the symbol file with -o");
	job.space = process ? &space : NULL;

	int status = !process || open_process(&space, process) ? EXIT_SUCCESS : EXIT_FAILURE;

	for (int i = optind; status == EXIT_SUCCESS && i < argc; i++)
		status = open_named(&job, argv[i]);
	if (status == EXIT_SUCCESS)
		status = convert(&job);
	code_map_deinit(&job.map);
	runtime_files_deinit(&job.files);
	address_space_deinit(&space);
	return status;
}

const struct command convert_command = {
	.name = "convert",
	.summary = "Make a symbol file of a runtime's jitdump, perf map or V8 log",
	.help = "Usage: jitreg convert FILE... -o OUT\n"
		"       jitreg convert --process PID|CORE [FILE...] -o OUT\n"
		"Join the jitdumps, perf maps and V8 logs of one process into an ELF symbol file,\n"
		"for gdb, lldb, addr2line and llvm-symbolizer. In a debugger with the plugin,\n"
		"'jitreg load' does this and loads the result.\n\n"
		"Options:\n"
		"  -o, --output OUT        Write the symbol file there.\n"
		"  -p, --process PID|CORE  Keep only the code that this process has, and read "
		"what\n"
		"                          the files lack from it. With no FILE, find its files.\n"
		"  -h, --help              Show this help.\n",
	.run = run,
};
