//! Framing on a serial line, which is a pair of pipes here.

use embassy_futures::join::join;
use embassy_futures::poll_once;
use embassy_sync::blocking_mutex::raw::NoopRawMutex;
use embassy_time::{Duration, Timer, with_timeout};
use fdsync_embassy::{Link, Serial};

use crate::support::{MAX_DATAGRAM, beside, guest, hosting_player, memory, play, run, scrambled};

/// Far smaller than a datagram, like a UART's buffer.
type Pipe = embassy_sync::pipe::Pipe<NoopRawMutex, 16>;
type End<'a> = Serial<&'a Pipe, &'a Pipe>;

fn end<'a>(from: &'a Pipe, to: &'a Pipe) -> End<'a> {
    Serial::new(&mut memory(), from, to, MAX_DATAGRAM).unwrap()
}

/// What arrives until the line falls silent.
async fn received(end: &mut End<'_>) -> Vec<Vec<u8>> {
    let (mut datagrams, mut buffer) = (Vec::new(), [0; 1200]);
    let silence = Duration::from_millis(10);
    while let Ok((len, ())) = with_timeout(silence, end.receive(&mut buffer)).await {
        datagrams.push(buffer[..len].to_vec());
    }
    datagrams
}

#[test]
fn datagrams_of_every_length_cross_both_ways_at_once() {
    run(async {
        let (up, down) = (Pipe::new(), Pipe::new());
        let (mut left, mut right) = (end(&up, &down), end(&down, &up));
        for len in 1..=MAX_DATAGRAM.into() {
            let (zeros, mixed) = (vec![0; len], (0..len).map(|at| at as u8).collect::<Vec<_>>());
            left.send(&(), &zeros);
            right.send(&(), &mixed);
            let arrived = join(received(&mut left), received(&mut right)).await;
            assert_eq!(arrived, (vec![mixed], vec![zeros]));
        }
    });
}

#[test]
fn the_first_datagram_after_any_noise_arrives() {
    run(async {
        let (up, down) = (Pipe::new(), Pipe::new());
        let (mut left, mut right) = (end(&up, &down), end(&down, &up));
        for (len, floor) in (1..700).flat_map(|len| [(len, 0), (len, 1)]) {
            let noise: Vec<u8> = (0..len).map(|at| floor.max(scrambled(len + at) as u8)).collect();
            let sending = async {
                down.write_all(&noise).await;
                left.send(&(), b"after the noise");
                received(&mut left).await
            };
            let (_, arrived) = join(sending, received(&mut right)).await;
            assert_eq!(arrived.last().unwrap(), b"after the noise", "{len} bytes of noise");
        }
    });
}

#[test]
fn dropping_the_future_after_every_poll_loses_nothing() {
    run(async {
        let (up, down) = (Pipe::new(), Pipe::new());
        let (mut left, mut right) = (end(&up, &down), end(&down, &up));
        let mut buffer = [0; 200];
        left.send(&(), &[7; 200]);
        let polls = (1..100).find(|_| {
            assert!(poll_once(left.receive(&mut [0; 200])).is_pending());
            poll_once(right.receive(&mut buffer)).is_ready()
        });
        assert!(polls.unwrap() > 10);
        assert_eq!(buffer, [7; 200]);
    });
}

#[test]
fn a_full_queue_drops_whole_datagrams() {
    run(async {
        let (up, down) = (Pipe::new(), Pipe::new());
        let (mut left, mut right) = (end(&up, &down), end(&down, &up));
        (1..=9).for_each(|byte| left.send(&(), &[byte; 200]));
        let (_, arrived) = join(received(&mut left), received(&mut right)).await;
        assert_eq!(arrived, [[1; 200], [2; 200], [3; 200]]);
    });
}

#[test]
fn a_match_is_played_over_a_noisy_line_at_115200_baud() {
    /// Carries 11 bytes a millisecond, and damages one in 500.
    async fn wire(from: &Pipe, to: &Pipe) {
        for count in 0.. {
            let mut byte = [0];
            from.read(&mut byte).await;
            byte[0] ^= if scrambled(count).is_multiple_of(500) { 0x55 } else { 0 };
            to.write(&byte).await;
            if count.is_multiple_of(11) {
                Timer::after_millis(1).await;
            }
        }
    }
    run(async {
        let [host_out, host_in, ann_out, ann_in] = [(); 4].map(|()| Pipe::new());
        let mut host = hosting_player(end(&host_in, &host_out));
        let mut ann = guest(end(&ann_in, &ann_out), (), "ann", 1);
        let wires = join(wire(&host_out, &ann_in), wire(&ann_out, &host_in));
        let both = join(play(&mut host, 660), play(&mut ann, 600));
        let (hosts, anns) = beside(wires, both).await;
        assert_eq!(hosts[..601], anns);
    });
}
