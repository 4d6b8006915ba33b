//! Builds the C library, and plays with it from C and C++ under valgrind.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, cmd};

use crate::program::{Log, PATIENCE, Program, last_lines, number_after, rest_of_line};
use crate::repo::Repo;
use crate::report::Report;
use crate::{manual, tools};

const CBINDGEN_VERSION: &str = "0.29.4";
const HEADER: &str = "adapters/c/include/fdsync.h";
const STRICT: [&str; 6] = ["-g", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"];

/// The compiler and the standard for a source file.
fn language_of(source: &Path) -> (&'static str, &'static str) {
    match source.extension().is_some_and(|it| it == "cpp") {
        true => ("c++", "-std=c++11"),
        false => ("cc", "-std=c99"),
    }
}

fn compiler<'a>(repo: &'a Repo, source: &Path) -> Cmd<'a> {
    let ((compiler, standard), include) =
        (language_of(source), repo.root.join("adapters/c/include"));
    cmd!(repo.sh, "{compiler} {standard} {STRICT...} -I {include} {source}").quiet()
}

pub fn lint(repo: &Repo) -> Result<()> {
    let needs = [("c++", "g++"), ("clang-format", "clang-format"), ("clang-tidy", "clang-tidy")];
    tools::need_packages(repo, &needs)?;
    let mut written = repo.files_ending(&["c", "h", "cpp", "hpp"])?;
    // cbindgen lays the header out. The linter sees it through the files that include it.
    written.retain(|file| file != Path::new(HEADER));
    cmd!(repo.sh, "clang-format --dry-run --Werror {written...}").run()?;
    for source in repo.files_ending(&["c", "cpp"])? {
        let (_, standard) = language_of(&source);
        compiler(repo, &source).arg("-fsyntax-only").run()?;
        // The last option stops it counting what it overlooks in the system's headers.
        let options = [standard, "-Iadapters/c/include", "-fno-caret-diagnostics"];
        cmd!(repo.sh, "clang-tidy --quiet {source} -- {options...}").run()?;
    }
    Ok(())
}

fn generate_header(repo: &Repo) -> Result<String> {
    let install = ["--locked", &format!("cbindgen@{CBINDGEN_VERSION}")];
    let cbindgen = tools::need_crate(repo, "cbindgen", CBINDGEN_VERSION, &install)?;
    let folder = repo.root.join("adapters/c");
    let header =
        cmd!(repo.sh, "{cbindgen} --quiet --config {folder}/cbindgen.toml {folder}/src/lib.rs");
    Ok(header.read()? + "\n")
}

pub fn renew_header(repo: &Repo) -> Result<()> {
    Ok(repo.sh.write_file(HEADER, generate_header(repo)?)?)
}

pub fn check(repo: &Repo) -> Result<()> {
    tools::need_packages(repo, &[("valgrind", "valgrind"), ("c++", "g++")])?;
    let fdsync = repo.build_command()?;
    repo.build_like_tests(&["--lib"])?;
    let work = repo.sh.create_temp_dir()?;
    let _work = repo.sh.push_dir(work.path());
    let libraries = repo.builds().join("debug");
    let suite = Suite { repo, fdsync, libraries, work: work.path() };
    let mut report = Report::default();
    report.check("header", || suite.the_header_is_current_and_names_what_the_library_exports());
    report.check("c++", || suite.the_interface_works_from_cpp_on_the_shared_library());
    report.check("guests", || suite.guests_get_in_through_an_open_server());
    report.check("manual", || suite.the_manuals_example_runs());
    report
        .check("example", || suite.the_example_plays_on_the_stock_server_and_survives_a_restart());
    report.finish()
}

struct Suite<'a> {
    repo: &'a Repo,
    fdsync: PathBuf,
    libraries: PathBuf,
    work: &'a Path,
}

