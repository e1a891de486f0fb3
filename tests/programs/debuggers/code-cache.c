/* A JIT with a code cache that reuses memory, for random debugging sessions.
 *
 *   code-cache SEED [WORD...]
 *
 * In each round `outer` calls `hot`, which calls runtime(). That replaces some other functions, and
 * so may background threads. All results are checked, and a wrong one ends the program with 42.
 *
 *   first-fit   instead of size classes      threads    two background compilers
 *   wait        for an attach                batch      registers the first functions in one call
 *   recompile   hot, between rounds          overlap    the new hot comes before the old one goes
 *   move        hot or outer, while live     patch      hot, while live
 *   mid-line    hot's call returns to the middle of its line
 *   askew       the line after that call is said to start inside an instruction */
#include "jit.h"
#include "stop-clock.h"

#include <pthread.h>
#include <unistd.h>

enum { FUNCTIONS = 600, THREADS = 3, ARENA_SIZE = 64 << 20, GRAIN = 8, CLASSES = 32, WRONG = 42 };

struct function {
	char *code;
	size_t size;
	int addend;
};

static struct {
	pthread_mutex_t lock;
	char *arena;
	size_t top;
	struct function free[4 * FUNCTIONS];
	size_t free_count;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

static char **words;
static struct function others[FUNCTIONS], outer, hot, neighbour;
static _Thread_local uint64_t seed;
static int next_number;
volatile long round_number, is_done;
char *volatile hot_code;

static uint32_t draw(uint32_t limit)
{
	seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint32_t)((seed >> 32) * limit >> 32);
}

static int has(const char *word)
{
	for (char **at = words; *at; at++)
		if (!strcmp(*at, word))
			return 1;
	return 0;
}

/* First fit takes the lowest block that is large enough, and a size class the latest of its size.
 */
static void allocate(struct function *function)
{
	size_t size = (CODE_SIZE / GRAIN + 1 + draw(CLASSES)) * GRAIN;
	struct function *best = NULL;

	pthread_mutex_lock(&cache.lock);
	if (!cache.arena)
		cache.arena = map_code(ARENA_SIZE);
	for (struct function *block = cache.free; block < cache.free + cache.free_count; block++)
		if (has("first-fit") ? block->size >= size && (!best || block->code < best->code)
				     : block->size == size)
			best = block;
	*function = (struct function){cache.arena + cache.top, size, function->addend};
	if (best) {
		best->size -= size;
		function->code = best->code + best->size;
		if (!best->size)
			*best = cache.free[--cache.free_count];
	} else if ((cache.top += size) > ARENA_SIZE) {
		abort();
	}
	pthread_mutex_unlock(&cache.lock);
}

static void release(struct function block)
{
	memset(block.code, 0xff, block.size); /* No instruction. */
	pthread_mutex_lock(&cache.lock);
	for (size_t i = cache.free_count; has("first-fit") && i--;) {
		struct function *other = &cache.free[i];

		if (other->code + other->size != block.code &&
		    block.code + block.size != other->code)
			continue;
		block.code = other->code < block.code ? other->code : block.code;
		block.size += other->size;
		*other = cache.free[--cache.free_count];
	}
	if (cache.free_count < COUNT(cache.free))
		cache.free[cache.free_count++] = block;
	pthread_mutex_unlock(&cache.lock);
}

struct description {
	struct jitreg_position positions[4];
	char name[16];
};

static struct jitreg_code generate(struct function *function, struct description *description)
{
	int number = __atomic_add_fetch(&next_number, 1, __ATOMIC_RELAXED);

	function->addend = number % 4096;
	allocate(function);
	write_function(function->code, function->addend);
	snprintf(description->name, sizeof description->name, "fn%d", number);
	return describe_function(function->code, description->name, 10 * number,
				 description->positions);
}

static void compile(struct function *function, const char *name, uint32_t line)
{
	static const struct jitreg_location slot = {AT_CALL, AT_LEAVE, JITREG_PLACE_FRAME, 0,
						    X_SLOT};
	static const struct jitreg_variable x = {"x", JITREG_TYPE_INT64, 0, 0, &slot, 1};
	struct description description;
	struct jitreg_code code = generate(function, &description);

	if (name) {
		code = describe_function(function->code, name, line, description.positions);
		code.file = "hot.js";
		code.variables = &x;
		code.variable_count = 1;
		description.positions[2].offset =
			has("mid-line") ? AT_STORE : AT_ADD + has("askew");
	}
	check(jitreg_add(&code));
}

