//! Failures, with the library's own words for them.

use crate::sys;
use std::ffi::{CStr, CString};
use std::os::raw::{c_char, c_int};
use std::{fmt, io};

/// Why a call failed. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: io::ErrorKind,
    message: String,
}

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// `InvalidInput` for a bad description, `NotFound` for code that is no longer registered, and
    /// otherwise the kind of the C call's errno value.
    pub fn kind(&self) -> io::ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: io::ErrorKind, message: String) -> Self {
        Self { kind, message }
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self::new(io::ErrorKind::InvalidInput, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// For the calls that a signal handler may make, which leave no message.
pub(crate) fn check_errno(result: c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result))
}

pub(crate) fn check(result: c_int) -> Result<usize> {
    check_errno(result).map_err(|error| {
        // SAFETY: the text is valid until this thread's next failure.
        let message = unsafe { from_c(sys::jitreg_last_error()) };
        Error::new(error.kind(), message.unwrap_or_default())
    })
}

pub(crate) fn to_c(text: &[u8]) -> Result<CString> {
    CString::new(text).map_err(|_| {
        Error::invalid(format!(
            "{:?} has a NUL in it",
            String::from_utf8_lossy(text)
        ))
    })
}

/// # Safety
/// `text` is null or a C string.
pub(crate) unsafe fn from_c(text: *const c_char) -> Option<String> {
    (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
}
