//! `kir manuals`, with which `make install` writes the man pages and the shell completions.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_complete::{Generator, Shell};

/// Writes man pages and shell completions
#[derive(clap::Args)]
pub struct Args {
    /// The `share` folder of an installation
    share: PathBuf,
}

const COMPLETION_FOLDERS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions"),
    (Shell::Zsh, "zsh/site-functions"),
    (Shell::Fish, "fish/vendor_completions.d"),
];

/// `kir` is the command that this is a part of.
pub fn execute(args: Args, kir: Command) -> Result<u8> {
    for command in [kir, super::kfront::Args::command(), super::kbackend::Args::command()] {
        write_for(command, &args.share)
            .with_context(|| format!("cannot write into {}", args.share.display()))?;
    }
    Ok(0)
}

fn write_for(mut command: Command, share: &Path) -> std::io::Result<()> {
    let folder = |name| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(command.clone(), folder("man/man1")?)?;
    let name = command.get_name().to_owned();
    for (shell, completions) in COMPLETION_FOLDERS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, &name, &mut script);
        let file = if shell == Shell::Bash { name.clone() } else { shell.file_name(&name) };
        fs::write(folder(completions)?.join(file), script)?;
    }
    Ok(())
}
