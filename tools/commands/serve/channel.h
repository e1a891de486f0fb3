/* The pipes between a plugin and `jitreg serve`. docs/serve.md has the protocol.
 *
 * A request is a line of words. While it is being served, the command may ask the debugger for
 * memory, and send any number of parts: a line of words, and bytes. */
#ifndef TOOLS_COMMANDS_SERVE_CHANNEL_H
#define TOOLS_COMMANDS_SERVE_CHANNEL_H

#include "dwarfgen/base/memory.h"
#include "dwarfgen/base/problem.h"

struct request {
	struct memory *memory; /* The debugger's target. */
	char **words;	       /* After the request's name. */
	size_t count;
	struct problem problem; /* For a handler that fails. */
};

/* One for each request, in serve.c's table. They return 0, or a negative value. */
int serve_split(struct request *request);
int serve_summarize(struct request *request);

/* Fails as a handler does, if the word is missing or is no number. */
int request_number(struct request *request, size_t index, uint64_t *value);

/* A text is sent in hexadecimal, as it may hold spaces. To free(). NULL for "-" or no word. */
char *request_text(const struct request *request, size_t index);

struct memory *debuggers_memory(void);

/* The format makes the part's words. */
__attribute__((format(printf, 3, 4))) void send_part(const void *bytes, size_t size,
						     const char *format, ...);

#endif
