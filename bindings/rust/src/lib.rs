//! Describe generated code once, and gdb, lldb, cores, backtraces and profilers get its names, its
//! lines and its callers.
//!
//! ```
//! use jitreg::{Code, InlineId, Kind};
//!
//! # let memory = [0u8; 32];
//! # let (start, size) = (memory.as_ptr(), memory.len());
//! let mut code = Code::new("checkout", start, size);
//! code.kind(Kind::Optimized).source("shop.js", 10);
//! code.position(8, 12, 0, InlineId::NONE);
//!
//! let registration = code.register()?;
//! assert_eq!(jitreg::lookup(start.wrapping_add(8))[0].line, 12);
//! drop(registration); // Before the memory is used again.
//! assert!(jitreg::lookup(start).is_empty());
//! # Ok::<(), jitreg::Error>(())
//! ```
//!
//! On an architecture that jitreg does not support, calls fail with
//! [`std::io::ErrorKind::Unsupported`].
#![warn(missing_docs)]

mod backtrace;
mod code;
mod error;
mod object;
mod outputs;
mod registration;
mod terms;

pub use backtrace::{lookup, print_backtrace, trace, Backtrace, Call, Frame};
pub use code::Code;
pub use error::{Error, Result};
pub use object::Object;
pub use outputs::*;
pub use registration::{register_all, Registration};
pub use terms::*;

/// DWARF's register numbers, in a module for each architecture.
#[allow(missing_docs)]
pub mod registers {
    include!(concat!(env!("OUT_DIR"), "/registers.rs"));
}

/// All of jitreg.h but its inline functions. The `_sized` calls take [`sys::SIZES`].
#[allow(missing_docs, non_camel_case_types, clippy::unused_unit)]
pub mod sys {
    use std::os::raw::{c_char, c_int, c_uint, c_void};

    include!(concat!(env!("OUT_DIR"), "/sys.rs"));
}
