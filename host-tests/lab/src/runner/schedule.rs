//! The event loop: virtual time jumps to whatever is due next.

use fdsync_core::{Instant, MAX_DATAGRAM, Memory, RoomEvent, Span, Syncable};

use super::Match;
use crate::{Address, Direction};

/// Far more than any sound exchange needs at one instant, even on a link without delay.
const MAX_AT_ONCE: u32 = 100_000;

/// Of those that are due together, the first listed goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    StepsDone { client: usize },
    Delivery,
    Render { client: usize },
    ClientTimeout { client: usize },
    RoomTimeout,
}

impl<S: Syncable, M: Memory + 'static> Match<S, M> {
    /// Lets so much virtual time pass.
    #[track_caller]
    pub fn run_for(&mut self, span: Span) {
        self.run_until(span, |_| false);
    }

    /// Runs until `is_done`, which is asked at first and after everything that happens, or until
    /// `limit` has passed. Returns whether it got done.
    ///
    /// Panics if time cannot move on because a deadline never does.
    #[track_caller]
    pub fn run_until(&mut self, limit: Span, mut is_done: impl FnMut(&mut Self) -> bool) -> bool {
        let end = self.now + limit;
        let mut at_once = 0;
        self.flush_touched();
        while !is_done(self) {
            self.flush_touched();
            let Some((due, task)) = self.next_task().filter(|&(due, _)| due <= end) else {
                self.now = self.now.max(end);
                return is_done(self);
            };
            at_once = if due > self.now { 0 } else { at_once + 1 };
            assert!(at_once < MAX_AT_ONCE, "busy loop: {task:?} is due again and again at {due:?}");
            self.now = due;
            self.perform(task);
        }
        true
    }

    fn next_task(&self) -> Option<(Instant, Task)> {
        let rate = self.settings.rate();
        let of_clients = self.machines().enumerate().flat_map(|(client, machine)| {
            [
                (machine.busy_until, Task::StepsDone { client }),
                (Some(machine.render_due(rate)), Task::Render { client }),
                (machine.timer_due(), Task::ClientTimeout { client }),
            ]
        });
        [
            (self.network.next_arrival(), Task::Delivery),
            (self.backend.poll_timeout(), Task::RoomTimeout),
        ]
        .into_iter()
        .chain(of_clients)
        .filter_map(|(due, task)| Some((due?.max(self.now), task)))
        .min()
    }

    fn perform(&mut self, task: Task) {
        let now = self.now;
        match task {
            Task::StepsDone { client } => {
                let machine = self.machine_mut(client);
                (machine.busy_until, machine.is_touched) = (None, true);
                self.flush_touched();
            }
            Task::Delivery => {
                let mut buffer = [0; MAX_DATAGRAM];
                let busy_until = |client: usize| self.machines[client].as_ref()?.busy_until;
                if let Some(envelope) = self.network.receive(now, &mut buffer, busy_until) {
                    let bytes = &mut buffer[..envelope.len];
                    match envelope.peer {
                        #[cfg(feature = "std")]
                        Some(from) => self.deliver_from_peer(from, envelope.address, bytes),
                        _ => self.deliver(envelope.address, envelope.direction, bytes),
                    }
                }
            }
            Task::Render { client } => {
                self.machine_mut(client).render(now);
                self.flush_client(client);
            }
            Task::ClientTimeout { client } => {
                let machine = self.machine_mut(client);
                machine.client.handle_timeout(machine.clock.read(now));
                self.flush_client(client);
            }
            Task::RoomTimeout => {
                self.backend.handle_timeout(now);
                self.flush_room();
            }
        }
    }

    pub(super) fn deliver(&mut self, address: Address, direction: Direction, bytes: &mut [u8]) {
        let now = self.now;
        if direction == Direction::Up {
            let unix_secs = self.unix_secs();
            if let Some(reply) = self.backend.handle_datagram(now, unix_secs, address, bytes) {
                self.network.send(now, address, Direction::Down, reply.as_bytes());
            }
            return self.flush_room();
        }
        let machine = self.machine_mut(address.client());
        if now >= machine.suspended_until {
            machine.client.handle_datagram(machine.clock.read(now), bytes);
            self.flush_client(address.client());
        }
    }

    fn flush_touched(&mut self) {
        if self.is_room_touched {
            self.flush_room();
        }
        for index in 0..self.clients() {
            let machine = self.machine(index);
            if machine.is_touched && self.now >= machine.suspended_until {
                self.flush_client(index);
            }
        }
    }

    fn flush_room(&mut self) {
        self.is_room_touched = false;
        let (now, mut sent) = (self.now, 0);
        let send = |address, datagram: &[u8]| {
            self.network.send(now, address, Direction::Down, datagram);
            sent += 1;
            assert!(sent < MAX_AT_ONCE, "busy loop: the room sends without end");
        };
        self.backend.flush(now, send, |event| {
            self.matches_started += u32::from(matches!(event, RoomEvent::MatchStarted(_)));
            self.room_log.push(event);
        });
    }

    pub(super) fn flush_client(&mut self, index: usize) {
        if self.machine(index).busy_until.is_some() {
            return;
        }
        #[cfg(feature = "std")]
        self.send_to_peers(index);
        let Some(machine) = &mut self.machines[index] else { return };
        machine.is_touched = false;
        let (address, reading) = (self.network.paths[index].address, machine.clock.read(self.now));
        #[cfg(feature = "std")]
        machine.save(reading);
        let (mut buffer, mut sent) = ([0; MAX_DATAGRAM], 0);
        while let Some(len) = machine.client.poll_transmit(reading, &mut buffer) {
            self.network.send(self.now, address, Direction::Up, &buffer[..len]);
            sent += 1;
            assert!(sent < MAX_AT_ONCE, "busy loop: client {index} sends without end");
        }
        machine.collect(index, self.matches_started, &mut self.ledger);
    }
}
