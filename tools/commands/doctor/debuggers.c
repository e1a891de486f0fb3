/* Asks the debuggers themselves, with the user's own init files, what they would do. */
#include "runtimes/support/allocate.h"
#include "tools/commands/doctor/doctor.h"
#include "tools/support/programs.h"

#include <libgen.h>
#include <string.h>

/* Written so that the debugger's echo of the command does not hold the answer. */
#define PYTHON_QUESTION "print('python', 6 * 7)"
#define PYTHON_ANSWER "python 42"

/* The rest of the line that starts with the label, or NULL. */
static char *rest_of_line(const char *text, const char *label)
{
	const char *found = text ? strstr(text, label) : NULL;

	if (!found)
		return NULL;
	found += strlen(label);
	return copy_text(found, strcspn(found, "\n"));
}

/* The output has "NAME version NUMBER". */
static bool is_too_old(const struct debugger *debugger, const char *output)
{
	char *label = format_string("%s version ", debugger->name);
	char *version = rest_of_line(output, label);
	long major = version ? strtol(version, NULL, 10) : 0;

	free(version);
	free(label);
	return major && major < debugger->oldest_version;
}

/* Returns whether the debugger can run a plugin. */
static bool check_python(const struct debugger *debugger, const char *program, const char *output)
{
	char *plugin = find_plugin(debugger);
	bool has_python = output && strstr(output, PYTHON_ANSWER);
	bool is_fit = has_python && !is_too_old(debugger, output);

	if (!is_fit) {
		finding(CAUTION, "%s %s: it shows JIT frames, but cannot load the plugin", program,
			has_python ? "is too old" : "has no working Python");
		finding(FIX, "install %s %d or later with Python, and name it in $%s",
			debugger->name, debugger->oldest_version, debugger->variable);
	} else if (!plugin) {
		finding(CAUTION, "the plugin %s is missing from " PKGDATADIR, debugger->plugin);
		finding(FIX, "install jitreg again");
	} else {
		finding(FINE, "%s can load the plugin", program);
	}
	free(plugin);
	return is_fit;
}

static void check_auto_load(const char *output)
{
	char *declined = rest_of_line(output, "\tadd-auto-load-safe-path ");
	char *plugin = find_plugin(&gdb_debugger);

	if (strstr(output, "List of jitreg subcommands")) {
		finding(FINE, "plain gdb loads the plugin by itself");
	} else if (declined) {
		finding(CAUTION,
			"plain gdb declines the plugin, which is outside its auto-load safe path");
		finding(FIX,
			"use 'jitreg gdb', or put this in ~/.gdbinit: add-auto-load-safe-path %s",
			dirname(declined));
	} else if (plugin) {
		finding(CAUTION, "plain gdb does not find the plugin on its auto-load path");
		finding(FIX, "use 'jitreg gdb', or put this in ~/.gdbinit: source %s", plugin);
	}
	free(plugin);
	free(declined);
}

static void check_gdb(const char *program, const char *library)
{
	char *file = library ? format_string("--se=%s", library) : NULL;
	char *output = output_of((const char *[]){
		program, "-batch", "-iex", "set debuginfod enabled off", "-ex",
		("python " PYTHON_QUESTION), "-ex", "python print('gdb', 'version', gdb.VERSION)",
		"-ex", "help jitreg", file, NULL});

	if (check_python(&gdb_debugger, program, output) && library)
		check_auto_load(output);
	free(output);
	free(file);
}

/* lldb loads no script by itself on Linux. */
static void check_lldb_init(const char *output)
{
	char *plugin = find_plugin(&lldb_debugger);

	if (strstr(output, "break-deopt")) {
		finding(FINE, "plain lldb loads the plugin by itself");
	} else if (plugin) {
		finding(CAUTION, "plain lldb does not load the plugin");
		finding(FIX,
			"use 'jitreg lldb', or put this in ~/.lldbinit: command script import "
			"\"%s\"",
			plugin);
	}
	free(plugin);
}

static void check_lldb(const char *program)
{
	char *output =
		output_of((const char *[]){program, "--batch", "-o", "version", "-o",
					   "settings show plugin.jit-loader.gdb.enable", "-o",
					   ("script " PYTHON_QUESTION), "-o", "help jitreg", NULL});

	if (output && strstr(output, "enable (enum) = off")) {
		finding(PROBLEM, "%s has its JIT loader turned off", program);
		finding(FIX, "remove plugin.jit-loader.gdb.enable from ~/.lldbinit");
	}
	if (check_python(&lldb_debugger, program, output))
		check_lldb_init(output);
	free(output);
}

/* Few people have both debuggers, so one that is merely absent goes unmentioned. */
static char *installed(const struct debugger *debugger)
{
	char *why_not = NULL;
	char *program = find_debugger(debugger, &why_not);
	const char *chosen = getenv(debugger->variable);

	if (!program && chosen && *chosen) {
		finding(CAUTION, "%s", why_not);
		finding(FIX, "correct $%s, or unset it", debugger->variable);
	}
	free(why_not);
	return program;
}

void check_debuggers(const char *library)
{
	char *gdb = installed(&gdb_debugger);
	char *lldb = installed(&lldb_debugger);

	if (gdb)
		check_gdb(gdb, library);
	if (lldb)
		check_lldb(lldb);
	if (!gdb && !lldb) {
		finding(CAUTION, "there is neither gdb nor lldb");
		finding(FIX, "install one of them; 'jitreg inspect' needs neither");
	}
	free(lldb);
	free(gdb);
}
