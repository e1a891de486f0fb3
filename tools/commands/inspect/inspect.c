/* jitreg inspect: picks the functions and addresses that the user asks for, and prints them. */
#include "tools/commands/inspect/inspect.h"

#include "tools/code/positions.h"
#include "tools/formats/image/details.h"
#include "tools/formats/image/images.h"
#include "tools/native/demangle.h"
#include "tools/support/command.h"
#include "tools/support/name-patterns.h"
#include "tools/support/progress.h"
#include "tools/support/text.h"

#include <unistd.h>

enum { WIDEST_NAME_COLUMN = 40 };

struct inspected_image {
	size_t copy;	/* Its index in images. */
	uint64_t start; /* Of its first function. */
	struct image_reader reader;
	struct image_details *details; /* Read when first needed. */
	bool damaged;
};

struct inspection {
	const struct inspect_form *form;
	bool all, as_table;
	struct name_patterns patterns;
	ARRAY(uint64_t) addresses;

	struct images images;
	ARRAY(struct inspected_image) readable; /* Those that have functions, by address. */
	size_t name_width, shown_count;
	bool missed; /* A pattern or an address has found nothing. */
};

static void read_images(struct inspection *job)
{
	for (size_t i = 0; i < job->images.copies.count; i++) {
		struct inspected_image image = {.copy = i};

		if (!images_read(&job->images, i, &image.reader))
			continue;
		if (!image.reader.functions.count) {
			image_reader_deinit(&image.reader);
			continue;
		}
		image.start = image.reader.functions.items[0].start;
		ARRAY_PUSH(&job->readable, image);
	}
	ARRAY_SORT_BY(&job->readable, start);
}

static void drop_details(struct inspected_image *image)
{
	if (image->details)
		image_details_deinit(image->details);
	free(image->details);
	image->details = NULL;
}

static bool report_damage(struct inspection *job, struct inspected_image *image,
			  const struct problem *problem)
{
	images_report(&job->images, image->copy, problem);
	image->damaged = true;
	return false;
}

/* After its first damage, nothing more of an image is believed. */
static bool describe(struct inspection *job, struct inspected_image *image,
		     const struct image_function *function, bool with_variables,
		     struct jitreg_code *code)
{
	struct problem problem;

	if (image->damaged)
		return false;
	if (!image->details) {
		image->details = allocate(1, sizeof *image->details);
		if (image_details_init(image->details, &image->reader, &problem))
			return report_damage(job, image, &problem);
	}
	if (image_describe(image->details, function, with_variables, code, &problem))
		return report_damage(job, image, &problem);
	return true;
}

static bool has_wanted_name(struct inspection *job, const char *symbol)
{
	if (!symbol || !job->patterns.list.count)
		return false;

	char *demangled = demangle(symbol);
	bool matches = name_patterns_match(&job->patterns, symbol);

	matches |= demangled && name_patterns_match(&job->patterns, demangled);
	free(demangled);
	return matches;
}

static bool is_wanted(struct inspection *job, const struct image_function *function)
{
	bool wanted = (!job->patterns.list.count && !job->addresses.count) ||
		      has_wanted_name(job, function->name) ||
		      has_wanted_name(job, function->linkage_name);

	for (size_t i = 0; job->all && i < job->addresses.count; i++)
		wanted |= job->addresses.items[i] - function->start < function->size;
	return wanted;
}

static void show_function(struct inspection *job, struct inspected_image *image,
			  const struct image_function *function)
{
	struct cfi_rows cursor;
	struct shown_function shown = {
		.target = image->reader.target,
		.rows = {.image = &image->reader, .function = function, .cursor = &cursor}};
	struct problem problem;

	if (!describe(job, image, function, !job->as_table, &shown.code))
		return;
	if (!job->as_table) {
		job->form->function(&shown, job->shown_count);
	} else {
		if (!job->shown_count)
			print_table_head(job->name_width);
		print_table_row(&shown.code, job->name_width);
	}
	job->shown_count++;
	if (!shown.rows.error)
		return;
	refuse(&problem, 0, "has damaged unwind information for %p: its record %s",
	       shown.code.start, shown.rows.error);
	report_damage(job, image, &problem);
}

static void measure_names(struct inspection *job)
{
	job->name_width = strlen("NAME");
	for (size_t i = 0; i < job->readable.count; i++) {
		const struct image_reader *image = &job->readable.items[i].reader;

		for (size_t k = 0; k < image->functions.count; k++) {
			char *name = readable_name(image->functions.items[k].name);
			size_t width = text_width(name);

			free(name);
			job->name_width =
				max_u64(job->name_width, min_u64(width, WIDEST_NAME_COLUMN));
		}
	}
}

