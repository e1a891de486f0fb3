/* Checks one function's unwind information against its machine code, wherever both come from.
 *
 * It reports only what inference has proved, so code that it cannot follow never differs. */
#ifndef TOOLS_COMMANDS_CHECK_FUNCTION_H
#define TOOLS_COMMANDS_CHECK_FUNCTION_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/cfi/read.h"

struct checked_function {
	const struct architecture *target;
	const char *name;
	uint64_t start;
	uint32_t size;
	const uint8_t *bytes;	    /* NULL if they could not be read. */
	const struct cfi_fde *fdes; /* In order of address, none before start. */
	size_t fde_count;
};

enum check_result {
	CHECK_AGREES,
	CHECK_DIFFERS,
	CHECK_NO_EPILOGUE, /* Right but for epilogues, which the rules do not describe at all. */
	CHECK_NO_INFORMATION,
	CHECK_UNPROVED,
	CHECK_FAILED, /* After a message. */
	CHECK_RESULT_COUNT
};

/* Prints the first difference, if there is one. */
enum check_result check_function(const struct checked_function *function);

#endif
