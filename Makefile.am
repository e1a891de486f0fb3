ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -include config.h -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/jitreg
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2
AM_CFLAGS = -std=gnu11 -fvisibility=hidden -fno-plt $(UNSPLIT_CFLAGS) $(WARNINGS) \
	-Wmissing-prototypes
AM_CXXFLAGS = $(WARNINGS)

EXTRA_DIST = LICENSE NEWS README.md debian docs mypy.ini scripts
CLEANFILES = $(EXTRA_PROGRAMS) $(EXTRA_LTLIBRARIES)
check_PROGRAMS =

# ---- The library. The command and the unit tests link its insides as libcore.la.

include_HEADERS = jitreg/jitreg.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = jitreg/jitreg.pc

noinst_LTLIBRARIES = libcore.la
libcore_la_LIBADD = $(ZYDIS_LIBS)
libcore_la_SOURCES = \
	dwarfgen/aarch64.c \
	dwarfgen/architecture.h \
	dwarfgen/basics.h \
	dwarfgen/capacity.h \
	dwarfgen/cfi-import.h \
	dwarfgen/cfi-read.h \
	dwarfgen/cfi-row.c \
	dwarfgen/cfi-rows.c dwarfgen/cfi-rows.h \
	dwarfgen/cfi-write.h \
	dwarfgen/description.h \
	dwarfgen/draft.h \
	dwarfgen/dwarf-names.h \
	dwarfgen/entries.h \
	dwarfgen/entry-layout.h \
	dwarfgen/files.c dwarfgen/files.h \
	dwarfgen/frames.h \
	dwarfgen/function.h \
	dwarfgen/gdb-index.c dwarfgen/gdb-index.h \
	dwarfgen/hash.c dwarfgen/hash.h \
	dwarfgen/image.h \
	dwarfgen/infer.c dwarfgen/infer.h \
	dwarfgen/infer-aarch64.c \
	dwarfgen/infer-blame.c \
	dwarfgen/infer-flow.c dwarfgen/infer-flow.h \
	dwarfgen/infer-graph.c dwarfgen/infer-graph.h \
	dwarfgen/infer-instruction.h \
	dwarfgen/infer-orphans.c \
	dwarfgen/infer-queue.h \
	dwarfgen/infer-rules.c dwarfgen/infer-rules.h \
	dwarfgen/infer-state.c dwarfgen/infer-state.h \
	dwarfgen/infer-write.c \
	dwarfgen/lines.h \
	dwarfgen/notes.h \
	dwarfgen/problem.c dwarfgen/problem.h \
	dwarfgen/reader.h \
	dwarfgen/scopes.h \
	dwarfgen/steps.h \
	dwarfgen/trailer.h \
	dwarfgen/unwind.h \
	dwarfgen/utf8.h \
	dwarfgen/variables.c dwarfgen/variables.h \
	dwarfgen/writer.c dwarfgen/writer.h \
	dwarfgen/x86-64.c \
	jitreg/abi.c jitreg/abi.h \
	jitreg/add-path.c \
	jitreg/backtrace.c \
	jitreg/cached-step.c jitreg/cached-step.h \
	jitreg/calls.c jitreg/calls.h \
	jitreg/debug-block.c jitreg/debug-block.h \
	jitreg/debugger.c jitreg/debugger.h \
	jitreg/deopt-log.c jitreg/deopt-log.h \
	jitreg/error.c jitreg/error.h \
	jitreg/expression.c jitreg/expression.h \
	jitreg/gaps.c \
	jitreg/group.h \
	jitreg/hook.h \
	jitreg/host.h \
	jitreg/host-aarch64.h \
	jitreg/host-x86-64.h \
	jitreg/iterator.c \
	jitreg/jitdump.c \
	jitreg/jitdump-format.h \
	jitreg/jitdump-frames.c jitreg/jitdump-frames.h \
	jitreg/jitdump-twins.c jitreg/jitdump-twins.h \
	jitreg/library.c jitreg/library.h \
	jitreg/live-frames.c jitreg/live-frames.h \
	jitreg/lock.c jitreg/lock.h \
	jitreg/map.h \
	jitreg/mapped-file.c jitreg/mapped-file.h \
	jitreg/memory.c jitreg/memory.h \
	jitreg/merge.c jitreg/merge.h \
	jitreg/object-ring.c jitreg/object-ring.h \
	jitreg/output-file.c jitreg/output-file.h \
	jitreg/outputs.c jitreg/outputs.h \
	jitreg/perfmap.c \
	jitreg/placement.h \
	jitreg/print.c \
	jitreg/profile.c jitreg/profile.h \
	jitreg/profile-code.c jitreg/profile-code.h \
	jitreg/profile-format.h \
	jitreg/profile-sampler.c jitreg/profile-sampler.h \
	jitreg/profile-stream.c jitreg/profile-stream.h \
	jitreg/profile-timers.c jitreg/profile-timers.h \
	jitreg/profile-writer.c jitreg/profile-writer.h \
	jitreg/program-frames.c jitreg/program-frames.h \
	jitreg/protocol.c jitreg/protocol.h \
	jitreg/quiet.c jitreg/quiet.h \
	jitreg/readable.c jitreg/readable.h \
	jitreg/rebuild.c jitreg/rebuild.h \
	jitreg/registry.c \
	jitreg/retire.c jitreg/retire.h \
	jitreg/rule-cache.c jitreg/rule-cache.h \
	jitreg/sources.c \
	jitreg/spans.h \
	jitreg/unwind-row.c jitreg/unwind-row.h \
	jitreg/unwinder-output.c \
	jitreg/unwinders.c jitreg/unwinders.h \
	jitreg/walk.c jitreg/walk.h \
	jitreg/wishes.c jitreg/wishes.h
