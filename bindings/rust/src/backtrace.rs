//! Walks of the calling thread's stack, through native and generated code.

use crate::error::{check_errno, from_c};
use crate::sys;
use std::io;
use std::mem::size_of;
use std::os::raw::{c_char, c_int};
use std::os::unix::io::{AsFd, AsRawFd};
use std::ptr::null;

/// A function that is under way at an address, or a call that was inlined into it.
#[allow(missing_docs)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    pub name: String,
    pub file: Option<String>,
    pub line: u32,
    pub column: u32,
    pub is_inlined: bool,
}

/// One frame on the stack.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The address that it goes on at.
    pub pc: usize,
    /// Its stack pointer.
    pub sp: usize,
    /// Of registered code, innermost first.
    pub calls: Vec<Call>,
    /// Of native code: its file, and `pc` as that file has it.
    pub library: Option<(String, usize)>,
}

/// The frames of a stack, innermost first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backtrace {
    /// The first is that of [`Backtrace::capture`].
    pub frames: Vec<Frame>,
    /// Why the walk did not reach the stack's end.
    pub cut_short: Option<String>,
}

/// Asks again with more room until all fits. `ask` fills in calls, and returns how many there are.
fn collect_calls(
    mut ask: impl FnMut(&mut [sys::jitreg_call], &mut [c_char]) -> c_int,
) -> Vec<Call> {
    let mut calls = vec![sys::jitreg_call::default(); 8];
    let mut text = vec![0; 1024];
    loop {
        let count = usize::try_from(ask(&mut calls, &mut text)).unwrap_or(0);
        if count > calls.len() {
            calls.resize(count, Default::default());
        } else if calls[..count].iter().any(|call| call.is_cut != 0) {
            text.resize(4 * text.len(), 0);
        } else {
            // SAFETY: the strings are in `text`.
            let owned = |call: &sys::jitreg_call| Call {
                name: unsafe { from_c(call.name) }.unwrap_or_default(),
                file: unsafe { from_c(call.file) },
                line: call.line,
                column: call.column,
                is_inlined: call.is_inlined != 0,
            };
            return calls[..count].iter().map(owned).collect();
        }
    }
}

/// The calls at an instruction, innermost first. For a return address, pass one less.
pub fn lookup(instruction: *const u8) -> Vec<Call> {
    let address = instruction as usize;
    // SAFETY: the library takes the address as a number, and keeps to the sizes.
    collect_calls(|calls, text| unsafe {
        let (max, size) = (calls.len() as _, size_of::<sys::jitreg_call>());
        sys::jitreg_lookup_sized(
            address as _,
            calls.as_mut_ptr(),
            max,
            text.as_mut_ptr(),
            text.len(),
            size,
        )
    })
}

impl Backtrace {
    /// Walks the stack from here. It allocates, so a signal handler must use [`trace`] instead.
    #[inline(never)]
    pub fn capture() -> Self {
        let mut walk = sys::jitreg_walk::default();
        let mut frame = sys::jitreg_frame::default();
        let mut frames = Vec::new();
        // SAFETY: the walk starts in this frame, which lasts, and the sizes are right.
        unsafe {
            sys::jitreg_walk_begin(&mut walk, null());
            while sys::jitreg_walk_next_sized(&mut walk, &mut frame, size_of::<sys::jitreg_frame>())
                > 0
            {
                let calls = collect_calls(|calls, text| {
                    let (max, size) = (calls.len() as _, size_of::<sys::jitreg_call>());
                    sys::jitreg_walk_calls_sized(
                        &mut walk,
                        calls.as_mut_ptr(),
                        max,
                        text.as_mut_ptr(),
                        text.len(),
                        size,
                    )
                });
                let library = from_c(frame.library).map(|file| (file, frame.library_offset));
                frames.push(Frame {
                    pc: frame.pc as usize,
                    sp: frame.sp,
                    calls,
                    library,
                });
            }
            let end = sys::jitreg_walk_ended(&walk);
            let is_whole = end == sys::JITREG_WALK_OUTERMOST as c_int;
            let cut_short = from_c(sys::jitreg_walk_end_text(end)).filter(|_| !is_whole);
            Self { frames, cut_short }
        }
    }

    /// The calls in registered code, innermost first.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.frames.iter().flat_map(|frame| &frame.calls)
    }
}

/// Stores the return addresses from here on, and gives those that fit. A signal handler may call
/// this.
#[inline(always)]
pub fn trace(pcs: &mut [usize]) -> &[usize] {
    let max = c_int::try_from(pcs.len()).unwrap_or(c_int::MAX);
    // SAFETY: the library stores at most `max` words.
    let count = unsafe { sys::jitreg_backtrace(pcs.as_mut_ptr().cast(), max, null()) };
    &pcs[..count.clamp(0, max) as usize]
}

/// Prints a line for each call, and returns the number of frames. A signal handler may call this.
#[inline(always)]
pub fn print_backtrace(to: impl AsFd) -> io::Result<usize> {
    // SAFETY: the descriptor is open.
    check_errno(unsafe { sys::jitreg_print_backtrace(to.as_fd().as_raw_fd(), null()) })
}
