/* The symbol file through which a debugger shows the frames of a runtime. */
#ifndef TOOLS_COMMANDS_STACK_FRAME_SYMBOLS_H
#define TOOLS_COMMANDS_STACK_FRAME_SYMBOLS_H

#include "tools/commands/serve/channel.h"
#include "tools/commands/stack/snapshot.h"

/* Serves the request `symbols`, which docs/serve.md describes. */
int send_frame_symbols(struct request *request, struct snapshot *snapshot);

#endif
