//! Counts instructions by running this program again under callgrind.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::meter::TOGGLES;

/// Fails at once, rather than after minutes of other measurements.
pub fn require() -> Result<()> {
    let found = Command::new("valgrind").arg("--version").output();
    found.context("cannot run valgrind, which counts the instructions; install it")?;
    Ok(())
}

/// The charged instructions of a run with these arguments, and what it printed. Its profile stays
/// beside this program as `callgrind.NAME`.
pub fn count(name: &str, arguments: &[String]) -> Result<(u64, String)> {
    let program = env::current_exe()?;
    let profile = program.with_file_name(format!("callgrind.{name}"));
    let run = Command::new("valgrind")
        .args(["--tool=callgrind", "--quiet", "--collect-atstart=no"])
        .args(TOGGLES.map(|function| format!("--toggle-collect={function}")))
        .arg(format!("--callgrind-out-file={}", profile.display().to_string().replace('%', "%%")))
        .arg(&program)
        .args(arguments)
        .output()
        .context("cannot run valgrind")?;
    ensure!(run.status.success(), "{name} failed: {}", String::from_utf8_lossy(&run.stderr));
    let text = fs::read_to_string(&profile).with_context(|| profile.display().to_string())?;
    let total = text.lines().find_map(|line| line.strip_prefix("totals: "));
    let instructions = total.context("the profile has no total")?.parse()?;
    ensure!(instructions > 0, "callgrind counted nothing; is this program stripped of symbols?");
    Ok((instructions, String::from_utf8(run.stdout)?))
}
