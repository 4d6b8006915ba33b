//! Guests get into a match by its code or by quick match, and play while the server crashes, their
//! programs restart, their addresses change and their hosts go. Each ends in the seat that it had.

use fdsync_core::lobby::{RoomCode, RoomRequest};
use fdsync_core::math::Rng;
use fdsync_core::{Event, RoomSettings, Seat, Status, millis, secs};
use fdsync_lab::{Conditions, LobbyConfig, Town};

use super::migration::Doodle;
use super::story::Story;

const FAULTS: usize = 3;

struct Guests {
    town: Town<Doodle>,
    rng: Rng,
    story: Story,
    machines: Vec<usize>,
    is_relayed: bool,
    /// How one who has restarted gets back.
    way_back: RoomRequest,
}

/// Plays the guests of one seed, and panics if they break a rule.
pub fn visit(seed: u64) {
    let mut guests = Guests::gather(seed);
    let seats = guests.converge();
    for _ in 0..FAULTS {
        guests.inflict();
        assert_eq!(guests.converge(), seats, "each has the seat that it had");
    }
    assert!(guests.town.assert_hashes_agree(&guests.machines) > 0);
}

impl Guests {
    fn gather(seed: u64) -> Self {
        let (mut rng, mut story) = (Rng::new(seed.rotate_left(16) ^ 5), Story::default());
        let (way, players) = (rng.below(3), 3 + rng.below(2) as u8);
        let settings = RoomSettings::new(players)
            .with_spectators(0)
            .with_rate(10)
            .with_direct_paths(rng.chance(2, 3));
        let link = Conditions::new()
            .with_rtt(millis(rng.below(100).into()))
            .with_jitter(millis(rng.below(20).into()))
            .with_duplicate_percent(rng.below(5) as u8)
            .with_loss_percent(rng.below(6) as u8);
        let first = match way {
            0 => RoomRequest::Create(settings.into()),
            1 => RoomRequest::Host(settings.into()),
            _ => RoomRequest::Quick(settings),
        };
        story.tell(Default::default(), format_args!("{players} guests, {first:?}, {link:?}"));
        let mut town = Town::new(LobbyConfig::new(), link, seed);
        town.disk().set_sync_time(millis(5));
        town.visit(0, first.clone());
        let code = |town: &mut Town<Doodle>| -> RoomCode {
            town.run_until(secs(10), |town| town.guest(0).code().is_some())
                .expect("the lobby answers");
            town.guest(0).code().cloned().expect("it has just come")
        };
        let way_back = if way == 2 { first } else { RoomRequest::Join(code(&mut town)) };
        (1..players.into()).for_each(|index| town.visit(index, way_back.clone()));
        Self {
            town,
            rng,
            story,
            machines: Vec::from_iter(0..players.into()),
            is_relayed: way == 1,
            way_back,
        }
    }

    fn anyone(&mut self) -> usize {
        self.rng.below(self.machines.len() as u32) as usize
    }

    fn inflict(&mut self) {
        let (anyone, other, span) =
            (self.anyone(), self.anyone(), millis(self.rng.below(3_000).into()));
        let victim = self.town.holders().pop().filter(|_| self.rng.chance(2, 3)).unwrap_or(anyone);
        let fault = self.rng.below(6);
        let names = [
            "the server crashes",
            "is killed",
            "changes its address",
            "loses the server",
            "loses a peer",
        ];
        let name = names.get(fault as usize).unwrap_or(&names[1]);
        self.story.tell(self.town.now(), format_args!("{victim}: {name}, {span:?}"));
        match fault {
            0 => self.town.crash_server(),
            2 => self.town.change_address(victim),
            3 => self.town.cut(victim, Town::<Doodle>::SERVER, span),
            4 => self.town.cut(victim, other, span),
            _ => {
                self.town.kill(victim);
                self.town.run_for(span);
                return self.town.visit(victim, self.way_back.clone());
            }
        }
        self.town.run_for(span);
    }

    /// Waits until all play on, and returns their seats.
    fn converge(&mut self) -> Vec<Option<Seat>> {
        let (end, mut goal) = (self.town.now() + secs(30), None);
        loop {
            let Self { town, machines, rng, .. } = self;
            assert!(town.now() < end, "no convergence: {town:?}");
            for &index in &*machines {
                let client = town.client(index);
                if matches!(client.status(), Status::Lobby) {
                    client.ready(&()).expect("an empty choice fits");
                }
                client.input(rng.below(4) as u8);
                let is_loss = |event: &Event<Doodle>| {
                    matches!(
                        event,
                        Event::MatchLost | Event::Desync { .. } | Event::Disconnected(_)
                    )
                };
                let loss = town.events(index).iter().find(|it| is_loss(it));
                assert!(loss.is_none(), "{index} has {loss:?} in {town:?}");
            }
            town.run_for(millis(100));
            let voters = if self.is_relayed { machines.len() } else { 0 };
            if machines
                .iter()
                .all(|&it| town.client(it).status() == Status::Playing && town.voters(it) == voters)
            {
                let frames =
                    Vec::from_iter(machines.iter().map(|&it| town.client(it).confirmed_frame()));
                let goal =
                    *goal.get_or_insert(*frames.iter().max().expect("there are guests") + 12);
                if frames.iter().all(|&frame| frame > goal) {
                    town.assert_hashes_agree(machines);
                    return machines.iter().map(|&it| town.client(it).seat()).collect();
                }
            }
        }
    }
}