static void show_functions(struct inspection *job)
{
	bool shows_progress = !isatty(STDOUT_FILENO);

	if (job->as_table)
		measure_names(job);
	for (size_t i = 0; i < job->readable.count && !ferror(stdout); i++) {
		struct inspected_image *image = &job->readable.items[i];

		if (shows_progress)
			progress("Reading", job->images.name, i, job->readable.count);
		for (size_t k = 0; k < image->reader.functions.count; k++)
			if (is_wanted(job, &image->reader.functions.items[k]))
				show_function(job, image, &image->reader.functions.items[k]);
		drop_details(image);
	}
}

static void show_address(struct inspection *job, uint64_t address)
{
	size_t count = ARRAY_COUNT_BELOW(&job->readable, .start, address + 1);
	struct inspected_image *image = count ? &job->readable.items[count - 1] : NULL;
	const struct image_function *function =
		image ? image_function_at(&image->reader, address) : NULL;
	struct jitreg_code code;

	if (!function) {
		job->form->address(address, NULL, (struct source_frame){0}, job->shown_count++);
		job->missed = true;
	}
	if (!function || !describe(job, image, function, false, &code))
		return;

	struct jitreg_position at =
		position_at(code.positions, code.position_count, address - function->start);

	job->form->address(address, &code, innermost_frame(&code, at.inlined, at.line, at.column),
			   job->shown_count++);
}

static int inspect(struct inspection *job)
{
	images_resume(&job->images);
	read_images(job);
	if (job->images.damaged && !job->readable.count)
		return EXIT_FAILURE;
	job->form->begin();
	show_functions(job);
	job->form->begin_addresses(job->shown_count);
	job->shown_count = 0;
	for (size_t i = 0; i < job->addresses.count; i++)
		show_address(job, job->addresses.items[i]);
	job->form->end();
	if (!job->readable.count)
		note("%s has no registered code", job->images.name);
	job->missed |= !name_patterns_all_matched(&job->patterns);
	return job->missed || job->images.damaged ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int parse_arguments(struct inspection *job, int argc, char **argv)
{
	static const struct option options[] = {
		{"all", no_argument, NULL, 'a'}, {"json", no_argument, NULL, 'j'}, {0}};

	for (int option; (option = next_option(argc, argv, "a", options)) != -1;) {
		if (option == 'a')
			job->all = true;
		else
			job->form = &json_form;
	}
	if (optind == argc)
		return usage_error("name a process id, a core or a symbol file");
	for (int i = optind + 1; i < argc; i++) {
		uint64_t address;

		if (strncasecmp(argv[i], "0x", 2) != 0)
			name_patterns_add(&job->patterns, argv[i]);
		else if (parse_number(argv[i], &address))
			ARRAY_PUSH(&job->addresses, address);
		else
			return usage_error("%s is not a 64-bit hexadecimal address", argv[i]);
	}
	job->as_table = job->form == &text_form && !job->all && optind + 1 == argc;
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	struct inspection job = {.form = &text_form};
	int status = parse_arguments(&job, argc, argv);

	if (status == EXIT_SUCCESS) {
		bool opened = images_init(&job.images, argv[optind], "a core or a symbol file");

		status = opened ? inspect(&job) : EXIT_FAILURE;
	}
	for (size_t i = 0; i < job.readable.count; i++) {
		drop_details(&job.readable.items[i]);
		image_reader_deinit(&job.readable.items[i].reader);
	}
	images_deinit(&job.images);
	free(job.readable.items);
	free(job.patterns.list.items);
	free(job.addresses.items);
	return status;
}

const struct command inspect_command = {
	.name = "inspect",
	.summary = "Show the JIT code of a process, a core or a symbol file",
	.help = "Usage: jitreg inspect [OPTION...] PID|CORE|SYMBOL-FILE [NAME|0xADDRESS...]\n"
		"Show registered JIT code, with no debugger.\n\n"
		"With nothing more, it lists the functions. For a NAME, which may have the "
		"shell's\n"
		"wildcards, it shows lines, inlined calls, unwind rules, deopt points and "
		"variables.\n"
		"For an address, it shows the inlined stack there, innermost call first.\n"
		"A process is paused while its descriptions are copied.\n\n"
		"Options:\n"
		"  -a, --all   Show all about each function, or about those at the addresses.\n"
		"  --json      Print one JSON object, with all about each function.\n"
		"  -h, --help  Show this help.\n\n"
		"The exit status is 1 if a name or an address finds nothing, or input is "
		"damaged.\n",
	.run = run,
};
