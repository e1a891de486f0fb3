/* jitreg convert: joins the files that a runtime wrote, and writes one symbol file. */
#include "dwarfgen/image/draft.h"
#include "dwarfgen/image/symbol-file.h"
#include "tools/commands/convert/builtin-code.h"
#include "tools/commands/convert/process-code.h"
#include "tools/commands/convert/process-files.h"
#include "tools/commands/convert/unwind.h"
#include "tools/formats/image/images.h"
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
	struct stdio_buffers unwritten;
	struct runtime_files files;
	bool files_are_named;
	struct code_join join;
};

static bool open_process(struct address_space *space, const char *operand)
{
	enum file_kind kind;
	pid_t pid;

	if (parse_pid(operand, &pid))
		return address_space_init_mappings(space, pid);

	int fd = open_input(operand, &kind);

	if (fd >= 0 && kind == FILE_CORE)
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
	if (!is_runtime_file(file.kind))
		return wrong_kind_of_file(path, file.kind, "a jitdump, a perf map or a V8 log");
	return EXIT_SUCCESS;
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

static int add_file(struct conversion *job, const struct runtime_file *file)
{
	struct code_history history;

	code_history_init(&history, &job->join.strings);

	int status = code_history_read(&history, file->fd, file->kind, file->path, &job->unwritten);
	bool is_foreign = job->space && !process_has_code_of(job->space, &history);

	if (status == EXIT_SUCCESS && is_foreign && !job->files_are_named) {
		refuse_found_file(file->path, "its addresses are those of another process");
	} else if (status == EXIT_SUCCESS) {
		if (is_foreign)
			warning("%s has none of the addresses in %s", job->space->name, file->path);
		if (!job->files_are_named)
			note("took %s, %s", file->path, file_kind_name(file->kind));
		code_join_add(&job->join, &history);
	}
	code_history_deinit(&history);
	return status;
}

/* A jitdump is buffered, so it is the most likely to be behind. A V8 log has the most to tell. */
static int join_files(struct conversion *job)
{
	static const enum file_kind order[] = {FILE_JITDUMP, FILE_PERF_MAP, FILE_V8_LOG};

	for (size_t k = 0; k < COUNT_OF(order); k++) {
		for (size_t i = 0; i < job->files.list.count; i++) {
			const struct runtime_file *file = &job->files.list.items[i];

			if (file->kind == order[k] && add_file(job, file) != EXIT_SUCCESS)
				return EXIT_FAILURE;
		}
	}
	if (!job->join.file_count)
		return failure("found no jitdump, perf map or V8 log of %s; node writes them with "
			       "--perf-prof --log-code, and CPython with -X perf",
			       job->space->name);
	code_join_collect(&job->join);
	complete_builtins(&job->join, job->space);
	if (job->space)
		process_complete_code(job->space, &job->join);
	code_join_sort(&job->join);
	return job->join.codes.count ? EXIT_SUCCESS : failure("the files describe no code");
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

/* It gives up each description as soon as that is encoded. */
static int encode(struct conversion *job, struct draft *draft, bool *is_embedded)
{
	struct problem problem;
	int status = EXIT_SUCCESS;

	choose_unwinding(&job->join, draft->target);
	for (size_t i = 0; status == EXIT_SUCCESS && i < job->join.codes.count; i++) {
		struct joined_code *joined = &job->join.codes.items[i];
		const struct jitreg_code *code = &joined->code->code;

		progress("Writing", job->output, i, job->join.codes.count);
		if (add_to_draft(draft, *code, &problem))
			status = failure("cannot describe \"" SHORT_NAME "\": %s", code->name,
					 problem.text);
		is_embedded[i] = joined->code->is_embedded;
		kept_code_destroy(joined->code);
		joined->code = NULL;
	}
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
	if (status == EXIT_SUCCESS)
		note("described %zu function%s", source->count, plural(source->count));
	return status;
}

static int convert(struct conversion *job)
{
	if (would_lose_input(job))
		return failure("%s is an input, and cannot be the output too", job->output);
	if (join_files(job) != EXIT_SUCCESS)
		return EXIT_FAILURE;

	bool *is_embedded = allocate(job->join.codes.count, sizeof *is_embedded);
	struct symbol_source source = {code_join_target(&job->join), .is_embedded = is_embedded};
	struct draft draft;

	draft_init(&draft, source.target);

	int status = encode(job, &draft, is_embedded);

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
	job.files_are_named = optind < argc;
	if (!job.files_are_named && !process)
		return usage_error("name a jitdump, a perf map or a V8 log, or give --process");
	if (!job.output)
		return usage_error("name the symbol file with -o");
	job.space = process ? &space : NULL;
	code_join_init(&job.join);

	int status = !process || open_process(&space, process) ? EXIT_SUCCESS : EXIT_FAILURE;

	for (int i = optind; status == EXIT_SUCCESS && i < argc; i++)
		status = open_named(&job, argv[i]);
	if (status == EXIT_SUCCESS && !job.files_are_named)
		process_files_find(&job.files, &space);
	if (status == EXIT_SUCCESS && process)
		stdio_buffers_find(&job.unwritten, &space);
	if (status == EXIT_SUCCESS)
		status = convert(&job);
	code_join_deinit(&job.join);
	runtime_files_deinit(&job.files);
	stdio_buffers_deinit(&job.unwritten);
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
