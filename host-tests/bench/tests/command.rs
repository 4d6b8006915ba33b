//! The benchmark as a user runs it, on short matches.

use std::path::Path;
use std::process::{Command, Output};

fn bench(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fdsync-bench"));
    command.args(arguments.split(' '));
    command
}

fn stdout_of_a_whole_run(output: Output) -> String {
    assert_ne!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.success(), !text.contains("MISSED"), "{text}");
    text
}

#[test]
fn callgrind_counts_the_library_and_neither_the_game_nor_the_wire() {
    stdout_of_a_whole_run(bench("duel --no-peers --seeds 1 --seconds 2").output().unwrap());

    let program = Path::new(env!("CARGO_BIN_EXE_fdsync-bench"));
    let profile = program.with_file_name("callgrind.duel.fdsync");
    let listing = Command::new("callgrind_annotate").arg("--threshold=100").arg(profile).output();
    let listing = String::from_utf8(listing.unwrap().stdout).unwrap();
    assert!(listing.contains("fdsync_core::client") && listing.contains("chacha20"), "{listing}");
    for excused in ["fdsync_core::room", "Impairment", "malloc", "clock_gettime", "rotate"] {
        assert!(!listing.contains(excused), "{excused} is counted:\n{listing}");
    }
}

#[test]
fn a_missing_valgrind_is_an_error() {
    let output = bench("duel").env("PATH", "").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot run valgrind"));
}

#[test]
fn a_part_with_a_peer_gets_a_verdict_and_a_chart() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("charts");
    let _ = std::fs::remove_dir_all(&folder);
    let output = bench("stream --seeds 1 --seconds 5 --charts").arg(&folder).output().unwrap();

    assert!(stdout_of_a_whole_run(output).contains("bytes over renet's"));
    let chart = std::fs::read_to_string(folder.join("bytes.svg")).unwrap();
    assert!(chart.contains("FDSync") && chart.contains("renet"));
}

#[test]
fn a_closed_pipe_is_an_error_and_no_panic() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = bench("storm --seeds 1 --seconds 1").stdout(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).starts_with("error: cannot print"));
}
