//! The C compiler and rustc agree on every constant, size and offset of the header.

use jitreg::sys::*;
use std::mem::size_of;
use std::os::raw::{c_char, c_void};
use std::path::Path;
use std::process::Command;
use std::{fs, ptr};

macro_rules! offset {
    ($name:ident, $field:ident) => {{
        let value = $name::default();
        ptr::addr_of!(value.$field) as usize - ptr::addr_of!(value) as usize
    }};
}

#[test]
#[allow(clippy::unnecessary_cast)]
fn the_structs_and_constants_are_those_of_c() {
    let facts = include!(concat!(env!("OUT_DIR"), "/facts.rs"));
    let lines = facts.map(|(in_c, _)| format!("printf(\"%zu\\n\", (size_t){in_c});\n"));
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("facts");
    let source = program.with_extension("c");
    let text = format!(
        "#include <stdio.h>\nint main(void) {{\n{}}}",
        lines.concat()
    );
    fs::write(&source, text).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-include", env!("JITREG_HEADER"), "-o"]);
    assert!(compiler
        .arg(&program)
        .arg(source)
        .status()
        .unwrap()
        .success());

    let output = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().count(), facts.len());
    for ((in_c, in_rust), line) in facts.iter().zip(output.lines()) {
        assert_eq!(line, in_rust.to_string(), "{in_c}");
    }
    assert!(facts
        .iter()
        .any(|fact| fact.0 == "offsetof(struct jitreg_code, name)"));
}
