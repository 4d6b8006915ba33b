//! A game that adds up its inputs and commands.

use fdsync_core::{Frame, FrameId, Setup, Simulation};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Counter {
    pub(crate) total: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Rules {
    /// Goes into the fingerprint.
    pub(crate) edition: u64,
    /// Does not, so a client that has one diverges there.
    pub(crate) miscounts_at: Option<FrameId>,
}

impl Simulation for Counter {
    type Input = u8;
    type Command = u8;
    type Effect = ();
    type Assets = Rules;
    type Choice = u8;
    type Outcome = ();

    const NAME: &'static str = "counter";

    fn assets_hash(rules: &Rules) -> u64 {
        rules.edition
    }

    fn start(setup: &Setup<'_, Self>, _: &Rules) -> Self {
        Self { total: setup.choices().map(|(_, choice)| u64::from(choice)).sum() }
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, rules: &Rules) {
        self.total += frame.inputs().map(|(_, &input)| u64::from(input)).sum::<u64>();
        self.total += frame.commands().map(|(_, amount)| u64::from(amount)).sum::<u64>();
        self.total += u64::from(rules.miscounts_at == Some(frame.id()));
    }
}
