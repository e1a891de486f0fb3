#include "tools/formats/image/images.h"

#include "tools/formats/image/list.h"
#include "tools/support/command.h"
#include "tools/support/file-kind.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

bool parse_pid(const char *operand, pid_t *pid)
{
	uint64_t number;

	if (operand[strspn(operand, "0123456789")] || !parse_number(operand, &number) ||
	    number > INT_MAX)
		return false;
	*pid = (pid_t)number;
	return true;
}

static bool init_process(struct images *images, pid_t pid)
{
	bool is_still = pause_begin(&images->pause, pid);

	images->space = allocate(1, sizeof *images->space);
	if (!address_space_init_process(images->space, pid))
		return false;
	images->name = images->space->name;
	if (!is_still) {
		failure("cannot pause process %d to read it: if a debugger has it, "
			"interrupt it there first",
			pid);
		return false;
	}
	return image_list_copy(images);
}

static bool init_symbol_file(struct images *images, int fd)
{
	struct image_copy file = {.size = lseek(fd, 0, SEEK_END)};

	/* libelf wants memory that it could write to. */
	file.bytes = mmap(NULL, file.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (file.bytes == MAP_FAILED) {
		failure("cannot read %s: %s", images->name, strerror(errno));
		return false;
	}
	ARRAY_PUSH(&images->copies, file);
	if (file.size >= sizeof(Elf64_Ehdr) && ((Elf64_Ehdr *)file.bytes)->e_phnum) {
		failure("%s is not a symbol file, but a program or a library; name its "
			"process or a core",
			images->name);
		return false;
	}
	return true;
}

bool images_init(struct images *images, const char *operand, const char *wanted)
{
	enum file_kind kind;
	pid_t pid;

	*images = (struct images){.name = operand};
	if (parse_pid(operand, &pid))
		return init_process(images, pid);

	int fd = open_input(operand, &kind);

	if (fd < 0)
		return false;
	if (kind == FILE_CORE) {
		images->space = allocate(1, sizeof *images->space);
		return address_space_init_core(images->space, operand, fd) &&
		       image_list_copy(images);
	}

	bool opened = kind == FILE_ELF ? init_symbol_file(images, fd)
				       : !wrong_kind_of_file(operand, kind, wanted);

	close(fd);
	return opened;
}

void images_resume(struct images *images)
{
	pause_end(&images->pause);
}

void images_deinit(struct images *images)
{
	images_resume(images);
	for (size_t i = 0; i < images->copies.count; i++) {
		if (images->space)
			free(images->copies.items[i].bytes);
		else
			munmap(images->copies.items[i].bytes, images->copies.items[i].size);
	}
	free(images->copies.items);
	if (images->space)
		address_space_deinit(images->space);
	free(images->space);
}

void images_report(struct images *images, size_t index, const struct problem *problem)
{
	images->damaged = true;
	if (images->space)
		failure("%s: the image at %#" PRIx64 " %s", images->name,
			images->copies.items[index].address, problem->text);
	else
		failure("%s %s", images->name, problem->text);
}

bool images_read(struct images *images, size_t index, struct image_reader *image)
{
	const struct image_copy *copy = &images->copies.items[index];
	struct problem problem;

	if (image_reader_init(image, copy->bytes, copy->size, &problem) == 0)
		return true;
	images_report(images, index, &problem);
	image_reader_deinit(image);
	return false;
}
