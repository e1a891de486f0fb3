/* The threads of this process, as /proc lists them. */
#ifndef JITREG_OUTPUTS_PROFILE_THREADS_H
#define JITREG_OUTPUTS_PROFILE_THREADS_H

#include "dwarfgen/base/writer.h"
#include "jitreg/outputs/file.h"

struct thread_folder {
	struct held_file held;
};

int thread_folder_open(struct thread_folder *folder, struct problem *problem);
void thread_folder_close(struct thread_folder *folder);

/* Much cheaper than a list. 0 if it is not known. */
size_t thread_folder_count(const struct thread_folder *folder);

/* Appends an int for each thread, in order of id. */
int thread_folder_list(const struct thread_folder *folder, struct writer *ids,
		       struct problem *problem);

/* Whether all threads but the caller have ended. */
bool thread_folder_has_only_caller(const struct thread_folder *folder);

#endif
