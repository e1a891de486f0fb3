//! The calls that concern the whole process.

use crate::error::{check, to_c, Result};
use crate::sys;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

// SAFETY, for the calls here: the library copies the strings that it is given.

/// An output beyond the debuggers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Output {
    /// `/tmp/perf-PID.map`
    PerfMap = sys::JITREG_OUTPUT_PERFMAP,
    /// `jit-PID.dump`
    Jitdump = sys::JITREG_OUTPUT_JITDUMP,
    /// Samples, into `jitreg-PID.prof`.
    Profile = sys::JITREG_OUTPUT_PROFILE,
}

/// Turns on all of these outputs or none, and tells them of the code that is already registered.
pub fn enable(outputs: &[Output]) -> Result<()> {
    let bits = outputs.iter().fold(0, |bits, &output| bits | output as u32);
    check(unsafe { sys::jitreg_enable(bits) }).map(drop)
}

/// Lets panics, C++ exceptions and `std::backtrace` pass through registered code.
///
/// # Safety
/// The system's unwinder trusts the rules of all code that is or will be registered.
pub unsafe fn enable_unwinder() -> Result<()> {
    check(sys::jitreg_enable(sys::JITREG_OUTPUT_UNWINDER)).map(drop)
}

/// Starts a profile in a file that must not exist yet, by default `jitreg-PID.prof`. `hertz` is the
/// ticks in a second of CPU time, and 0 gives 1000.
pub fn start_profile(path: Option<&Path>, hertz: u32) -> Result<()> {
    let path = path
        .map(|path| to_c(path.as_os_str().as_bytes()))
        .transpose()?;
    let path = path.as_ref().map_or(ptr::null(), |path| path.as_ptr());
    check(unsafe { sys::jitreg_profile_start(path, hertz) }).map(drop)
}

/// Ends the profile, however it was started.
pub fn stop_profile() -> Result<()> {
    check(unsafe { sys::jitreg_profile_stop() }).map(drop)
}

/// Gives debuggers the text of a source that is in no file. It replaces any of that name.
pub fn add_source(file: &str, text: &str) -> Result<()> {
    let file = to_c(file.as_bytes())?;
    check(unsafe { sys::jitreg_add_source(file.as_ptr(), text.as_ptr().cast(), text.len()) })
        .map(drop)
}

/// Takes such a text back.
pub fn remove_source(file: &str) -> Result<()> {
    let file = to_c(file.as_bytes())?;
    check(unsafe { sys::jitreg_remove_source(file.as_ptr()) }).map(drop)
}

/// Call before installing a seccomp filter. It ends the outputs that have files, for good.
pub fn sandbox() {
    unsafe { sys::jitreg_sandbox() }
}
