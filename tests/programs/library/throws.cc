/* Exceptions, backtrace(3) and cancellation through JIT frames. */
#include "jit.h"
#include "seeded.h"

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <dlfcn.h>
#include <exception>
#include <execinfo.h>
#include <list>
#include <malloc.h>
#include <pthread.h>
#include <string>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <unwind.h>
#include <vector>

#define EXPECT(condition) ((condition) ? (void)0 : give_up(__LINE__, #condition))

static void give_up(int line, const char *text)
{
	fprintf(stderr, "line %d: %s\n", line, text);
	_exit(1);
}

enum { SLOTS = 6000 };

static char *arena;
static size_t spacing = SLOT_SIZE;
static thread_local int destructions;

static char *slot(size_t number)
{
	return arena + number * spacing;
}

struct counted {
	~counted()
	{
		destructions++;
	}
};

static long throw_it(long x)
{
	counted local;

	throw x;
}

static bool passes_through(const char *code)
{
	int before = destructions;

	try {
		((function_t)code)(throw_it, 42);
	} catch (long x) {
		return x == 42 && destructions == before + 1;
	}
	return false;
}

static void enable()
{
	check(jitreg_enable(JITREG_OUTPUT_UNWINDER));
}

static void as_the_environment_says()
{
	EXPECT(passes_through((char *)add_numbered(slot(0), 0)));
}

static void not_enabled()
{
	std::set_terminate([] { _exit(0); });
	passes_through((char *)add_numbered(slot(0), 0));
	EXPECT(false);
}

static void in_forked_child()
{
	int status;

	enable();
	add_numbered(slot(0), 0);
	if (!fork())
		_exit(!passes_through(slot(0)) ||
		      !passes_through((char *)add_numbered(slot(1), 1)));
	EXPECT(wait(&status) > 0 && !status);
}

static void before_and_after_enabling()
{
	add_numbered(slot(0), 0);
	EXPECT(jitreg_enable(JITREG_OUTPUT_UNWINDER | 1 << 9) == -EINVAL);
	enable();
	enable();
	add_numbered(slot(1), 1);
	EXPECT(passes_through(slot(0)) && passes_through(slot(1)));
	for (char *place : {slot(7), slot(7) + 8}) {
		char *from = place == slot(7) ? slot(0) : slot(7);

		write_function(place, 0);
		check(jitreg_move(from, place));
		EXPECT(passes_through(place));
	}
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern "C" const void *_Unwind_Find_FDE(void *pc, void *bases);

static bool is_known_at(char *start)
{
	void *bases[3];

	return _Unwind_Find_FDE(start + AT_CALL, bases) && bases[2] == start;
}

static void change_at_random(std::vector<bool> &live, uint32_t first, uint32_t stride)
{
	uint32_t number = first + stride * random_below(SLOTS / stride);
	uint32_t other = first + stride * random_below(SLOTS / stride);
	uint32_t choice = random_below(1000);
	jitreg_position positions[4];
	jitreg_code code = describe_function(slot(number), "f", 1, positions);

	if (choice < 2 && stride == 1) {
		uint32_t count = std::min(random_below(choice ? 100 : 2500) + 1, SLOTS - number);
		jitreg_code bare = {};

		bare.start = slot(number);
		bare.size = count * spacing;
		bare.name = "bare";
		check(jitreg_add(&bare));
		check(jitreg_remove(bare.start));
		std::fill_n(live.begin() + number, count, false);
	} else if (choice < 800 || !live[number]) {
		check(jitreg_add(&code));
		live[number] = true;
	} else if (choice < 900) {
		check(jitreg_remove_range(slot(number) + 1, 1));
		live[number] = false;
	} else {
		check(jitreg_move(slot(number), slot(other)));
		live[number] = false;
		live[other] = true;
	}
}

static void random_changes()
{
	std::vector<bool> live(SLOTS);

	enable();
	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < 2500; i++)
			change_at_random(live, 0, 1);
		for (size_t i = 0; i < SLOTS; i++)
			EXPECT(is_known_at(slot(i)) == live[i]);
	}
}

static void sparse_random_changes()
{
	spacing = 9000;
	random_changes();
}

static void while_code_changes()
{
	std::atomic<int> throws(0);
	std::vector<bool> live(SLOTS);
	std::vector<std::thread> threads(2);

	enable();
	for (int i = 0; i < SLOTS; i += 100)
		add_numbered(slot(i), i);
	for (std::thread &thread : threads)
		thread = std::thread([&] {
			for (; throws >= 0; throws++)
				EXPECT(passes_through(slot(100 * random_below(SLOTS / 100))));
		});
	for (int i = 0; i < 12000 || throws < 2000; i++) {
		jitreg_position positions[4];
		jitreg_code again = describe_function(slot(i % 60 * 100), "again", 1, positions);

		/* Other rules each time, which differ only behind the call. */
		again.step_count -= i / 60 % 3;
		change_at_random(live, 1, 2);
		check(jitreg_add(&again));
	}
	throws = INT32_MIN;
	for (std::thread &thread : threads)
		thread.join();
}

