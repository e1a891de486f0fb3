/* The requests of jitreg serve that walk stacks. docs/serve.md describes them. */
#ifndef TOOLS_COMMANDS_STACK_REQUESTS_H
#define TOOLS_COMMANDS_STACK_REQUESTS_H

#include "tools/commands/serve/channel.h"

int serve_target(struct request *request);
int serve_stopped(struct request *request);
int serve_logs(struct request *request);
int serve_walk(struct request *request);
int serve_script(struct request *request);
int serve_symbols(struct request *request);
int serve_stacks(struct request *request);

#endif
