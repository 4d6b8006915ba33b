//! A workload's match while it runs: its players, their commands and its clock.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use fdsync_core::math::Rng;
use fdsync_core::{Client, ClientStats, Event, FrameId, Instant, Span, Status, millis, secs};
use fdsync_lab::{Capacity, Conditions, Heap, Match, ServerConfig};

use crate::game::{Load, Tally};
use crate::outbox::Outbox;
use crate::records::{STORE_BYTES, Unit, stock, stock_disk};
use crate::scribes::Scribes;
use crate::sums::percentile_ms;
use crate::watch::Watch;
use crate::{Commands, Contention, NeverStarted, Stored, Trial, Workload};

/// How long the match has to start, a client to get back, and the last commands to land.
pub(crate) const PATIENCE: Span = secs(30);

pub(crate) struct Run<'a, L: Load> {
    pub(crate) watch: &'a mut Watch,
    pub(crate) game: Match<L>,
    /// One for each player.
    outboxes: Vec<Rc<RefCell<Outbox>>>,
    /// In `stream`, by frame: when the room first had every input up to and including it.
    offered_at: Option<Vec<Instant>>,
    /// When everyone first played, and the wire bytes until then.
    start: (Instant, u64),
    /// How long the room had waited by then.
    pub(crate) waited_before: Span,
    /// The last figures of the clients that restarts replaced.
    past_lives: Vec<ClientStats>,
    /// In `soak`, with the random numbers of the room's writes.
    scribes: Option<(Rc<Scribes>, Rng)>,
    /// Then there is no room between a crash and the first client's return.
    is_served: bool,
}

impl<'a, L: Load> Run<'a, L> {
    pub(crate) fn start(
        trial: &Trial,
        watch: &'a mut Watch,
        assets: L::Assets,
        change: fn(&mut L::Input, &mut Rng),
    ) -> Result<Self, NeverStarted> {
        let workload = trial.workload;
        let is_served = workload == Workload::Takeover;
        let counted = if is_served { workload.players().into() } else { 0 };
        let scribes = (is_served || workload == Workload::Soak)
            .then(|| Rc::new(Scribes::counting_commits(counted)));
        let store_bytes = if scribes.is_some() { STORE_BYTES } else { 0 };
        let peer_link = workload.peer_link(trial.link);
        // `start` would panic over a hopeless link, which here is a user's typing mistake.
        let mut builder = Match::players_in(Heap, workload.players(), assets.clone())
            .with_capacity(Capacity::LARGE)
            .with_settings(|settings| {
                settings
                    .with_rate(workload.rate())
                    .with_store(store_bytes)
                    .with_direct_paths(peer_link.is_some())
            })
            .with_client_config(|_| workload.config())
            .with_link(trial.link)
            .with_seed(trial.seed)
            .with_clients(0);
        if let Some(link) = peer_link {
            builder = builder.with_peer_links(link);
        }
        if is_served {
            builder = builder.with_server(ServerConfig::new(), |_| {});
        }
        let mut game = builder.lobby();
        if is_served {
            stock_disk(&mut game, assets);
            game.disk().set_sync_time(millis(5));
        } else if scribes.is_some() {
            stock::<Unit, _, _>(&mut game);
        }
        let add_player =
            |_| add_player(&mut game, change, workload.command_interval(), scribes.clone());
        let outboxes: Vec<_> = (0..workload.players()).map(add_player).collect();
        if outboxes.len() == 1 {
            // Someone to compare hashes with. It is left out of the other figures.
            game.add(|guest| guest.with_local_players(0).with_link(Conditions::new()));
        }
        if trial.has_referee {
            game.add_referee();
        }
        let offered_at = (workload == Workload::Stream).then(Vec::new);
        let mut run = Self {
            watch,
            game,
            outboxes,
            offered_at,
            is_served,
            start: (Instant::ZERO, 0),
            waited_before: Span::ZERO,
            past_lives: Vec::new(),
            scribes: scribes.map(|scribes| (scribes, Rng::new(!trial.seed))),
        };
        let players = run.players();
        if !run
            .watch_for(PATIENCE, |game| players.clone().all(|index| is_ticking(game.peek(index))))
        {
            return Err(NeverStarted);
        }
        run.start = (run.game.now(), run.wire_bytes());
        run.waited_before = run.game.peek_room().stats().waited;
        run.watch.begin(&run.game, players.len());
        run.scribes.iter().for_each(|(scribes, _)| scribes.begin(run.game.now()));
        Ok(run)
    }

