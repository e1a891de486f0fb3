/* What /proc says about a process or a thread. Each result is to free(), or NULL if it is not
 * there. */
#ifndef TOOLS_TARGET_PROCFS_H
#define TOOLS_TARGET_PROCFS_H

#include <dirent.h>
#include <sys/types.h>

/* The fields of "stat" that follow the name, which may hold anything. The state is the first. */
char *proc_stat_fields(pid_t id);

/* What follows the label, such as "NSpid:", in its line of "status". */
char *proc_status_field(pid_t id, const char *label);

/* The last number in such a line, or 0. */
pid_t proc_status_id(pid_t id, const char *label);

/* In the flags of "stat" and of a core: the process has forked, and run no other program. */
enum { PROC_FORKED_WITHOUT_EXEC = 0x40 };

/* The target of a link, such as "cwd" or "fd/3". */
char *proc_link(pid_t id, const char *name);

/* A thread's name. */
char *proc_thread_name(pid_t id);

/* Opens the list of a process's threads, for closedir(). */
DIR *proc_open_threads(pid_t pid);
/* The next id in that list, or 0 at its end. */
pid_t proc_next_thread(DIR *threads);

/* A thread of the process that has not ended, or else pid. */
pid_t proc_live_thread(pid_t pid);

#endif
