#include "dwarfgen/base/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int refuse(struct problem *problem, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem->text, sizeof problem->text, format, arguments);
	va_end(arguments);
	return -error;
}

int refuse_no_memory(struct problem *problem)
{
	return refuse(problem, ENOMEM, "out of memory");
}
