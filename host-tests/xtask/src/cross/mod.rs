//! Proves that every target computes the same bits as x86-64. docs/determinism.md says more.

mod compare;
mod rows;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;

use self::compare::{Expect, checks_in, judge, lines_of};
use self::rows::{REFERENCE, ROWS, Row, Run};
use crate::firmware;
use crate::repo::Repo;
use crate::report::is_wanted;

const GOLDEN: &str = "host-tests/cross/golden/wire.txt";
const PROBE: [&str; 5] = ["--locked", "-p", "fdsync-cross", "--bin", "probe"];
const FIRMWARE: &str = "firmware";

#[derive(clap::Args)]
pub struct Options {
    /// Compare the example `cross` of the crate in this folder instead
    #[arg(long, value_name = "FOLDER", conflicts_with = "renew_golden")]
    game: Option<PathBuf>,
    /// Record the golden datagrams anew, after a change to the protocol
    #[arg(long)]
    renew_golden: bool,
    /// Only these rows
    #[arg(value_parser = PossibleValuesParser::new(ROWS.iter().map(|it| it.name).chain([FIRMWARE])))]
    names: Vec<String>,
}

pub fn run(repo: &Repo, options: &Options, paths_from: &Path) -> Result<()> {
    let logs = repo.sh.create_temp_dir()?;
    let complaints = match &options.game {
        Some(folder) => compare_game(repo, &paths_from.join(folder), &options.names, logs.path())?,
        None if options.renew_golden => return renew_golden(repo, logs.path()),
        None => prove(repo, &options.names, logs.path())?,
    };
    if !complaints.is_empty() {
        let folder = logs.path().display().to_string();
        // Dropping it would delete the logs.
        std::mem::forget(logs);
        bail!("{}\nThe logs are in {folder}", complaints.join("\n"));
    }
    println!("Passed.");
    Ok(())
}

/// Not on every row, since rapier takes minutes to build for each.
pub fn prove_physics(repo: &Repo) -> Result<()> {
    let names: Vec<String> = ["aarch64", "wasm32"].map(str::to_owned).into();
    let game: Option<PathBuf> = Some("embedded-demo/physics/game".into());
    run(repo, &Options { game, renew_golden: false, names }, &repo.root)
}

/// Checks that the `no_std` crates compile for every target, and lints the probe's code for each.
pub fn check_no_std(repo: &Repo) -> Result<()> {
    let mut targets = Vec::from(ROWS.map(|row| row.target));
    targets.dedup();
    repo.in_cached_build(|| {
        for target in targets {
            println!("{}", target.triple);
            target.need_tools(repo)?;
            // The probe depends on the core, the games, and the lab with no default features.
            let options = "--quiet --locked --no-deps -p fdsync-cross -- -D warnings";
            target.cargo(repo, "clippy")?.args(options.split(' ')).run()?;
        }
        Ok(())
    })
}

fn prove(repo: &Repo, names: &[String], logs: &Path) -> Result<Vec<String>> {
    let mut rows = Vec::from_iter(ROWS.into_iter().filter(|row| is_wanted(row.name, names)));
    let mut complaints = Vec::new();
    if !rows.is_empty() {
        let widths = rows.iter().map(|row| row.target.is_32_bit(repo));
        if !widths.collect::<Result<Vec<_>>>()?.contains(&true) {
            println!("Adding i686: the planted bug shows only on a 32-bit target.");
            rows.push(rows::I686);
        }
        let probe = PROBE.map(OsString::from);
        let (reference, runs) = repo.in_cached_build(|| record(repo, &probe, &rows, logs))?;
        complaints = print_table(repo, &reference, &runs, Some(&repo.sh.read_file(GOLDEN)?))?;
    }
    if is_wanted(FIRMWARE, names) {
        let verdict = firmware::check(repo, &[]);
        let cell = if verdict.is_ok() { "passed" } else { "FAILED" };
        println!("\n{FIRMWARE:<14}{cell} (images, budgets and live cross-play)\n");
        complaints.extend(verdict.err().map(|error| format!("{FIRMWARE}: {error:#}")));
    }
    Ok(complaints)
}

