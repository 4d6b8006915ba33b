//! Players with no server: one hosts, and another takes over when that one goes.

mod process;

use std::fmt;

use fdsync_core::math::Rng;
use fdsync_core::{
    Authority, Client, ClientConfig, Event, Grant, Heap, Instant, Key, MigratingRoom, Migration,
    MigrationConfig, RoomSettings, Span, StateSync, Syncable, World, millis,
};

use self::process::{Process, Simulate};
use crate::network::Conditions;
use crate::network::mesh::{Mesh, address, machine_at};
use crate::transcript::compare_hashes;

const KEY: Key = Key::from_bytes([7; 32]);

/// A room whose host can migrate, and the machines of its players, on virtual time.
///
/// It panics as soon as two machines hold a lease, or one settles an input after its successor has.
pub struct Party<S: Syncable> {
    now: Instant,
    settings: RoomSettings,
    rng: Rng,
    mesh: Mesh,
    /// What runs on each machine.
    machines: Vec<Option<Process<S>>>,
    new_world: Box<dyn Fn() -> Simulate>,
    runs: u16,
    /// The highest term in which an input has been settled.
    settled_in: u32,
}

impl<W: World> Party<StateSync<W>>
where
    W::Assets: Default,
{
    /// Has whoever hosts simulate the world.
    #[must_use]
    pub fn with_authority(mut self) -> Self {
        let settings = self.settings;
        self.new_world = Box::new(move || {
            let authority = Authority::<W, _>::new(&mut Heap, &settings, Default::default());
            let mut authority = authority.expect("the settings are those of a world");
            Box::new(move |now, room| _ = authority.drive(now, room))
        });
        self
    }
}

impl<S: Syncable> Party<S>
where
    S::Assets: Default,
{
    /// Machine 0 hosts, and the other players join it. Each pair has a `link` of its own.
    pub fn new(players: usize, settings: RoomSettings, link: Conditions, seed: u64) -> Self {
        let mut party = Self {
            now: Instant::ZERO,
            settings,
            rng: Rng::new(seed),
            mesh: Mesh::new(link, seed),
            machines: Vec::new(),
            new_world: Box::new(|| Box::new(|_, _| {})),
            runs: 0,
            settled_in: 0,
        };
        party.host(0);
        (1..players).for_each(|index| party.join(index, 0));
        party
    }

    /// Starts a program on a machine, in place of any that runs, which opens the room anew at
    /// the same address.
    pub fn host(&mut self, index: usize) {
        let (now, grant) = (self.now, self.grant(index));
        let process = self.start(index, &grant, index);
        let ((config, entropy), assets) = (process.joining.clone(), process.client.assets());
        let migration = Migration::host::<S>(now, assets, (&KEY, &grant), &[], config, entropy);
        process.migration = Some(migration.expect("the settings are within their limits"));
    }

    /// Starts a program on a machine, in place of any that runs, which joins the room on another.
    /// A machine has the same user and token each time. It has no key to admit others with.
    pub fn join(&mut self, index: usize, host: usize) {
        self.start(index, &self.grant(index), host);
    }

    /// As [`join`](Self::join), as a spectator.
    pub fn watch(&mut self, index: usize, host: usize) {
        self.start(index, &self.grant(index).spectating(), host);
    }

    fn grant(&self, index: usize) -> Grant {
        let name = |text: &str| text.parse().expect("it is short and printable");
        Grant::new(name("party"), name(&format!("player{index}")), self.settings)
    }

    fn start(&mut self, index: usize, grant: &Grant, host: usize) -> &mut Process<S> {
        self.runs += 1;
        let socket = address(index, if host == index { 0 } else { 2 * self.runs });
        let origin = if host == index { socket } else { self.process(host).socket };
        let [for_client, for_migration] =
            [(); 2].map(|()| std::array::from_fn(|_| self.rng.next_u32() as u8));
        let token =
            Migration::own_token(&KEY, grant).expect("the settings are within their limits");
        let config = ClientConfig::new().with_max_snapshot(16 << 10);
        let client =
            Client::new(self.now, &mut Heap, config, Default::default(), token, for_client);
        let config = MigrationConfig::new().with_port(socket.port()).with_hold_back(true);
        self.machines.resize_with(self.machines.len().max(index + 1), || None);
        self.machines[index].insert(Process {
            client: client.expect("a heap has space"),
            migration: None,
            joining: (config, for_migration),
            origin,
            socket,
            world: None,
            is_quitting: false,
            frozen_until: Instant::ZERO,
            due: self.now,
            transcript: Default::default(),
            settled: (0, 0),
        })
    }
}

impl<S: Syncable> Party<S> {
    /// The virtual time.
    pub fn now(&self) -> Instant {
        self.now
    }

    #[track_caller]
    fn process(&mut self, index: usize) -> &mut Process<S> {
        self.machines[index].as_mut().expect("a program runs on that machine")
    }

    /// The machines on which a program runs that has not been told to quit.
    pub fn running(&self) -> Vec<usize> {
        let runs = |&index: &usize| self.machines[index].as_ref().is_some_and(|it| !it.is_quitting);
        (0..self.machines.len()).filter(runs).collect()
    }

