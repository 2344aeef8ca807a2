//! The options that say what a program's host calls may see.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueHint};
use kir::{Dir, Grants, MAX_DIRS};
use kir_backends::host::Scratch;
use walkdir::WalkDir;

use crate::exit::Usage;

/// What a built program keeps.
#[derive(Args)]
#[command(next_help_heading = "Host calls")]
pub struct Access {
    /// Lets the program use the files in this folder
    #[arg(long = "dir", value_name = "DIR", value_hint = ValueHint::DirPath)]
    dirs: Vec<String>,

    /// Gives the program this variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable)]
    env: Vec<String>,
}

pub fn parse_variable(text: &str) -> Result<String, &'static str> {
    text.find('=').filter(|&at| at > 0).map(|_| text.into()).ok_or("expected NAME=VALUE")
}

impl Access {
    pub fn grants(&self) -> Result<Grants> {
        self.grants_after(None)
    }

    /// For a run. A built program looks for its folders when it starts.
    pub fn ensure_folders_open(&self) -> Result<()> {
        let open = |dir| fs::read_dir(dir).map(drop).with_context(|| format!("cannot open the folder {dir}"));
        self.dirs.iter().try_for_each(open)
    }

    fn grants_after(&self, first: Option<Dir>) -> Result<Grants> {
        let own = self.dirs.iter().map(|path| Dir { name: path.clone(), path: path.clone() });
        let dirs: Vec<_> = first.into_iter().chain(own).collect();
        ensure!(dirs.len() <= MAX_DIRS, Usage(format!("a program can have at most {MAX_DIRS} folders")));
        Ok(Grants { args: None, env: self.env.clone(), dirs })
    }
}

/// What one run gets.
#[derive(Args)]
#[command(next_help_heading = "Host calls")]
pub struct RunAccess {
    #[command(flatten)]
    access: Access,

    /// Gives the program a temporary copy of this folder, as its first folder and with the name `.`
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    dir_copy: Option<PathBuf>,

    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
}

impl RunAccess {
    /// The copy of `--dir-copy` lasts as long as the second result.
    pub fn grants(&self) -> Result<(Grants, Option<Scratch>)> {
        self.access.ensure_folders_open()?;
        let copy = self.dir_copy.as_deref().map(copy_of).transpose()?;
        let dir = |copy: &Scratch| Dir { name: ".".into(), path: copy.path().to_string_lossy().into() };
        let args = Some(self.args.iter().cloned().map(OsString::into_vec).collect());
        Ok((Grants { args, ..self.access.grants_after(copy.as_ref().map(dir))? }, copy))
    }
}

/// Links stay links.
fn copy_of(folder: &Path) -> Result<Scratch> {
    let cannot_copy = || format!("cannot copy the folder {}", folder.display());
    fs::read_dir(folder).with_context(cannot_copy)?;
    let copy = Scratch::new()?;
    // The scratch folder may be inside, and a walk that saw it fill up would never end.
    let entries: Result<Vec<_>, _> =
        WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().collect();
    for entry in entries.with_context(cannot_copy)? {
        let (from, kind) = (entry.path(), entry.file_type());
        let to = copy.join(from.strip_prefix(folder)?);
        let copied = if kind.is_dir() {
            fs::create_dir(to)
        } else if kind.is_symlink() {
            fs::read_link(from).and_then(|target| std::os::unix::fs::symlink(target, to))
        } else {
            ensure!(kind.is_file(), "{}: {} is not a regular file", cannot_copy(), from.display());
            fs::copy(from, to).map(drop)
        };
        copied.with_context(cannot_copy)?;
    }
    Ok(copy)
}
