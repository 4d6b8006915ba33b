//! The statistics of one direction of a link.

use fdsync_core::{Instant, millis};
use fdsync_lab::{Conditions, Direction, Impairment};

const SENT: usize = 100_000;

/// For each datagram, the delay of each of its copies in milliseconds.
fn delays(conditions: Conditions, direction: Direction) -> Vec<Vec<f64>> {
    let mut link = Impairment::new(conditions, direction, 1);
    let in_ms = |at: Instant| at.as_micros() as f64 / 1000.0;
    (0..SENT).map(|_| link.send(Instant::ZERO, 97).map(in_ms).collect()).collect()
}

fn share_with_copies(delays: &[Vec<f64>], count: usize) -> f64 {
    delays.iter().filter(|copies| copies.len() == count).count() as f64 / SENT as f64
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not near {expected}");
}

#[test]
fn each_direction_takes_half_the_round_trip() {
    let delays = delays(Conditions::new().with_rtt(millis(100)), Direction::Up);
    assert!(delays.iter().all(|copies| copies == &[50.0]));
}

#[test]
fn jitter_is_normal_around_its_half_and_clipped() {
    let delays = delays(Conditions::new().with_jitter(millis(80)), Direction::Up).concat();
    let share = |test: fn(f64) -> bool| {
        delays.iter().filter(|&&delay| test(delay)).count() as f64 / SENT as f64
    };
    assert_near(delays.iter().sum::<f64>() / SENT as f64, 40.0, 0.3);
    assert_near(share(|delay| (20.0..60.0).contains(&delay)), 0.683, 0.01);
    assert_near(share(|delay| delay == 0.0), 0.023, 0.003);
    assert_near(share(|delay| delay == 80.0), 0.023, 0.003);
    assert_eq!(share(|delay| delay > 80.0), 0.0);
}

#[test]
fn the_overall_loss_is_as_stated_whatever_the_burst() {
    for (percent, burst) in [(0, 3), (5, 1), (20, 3), (20, 10), (90, 2), (100, 3), (200, 1)] {
        let conditions = Conditions::new().with_loss_percent(percent).with_burst(burst);
        let lost = share_with_copies(&delays(conditions, Direction::Up), 0);
        assert_near(lost, f64::from(percent.min(100)) / 100.0, 0.01);
    }
}

#[test]
fn losses_come_in_whole_bursts() {
    let delays = delays(Conditions::new().with_loss_percent(20).with_burst(3), Direction::Up);
    let mut runs: Vec<_> = delays.split(|copies| !copies.is_empty()).map(<[_]>::len).collect();
    // The end of the test may have cut the last one short.
    runs.pop();
    runs.retain(|&len| len > 0);
    assert!(runs.iter().all(|len| len % 3 == 0));
    assert!(runs.iter().filter(|&&len| len == 3).count() > runs.len() * 9 / 10);
}

#[test]
fn the_two_directions_lose_independently() {
    let conditions = Conditions::new().with_loss_percent(50);
    let [up, down] = [Direction::Up, Direction::Down].map(|way| delays(conditions, way));
    let alike = up.iter().zip(&down).filter(|(up, down)| up == down).count();
    assert_near(alike as f64 / SENT as f64, 0.5, 0.01);
}

#[test]
fn the_stated_share_arrives_twice() {
    let delays = delays(Conditions::new().with_duplicate_percent(10), Direction::Up);
    assert_near(share_with_copies(&delays, 2), 0.1, 0.005);
    assert_eq!(share_with_copies(&delays, 0), 0.0);
}

#[test]
fn a_narrow_link_spaces_datagrams_and_drops_at_the_tail() {
    // With its headers a datagram is 1,000 bits, which take 10 ms.
    let narrow = Conditions::new().with_kbps_one_way(Direction::Up, 100).with_queue(millis(35));
    assert_eq!(delays(narrow, Direction::Up).concat(), [10.0, 20.0, 30.0, 40.0]);
    assert_eq!(delays(narrow, Direction::Down).concat(), [0.0; SENT]);
}

#[test]
fn an_overloaded_link_carries_its_bandwidth() {
    let mut link = Impairment::new(Conditions::new().with_kbps(100), Direction::Down, 1);
    let end = Instant::ZERO + millis(10_000);
    let arrivals = (0..10_000).flat_map(|ms| link.send(Instant::ZERO + millis(ms), 97));
    assert_eq!(arrivals.filter(|&at| at <= end).count(), 1000);
}
