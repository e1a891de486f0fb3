/* jitreg stack: prints the stack of every thread of a process or a core. */
#include "tools/commands/stack/snapshot.h"
#include "tools/formats/image/images.h"
#include "tools/formats/process/load.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] =
	"Usage: jitreg stack [OPTION...] PID|CORE\n"
	"Print the stack of every thread of a process or a core, with no debugger.\n"
	"\n"
	"It shows native code, code registered with libjitreg or with the debuggers, code in\n"
	"perf maps and jitdumps, and the JavaScript and Java frames of node and HotSpot, which\n"
	"need no flag. A process is paused for a few milliseconds. A core may be compressed\n"
	"with zstd. Threads with equal stacks are grouped.\n"
	"\n"
	"Options:\n"
	"  --native          Fold nothing: show a runtime's own frames, and all of a recursion.\n"
	"  --json            Print every frame of every thread as JSON.\n"
	"  --sysroot DIR     Look for the program and its libraries under DIR.\n"
	"  --debug-dir DIR   Look for separate debug files in DIR too.\n"
	"  --no-lines        Do not read the lines and inlined calls of native code.\n"
	"  --no-source-maps  Show positions in generated JavaScript, not in its source.\n"
	"  -h, --help        Show this help.\n"
	"\n"
	"Examples:\n"
	"  jitreg stack $(pidof node)\n"
	"  jitreg stack --sysroot rootfs core.java.zst\n";

/* Of all threads together. The threads of a damaged core could all share one long stack. */
enum { FRAME_LIMIT = 1 << 22 };

struct settings {
	const char *operand;
	struct walker_options walker;
	bool is_json, folds, maps_sources;
};

static void walk_threads(struct snapshot *snapshot, const struct target_threads *threads)
{
	size_t frame_count = 0;

	walker_begin_pause(snapshot->walker);
	for (size_t i = 0; i < threads->list.count; i++) {
		const struct target_thread *thread = &threads->list.items[i];
		struct thread_stack found = {
			.id = thread->id, .signal = snapshot->space.is_core ? thread->signal : 0};

		if (frame_count < FRAME_LIMIT)
			walker_walk_stopped(snapshot->walker, thread, &found.stack);
		else
			found.stack.end = "the other threads have more frames than the limit";
		frame_count += found.stack.frames.count;
		ARRAY_PUSH(&snapshot->threads, found);
	}
}

static int explain_refusal(const struct pause *pause, pid_t pid)
{
	if (pause->other_tracer)
		return failure("cannot pause process %d: process %d is tracing it; if that is a "
			       "debugger, run 'jitreg stack' there",
			       pid, pause->other_tracer);
	if (pause->error)
		return failure("cannot pause process %d: %s", pid, strerror(pause->error));
	return failure("process %d has ended", pid);
}

static int walk_target(struct snapshot *snapshot)
{
	struct pause pause;

	snapshot_forget_threads(snapshot);
	if (snapshot->space.is_core) {
		walk_threads(snapshot, &snapshot->space.threads);
		return EXIT_SUCCESS;
	}
	pause_begin(&pause, snapshot->space.pid);
	if (!pause.error)
		walk_threads(snapshot, &pause.threads);
	pause_release(&pause);
	snapshot->pause_nanoseconds += pause.nanoseconds;

	int status = snapshot->threads.count ? EXIT_SUCCESS
					     : explain_refusal(&pause, snapshot->space.pid);

	pause_end(&pause);
	return status;
}

static bool has_lost_frames(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->threads.count; i++) {
		const struct stack *stack = &snapshot->threads.items[i].stack;

		for (size_t k = 0; k < stack->frames.count; k++) {
			const struct stack_frame *frame = &stack->frames.items[k];

			if (frame->type != FRAME_RUNTIME &&
			    (frame->gap || (stack->end && k + 1 == stack->frames.count)))
				return true;
		}
	}
	return false;
}