    pub(crate) fn players(&self) -> Range<usize> {
        0..self.outboxes.len()
    }

    /// The time since everyone first played.
    pub(crate) fn elapsed(&self) -> Span {
        self.game.now() - self.start.0
    }

    /// The players' wire bytes since then.
    pub(crate) fn wire_bytes(&mut self) -> u64 {
        let of_player = |index| self.game.link(index).traffic().wire_bytes();
        (0..self.outboxes.len()).map(of_player).sum::<u64>() - self.start.1
    }

    pub(crate) fn stats_of_every_life(&self) -> Vec<ClientStats> {
        let present = self.players().map(|index| self.game.peek(index).stats());
        present.chain(self.past_lives.iter().copied()).collect()
    }

    pub(crate) fn play_until(&mut self, elapsed: Span) {
        self.watch_for(elapsed - self.elapsed(), |_| false);
    }

    pub(crate) fn watch_for(
        &mut self,
        limit: Span,
        is_done: impl Fn(&mut Match<L>) -> bool,
    ) -> bool {
        self.game.run_until(limit, |game| {
            if self.is_served && !game.has_room() {
                return false;
            }
            if let Some(offered_at) = &mut self.offered_at {
                let offered = game.room().stats().offered_frame.0 as usize;
                offered_at.resize(offered.max(offered_at.len()), game.now());
            }
            if let Some((scribes, rng)) = &mut self.scribes {
                scribes.let_the_room_write(game, rng);
            }
            self.watch.look(game);
            is_done(game)
        })
    }

    pub(crate) fn restart(&mut self, player: usize) {
        self.past_lives.push(self.game.peek(player).stats());
        self.outboxes[player].borrow_mut().note_restart(tally(&self.game, player, player));
        self.watch.note_restart(&self.game, player);
        self.game.device(player).restart();
    }

    /// Runs until `player` shows the live frame, or the one before since ticks are not in phase.
    /// Returns how long that took, if it came to pass.
    ///
    /// The live frame is the room's newest, or that of the last of the other players if it is
    /// earlier: lockstep trails the room, and rollback runs ahead for seconds after the room
    /// waited.
    pub(crate) fn time_return(&mut self, player: usize) -> Option<Span> {
        let (since, players) = (self.game.now(), self.players());
        let is_back = self.watch_for(PATIENCE, |game| {
            let others = players.clone().filter(|&other| other != player).map(|it| game.peek(it));
            let frames = others.filter(|other| is_ticking(other)).map(Client::frame);
            let live = frames.fold(game.peek_room().stats().open_frame - 1, Ord::min);
            let client = game.peek(player);
            let has_stepped_there =
                client.status() == Status::Playing && client.frame() + 1 >= live;
            has_stepped_there && !game.device(player).is_busy()
        });
        is_back.then(|| self.game.now() - since)
    }

    pub(crate) fn count_unstored_commits(&mut self) -> u64 {
        self.scribes.as_ref().map_or(0, |(scribes, _)| scribes.count_unstored(&mut self.game))
    }

    pub(crate) fn settle_store(&mut self) -> Option<(Stored, Contention)> {
        Some(self.scribes.as_ref()?.0.finish(&mut self.game, PATIENCE))
    }