if WITH_ZYDIS
libcore_la_SOURCES += dwarfgen/infer-x86-64.c
endif
# jitreg/add-path.c includes these.
EXTRA_DIST += \
	dwarfgen/capacity.c \
	dwarfgen/cfi-import.c \
	dwarfgen/cfi-read.c \
	dwarfgen/cfi-write.c \
	dwarfgen/description.c \
	dwarfgen/draft.c \
	dwarfgen/entries.c \
	dwarfgen/frames.c \
	dwarfgen/image.c \
	dwarfgen/lines.c \
	dwarfgen/notes.c \
	dwarfgen/scopes.c \
	dwarfgen/steps.c \
	dwarfgen/trailer.c \
	jitreg/group.c \
	jitreg/map.c \
	jitreg/placement.c \
	jitreg/spans.c

lib_LTLIBRARIES = libjitreg.la
libjitreg_la_SOURCES = jitreg/protocol.c
libjitreg_la_LIBADD = jitreg/linked.lo $(ZYDIS_LIBS)
# nodelete: registered code outlives a dlclose, and so must its description.
libjitreg_la_LDFLAGS = -version-info 0:0:0 -no-undefined -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/jitreg/libjitreg.map
EXTRA_libjitreg_la_DEPENDENCIES = jitreg/libjitreg.map
EXTRA_DIST += jitreg/libjitreg.map

# The rest as one object with only the API global, or the static library's internal names could
# clash with a program's. libtool has no way to make such an object, but can be told of one.
# Neither may hold bytecode, which would tie the static library to one compiler.
jitreg/protocol.lo: override CFLAGS += -fno-lto
jitreg/linked.lo: libcore.la
	$(AM_V_GEN)cp .libs/libcore.a jitreg/linked.a && $(AR) d jitreg/linked.a protocol.o
	$(AM_V_at)$(CC) -r -nostdlib $(filter -flto%,$(CFLAGS)) $(RELINK_FLAGS) -o jitreg/linked.o \
		-Wl,--whole-archive jitreg/linked.a -Wl,--no-whole-archive
	$(AM_V_at)$(OBJCOPY) --localize-hidden jitreg/linked.o
	$(AM_V_at)printf '# Generated by libtool\npic_object=linked.o\nnon_pic_object=linked.o\n' >$@
