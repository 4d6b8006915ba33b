//! Runs every check and logs the results. `run` builds it for each target.

#![cfg_attr(target_os = "none", no_std, no_main)]

extern crate alloc;

#[cfg(target_os = "none")]
mod bare_metal;
mod checks;
mod small;

/// A name here becomes a column of the table. A check logs `place: value` lines, or panics.
const CHECKS: &[(&str, fn())] = &[
    ("math", checks::math::run),
    ("random", checks::random::run),
    ("wire", checks::wire::run),
    ("arena", checks::arena::run),
    ("replay", checks::replay::run),
    ("store", checks::store::run),
    // Last, because its cells are the widest.
    ("planted", checks::planted::run),
];

fn main() {
    for (name, run) in CHECKS {
        fdsync_cross::begin(name);
        run();
    }
}
