/* What the two halves of `jitreg doctor` share: the program's, and the debuggers'. */
#ifndef TOOLS_COMMANDS_DOCTOR_DOCTOR_H
#define TOOLS_COMMANDS_DOCTOR_DOCTOR_H

/* A problem hides JIT code from a plain debugger. A fix follows each problem and caution. */
enum finding_kind { FINE, CAUTION, PROBLEM, FIX };

/* Prints one line of the result. */
__attribute__((format(printf, 2, 3))) void finding(enum finding_kind kind, const char *format, ...);

/* library is the file that has libjitreg in it, or NULL. */
void check_debuggers(const char *library);

#endif
