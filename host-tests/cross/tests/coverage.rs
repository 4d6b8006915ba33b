//! The probe claims to try every math function. This notices one that was added without a sweep.

use std::fs;
use std::path::Path;

fn sources(folder: &str) -> String {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

#[test]
fn the_probe_names_every_public_math_function() {
    let math = sources("../../fdsync-core/src/math").replace("pub const fn ", "pub fn ");
    let checks = sources("src/probe/checks");
    let functions: Vec<_> =
        math.split("pub fn ").skip(1).filter_map(|it| words(it).next()).collect();
    assert!(functions.contains(&"sqrt"), "the functions were not found");
    // Literals are parsed by the compiler, which is the same for every target.
    let is_missed =
        |name: &&str| *name != "__from_literal" && !words(&checks).any(|it| it == *name);
    assert_eq!(functions.into_iter().filter(is_missed).collect::<Vec<_>>(), [""; 0]);
}
