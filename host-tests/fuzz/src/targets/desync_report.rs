//! A desync report, to compare and to show on a terminal.

use fdsync_core::{FrameId, secs};
use fdsync_lab::desync::Report;

use crate::games::{SETTINGS, Tally, two_players};

pub fn take(input: &[u8]) -> bool {
    let Ok(report) = Report::from_json(input) else { return false };
    assert_eq!(Report::from_json(report.to_json().as_bytes()).unwrap(), report);
    for comparison in [report.compare_sides(), report.compare_with(&report).unwrap()] {
        let text = comparison.to_string().replace('\n', "");
        assert!(!text.contains(char::is_control), "a report steers the terminal: {text:?}");
    }
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut game = two_players::<Tally>(SETTINGS).start();
    game.client(1).rehearse_desync(FrameId(14), |state| state.total ^= 1);
    game.run_for(secs(4));
    let seed = |index| {
        let mut report = Report::poll(game.client(index), "ann").unwrap().unwrap();
        // The rest is more of the same, which would only slow the fuzzer down.
        report.inputs.truncate(1);
        let states = report.own_state.iter_mut().chain(&mut report.agreed_state);
        states.for_each(|state| state.fields.truncate(3));
        report.to_json().split_whitespace().collect::<Vec<_>>().join(" ").into_bytes()
    };
    [0, 1].map(seed).into()
}
