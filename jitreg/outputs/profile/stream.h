/* The profile's file, to which threads and signal handlers append without a lock.
 *
 * A record is in the file when its call returns, so the order of the file is the order of events,
 * and a crash loses nothing. A sample cannot afford a write(2), so the end of the file is kept
 * mapped; only what outruns that is written. After a failure nothing more is appended. */
#ifndef JITREG_OUTPUTS_PROFILE_STREAM_H
#define JITREG_OUTPUTS_PROFILE_STREAM_H

#include "jitreg/outputs/file.h"

/* It starts as zeros, with a new file. */
struct stream {
	struct output_file file;
	struct window *window;
	uint64_t size;	    /* With the records that are under way. */
	uint64_t good_size; /* After a failure: where that was. */
	int error;	    /* 0, or a negative errno value. */
};

/* Whole records. It comes after reader_enter() or under the registry's lock, and is
 * async-signal-safe but for errno. */
bool stream_append(struct stream *stream, const void *bytes, size_t size);

/* Maps more if little is left, and returns the stream's error. Needs the lock. */
int stream_look_ahead(struct stream *stream);

/* For when no append is under way. A forked child must not trim its parent's file. */
void stream_trim(struct stream *stream);
void stream_close(struct stream *stream);

#endif