CLEANFILES += jitreg/linked.a jitreg/linked.o jitreg/linked.lo

# ---- The command. It is built as tools/jitreg, since jitreg/ is the library's folder.

if WITH_TOOLS
bin_PROGRAMS = tools/jitreg
BUILT_SOURCES = tools/plugin-links
endif
tools_jitreg_CPPFLAGS = $(AM_CPPFLAGS) -DPKGDATADIR='"$(pkgdatadir)"'
tools_jitreg_LDADD = libcore.la $(DWARF_LIBS) $(ELF_LIBS) $(DEMANGLE_LIBS)
tools_jitreg_SOURCES = \
	tools/address-space.c tools/address-space.h \
	tools/allocate.c tools/allocate.h \
	tools/builtin-code.c tools/builtin-code.h \
	tools/check.c \
	tools/check-function.c tools/check-function.h \
	tools/code-history.c tools/code-history.h \
	tools/code-join.c tools/code-join.h \
	tools/code-unwind.c tools/code-unwind.h \
	tools/command.c tools/command.h \
	tools/convert.c \
	tools/core-file.c \
	tools/doctor.c tools/doctor.h \
	tools/doctor-debuggers.c \
	tools/elf-facts.h \
	tools/file-kind.c tools/file-kind.h \
	tools/image-details.c tools/image-details.h \
	tools/image-list.c tools/image-list.h \
	tools/image-reader.c tools/image-reader.h \
	tools/image-variables.c \
	tools/images.c tools/images.h \
	tools/inspect.c tools/inspect.h \
	tools/inspect-json.c \
	tools/inspect-text.c \
	tools/inspect-walks.c \
	tools/intern.c tools/intern.h \
	tools/jitdump-lines.c tools/jitdump-lines.h \
	tools/jitdump-reader.c tools/jitdump-reader.h \
	tools/kept-code.c tools/kept-code.h \
	tools/launch.c \
	tools/libdwarf-versions.c tools/libdwarf-versions.h \
	tools/line-reader.c tools/line-reader.h \
	tools/main.c \
	tools/modules.c tools/modules.h \
	tools/name-patterns.c tools/name-patterns.h \
	tools/native-file.c tools/native-file.h \
	tools/native-symbols.c tools/native-symbols.h \
	tools/parse.h \
	tools/pause.c tools/pause.h \
	tools/perf-map.c tools/perf-map.h \
	tools/positions.h \
	tools/process-code.c tools/process-code.h \
	tools/process-files.c tools/process-files.h \
	tools/procfs.c tools/procfs.h \
	tools/profile-file.c \
	tools/programs.c tools/programs.h \
	tools/progress.c tools/progress.h \
	tools/range-tree.h \
	tools/read-losses.h \
	tools/record.c \
	tools/report.c \
	tools/report-code.c tools/report-code.h \
	tools/report-cpuprofile.c \
	tools/report-data.c tools/report-data.h \
	tools/report-deopts.c tools/report-deopts.h \
	tools/report-events.h \
	tools/report-folded.c \
	tools/report-json.c \
	tools/report-labels.c \
	tools/report-native.c tools/report-native.h \
	tools/report-output.h \
	tools/report-text.c \
	tools/report-text-deopts.c \
	tools/report-totals.c tools/report-totals.h \
	tools/report-tree.c tools/report-tree.h \
	tools/report-v8.c \
	tools/rule-compare.c tools/rule-compare.h \
	tools/runtime-code.h \
	tools/runtime-labels.c tools/runtime-labels.h \
	tools/stdio-buffers.c tools/stdio-buffers.h \
	tools/symbol-file.c tools/symbol-file.h \
	tools/terms.c tools/terms.h \
	tools/text.c tools/text.h \
	tools/v8-builtins.c tools/v8-builtins.h \
	tools/v8-code.c tools/v8-code.h \
	tools/v8-fields.c tools/v8-fields.h \
	tools/v8-log.c tools/v8-log.h \
	tools/v8-scripts.c tools/v8-scripts.h \
	tools/v8-source-info.c \
	tools/whole-file.c tools/whole-file.h