fn compare_game(repo: &Repo, folder: &Path, names: &[String], logs: &Path) -> Result<Vec<String>> {
    let manifest = folder.join("Cargo.toml").canonicalize().ok();
    let manifest = manifest.context("--game takes the folder of a crate, with its Cargo.toml")?;
    let mut rows = Vec::from_iter(ROWS.into_iter().filter(|row| !row.target.is_bare_metal()));
    let known = Vec::from_iter(rows.iter().map(|row| row.name));
    for name in names {
        ensure!(known.contains(&name.as_str()), "'{name}' is none of: {}", known.join(" "));
    }
    rows.retain(|row| is_wanted(row.name, names));
    let example = ["--manifest-path".into(), manifest.into(), "--example=cross".into()];
    let (reference, runs) = record(repo, &example, &rows, logs)?;
    print_table(repo, &reference, &runs, None)
}

fn renew_golden(repo: &Repo, logs: &Path) -> Result<()> {
    let (reference, _) =
        repo.in_cached_build(|| record(repo, &PROBE.map(OsString::from), &[], logs))?;
    let lines = lines_of("wire", &reference);
    ensure!(!lines.is_empty(), "the probe logged no datagram");
    repo.sh.write_file(GOLDEN, lines.join("\n") + "\n")?;
    println!("Wrote {} lines to {GOLDEN}", lines.len());
    Ok(())
}

/// Gives the reference's log, and the runs of these rows.
fn record(
    repo: &Repo,
    program: &[OsString],
    rows: &[Row],
    logs: &Path,
) -> Result<(String, Vec<Run>)> {
    [REFERENCE].iter().chain(rows).try_for_each(|row| row.target.need_tools(repo))?;
    let reference = rows::record(repo, program, &[REFERENCE], logs)?.remove(0);
    if let Some(trouble) = reference.trouble {
        bail!("on x86_64, which the others are compared with, {trouble}");
    }
    Ok((reference.output, rows::record(repo, program, rows, logs)?))
}

/// Gives the complaints. Only the probe has `golden` datagrams, and a planted bug.
fn print_table(
    repo: &Repo,
    reference: &str,
    runs: &[Run],
    golden: Option<&str>,
) -> Result<Vec<String>> {
    let checks = checks_in(reference);
    ensure!(
        !checks.is_empty(),
        "the program logged no check: it should call fdsync_cross::print_match"
    );
    let mut complaints = Vec::new();
    println!();
    print_row("target", &checks);
    for Run { row, output, trouble } in runs {
        complaints.extend(trouble.iter().map(|trouble| format!("{}: {trouble}", row.name)));
        let mut cells = Vec::new();
        for &check in &checks {
            let is_planted =
                golden.is_some() && check == "planted" && row.target.is_32_bit(repo)?;
            let expect = if is_planted { Expect::DifferentFrame } else { Expect::Same };
            let golden = golden.filter(|_| check == "wire");
            let expected =
                golden.map_or_else(|| lines_of(check, reference), |it| it.lines().collect());
            cells.push(judge(&expected, &lines_of(check, output), expect).unwrap_or_else(|why| {
                complaints.push(format!("{}, {check}: {why}", row.name));
                if golden.is_some() && *row == rows::X86_64 {
                    let advice =
                        "  If the protocol was meant to change: cargo xtask cross --renew-golden";
                    complaints.push(advice.into());
                }
                "FAILED".into()
            }));
        }
        print_row(row.name, &cells);
    }
    println!();
    Ok(complaints)
}

fn print_row(name: &str, cells: &[impl std::fmt::Display]) {
    let cells = String::from_iter(cells.iter().map(|cell| format!("{cell:<8} ")));
    println!("{name:<14}{}", cells.trim_end());
}

#[test]
fn a_row_fails_by_the_golden_file_by_an_unnoticed_bug_or_by_its_trouble() -> Result<()> {
    let (repo, log) = (Repo::open()?, "== wire\n0: ab\n== planted\nframe 1: a\n");
    let complaints = |row, golden, trouble: Option<&str>| {
        let run = Run { row, output: log.into(), trouble: trouble.map(str::to_owned) };
        print_table(&repo, log, &[run], Some(golden)).map(|all| all.concat())
    };
    assert_eq!(complaints(rows::X86_64, "0: ab\n", None)?, "");
    assert!(complaints(rows::X86_64, "0: cd\n", None)?.ends_with("--renew-golden"));
    assert!(complaints(rows::I686, "0: ab\n", None)?.ends_with("went unnoticed"));
    assert_eq!(complaints(rows::X86_64, "0: ab\n", Some("it crashed"))?, "x86_64: it crashed");
    Ok(())
}
