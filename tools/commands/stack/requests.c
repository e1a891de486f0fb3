#include "tools/commands/stack/requests.h"

#include "tools/commands/stack/frame-symbols.h"
#include "tools/formats/process/load.h"
#include "tools/support/text.h"
#include "tools/target/elf-facts.h"
#include "tools/target/procfs.h"
#include "tools/walk/source-positions.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

enum { WORDS_OF_MAPPING = 5, PC_WORD = 2 };

static struct snapshot snapshot = {.space.fd = -1};
static char *sysroot;

static int open_core(struct request *request)
{
	char *path = request_text(request, 1);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	struct problem reason;
	int result = 0;

	if (fd < 0)
		result = refuse(&request->problem, ENOENT, "cannot open the core %s", path ?: "");
	else if (address_space_open_core(&snapshot.space, path, fd, &reason))
		result = refuse(&request->problem, EINVAL, "%s %s", path, reason.text);
	free(path);
	return result;
}

static int open_target(struct request *request)
{
	const char *kind = request->count ? request->words[0] : "";
	uint64_t number;

	if (strcmp(kind, "core") == 0)
		return open_core(request);
	if (request_number(request, 1, &number))
		return -EINVAL;
	if (strcmp(kind, "process") == 0)
		return address_space_open_debugged(&snapshot.space, (pid_t)min_u64(number, INT_MAX),
						   request->memory, &request->problem);
	if (strcmp(kind, "remote") != 0)
		return refuse(&request->problem, EINVAL, "takes process, core or remote");
	snapshot.space.name = copy_string("the target");
	snapshot.space.architecture = architecture_of(number);
	snapshot.space.signature_bits = usual_signature_bits(snapshot.space.architecture);
	snapshot.space.source = request->memory;
	return 0;
}

int serve_target(struct request *request)
{
	snapshot_deinit(&snapshot);
	snapshot = (struct snapshot){.space.fd = -1};
	free(sysroot);
	sysroot = request_text(request, 2);

	int result = open_target(request);

	if (!result && !snapshot.space.architecture)
		return refuse(&request->problem, ENOTSUP, "jitreg does not support this machine");
	if (!result)
		snapshot_prepare(&snapshot, (struct walker_options){.sysroot = sysroot,
								    .wants_arguments = true,
								    .keeps_registers = true});
	return result;
}

static int need_target(struct request *request)
{
	return snapshot.walker ? 0 : refuse(&request->problem, EINVAL, "needs a target first");
}

static int take_mappings(struct request *request, struct address_space *space)
{
	address_space_forget_mappings(space);
	for (size_t i = 0; i + WORDS_OF_MAPPING <= request->count; i += WORDS_OF_MAPPING) {
		const char *rights = request->words[i + 3];
		uint64_t last_end = i ? space->mappings.items[space->mappings.count - 1].end : 0;
		struct mapping mapping = {.writable = strchr(rights, 'w'),
					  .executable = strchr(rights, 'x')};

		if (request_number(request, i, &mapping.start) ||
		    request_number(request, i + 1, &mapping.end) ||
		    request_number(request, i + 2, &mapping.file_offset))
			return -EINVAL;
		if (mapping.start < last_end || mapping.end <= mapping.start)
			return refuse(&request->problem, EINVAL,
				      "needs mappings in order of address");
		mapping.stored_size = strchr(rights, 'r') ? mapping.end - mapping.start : 0;
		mapping.path = request_text(request, i + 4);
		if (mapping.path && strcmp(mapping.path, "[vdso]") == 0)
			space->vdso = mapping.start;
		if (mapping.path && *mapping.path != '/') {
			free(mapping.path);
			mapping.path = NULL;
		}
		space->size += mapping.stored_size;
		ARRAY_PUSH(&space->mappings, mapping);
	}
	return 0;
}

static void send_messages(size_t first)
{
	for (size_t i = first; i < snapshot.messages.count; i++)
		send_part(snapshot.messages.items[i], strlen(snapshot.messages.items[i]),
			  "message");
}

int serve_stopped(struct request *request)
{
	struct address_space *space = &snapshot.space;

	if (need_target(request))
		return -EINVAL;

	int result = request->count && !space->is_core ? take_mappings(request, space) : 0;
	size_t message_count = snapshot.messages.count;

	snapshot_forget_threads(&snapshot);
	code_map_clear(&snapshot.logged_code);
	address_space_refresh(space);
	walker_begin_pause(snapshot.walker);
	walker_update(snapshot.walker);
	if (walker_has_runtimes(snapshot.walker))
		send_part("", 0, "runtime");
	else if (walker_has_refusals(snapshot.walker))
		send_part("", 0, "unreadable");
	snapshot_take_messages(&snapshot);
	send_messages(message_count);
	return result;
}