# In the build tree, the launchers find the plugins through links beside the command.
CLEANFILES += tools/plugin-links tools/jitreg-gdb.py tools/jitreg_lldb.py
tools/plugin-links:
	$(AM_V_GEN)$(MKDIR_P) tools && ln -sf '$(abs_srcdir)/gdb-scripts/jitreg-gdb.py' \
		'$(abs_srcdir)/lldb/jitreg_lldb.py' tools && touch $@

# ---- The plugins, side by side in $(pkgdatadir). Debuggers bring their own Python.

if WITH_PLUGINS
dist_pkgdata_DATA = gdb-scripts/jitreg-gdb.py lldb/jitreg_lldb.py lldb/jitreg_lldb_target.py

sharedplugindir = $(pkgdatadir)/jitreg_plugin
dist_sharedplugin_DATA = \
	plugin/jitreg_plugin/__init__.py \
	plugin/jitreg_plugin/commands.py \
	plugin/jitreg_plugin/debugger.py \
	plugin/jitreg_plugin/deopts.py \
	plugin/jitreg_plugin/image.py \
	plugin/jitreg_plugin/library.py \
	plugin/jitreg_plugin/lines.py \
	plugin/jitreg_plugin/load.py \
	plugin/jitreg_plugin/loader.py \
	plugin/jitreg_plugin/procfs.py \
	plugin/jitreg_plugin/runtime.py \
	plugin/jitreg_plugin/scratch.py \
	plugin/jitreg_plugin/session.py \
	plugin/jitreg_plugin/sources.py \
	plugin/jitreg_plugin/status.py \
	plugin/jitreg_plugin/text.py \
	plugin/jitreg_plugin/tool.py \
	plugin/jitreg_plugin/wishes.py

gdbplugindir = $(pkgdatadir)/jitreg_gdb
dist_gdbplugin_DATA = \
	gdb-scripts/jitreg_gdb/__init__.py \
	gdb-scripts/jitreg_gdb/breakpoints.py \
	gdb-scripts/jitreg_gdb/debugger.py \
	gdb-scripts/jitreg_gdb/displays.py \
	gdb-scripts/jitreg_gdb/events.py \
	gdb-scripts/jitreg_gdb/frames.py \
	gdb-scripts/jitreg_gdb/hooks.py \
	gdb-scripts/jitreg_gdb/plugin.py \
	gdb-scripts/jitreg_gdb/run.py

# gdb looks for the script of a library under its real file name.
gdbautoloaddir = $(gdbautoloadroot)$(libdir)
GDB_AUTO_LOAD = $(DESTDIR)$(gdbautoloaddir)/$$( \
	. ./libjitreg.la && set -- $$library_names libjitreg.so && echo "$$1")-gdb.py

install-data-local: install-gdb-auto-load
install-gdb-auto-load: libjitreg.la
	$(MKDIR_P) "$(DESTDIR)$(gdbautoloaddir)"
	sed 's|[@]pkgdatadir@|$(pkgdatadir)|' $(srcdir)/gdb-scripts/auto-load.py.in >"$(GDB_AUTO_LOAD)"
	chmod 644 "$(GDB_AUTO_LOAD)"

uninstall-local: uninstall-plugins
uninstall-plugins:
	rm -f "$(DESTDIR)$(gdbautoloaddir)"/libjitreg.so*-gdb.py
	rm -rf "$(DESTDIR)$(pkgdatadir)"/__pycache__ "$(DESTDIR)$(pkgdatadir)"/jitreg_*/__pycache__
endif

.PHONY: install-gdb-auto-load uninstall-plugins
EXTRA_DIST += gdb-scripts/auto-load.py.in

# ---- The JVM agent. It is in $(libdir), where the loader finds it by its bare name.

