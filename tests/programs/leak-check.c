/*
 * Linked into every program under AddressSanitizer. Its leak check at exit stops the threads with
 * ptrace, and ends the program with an error if a debugger is there first.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int __lsan_is_turned_off(void) /* NOLINT(bugprone-reserved-identifier): the sanitizer's. */
{
	char status[1024] = "";
	int file = open("/proc/self/status", O_RDONLY);
	ssize_t size = read(file, status, sizeof status - 1);

	close(file);
	return size > 0 && !strstr(status, "\nTracerPid:\t0\n");
}
