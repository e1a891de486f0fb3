#include "runtimes/dialects/files.h"

#include "runtimes/support/parse.h"
#include "runtimes/v8/log/log.h"

#include <fnmatch.h>
#include <stdio.h>

const char log_names[] = "a V8 log";
const char how_to_get_files[] = "node writes them with --perf-prof --log-code, and CPython with "
				"-X perf; runtimes.md in the manual has the flags of others";

const struct log_format *log_format_of(const char *text)
{
	return v8_log_format.is_first_line(text) ? &v8_log_format : NULL;
}

pid_t pid_in_jitdump_name(const char *name)
{
	const char *rest = after_prefix(name, "jit-");

	if (!rest)
		return 0;
	/* JavaScriptCore has the thread before the process, and in /tmp random letters after it. */
	if (fnmatch("[0-9]*-[0-9]*-??????", rest, 0) == 0 ||
	    fnmatch("[0-9]*-[0-9]*.dump", rest, 0) == 0)
		return (pid_t)strtol(strchr(rest, '-') + 1, NULL, 10);
	if (fnmatch("[0-9]*.dump", rest, 0) == 0)
		return (pid_t)strtol(rest, NULL, 10);
	return 0;
}

static bool matches(const char *name, const char *prefix, pid_t pid, const char *suffix)
{
	char pattern[64];

	snprintf(pattern, sizeof pattern, "%s%d%s", prefix, pid, suffix);
	return fnmatch(pattern, name, 0) == 0;
}

bool is_file_name_of(const char *name, pid_t pid)
{
	return pid && (pid_in_jitdump_name(name) == pid || matches(name, "perf-", pid, ".map") ||
		       matches(name, "isolate-0x*-", pid, "-v8.log"));
}

bool is_shared_file_name(const char *name)
{
	return strcmp(name, "v8.log") == 0;
}
