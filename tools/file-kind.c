#include "tools/file-kind.h"

#include "dwarfgen/basics.h"
#include "tools/command.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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
	[FILE_V8_LOG] = {"a V8 log", NULL, "jitreg report and jitreg convert read it"},
	[FILE_PERF_DATA] = {"a perf.data file", "PERFILE2", "perf report reads it"},
	[FILE_PROFILE] = {"a jitreg profile", "JITRPROF", "jitreg report reads it"},
	[FILE_GZIP] = {"a gzip file", "\x1f\x8b", "unpack it with gunzip"},
	[FILE_XZ] = {"an xz file", "\3757zXZ", "unpack it with unxz"},
	[FILE_ZSTD] = {"a zstd file", "\x28\xb5\x2f\xfd", "unpack it with unzstd"},
	[FILE_LZ4] = {"an lz4 file", "\x04\x22\x4d\x18", "unpack it with unlz4"},
	[FILE_BZIP2] = {"a bzip2 file", "BZh", "unpack it with bunzip2"},
	[FILE_ZIP] = {"a zip archive", "PK\3\4", "unpack it with unzip"},
};

/* A log that lost its head starts with one of the later ones. */
static const char *const v8_records[] = {
	"v8-version,", "v8-platform,", "shared-library,", "profiler,", "code-creation,", "tick,",
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* What follows a hexadecimal number and its blanks, or NULL. */
static const char *after_hex_field(const char *text)
{
	char *end;

	if (!isxdigit((unsigned char)*text))
		return NULL;
	(void)strtoull(text, &end, 16);
	return isblank((unsigned char)*end) ? end + strspn(end, " \t") : NULL;
}

size_t byte_order_mark_size(const char *text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	return starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
}

static enum file_kind text_kind(const char *text)
{
	text += byte_order_mark_size(text);
	text += strspn(text, " \t\r\n");
	for (size_t i = 0; i < COUNT_OF(v8_records); i++)
		if (starts_with(text, v8_records[i]))
			return FILE_V8_LOG;

	const char *size_field = after_hex_field(text);

	if (size_field && after_hex_field(size_field))
		return FILE_PERF_MAP;
	if (!*text)
		return FILE_EMPTY;
	return *text == '{' || *text == '[' ? FILE_JSON : FILE_TEXT;
}

enum file_kind file_kind(const void *first_bytes, size_t size)
{
	union {
		char text[FILE_KIND_BYTES + 1];
		Elf64_Ehdr elf;
	} head = {{0}};

	if (!size)
		return FILE_EMPTY;
	size = min_u64(size, FILE_KIND_BYTES);
	memcpy(head.text, first_bytes, size);
	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
		if (kinds[kind].magic && starts_with(head.text, kinds[kind].magic))
			return kind == FILE_ELF && head.elf.e_type == ET_CORE ? FILE_CORE : kind;

	enum file_kind kind = text_kind(head.text);

	if (kind == FILE_V8_LOG || kind == FILE_PERF_MAP)
		return kind;
	return strlen(head.text) < size ? FILE_BINARY : kind;
}

const char *file_kind_name(enum file_kind kind)
{
	return kinds[kind].name;
}

/* Returns why it cannot, or NULL. */
static const char *read_kind(int fd, enum file_kind *kind)
{
	char head[FILE_KIND_BYTES];
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file";

	ssize_t size = pread(fd, head, sizeof head, 0);

	if (size < 0)
		return strerror(errno);
	*kind = file_kind(head, size);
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
