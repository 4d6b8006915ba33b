//! A `memmove` that goes byte by byte. The compiler's takes 1.5 kB of flash, to be quick on long
//! stretches, and only short ones are moved here.

/// # Safety
///
/// `len` bytes must be readable at `from` and writable at `to`.
#[unsafe(no_mangle)]
unsafe extern "aapcs" fn __aeabi_memmove(to: *mut u8, from: *const u8, len: usize) {
    let is_forwards = to.cast_const() < from;
    for step in 0..len {
        let at = if is_forwards { step } else { len - 1 - step };
        // SAFETY: `at` is below `len`. It is volatile, or the loop would become a call of itself.
        unsafe { to.add(at).write_volatile(from.add(at).read()) };
    }
}

/// # Safety
///
/// As [`__aeabi_memmove`].
#[unsafe(no_mangle)]
unsafe extern "aapcs" fn __aeabi_memmove8(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller's promise is the same.
    unsafe { __aeabi_memmove(to, from, len) }
}

/// # Safety
///
/// As [`__aeabi_memmove`].
#[unsafe(no_mangle)]
unsafe extern "aapcs" fn __aeabi_memmove4(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller's promise is the same.
    unsafe { __aeabi_memmove(to, from, len) }
}
