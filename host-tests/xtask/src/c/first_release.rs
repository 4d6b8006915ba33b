//! Runs the first release's tests and example, as they were, on today's library.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use xshell::cmd;

use super::{HEADER, Suite, compiler_with};
use crate::program::{Log, Program, last_lines};
use crate::report::forbid;

/// Its files are never changed.
pub const FOLDER: &str = "adapters/c/tests/release-1";

/// FdsyncFrame is only lent, and has grown at its end.
const GROWN: &str = "typedef struct FdsyncFrame {";

impl Suite<'_> {
    /// With the old header they stand for programs that were built then, and with today's for their
    /// sources.
    pub(super) fn the_first_releases_programs_run_with_either_header(&self) -> Result<()> {
        let (sh, fdsync, old) = (&self.repo.sh, &self.fdsync, self.repo.root.join(FOLDER));
        let headers = [old.join("include/fdsync.h"), self.repo.root.join(HEADER)];
        let lost = lost_declarations(&sh.read_file(&headers[0])?, &sh.read_file(&headers[1])?);
        forbid("these are no longer in the header as they were", lost)?;

        let mut games = Vec::new();
        for (age, include) in [("old", old.join("include")), ("new", self.source("include"))] {
            let compiler = |file: &str| compiler_with(self.repo, &include, &old.join(file));
            let tests = self.link_with_the_shared_library(compiler("tests/api.cpp"), "api")?;
            let _own = sh.push_dir(sh.create_dir(age)?);
            cmd!(sh, "{tests}").quiet().ignore_stdout().run()?;
            let game = compiler("example/main.c").arg(old.join("example/coins.c"));
            games.push((age, self.link_with_the_shared_library(game, &format!("coins-{age}"))?));
        }

        cmd!(sh, "{fdsync} key server.key").read()?;
        let serve = cmd!(sh, "{fdsync} serve --key-file server.key --listen 127.0.0.1:0");
        let mut server = Program::start(Log::new(self.work, "server"), serve)?;
        let (address, mut players) = (format!("127.0.0.1:{}", server.port()?), Vec::new());
        for (age, coins) in &games {
            let token = cmd!(sh, "{coins} token server.key den {age}").read()?;
            let play = cmd!(sh, "{coins} play {address} {token}");
            players.push(Program::start(Log::new(self.work, age), play)?);
        }
        let ends = players.into_iter().map(|it| Ok(last_lines(&it.finish()?.read("out"), 1)));
        let ends = ends.collect::<Result<Vec<_>>>()?;
        ensure!(!ends[0].is_empty() && ends[0] == ends[1], "their last hashes are {ends:?}");
        Ok(())
    }
}

/// Each number, struct and function, on one line and without its comments.
fn declarations(header: &str) -> BTreeSet<String> {
    let (mut found, mut open) = (BTreeSet::new(), Vec::new());
    for line in header.lines().filter(|line| !line.trim_start().starts_with("//")) {
        let begins = line.starts_with("typedef struct") || line.contains("fdsync_");
        if line.starts_with("#define") || line.starts_with("  FDSYNC_") {
            found.insert(line.trim().to_owned());
        } else if begins || !open.is_empty() {
            open.push(line.trim());
            let is_in_struct = open[0].ends_with('{') && !line.starts_with('}');
            if line.ends_with(';') && !is_in_struct {
                found.insert(std::mem::take(&mut open).join(" "));
            }
        }
    }
    found
}

fn lost_declarations(old: &str, new: &str) -> Vec<String> {
    let new = declarations(new);
    let has_grown = |old: &str| {
        let members = old.split('}').next().unwrap_or(old);
        old.starts_with(GROWN) && new.iter().any(|new| new.starts_with(members))
    };
    declarations(old).into_iter().filter(|old| !new.contains(old) && !has_grown(old)).collect()
}

#[test]
fn a_changed_number_member_or_parameter_is_found_and_a_comment_is_not() {
    let old = "#define FDSYNC_A 1\n  FDSYNC_B = 2,\ntypedef struct C {\n  // Why.\n  int c;\n} C;\n\
        int fdsync_d(int one,\n    int two);\n";
    assert!(lost_declarations(old, &old.replace("Why", "How")).is_empty());
    for (was, is) in
        [("A 1", "A 3"), ("= 2", "= 3"), ("c;", "c;\n  int e;"), ("int two", "long two")]
    {
        assert_eq!(lost_declarations(old, &old.replace(was, is)).len(), 1, "{is}");
    }
}
