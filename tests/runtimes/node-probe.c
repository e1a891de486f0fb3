/* Looks closely at the first thread of a running node, with the command's own walker.
 *
 *	node-probe step PID COUNT     runs it by single instructions, and judges each one's stack
 *	node-probe sample PID COUNT   stops it at random, and compares a lasting walker with a new
 *one node-probe capture PID FILE   writes an input for the fuzz target v8-heap
 *
 * The first two print a line for each verdict and innermost frame, with how often it came.
 * The first says "stopped" on standard error when it has taken hold of the thread. */
#include "dwarfgen/base/hash.h"
#include "runtimes/v8/heap/reader.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/v8-heap.h"
#include "tools/walk/walker-state.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct address_space space;
static struct intern_table tally = {.value_size = sizeof(uint64_t)};

static struct target_thread await_stop(void)
{
	struct target_thread thread = {.id = space.pid, .has_registers = true};
	struct iovec words = {thread.words, sizeof thread.words};
	int status;

	REQUIRE(waitpid(space.pid, &status, __WALL) == space.pid && WIFSTOPPED(status));
	REQUIRE(!ptrace(PTRACE_GETREGSET, space.pid, NT_PRSTATUS, &words));
	return thread;
}

static struct target_thread stop(enum __ptrace_request how)
{
	REQUIRE(!ptrace(how, space.pid, 0, 0));
	return await_stop();
}

static void walk(struct walker *walker, const struct target_thread *thread, struct stack *stack)
{
	walker_begin_pause(walker);
	walker_walk_stopped(walker, thread, stack);
}

static void count(const char *verdict, const struct stack *stack)
{
	const struct runtime_call *top = frame_calls(stack, stack->frames.items);
	char *line = format_string("%s\t%s\t%s", verdict,
				   stack->frames.items[0].type != FRAME_RUNTIME ? "native" : top->tier ?: "",
				   top->name ?: "");

	++*(uint64_t *)intern_value_of(&tally, line, strlen(line));
	free(line);
}

static const char *find_fault(const struct stack *stack)
{
	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct stack_frame *frame = &stack->frames.items[i];

		if (frame->gap)
			return "incomplete";
		for (uint32_t k = 0; frame->type == FRAME_RUNTIME && k < frame->call_count; k++)
			if (!frame_calls(stack, frame)[k].name)
				return "unnamed";
	}
	return stack->end ? "incomplete" : NULL;
}

static bool is_deoptimizing(const struct stack *stack)
{
	for (size_t i = 0; i < stack->calls.list.count; i++)
		if (strstr(stack->calls.list.items[i].name ?: "", "DeoptimizationEntry"))
			return true;
	return false;
}

static bool runs_script(const struct stack *stack)
{
	const struct runtime_call *top = frame_calls(stack, stack->frames.items);

	return stack->frames.items[0].type == FRAME_RUNTIME &&
	       (top->line || strstr(top->name, "Handler"));
}

/* The return addresses of the calls that the thread was seen to make, outermost first. */
typedef ARRAY(uint64_t) shadow_stack;

static void follow(shadow_stack *shadow, const struct stack_frame *before,
		   const struct stack_frame *now)
{
	enum { LONGEST_CALL = 8 };
	uint64_t top = 0;

	address_space_read(&space, now->sp, &top, sizeof top);
	if (now->sp + sizeof top == before->sp && top - before->pc - 1 < LONGEST_CALL &&
	    top != now->pc)
		ARRAY_PUSH(shadow, top);
	else if (shadow->count && now->pc == shadow->items[shadow->count - 1] &&
		 now->sp > before->sp)
		shadow->count--;
}

static const char *compare_with_shadow(const shadow_stack *shadow, const struct stack *stack)
{
	size_t matched = 0;

	while (matched < shadow->count && matched + 1 < stack->frames.count &&
	       shadow->items[matched] == stack->frames.items[stack->frames.count - 1 - matched].pc)
		matched++;
	if (matched + 1 < stack->frames.count)
		return "wrong";
	return matched < shadow->count ? "short" : "right";
}