impl Suite<'_> {
    fn valgrind(&self, program: &Path) -> Cmd<'_> {
        let excuses = self.repo.root.join("adapters/c/valgrind.supp");
        cmd!(
            self.repo.sh,
            "valgrind --quiet --leak-check=full --error-exitcode=99 --num-callers=40
             --fair-sched=yes --suppressions={excuses} {program}"
        )
        .quiet()
    }

    fn build_on_the_shared_library(&self, source: &Path, name: &str) -> Result<PathBuf> {
        let (program, folder) = (self.work.join(name), self.libraries.display());
        let link = [format!("-L{folder}"), "-lfdsync_c".into(), format!("-Wl,-rpath,{folder}")];
        compiler(self.repo, source).args(link).arg("-o").arg(&program).run()?;
        Ok(program)
    }

    fn the_header_is_current_and_names_what_the_library_exports(&self) -> Result<()> {
        let (sh, header) = (&self.repo.sh, self.repo.root.join(HEADER));
        let diff = cmd!(sh, "diff {header} -").stdin(generate_header(self.repo)?).quiet().run();
        diff.ok().context("run cargo xtask c --renew-header")?;
        let library = self.libraries.join("libfdsync_c.so");
        let symbols =
            cmd!(sh, "nm --dynamic --defined-only --format=just-symbols {library}").read()?;
        let header = sh.read_file(header)?;
        let (declared, exported) = (declared_in(&header), Vec::from_iter(symbols.lines()));
        let lone = declared.iter().chain(&exported);
        let lone = Vec::from_iter(lone.filter(|it| declared.contains(it) != exported.contains(it)));
        ensure!(lone.is_empty(), "these are in only one of the header and the library: {lone:?}");
        Ok(())
    }

    fn the_interface_works_from_cpp_on_the_shared_library(&self) -> Result<()> {
        let source = self.repo.root.join("adapters/c/tests/api.cpp");
        Ok(self.valgrind(&self.build_on_the_shared_library(&source, "api")?).run()?)
    }

    fn guests_get_in_through_an_open_server(&self) -> Result<()> {
        let (source, fdsync) = (self.repo.root.join("adapters/c/tests/guests.cpp"), &self.fdsync);
        let serve = cmd!(self.repo.sh, "{fdsync} serve --open --in-memory --listen 127.0.0.1:0");
        let mut server = Program::start(Log::new(self.work, "open"), serve)?;
        let address = server
            .wait_for("its address", |log| rest_of_line(&log.read("out"), "players join at "))?;
        Ok(self
            .valgrind(&self.build_on_the_shared_library(&source, "guests")?)
            .arg(address)
            .run()?)
    }

    fn the_manuals_example_runs(&self) -> Result<()> {
        let (sh, source) = (&self.repo.sh, self.work.join("manual.c"));
        let page = sh.read_file(self.repo.root.join("docs/engines.md"))?;
        sh.write_file(&source, manual::code_blocks(&page, "c").concat())?;
        let program = self.build_on_the_shared_library(&source, "manual")?;
        let seconds = PATIENCE.as_secs().to_string();
        let said = cmd!(sh, "timeout {seconds} {program}").read()?;
        ensure!(said.ends_with("x = 30"), "it said: {}", last_lines(&said, 5));
        Ok(())
    }

    fn the_example_plays_on_the_stock_server_and_survives_a_restart(&self) -> Result<()> {
        let (sh, fdsync, coins) = (&self.repo.sh, &self.fdsync, &self.work.join("coins"));
        let example = self.repo.root.join("adapters/c/example");
        compiler(self.repo, &example.join("coins.c"))
            .args([example.join("main.c"), self.libraries.join("libfdsync_c.a")])
            .args(["-lpthread", "-ldl", "-lm", "-o", "coins"])
            .run()?;
        cmd!(sh, "{fdsync} key server.key").read()?;
        let start = |name, command| Program::start(Log::new(self.work, name), command);
        let token = |user: &str| cmd!(sh, "{coins} token server.key den {user}").read();

        let serve = cmd!(sh, "{fdsync} serve --key-file server.key --listen 127.0.0.1:0");
        let mut server = start("server", serve.args(["--ws", "127.0.0.1:0", "--json"]))?;
        let (udp, ws) = server.wait_for("its addresses", |log| {
            let said = Some(log.read("out")).filter(|said| said.contains('}'))?;
            let field = |name| said.split(name).nth(1)?.split('"').next().map(str::to_owned);
            field(r#""listen":""#).zip(field(r#""ws":""#))
        })?;
        let (ann, bobs_token) = (token("ann")?, token("bob")?);
        let ann = start("ann", self.valgrind(coins).args(["play", &udp, &ann, "match.fdsr"]))?;
        let mut killed = start("killed", cmd!(sh, "{coins} play {udp} {bobs_token}"))?;
        // The way back into a match that is over two seconds old is a snapshot.
        killed.wait_for("frame 200", |log| {
            log.read("out").lines().position(|it| it.starts_with("200 "))
        })?;
        killed.kill();
        let bob = start("bob", self.valgrind(coins).args(["play", &ws, &bobs_token]))?;
        let (ann, bob) = (ann.finish()?, bob.finish()?);
        let replay =
            start("replay", self.valgrind(coins).args(["replay", "match.fdsr"]))?.finish()?;

        print!("{}", bob.read("err"));
        ensure!(bob.read("err").contains("restored from"), "bob came back without a snapshot");
        // A hash covers all frames before it.
        let ends = [&ann, &bob, &replay].map(|log| last_lines(&log.read("out"), 1));
        let are_alike = !ends[0].is_empty() && ends.iter().all(|end| *end == ends[0]);
        ensure!(are_alike, "ann, bob and the replay end with {ends:?}");
        for log in [ann, bob] {
            judge_player(&log.read("err")).with_context(|| log.name)?;
        }
        Ok(())
    }
}

