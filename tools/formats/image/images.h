/* The images that an operand of the command stands for: those that libjitreg has registered in a
 * process or a core, or one symbol file. reader.h reads each. */
#ifndef TOOLS_FORMATS_IMAGE_IMAGES_H
#define TOOLS_FORMATS_IMAGE_IMAGES_H

#include "tools/formats/image/reader.h"
#include "tools/target/address-space.h"
#include "tools/target/pause.h"

struct image_copy {
	uint64_t address; /* Where the process has it; 0 for a symbol file. */
	void *bytes;
	size_t size;
};

struct images {
	const char *name;		 /* For messages. */
	struct address_space *space;	 /* NULL for a symbol file. */
	ARRAY(struct image_copy) copies; /* In the order of the list. */
	bool damaged;			 /* Something is left out, and a message has said so. */
	struct pause pause;
};

/* Whether an operand names a process. A file whose name is a number is written "./123". */
bool parse_pid(const char *operand, pid_t *pid);

/* Returns false after a message. Call deinit either way. wanted says what the command takes, for
 * a file of the wrong kind: "a core or a symbol file".
 *
 * A process is paused until images_resume() or deinit, so that its code can be read to match. Let
 * it go before printing: a pager could keep it waiting. */
bool images_init(struct images *images, const char *operand, const char *wanted);
void images_resume(struct images *images);
void images_deinit(struct images *images);

/* image_reader_init() for one of the copies. On false there is nothing to deinit: the image is
 * damaged, and that has been reported. */
bool images_read(struct images *images, size_t index, struct image_reader *image);

/* Reports a problem with an image, and sets damaged. */
void images_report(struct images *images, size_t index, const struct problem *problem);

#endif
