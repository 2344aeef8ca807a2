//! The C compiler for a target's objects, and the way to run its executables.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
pub use kir_backends::registry::OWN_MACHINE;

use super::Folder;

pub const MACHINES: [&str; 2] = ["x64", "arm64"];

/// GNU's name for the target's processor, unless its code runs on ours.
pub fn foreign_processor(target: &str) -> Option<&'static str> {
    let processor =
        [("x64", "x86_64"), ("arm64", "aarch64")].into_iter().find(|(name, _)| *name == target)?.1;
    (target != OWN_MACHINE).then_some(processor)
}

/// `name` is that of a GNU tool, such as `gcc`.
pub fn tool(target: &str, name: &str) -> Command {
    Command::new(
        foreign_processor(target).map_or(name.into(), |processor| format!("{processor}-linux-gnu-{name}")),
    )
}

pub fn gcc(folder: &Folder, target: &str) -> Command {
    let mut command = tool(target, "gcc");
    command.current_dir(folder.path());
    command
}

/// What [`gcc`] has linked, to be run in that folder.
pub fn a_out(folder: &Folder, target: &str) -> Command {
    let mut command = built(target, folder.join("a.out"));
    command.current_dir(folder.path());
    command
}

/// What goes before the path of an executable to run it.
pub fn emulator(target: &str) -> Vec<PathBuf> {
    let words = |processor| [format!("qemu-{processor}"), "-L".into(), format!("/usr/{processor}-linux-gnu")];
    foreign_processor(target).into_iter().flat_map(words).map(PathBuf::from).collect()
}

pub fn built(target: &str, executable: impl AsRef<Path>) -> Command {
    let words = [emulator(target), vec![executable.as_ref().into()]].concat();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).timeout(super::PATIENCE);
    command
}
