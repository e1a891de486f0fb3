ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -include config.h -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/jitreg
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2
AM_CFLAGS = -std=gnu11 -fvisibility=hidden -fno-plt $(UNSPLIT_CFLAGS) $(WARNINGS) -Wmissing-prototypes
AM_CXXFLAGS = $(WARNINGS)

bin_PROGRAMS =
check_PROGRAMS =
noinst_PROGRAMS =
EXTRA_PROGRAMS =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = LICENSE README.md docs scripts
UNIT_TESTS =
PYTHON_TESTS =
BENCHMARKS =

# The library. The command and the unit tests link its insides as libcore.la.

include_HEADERS = jitreg/jitreg.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = jitreg/jitreg.pc

noinst_LTLIBRARIES = libcore.la
libcore_la_LIBADD = $(ZYDIS_LIBS)
libcore_la_SOURCES =

lib_LTLIBRARIES = libjitreg.la
libjitreg_la_SOURCES =
libjitreg_la_LIBADD = libcore.la
# nodelete: registered code outlives a dlclose, and so must its description.
libjitreg_la_LDFLAGS = -version-info 0:0:0 -no-undefined -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/jitreg/libjitreg.map
EXTRA_libjitreg_la_DEPENDENCIES = jitreg/libjitreg.map
EXTRA_DIST += jitreg/libjitreg.map

include am/core.am
include am/tools.am
include am/infer.am
include am/walker.am
include am/plugin.am
include am/example.am
include am/report.am
include am/outputs.am
include am/runtimes.am
include am/jvm.am

# Tests

TESTS = $(PYTHON_TESTS)
if WITH_UNIT_TESTS
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(srcdir)/tests/run-pytest
AM_TESTS_ENVIRONMENT = export JITREG_BUILD='$(abs_builddir)' PYTEST='$(PYTEST)' CC='$(CC)' \
	CXX='$(CXX)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)';
EXTRA_DIST += $(PYTHON_TESTS) tests/conftest.py tests/harness tests/programs tests/run-pytest

.PHONY: bench $(BENCHMARKS)
bench:
	$(MAKE) -j1 $(BENCHMARKS)