int serve_logs(struct request *request)
{
	if (need_target(request))
		return -EINVAL;
	snapshot_forget_threads(&snapshot);
	code_map_clear(&snapshot.logged_code);
	if (snapshot.space.pid)
		process_code_load(&snapshot.logged_code, &snapshot.space);
	return 0;
}

static void send_text(struct printed_text *text, const char *label)
{
	printed_text_end(text);
	send_part(text->bytes, text->size, "%s", label);
	free(text->bytes);
}

/* The thread's id as the process knows it. */
static pid_t own_id_of(const struct address_space *space, pid_t id)
{
	for (size_t i = 0; i < space->threads.list.count; i++)
		if (space->threads.list.items[i].id == id)
			return space->threads.list.items[i].own_id;
	return space->own_pid != space->pid ? proc_status_id(id, "NSpid:") : id;
}

static int read_thread(struct request *request, struct runtime_thread *thread, pid_t *id)
{
	const struct architecture *target = snapshot.space.architecture;
	bool is_in_call = request->count > PC_WORD && *request->words[PC_WORD] == '^';
	uint64_t number;

	if (is_in_call)
		request->words[PC_WORD]++;
	if (request_number(request, 0, &number) ||
	    request_number(request, 1, &thread->thread_pointer) ||
	    request_number(request, PC_WORD, &thread->registers.pc))
		return -EINVAL;
	*id = (pid_t)min_u64(number, INT_MAX);
	thread->id = own_id_of(&snapshot.space, *id);
	thread->registers.is_stopped = !is_in_call;
	for (unsigned i = 0; i < target->general_count; i++) {
		size_t index = PC_WORD + 1 + i;

		if (index < request->count && strcmp(request->words[index], "-") == 0)
			continue;
		if (request_number(request, index, &number))
			return -EINVAL;
		registers_set(&thread->registers, i, number);
	}
	return 0;
}

int serve_walk(struct request *request)
{
	size_t message_count = snapshot.messages.count;
	struct runtime_thread thread = {0};
	struct thread_stack found = {0};
	struct printed_text text;

	if (need_target(request) || read_thread(request, &thread, &found.id))
		return -EINVAL;
	walker_walk(snapshot.walker, &thread, &found.stack);
	walker_find_registered(snapshot.walker, &found.stack);
	snapshot_name(&snapshot, &found, false);
	ARRAY_PUSH(&snapshot.threads, found);
	print_thread_as_json(printed_text_begin(&text), &found);
	send_text(&text, "thread");
	send_messages(message_count);
	return 0;
}

static bool send_script(const struct stack *stack, uint64_t script)
{
	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct stack_frame *frame = &stack->frames.items[i];

		for (uint32_t k = 0; k < frame->call_count; k++) {
			const struct runtime_call *call = &frame_calls(stack, frame)[k];
			size_t size;
			char *text = call->script == script ? frame_script_text(frame, call, &size)
							    : NULL;

			if (text) {
				send_part(text, size, "script");
				free(text);
				return true;
			}
		}
	}
	return false;
}

int serve_script(struct request *request)
{
	uint64_t script;

	if (request_number(request, 0, &script))
		return -EINVAL;
	for (size_t i = 0; i < snapshot.threads.count; i++)
		if (send_script(&snapshot.threads.items[i].stack, script))
			return 0;
	return refuse(&request->problem, ENOENT,
		      "no frame of this stop has the text of that script");
}

int serve_symbols(struct request *request)
{
	return need_target(request) ?: send_frame_symbols(request, &snapshot);
}

int serve_stacks(struct request *request)
{
	const char *form = request->count ? request->words[0] : "text";
	struct printed_text text;

	if (need_target(request))
		return -EINVAL;
	for (size_t i = 0; i < snapshot.threads.count; i++) {
		struct stack *stack = &snapshot.threads.items[i].stack;

		map_stack_to_sources(&snapshot.source_maps, stack);
		stack->registers.count = 0; /* They are for the plugin, and not for its user. */
	}
	if (strcmp(form, "json") == 0)
		print_stacks_as_json(printed_text_begin(&text), &snapshot);
	else
		print_stacks(printed_text_begin(&text), &snapshot, strcmp(form, "native") != 0);
	snapshot_forget_threads(&snapshot);
	send_text(&text, "stacks");
	return 0;
}