static long expect_callers(long x)
{
	void *pcs[16];

	EXPECT(backtrace(pcs, 16) > 3);

	size_t own = pcs[1] == slot(0) + AT_ADD ? 1 : 2; /* Sanitizers add a frame. */

	EXPECT(pcs[own] == slot(0) + AT_ADD && pcs[own + 2] == (void *)x);
	return 0;
}

static NOINLINE void backtrace_3()
{
	enable();
	EXPECT(add_numbered(slot(0), 0)(expect_callers, (long)__builtin_return_address(0)) == 0);
}

static long wait_for_ever(long)
{
	for (;;)
		pause();
}

static void cancellation()
{
	static bool was_cleaned_up;
	pthread_t thread;
	void *result;

	auto run = [](void *) -> void * {
		struct cleanup {
			~cleanup()
			{
				was_cleaned_up = true;
			}
		} local;

		return (void *)((function_t)slot(0))(wait_for_ever, 0);
	};

	enable();
	add_numbered(slot(0), 0);
	EXPECT(!pthread_create(&thread, nullptr, run, nullptr));
	EXPECT(!pthread_cancel(thread) && !pthread_join(thread, &result));
	EXPECT(result == PTHREAD_CANCELED && was_cleaned_up);
}

static jmp_buf end_of_stack;

static long unwind_by_force(long)
{
	static _Unwind_Exception exception;
	auto stop = [](int, _Unwind_Action actions, auto, _Unwind_Exception *, _Unwind_Context *,
		       void *) {
		if (destructions || actions & _UA_END_OF_STACK)
			longjmp(end_of_stack, 1);
		return _URC_NO_REASON;
	};

	return _Unwind_ForcedUnwind(&exception, stop, nullptr);
}

static NOINLINE void call_with_cleanup()
{
	counted local;

	add_numbered(slot(0), 0)(unwind_by_force, 0);
	EXPECT(false);
}

/* What cancellation does. glibc's always uses libgcc_s, which crashes beside LLVM's libunwind. */
static void forced_unwinding()
{
	enable();
	if (!setjmp(end_of_stack))
		call_with_cleanup();
	EXPECT(destructions == 1);
}

/* Catches everything, and goes on at the offset in the LSDA with 1000 as the callee's result. */
static _Unwind_Reason_Code personality(int, _Unwind_Action actions, uint64_t,
				       _Unwind_Exception *exception, _Unwind_Context *context)
{
	if (actions & _UA_SEARCH_PHASE)
		return _URC_HANDLER_FOUND;
	_Unwind_DeleteException(exception);
	_Unwind_SetGR(context, __builtin_eh_return_data_regno(0), 1000);
	_Unwind_SetIP(context, _Unwind_GetRegionStart(context) +
				       *(uint8_t *)_Unwind_GetLanguageSpecificData(context));
	return _URC_INSTALL_CONTEXT;
}

template <typename Number> static std::string bytes_of(Number number)
{
	return std::string((const char *)&number, sizeof number);
}

static std::string record(std::string body)
{
	body.resize((body.size() + 3) & ~3);
	return bytes_of<uint32_t>(body.size()) + body;
}

/* The rules are those at the call. */
static std::string eh_frame_with_handler(char *start, char *lsda)
{
	using namespace std::string_literals;
#if defined(__x86_64__)
	std::string column = "\x10", rules = "\x0c\x07\x20\x90\x01\x86\x02";
#elif defined(__riscv)
	std::string column = "\x01", rules = "\x0c\x02\x20\x81\x03\x88\x04";
#elif defined(__aarch64__)
	std::string column = "\x1e", rules = "\x0c\x1f\x20\x9e\x03\x9d\x04";
#endif
	std::string cie = record("\0\0\0\0\1zPLR\0\1\x78"s + column + "\x0b\0"s +
				 bytes_of(&personality) + "\0\0"s + rules);

	return cie + record(bytes_of<uint32_t>(cie.size() + 4) + bytes_of(start) +
			    bytes_of<uint64_t>(CODE_SIZE) + "\x08" + bytes_of(lsda));
}

