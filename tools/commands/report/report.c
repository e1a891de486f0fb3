/* jitreg report: reads profiles, and prints their sum in one of the formats. */
#include "dwarfgen/base/basics.h"
#include "tools/commands/report/output.h"
#include "tools/formats/perf/events.h"
#include "tools/formats/profile.h"
#include "tools/formats/read.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"
#include "tools/support/progress.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum format {
	FORMAT_TEXT,
	FORMAT_FOLDED,
	FORMAT_CPUPROFILE,
	FORMAT_JSON,
	FORMAT_SVG,
	FORMAT_PPROF
};

struct request {
	char **paths;
	int path_count;
	enum format format;
	struct text_options text;
	struct report_options options;
};

/* The value of a view's option is VIEW_OPTION and its bit. */
enum {
	OPTION_MIN_PERCENT = 256,
	OPTION_THREAD,
	OPTION_DEBUG_DIR,
	OPTION_NO_SOURCE_MAPS,
	VIEW_OPTION = 1 << 16
};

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
	{"no-source-maps", no_argument, NULL, OPTION_NO_SOURCE_MAPS},
	{0},
};

static int parse_format(const char *text, enum format *format)
{
	static const char *const names[] = {"text", "folded", "cpuprofile", "json", "svg", "pprof"};

	for (*format = 0; *format < COUNT_OF(names); ++*format)
		if (strcmp(text, names[*format]) == 0)
			return EXIT_SUCCESS;
	return usage_error("--format is \"%s\", not text, folded, cpuprofile, json, svg or pprof",
			   text);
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
	case OPTION_NO_SOURCE_MAPS:
		request->options.maps_sources = false;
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
		return usage_error("name a profile, a perf.data file or a V8 log");
	if (request->format != FORMAT_TEXT &&
	    (request->text.views || request->text.min_percent >= 0))
		return usage_error("views and --min-percent are only for --format text");
	if (request->format == FORMAT_PPROF && isatty(STDOUT_FILENO))
		return usage_error("--format pprof is binary; send it to a file");
	request->paths = argv + optind;
	request->path_count = argc - optind;
	request->options.keeps_frames =
		request->format == FORMAT_SVG || request->format == FORMAT_PPROF;
	return EXIT_SUCCESS;
}

/* A log has one thread, and no id for it. Of several, each counts as the thread of its number. */
static int read_input(struct report *report, const char *path, uint32_t number)
{
	struct event_sink sink = report_sink(report);
	struct stat file = {0};
	enum file_kind kind;
	int fd = open_input(path, &kind), status;

	if (fd < 0)
		return EXIT_FAILURE;
	fstat(fd, &file);
	report_begin_input(report, kind == FILE_LOG ? number : 0, file.st_mtime);
	if (kind == FILE_LOG) {
		report->log = file_log_format(fd);
		if (number)
			EMIT(&sink, EVENT_THREAD, .thread = {number, basename(path)});
		status = read_events(fd, kind, path, NULL, &sink);
	} else if (kind == FILE_PROFILE) {
		status = profile_read(fd, path, &sink);
	} else if (kind == FILE_PERF_DATA) {
		status = perf_data_read(fd, path, &sink);
	} else {
		status = wrong_kind_of_file(path, kind, "a profile, a perf.data file or a V8 log");
	}
	close(fd);
	progress_clear();
	return status;
}

static void warn_of_what_is_missing(const struct report *report, const struct request *request)
{
	const char *subject = request->path_count == 1 ? *request->paths : "none of the files";
	const char *lacks = request->path_count > 1 ? "has ticks" : "has no ticks";

	if (report->cut_copies * 100 > report->ticks)
		note("%" PRIu64 " stack%s deeper than perf's copy of them; --call-graph "
		     "dwarf,65528 copies the most",
		     report->cut_copies, report->cut_copies == 1 ? " is" : "s are");
	if (!report->ticks && report->options.has_thread)
		warning("%s %s of thread %u", subject, lacks, report->options.thread);
	else if (!report->ticks)
		warning("%s %s%s%s", subject, lacks, report->log ? "; " : "",
			report->log ? report->log->samples_advice : "");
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
	case FORMAT_SVG:
		print_flame_graph(report, basename(*request->paths));
		break;
	case FORMAT_PPROF:
		return print_pprof(report);
	case FORMAT_CPUPROFILE:
		return print_cpuprofile(report);
	}
	return EXIT_SUCCESS;
}

static int run_report(int argc, char **argv)
{
	struct request request = {.text.min_percent = -1, .options.maps_sources = true};
	int status = parse_request(&request, argc, argv);

	if (status != EXIT_SUCCESS)
		return status;
	/* Only this format lists each sample, and there may be more than memory holds. */
	if (request.format == FORMAT_CPUPROFILE && !(request.options.timeline = tmpfile()))
		return failure("cannot make a temporary file: %s", strerror(errno));

	struct report *report = report_create(&request.options);

	for (int i = 0; status == EXIT_SUCCESS && i < request.path_count; i++)
		status = read_input(report, request.paths[i], request.path_count > 1 ? i + 1 : 0);
	if (status == EXIT_SUCCESS)
		warn_of_what_is_missing(report, &request);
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
	.help = "Usage: jitreg report [OPTION...] FILE...\n"
		"Show where a program spent its time, and why its code was deoptimized.\n"
		"FILE is a profile from 'jitreg record', a log from 'node --prof', or perf.data.\n"
		"Several files are summed.\n"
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
		"  -f, --format NAME  text (default), svg (a flame graph), folded, json, pprof,\n"
		"                     or cpuprofile (for Chrome's DevTools and speedscope).\n"
		"  --thread ID        Count only this thread.\n"
		"  --debug-dir DIR    Also look here for the debug files of stripped code.\n"
		"  --no-source-maps   Keep the positions of generated JavaScript.\n"
		"  -h, --help         Show this help.\n",
	.run = run_report,
};