static void step(struct walker *walker, long steps)
{
	struct stack stack = {0};
	struct stack_frame before = {0};
	shadow_stack shadow = {0};
	/* The shadow is taken from a walk at the start, and when the deoptimizer has changed
	 * frames. */
	bool is_in_step = false;

	stop(PTRACE_INTERRUPT);
	fputs("stopped\n", stderr);
	for (; steps; steps--) {
		struct target_thread thread = stop(PTRACE_SINGLESTEP);

		walk(walker, &thread, &stack);
		walker_name(walker, &stack);

		const struct stack_frame *top = stack.frames.items;
		const char *fault = find_fault(&stack);

		follow(&shadow, &before, top);
		before = *top;
		is_in_step &= !is_deoptimizing(&stack);
		count(fault
			      ?: is_in_step ? compare_with_shadow(&shadow, &stack)
					    : "unchecked",
		      &stack);
		if (!is_in_step && !fault && runs_script(&stack)) {
			shadow.count = 0;
			for (size_t i = stack.frames.count - 1; i; i--)
				ARRAY_PUSH(&shadow, stack.frames.items[i].pc);
			is_in_step = true;
		}
	}
	free(shadow.items);
	stack_deinit(&stack);
}

static uint64_t hash_stack(const struct stack *stack)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct stack_frame *frame = &stack->frames.items[i];

		hash = hash_word(hash, frame->pc);
		for (uint32_t k = 0; frame->type == FRAME_RUNTIME && k < frame->call_count; k++) {
			const struct runtime_call *call = &frame_calls(stack, frame)[k];

			hash = hash_string(hash_string(hash, call->name ?: ""), call->file ?: "");
			hash = hash_word(hash_word(hash, call->line), call->column);
		}
	}
	return hash;
}

static double thread_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* A new walker is slow to start, so only some stops get one. */
static void sample(struct walker *walker, long samples)
{
	enum { COMPARED = 8, LONGEST_RUN = 4000 };
	struct stack stack = {0}, fresh_stack = {0};
	double microseconds = 0, frames = 0, pages = 0;

	for (long i = 0; i < samples; i++) {
		usleep(hash_word(1, i) % LONGEST_RUN);

		struct target_thread thread = stop(PTRACE_INTERRUPT);
		double start = thread_microseconds();

		walk(walker, &thread, &stack);
		microseconds += thread_microseconds() - start;
		frames += (double)stack.frames.count;
		pages += (double)walker->pages.page_count;
		walker_name(walker, &stack);

		const char *verdict = find_fault(&stack) ?: "right";

		if (i % COMPARED == 0) {
			struct walker *fresh = walker_create(&space, &walker->options);

			walk(fresh, &thread, &fresh_stack);
			walker_name(fresh, &fresh_stack);
			if (hash_stack(&stack) != hash_stack(&fresh_stack))
				verdict = "differs";
			walker_destroy(fresh);
		}
		count(verdict, &stack);
		REQUIRE(!ptrace(PTRACE_CONT, space.pid, 0, 0));
	}
	fprintf(stderr, "A walk takes %.0f us, for %.0f frames and %.0f pages\n",
		microseconds / (double)samples, frames / (double)samples, pages / (double)samples);
	stack_deinit(&stack);
	stack_deinit(&fresh_stack);
}

static void print_script(struct walker *walker, const char *function)
{
	struct target_thread thread = stop(PTRACE_INTERRUPT);
	struct stack stack = {0};

	walk(walker, &thread, &stack);
	walker_name(walker, &stack);
	for (size_t i = 0; i < stack.frames.count; i++) {
		const struct stack_frame *frame = &stack.frames.items[i];
		const struct runtime_call *call = frame_calls(&stack, frame);
		size_t size;
		char *text = strcmp(call->name ?: "", function)
				     ? NULL
				     : frame_script_text(frame, call, &size);

		if (text)
			fwrite(text, 1, size, stdout);
		free(text);
	}
	stack_deinit(&stack);
}

/* Passes the reader's questions on to the walker, and notes them. */
static struct runtime_target *real_target;
static struct capture_header header;
static struct intern_table chunks;

static bool capture_read(struct memory *memory, uint64_t address, void *to, size_t size)
{
	(void)memory;
	if (!memory_read(real_target->memory, address, to, size))
		return false;
	for (uint64_t at = address & -(uint64_t)CHUNK_SIZE;
	     size <= LONGEST_CAPTURED_READ && at < address + size; at += CHUNK_SIZE)
		intern(&chunks, &at, sizeof at);
	return true;
}

