#include "tools/native/untrusted-lines.h"

#include "runtimes/support/parse.h"
#include "tools/native/source-lines.h"
#include "tools/target/elf-facts.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ANSWER_SIZE = 1 << 20, CPU_SECONDS = 2 };

/* Each call is its line and column, whether it is inlined, its name and its file. */
static bool write_call(uint8_t **at, const uint8_t *end, const struct runtime_call *call)
{
	const char *name = call->name ?: "", *file = call->file ?: "";
	uint32_t numbers[] = {call->line, call->column, call->is_inlined};

	if (sizeof numbers + strlen(name) + strlen(file) + 2 > (size_t)(end - *at))
		return false;
	*at = mempcpy(*at, numbers, sizeof numbers);
	*at = mempcpy(*at, name, strlen(name) + 1);
	*at = mempcpy(*at, file, strlen(file) + 1);
	return true;
}

static _Noreturn void answer(Elf *elf, uint64_t address, uint8_t *room)
{
	struct intern_table texts = {0};
	struct runtime_calls calls = {.texts = &texts};
	uint8_t *at = room;

	/* It ends quietly: with no message, no handler and no core. */
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	prctl(PR_SET_DUMPABLE, 0L);
	setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS});
	source_lines_find(source_lines_create(elf), address, &calls);
	for (size_t i = 0; i < calls.list.count; i++)
		if (!write_call(&at, room + ANSWER_SIZE, &calls.list.items[i]))
			_exit(EXIT_FAILURE);
	_exit(EXIT_SUCCESS);
}

static const char *read_text(struct reader *in, struct intern_table *texts)
{
	const char *text = take_string(in);

	return text && *text ? intern_string(texts, text) : NULL;
}

static void read_calls(struct reader in, struct runtime_calls *calls)
{
	struct runtime_call call = {0};

	do {
		call.line = reader_u32(&in);
		call.column = reader_u32(&in);
		call.is_inlined = reader_u32(&in);
		call.name = read_text(&in, calls->texts);
		call.file = read_text(&in, calls->texts);
		ARRAY_PUSH(&calls->list, call);
	} while (call.is_inlined);
}

static bool has_answered(pid_t child)
{
	int status;

	while (waitpid(child, &status, 0) < 0)
		if (errno != EINTR)
			return false;
	return status == 0;
}

bool untrusted_lines_find(Elf *elf, uint64_t address, struct runtime_calls *calls)
{
	uint8_t *room = elf_section_named(elf, ".debug_info")
				? mmap(NULL, ANSWER_SIZE, PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0)
				: MAP_FAILED;
	pid_t child = room == MAP_FAILED ? -1 : fork();

	if (!child)
		answer(elf, address, room);

	bool has_calls = child > 0 && has_answered(child);

	if (has_calls)
		read_calls(reader_over(room, ANSWER_SIZE), calls);
	if (room != MAP_FAILED)
		munmap(room, ANSWER_SIZE);
	return has_calls;
}
