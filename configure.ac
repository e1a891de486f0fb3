AC_PREREQ([2.69])
AC_INIT([jitreg], [0.2.0])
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

AS_CASE([$host], [*-linux*], [], [AC_MSG_ERROR([jitreg is for Linux, not for $host])])
# Only the compiler can tell: x32 and -m32 share their host name with x86-64.
AC_MSG_CHECKING([which of the supported architectures this is])
architecture=$(echo HOST_ARCHITECTURE | $CC $CPPFLAGS $CFLAGS -E -P -x c \
	-include "$srcdir/dwarfgen/arch/host-architecture.h" - |
	sed -n 's/.*&architecture_\(.*\)).*/\1/p')
AC_MSG_RESULT([${architecture:-none}])
AM_CONDITIONAL([HOST_IS_SUPPORTED], [test -n "$architecture"])
AM_CONDITIONAL([HOST_X86_64], [test "$architecture" = x86_64])
AM_CONDITIONAL([HOST_HAS_AGENT], [test -f "$srcdir/runtimes/hotspot/frames/$(
	echo "$architecture" | tr _ -).c"])
# On any other, what is built comes from packaging/unsupported/, and needs no library.
AS_IF([test -z "$architecture"], [with_zydis=no enable_examples=no])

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
	[leave out the jitreg command, which needs libelf, libdwarf, libiberty, json-c, zlib and zstd])],
	[], [enable_tools=yes])
AC_DEFUN([TOOLS_LACK], [AC_MSG_ERROR([$1 is missing: install $2, or pass --disable-tools])])
AS_IF([test "$enable_tools" != no && test -n "$architecture"], [
	AC_CHECK_HEADER([libelf.h], [AC_CHECK_LIB([elf], [elf_begin], [ELF_LIBS=-lelf])])
	AS_IF([test -z "$ELF_LIBS"], [TOOLS_LACK([libelf], [libelf-dev or elfutils-libelf-devel])])
	# Old versions have no pkg-config file, and keep their headers in libdwarf/.
	PKG_CHECK_MODULES([LIBDWARF], [libdwarf], [CPPFLAGS="$CPPFLAGS $LIBDWARF_CFLAGS"],
		[LIBDWARF_LIBS=-ldwarf])
	AC_CHECK_HEADERS([libdwarf.h libdwarf/libdwarf.h], [DWARF_LIBS=$LIBDWARF_LIBS; break])
	AS_IF([test -z "$DWARF_LIBS"], [TOOLS_LACK([libdwarf], [libdwarf-dev or libdwarf-devel])])
	AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [
		AC_CHECK_LIB([iberty], [cplus_demangle], [DEMANGLE_LIBS=-liberty])
		break])
	AS_IF([test -z "$DEMANGLE_LIBS"], [TOOLS_LACK([libiberty], [libiberty-dev or binutils-devel])])
	AC_CHECK_HEADER([zstd.h], [AC_CHECK_LIB([zstd], [ZSTD_decompressStream], [ZSTD_LIBS=-lzstd])])
	AC_CHECK_HEADER([json-c/json.h],
		[AC_CHECK_LIB([json-c], [json_tokener_parse_ex], [JSON_LIBS=-ljson-c])])
	AS_IF([test -z "$JSON_LIBS"], [TOOLS_LACK([json-c], [libjson-c-dev or json-c-devel])])
	AC_CHECK_HEADER([zlib.h], [AC_CHECK_LIB([z], [gzdopen], [ZLIB_LIBS=-lz])])
	AS_IF([test -z "$ZLIB_LIBS"], [TOOLS_LACK([zlib], [zlib1g-dev or zlib-devel])])
	AS_IF([test -z "$ZSTD_LIBS"], [TOOLS_LACK([zstd], [libzstd-dev or libzstd-devel])])
])
AC_SUBST([ELF_LIBS])
AC_SUBST([DWARF_LIBS])
AC_SUBST([DEMANGLE_LIBS])
AC_SUBST([JSON_LIBS])
AC_SUBST([ZLIB_LIBS])
AC_SUBST([ZSTD_LIBS])
AM_CONDITIONAL([WITH_COMMAND], [test "$enable_tools" != no])
AM_CONDITIONAL([WITH_TOOLS], [test "$enable_tools" != no && test -n "$architecture"])

AC_ARG_ENABLE([plugins], [AS_HELP_STRING([--disable-plugins],
	[do not install the plugins for gdb and lldb])], [], [enable_plugins=yes])
AM_CONDITIONAL([WITH_PLUGINS], [test "$enable_plugins" != no])

AC_ARG_WITH([gdb-auto-load-dir], [AS_HELP_STRING([--with-gdb-auto-load-dir=DIR],
	[where gdb finds scripts for libraries @<:@DATADIR/gdb/auto-load, or the system's if there
	is no --prefix@:>@])], [], [
	# The system's gdb does not look under /usr/local.
	AS_CASE([$prefix], [NONE], [with_gdb_auto_load_dir=/usr/share/gdb/auto-load],
		[with_gdb_auto_load_dir='${datadir}/gdb/auto-load'])])
AC_SUBST([gdbautoloadroot], [$with_gdb_auto_load_dir])

# The agent is a shared object, and links the shared library.
AS_IF([test "$enable_shared" = no], [: "${with_jdk=no}"])
JITREG_CHECK_JDK

AC_ARG_ENABLE([examples], [AS_HELP_STRING([--disable-examples],
	[build the examples only for make check])], [], [enable_examples=yes])
AM_CONDITIONAL([WITH_EXAMPLES], [test "$enable_examples" != no])

unit_tests="no (they need the command's libraries)"
AS_IF([test -n "$ELF_LIBS"], [AC_CHECK_LIB([cmocka], [_cmocka_run_group_tests],
	[CMOCKA_LIBS=-lcmocka unit_tests=yes], [unit_tests="no (cmocka is missing)"])])
AC_SUBST([CMOCKA_LIBS])
AM_CONDITIONAL([WITH_UNIT_TESTS], [test "$unit_tests" = yes])
AC_ARG_VAR([PYTEST], [pytest, which runs the tests that drive debuggers])
AC_PATH_PROGS([PYTEST], [pytest-3 pytest])

AC_CONFIG_FILES([Makefile jitreg/jitreg.pc packaging/jitreg-config-version.cmake
	packaging/jitreg.spec])
AC_OUTPUT

AC_MSG_NOTICE([$PACKAGE_STRING for $host, in $prefix

  Architecture:       ${architecture:-not supported, so the calls do nothing}
  Libraries:          shared: $enable_shared, static: $enable_static
  x86-64 inference:   $with_zydis
  The command:        $enable_tools
  Debugger plugins:   $enable_plugins
  JVM agent:          $with_jdk
  Examples:           $enable_examples
  Unit tests:         $unit_tests
  Debugger tests:     ${PYTEST:-no (pytest is missing)}
])