static void drop(struct function function)
{
	check(jitreg_remove(function.code));
	release(function);
}

static void expect(long result, long right)
{
	if (result != right)
		_exit(WRONG);
}

static void replace_one(long thread)
{
	struct function *function = &others[draw(FUNCTIONS / THREADS) * THREADS + thread];

	drop(*function);
	compile(function, NULL, 0);
	expect(((function_t)function->code)(labs, 1), 1 + function->addend);
}

static void *compile_in_background(void *thread)
{
	for (seed = (uint64_t)thread * 1000 + strtoul(words[0], NULL, 10);
	     !__atomic_load_n(&is_done, __ATOMIC_RELAXED); usleep(2000))
		replace_one((long)thread);
	return NULL;
}

/* As a collector does, it finds the return address on the stack once the code has moved. */
__attribute__((no_sanitize("address"))) static void move(struct function *function, char **stack)
{
	struct function old = *function;

	allocate(function);
	check(jitreg_will_move(old.code));
	memcpy(function->code, old.code, CODE_SIZE);
	__builtin___clear_cache(function->code, function->code + CODE_SIZE);
	check(jitreg_move(old.code, function->code));
	while (*stack != old.code + AT_ADD)
		stack++;
	*stack = function->code + AT_ADD;
	release(old);
	hot_code = hot.code;
}

static NOINLINE void change_code(char **stack)
{
	for (uint32_t left = draw(4); left--;)
		replace_one(0);
	if (has("move") && draw(3))
		move(draw(3) ? &hot : &outer, stack);
	if (has("patch") && draw(2)) {
		check(jitreg_will_patch(hot.code, CODE_SIZE));
		write_function(hot.code, hot.addend = (int)draw(4096));
		check(jitreg_patched(hot.code, CODE_SIZE));
	}
	replace_one(0);
}

static NOINLINE UNINSTRUMENTED long runtime(long unused)
{
	change_code(__builtin_frame_address(0));
	return unused & 0;
}

static void recompile_hot(void)
{
	struct function old = hot;

	if (!has("overlap")) {
		drop(old);
		replace_one(0);
		expect(((function_t)neighbour.code)(labs, 1), 1 + neighbour.addend);
	}
	compile(&hot, "hot", 10);
	if (has("overlap"))
		drop(old);
	hot_code = hot.code;
}

static void fill_cache(void)
{
	static struct description descriptions[FUNCTIONS];
	static struct jitreg_code codes[FUNCTIONS];

	for (size_t i = 0; i < FUNCTIONS; i++) {
		if (i == FUNCTIONS / 2) {
			compile(&hot, "hot", 10);
			compile(&neighbour, "neighbour", 50);
			compile(&outer, "outer", 100);
		}
		codes[i] = generate(&others[i], &descriptions[i]);
		if (!has("batch"))
			check(jitreg_add(&codes[i]));
	}
	check(jitreg_add_many(codes, has("batch") ? FUNCTIONS : 0));
	hot_code = hot.code;
}

int main(int count, char **arguments)
{
	pthread_t threads[THREADS] = {0};

	words = arguments + 1;
	seed = count > 1 ? strtoul(words[0], NULL, 10) : 0;
	fill_cache();
	for (long i = 1; i < THREADS && has("threads"); i++)
		pthread_create(&threads[i], NULL, compile_in_background, (void *)i);
	if (has("wait")) {
		invite_a_debugger();
		getchar();
	}
	for (; !is_done && round_number < 20000; round_number++) {
		/* outer hands its second argument on as the first, and so hot calls runtime(). */
		long result = ((function_t)outer.code)((callee_t)hot.code, (long)runtime);

		expect(result, outer.addend + hot.addend);
		if (has("recompile") && draw(2))
			recompile_hot();
	}
	__atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
	for (long i = 1; i < THREADS && has("threads"); i++)
		pthread_join(threads[i], NULL);
	return 0;
}
