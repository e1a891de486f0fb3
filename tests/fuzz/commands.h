/* Runs the command's own code on an input, so that a target covers all that a file can reach. */
#ifndef TESTS_FUZZ_COMMANDS_H
#define TESTS_FUZZ_COMMANDS_H

#include "tests/fuzz/fuzz.h"
#include "tools/support/command.h"

/* Puts the input in a file, and returns its path. The next call reuses the file. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* The arguments end with NULL. Returns the verdict. */
__attribute__((sentinel)) const char *fuzz_command(const struct command *command, ...);

/* Reports in one of the formats. The size picks it, so that an input always gets the same. */
const char *fuzz_report(const char *path, size_t size);

/* Makes a symbol file, which must then read back without a complaint. */
const char *fuzz_convert(const char *path);

#endif
