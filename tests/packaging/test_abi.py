"""Programs that were built against a released jitreg.h keep working."""
import json
import os
import re

import pytest

from harness import programs, sanitizers, tools

HEADER = tools.SOURCE / "jitreg" / "jitreg.h"
RECORD = tools.SOURCE / "tests" / "packaging" / "abi.txt"


def enumerators(declaration):
    value = -1
    for constant in declaration["inner"]:
        given = re.search(r'"value": "(\d+)"', json.dumps(constant.get("inner", [])))
        value = int(given[1]) if given else value + 1
        if constant["kind"] == "EnumConstantDecl":
            yield f"constant {constant['name']} {value}"


def declarations():
    tree = json.loads(tools.run(tools.tool("clang"), "-fsyntax-only", "-Xclang", "-ast-dump=json",
                                HEADER).stdout)
    for item in tree["inner"]:
        name = item.get("name", "")
        if item["kind"] == "EnumDecl":
            yield from enumerators(item)
        elif not name.startswith("jitreg_"):
            continue
        elif item["kind"] == "RecordDecl":
            fields = [field for field in item.get("inner", []) if field["kind"] == "FieldDecl"]
            for index, field in enumerate(fields):
                yield f"field {name} {index} {field['name']}: {field['type']['qualType']}"
        else:
            kind = "inline" if item.get("inline") else item["kind"].removesuffix("Decl").lower()
            yield f"{kind} {name}: {item['type']['qualType']}"


def exports():
    library = programs.LIBRARIES / "libjitreg.so"
    if not library.exists():
        tools.missing("the shared library")
    yield "soname " + re.search(r"soname: \[(.*)\]", tools.run("readelf", "-d", library).stdout)[1]
    for line in tools.run("nm", "-D", "--defined-only", library).stdout.splitlines():
        if line.split()[1] != "A" and not sanitizers.is_own_symbol(line.split()[2]):
            yield "export " + line.split()[2]


def test_the_abi_is_the_recorded_one():
    actual = [*exports(), *declarations()]
    recorded = RECORD.read_text().splitlines()
    assert [line for line in recorded if line not in actual] == [], "this breaks built programs"
    if os.environ.get("JITREG_UPDATE_ABI"):
        RECORD.write_text("".join(line + "\n" for line in actual))
    else:
        assert [line for line in actual if line not in recorded] == [], "run `make update-abi`"


def test_only_the_api_is_exported_with_versions_and_the_protocol_without():
    exported = {line.split()[1] for line in exports() if line.startswith("export")}
    versioned = {name.split("@@")[0] for name in exported if "@@JITREG_" in name}
    api = {line.split()[1][:-1] for line in declarations() if line.startswith("function")}
    assert {name for name in exported if "@@JITREG_" not in name} == {
        "__jit_debug_descriptor", "__jit_debug_register_code"}
    # No program uses the others. Debuggers find or show them in a stripped library.
    assert {name for name in versioned if not name.startswith("jitreg_debug_")} == api | {
        "jitreg_step_interrupted"}


def test_the_static_library_has_no_other_global_names():
    names = tools.run("nm", "-g", "--defined-only", "-j", programs.link_options("static")[0])
    assert [name for name in names.stdout.split()
            if not re.match(r"jitreg_|__jit_debug_|\w+\.o:", name)
            and not sanitizers.is_own_symbol(name)] == []


def without_fields(text, struct, first):
    """The header, with the struct cut off before that field."""
    shorter, count = re.subn(
        rf"(struct {struct} {{[^}}]*?)(?:\n\t[^\n;,]*|,) \*?{first}\b[^}}]*}};",
        lambda match: match[1].rstrip(";") + ";\n};", text)
    assert count == 1
    return shorter


@pytest.mark.parametrize("cuts, expected", [
    ({"jitreg_code": "variables", "jitreg_inline": "call_column", "jitreg_deopt": "line",
      "jitreg_call": "is_inlined"}, "second b.js:7:2 first a.js:4:0 old o.js:3:0 "),
    ({"jitreg_position": "column", "jitreg_variable": "location_count"}, "old o.js:7:0 "),
    ({"jitreg_location": "value", "jitreg_step": "value"},
     "second b.js:7:2 first a.js:4:9 old o.js:3:8 ")])
def test_a_program_built_with_smaller_structs_runs(build, tmp_path, cuts, expected):
    text = re.sub(r"/\*.*?\*/", "", HEADER.read_text(), flags=re.S)
    for struct, first in cuts.items():
        text = without_fields(text, struct, first)
    (tmp_path / "jitreg.h").write_text(text)
    program = build("packaging/old-program.c", "-include", tmp_path / "jitreg.h",
                    *[f"-DSHORT_{struct}" for struct in cuts])
    assert tools.run(program).stdout == expected
