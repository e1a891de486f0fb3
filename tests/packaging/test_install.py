"""The installed tree, as a user or a packager gets it."""
import os
import re
import shlex
import shutil

import pytest

from harness import programs, sanitizers, tools
from harness.programs import DEMO


def make(*arguments):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    return tools.run(tools.tool("make"), "-C", tools.BUILD, *arguments, env=environment,
                     timeout=600)


def places(prefix):
    """Wherever the build was configured to go, this puts it under prefix."""
    return [f"prefix={prefix}", f"bindir={prefix}/bin", f"libdir={prefix}/lib/multi-arch",
            f"includedir={prefix}/include", f"datadir={prefix}/share", f"mandir={prefix}/share/man",
            f"gdbautoloadroot={prefix}/share/gdb/auto-load"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    # Staged, or libtool would refuse a folder other than the configured one.
    make("install", f"DESTDIR={folder}", *places(""))
    libraries = folder / "lib" / "multi-arch"
    description = libraries / "pkgconfig" / "jitreg.pc"
    description.write_text(f"libdir={libraries}\nincludedir={folder}/include\n"
                           + re.sub(r"(?m)^\w+=.*\n", "", description.read_text()))
    return folder


@pytest.fixture
def environment(prefix):
    libraries = prefix / "lib" / "multi-arch"
    return {**os.environ, "PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
            "CFLAGS": shlex.join(flag for flag in sanitizers.FLAGS if not flag.startswith("-Wl,")),
            "LDFLAGS": shlex.join(sanitizers.FLAGS), "LD_LIBRARY_PATH": str(libraries)}


def assert_gets_its_backtrace(program, environment):
    output = tools.run(tools.gdb(), "-nx", "-batch", "-ex", "run", "-ex", "bt", program,
                       env=environment).stdout
    assert re.search(r"total \(\) at cart.js:5\n.* checkout \(\) at shop.js:12\n.* main ", output)


@pytest.mark.parametrize("static", [False, True])
def test_a_program_builds_with_pkg_config(environment, tmp_path, static):
    flags = tools.run(tools.tool("pkg-config"), "--cflags", "--libs", "jitreg",
                      *["--static"] * static, env=environment).stdout
    if static:
        programs.link_options("static")
        flags = flags.replace("-ljitreg", "-l:libjitreg.a")
    tools.run(*shlex.split(os.environ.get("CC", "cc")), *sanitizers.FLAGS, "-g", DEMO,
              "-o", tmp_path / "demo", *shlex.split(flags))
    assert_gets_its_backtrace(tmp_path / "demo", environment)


def test_a_cmake_project_finds_the_package(prefix, environment, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.18)
        project(demo C)
        find_package(jitreg 0.1 REQUIRED)
        add_executable(demo {DEMO})
        target_link_libraries(demo jitreg::jitreg)""")
    del environment["PKG_CONFIG_PATH"]
    tools.run(tools.tool("cmake"), "-B", "out",
              f"-Djitreg_DIR={prefix}/lib/multi-arch/cmake/jitreg",
              cwd=tmp_path, env=environment)
    tools.run("cmake", "--build", "out", cwd=tmp_path, env=environment)
    assert_gets_its_backtrace(tmp_path / "out" / "demo", environment)


def test_a_meson_project_finds_the_dependency(environment, tmp_path):
    shutil.copy(DEMO, tmp_path)
    (tmp_path / "meson.build").write_text(
        "project('demo', 'c')\nexecutable('demo', 'demo.c', dependencies: dependency('jitreg'))")
    tools.run(tools.tool("meson"), "setup", "out", cwd=tmp_path, env=environment)
    tools.run("meson", "compile", "-C", "out", cwd=tmp_path, env=environment)
    assert_gets_its_backtrace(tmp_path / "out" / "demo", environment)


def test_uninstall_leaves_nothing(tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    make("uninstall", f"DESTDIR={tmp_path}")
    assert [path for path in tmp_path.rglob("*")
            if not path.is_dir() or path.name.split("_")[0] == "jitreg"] == []


def command(prefix):
    if not (prefix / "bin" / "jitreg").exists():
        tools.missing("the jitreg command")
    return prefix / "bin" / "jitreg"


def test_the_manual_pages_are_up_to_date(prefix, tmp_path):
    tools.run(tools.SOURCE / "man" / "generate", command(prefix), tmp_path)
    for section in "13":
        installed = prefix / "share" / "man" / f"man{section}" / f"jitreg.{section}"
        fresh = tmp_path / installed.name
        assert installed.read_text() == fresh.read_text(), "run `make update-manual`"
    assert (prefix / "share" / "man" / "man3" / "jitreg_add.3").exists()


@pytest.mark.parametrize("words, expected", [
    ("ins", "inspect"), ("--v", "--version"), ("inspect --j", "--json"),
    ("report --format f", "folded"), ("report --b", "--bottom-up"), ("report some-file", "")])
def test_bash_completes_commands_and_options(prefix, words, expected):
    script = prefix / "share" / "bash-completion" / "completions" / "jitreg"
    assert tools.run(tools.tool("bash"), "-c", f"""source {script}
        COMP_WORDS=(jitreg {words}) COMP_CWORD={len(words.split())}
        _jitreg {command(prefix)}
        echo -n "${{COMPREPLY[@]}}" """).stdout == expected
