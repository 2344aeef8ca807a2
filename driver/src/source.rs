//! A program's text, and the front end for its language.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use kfront::{Compiled, Options, wasm};
use kir::ir::Loc;
use kir::{Diagnostic, Program};

/// Keeps every offset and index within 32 bits.
pub const MAX_SOURCE_BYTES: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Language {
    /// Kaleidoscope
    Kal,
    /// ELVM's assembly
    Eir,
    /// A WebAssembly binary
    Wasm,
    /// WebAssembly text
    Wat,
    /// KIR text
    Kir,
    /// KIR as JSON
    Json,
}

impl Language {
    /// The language that the suffix names, if it names one.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "kal" | "ks" | "k" => Some(Self::Kal),
            "eir" => Some(Self::Eir),
            "wasm" => Some(Self::Wasm),
            "wat" => Some(Self::Wat),
            "kir" => Some(Self::Kir),
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Source {
    /// The path as the user gave it, or `<stdin>`.
    pub name: String,
    /// With every line end as `\n`.
    pub text: String,
    /// A WebAssembly binary has this in place of a text.
    pub binary: Vec<u8>,
    pub language: Language,
}

impl Source {
    pub fn of_text(name: &str, text: String, language: Language) -> Self {
        Self { name: name.into(), text, binary: Vec::new(), language }
    }

    /// From the contents of a file: UTF-8, or UTF-16 after a byte order mark, with any kind of line end. A
    /// WebAssembly binary is known by its first bytes, whatever its name.
    pub fn decode(name: &str, bytes: &[u8], language: Language) -> Result<Self> {
        Self::check_size(bytes.len() as u64)?;
        if language == Language::Wasm || bytes.starts_with(wasm::MAGIC) {
            return Ok(Self { binary: bytes.into(), ..Self::of_text(name, String::new(), Language::Wasm) });
        }
        let (mut text, _, _) = encoding_rs::UTF_8.decode(bytes);
        ensure!(
            !text.contains('\0'),
            "it holds NUL bytes, so it is a binary file, or UTF-16 without a byte order mark; save it as UTF-8"
        );
        if text.contains('\r') {
            // To ELVM a lone CR is no line end, so in EIR it is one only where the file has no other kind.
            let keeps_lone_cr = language == Language::Eir && text.contains('\n');
            let joined = text.replace("\r\n", "\n");
            text = if keeps_lone_cr { joined } else { joined.replace('\r', "\n") }.into();
        }
        Ok(Self::of_text(name, text.into_owned(), language))
    }

    /// The same program in lines that people can read: a binary as WebAssembly text.
    pub fn into_text(self, names_all: bool) -> Result<Self> {
        if self.language != Language::Wasm {
            return Ok(self);
        }
        let text = wasm::print(&self.binary, names_all)
            .map_err(|cause| anyhow!("{} is not a whole module: {cause}", self.name))?;
        Ok(Self::of_text(&self.name, text, Language::Wat))
    }

    pub fn check_size(bytes: u64) -> Result<()> {
        ensure!(
            bytes <= MAX_SOURCE_BYTES,
            "it is over the file size limit of {} MiB",
            MAX_SOURCE_BYTES >> 20
        );
        Ok(())
    }

    /// KIR text that names no source of its own gets locations in this one.
    pub fn compile(&self, options: Options) -> Compiled {
        let options = Options { path: Some(self.name.clone()), ..options };
        match self.language {
            Language::Kal => kfront::kaleidoscope::compile(&self.text, &options),
            Language::Eir => kfront::eir::compile(&self.text, &options),
            Language::Wasm => wasm::compile(&self.binary, &options),
            Language::Wat => wasm::compile_text(&self.text, &options),
            Language::Kir => parsed(kir::text::parse_file(&self.text, &self.name)),
            Language::Json => parsed(kir::json::parse(&self.text)),
        }
    }

    /// As [`Self::compile`], for whoever prints KIR again: it gets no locations that it lacked.
    pub fn compile_verbatim(&self, options: Options) -> Compiled {
        match self.language {
            Language::Kir => parsed(kir::parse(&self.text)),
            _ => self.compile(options),
        }
    }

    /// What the user is told of a program with nothing to run.
    pub fn lacks_entry(&self) -> String {
        match self.language {
            Language::Wasm | Language::Wat => format!("{} does not export `_start`", self.name),
            _ => format!("{} has no top-level expression or entry point", self.name),
        }
    }

    /// The byte offset of `loc`, if the text has such a place.
    pub fn offset_of(&self, loc: Loc) -> Option<usize> {
        let mut lines = self.text.split_inclusive('\n');
        let line_start: usize = lines.by_ref().take((loc.line as usize).checked_sub(1)?).map(str::len).sum();
        Some(line_start + lines.next()?.char_indices().nth((loc.column as usize).checked_sub(1)?)?.0)
    }
}

fn parsed(result: Result<Program, Vec<Diagnostic>>) -> Compiled {
    match result {
        Ok(program) => Compiled::of_one_file(Some(program), Vec::new()),
        Err(diagnostics) => Compiled::of_one_file(None, diagnostics),
    }
}
