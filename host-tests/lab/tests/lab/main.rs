//! The lab's own rules. What the core does in a match is tested with the scenarios.

mod agreement;
mod counter;
mod desync_reports;
mod faults;
mod impairment;
mod large_checks;
mod large_reports;
mod server;
mod setup;