if WITH_JVM
lib_LTLIBRARIES += libjitreg-jvm.la
endif
libjitreg_jvm_la_SOURCES = \
	jvm/agent.c \
	jvm/array.c jvm/array.h \
	jvm/compiled.c jvm/compiled.h \
	jvm/dwarf.h \
	jvm/frames.h \
	jvm/hotspot.c jvm/hotspot.h \
	jvm/methods.c jvm/methods.h \
	jvm/rules.c jvm/rules.h \
	jvm/shadow-expression.c \
	jvm/shadow-table.c jvm/shadow-table.h \
	jvm/shadows.c jvm/shadows.h \
	jvm/sources.c jvm/sources.h \
	jvm/stubs.c jvm/stubs.h
if HOST_X86_64
libjitreg_jvm_la_SOURCES += jvm/frames-x86-64.c jvm/interpreter-x86-64.c \
	jvm/x86-64-forms.h jvm/x86-64-skip.c jvm/x86-64.c jvm/x86-64.h
else
libjitreg_jvm_la_SOURCES += jvm/frames-aarch64.c
endif
libjitreg_jvm_la_CPPFLAGS = $(AM_CPPFLAGS) $(JNI_CPPFLAGS)
# It finds libjitreg beside itself, built or installed. If libtool knew of that link, it would make
# it again at each install, and refuse any folder but the configured one.
libjitreg_jvm_la_LDFLAGS = -module -shared -avoid-version -no-undefined -Wl,-z,nodelete \
	-Wl,.libs/libjitreg.so '-Wl,-rpath,$$ORIGIN'
EXTRA_libjitreg_jvm_la_DEPENDENCIES = libjitreg.la

# ---- Examples. Tiny's compilers write x86-64, and a test compiles asmjit.cc.

EXAMPLES = examples/demo
if HOST_X86_64
EXAMPLES += examples/tiny/tiny
endif
if WITH_EXAMPLES
noinst_PROGRAMS = $(EXAMPLES)
else
check_PROGRAMS += $(EXAMPLES)
endif
examples_demo_LDADD = libjitreg.la
examples_demo_LDFLAGS = -no-install
examples_tiny_tiny_LDADD = libjitreg.la
examples_tiny_tiny_LDFLAGS = -no-install
examples_tiny_tiny_SOURCES = \
	examples/tiny/baseline.c \
	examples/tiny/compiler.c examples/tiny/compiler.h \
	examples/tiny/deoptimize.c \
	examples/tiny/emit.c \
	examples/tiny/heap.c \
	examples/tiny/lexer.c examples/tiny/lexer.h \
	examples/tiny/main.c \
	examples/tiny/optimizer.c \
	examples/tiny/parser.c \
	examples/tiny/runtime.c \
	examples/tiny/tiny.h
EXTRA_DIST += examples/asmjit.cc examples/tiny/shop.tiny

# ---- What distributions expect beside the programs

dist_man_MANS = man/jitreg.3
if WITH_TOOLS
dist_man_MANS += man/jitreg.1
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = packaging/completion/jitreg
endif
EXTRA_DIST += man/api.awk man/command.awk man/generate man/roff.awk

cmakedir = $(libdir)/cmake/jitreg
dist_cmake_DATA = packaging/jitreg-config.cmake
cmake_DATA = packaging/jitreg-config-version.cmake

# Each function that the manual page names gets a link to it.
FOR_EACH_MANUAL_LINK = for name in $$(sed -n '/^.SH NAME/,/^\\-/s/^\(jitreg_[a-z_]*\).*/\1/p' \
	$(srcdir)/man/jitreg.3); do link="$(DESTDIR)$(man3dir)/$$name.3";

install-data-hook:
	$(FOR_EACH_MANUAL_LINK) echo '.so man3/jitreg.3' >"$$link" && chmod 644 "$$link"; done

# The dynamic linker finds a library in /usr/local/lib only through its cache.
REFRESH_LINKER_CACHE = if [ -z "$(DESTDIR)" ] && [ "$(libdir)" = /usr/local/lib ] && \
	[ -w /etc/ld.so.cache ]; then /sbin/ldconfig; fi

