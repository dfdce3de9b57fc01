//! What every call goes through: pointers are checked, and errors and panics become codes.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use allotter_host::{Failure, FailureKind};

/// What a call gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Code {
    Ok = 0,
    /// An engine or an id is 0, stale, or of another engine or kind.
    Unknown,
    /// A pointer is null, text is not UTF-8, or a value makes no sense.
    Invalid,
    /// The configuration is unusable.
    Config,
    /// The queues' rules refuse the app or the ask.
    Refused,
    /// The shard's inbox is full. Pass, and call again.
    Full,
    /// The buffer is too small. The size that it needs has been written.
    TooSmall,
    /// Allotter has a fault. Stop the engine.
    Panic,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

thread_local! {
    static ERROR: RefCell<CString> = RefCell::default();
}

/// The text of this thread's last error. It lasts until the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_error() -> *const c_char {
    ERROR.try_with(|it| it.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cold]
fn fail(code: Code, message: &str) -> Code {
    // Ignored: a thread that is ending has no place for the text.
    let _ = ERROR
        .try_with(|it| it.replace(CString::new(message.replace('\0', "")).unwrap_or_default()));
    code
}

pub(crate) fn code_of(result: Result) -> Code {
    let Err(Failure { kind, message }) = result else { return Code::Ok };
    let code = match kind {
        FailureKind::Unknown => Code::Unknown,
        FailureKind::Invalid => Code::Invalid,
        FailureKind::Config => Code::Config,
        FailureKind::Refused => Code::Refused,
        FailureKind::Full => Code::Full,
        FailureKind::Panic => Code::Panic,
    };
    fail(code, &message)
}

#[inline]
pub(crate) fn guard(call: impl FnOnce() -> Result<Code>) -> Code {
    match catch_unwind(AssertUnwindSafe(|| call().unwrap_or_else(|it| code_of(Err(it))))) {
        Ok(code) => code,
        Err(_) => fail(Code::Panic, "Allotter has panicked; standard error has the cause"),
    }
}

pub(crate) fn invalid(message: &str) -> Failure {
    Failure::new(FailureKind::Invalid, message)
}

pub(crate) fn required<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| invalid("a pointer is null"))
}

/// A place for a result, which need not be initialised.
pub(crate) unsafe fn place<'a, T>(pointer: *mut T) -> Result<&'a mut MaybeUninit<T>> {
    // SAFETY: the caller's contract.
    required(unsafe { pointer.cast::<MaybeUninit<T>>().as_mut() })
}

pub(crate) unsafe fn places<'a, T>(
    pointer: *mut T,
    count: usize,
) -> Result<&'a mut [MaybeUninit<T>]> {
    if count == 0 {
        return Ok(&mut []);
    }
    let pointer = required(std::ptr::NonNull::new(pointer))?;
    // SAFETY: the caller's contract, for a pointer that is not null.
    Ok(unsafe { std::slice::from_raw_parts_mut(pointer.as_ptr().cast(), count) })
}

pub(crate) unsafe fn list<'a, T>(pointer: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    required((!pointer.is_null()).then_some(()))?;
    // SAFETY: the caller's contract, for a pointer that is not null.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: the caller's contract, for a pointer that is not null.
    let bytes = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    bytes.map(|it| it.to_str().map_err(|_| invalid("a text is not UTF-8"))).transpose()
}

/// Writes as much as fits with a 0 byte, and to `needed`, unless that is null, the size for all of it.
pub(crate) unsafe fn write_text(
    text: &str,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> Result<Code> {
    // SAFETY: the caller's contract.
    let (buffer, needed) = unsafe { (places(buffer.cast::<u8>(), capacity)?, place(needed)) };
    if let Ok(needed) = needed {
        needed.write(text.len() + 1);
    }
    let fitting = &text.as_bytes()[..text.len().min(capacity.saturating_sub(1))];
    buffer.iter_mut().zip(fitting.iter().chain(&[0])).for_each(|(to, &byte)| _ = to.write(byte));
    Ok(if text.len() < capacity {
        Code::Ok
    } else {
        fail(Code::TooSmall, "the buffer is too small")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code() {
        assert_eq!(guard(|| panic!("planted")), Code::Panic);
        // SAFETY: it is this thread's, and no error follows.
        assert!(unsafe { text(allotter_error()) }.unwrap().unwrap().contains("panicked"));
    }
}
