/* A small interpreter with its frames on the heap. main() calls outer, which calls "down" DEPTH + 1
 * deep, then through native code "inner" and "leaf", and that does what MODE says.
 *
 * usage: interpreted [MODE [DEPTH]] */
#include <jitreg.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <err.h>
#include <execinfo.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

enum operation { NOTHING, CALL, RECURSE, NATIVE, ACT, RETURN };

struct function;

struct instruction {
	operation what;
	const function *callee;
};

/* Instruction i is on line + i + 1. */
struct function {
	const char *name;
	uint32_t line;
	instruction code[4];
};

struct frame {
	frame *caller;
	const function *running;
	const instruction *volatile at;
};

struct activation {
	frame *volatile top;
};

static const function leaf = {"leaf", 40, {{NOTHING}, {ACT}, {RETURN}}};
static const function inner = {"inner", 30, {{CALL, &leaf}, {RETURN}}};
static const function down = {"down", 20, {{RECURSE}, {NATIVE, &inner}, {RETURN}}};
static const function outer = {"outer", 10, {{NOTHING}, {NOTHING}, {CALL, &down}, {RETURN}}};

static const jitreg_interpreter *interpreter;
static std::string mode;
static int depth;
static bool has_acted;
static frame *unused;

static void must(int result)
{
	if (result < 0)
		errx(1, "%s", jitreg_last_error());
}

static void add(const function &added, const char *name)
{
	jitreg_position positions[4] = {};
	jitreg_function description = {};

	for (uint32_t i = 0; i < 4; i++)
		positions[i] = {uint32_t(i * sizeof(instruction)), added.line + i + 1, 0, 0};
	description.function = &added;
	description.name = name;
	description.file = "script.toy";
	description.line = added.line;
	description.bytecode = added.code;
	description.size = sizeof added.code;
	description.positions = positions;
	description.position_count = 4;
	must(jitreg_add_functions(interpreter, &description, 1));
}

extern "C" __attribute__((noinline)) void stop_here()
{
	__asm__ volatile("");
}

static void spin(double seconds)
{
	for (clock_t end = clock() + clock_t(seconds * CLOCKS_PER_SEC); clock() < end;)
		for (volatile int i = 0; i < 20000; i = i + 1)
			continue;
}

static void wait_for_input()
{
	if (write(STDOUT_FILENO, "ready\n", 6) > 0)
		getchar();
}

static void show_with_caller(frame *callee, void *caller)
{
	frame *kept = callee->caller; /* NOLINT(clang-analyzer-core.NullDereference): it has one. */

	callee->caller = static_cast<frame *>(caller);
	if (getenv("WAIT"))
		wait_for_input();
	else
		jitreg_print_backtrace(STDOUT_FILENO, nullptr);
	callee->caller = kept;
}

/* Other functions of the same bucket come and go, and their records are used again. */
static void print_during_churn(bool replaces_leaf)
{
	enum { BUCKETS = 32749, WALKS = 3000 };
	std::atomic<bool> is_done{false};
	std::thread churner([&] {
		for (uintptr_t i = 0; !is_done; i++) {
			jitreg_function other = {};

			other.function = (const char *)&leaf + (1 + i % 4) * BUCKETS + i / 4 % 2;
			other.name = "other";
			if (replaces_leaf)
				add(leaf, "leaf");
			must(jitreg_add_functions(interpreter, &other, 1));
			if (i % 3)
				must(jitreg_remove_function(other.function));
		}
	});

	for (int i = 0; i < WALKS; i++)
		jitreg_print_backtrace(STDOUT_FILENO, nullptr);
	is_done = true;
	churner.join();
}

extern "C" __attribute__((noinline)) void act(frame *top)
{
	void *pcs[64];

	if (mode == "print")
		jitreg_print_backtrace(STDOUT_FILENO, nullptr);
	if (mode == "cycle")
		show_with_caller(top->caller, top);
	if (mode == "wild")
		show_with_caller(top, reinterpret_cast<void *>(4096));
	if (mode == "count")
		printf("%d %d\n", jitreg_backtrace(pcs, 64, nullptr), backtrace(pcs, 64));
	if (mode == "crash")
		abort();
	if (mode == "throw")
		throw 7;
	if (mode == "churn" || mode == "replace")
		print_during_churn(mode == "replace");
	if (mode == "profile")
		must(jitreg_profile_start("toy.prof", 0));
	if (mode == "spin" || mode == "profile")
		spin(0.25);
	if (mode == "wait")
		wait_for_input();
	stop_here();
}

extern "C" void call_from_native(const function *callee);

extern "C" __attribute__((noinline)) uintptr_t loop(void *argument)
{
	activation *state = static_cast<activation *>(argument);

	for (frame *top = state->top;;) {
		const function *callee = top->at->callee;

		switch (top->at->what) {
		case RECURSE:
			if (!depth)
				break;
			depth--;
			callee = top->running;
			[[fallthrough]];
		case CALL:
			*unused = {top, callee, callee->code};
			__asm__ volatile("" ::: "memory");
			state->top = top = unused++;
			continue;
		case NATIVE:
			if (!has_acted)
				call_from_native(callee);
			has_acted = true;
			break;
		case ACT:
			if (!mode.empty())
				act(top);
			break;
		case RETURN:
			state->top = top = top->caller;
			if (!top)
				return 42;
			break;
		case NOTHING:
			break;
		}
		top->at = top->at + 1;
	}
}

extern "C" __attribute__((noinline)) void call_from_native(const function *callee)
{
	frame first = {nullptr, callee, callee->code};
	activation state = {&first};

	if (jitreg_interpret(interpreter, loop, &state) != 42)
		errx(1, "the result is lost");
}

int main(int argc, char **argv)
{
	static const jitreg_constant constants[] = {{"running", offsetof(frame, running)},
						    {"at", offsetof(frame, at)}};
	jitreg_layout layout = {};

	layout.name = "toy";
	layout.frame = "[argument]";
	layout.function = "[frame + running]";
	layout.position = "[frame + at]";
	layout.caller = "[frame]";
	layout.constants = constants;
	layout.constant_count = 2;
	must(jitreg_add_interpreter(&layout, &interpreter));
	add(leaf, "replaced");
	for (const function *each : {&leaf, &inner, &down, &outer})
		add(*each, each->name);
	mode = argc > 1 ? argv[1] : "";
	depth = argc > 2 ? atoi(argv[2]) : 2;
	std::vector<frame> frames(depth + 2);

	unused = frames.data();
	if (mode == "removed") {
		must(jitreg_remove_function(&inner));
		mode = "print";
	}
	try {
		call_from_native(&outer);
	} catch (int number) {
		printf("caught %d\n", number);
	}
}
