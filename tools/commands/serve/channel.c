#include "tools/commands/serve/channel.h"

#include "runtimes/support/allocate.h"
#include "tools/support/command.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

int request_number(struct request *request, size_t index, uint64_t *value)
{
	if (index < request->count && parse_number(request->words[index], value))
		return 0;
	return refuse(&request->problem, EINVAL, "needs a number as its argument %zu", index + 1);
}

char *request_text(const struct request *request, size_t index)
{
	const char *digits = index < request->count ? request->words[index] : "";
	char *text = allocate(strlen(digits) / 2 + 1, 1), *to = text;

	for (; isxdigit((uint8_t)digits[0]) && isxdigit((uint8_t)digits[1]); digits += 2)
		*to++ = (char)strtol((char[]){digits[0], digits[1], 0}, NULL, 16);
	if (*text)
		return text;
	free(text);
	return NULL;
}

static bool ask_debugger(struct memory *memory, uint64_t address, void *to, size_t size)
{
	(void)memory;
	printf("read %#" PRIx64 " %zu\n", address, size);
	fflush(stdout);
	return getchar() == '+' && fread(to, 1, size, stdin) == size;
}

struct memory *debuggers_memory(void)
{
	static struct memory memory = {.read = ask_debugger};

	return &memory;
}

void send_part(const void *bytes, size_t size, const char *format, ...)
{
	va_list arguments;

	printf("part %zu ", size);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fwrite(bytes, 1, size, stdout);
}
