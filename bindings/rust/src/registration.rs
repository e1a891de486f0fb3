//! Registered code, and who may remove it.
//!
//! The library knows code by its address, and drops what newer code overlaps. In `handle =
//! code.register()?`, the old handle is dropped last, and must not remove the new code. So the crate
//! keeps the owner of each range.

use crate::error::{check, check_errno, Error, Result};
use crate::{sys, Code};
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::raw::c_void;
use std::ptr;
use std::sync::Mutex;

#[derive(Default)]
struct Owners {
    /// The end and the owner's number, by the start.
    ranges: BTreeMap<usize, (usize, u64)>,
    count: u64,
}

fn with_owners<T>(action: impl FnOnce(&mut Owners) -> T) -> T {
    static OWNERS: Mutex<Option<Owners>> = Mutex::new(None);
    action(OWNERS.lock().unwrap().get_or_insert_with(Owners::default))
}

impl Owners {
    fn give(&mut self, to: &Registration) {
        let end = to.start + to.size;
        while let Some((&start, &(old_end, _))) = self.ranges.range(..end).next_back() {
            if old_end <= to.start {
                break;
            }
            self.ranges.remove(&start);
        }
        self.ranges.insert(to.start, (end, to.number));
    }

    fn has(&self, owner: &Registration) -> bool {
        self.ranges.get(&owner.start).map(|range| range.1) == Some(owner.number)
    }

    fn require(&self, owner: &Registration) -> Result<()> {
        let message = || format!("the code at {:#x} has been replaced", owner.start);
        self.has(owner)
            .then_some(())
            .ok_or_else(|| Error::new(ErrorKind::NotFound, message()))
    }
}

/// Keeps code registered. Drop it before the code's memory is used again or unmapped, or forget it
/// to keep the code for good. Once newer code has replaced this, dropping it does nothing.
#[derive(Debug)]
#[must_use = "the code is removed when this is dropped"]
pub struct Registration {
    start: usize,
    size: usize,
    number: u64,
}

/// Registers all of the functions or none, for a few debugger stops in all. They must not overlap.
pub fn register_all(codes: &[Code]) -> Result<Vec<Registration>> {
    let raw = codes.iter().map(Code::to_raw).collect::<Result<Vec<_>>>()?;
    with_owners(|owners| {
        // SAFETY: the descriptions are whole, and bring the bytes that are read.
        check(unsafe { sys::jitreg_add_sized(raw.as_ptr(), raw.len(), &sys::SIZES) })?;
        let registrations = raw.iter().map(|code| {
            owners.count += 1;
            let (start, size, number) = (code.start as usize, code.size, owners.count);
            let registration = Registration {
                start,
                size,
                number,
            };
            owners.give(&registration);
            registration
        });
        Ok(registrations.collect())
    })
}

// SAFETY, for the calls here: the library takes the address of code as a number.
impl Registration {
    /// The address at which the code runs.
    pub fn start(&self) -> *const u8 {
        self.start as _
    }

    fn key(&self) -> *const c_void {
        self.start as _
    }

    /// False once newer code has replaced it.
    pub fn is_current(&self) -> bool {
        with_owners(|owners| owners.has(self))
    }

    /// Optional, before a copy: takes a debugger's breakpoints out of the code, so that they are
    /// not copied along. A move to the same address cancels it.
    pub fn will_move(&mut self) -> Result<()> {
        with_owners(|owners| {
            owners.require(self)?;
            check(unsafe { sys::jitreg_will_move(self.key()) }).map(drop)
        })
    }

    /// After a copy. Other code that the new place overlaps is removed.
    pub fn moved_to(&mut self, start: *const u8) -> Result<()> {
        let to = start as usize;
        with_owners(|owners| {
            owners.require(self)?;
            check(unsafe { sys::jitreg_move(self.key(), to as _) })?;
            owners.ranges.remove(&self.start);
            self.start = to;
            owners.give(self);
            Ok(())
        })
    }

    /// Calls `write`, which changes these bytes of the code in place, and keeps a debugger's
    /// breakpoints out of them meanwhile.
    pub fn patch<T>(&self, offsets: Range<usize>, write: impl FnOnce() -> T) -> Result<T> {
        if offsets.start > offsets.end || offsets.end > self.size {
            let message = format!("{offsets:?} is not within the code's {} bytes", self.size);
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let address = (self.start + offsets.start) as _;
        check(unsafe { sys::jitreg_will_patch(address, offsets.len()) })?;
        let result = write();
        check(unsafe { sys::jitreg_patched(address, offsets.len()) }).map(|_| result)
    }

    /// The code has just bailed out at this point. A signal handler may call this.
    pub fn deoptimized(&self, id: u32) -> io::Result<()> {
        check_errno(unsafe { sys::jitreg_deoptimized(self.key(), id, ptr::null()) }).map(drop)
    }

    /// The ranges of offsets that have no unwind rule.
    pub fn unwind_gaps(&self) -> Result<Vec<Range<u32>>> {
        with_owners(|owners| {
            owners.require(self)?;
            let count = check(unsafe { sys::jitreg_unwind_gaps(self.key(), ptr::null_mut(), 0) })?;
            let mut gaps = vec![sys::jitreg_range::default(); count];
            check(unsafe { sys::jitreg_unwind_gaps(self.key(), gaps.as_mut_ptr(), count as _) })?;
            Ok(gaps.iter().map(|gap| gap.start..gap.end).collect())
        })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        with_owners(|owners| {
            if owners.has(self) {
                owners.ranges.remove(&self.start);
                // SAFETY: as above.
                unsafe { sys::jitreg_remove(self.key()) };
            }
        })
    }
}
