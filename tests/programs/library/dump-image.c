/* Registers unwind information from files, and writes the images out for other tools to read.
 *
 *	dump-image [trailer|eh_frame FILE START SIZE EH_FRAME_ADDRESS | move FROM TO - -]...
 *
 * The images become image0, image1 and so on. */
#include "jit-list.h"
#include "jit.h"

static uintptr_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

static void add(char **fields)
{
	static char bytes[1 << 22];
	FILE *file = fopen(fields[1], "rb");
	size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
	struct jitreg_code code = {
		.start = (void *)number(fields[2]),
		.size = number(fields[3]),
		.name = fields[1],
		.eh_frame_address = number(fields[4]),
	};

	if (!file || fclose(file))
		abort();
	if (!strcmp(fields[0], "trailer")) {
		code.unwind = JITREG_UNWIND_TRAILER;
		code.bytes = bytes;
		code.object_size = size;
	} else {
		code.unwind = JITREG_UNWIND_EH_FRAME;
		code.object_size = 2 * code.size;
		code.eh_frame = bytes;
		code.eh_frame_size = size;
	}
	check(jitreg_add(&code));
}

int main(int argc, char **argv)
{
	int count = 0;

	for (int i = 1; i + 4 < argc; i += 5) {
		if (!strcmp(argv[i], "move"))
			check(jitreg_move((void *)number(argv[i + 1]),
					  (void *)number(argv[i + 2])));
		else
			add(argv + i);
	}
	for (const struct listed_object *entry = debuggers_list.first; entry; entry = entry->next) {
		char name[32];

		snprintf(name, sizeof name, "image%d", count++);

		FILE *file = fopen(name, "wb");

		if (!file || !fwrite(entry->elf, entry->size, 1, file) || fclose(file))
			abort();
	}
	return 0;
}
