//! The builder of descriptions.

use crate::error::{check, to_c, Error, Result};
use crate::sys::{self, *};
use crate::terms::*;
use crate::{register_all, Registration};
use std::ffi::CString;
use std::marker::PhantomData;
use std::ops::Range;
use std::os::raw::{c_char, c_void};
use std::ptr::null;
use std::slice;

/// The description of one function. Nothing is checked until it is registered.
///
/// Offsets count from the start of the code. Positions and steps come in order of offset.
#[derive(Default)]
pub struct Code<'a> {
    pub(crate) head: jitreg_code,
    steps: Vec<jitreg_step>,
    expressions: Vec<jitreg_expression>,
    positions: Vec<jitreg_position>,
    inlines: Vec<jitreg_inline>,
    deopts: Vec<jitreg_deopt>,
    variables: Vec<jitreg_variable>,
    types: Vec<jitreg_definition>,
    data: Vec<jitreg_range>,
    // The structs above point into these, whose contents never move.
    strings: Vec<CString>,
    locations: Vec<Vec<jitreg_location>>,
    members: Vec<Vec<jitreg_member>>,
    borrowed: PhantomData<&'a [u8]>,
    error: Option<Error>,
}

// SAFETY: the pointers lead to what it owns or borrows, and nothing is written through them.
unsafe impl Send for Code<'_> {}
unsafe impl Sync for Code<'_> {}

impl<'a> Code<'a> {
    /// For `size` bytes of instructions that run at `start`. The pointer is only an address: what
    /// must be read is passed to [`Code::unwind`].
    pub fn new(name: &str, start: *const u8, size: usize) -> Self {
        let mut code = Self::default();
        code.head.name = code.keep(name);
        code.head.start = start.cast();
        code.head.size = size;
        code
    }

    fn keep(&mut self, text: &str) -> *const c_char {
        match to_c(text.as_bytes()) {
            Ok(string) => self.strings.push(string),
            Err(error) => self.error = Some(error),
        }
        self.strings.last().map_or(null(), |string| string.as_ptr())
    }

    fn keep_unless_empty(&mut self, text: &str) -> *const c_char {
        match text {
            "" => null(),
            _ => self.keep(text),
        }
    }

    /// The default is [`Kind::Function`].
    pub fn kind(&mut self, kind: Kind) -> &mut Self {
        self.head.kind = kind as u32;
        self
    }

    /// Where the function is declared.
    pub fn source(&mut self, file: &str, line: u32) -> &mut Self {
        self.head.file = self.keep(file);
        self.head.line = line;
        self
    }

    /// The name of its symbol, if that differs from its name.
    pub fn linkage_name(&mut self, name: &str) -> &mut Self {
        self.head.linkage_name = self.keep(name);
        self
    }

    /// A breakpoint on the name, and a step into the function, stop after this many bytes.
    pub fn prologue_size(&mut self, size: usize) -> &mut Self {
        self.head.prologue_size = size;
        self
    }

    /// It returns this, as a C function would.
    pub fn returns(&mut self, result: Type) -> &mut Self {
        self.head.has_return_type = 1;
        self.head.return_type = result.0;
        self
    }

    /// Without this or a step, the code has no unwind rules, and backtraces end in it.
    pub fn unwind(&mut self, unwind: Unwind<'a>) -> &mut Self {
        let head = &mut self.head;
        head.unwind = match unwind {
            Unwind::FramePointer => JITREG_UNWIND_FRAME_POINTER,
            Unwind::Infer(_) => JITREG_UNWIND_INFER,
            Unwind::Trailer(object) => {
                head.object_size = object.len();
                JITREG_UNWIND_TRAILER
            }
            Unwind::EhFrame(bytes, address) => {
                head.eh_frame = bytes.as_ptr().cast();
                head.eh_frame_size = bytes.len();
                head.eh_frame_address = address.unwrap_or(0);
                JITREG_UNWIND_EH_FRAME
            }
        };
        if let Unwind::Infer(bytes) | Unwind::Trailer(bytes) = unwind {
            head.bytes = bytes.as_ptr().cast();
            if bytes.len() < head.size {
                let message = format!("{} bytes are given for code of {}", bytes.len(), head.size);
                self.error = Some(Error::invalid(message));
            }
        }
        self
    }

