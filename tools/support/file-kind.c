#include "tools/support/file-kind.h"

#include "dwarfgen/base/basics.h"
#include "runtimes/dialects/files.h"
#include "runtimes/support/parse.h"
#include "tools/support/command.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 4096 };

static const struct {
	const char *name, *magic, *advice;
} kinds[] = {
	[FILE_BINARY] = {"a binary file of an unknown kind", NULL, NULL},
	[FILE_EMPTY] = {"an empty file", NULL, NULL},
	[FILE_TEXT] = {"a text file", NULL, NULL},
	[FILE_SCRIPT] = {"a script", "#!", NULL},
	[FILE_JSON] = {"a JSON file", NULL, NULL},
	[FILE_ELF] = {"an ELF file", ELFMAG, NULL},
	[FILE_CORE] = {"a core file", NULL, "jitreg inspect reads it"},
	[FILE_JITDUMP] = {"a jitdump", "DTiJ", "jitreg convert makes a symbol file of it"},
	[FILE_PERF_MAP] = {"a perf map", NULL, "jitreg convert makes a symbol file of it"},
	[FILE_LOG] = {log_names, NULL, "jitreg report and jitreg convert read it"},
	[FILE_PERF_DATA] = {"a perf.data file", "PERFILE2", "jitreg report reads it"},
	[FILE_PROFILE] = {"a jitreg profile", "JITRPROF", "jitreg report reads it"},
	[FILE_GZIP] = {"a gzip file", "\x1f\x8b", "unpack it with gunzip"},
	[FILE_XZ] = {"an xz file", "\3757zXZ", "unpack it with unxz"},
	[FILE_ZSTD] = {"a zstd file", "\x28\xb5\x2f\xfd", "unpack it with unzstd"},
	[FILE_LZ4] = {"an lz4 file", "\x04\x22\x4d\x18", "unpack it with unlz4"},
	[FILE_BZIP2] = {"a bzip2 file", "BZh", "unpack it with bunzip2"},
	[FILE_ZIP] = {"a zip archive", "PK\3\4", "unpack it with unzip"},
};

static char *skip_blank_start(char *text)
{
	text += byte_order_mark_size(text);
	return text + strspn(text, " \t\r\n");
}

static enum file_kind text_kind(char *text)
{
	uint64_t start, size;

	text = skip_blank_start(text);
	if (log_format_of(text))
		return FILE_LOG;

	char *rest = text;

	if (take_hex_field(&rest, &start) && take_hex_field(&rest, &size) &&
	    isblank((unsigned char)rest[-1]))
		return FILE_PERF_MAP;
	if (!*text)
		return FILE_EMPTY;
	return *text == '{' || *text == '[' ? FILE_JSON : FILE_TEXT;
}

enum file_kind file_kind(int fd)
{
	union {
		char text[HEAD_SIZE + 1];
		Elf64_Ehdr elf;
	} head = {{0}};
	ssize_t size = pread(fd, head.text, HEAD_SIZE, 0);

	if (size <= 0)
		return FILE_EMPTY;
	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
		if (kinds[kind].magic && after_prefix(head.text, kinds[kind].magic))
			return kind == FILE_ELF && head.elf.e_type == ET_CORE ? FILE_CORE : kind;

	enum file_kind kind = text_kind(head.text);

	if (kind == FILE_LOG || kind == FILE_PERF_MAP)
		return kind;
	return strlen(head.text) < (size_t)size ? FILE_BINARY : kind;
}

const struct log_format *file_log_format(int fd)
{
	char head[HEAD_SIZE + 1] = "";

	return pread(fd, head, HEAD_SIZE, 0) > 0 ? log_format_of(skip_blank_start(head)) : NULL;
}

const char *file_kind_name(enum file_kind kind)
{
	return kinds[kind].name;
}

/* Returns why it cannot, or NULL. */
static const char *read_kind(int fd, enum file_kind *kind)
{
	char first_byte;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file";
	if (pread(fd, &first_byte, 1, 0) < 0)
		return strerror(errno);
	*kind = file_kind(fd);
	return NULL;
}

int open_input(const char *path, enum file_kind *kind)
{
	/* Without O_NONBLOCK, opening a named pipe waits for its writer. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *reason = read_kind(fd, kind);

	if (!reason)
		return fd;
	failure("cannot read %s: %s", path, reason);
	if (fd >= 0)
		close(fd);
	return -1;
}

int wrong_kind_of_file(const char *path, enum file_kind kind, const char *wanted)
{
	const char *advice = kinds[kind].advice;

	return failure("%s is %s, not %s%s%s", path, kinds[kind].name, wanted, advice ? "; " : "",
		       advice ? advice : "");
}
