//! Watches the steps of one function, and makes its [`FunctionView`](super::views::FunctionView).

mod allocation;
mod colouring;
mod schedules;
mod state;
mod tiles;

pub use state::Recorder;