static void handler_in_jit_code()
{
	std::string eh_frame = eh_frame_with_handler(slot(0), slot(0) + CODE_SIZE);
	jitreg_code code = {};

	enable();
	write_function(slot(0), 7);
	slot(0)[CODE_SIZE] = AT_ADD;
	code.start = slot(0);
	code.size = CODE_SIZE;
	code.object_size = CODE_SIZE + 1;
	code.name = "catcher";
	code.unwind = JITREG_UNWIND_EH_FRAME;
	code.eh_frame = eh_frame.data();
	code.eh_frame_size = eh_frame.size();
	check(jitreg_add(&code));
	EXPECT(((function_t)slot(0))(throw_it, 1) == 1007 && destructions == 1);

	write_function(slot(5), 7);
	slot(5)[CODE_SIZE] = AT_STORE;
	check(jitreg_move(slot(0), slot(5)));
	EXPECT(((function_t)slot(5))(throw_it, 1) == 1000);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern "C" void __register_frame(const void *);

/* Makes functions that catch, as one table. */
static void register_as_another_jit(std::initializer_list<size_t> numbers)
{
	static std::list<std::string> tables;
	bool is_llvm = dlsym(RTLD_DEFAULT, "__unw_add_dynamic_fde");
	std::string &table = *tables.emplace(tables.end());
	std::vector<size_t> fdes;

	for (size_t number : numbers) {
		std::string records = eh_frame_with_handler(slot(number), slot(number) + CODE_SIZE);

		write_function(slot(number), 7);
		slot(number)[CODE_SIZE] = AT_ADD;
		fdes.push_back(table.size() + 4 + (uint8_t)records[0]);
		table += records;
	}
	table += bytes_of<uint32_t>(0);
	for (size_t offset : is_llvm ? fdes : std::vector<size_t>{0})
		__register_frame(table.data() + offset);
}

static bool catches(size_t number)
{
	try {
		return ((function_t)slot(number))(throw_it, 1) == 1007;
	} catch (long) {
		return false;
	}
}

/* Each one's code lies between that of the other, on shared pages and on far ones. */
static void beside_another_jit()
{
	const size_t count = 600;

	enable();
	for (size_t step : {(size_t)SLOT_SIZE, (size_t)9000}) {
		size_t first = step == SLOT_SIZE ? 0 : count;

		spacing = step;
		for (size_t i = first; i < first + 2 * count; i += 2)
			add_numbered(slot(i), 0);
		register_as_another_jit({first + 1, first + 5});
		register_as_another_jit({first + 2 * count - 9});
		for (int round = 0; round < 2; round++) {
			EXPECT(catches(first + 1) && catches(first + 5));
			EXPECT(catches(first + 2 * count - 9));
			for (size_t i = first; i < first + 2 * count; i += 2)
				EXPECT(passes_through(slot(i)));
		}
	}
}

static void own_rules_before_ours()
{
	enable();
	register_as_another_jit({0, 1});
	for (int round = 0; round < 2; round++) {
		add_numbered(slot(1), 7);
		EXPECT(catches(0) && catches(1));
		check(jitreg_remove(slot(1)));
		EXPECT(catches(0) && catches(1));
	}
}

static void own_rules_after_ours()
{
	enable();
	EXPECT(passes_through((char *)add_numbered(slot(0), 7)));
	register_as_another_jit({0});
	EXPECT(catches(0));
	check(jitreg_remove(slot(0)));
	EXPECT(catches(0));
}

/* As a script's timeout does, while the script throws. */
static void jumps_out_of_the_search()
{
	static sigjmp_buf way_out;
	static volatile int jumps;
	const itimerval often = {{0, 200}, {0, 200}}, never = {};
	void *bases[3];
	size_t before = 0;

	enable();
	for (size_t i = 0; i < 1000; i++)
		add_numbered(slot(i), 0);
	EXPECT(_Unwind_Find_FDE(slot(0) + 1, bases));
	signal(SIGALRM, [](int) { siglongjmp(way_out, 1); });
	if (!sigsetjmp(way_out, 1))
		setitimer(ITIMER_REAL, &often, nullptr);
	for (size_t i = 0; jumps < 200; i++) {
		jumps += !i;
		_Unwind_Find_FDE(slot(i % 1000) + 1, bases);
	}
	signal(SIGALRM, SIG_IGN);
	setitimer(ITIMER_REAL, &never, nullptr);
	for (int round = 0; round < 50; round++) {
		check(jitreg_remove_range(arena, 1000 * spacing));
		for (size_t i = 0; i < 1000; i++)
			add_numbered(slot(i), 0);
		before = round == 2 ? mallinfo2().uordblks : before;
	}
	EXPECT(mallinfo2().uordblks < before + (1 << 20));
}

int main(int argc, char **argv)
{
	EXPECT(argc == 2);
	arena = map_code(SLOTS * 9000);
#define SCENARIO(function) (strcmp(argv[1], #function) ? 0 : (function(), 1))
	EXPECT(SCENARIO(as_the_environment_says) || SCENARIO(before_and_after_enabling) ||
	       SCENARIO(random_changes) || SCENARIO(sparse_random_changes) ||
	       SCENARIO(while_code_changes) || SCENARIO(backtrace_3) || SCENARIO(cancellation) ||
	       SCENARIO(handler_in_jit_code) || SCENARIO(not_enabled) ||
	       SCENARIO(in_forked_child) || SCENARIO(forced_unwinding) ||
	       SCENARIO(beside_another_jit) || SCENARIO(own_rules_before_ours) ||
	       SCENARIO(own_rules_after_ours) || SCENARIO(jumps_out_of_the_search));
	return 0;
}
