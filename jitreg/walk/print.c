/* jitreg_print_backtrace(). */
#include "dwarfgen/base/utf8.h"
#include "jitreg/walk/calls.h"
#include "jitreg/walk/object-calls.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

struct printer {
	int fd, error;
	size_t size;
	char bytes[256];
};

/* write() is a point of cancellation, and a crash report must not end its thread. */
static void flush(struct printer *out)
{
	for (size_t done = 0; done < out->size && !out->error;) {
		long written = syscall(SYS_write, out->fd, out->bytes + done, out->size - done);

		if (written > 0)
			done += (size_t)written;
		else if (!written || errno != EINTR)
			out->error = written ? errno : EIO;
	}
	out->size = 0;
}

static void put_byte(struct printer *out, char byte)
{
	if (out->size == sizeof out->bytes)
		flush(out);
	out->bytes[out->size++] = byte;
}

static void put(struct printer *out, const char *text)
{
	while (*text)
		put_byte(out, *text++);
}

static void put_number(struct printer *out, uint64_t number, unsigned base)
{
	char digits[24];
	char *first = digits + sizeof digits;

	*--first = '\0';
	do
		*--first = "0123456789abcdef"[number % base];
	while (number /= base);
	put(out, first);
}

/* A name can neither start a line nor command a terminal. */
static void put_name(struct printer *out, const char *text)
{
	for (const uint8_t *at = (const uint8_t *)text; *at;) {
		uint32_t character;
		size_t size = decode_utf8((const char *)at, SIZE_MAX, &character);

		if (!size || !is_printable(character)) {
			put(out, *at < 0x10 ? "\\x0" : "\\x");
			put_number(out, *at++, 16);
			continue;
		}
		for (; size; size--)
			put_byte(out, (char)*at++);
	}
}

static void begin_line(struct printer *out, int number)
{
	put(out, "#");
	put_number(out, (uint64_t)number, 10);
	put(out, number < 10 ? "  " : " ");
}

static void put_call(struct printer *out, const struct jitreg_call *call)
{
	put_name(out, call->name ? call->name : "??");
	if (call->file) {
		put(out, " at ");
		put_name(out, call->file);
	}
	if (call->file && call->line) {
		put(out, ":");
		put_number(out, call->line, 10);
	}
}

static void put_address(struct printer *out, const struct jitreg_frame *frame)
{
	if (frame->type == JITREG_FRAME_SIGNAL) {
		put(out, "<signal handler called>");
	} else if (frame->library) {
		put_name(out, frame->library);
		put(out, "+0x");
		put_number(out, frame->library_offset, 16);
	} else {
		put(out, "0x");
		put_number(out, (uintptr_t)frame->pc, 16);
	}
}

OUT_OF_LINE static bool put_foreign_name(struct printer *out, const struct jitreg_frame *frame)
{
	struct jitreg_call call;
	char name[256];

	if (!frame_is_registered(frame) ||
	    !foreign_call_at((uintptr_t)frame->instruction, &call, name, sizeof name))
		return false;
	put_name(out, call.name);
	put(out, call.is_cut ? "..." : "");
	return true;
}

static __attribute__((noinline)) void put_frame(struct printer *out, struct walk *walk, int number)
{
	struct pin pin;
	struct jitreg_call call;
	struct calls calls;

	pin_begin(&pin);
	calls_of_frame(&calls, walk, &pin);
	begin_line(out, number);
	if (!calls.has_next && !put_foreign_name(out, &walk->frame))
		put_address(out, &walk->frame);
	while (calls_next_in_walk(&calls, walk, &call)) {
		put_call(out, &call);
		if (!calls.has_next)
			break;
		put(out, " [inlined]\n");
		begin_line(out, number);
	}
	pin_end(&pin);
	if (walk->end > JITREG_WALK_OUTERMOST) {
		put(out, " [no caller: ");
		put(out, jitreg_walk_end_text(walk->end));
		put(out, "]");
	}
	put(out, "\n");
	flush(out);
}

__attribute__((noinline)) int jitreg_print_backtrace(int fd, const void *ucontext)
{
	struct printer out = {.fd = fd};
	struct jitreg_walk iterator;
	struct walk *walk = walk_of(&iterator);
	int saved = errno;
	int count = 0;

	walk_begin(walk, ucontext);
	if (!ucontext)
		walk_step(walk);
	while (!walk->end && !out.error) {
		walk_step(walk);
		put_frame(&out, walk, count++);
	}
	errno = saved;
	return out.error ? -out.error : count;
}
