//! Links the probe for the emulated Cortex-M board.

fn main() {
    println!("cargo::rerun-if-changed=memory.x");
    if std::env::var("TARGET").is_ok_and(|target| target.starts_with("thumb")) {
        // A copy, because build output outlives the checkout that it was made from.
        let out = std::env::var("OUT_DIR").expect("cargo sets it");
        std::fs::copy("memory.x", format!("{out}/memory.x")).expect("memory.x is checked in");
        println!("cargo::rustc-link-search={out}");
        println!("cargo::rustc-link-arg-bins=-Tlink.x");
    }
}
