//! The safe calls, on memory that stands for code, and on code that runs.

use jitreg::*;
use std::io::ErrorKind;
use std::{fs, process};

fn memory() -> *const u8 {
    vec![0u8; 256].leak().as_ptr()
}

fn names_at(address: *const u8) -> Vec<String> {
    lookup(address).into_iter().map(|call| call.name).collect()
}

#[test]
fn a_dropped_registration_leaves_no_name() {
    let start = memory();
    let registration = Code::new("größe", start, 16).register().unwrap();
    assert_eq!(names_at(start), ["größe"]);
    drop(registration);
    assert!(lookup(start).is_empty());
}

#[test]
fn replaced_code_does_not_take_its_successor_along() {
    let start = memory();
    let mut old = Code::new("old", start, 16).register().unwrap();
    let new = Code::new("new", start, 32).register().unwrap();
    assert!(!old.is_current() && new.is_current());
    assert_eq!(
        old.moved_to(memory()).unwrap_err().kind(),
        ErrorKind::NotFound
    );
    drop(old);
    assert_eq!(names_at(start), ["new"]);
}

#[test]
fn a_move_takes_the_name_along_and_replaces_what_was_there() {
    let (from, to) = (memory(), memory());
    let mut moving = Code::new("moving", from, 32).register().unwrap();
    let below = Code::new("below", to, 8).register().unwrap();
    let covered = Code::new("covered", to.wrapping_add(16), 8)
        .register()
        .unwrap();
    moving.will_move().unwrap();
    moving.moved_to(to.wrapping_add(8)).unwrap();
    assert!(below.is_current() && !covered.is_current() && lookup(from).is_empty());
    assert_eq!(names_at(to.wrapping_add(16)), ["moving"]);
    drop(moving);
    assert!(lookup(to.wrapping_add(16)).is_empty());
}

#[test]
fn a_patch_runs_only_within_the_code() {
    let start = memory();
    let patched = Code::new("patched", start, 32).register().unwrap();
    assert_eq!(patched.patch(28..32, || 7).unwrap(), 7);
    let refused = patched.patch(30..33, || unreachable!()).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::InvalidInput);
    assert_eq!(names_at(start), ["patched"]);
}

#[test]
fn deep_inlining_and_long_names_come_back_whole() {
    let (start, name) = (memory(), "n".repeat(5000));
    let mut code = Code::new("outer", start, 16);
    let parent = (1..=20).fold(InlineId::NONE, |parent, call_line| {
        code.inline(Inline {
            name: &name,
            file: Some("in.js"),
            parent,
            call_line,
            ..Default::default()
        })
    });
    let _kept = code
        .source("out.js", 1)
        .position(4, 99, 7, parent)
        .register()
        .unwrap();
    let calls = lookup(start.wrapping_add(4));
    assert_eq!(calls.len(), 21);
    assert!(calls[..20]
        .iter()
        .all(|call| call.name == name && call.is_inlined));
    assert_eq!((calls[0].line, calls[0].column, calls[1].line), (99, 7, 20));
    assert_eq!(
        (calls[20].file.as_deref(), calls[20].line),
        (Some("out.js"), 1)
    );
}

#[test]
fn a_bad_description_names_its_fault_and_changes_nothing() {
    let start = memory();
    let fault = |code: &mut Code| {
        let error = code.register().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        error.to_string()
    };
    let new = || Code::new("f", start, 16);
    assert!(fault(new().position(40, 1, 0, InlineId::NONE)).contains("positions[0].offset is 40"));
    assert!(fault(new().source("a\0b", 1)).contains("NUL"));
    assert!(fault(new().unwind(Unwind::Infer(&[0; 15]))).contains("15 bytes"));
    assert!(fault(new().returns(Type::defined(3))).contains("return_type"));
    assert!(register_all(&[new(), new()]).is_err());
    assert!(lookup(start).is_empty());
}

#[test]
fn only_described_points_can_be_deoptimized() {
    let point = Deopt {
        id: 7,
        reason: "overflow",
        ..Default::default()
    };
    let registration = Code::new("f", memory(), 16)
        .deopt(point)
        .register()
        .unwrap();
    registration.deoptimized(7).unwrap();
    assert_eq!(
        registration.deoptimized(8).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn code_without_rules_is_one_gap() {
    let mut code = Code::new("f", memory(), 16);
    assert_eq!(
        code.register().unwrap().unwind_gaps().unwrap().first(),
        Some(&(0..16))
    );
    assert!(code
        .leaf()
        .register()
        .unwrap()
        .unwind_gaps()
        .unwrap()
        .is_empty());
}

#[test]
fn the_perf_map_has_code_from_before_it_was_on() {
    let start = memory();
    let _kept = Code::new("mapped", start, 16).register().unwrap();
    enable(&[Output::PerfMap]).unwrap();
    let path = format!("/tmp/perf-{}.map", process::id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    assert!(
        map.contains(&format!("{:x} 10 mapped", start as usize)),
        "{map}"
    );
}

#[test]
fn a_profile_is_written_between_start_and_stop() {
    let path = format!("{}/{}.prof", env!("CARGO_TARGET_TMPDIR"), process::id());
    let _kept = Code::new("profiled", memory(), 16).register().unwrap();
    start_profile(Some(path.as_ref()), 100).unwrap();
    stop_profile().unwrap();
    let profile = fs::read(&path).unwrap();
    fs::remove_file(path).unwrap();
    assert!(profile.windows(8).any(|bytes| bytes == b"profiled"));
    assert_eq!(stop_profile().unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_source_can_be_removed_once() {
    add_source("<eval>", "1 + 1").unwrap();
    remove_source("<eval>").unwrap();
    assert_eq!(
        remove_source("<eval>").unwrap_err().kind(),
        ErrorKind::NotFound
    );
}
