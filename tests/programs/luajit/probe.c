/* What the Lua scripts call through the FFI. $PROBE says what a stop does: "crash" or nothing. */
#include <err.h>
#include <jitreg.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

__attribute__((noinline)) void stop_here(void)
{
	const char *action = getenv("PROBE");

	if (action && !strcmp(action, "crash"))
		abort();
}

int native_callee(int work, int stops)
{
	for (volatile int i = 0; i < work; i++)
		continue;
	if (stops)
		stop_here();
	return 1;
}

int native_caller(int (*callback)(int), int number)
{
	return callback(number) + 1;
}

enum { TRAP_FLAG = 0x100 };

static volatile int is_stepping;
static char previous[4096];
static long repeats;

static void end_run(void)
{
	char line[sizeof previous + 32];

	if (write(STDOUT_FILENO, line, (size_t)sprintf(line, "%ld\t%s\n", repeats, previous)) < 0)
		abort();
	repeats = 0;
}

/* Prints each run of instructions that have one stack: their count, the registered calls, and how
 * the walk ended. */
static void stepped(int number, siginfo_t *info, void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
	struct jitreg_walk walk;
	struct jitreg_frame frame;
	char text[sizeof previous];
	int size = 0;

	(void)number, (void)info;
	*flags = is_stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
	for (jitreg_walk_begin(&walk, context); jitreg_walk_next(&walk, &frame);) {
		struct jitreg_call call;
		char names[1024];

		if (frame.library && strstr(frame.library, "libgcc"))
			return; /* It ends a throw by writing over its own frame. */
		if (jitreg_walk_calls(&walk, &call, 1, names, sizeof names) && size < 3900)
			size += sprintf(text + size, "%.64s:%u\t", call.name, call.line);
	}
	sprintf(text + size, "%s", jitreg_walk_end_text(jitreg_walk_ended(&walk)));
	if (repeats && (strcmp(text, previous) != 0 || !is_stepping))
		end_run();
	memcpy(previous, text, sizeof text);
	repeats++;
}

void set_stepping(int is_on)
{
	struct sigaction action = {.sa_sigaction = stepped, .sa_flags = SA_SIGINFO};

	is_stepping = is_on;
	if (is_on && (sigaction(SIGTRAP, &action, NULL) || raise(SIGTRAP)))
		err(1, "cannot step");
}
