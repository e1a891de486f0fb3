/* jitreg stack: prints the stack of every thread of a process or a core. */
#include "tools/commands/stack/snapshot.h"
#include "tools/formats/image/images.h"
#include "tools/formats/process/load.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"
#include "tools/target/procfs.h"
#include "tools/walk/source-positions.h"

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
	"  -h, --help        Show this help.\n";

/* Of all threads together. The threads of a damaged core could all share one long stack. */
enum { FRAME_LIMIT = 1 << 22 };

struct request {
	const char *operand;
	struct walker_options walker;
	bool is_json, folds, maps_sources;
};

static void forget_threads(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->threads.count; i++) {
		free(snapshot->threads.items[i].name);
		stack_deinit(&snapshot->threads.items[i].stack);
	}
	snapshot->threads.count = 0;
}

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

	forget_threads(snapshot);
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
static int take_stacks(struct snapshot *snapshot, const struct request *request)
{
	struct walker_options options = request->walker;

	options.logged_code = &snapshot->logged_code;
	snapshot->walker = walker_create(&snapshot->space, &options);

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

static char *name_of_thread(const struct address_space *space, const struct thread_stack *thread)
{
	if (thread->stack.thread_name)
		return copy_string(thread->stack.thread_name);
	if (!space->is_core)
		return proc_thread_name(thread->id);
	/* A core has the name of the first thread only. */
	return thread->id == space->pid && space->program ? copy_string(space->program) : NULL;
}

static void name_stacks(struct snapshot *snapshot, const struct request *request)
{
	char *root = address_space_path(&snapshot->space, "");

	snapshot->source_maps.root = request->walker.sysroot ?: *root ? root : NULL;
	snapshot->source_maps.time = snapshot->space.written;
	for (size_t i = 0; i < snapshot->threads.count; i++) {
		struct thread_stack *thread = &snapshot->threads.items[i];

		walker_name(snapshot->walker, &thread->stack);
		if (request->maps_sources)
			map_stack_to_sources(&snapshot->source_maps, &thread->stack);
		thread->name = name_of_thread(&snapshot->space, thread);
	}
	for (const char *message; (message = walker_next_message(snapshot->walker));) {
		ARRAY_PUSH(&snapshot->messages, message);
		warning("%s", message);
	}
	free(root);
}

static void snapshot_deinit(struct snapshot *snapshot)
{
	forget_threads(snapshot);
	free(snapshot->threads.items);
	free(snapshot->messages.items);
	source_maps_deinit(&snapshot->source_maps);
	if (snapshot->walker)
		walker_destroy(snapshot->walker);
	code_map_deinit(&snapshot->logged_code);
	address_space_deinit(&snapshot->space);
}

static int print_target(const struct request *request)
{
	struct snapshot snapshot = {.space.fd = -1};
	pid_t pid;
	int status = parse_pid(request->operand, &pid)
			     ? open_process(&snapshot.space, pid)
			     : open_core(&snapshot.space, request->operand);

	if (status == EXIT_SUCCESS)
		status = take_stacks(&snapshot, request);
	if (status == EXIT_SUCCESS) {
		name_stacks(&snapshot, request);
		if (request->is_json)
			print_stacks_as_json(&snapshot);
		else
			print_stacks(&snapshot, request->folds);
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
	struct request request = {.walker = {.wants_arguments = true, .wants_native_lines = true},
				  .folds = true,
				  .maps_sources = true};

	for (int option; (option = next_option(argc, argv, "", options)) != -1;) {
		request.folds &= option != 'n';
		request.is_json |= option == 'j';
		request.walker.wants_native_lines &= option != 'l';
		request.maps_sources &= option != 'm';
		if (option == 's')
			request.walker.sysroot = optarg;
		if (option == 'd')
			request.walker.debug_folder = optarg;
	}
	if (optind != argc - 1)
		return usage_error("name one process or one core");
	if (!is_folder_or_absent("--sysroot", request.walker.sysroot) ||
	    !is_folder_or_absent("--debug-dir", request.walker.debug_folder))
		return EXIT_FAILURE;
	request.operand = argv[optind];
	return print_target(&request);
}

const struct command stack_command = {
	.name = "stack",
	.summary = "Print every thread's stack, with the frames of generated code",
	.help = help,
	.run = run,
};
