//! Finished objects, from the system's assembler.

use jitreg::{lookup, Object};
use std::process::Command;
use std::{env, fs, process};

fn object_at(start: *const u8) -> Vec<u8> {
    let path = env::temp_dir().join(format!("jitreg-object-{}", process::id()));
    let script = r#"echo '.type f, %function; f: .zero 16; .size f, 16' | as -o "$1" &&
                    objcopy --change-section-address .text="$2" "$1""#;
    let mut command = Command::new("sh");
    command.args(["-c", script, "sh"]).arg(&path);
    command.arg(format!("{start:p}"));
    assert!(command.status().unwrap().success());
    let elf = fs::read(&path).unwrap();
    fs::remove_file(path).unwrap();
    elf
}

#[test]
fn an_object_has_names_until_it_is_dropped() {
    let start = vec![0u8; 16].leak().as_ptr();
    let object = unsafe { Object::register(object_at(start)) }.unwrap();
    assert_eq!(lookup(start)[0].name, "f");
    drop(object);
    assert!(lookup(start).is_empty());
}

#[test]
fn a_bad_object_is_refused_with_its_cause() {
    let error = unsafe { Object::register(vec![0; 100]) }.unwrap_err();
    assert!(error.to_string().contains("magic number"));
}