    /// A machine's client. What it is told is sent when time next moves.
    #[track_caller]
    pub fn client(&mut self, index: usize) -> &mut Client<S, Heap> {
        let now = self.now;
        let process = self.process(index);
        process.due = process.due.min(now);
        &mut process.client
    }

    /// All that a machine's present client has told.
    pub fn events(&self, index: usize) -> &[Event<S>] {
        self.machines[index].as_ref().map_or(&[], |it| &it.transcript.events)
    }

    /// As [`Migration::voters`].
    pub fn voters(&self, index: usize) -> usize {
        self.migration(index).map_or(0, Migration::voters)
    }

    fn migration(&self, index: usize) -> Option<&Migration> {
        self.machines[index].as_ref()?.migration.as_ref()
    }

    /// The machine that has the lease.
    pub fn holder(&self) -> Option<usize> {
        let has_lease = |&index: &usize| {
            self.migration(index).is_some_and(|it| it.leased_term(self.now).is_some())
        };
        let mut holders = (0..self.machines.len()).filter(has_lease);
        let (first, second) = (holders.next(), holders.next());
        assert_eq!(second, None, "{first:?} has a lease too, at {:?}", self.now);
        first
    }

    /// The room of the machine that has the lease.
    pub fn room(&mut self) -> Option<&mut MigratingRoom> {
        let (holder, now) = (self.holder()?, self.now);
        let process = self.process(holder);
        process.due = process.due.min(now);
        process.migration.as_mut()?.room()
    }

    /// Ends a machine's program without a word.
    pub fn kill(&mut self, index: usize) {
        self.machines[index] = None;
    }

    /// Has a machine's program leave, and hand the room over if it hosts.
    pub fn quit(&mut self, index: usize) {
        self.client(index).leave();
        self.process(index).is_quitting = true;
    }

    /// Stops a machine's program for a time, in which its datagrams wait.
    pub fn freeze(&mut self, index: usize, span: Span) {
        self.process(index).frozen_until = self.now + span;
    }

    /// Loses all that one machine sends to another for a time.
    pub fn cut(&mut self, from: usize, to: usize, span: Span) {
        self.mesh.cut(from, to, self.now + span);
    }

    /// The largest payload that anyone has sent.
    pub fn largest_datagram(&self) -> usize {
        self.mesh.largest_datagram
    }

    /// Moves time on.
    pub fn run_for(&mut self, span: Span) {
        let end = self.now + span;
        loop {
            let due = self.machines.iter().flatten().map(|it| it.due.max(it.frozen_until));
            match due.chain(self.mesh.next_arrival()).min().filter(|&next| next <= end) {
                Some(next) => self.step(next.max(self.now)),
                None => return self.now = end,
            }
        }
    }

    /// Moves time on until `is_done`, and returns how long that took, if at most `limit`.
    pub fn run_until(
        &mut self,
        limit: Span,
        mut is_done: impl FnMut(&mut Self) -> bool,
    ) -> Option<Span> {
        let start = self.now;
        while !is_done(self) {
            if self.now - start >= limit {
                return None;
            }
            self.run_for(millis(10));
        }
        Some(self.now - start)
    }

    fn step(&mut self, now: Instant) {
        self.now = now;
        while let Some(parcel) = self.mesh.receive(now) {
            match self.machines.get_mut(machine_at(parcel.to)) {
                Some(Some(process)) if now < process.frozen_until => {
                    self.mesh.put(process.frozen_until, parcel)
                }
                Some(Some(process)) => process.receive(now, parcel),
                _ => {}
            }
        }
        for machine in &mut self.machines {
            let Some(process) = machine.as_mut().filter(|it| now >= it.due.max(it.frozen_until))
            else {
                continue;
            };
            process.step(now, &mut self.mesh, &self.new_world);
            if let Some(term) = process.poll_settling() {
                assert!(term >= self.settled_in, "term {term} settles after {}", self.settled_in);
                self.settled_in = term;
            }
            machine.take_if(|it| it.has_ended());
        }
        self.holder();
    }

    /// Panics if two programs that run have confirmed a frame with different hashes, and neither
    /// has been told that it is undone. Returns how many hashes it has compared.
    #[track_caller]
    pub fn assert_hashes_agree(&self) -> usize {
        let running = self.running().into_iter();
        compare_hashes(running.filter_map(|at| Some((at, &self.machines[at].as_ref()?.transcript))))
    }
}

impl<S: Syncable> fmt::Debug for Party<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let standing = |(index, machine): (usize, &Option<Process<S>>)| {
            let client = &machine.as_ref()?.client;
            Some((client.status(), client.term(), client.confirmed_frame(), self.voters(index)))
        };
        let machines = Vec::from_iter(self.machines.iter().enumerate().map(standing));
        let mut party = f.debug_struct("Party");
        party.field("now", &self.now).field("holder", &self.holder());
        party.field("machines", &machines).finish_non_exhaustive()
    }
}
