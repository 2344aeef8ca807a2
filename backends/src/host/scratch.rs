//! A temporary folder that also goes when a signal ends the process.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::cleanup::leftovers;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Self> {
        let parent = std::env::temp_dir();
        Self::within(&parent)
            .with_context(|| format!("cannot make a temporary folder in {}", parent.display()))
    }

    pub fn within(parent: &Path) -> std::io::Result<Self> {
        let mut leftovers = leftovers();
        let folder = tempfile::Builder::new().prefix(".kir-").tempdir_in(parent)?;
        leftovers.folders.push(folder.path().to_owned());
        Ok(Self(folder))
    }

    /// Absolute, so no tool can take it for an option.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }

    /// Writes a file into the folder, and gives its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.join(name);
        std::fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut leftovers = leftovers();
        _ = std::fs::remove_dir_all(self.path());
        leftovers.folders.retain(|folder| folder != self.0.path());
    }
}