install-exec-hook:
	$(REFRESH_LINKER_CACHE)

uninstall-hook:
	$(FOR_EACH_MANUAL_LINK) rm -f "$$link"; done
	for folder in "$(DESTDIR)$(pkgdatadir)" "$(DESTDIR)$(cmakedir)"; do \
		[ ! -d "$$folder" ] || find "$$folder" -depth -type d -empty -delete; done
	$(REFRESH_LINKER_CACHE)

# `rpmbuild -tb` needs the spec in the tarball.
dist-hook: packaging/jitreg.spec
	cp packaging/jitreg.spec "$(distdir)"
	find "$(distdir)" -name __pycache__ -prune -exec rm -r {} +

# The manual pages are made from --help and the header. They are kept in the tree, since a cross
# build cannot run the command.
.PHONY: update-manual update-abi
update-manual: tools/jitreg
	$(srcdir)/man/generate tools/jitreg $(srcdir)/man

update-abi: libjitreg.la
	cd $(srcdir)/tests && JITREG_BUILD='$(abs_builddir)' JITREG_UPDATE_ABI=1 \
		PYTEST='$(PYTEST)' ./run-pytest test_abi.py

# ---- Tests

TESTS = $(PYTHON_TESTS)
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(srcdir)/tests/run-pytest
AM_TESTS_ENVIRONMENT = export JITREG_BUILD='$(abs_builddir)' PYTEST='$(PYTEST)' CC='$(CC)' \
	CXX='$(CXX)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)';

PYTHON_TESTS = \
	tests/test_aarch64.py \
	tests/test_abi.py \
	tests/test_backtraces.py \
	tests/test_call_frame_information.py \
	tests/test_check.py \
	tests/test_churn.py \
	tests/test_command.py \
	tests/test_command_limits.py \
	tests/test_compiled_code.py \
	tests/test_convert.py \
	tests/test_fuzz.py \
	tests/test_inference.py \
	tests/test_inspect.py \
	tests/test_install.py \
	tests/test_jvm.py \
	tests/test_leftovers.py \
	tests/test_limits.py \
	tests/test_load.py \
	tests/test_load_node.py \
	tests/test_manners.py \
	tests/test_messages.py \
	tests/test_odd_text.py \
	tests/test_other_jits.py \
	tests/test_perf.py \
	tests/test_plugin_commands.py \
	tests/test_plugin_fast.py \
	tests/test_plugin_gdb.py \
	tests/test_profiler.py \
	tests/test_report.py \
	tests/test_report_native.py \
	tests/test_report_node.py \
	tests/test_stepping.py \
	tests/test_stock_code.py \
	tests/test_tiny.py \
	tests/test_tutorial.py \
	tests/test_unwinder.py \
	tests/test_variables.py \
	tests/test_walker.py
# test_load_python.py needs a newer CPython than Debian 12 has.
EXTRA_DIST += $(PYTHON_TESTS) tests/test_load_python.py tests/abi.txt tests/conftest.py \
	tests/harness tests/programs tests/run-pytest

clean-local:
	rm -rf tests/libraries

UNIT_TESTS = \
	tests/unit/test-deopt-log \
	tests/unit/test-descriptions \
	tests/unit/test-expression \
	tests/unit/test-inference \
	tests/unit/test-memory \
	tests/unit/test-model \
	tests/unit/test-report-events
if HOST_X86_64
UNIT_TESTS += tests/unit/test-instructions
endif
if WITH_UNIT_TESTS
check_LTLIBRARIES = tests/unit/libreadback.la
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif

UNIT_LIBS = libcore.la $(CMOCKA_LIBS) $(DWARF_LIBS) $(ELF_LIBS)
COMMAND_BASICS = tools/allocate.c tools/command.c tools/progress.c tools/text.c
MODEL = tests/unit/mock-debugger.c tests/unit/model.c tests/unit/model.h
MODEL_LIBS = tests/unit/libreadback.la $(UNIT_LIBS)

