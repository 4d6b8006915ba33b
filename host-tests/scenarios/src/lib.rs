//! Whole matches on virtual time, one test for each way that netcode fails.
