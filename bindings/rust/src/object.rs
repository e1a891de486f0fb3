//! Finished ELF objects.

use crate::error::{check, Result};
use crate::sys;

/// Keeps a finished ELF object registered. Drop it before its code is freed. Once newer code has
/// replaced any of the object's, dropping it does nothing.
#[derive(Debug)]
#[must_use = "the object is removed when this is dropped"]
pub struct Object {
    /// The library knows the object by this address, so no other may get it.
    elf: Vec<u8>,
}

impl Object {
    /// Registers an object whose sections have their addresses. Debuggers get it as it is. Older
    /// code that its functions overlap is removed, though a [`crate::Registration`] cannot tell.
    ///
    /// # Safety
    /// The code must be readable at those addresses until the drop: the jitdump copies it.
    pub unsafe fn register(elf: Vec<u8>) -> Result<Self> {
        check(sys::jitreg_add_object(elf.as_ptr().cast(), elf.len()))?;
        Ok(Self { elf })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: the library takes the address as a number.
        unsafe { sys::jitreg_remove_object(self.elf.as_ptr().cast()) };
    }
}