tests_unit_libreadback_la_CFLAGS = $(AM_CFLAGS)
tests_unit_libreadback_la_SOURCES = tests/unit/readback.c tests/unit/readback.h \
	tests/unit/sample.c tests/unit/sample.h tests/unit/unit.h \
	$(COMMAND_BASICS) tools/libdwarf-versions.c
tests_unit_test_deopt_log_LDADD = $(UNIT_LIBS)
tests_unit_test_descriptions_SOURCES = tests/unit/test-descriptions.c $(MODEL)
tests_unit_test_descriptions_LDADD = $(MODEL_LIBS)
tests_unit_test_expression_LDADD = $(UNIT_LIBS)
tests_unit_test_inference_SOURCES = tests/unit/test-inference.c tools/terms.c
tests_unit_test_inference_LDADD = $(UNIT_LIBS)
tests_unit_test_instructions_SOURCES = tests/unit/test-instructions.c $(MODEL)
tests_unit_test_instructions_LDADD = $(MODEL_LIBS)
tests_unit_test_memory_SOURCES = tests/unit/test-memory.c $(MODEL)
tests_unit_test_memory_LDADD = $(MODEL_LIBS)
tests_unit_test_memory_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=mmap
tests_unit_test_model_SOURCES = tests/unit/test-model.c $(MODEL)
tests_unit_test_model_LDADD = $(MODEL_LIBS)
tests_unit_test_report_events_SOURCES = tests/unit/test-report-events.c $(COMMAND_BASICS) \
	tools/intern.c tools/native-file.c tools/native-symbols.c tools/report-code.c \
	tools/report-data.c tools/report-deopts.c tools/report-native.c
tests_unit_test_report_events_LDADD = $(UNIT_LIBS) $(DEMANGLE_LIBS)
tests_unit_test_report_events_LDFLAGS = -Wl,--build-id=0x0123456789abcdef

# ---- Benchmarks, for x86-64. `make bench` runs each bench-NAME in turn.

BENCHMARKS = bench-register bench-debuggers bench-fast bench-inference bench-walk bench-throw \
	bench-jitdump bench-profile bench-report bench-convert
if WITH_JVM
BENCHMARKS += bench-jvm
endif
EXTRA_PROGRAMS = bench/crash bench/debugged bench/inference-scaling bench/jitdump bench/profile \
	bench/register bench/throw bench/walk
if WITH_TOOLS
check_PROGRAMS += tests/inference-accuracy
endif
EXTRA_DIST += bench/chain.h bench/convert.py bench/debuggers.py bench/fast.py bench/jvm.py \
	bench/jvm-meter.c bench/measure.h bench/report-workload.js bench/report.py bench/workload.h

# The baseline is kept as it was written, so it is built without our warnings. It defines the
# debuggers' symbols, which must be exported.
EXTRA_LTLIBRARIES = bench/libbaseline.la
bench_libbaseline_la_SOURCES = bench/baseline/baseline.c bench/baseline/baseline.h
bench_libbaseline_la_CFLAGS = -std=gnu11

bench_crash_LDADD = libjitreg.la bench/libbaseline.la
bench_crash_LDFLAGS = -no-install
bench_debugged_LDADD = libjitreg.la bench/libbaseline.la
# Static: in a core, lldb would read the shared library's descriptor instead of the baseline's.
bench_debugged_LDFLAGS = -static
tests_inference_accuracy_SOURCES = tests/inference-accuracy.c tools/rule-compare.c
tests_inference_accuracy_LDADD = libcore.la $(ELF_LIBS)
bench_inference_scaling_LDADD = libjitreg.la
bench_inference_scaling_LDFLAGS = -no-install
bench_jitdump_LDADD = libjitreg.la
bench_jitdump_LDFLAGS = -no-install
bench_profile_LDADD = libjitreg.la
bench_profile_LDFLAGS = -no-install
bench_register_LDADD = libjitreg.la bench/libbaseline.la
bench_register_LDFLAGS = -no-install
bench_throw_SOURCES = bench/throw.cc
bench_throw_LDADD = libjitreg.la
bench_throw_LDFLAGS = -no-install
bench_walk_LDADD = libjitreg.la
bench_walk_LDFLAGS = -no-install

