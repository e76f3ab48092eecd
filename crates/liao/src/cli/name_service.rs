//! Name look-ups in a static binary.

use std::ffi::{c_char, c_int};

/// Keeps glibc to the services that are linked in. It would load any other that `/etc/nsswitch.conf` names from the
/// system, where it may be of another version and crash.
#[expect(unsafe_code, reason = "glibc has no safe interface")]
pub fn use_built_in() {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"services", c"files")] {
        // SAFETY: both are C strings that live for ever, and no other thread has started yet.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
