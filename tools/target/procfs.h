/* What /proc says about a process or a thread. Each result is to free(), or NULL if it is not
 * there. */
#ifndef TOOLS_TARGET_PROCFS_H
#define TOOLS_TARGET_PROCFS_H

#include <sys/types.h>

/* The fields of "stat" that follow the name, which may hold anything. The state is the first. */
char *proc_stat_fields(pid_t id);

/* What follows the label, such as "NSpid:", in its line of "status". */
char *proc_status_field(pid_t id, const char *label);

/* The target of a link, such as "cwd" or "fd/3". */
char *proc_link(pid_t id, const char *name);

#endif
