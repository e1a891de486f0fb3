//! Code that runs, as backtraces and gdb see it.
#![cfg(target_arch = "x86_64")]

use jitreg::registers::x86_64::{RBP, RSI, RSP};
use jitreg::*;
use std::process::Command;
use std::sync::Mutex;
use std::{env, mem};

// push rbp; mov rbp, rsi; call rdi; pop rbp; ret
const MACHINE_CODE: [u8; 8] = [0x55, 0x48, 0x89, 0xf5, 0xff, 0xd7, 0x5d, 0xc3];

extern "C" {
    fn mmap(at: usize, size: usize, access: i32, flags: i32, file: i32, offset: i64) -> *mut u8;
}

fn describe(start: *const u8) -> Code<'static> {
    let mut code = Code::new("checkout", start, MACHINE_CODE.len());
    code.source("shop.js", 10);
    code.step(1, Step::Cfa(RSP, 16))
        .step(1, Step::Saved(RBP, -16));
    code.step(7, Step::Cfa(RSP, 8)).step(7, Step::Restored(RBP));
    let total = code.inline(Inline {
        name: "total",
        file: Some("cart.js"),
        call_line: 12,
        ..Default::default()
    });
    code.position(4, 5, 0, total)
        .position(6, 13, 0, InlineId::NONE);

    let size = code.define("size", Form::Enum(Type::U32, &[("SMALL", 1), ("LARGE", 2)]));
    let fields = [
        Field {
            name: "price",
            of: Type::I32,
            ..Default::default()
        },
        Field {
            name: "size",
            of: size,
            offset: 4,
            bits: 0,
        },
    ];
    let item = code.define("item", Form::Struct(8, &fields));
    let locations = &[(0..4, Place::Memory(RSI, 0)), (4..7, Place::Memory(RBP, 0))];
    code.variable(Variable {
        name: "first",
        of: item,
        is_argument: true,
        locations,
        ..Default::default()
    });
    code
}

fn run(callee: extern "C" fn()) {
    const ALL_ACCESS: i32 = 7;
    const PRIVATE_ANONYMOUS: i32 = 0x22;
    unsafe {
        let start = mmap(0, 4096, ALL_ACCESS, PRIVATE_ANONYMOUS, -1, 0);
        start.copy_from(MACHINE_CODE.as_ptr(), MACHINE_CODE.len());
        let _kept = describe(start).register().unwrap();
        let function: extern "C" fn(extern "C" fn(), &[i32; 2]) = mem::transmute(start);
        function(callee, &[42, 2]);
    }
}

#[test]
fn a_backtrace_passes_through_generated_code() {
    static SEEN: Mutex<Option<(Backtrace, Vec<usize>)>> = Mutex::new(None);
    extern "C" fn look() {
        *SEEN.lock().unwrap() = Some((Backtrace::capture(), trace(&mut [0; 64]).to_vec()));
    }

    run(look);
    let (backtrace, pcs) = SEEN.lock().unwrap().take().unwrap();
    let calls: Vec<_> = backtrace
        .calls()
        .map(|call| (call.name.as_str(), call.line))
        .collect();
    assert_eq!(calls, [("total", 5), ("checkout", 12)]);
    assert_eq!(backtrace.cut_short, None);
    assert!(backtrace.frames[3].library.is_some());
    let callers: Vec<_> = backtrace.frames[2..].iter().map(|frame| frame.pc).collect();
    assert_eq!(pcs[1..], callers);
}

#[test]
fn gdb_shows_the_lines_and_the_values() {
    let commands = [
        "set breakpoint pending on",
        "break cart.js:5",
        "run",
        "backtrace",
    ];
    let output = Command::new("gdb")
        .args(["-nx", "-batch", "-ex", "set print frame-arguments all"])
        .args(commands.iter().flat_map(|command| ["-ex", command]))
        .arg("--args")
        .arg(env::current_exe().unwrap())
        .arg("a_backtrace_passes")
        .output()
        .expect("gdb");
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("total () at cart.js:5"), "{text}");
    assert!(
        text.contains("checkout (first={price = 42, size = LARGE}) at shop.js:12"),
        "{text}"
    );
    assert!(text.contains("running::run"), "{text}");
}
