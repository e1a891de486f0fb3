/* An output file that is written through memory, so what is stored outlives a SIGKILL and costs no
 * write(2). Zeros follow what has been written, until mapped_file_trim(). */
#ifndef JITREG_OUTPUTS_MAPPED_FILE_H
#define JITREG_OUTPUTS_MAPPED_FILE_H

#include "jitreg/outputs/file.h"

struct mapped_file {
	struct output_file file;
	uint8_t *window; /* NULL at first. */
	uint64_t window_start, window_end;
	uint64_t size, reserved; /* Of what is written, and of the file. */
};

/* Zeroed room at the end, or NULL with a negative errno value. The caller adds to file->size. */
uint8_t *mapped_file_room(struct mapped_file *file, size_t size, int *result);

/* Writing may go on after this. */
void mapped_file_trim(struct mapped_file *file);

/* Leaves the contents as they are. */
void mapped_file_close(struct mapped_file *file);

#endif
