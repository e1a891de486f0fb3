/* Tells what a file is from its first bytes, so that a command can pick a reader, or say what it
 * was given instead of what it reads. */
#ifndef TOOLS_SUPPORT_FILE_KIND_H
#define TOOLS_SUPPORT_FILE_KIND_H

enum file_kind {
	FILE_BINARY, /* None of the others. */
	FILE_EMPTY,
	FILE_TEXT,
	FILE_SCRIPT,
	FILE_JSON,
	FILE_ELF, /* Any but a core. */
	FILE_CORE,
	FILE_JITDUMP,
	FILE_PERF_MAP,
	FILE_LOG, /* In a runtime's own format. */
	FILE_PERF_DATA,
	FILE_PROFILE,
	FILE_GZIP,
	FILE_XZ,
	FILE_ZSTD,
	FILE_LZ4,
	FILE_BZIP2,
	FILE_ZIP
};

/* A file that cannot be read counts as empty. */
enum file_kind file_kind(int fd);

/* NULL unless it is a FILE_LOG. */
const struct log_format *file_log_format(int fd);

/* With its article: "a perf map". */
const char *file_kind_name(enum file_kind kind);

/* Opens a regular file for reading. Returns its descriptor, or -1 after a message. */
int open_input(const char *path, enum file_kind *kind);

/* Prints "PATH is a perf map, not WANTED", with what to do about it. Returns EXIT_FAILURE. */
int wrong_kind_of_file(const char *path, enum file_kind kind, const char *wanted);

#endif
