/* A perf map or a jitdump has one label for a piece of code. How it is spelled tells which runtime
 * wrote it, and so how that code is entered and left. Some runtimes also put its kind, its file
 * and its line in there. Any other label is just the name. */
#ifndef RUNTIMES_DIALECTS_LABELS_H
#define RUNTIMES_DIALECTS_LABELS_H

#include "runtimes/code.h"

struct label {
	char *text;
	uint64_t start, size; /* A range that is_code_range() accepts. */
	const void *bytes;    /* What the file has in the place of the machine code, or NULL. */
	bool has_padded_size; /* A perf map wrote the size as "0x" and 16 digits. */
};

/* The code borrows the label's text, which this changes. */
void describe_labelled_code(struct runtime_code *code, const struct label *label);

/* The dialects. Each gets code that has the label's range, name and bytes, and changes nothing if
 * it returns false. */
bool describe_v8_label(struct runtime_code *code, const struct label *label);
bool describe_dotnet_label(struct runtime_code *code, const struct label *label);

/* "FILE:LINE" becomes "FILE". False if the text does not end in the separator and a number. */
bool cut_number(char *text, char separator, uint32_t *number);

#endif