    /// The code keeps the frame that a call leaves, except as its steps say.
    pub fn leaf(&mut self) -> &mut Self {
        if self.head.unwind == JITREG_UNWIND_NONE {
            self.head.unwind = JITREG_UNWIND_STEPS;
        }
        self
    }

    /// It is entered by a jump, with the frame that registered code has at this instruction.
    pub fn continues(&mut self, instruction: *const u8) -> &mut Self {
        self.head.continues = instruction.cast();
        self.leaf()
    }

    fn expression(&mut self, bytes: &'a [u8]) -> i32 {
        self.expressions.push(jitreg_expression {
            bytes: bytes.as_ptr().cast(),
            size: bytes.len(),
        });
        self.expressions.len() as i32 - 1
    }

    /// A change that is in force from the instruction at `offset` on.
    pub fn step(&mut self, offset: u32, step: Step<'a>) -> &mut Self {
        let (op, reg, value) = match step {
            Step::Cfa(reg, value) => (JITREG_STEP_CFA, reg, value),
            Step::Saved(reg, value) => (JITREG_STEP_SAVED, reg, value),
            Step::Restored(reg) => (JITREG_STEP_RESTORED, reg, 0),
            Step::Moved(reg, holder) => (JITREG_STEP_MOVED, reg, holder as i32),
            Step::Lost(reg) => (JITREG_STEP_LOST, reg, 0),
            Step::Remember => (JITREG_STEP_REMEMBER, 0, 0),
            Step::Recall => (JITREG_STEP_RECALL, 0, 0),
            Step::Outermost => (JITREG_STEP_OUTERMOST, 0, 0),
            Step::Signed { with_key_b } => (JITREG_STEP_SIGNED, 0, with_key_b.into()),
            Step::Authenticated => (JITREG_STEP_AUTHENTICATED, 0, 0),
            Step::CfaComputed(by) => (JITREG_STEP_CFA_COMPUTED, 0, self.expression(by)),
            Step::SavedComputed(reg, by) => (JITREG_STEP_SAVED_COMPUTED, reg, self.expression(by)),
            Step::Computed(reg, by) => (JITREG_STEP_COMPUTED, reg, self.expression(by)),
        };
        self.steps.push(jitreg_step {
            offset,
            op,
            reg,
            value,
        });
        self.leaf()
    }

    /// For inference: these bytes are no instructions.
    pub fn data(&mut self, Range { start, end }: Range<u32>) -> &mut Self {
        self.data.push(jitreg_range { start, end });
        self
    }

    /// The source of the instructions from `offset` up to the next position. Line 0 is none.
    pub fn position(&mut self, offset: u32, line: u32, column: u32, within: InlineId) -> &mut Self {
        self.positions.push(jitreg_position {
            offset,
            line,
            column,
            inlined: within.0,
        });
        self
    }

    /// Adds an inlined call, for positions, variables and further calls to be in.
    pub fn inline(&mut self, call: Inline) -> InlineId {
        let id = self.block(call.parent, call.file);
        let name = self.keep(call.name);
        let entry = self.inlines.last_mut().unwrap();
        (entry.name, entry.line) = (name, call.line);
        (entry.call_line, entry.call_column) = (call.call_line, call.call_column);
        id
    }

    /// Adds a scope for variables, or for code from another file.
    pub fn block(&mut self, parent: InlineId, file: Option<&str>) -> InlineId {
        let file = file.map_or(null(), |file| self.keep(file));
        self.inlines.push(jitreg_inline {
            file,
            parent: parent.0,
            ..Default::default()
        });
        InlineId(self.inlines.len() as u32)
    }

    /// Adds a point for [`Registration::deoptimized`].
    pub fn deopt(&mut self, point: Deopt) -> &mut Self {
        let Deopt {
            id,
            offset,
            line,
            column,
            ..
        } = point;
        let (kind, inlined) = (point.kind as u32, point.inlined.0);
        let reason = self.keep(point.reason);
        self.deopts.push(jitreg_deopt {
            id,
            offset,
            kind,
            reason,
            line,
            column,
            inlined,
        });
        self
    }

    /// Adds an argument or a local.
    pub fn variable(&mut self, variable: Variable) -> &mut Self {
        let locations: Vec<_> = variable.locations.iter().map(location).collect();
        let name = self.keep(variable.name);
        self.variables.push(jitreg_variable {
            name,
            r#type: variable.of.0,
            is_argument: variable.is_argument.into(),
            inlined: variable.inlined.0,
            locations: locations.as_ptr(),
            location_count: locations.len(),
        });
        self.locations.push(locations);
        self
    }