/// The functions of the header. Only their declarations begin in the first column with a word.
fn declared_in(header: &str) -> Vec<&str> {
    let lines = header.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let names = lines.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    names.filter(|name| name.starts_with("fdsync_")).collect()
}

/// Judges what a player of the example has said.
fn judge_player(said: &str) -> Result<()> {
    // Those above zero, since the store knows only who has scored.
    let scores = |place: &str| {
        let lines = said.lines().filter(|line| line.contains(place));
        let mut scores = Vec::from_iter(lines.filter_map(|line| number_after(line, " has ")));
        scores.retain(|&score| score > 0);
        scores.sort();
        scores
    };
    let is_a_win = |rest: &str| rest.get(1..).is_some_and(|rest| rest.starts_with(" won"));
    ensure!(!said.contains("desync"), "there was a desync");
    ensure!(said.split("seat ").skip(1).any(is_a_win), "there was no winner");
    ensure!(said.contains("in the store"), "the store is empty");
    let (stored, played) = (scores("in the store: "), scores("in the match: "));
    ensure!(stored == played, "the store has the scores {stored:?}, and the match {played:?}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_types_declare_no_function() {
        let header = "// fdsync_a()\nconst char *fdsync_b(void);\ntypedef void (*fdsync_c)(int);\n";
        assert_eq!(declared_in(header), ["fdsync_b"]);
    }

    #[test]
    fn a_player_must_see_a_winner_no_desync_and_the_scores_in_the_store() {
        let said = "seat 1 won\nin the store: ann has 17\n\
            in the match: seat 0 has 0\nin the match: seat 1 has 17\n";
        assert!(judge_player(said).is_ok());
        for (right, wrong) in [("won", "left"), ("won", "won desync"), ("ann has 17", "ann has 1")]
        {
            assert!(judge_player(&said.replace(right, wrong)).is_err(), "{wrong}");
        }
    }
}
