//! Plays FDSync matches through a simulated bad network on virtual time.
