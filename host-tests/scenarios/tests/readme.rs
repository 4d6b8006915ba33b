//! The README shows a program that `cargo xtask nat` runs.

#[test]
fn the_readmes_example_is_the_real_one_and_fits_in_40_lines() {
    let example = include_str!("../../../adapters/smol/examples/by_code.rs");
    assert!(include_str!("../../../README.md").contains(example));
    assert!(example.lines().count() <= 40);
}