    /// How many players do not confirm `frame`, however patiently that is waited for.
    pub(crate) fn count_stuck(&mut self, frame: FrameId) -> usize {
        let players = self.players();
        let stuck = |game: &Match<L>| {
            players.clone().filter(|&index| game.peek(index).confirmed_frame() < frame).count()
        };
        self.watch_for(PATIENCE, |game| stuck(game) == 0);
        stuck(&self.game)
    }

    pub(crate) fn land_last_commands(&mut self) -> Commands {
        self.outboxes.iter().for_each(|outbox| outbox.borrow_mut().is_closed = true);
        let deadline = self.elapsed() + PATIENCE;
        while !self.audit().exactly_once_in_order && self.elapsed() < deadline {
            self.watch_for(secs(1), |_| false);
        }
        // A command that lands twice would do so after the count first comes out right.
        self.watch_for(secs(2), |_| false);
        self.audit()
    }

    /// Holds what each player gave against every client's confirmed state.
    fn audit(&self) -> Commands {
        let mut commands = Commands {
            sent: 0,
            landed: 0,
            lost_in_restart: 0,
            refused: 0,
            exactly_once_in_order: true,
        };
        for (sender, outbox) in self.outboxes.iter().enumerate() {
            let (outbox, landed) = (outbox.borrow(), tally(&self.game, sender, sender));
            commands.sent += outbox.sent();
            commands.refused += outbox.refused;
            commands.landed += landed.count();
            commands.lost_in_restart += outbox.lost_in_restart(landed);
            let expected = outbox.expected(landed);
            commands.exactly_once_in_order &= (0..self.game.clients())
                .all(|witness| tally(&self.game, sender, witness) == expected);
        }
        commands
    }

    /// Nothing if the percentile falls among commands that never landed.
    pub(crate) fn latency_ms(&self, percent: usize) -> Option<f64> {
        let landings = self.game.events(0).iter().filter_map(|event| match event {
            Event::CommandLanded { frame: FrameId(frame), .. } => Some(*frame as usize),
            _ => None,
        });
        let (given_at, offered_at) =
            (&self.outboxes[0].borrow().given_at, self.offered_at.as_ref()?);
        let latency = |(frame, &given)| Some(*offered_at.get::<usize>(frame)? - given);
        let latencies: Vec<Span> = landings.zip(given_at).filter_map(latency).collect();
        percentile_ms(&latencies, given_at.len(), percent)
    }
}

/// The commands of `sender` in the confirmed state of `witness`.
fn tally<L: Load>(game: &Match<L>, sender: usize, witness: usize) -> Tally {
    let (state, seat) =
        (game.peek(witness).confirmed_state(), game.peek(sender).seats().iter().next());
    state.zip(seat).map(|(state, seat)| state.tally(seat)).unwrap_or_default()
}

/// A client counts as playing a little before its first tick.
fn is_ticking<L: Load>(client: &Client<L, Heap>) -> bool {
    client.status() == Status::Playing && client.frame() > FrameId(0)
}

fn add_player<L: Load>(
    game: &mut Match<L>,
    change: fn(&mut L::Input, &mut Rng),
    command_interval: Option<u32>,
    scribes: Option<Rc<Scribes>>,
) -> Rc<RefCell<Outbox>> {
    let shared = Rc::<RefCell<Outbox>>::default();
    let (outbox, mut input, mut ticks) = (shared.clone(), L::Input::default(), 0);
    let index = game.add_player();
    game.device(index).script(move |cue| {
        if !is_ticking(cue.client) {
            return;
        }
        change(&mut input, cue.rng);
        cue.client.input(input.clone());
        ticks += 1;
        if let Some(scribes) = &scribes {
            scribes.tick(index, cue.client.store(), cue.rng);
        }
        let mut outbox = outbox.borrow_mut();
        if command_interval.is_some_and(|interval| ticks % interval == 0) && !outbox.is_closed {
            let command = L::random_command(cue.rng);
            match cue.client.command(&command) {
                Ok(_) => outbox.add(cue.now, command.as_ref()),
                Err(_) => outbox.refused += 1,
            }
        }
    });
    shared
}
