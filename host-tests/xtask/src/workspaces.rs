//! The workspaces beside the main one: the benchmark, the fuzz targets, the physics example and
//! these chores.

use anyhow::Result;
use xshell::{PushDir, PushEnv, cmd};

use crate::repo::Repo;
use crate::tools;

const BENCH: &str = "host-tests/bench";
const FUZZ: &str = "host-tests/fuzz";
const PHYSICS: &str = "embedded-demo/physics";

/// Formats and lints the packages in the current folder.
fn lint(repo: &Repo, options: &[&str]) -> Result<()> {
    cmd!(repo.sh, "cargo fmt --check").run()?;
    Ok(cmd!(repo.sh, "cargo clippy --all-targets {options...} -- -D warnings").run()?)
}

/// In release, so that the peers' macros are built once for this and for the benchmark.
pub fn lint_bench(repo: &Repo) -> Result<()> {
    let _bench = repo.sh.push_dir(BENCH);
    lint(repo, &["--release", "--locked"])
}

/// Its tests measure nothing against a clock.
pub fn check_bench(repo: &Repo) -> Result<()> {
    tools::need_packages(repo, &[("valgrind", "valgrind")])?;
    lint_bench(repo)?;
    let _bench = repo.sh.push_dir(BENCH);
    cmd!(repo.sh, "cargo test --release --locked").run()?;
    // Bevy takes too long to build for `lint`, which only formats this part.
    lint(repo, &["--release", "--locked", "--features=replicon"])?;
    Ok(cmd!(repo.sh, "cargo test --release --locked --features=replicon replicon::").run()?)
}

/// In release, as its tests are.
pub fn lint_physics(repo: &Repo) -> Result<()> {
    let _physics = repo.sh.push_dir(PHYSICS);
    lint(repo, &["--release", "--locked"])
}

pub fn check_physics(repo: &Repo) -> Result<()> {
    lint_physics(repo)?;
    let _physics = repo.sh.push_dir(PHYSICS);
    Ok(cmd!(repo.sh, "cargo test --release --locked").run()?)
}

/// The fuzz targets take the main workspace's versions, and build in its folder.
fn enter_fuzz(repo: &Repo) -> Result<(PushDir<'_>, PushEnv<'_>)> {
    repo.sh.copy_file("Cargo.lock", FUZZ)?;
    Ok((repo.sh.push_dir(FUZZ), repo.sh.push_env("CARGO_TARGET_DIR", repo.builds())))
}

/// In release, which leaves macros and build scripts unoptimised.
pub fn lint_fuzz(repo: &Repo) -> Result<()> {
    let _fuzz = enter_fuzz(repo)?;
    lint(repo, &["--release"])
}

/// It needs no fuzzer.
pub fn check_fuzz(repo: &Repo) -> Result<()> {
    lint_fuzz(repo)?;
    let _fuzz = enter_fuzz(repo)?;
    Ok(cmd!(repo.sh, "cargo test --lib").run()?)
}

pub fn fuzz(repo: &Repo, seconds: u32, mut targets: Vec<String>) -> Result<()> {
    let (sh, seconds) = (&repo.sh, seconds.to_string());
    let _fuzz = enter_fuzz(repo)?;
    if tools::find("cargo-fuzz").is_none() {
        cmd!(sh, "cargo install --locked cargo-fuzz").run()?;
    }
    cmd!(sh, "cargo run --example seeds").run()?;
    if targets.is_empty() {
        targets.extend(cmd!(sh, "cargo fuzz list --fuzz-dir .").read()?.lines().map(str::to_owned));
    }
    for target in targets {
        // The core has no unsafe code for a sanitizer to watch, and this way a stable compiler does.
        cmd!(
            sh,
            "cargo fuzz run --fuzz-dir . --sanitizer none --features libfuzzer --codegen-units 16
             {target} -- -max_total_time={seconds} -max_len=4096 -timeout=10 -print_final_stats=1"
        )
        .run()?;
    }
    Ok(())
}

/// With the build folder that the alias `cargo xtask` names.
fn enter_xtask(repo: &Repo) -> (PushDir<'_>, PushEnv<'_>) {
    let builds = repo.root.join("target/xtask");
    (repo.sh.push_dir("host-tests/xtask"), repo.sh.push_env("CARGO_TARGET_DIR", builds))
}

pub fn lint_xtask(repo: &Repo) -> Result<()> {
    let _xtask = enter_xtask(repo);
    lint(repo, &["--locked"])
}

pub fn test_xtask(repo: &Repo) -> Result<()> {
    let _xtask = enter_xtask(repo);
    Ok(cmd!(repo.sh, "cargo test --quiet --locked").run()?)
}
