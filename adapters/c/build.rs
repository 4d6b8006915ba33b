//! Builds and links what lets the shared library be unloaded: see `src/unload.c`.

fn main() {
    let target = |part| std::env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    println!("cargo::rerun-if-changed=src/unload.c");
    if target("OS") != "linux" {
        return;
    }
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libfdsync_c.so");
    if target("ENV") == "gnu" {
        cc::Build::new().file("src/unload.c").compile("fdsync_unload");
        for symbol in ["pthread_detach", "pthread_key_create", "__cxa_thread_atexit_impl"] {
            println!("cargo::rustc-link-arg-cdylib=-Wl,--wrap={symbol}");
        }
    }
}
