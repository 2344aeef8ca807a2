//! Makes a target of a machine. `compile` puts a module through all the steps, for `backend` and `hosted`.

mod backend;
mod compile;
#[cfg(unix)]
mod hosted;

pub use backend::MachineTarget;
pub use compile::Native;
