/* jitreg check: finds the functions of its operand, and has function.h judge each. */
#include "tools/code/rules.h"
#include "tools/commands/check/function.h"
#include "tools/formats/image/images.h"
#include "tools/formats/jitdump.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"
#include "tools/support/name-patterns.h"
#include "tools/support/progress.h"
#include "tools/support/text.h"

#include <stdio.h>
#include <unistd.h>

struct check_job {
	struct name_patterns patterns;
	size_t results[CHECK_RESULT_COUNT];
};

static bool is_wanted(struct check_job *job, const char *name)
{
	return !job->patterns.list.count || name_patterns_match(&job->patterns, name);
}

/* A registered function, with a copy of its code. */
struct found_function {
	size_t reader;
	const struct image_function *function;
	uint64_t start;
	void *bytes;
};

static enum check_result check_found(const struct image_reader *image,
				     const struct found_function *found)
{
	ARRAY(struct cfi_fde) fdes = {0};

	for (struct cfi_fde fde; image_function_fde(image, found->function, fdes.count, &fde);)
		ARRAY_PUSH(&fdes, fde);

	enum check_result result = check_function(&(struct checked_function){
		.target = image->target,
		.name = found->function->name,
		.start = found->start,
		.size = found->function->size,
		.bytes = found->bytes,
		.fdes = fdes.items,
		.fde_count = fdes.count,
	});

	free(fdes.items);
	return result;
}

/* It stands for an interpreted function, so it has no instructions and no frame of its own. */
static bool is_shadow(const struct image_reader *image, const struct image_function *function)
{
	unsigned sp = image->target->stack_pointer;
	struct unwind_row row;
	struct cfi_fde fde;

	return image_function_fde(image, function, 0, &fde) && !cfi_row_at(&fde, 0, &row) &&
	       row.columns[sp].kind == RULE_REGISTER && row.columns[sp].reg == sp;
}

/* The code is copied while the process is paused, so that it matches its description. */
static void check_images(struct check_job *job, struct images *images)
{
	struct image_reader *readers = allocate(images->copies.count, sizeof *readers);
	ARRAY(struct found_function) all = {0};
	size_t count = 0;

	for (size_t i = 0; i < images->copies.count; i++) {
		if (!images_read(images, i, &readers[count]))
			continue;
		for (size_t k = 0; k < readers[count].functions.count; k++) {
			const struct image_function *at = &readers[count].functions.items[k];
			struct found_function found = {count, at, at->start, NULL};

			if (!is_wanted(job, at->name) || is_shadow(&readers[count], at))
				continue;
			found.bytes = address_space_copy(images->space, at->start, at->size);
			ARRAY_PUSH(&all, found);
		}
		count++;
	}
	images_resume(images);
	ARRAY_SORT_BY(&all, start);
	for (size_t i = 0; i < all.count; i++) {
		progress("Checking", images->name, i, all.count);
		job->results[check_found(&readers[all.items[i].reader], &all.items[i])]++;
		free(all.items[i].bytes);
	}
	while (count)
		image_reader_deinit(&readers[--count]);
	free(readers);
	free(all.items);
}

static int summarize(const struct check_job *job, const char *operand)
{
	static const char *const labels[CHECK_RESULT_COUNT] = {
		"right",
		"wrong",
		"right but for an undescribed epilogue",
		"without unwind information",
		"that cannot be followed",
		"that cannot be checked"};
	int status = job->results[CHECK_DIFFERS] || job->results[CHECK_FAILED] ? EXIT_FAILURE
									       : EXIT_SUCCESS;
	size_t total = 0;

	progress_clear();
	for (int i = 0; i < CHECK_RESULT_COUNT; i++)
		total += job->results[i];
	if (total) {
		printf("%zu function%s:", total, plural(total));
		for (int i = 0; i < CHECK_RESULT_COUNT; i++)
			if (i <= CHECK_DIFFERS || job->results[i])
				printf("%s %zu %s", i ? "," : "", job->results[i], labels[i]);
		putchar('\n');
	} else if (!job->patterns.list.count) {
		note("%s has no registered code", operand);
	}
	return name_patterns_all_matched(&job->patterns) ? status : EXIT_FAILURE;
}

