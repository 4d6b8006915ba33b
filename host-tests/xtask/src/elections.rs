//! The model check of host migration, with more states than `cargo test` has time for.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::repo::Repo;

pub fn run(repo: &Repo) -> Result<()> {
    let test = cmd!(repo.sh, "cargo test --locked --workspace --lib -- election::model --ignored");
    let said = test.read()?;
    // Cargo is content with a filter that matches no test.
    ensure!(said.contains("wider_bounds_are_safe ... ok"), "the model check has not run");
    Ok(())
}