static bool capture_symbol(struct runtime_target *target, const char *name, bool also_local,
			   struct runtime_symbol *symbol)
{
	static size_t used;

	(void)target;
	if (!real_target->find_symbol(real_target, name, also_local, symbol))
		return false;
	REQUIRE(used < CAPTURED_SYMBOLS);
	header.symbols[used].name_hash = hash_string(0, name);
	header.symbols[used++].address = symbol->address;
	return true;
}

static bool capture_region(struct runtime_target *target, uint64_t address,
			   struct runtime_region *region)
{
	size_t i = 0;

	(void)target;
	if (!real_target->next_region(real_target, address, region))
		return false;
	while (i + 1 < CAPTURED_REGIONS && header.regions[i].end &&
	       header.regions[i].end != region->end)
		i++;
	header.regions[i].start = region->start;
	header.regions[i].end = region->end;
	header.regions[i].is_file = region->path != NULL;
	return true;
}

static void write_capture(const char *path)
{
	FILE *file = fopen(path, "wb");

	REQUIRE(file && fwrite(&header, sizeof header, 1, file) == 1);
	for (uint32_t i = 0; i < intern_count(&chunks); i++) {
		struct chunk chunk = {.address = load_u64(intern_key(&chunks, i))};

		REQUIRE(memory_read(real_target->memory, chunk.address, chunk.bytes, CHUNK_SIZE));
		REQUIRE(fwrite(&chunk, sizeof chunk, 1, file) == 1);
	}
	REQUIRE(!fclose(file));
}

static void capture(struct walker *walker, const char *path)
{
	struct memory memory = {capture_read};
	struct runtime_target target = {&memory, space.architecture, capture_symbol, NULL,
					capture_region};
	struct target_thread thread = stop(PTRACE_INTERRUPT);
	struct problem problem = {""};
	struct stack stack = {0};

	/* The walker gets a reader of ours in place of its own. */
	real_target = &walker->target;
	REQUIRE(walker->runtimes.count == 1);
	v8_reader.destroy(walker->runtimes.items[0]);
	REQUIRE((walker->runtimes.items[0] = v8_reader.detect(&target, &problem)));
	header.first_heap_chunk = intern_count(&chunks);
	walk(walker, &thread, &stack);
	walker_name(walker, &stack);
	for (size_t i = 0, used = 0; i < stack.frames.count && used < CAPTURED_STARTS; i++) {
		const struct registers *registers = &stack.registers.items[i];

		if (stack.frames.items[i].type != FRAME_RUNTIME ||
		    (i && stack.frames.items[i - 1].type == FRAME_RUNTIME))
			continue;
		header.starts[used] =
			(struct captured_registers){.pc = registers->pc,
						    .known = registers->known,
						    .is_stopped = registers->is_stopped};
		memcpy(header.starts[used++].values, registers->values, sizeof registers->values);
	}
	/* So that a damaged walk finds the stack that it searches for an exit frame. */
	capture_region(&target, stack.frames.items[0].sp, &(struct runtime_region){0});
	write_capture(path);
	stack_deinit(&stack);
}

int main(int argc, char **argv)
{
	struct problem problem;

	REQUIRE(argc == 4 &&
		!address_space_open_process(&space, (pid_t)strtol(argv[2], NULL, 10), &problem));
	REQUIRE(!ptrace(PTRACE_SEIZE, space.pid, 0, 0));

	bool captures = !strcmp(argv[1], "capture");
	struct walker *walker =
		walker_create(&space, &(struct walker_options){.wants_arguments = captures,
							       .keeps_registers = captures});

	if (captures)
		capture(walker, argv[3]);
	else if (!strcmp(argv[1], "script"))
		print_script(walker, argv[3]);
	else if (!strcmp(argv[1], "step"))
		step(walker, strtol(argv[3], NULL, 10));
	else
		sample(walker, strtol(argv[3], NULL, 10));
	for (uint32_t i = 0; i < intern_count(&tally); i++)
		printf("%" PRIu64 "\t%s\n", *(uint64_t *)intern_value(&tally, i),
		       (const char *)intern_key(&tally, i));
	walker_destroy(walker);
	address_space_deinit(&space);
	return EXIT_SUCCESS;
}