static int check_process_or_core(struct check_job *job, const char *operand)
{
	struct images images;
	int status = EXIT_FAILURE;

	if (images_init(&images, operand, "a core or a jitdump")) {
		if (images.space) {
			check_images(job, &images);
			status = summarize(job, images.name);
		} else {
			failure("%s is a symbol file, which holds no machine code", images.name);
		}
	}
	if (images.damaged)
		status = EXIT_FAILURE;
	images_deinit(&images);
	return status;
}

struct dump_check {
	struct check_job *job;
	struct code_map map;
};

/* The rules are first regenerated for the code's address, as they are for a debugger. */
static enum check_result check_described(const struct architecture *target,
					 const struct jitreg_code *code)
{
	struct checked_function function = {target, code->name, (uintptr_t)code->start, code->size,
					    .bytes = code->bytes};
	enum check_result result = CHECK_FAILED;
	ARRAY(struct cfi_fde) fdes = {0};
	struct writer frames = {0};
	struct problem problem;

	if (code_write_frames(&frames, target, code, &problem)) {
		failure(SHORT_NAME ": %s", code->name, problem.text);
	} else {
		struct cfi_section section = {frames.bytes, frames.size, 0};
		struct cfi_fde fde;

		for (size_t at = 0; cfi_next_fde(&section, &at, &fde);)
			ARRAY_PUSH(&fdes, fde);
		function.fdes = fdes.items;
		function.fde_count = fdes.count;
		result = fdes.count && !code->bytes ? CHECK_UNPROVED : check_function(&function);
	}
	free(fdes.items);
	writer_deinit(&frames);
	return result;
}

static void check_loaded(void *context, const struct event *event)
{
	struct dump_check *check = context;
	struct mapped_code *code = code_map_apply(&check->map, event);

	if (!code)
		return;
	if (is_wanted(check->job, code->about.code.name))
		check->job->results[check_described(code_map_target(&check->map),
						    &code->about.code)]++;
	code_map_remove(&check->map, code); /* Once is enough, and memory stays small. */
}

/* It checks all code that the process ever had. This takes over fd. */
static int check_jitdump(struct check_job *job, int fd, const char *path)
{
	struct dump_check check = {.job = job};
	int status =
		jitdump_read(fd, path, NULL, &(struct event_sink){check_loaded, .context = &check});

	code_map_deinit(&check.map);
	close(fd);
	return status == EXIT_SUCCESS ? summarize(job, path) : status;
}

static int check_operand(struct check_job *job, const char *operand)
{
	enum file_kind kind;
	pid_t pid;

	if (!parse_pid(operand, &pid)) {
		int fd = open_input(operand, &kind);

		if (fd < 0)
			return EXIT_FAILURE;
		if (kind == FILE_JITDUMP)
			return check_jitdump(job, fd, operand);
		close(fd);
	}
	return check_process_or_core(job, operand);
}

static int run(int argc, char **argv)
{
	static const struct option no_options[] = {{0}};

	next_option(argc, argv, "", no_options);
	if (optind == argc)
		return usage_error("name a process id, a core or a jitdump");

	struct check_job job = {0};

	for (int i = optind + 1; i < argc; i++)
		name_patterns_add(&job.patterns, argv[i]);

	int status = check_operand(&job, argv[optind]);

	free(job.patterns.list.items);
	return status;
}

const struct command check_command = {
	.name = "check",
	.summary = "Compare unwind information with what the machine code does",
	.help = "Usage: jitreg check PID|CORE|JITDUMP [NAME...]\n"
		"Compare each function's unwind information with what its machine code does.\n\n"
		"For each function that is wrong, it shows the first instruction where they "
		"differ.\n"
		"Rules that describe no epilogue are right at every call, and are counted apart.\n"
		"A NAME, which may have the shell's wildcards, picks the functions to check.\n"
		"A process is paused while its code is copied.\n\n"
		"Options:\n"
		"  -h, --help  Show this help.\n\n"
		"The exit status is 1 if a function is wrong or cannot be read, or a name finds\n"
		"nothing.\n",
	.run = run,
};
