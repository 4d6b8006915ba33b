//! What the images in `bin/` share. On a real device, replace [`board`] and [`parameters`].

#![no_std]

pub mod board;
pub mod game;
mod hash_log;
pub mod network;
pub mod parameters;
mod picture;
mod screenshot;
