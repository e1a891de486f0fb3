/* Turns the symbols of C++ and Rust into the names that programmers write. */
#ifndef TOOLS_NATIVE_DEMANGLE_H
#define TOOLS_NATIVE_DEMANGLE_H

/* To free(). NULL if it is not mangled, or would come to more than 64 KiB. */
char *demangle(const char *symbol);

/* To free(). The symbol itself where demangle() gives NULL. */
char *readable_name(const char *symbol);

#endif
