//! The files that a program imports. Their lines are numbered on from those of the text that came before, so
//! that a location needs no room for its file.

use std::path::{Path, PathBuf};

use kir::builder::Loc;
use rustc_hash::FxHashSet;

use super::piece::Piece;
use crate::{File, Loader};

/// Keeps every line and every index within 32 bits.
const MAX_IMPORTED_BYTES: usize = 512 << 20;

#[derive(Clone, Default)]
pub struct Files {
    list: Vec<File>,
    seen: FxHashSet<PathBuf>,
    next_line: u32,
    bytes: usize,
}

impl File {
    pub(super) fn piece(&self) -> Piece<'_> {
        Piece { text: &self.text, start: 0, first_line: self.first_line }
    }
}

impl Files {
    pub fn all(&self) -> &[File] {
        &self.list
    }

    /// Numbers no file's lines below this one.
    pub fn start_at(&mut self, line: u32) {
        self.next_line = self.next_line.max(line);
    }

    /// Makes the file at `path` the only one that counts as imported.
    pub fn begin_program(&mut self, path: &str, loader: Option<Loader>) {
        self.seen = loader.and_then(|loader| (loader.identify)(Path::new(path)).ok()).into_iter().collect();
    }

    /// Gives no file if it has been imported before. `path` is relative to the file called `importer`.
    pub fn import(
        &mut self,
        importer: &str,
        path: &str,
        loader: Option<Loader>,
    ) -> Result<Option<File>, String> {
        let (loader, importer) = (loader.ok_or("there are no files here")?, Path::new(importer));
        // A link's imports lie beside the file that it leads to. Any other path stays as short as the user wrote it.
        let (folder, real) = (importer.parent().unwrap_or(Path::new("")), (loader.identify)(importer).ok());
        let is_elsewhere =
            |real: &&Path| (loader.identify)(&folder.join(".")).is_ok_and(|folder| folder != *real);
        let path = real.as_deref().and_then(Path::parent).filter(is_elsewhere).unwrap_or(folder).join(path);
        if !self.seen.insert((loader.identify)(&path)?) {
            return Ok(None);
        }
        self.add(&path.to_string_lossy(), &(loader.read)(&path)?).map(Some)
    }

    pub fn add(&mut self, name: &str, text: &str) -> Result<File, String> {
        self.bytes += text.len() + 1;
        if self.bytes > MAX_IMPORTED_BYTES {
            return Err(format!(
                "the imported files pass the size limit of {} MiB in all",
                MAX_IMPORTED_BYTES >> 20
            ));
        }
        let file = File { name: name.into(), text: text.into(), first_line: self.next_line };
        self.next_line = file.piece().end_line();
        self.list.push(file.clone());
        Ok(file)
    }

    /// Which file has this place, unless it is in the text that imports them all.
    pub fn holder(&self, loc: Loc) -> Option<usize> {
        self.list.partition_point(|file| file.first_line <= loc.line).checked_sub(1)
    }

    /// `line 3`, or `line 3 of shapes.kal`, for a message that is shown at `viewpoint`.
    pub fn line_seen_from(&self, loc: Loc, viewpoint: Loc) -> String {
        let file = self.holder(loc).map(|index| &self.list[index]);
        let line = loc.line + 1 - file.map_or(1, |file| file.first_line);
        match file {
            _ if self.holder(loc) == self.holder(viewpoint) => format!("line {line}"),
            Some(file) => format!("line {line} of {}", file.name),
            None => format!("line {line} of the main file"),
        }
    }
}
