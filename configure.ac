AC_PREREQ([2.69])
AC_INIT([jitreg], [0.1.0])
AC_CONFIG_SRCDIR([jitreg/jitreg.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects dist-xz no-dist-gzip tar-pax -Wall -Wno-portability])
AM_MAINTAINER_MODE([enable])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([timer_create], [rt])

# lldb 19 cannot unwind a function that gcc has split into a hot and a cold part. It must get through
# ours: it stops inside them for each registration, also in the middle of a step.
JITREG_CHECK_FLAG([UNSPLIT_CFLAGS], [-fno-reorder-blocks-and-partition])
# With link-time optimization, gcc would otherwise leave bytecode in the static library.
JITREG_CHECK_FLAG([RELINK_FLAGS], [-flinker-output=nolto-rel])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [AC_MSG_ERROR([objcopy is missing: install binutils])])

AS_CASE([$host], [x86_64-*-linux* | aarch64-*-linux*], [],
	[AC_MSG_ERROR([jitreg supports Linux on x86-64 and aarch64, not $host])])
AM_CONDITIONAL([HOST_X86_64], [test "$host_cpu" = x86_64])

AC_ARG_WITH([zydis], [AS_HELP_STRING([--without-zydis],
	[link the C library alone; JITREG_UNWIND_INFER is then refused for x86-64])],
	[], [with_zydis=yes])
AS_IF([test "$with_zydis" != no], [
	AC_CHECK_HEADER([Zydis/Zydis.h],
		[AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [ZYDIS_LIBS=-lZydis])])
	AS_IF([test -z "$ZYDIS_LIBS"], [AC_MSG_ERROR(
		[Zydis 4 is missing: install libzydis-dev or zydis-devel, or pass --without-zydis])])
	AC_DEFINE([HAVE_ZYDIS], [1], [Define to decode x86-64 with Zydis.])
])
AC_SUBST([ZYDIS_LIBS])
AM_CONDITIONAL([WITH_ZYDIS], [test "$with_zydis" != no])

AC_ARG_ENABLE([tools], [AS_HELP_STRING([--disable-tools],
	[leave out the jitreg command, which needs libelf and libdwarf])], [], [enable_tools=yes])
AC_CHECK_HEADER([libelf.h], [AC_CHECK_LIB([elf], [elf_begin], [ELF_LIBS=-lelf])])
# Old versions have no pkg-config file, and keep their headers in libdwarf/.
PKG_CHECK_MODULES([LIBDWARF], [libdwarf], [CPPFLAGS="$CPPFLAGS $LIBDWARF_CFLAGS"],
	[LIBDWARF_LIBS=-ldwarf])
AC_CHECK_HEADERS([libdwarf.h libdwarf/libdwarf.h], [DWARF_LIBS=$LIBDWARF_LIBS; break])
AC_CHECK_LIB([stdc++], [__cxa_demangle], [DEMANGLE_LIBS=-lstdc++])
AC_DEFUN([NEEDED_FOR_TOOLS], [AS_IF([test "$enable_tools" != no && test -z "$$1"],
	[AC_MSG_ERROR([$2 is missing: install $3, or pass --disable-tools])])])
NEEDED_FOR_TOOLS([ELF_LIBS], [libelf], [libelf-dev or elfutils-libelf-devel])
NEEDED_FOR_TOOLS([DWARF_LIBS], [libdwarf], [libdwarf-dev or libdwarf-devel])
NEEDED_FOR_TOOLS([DEMANGLE_LIBS], [libstdc++], [g++ or gcc-c++])
AC_SUBST([DEMANGLE_LIBS])
AC_SUBST([ELF_LIBS])
AC_SUBST([DWARF_LIBS])
AM_CONDITIONAL([WITH_TOOLS], [test "$enable_tools" != no])

JITREG_CHECK_JDK

AC_CHECK_HEADER([cmocka.h], [AC_CHECK_LIB([cmocka], [_cmocka_run_group_tests],
	[CMOCKA_LIBS=-lcmocka])], [], [
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
])
AC_SUBST([CMOCKA_LIBS])
AM_CONDITIONAL([WITH_UNIT_TESTS],
	[test -n "$CMOCKA_LIBS" && test -n "$ELF_LIBS" && test -n "$DWARF_LIBS"])
AC_ARG_VAR([PYTEST], [pytest, which runs the tests that drive debuggers])
AC_PATH_PROGS([PYTEST], [pytest-3 pytest])

AC_CONFIG_FILES([Makefile jitreg/jitreg.pc])
AC_OUTPUT
