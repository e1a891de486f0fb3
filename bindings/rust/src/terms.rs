//! The words that a description is made of. Registers are those of [`crate::registers`].

use crate::sys::*;
use std::ops::Range;

/// What sort of code it is. Profiles are summed by this.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Kind {
    Function = JITREG_KIND_FUNCTION,
    Baseline = JITREG_KIND_BASELINE,
    Optimized = JITREG_KIND_OPTIMIZED,
    Interpreter = JITREG_KIND_INTERPRETER,
    Stub = JITREG_KIND_STUB,
    Builtin = JITREG_KIND_BUILTIN,
    Regexp = JITREG_KIND_REGEXP,
    Wasm = JITREG_KIND_WASM,
}

/// Where the code's unwind rules come from, if not from [`crate::Code::step`] alone.
#[derive(Clone, Copy, Debug)]
pub enum Unwind<'a> {
    /// The code keeps the usual chain of frame pointers.
    FramePointer,
    /// From these instructions, which may be a copy. Steps at offset 0 give the state at entry.
    Infer(&'a [u8]),
    /// From the trailer behind the instructions in this object, which may be a copy.
    Trailer(&'a [u8]),
    /// From an `.eh_frame`, and the address that its relative pointers assume if not its own.
    EhFrame(&'a [u8], Option<u64>),
}

/// A change to the frame. Without any, the frame is as a call leaves it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Step<'a> {
    /// The caller's stack pointer (the CFA) is the register plus the offset.
    Cfa(u32, i32),
    /// The caller's value of the register is stored at the CFA plus the offset.
    Saved(u32, i32),
    /// The register holds the caller's value again.
    Restored(u32),
    /// The caller's value of the first register is in the second.
    Moved(u32, u32),
    /// The caller's value of the register is nowhere.
    Lost(u32),
    /// Keeps the whole state, ahead of an early epilogue.
    Remember,
    /// Returns to that state.
    Recall,
    /// There is no caller.
    Outermost,
    /// On aarch64, the return address is signed.
    Signed {
        /// And not with key A.
        with_key_b: bool,
    },
    /// It is plain again.
    Authenticated,
    /// The CFA is the result of a DWARF expression.
    CfaComputed(&'a [u8]),
    /// The register is stored at the result of one, which starts with the CFA pushed.
    SavedComputed(u32, &'a [u8]),
    /// The register is that result.
    Computed(u32, &'a [u8]),
}

/// An inlined call or a block of one description.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InlineId(pub(crate) u32);

impl InlineId {
    /// The code's own function.
    pub const NONE: Self = Self(0);
}

/// An inlined call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inline<'a> {
    /// The callee,
    pub name: &'a str,
    /// its file,
    pub file: Option<&'a str>,
    /// and the line where it is declared.
    pub line: u32,
    /// The caller,
    pub parent: InlineId,
    /// the line of the call in the caller's file,
    pub call_line: u32,
    /// and its column.
    pub call_column: u32,
}

/// When optimized code bails out.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum DeoptKind {
    #[default]
    Unspecified = JITREG_DEOPT_UNSPECIFIED,
    Eager = JITREG_DEOPT_EAGER,
    Soft = JITREG_DEOPT_SOFT,
    Lazy = JITREG_DEOPT_LAZY,
}

/// A place where optimized code can bail out. Several may share an offset, but not an id.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Deopt<'a> {
    pub id: u32,
    pub offset: u32,
    pub kind: DeoptKind,
    pub reason: &'a str,
    pub line: u32,
    pub column: u32,
    pub inlined: InlineId,
}

/// One of the constants here, or what [`crate::Code::define`] has returned for the same code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Type(pub(crate) u32);

#[allow(missing_docs)]
impl Type {
    pub const I64: Self = Self(JITREG_TYPE_INT64);
    pub const I32: Self = Self(JITREG_TYPE_INT32);
    pub const I16: Self = Self(JITREG_TYPE_INT16);
    pub const I8: Self = Self(JITREG_TYPE_INT8);
    pub const U64: Self = Self(JITREG_TYPE_UINT64);
    pub const U32: Self = Self(JITREG_TYPE_UINT32);
    pub const U16: Self = Self(JITREG_TYPE_UINT16);
    pub const U8: Self = Self(JITREG_TYPE_UINT8);
    pub const F64: Self = Self(JITREG_TYPE_DOUBLE);
    pub const F32: Self = Self(JITREG_TYPE_FLOAT);
    pub const BOOL: Self = Self(JITREG_TYPE_BOOL);
    pub const POINTER: Self = Self(JITREG_TYPE_POINTER);
    /// Debuggers show arrays of it, and pointers to it, as text.
    pub const CHAR: Self = Self(JITREG_TYPE_CHAR);

    /// What [`crate::Code::define`] returns at its call of this number, from 0. A pointer to a
    /// struct may be defined before the struct.
    pub const fn defined(number: u32) -> Self {
        Self(JITREG_TYPE_DEFINED.saturating_add(number))
    }
}

/// A field of a struct or union.
#[derive(Clone, Copy, Debug, Default)]
pub struct Field<'a> {
    /// Empty for an anonymous struct or union.
    pub name: &'a str,
    /// Its type.
    pub of: Type,
    /// In bytes, or for a bit-field in bits.
    pub offset: u32,
    /// The width of a bit-field.
    pub bits: u32,
}

/// The form of a type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Form<'a> {
    /// With its size.
    Struct(u32, &'a [Field<'a>]),
    /// With its size.
    Union(u32, &'a [Field<'a>]),
    /// With its number of elements.
    Array(Type, u32),
    /// The same, for a vector register.
    Vector(Type, u32),
    /// To that type.
    Pointer(Type),
    /// An integer type, with names for its values.
    Enum(Type, &'a [(&'a str, i64)]),
    /// Another name for that type.
    Typedef(Type),
    /// The program's own type of the same name, with its size.
    Host(u32),
}

/// Where a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In a register.
    Register(u32),
    /// In memory at the CFA plus the offset.
    Frame(i64),
    /// In memory at the register plus the offset.
    Memory(u32, i64),
    /// Nowhere: these are its bits.
    Constant(i64),
}

/// An argument or a local.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variable<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its type.
    pub of: Type,
    /// Arguments are shown in the order in which they are added.
    pub is_argument: bool,
    /// The call or block that it belongs to.
    pub inlined: InlineId,
    /// Outside these ranges of offsets, debuggers show it as optimized out.
    pub locations: &'a [(Range<u32>, Place)],
}
