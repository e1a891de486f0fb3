/* jitreg report: reads a profile, and prints it in one of the formats. */
#include "dwarfgen/base/basics.h"
#include "tools/code/events.h"
#include "tools/commands/report/output.h"
#include "tools/formats/read.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"
#include "tools/support/progress.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum format { FORMAT_TEXT, FORMAT_FOLDED, FORMAT_CPUPROFILE, FORMAT_JSON };

struct request {
	const char *path;
	enum format format;
	struct text_options text;
	struct report_options options;
};

/* The value of a view's option is VIEW_OPTION and its bit. */
enum { OPTION_MIN_PERCENT = 256, OPTION_THREAD, OPTION_DEBUG_DIR, VIEW_OPTION = 1 << 16 };

static const struct option options[] = {
	{"flat", no_argument, NULL, VIEW_OPTION | VIEW_FLAT},
	{"kinds", no_argument, NULL, VIEW_OPTION | VIEW_KINDS},
	{"lines", no_argument, NULL, VIEW_OPTION | VIEW_LINES},
	{"bottom-up", no_argument, NULL, VIEW_OPTION | VIEW_BOTTOM_UP},
	{"top-down", no_argument, NULL, VIEW_OPTION | VIEW_TOP_DOWN},
	{"deopts", no_argument, NULL, VIEW_OPTION | VIEW_DEOPTS},
	{"min-percent", required_argument, NULL, OPTION_MIN_PERCENT},
	{"format", required_argument, NULL, 'f'},
	{"thread", required_argument, NULL, OPTION_THREAD},
	{"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
	{0},
};

static int parse_format(const char *text, enum format *format)
{
	static const char *const names[] = {"text", "folded", "cpuprofile", "json"};

	for (*format = 0; *format < COUNT_OF(names); ++*format)
		if (strcmp(text, names[*format]) == 0)
			return EXIT_SUCCESS;
	return usage_error("--format is \"%s\", not text, folded, cpuprofile or json", text);
}

static int parse_percent(const char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	if (end != text && (!*end || strcmp(end, "%") == 0) && *percent >= 0 && *percent <= 100)
		return EXIT_SUCCESS;
	return usage_error("--min-percent is \"%s\", not a number from 0 to 100", text);
}

static int parse_option(struct request *request, int option)
{
	struct stat folder;
	uint64_t thread;

	switch (option) {
	case 'f':
		return parse_format(optarg, &request->format);
	case OPTION_MIN_PERCENT:
		return parse_percent(optarg, &request->text.min_percent);
	case OPTION_THREAD:
		if (!parse_number(optarg, &thread) || thread > UINT32_MAX)
			return usage_error("--thread is \"%s\", not a thread's id", optarg);
		request->options.has_thread = true;
		request->options.thread = thread;
		return EXIT_SUCCESS;
	case OPTION_DEBUG_DIR:
		if (stat(optarg, &folder) != 0 || !S_ISDIR(folder.st_mode))
			return usage_error("--debug-dir is \"%s\", not a folder", optarg);
		request->options.debug_folder = optarg;
		return EXIT_SUCCESS;
	default:
		request->text.views |= option & ~VIEW_OPTION;
		return EXIT_SUCCESS;
	}
}

static int parse_request(struct request *request, int argc, char **argv)
{
	for (int option; (option = next_option(argc, argv, "f:", options)) != -1;)
		if (parse_option(request, option) != EXIT_SUCCESS)
			return EXIT_USAGE;
	if (optind == argc)
		return usage_error("name one profile or V8 log");
	if (argc - optind > 1)
		return usage_error("%d files were given; name one profile or V8 log",
				   argc - optind);
	if (request->format != FORMAT_TEXT &&
	    (request->text.views || request->text.min_percent >= 0))
		return usage_error("views and --min-percent are only for --format text");
	request->path = argv[optind];
	return EXIT_SUCCESS;
}

static int read_input(struct report *report, const char *path)
{
	enum file_kind kind;
	int fd = open_input(path, &kind), status;

	if (fd < 0)
		return EXIT_FAILURE;

	struct event_sink sink = report_sink(report);

	report->log = kind == FILE_LOG ? file_log_format(fd) : NULL;
	if (report->log)
		status = read_events(fd, kind, path, NULL, &sink);
	else if (kind == FILE_PROFILE)
		status = report_read_profile(report, fd, path);
	else
		status = wrong_kind_of_file(path, kind, "a profile or a V8 log");
	close(fd);
	progress_clear();
	if (status != EXIT_SUCCESS || report->ticks)
		return status;
	if (report->options.has_thread)
		warning("%s has no ticks of thread %u", path, report->options.thread);
	else
		warning("%s has no ticks%s%s", path, report->log ? "; " : "",
			report->log ? report->log->samples_advice : "");
	return status;
}

static int print_report(struct report *report, const struct request *request)
{
	switch (request->format) {
	case FORMAT_TEXT:
		print_text_report(report, &request->text);
		break;
	case FORMAT_FOLDED:
		print_folded_report(report);
		break;
	case FORMAT_JSON:
		print_json_report(report);
		break;
	case FORMAT_CPUPROFILE:
		return print_cpuprofile(report);
	}
	return EXIT_SUCCESS;
}

static int run_report(int argc, char **argv)
{
	struct request request = {.text.min_percent = -1};
	int status = parse_request(&request, argc, argv);

	if (status != EXIT_SUCCESS)
		return status;
	/* Only this format lists each sample, and there may be more than memory holds. */
	if (request.format == FORMAT_CPUPROFILE && !(request.options.timeline = tmpfile()))
		return failure("cannot make a temporary file: %s", strerror(errno));

	struct report *report = report_create(&request.options);

	status = read_input(report, request.path);
	if (status == EXIT_SUCCESS)
		status = print_report(report, &request);
	report_destroy(report);
	if (request.options.timeline)
		fclose(request.options.timeline);
	return status;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where a profile or a V8 log spent its time",
	.help = "Usage: jitreg report [OPTION...] FILE\n"
		"Show where a program spent its time, and why its code was deoptimized.\n"
		"FILE is a profile from 'jitreg record', or a log from 'node --prof'.\n"
		"\n"
		"Views, any number of them. With none: --flat, --kinds and the top deopts.\n"
		"  --flat             Functions, by the ticks in their own code.\n"
		"  --kinds            Ticks by kind of code, and by thread.\n"
		"  --lines            The hottest source lines.\n"
		"  --bottom-up        Hot functions, with their callers under them.\n"
		"  --top-down         The call tree.\n"
		"  --deopts           All deopts. V8 needs --log-deopt for these.\n"
		"\n"
		"Options:\n"
		"  --min-percent N    Hide rows below N% (default: 0.1, and 1 in trees).\n"
		"  -f, --format NAME  text (default), folded (for flame graphs), json,\n"
		"                     or cpuprofile (for Chrome's DevTools and speedscope).\n"
		"  --thread ID        Count only this thread.\n"
		"  --debug-dir DIR    Also look here for the debug files of stripped code.\n"
		"  -h, --help         Show this help.\n",
	.run = run_report,
};
