/* Finds the debuggers and their plugins, and runs other programs. Each result is to free(). */
#ifndef TOOLS_SUPPORT_PROGRAMS_H
#define TOOLS_SUPPORT_PROGRAMS_H

struct debugger {
	const char *name;
	const char *variable; /* In the environment, which names another program. */
	const char *plugin;   /* The file's name. */
	int oldest_version;   /* That the plugin works with. */
};

extern const struct debugger gdb_debugger, lldb_debugger;

/* The path of a program, found as a shell would, or NULL. */
char *find_program(const char *name);

/* The program that the variable names, or the one of the debugger's name, or else the highest
 * version such as lldb-19. On NULL, *why_not is a sentence to free(). */
char *find_debugger(const struct debugger *debugger, char **why_not);

/* The plugin that belongs to this copy of the command, or NULL. */
char *find_plugin(const struct debugger *debugger);

/* All that a program prints, in English, or NULL if it cannot be started. */
char *output_of(const char *const *arguments);

#endif
