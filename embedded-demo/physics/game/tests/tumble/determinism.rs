use fdsync_core::{FrameId, RoomSettings};
use fdsync_lab::determinism::{Checker, Hazard};
use tumble::{Controls, SEATS, Tumble};

#[test]
fn a_clone_and_a_snapshot_play_on_like_the_world_that_they_are_of() {
    let checker = Checker::new(RoomSettings::new(SEATS)).with_frames(240).allow_floats();
    let verdict = checker.check::<Tumble>(&(), |player| {
        player.input = Controls::random(player.rng);
        player.is_present = player.seat.0 < 3 || !(100..150).contains(&player.frame.0);
    });
    let passed = verdict.unwrap();
    assert_eq!(passed.last_frame, FrameId(240));
    // rapier's counts and indices, which are small. The cross suite has a 32-bit target for them.
    for warning in passed.warnings {
        assert!(warning.hazard == Hazard::PointerSized && warning.path.starts_with("physics."));
    }
}