    fn member(&mut self, name: &str, of: Type, bits: u32, value: i64) -> jitreg_member {
        jitreg_member {
            name: self.keep_unless_empty(name),
            r#type: of.0,
            bits,
            value,
        }
    }

    /// Adds a type. The name may be empty, but for a typedef and a host's type.
    pub fn define(&mut self, name: &str, form: Form) -> Type {
        let none = Type::default();
        let members: Vec<_> = match form {
            Form::Struct(_, fields) | Form::Union(_, fields) => fields
                .iter()
                .map(|field| self.member(field.name, field.of, field.bits, field.offset.into()))
                .collect(),
            Form::Enum(_, constants) => constants
                .iter()
                .map(|&(name, value)| self.member(name, none, 0, value))
                .collect(),
            _ => Vec::new(),
        };
        let (form, of, size, count) = match form {
            Form::Struct(size, _) => (JITREG_FORM_STRUCT, none, size, 0),
            Form::Union(size, _) => (JITREG_FORM_UNION, none, size, 0),
            Form::Array(of, count) => (JITREG_FORM_ARRAY, of, 0, count),
            Form::Vector(of, count) => (JITREG_FORM_VECTOR, of, 0, count),
            Form::Pointer(to) => (JITREG_FORM_POINTER, to, 0, 0),
            Form::Enum(of, _) => (JITREG_FORM_ENUM, of, 0, 0),
            Form::Typedef(of) => (JITREG_FORM_TYPEDEF, of, 0, 0),
            Form::Host(size) => (JITREG_FORM_HOST, none, size, 0),
        };
        let name = self.keep_unless_empty(name);
        let (first, member_count) = parts(&members);
        self.types.push(jitreg_definition {
            name,
            form,
            r#type: of.0,
            size,
            count,
            members: first,
            member_count,
        });
        self.members.push(members);
        Type::defined(self.types.len() as u32 - 1)
    }

    /// The routine that exceptions call for this frame, and its data.
    ///
    /// # Safety
    /// They must be valid for as long as the code is registered.
    pub unsafe fn personality(&mut self, routine: *const c_void, lsda: *const u8) -> &mut Self {
        (self.head.personality, self.head.lsda) = (routine, lsda.cast());
        self
    }

    /// Valid while `self` is unchanged.
    pub(crate) fn to_raw(&self) -> Result<jitreg_code> {
        let mut raw = self.head;
        (raw.steps, raw.step_count) = parts(&self.steps);
        (raw.expressions, raw.expression_count) = parts(&self.expressions);
        (raw.positions, raw.position_count) = parts(&self.positions);
        (raw.inlines, raw.inline_count) = parts(&self.inlines);
        (raw.deopts, raw.deopt_count) = parts(&self.deopts);
        (raw.variables, raw.variable_count) = parts(&self.variables);
        (raw.types, raw.type_count) = parts(&self.types);
        (raw.data, raw.data_count) = parts(&self.data);
        self.error.clone().map_or(Ok(raw), Err)
    }

    /// Copies all that it needs. Older code that this overlaps is removed.
    pub fn register(&self) -> Result<Registration> {
        register_all(slice::from_ref(self)).map(|mut all| all.remove(0))
    }

    /// The bytes behind the instructions that must hold no other code, for perf to unwind this.
    pub fn perf_slack(&self) -> Result<usize> {
        // SAFETY: the description is whole.
        let size = unsafe { sys::jitreg_perf_slack_sized(&self.to_raw()?, &SIZES) };
        check(size as _)
    }
}

fn parts<T>(items: &[T]) -> (*const T, usize) {
    (
        items.first().map_or(null(), |_| items.as_ptr()),
        items.len(),
    )
}

fn location((range, place): &(Range<u32>, Place)) -> jitreg_location {
    let (place, reg, value) = match *place {
        Place::Register(reg) => (JITREG_PLACE_REGISTER, reg, 0),
        Place::Frame(offset) => (JITREG_PLACE_FRAME, 0, offset),
        Place::Memory(reg, offset) => (JITREG_PLACE_MEMORY, reg, offset),
        Place::Constant(bits) => (JITREG_PLACE_CONSTANT, 0, bits),
    };
    jitreg_location {
        start: range.start,
        end: range.end,
        place,
        reg,
        value,
    }
}
