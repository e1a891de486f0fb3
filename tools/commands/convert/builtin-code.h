/* What V8's files leave out about its builtins, without which a debugger cannot get past them. */
#ifndef TOOLS_COMMANDS_CONVERT_BUILTIN_CODE_H
#define TOOLS_COMMANDS_CONVERT_BUILTIN_CODE_H

#include "tools/commands/convert/join.h"
#include "tools/target/address-space.h"

/* Adds that to a collected join. space may be NULL. */
void complete_builtins(struct code_join *join, const struct address_space *space);

#endif
