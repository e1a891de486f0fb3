/* What a process or a core adds to the files that its runtime wrote. */
#ifndef TOOLS_COMMANDS_CONVERT_PROCESS_CODE_H
#define TOOLS_COMMANDS_CONVERT_PROCESS_CODE_H

#include "tools/commands/convert/join.h"
#include "tools/target/address-space.h"

/* False if the file tells of generated code, but the process has no place for any of it. */
bool process_has_code_of(const struct address_space *space, const struct code_history *history);

/* Adds V8's builtins from the symbols of node's own file, if it has them. */
void process_read_builtins(const struct address_space *space, struct code_join *join);

/* Notes each place where the process has mapped V8's builtins again. */
void process_find_builtins(const struct address_space *space, struct code_join *join);

/* Leaves NULL for what is no code in the process, and reads the bytes that no file has. */
void process_complete_code(const struct address_space *space, struct code_join *join);

#endif
