//! Where a command's result goes. A file appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kir_backends::host::{self, Blocking, Scratch};

use crate::destination::Destination;

/// Writes to the file at `path`, or to stdout if there is none or it is `-`.
pub fn write(path: Option<&Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |sink| sink.write_all(bytes.as_ref()))
}

pub fn write_with(path: Option<&Path>, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let Some(path) = path.filter(|path| *path != "-") else {
        let mut stdout = Blocking(io::stdout().lock());
        return produce(&mut stdout).and_then(|()| stdout.flush()).context("cannot write the output");
    };
    Staged::filled(path, produce)?.commit()
}

/// As [`write`], for the report of a check. The status still has to tell the result when nobody reads the
/// report, so a closed pipe is no error here.
pub fn write_report(path: Option<&Path>, text: impl AsRef<[u8]>) -> Result<()> {
    write(path, text).or_else(|error| if is_closed(&error) { Ok(()) } else { Err(error) })
}

/// Whether the error is that nobody reads the output any more.
pub fn is_closed(error: &anyhow::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset};
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| matches!(cause.kind(), BrokenPipe | ConnectionReset))
}

/// Refuses an output that would replace the command's own input.
pub fn ensure_distinct(input: Option<&Path>, output: Option<&Path>) -> Result<()> {
    if let (Some(input), Some(output)) = (input.filter(|input| input.is_file()), output) {
        let is_same = fs::canonicalize(output)
            .is_ok_and(|output| fs::canonicalize(input).is_ok_and(|input| input == output));
        ensure!(!is_same, "the output would overwrite the input, {}", input.display());
    }
    Ok(())
}

/// As [`ensure_distinct`], for the files that the program imports.
pub fn ensure_not_imported(program: &kir::Program, output: Option<&Path>) -> Result<()> {
    program
        .sources
        .iter()
        .skip(1)
        .try_for_each(|source| ensure_distinct(Some(Path::new(&source.path)), output))
}

/// As [`ensure_not_imported`], where no program has been made.
pub fn ensure_not_among(imports: &[kfront::Import], output: Option<&Path>) -> Result<()> {
    imports.iter().try_for_each(|import| ensure_distinct(Some(Path::new(&import.file.name)), output))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A file that is made in a scratch folder, and takes its place only on [`Staged::commit`].
pub struct Staged {
    scratch: Scratch,
    /// As the user wrote it.
    name: PathBuf,
    destination: Destination,
}

impl Staged {
    pub fn new(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "{}: it is a directory", cannot_write(path));
        let destination = Destination::of(path).with_context(|| cannot_write(path))?;
        let scratch = match destination.folder() {
            Some(folder) => Scratch::within(folder).with_context(|| cannot_write(path))?,
            None => Scratch::new()?,
        };
        Ok(Self { scratch, name: path.into(), destination })
    }

    pub fn holding(path: &Path, bytes: &[u8]) -> Result<Self> {
        Self::filled(path, |sink| sink.write_all(bytes))
    }

    fn filled(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        let staged = Staged::new(path)?;
        let written = File::create(staged.path()).and_then(|mut file| {
            let old = fs::metadata(path).ok().filter(fs::Metadata::is_file);
            old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
            produce(&mut file)
        });
        written.with_context(|| match staged.destination.folder() {
            Some(_) => cannot_write(path),
            None => host::cannot_write(&staged.path()),
        })?;
        Ok(staged)
    }

    pub fn path(&self) -> PathBuf {
        self.scratch.join("output")
    }

    pub fn commit(self) -> Result<()> {
        self.destination.receive(&self.path()).with_context(|| cannot_write(&self.name))
    }
}
