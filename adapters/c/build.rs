//! Keeps the shared library loaded, since a thread that waits for sockets runs its code until the
//! process ends.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete,-soname,libfdsync_c.so");
    }
}
