#include "tools/support/progress.h"

#include "dwarfgen/base/basics.h"
#include "dwarfgen/base/clock.h"
#include "tools/support/text.h"

#include <time.h>
#include <unistd.h>

enum { FIRST_AFTER_MS = 500, THEN_EVERY_MS = 100 };
enum { MAX_SUBJECT = 48 }; /* A line that wraps cannot be cleared. */

#define CLEAR_LINE "\r\033[K"

static struct {
	bool started, on_terminal, shown;
	uint64_t next_ms;
} state;

static uint64_t now_ms(void)
{
	return read_clock(CLOCK_MONOTONIC_COARSE) / MILLISECOND;
}

void progress(const char *verb, const char *subject, uint64_t done, uint64_t total)
{
	if (!state.started) {
		state.started = true;
		state.on_terminal = isatty(STDERR_FILENO);
		state.next_ms = now_ms() + FIRST_AFTER_MS;
	}
	if (!state.on_terminal || now_ms() < state.next_ms)
		return;
	state.next_ms = now_ms() + THEN_EVERY_MS;
	state.shown = true;

	size_t size = strlen(subject);

	fprintf(stderr, CLEAR_LINE "%s %s", verb, size > MAX_SUBJECT ? "..." : "");
	print_text(stderr, subject + size - min_u64(size, MAX_SUBJECT));
	fprintf(stderr, ": %d%%", done < total ? (int)(100.0 * (double)done / (double)total) : 100);
	fflush(stderr);
}

void progress_clear(void)
{
	if (!state.shown)
		return;
	state.shown = false;
	fputs(CLEAR_LINE, stderr);
	fflush(stderr);
}
