//! Interpreted calls, through the raw bindings.

use jitreg::sys::*;
use jitreg::Backtrace;
use std::mem::size_of;
use std::os::raw::{c_char, c_void};
use std::ptr;

/// One call: its function and its position.
static FRAME: [usize; 2] = [0x1000, 1];

fn text(bytes: &'static [u8]) -> *const c_char {
    bytes.as_ptr().cast()
}

unsafe extern "C" fn run(_frame: *mut c_void) -> usize {
    let frames = Backtrace::capture().frames;
    let mut calls = frames.iter().flat_map(|frame| &frame.calls);
    usize::from(calls.any(|call| call.name == "checkout" && call.line == 12))
}

#[test]
fn an_interpreted_call_is_in_a_backtrace() {
    let layout = jitreg_layout {
        name: text(b"loop\0"),
        frame: text(b"argument\0"),
        function: text(b"[frame]\0"),
        position: text(b"[frame + 8]\0"),
        ..Default::default()
    };
    let position = jitreg_position {
        offset: 1,
        line: 12,
        ..Default::default()
    };
    let function = jitreg_function {
        function: FRAME[0] as *const c_void,
        name: text(b"checkout\0"),
        file: text(b"shop.js\0"),
        size: 2,
        positions: &position,
        position_count: 1,
        ..Default::default()
    };
    let sizes = (size_of::<jitreg_function>(), size_of::<jitreg_position>());
    let mut interpreter = ptr::null();
    unsafe {
        let size = size_of::<jitreg_layout>();
        assert_eq!(
            jitreg_add_interpreter_sized(&layout, &mut interpreter, size),
            0
        );
        assert_eq!(
            jitreg_add_functions_sized(interpreter, &function, 1, sizes.0, sizes.1),
            0
        );
        let enter = (*interpreter).enter.unwrap();
        assert_eq!(enter(FRAME.as_ptr() as *mut c_void, Some(run)), 1);
        assert_eq!(jitreg_remove_function(function.function), 0);
        assert_eq!(enter(FRAME.as_ptr() as *mut c_void, Some(run)), 0);
    }
}
