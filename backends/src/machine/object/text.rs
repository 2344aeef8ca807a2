//! The text for GNU `as`.

use std::fmt::Write;

use kir::ir::{FuncId, Loc, Module};

use super::image::Section;
use super::unwind::Unwind;
use crate::listing::{ListedLine, Listing};

const COMMENT_COLUMN: usize = 40;

#[derive(Default)]
pub struct Text {
    sections: [Vec<ListedLine>; Section::ALL.len()],
    /// Which lines of the code are jumps, in order.
    jumps: Vec<usize>,
    /// These three hold for the next instruction.
    pub(super) comment: String,
    pub(super) loc: Loc,
    pub(super) function: Option<FuncId>,
}

impl Text {
    pub(super) fn line(&mut self, section: Section, text: String) {
        let function = self.function.filter(|_| section == Section::Text);
        self.sections[section as usize].push(ListedLine { text, loc: Loc::NONE, function });
    }

    pub(super) fn instruction(&mut self, code: &str, comment_sign: &str) {
        let text = match std::mem::take(&mut self.comment).as_str() {
            "" => format!("\t{code}"),
            comment if code.is_empty() => format!("\t{comment_sign} {comment}"),
            comment => format!("\t{code:COMMENT_COLUMN$} {comment_sign} {comment}"),
        };
        self.sections[Section::Text as usize].push(ListedLine {
            text,
            loc: self.loc,
            function: self.function,
        });
    }

    /// A value whose instruction needs no code is still to be seen.
    pub(super) fn flush_comment(&mut self, comment_sign: &str) {
        if !self.comment.is_empty() {
            self.instruction("", comment_sign);
        }
    }

    /// The next line is a jump.
    pub(super) fn mark_jump(&mut self) {
        self.jumps.push(self.sections[Section::Text as usize].len());
    }

    pub(super) fn lengthen_jump(&mut self, nth: usize, short: &str, long: &str) {
        let line = &mut self.sections[Section::Text as usize][self.jumps[nth]].text;
        *line = line.replacen(short, long, 1);
    }

    fn into_lines(self) -> impl Iterator<Item = ListedLine> {
        let plain = |text: String| ListedLine { text, loc: Loc::NONE, function: None };
        let opening = move |name: &str| [String::new(), format!("\t.section {name}")].map(plain);
        let sections = Section::ALL.into_iter().zip(self.sections).filter(|(_, lines)| !lines.is_empty());
        let sections =
            sections.flat_map(move |(section, lines)| opening(section.name()).into_iter().chain(lines));
        sections.chain(opening(".note.GNU-stack,\"\",@progbits"))
    }

    /// The whole file, after `header`, which is a comment.
    pub fn into_file(self, header: &str, module: &Module) -> String {
        let (mut file, mut last) = (format!("{header}\n"), Loc::NONE);
        for (number, source) in (1..).zip(&module.sources) {
            _ = writeln!(file, "\t.file {number} {}", quoted(&source.path.replace('\0', "?")));
        }
        for line in self.into_lines() {
            let is_instruction =
                line.text.strip_prefix('\t').is_some_and(|code| code.starts_with(char::is_alphabetic));
            if is_instruction
                && !module.sources.is_empty()
                && std::mem::replace(&mut last, line.loc) != line.loc
            {
                // Line 0 keeps code that comes from no line, such as the runtime's, from inheriting the last.
                let (source, loc) = module.locate(line.loc).unwrap_or_default();
                _ = writeln!(file, "\t.loc {} {} {}", source + 1, loc.line, loc.column);
            }
            file.extend([&line.text, "\n"]);
        }
        file
    }

    /// Without what only debuggers and unwinders read.
    pub fn into_listing(self) -> Listing {
        Listing {
            kind: "asm",
            lines: self.into_lines().filter(|line| !line.text.starts_with("\t.cfi_")).collect(),
        }
    }
}

impl Unwind {
    pub(super) fn directive(self) -> String {
        match self {
            Unwind::Base(reg, distance) => format!("\t.cfi_def_cfa {reg}, {distance}"),
            Unwind::Saved(reg, distance) => format!("\t.cfi_offset {reg}, -{distance}"),
            Unwind::Restored(reg) => format!("\t.cfi_restore {reg}"),
            Unwind::Lost(reg) => format!("\t.cfi_undefined {reg}"),
        }
    }
}

/// A string in which nothing but plain characters stands for itself.
pub(super) fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// `bytes` are little-endian numbers of `width` bytes each.
pub(super) fn numbers(width: usize, bytes: &[u8]) -> String {
    let directive = ["byte", "short", "long", "quad"][width.ilog2() as usize];
    let value = |bytes: &[u8]| bytes.iter().rfold(0u64, |value, &byte| value << 8 | u64::from(byte));
    let values: Vec<_> = bytes.chunks(width).map(|bytes| format!("{:#x}", value(bytes))).collect();
    format!("\t.{directive} {}", values.join(", "))
}