/* A runtime's files can take seconds to read, so they are read only if a stack needs them. */
static int take_stacks(struct snapshot *snapshot, const struct settings *settings)
{
	snapshot_prepare(snapshot, settings->walker);

	int status = walk_target(snapshot);

	if (status != EXIT_SUCCESS || !has_lost_frames(snapshot))
		return status;
	process_code_load(&snapshot->logged_code, &snapshot->space);
	return snapshot->logged_code.count ? walk_target(snapshot) : status;
}

static int open_process(struct address_space *space, pid_t pid)
{
	struct problem problem;

	if (pid == getpid())
		return failure("process %d is this command itself", pid);
	return address_space_open_process(space, pid, &problem) ? failure("%s", problem.text)
								: EXIT_SUCCESS;
}

static int open_core(struct address_space *space, const char *path)
{
	struct problem problem;
	enum file_kind kind;
	int fd = open_input(path, &kind);

	if (fd < 0)
		return EXIT_FAILURE;
	if (kind != FILE_CORE && kind != FILE_ZSTD) {
		close(fd);
		return wrong_kind_of_file(path, kind, "a core");
	}
	if (address_space_open_core(space, path, fd, &problem))
		return failure("%s %s", path, problem.text);
	if (!space->architecture)
		return failure("%s is the core of a machine that jitreg does not support", path);
	if (!space->threads.list.count)
		return failure("%s %s: it has no thread's registers", path,
			       space->is_cut ? "is cut short" : "is damaged");
	if (space->is_cut)
		warning("%s is cut short; check 'ulimit -c' and the disk's free space", path);
	return EXIT_SUCCESS;
}

static int print_target(const struct settings *settings)
{
	struct snapshot snapshot = {.space.fd = -1};
	pid_t pid;
	int status = parse_pid(settings->operand, &pid)
			     ? open_process(&snapshot.space, pid)
			     : open_core(&snapshot.space, settings->operand);

	if (status == EXIT_SUCCESS)
		status = take_stacks(&snapshot, settings);
	if (status == EXIT_SUCCESS) {
		for (size_t i = 0; i < snapshot.threads.count; i++)
			snapshot_name(&snapshot, &snapshot.threads.items[i],
				      settings->maps_sources);
		for (size_t i = 0; i < snapshot.messages.count; i++)
			warning("%s", snapshot.messages.items[i]);
		if (settings->is_json)
			print_stacks_as_json(stdout, &snapshot);
		else
			print_stacks(stdout, &snapshot, settings->folds);
	}
	snapshot_deinit(&snapshot);
	return status;
}

static bool is_folder_or_absent(const char *option, const char *path)
{
	struct stat status;
	int error = !path ? 0 : stat(path, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;

	if (error)
		failure("%s %s: %s", option, path, strerror(error));
	return !error;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{"native", no_argument, NULL, 'n'},
		{"json", no_argument, NULL, 'j'},
		{"sysroot", required_argument, NULL, 's'},
		{"debug-dir", required_argument, NULL, 'd'},
		{"no-lines", no_argument, NULL, 'l'},
		{"no-source-maps", no_argument, NULL, 'm'},
		{0},
	};
	struct settings settings = {.walker = {.wants_arguments = true, .wants_native_lines = true},
				    .folds = true,
				    .maps_sources = true};

	for (int option; (option = next_option(argc, argv, "", options)) != -1;) {
		settings.folds &= option != 'n';
		settings.is_json |= option == 'j';
		settings.walker.wants_native_lines &= option != 'l';
		settings.maps_sources &= option != 'm';
		if (option == 's')
			settings.walker.sysroot = optarg;
		if (option == 'd')
			settings.walker.debug_folder = optarg;
	}
	if (optind != argc - 1)
		return usage_error("name one process or one core");
	if (!is_folder_or_absent("--sysroot", settings.walker.sysroot) ||
	    !is_folder_or_absent("--debug-dir", settings.walker.debug_folder))
		return EXIT_FAILURE;
	settings.operand = argv[optind];
	return print_target(&settings);
}

const struct command stack_command = {
	.name = "stack",
	.summary = "Print every thread's stack, with the frames of generated code",
	.help = help,
	.run = run,
};