.PHONY: bench $(BENCHMARKS)
bench:
	$(MAKE) -j1 $(BENCHMARKS)
bench-register bench-walk bench-jitdump bench-profile: bench-%: bench/%
	@$<
bench-debuggers: bench/debugged
	@python3 $(srcdir)/bench/debuggers.py $<
bench-fast: bench/crash
	@python3 $(srcdir)/bench/fast.py $<
bench-inference: tests/inference-accuracy bench/inference-scaling
	@tests/inference-accuracy $$($(CC) -print-file-name=libc.so.6) \
		$$($(CXX) -print-file-name=libstdc++.so.6) $$(command -v node) \
		$$(aarch64-linux-gnu-gcc -print-file-name=libc.so.6)
	@bench/inference-scaling
bench-throw: bench/throw
	@$<
	@LD_PRELOAD=libunwind.so.1 $<
bench-jvm: libjitreg-jvm.la
	@python3 $(srcdir)/bench/jvm.py .libs/libjitreg-jvm.so "$${JAVA_HOME:-$(with_jdk)}"
bench-report bench-convert: bench-%: tools/jitreg
	@python3 $(srcdir)/bench/$*.py $<

# ---- Fuzz targets. They get main() from libreplay, unless scripts/fuzz links libFuzzer ahead of it.

FUZZ_TARGETS = \
	tests/fuzz/core \
	tests/fuzz/inference \
	tests/fuzz/jitdump \
	tests/fuzz/perf-map \
	tests/fuzz/profile \
	tests/fuzz/unwind \
	tests/fuzz/v8-log
if WITH_TOOLS
check_PROGRAMS += $(FUZZ_TARGETS)
endif

EXTRA_LTLIBRARIES += tests/fuzz/libreplay.la
tests_fuzz_libreplay_la_SOURCES = tests/fuzz/replay.c tests/fuzz/read-back.c tests/fuzz/fuzz.h \
	tests/fuzz/commands.c tests/fuzz/commands.h
FUZZ_LIBS = tests/fuzz/libreplay.la libcore.la
FUZZ_COMMAND = $(filter-out %-main.o,$(tools_jitreg_OBJECTS)) tests/fuzz/libreplay.la

tests_fuzz_unwind_LDADD = $(FUZZ_LIBS)
tests_fuzz_inference_LDADD = $(FUZZ_LIBS)
tests_fuzz_core_LDADD = $(FUZZ_COMMAND) $(tools_jitreg_LDADD)
tests_fuzz_core_DEPENDENCIES = tools/jitreg $(FUZZ_LIBS)
tests_fuzz_jitdump_LDADD = $(FUZZ_COMMAND) $(tools_jitreg_LDADD)
tests_fuzz_jitdump_DEPENDENCIES = tools/jitreg $(FUZZ_LIBS)
tests_fuzz_perf_map_LDADD = $(FUZZ_COMMAND) $(tools_jitreg_LDADD)
tests_fuzz_perf_map_DEPENDENCIES = tools/jitreg $(FUZZ_LIBS)
tests_fuzz_profile_LDADD = $(FUZZ_COMMAND) $(tools_jitreg_LDADD)
tests_fuzz_profile_DEPENDENCIES = tools/jitreg $(FUZZ_LIBS)
tests_fuzz_v8_log_LDADD = $(FUZZ_COMMAND) $(tools_jitreg_LDADD)
tests_fuzz_v8_log_DEPENDENCIES = tools/jitreg $(FUZZ_LIBS)

.PHONY: fuzz-targets list-fuzz-targets
fuzz-targets: $(FUZZ_TARGETS)
list-fuzz-targets:
	@echo $(notdir $(FUZZ_TARGETS))
