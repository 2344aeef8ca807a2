//! The targets of our own machine code, beyond the cases that every target runs. The one for the other processor runs under qemu.

#![cfg(target_os = "linux")]

mod arm64;
#[path = "../common/mod.rs"]
mod common;
mod libraries;
mod page;
mod programs;
mod support;
mod views;
mod x64;
