//! Collects code and data under labels. A machine's assembler adds the encoding of its instructions.

use anyhow::{Result, ensure};
use kir::ir::{FuncId, Loc, Name};

use super::architecture::{Architecture, Field, Jumps};
use super::image::*;
use super::relax::{Flexible, Stretch, choose_forms, relax};
use super::text::{self, Text};
use super::unwind::{Stack, Unwind};

const FUNCTION_ALIGNMENT: u8 = 32;

/// What the code is written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Memory,
    Text,
    /// Only an object file has a use for notes, and only one for a debugger for those of lines.
    Object {
        has_lines: bool,
    },
}

/// A place in the text counts each jump and each padding as one byte, until [`Writer::finish`].
pub struct Writer {
    machine: &'static Architecture,
    product: Product,
    image: Image,
    stretches: Vec<Stretch>,
    pub text: Option<Text>,
    loc: Loc,
    stack: Stack,
}

impl Writer {
    pub fn new(machine: &'static Architecture, product: Product) -> Self {
        let (image, stretches, loc, stack) = Default::default();
        let text = (product == Product::Text).then(Text::default);
        Self { machine, product, image, stretches, text, loc, stack }
    }

    fn choose_forms<J: Jumps>(&mut self) -> Result<()> {
        let (len, most) = (choose_forms::<J>(&self.image, &mut self.stretches), self.machine.max_code_bytes);
        ensure!(len < most, "the code would take over {} MiB, which is as far as a call reaches", most >> 20);
        Ok(())
    }

    pub fn finish<J: Jumps>(mut self) -> Result<Image> {
        self.choose_forms::<J>()?;
        relax::<J>(&mut self.image, self.stretches);
        Ok(self.image)
    }

    /// Not every `as` lengthens a jump by itself.
    pub fn finish_text<J: Jumps>(mut self) -> Result<Text> {
        self.choose_forms::<J>()?;
        let mut text = self.text.take().unwrap_or_default();
        let jumps = self.stretches.iter().filter(|stretch| matches!(stretch.kind, Flexible::Jump { .. }));
        for (nth, jump) in jumps.enumerate() {
            if let Flexible::Jump { condition, target, is_long: true } = jump.kind {
                let [short, long] =
                    [false, true].map(|is_long| J::text(condition, is_long, &self.name(target)));
                text.lengthen_jump(nth, &short, &long);
            }
        }
        Ok(text)
    }

    #[inline]
    fn list(&mut self, section: Section, line: impl FnOnce(&Self) -> String) {
        if let Some(line) = self.text.is_some().then(|| line(self)) {
            self.text.iter_mut().zip([line]).for_each(|(text, line)| text.line(section, line));
        }
    }

    /// The text of the instruction that was just written.
    #[inline]
    pub fn list_instruction(&mut self, code: impl FnOnce(&Self) -> String) {
        if let Some(code) = self.text.is_some().then(|| code(self)) {
            self.text.iter_mut().for_each(|text| text.instruction(&code, self.machine.comment));
        }
    }

    /// Goes beside the next instruction, or on a line of its own if another comment or location comes first.
    #[inline]
    pub fn comment(&mut self, comment: impl FnOnce() -> String) {
        if let Some(text) = &mut self.text {
            text.flush_comment(self.machine.comment);
            text.comment = comment();
        }
    }

    /// As the text has it.
    pub fn name(&self, label: Label) -> String {
        let Symbol { name, linkage, .. } = &self.image.symbols[label];
        if *linkage == Linkage::Private { format!(".L{name}.{}", label.index()) } else { name.to_string() }
    }

    pub fn import_of(&self, label: Label) -> Option<Import> {
        if let Linkage::Imported(import) = self.image.symbols[label].linkage { Some(import) } else { None }
    }

    pub fn symbol(&mut self, name: impl Into<Name>, linkage: Linkage) -> Label {
        self.image.symbols.push(Symbol {
            name: name.into(),
            linkage,
            place: None,
            end: None,
            stretches_before: 0,
        })
    }

    pub fn import(&mut self, name: &str, import: Import) -> Label {
        if import == Import::UnreachableExtern {
            self.list(Section::Text, |_| format!("\t.weak {name}"));
        }
        self.symbol(name, Linkage::Imported(import))
    }

    pub fn label(&mut self, hint: &str) -> Label {
        self.symbol(if self.text.is_some() { hint.into() } else { Name::default() }, Linkage::Private)
    }

    pub fn bind(&mut self, label: Label) {
        self.bind_in(Section::Text, label);
    }

    pub fn bind_in(&mut self, section: Section, label: Label) {
        self.place(section, label);
        self.list(section, |this| format!("{}:", this.name(label)));
    }

    fn place(&mut self, section: Section, label: Label) {
        self.image.symbols[label].place = Some((section, self.image.size(section)));
        self.image.symbols[label].stretches_before = self.stretches.len() as u32;
    }

    /// `source` is the function of the module that it is, if any.
    pub fn begin_function(&mut self, label: Label, source: Option<FuncId>, about: impl FnOnce() -> String) {
        self.list(Section::Text, |_| String::new());
        self.list(Section::Text, |this| format!("{} {}", this.machine.comment, about()));
        self.align_code(FUNCTION_ALIGNMENT);
        match self.image.symbols[label].linkage {
            Linkage::Global => self.list(Section::Text, |this| format!("\t.globl {}", this.name(label))),
            Linkage::Weak => self.list(Section::Text, |this| format!("\t.weak {}", this.name(label))),
            Linkage::Private | Linkage::Local | Linkage::Imported(_) => {}
        }
        self.list(Section::Text, |this| format!("\t.type {}, @function", this.name(label)));
        self.text.iter_mut().for_each(|text| (text.function, text.loc) = (source, Loc::NONE));
        self.bind(label);
        self.list(Section::Text, |_| "\t.cfi_startproc".into());
        self.note(Note::Function(label));
        (self.loc, self.stack) = (Loc::NONE, Stack::default());
    }

    pub fn end_function(&mut self, label: Label) {
        let end = self.label("");
        self.place(Section::Text, end);
        self.image.symbols[label].end = Some(end);
        self.text.iter_mut().for_each(|text| text.function = None);
        self.list(Section::Text, |_| "\t.cfi_endproc".into());
        self.list(Section::Text, |this| format!("\t.size {0}, .-{0}", this.name(label)));
    }

    /// The code so far, for an encoder to add to.
    pub fn code(&mut self) -> &mut Vec<u8> {
        &mut self.image.bytes[Section::Text as usize]
    }

    /// The four bytes of code at `offset` are to hold `target + addend`.
    pub fn refer(&mut self, offset: usize, field: &'static Field, target: Label, addend: i32) {
        let (section, field) = (Section::Text, Some(field));
        self.image.relocations.push(Relocation { section, offset, field, target, addend });
    }

    fn stretch(&mut self, kind: Flexible) {
        self.stretches.push(Stretch::new(self.image.size(Section::Text), kind));
        self.code().push(0);
    }

    /// A jump in the shortest form that will reach.
    pub fn flexible_jump<J: Jumps>(&mut self, condition: u32, target: Label) {
        self.stretch(Flexible::Jump { condition, target, is_long: false });
        self.text.iter_mut().for_each(Text::mark_jump);
        self.list_instruction(|this| J::text(condition, false, &this.name(target)));
    }

    pub fn align_code(&mut self, alignment: u8) {
        self.stretch(Flexible::Padding(alignment));
        self.list(Section::Text, |_| format!("\t.p2align {}", alignment.ilog2()));
    }

    /// Starts some data at a multiple of `alignment`.
    pub fn begin_data(&mut self, section: Section, label: Label, alignment: usize) {
        let size = self.image.size(section).next_multiple_of(alignment);
        match section {
            Section::Zeroed => self.image.zeros = size,
            _ => self.image.bytes[section as usize].resize(size, 0),
        }
        self.list(section, |_| format!("\t.balign {alignment}"));
        self.bind_in(section, label);
    }

    pub fn zeros(&mut self, count: usize) {
        self.image.zeros += count;
        if count > 0 {
            self.list(Section::Zeroed, |_| format!("\t.zero {count}"));
        }
    }

    /// `bytes` are little-endian numbers of `width` bytes each.
    pub fn numbers(&mut self, section: Section, width: usize, bytes: &[u8]) {
        self.image.bytes[section as usize].extend_from_slice(bytes);
        if let Some(text) = &mut self.text {
            bytes.chunks(8 * width).for_each(|line| text.line(section, text::numbers(width, line)));
        }
    }

    pub fn words<const N: usize>(&mut self, section: Section, words: [u64; N]) {
        self.numbers(section, 8, words.map(u64::to_le_bytes).as_flattened());
    }

    /// A constant C string.
    pub fn string(&mut self, string: &str) -> Label {
        let label = self.label("string");
        self.bind_in(Section::ReadOnly, label);
        self.image.bytes[Section::ReadOnly as usize].extend(string.bytes().chain([0]));
        self.list(Section::ReadOnly, |_| format!("\t.string {}", text::quoted(string)));
        label
    }

    /// Constant words: how far each target is from the first of them. So they need no relocation at load time.
    pub fn distances_to(&mut self, targets: impl IntoIterator<Item = Label>) {
        let section = Section::ReadOnly;
        for (addend, target) in (0..).step_by(8).zip(targets) {
            let offset = self.image.size(section);
            self.image.relocations.push(Relocation { section, offset, field: None, target, addend });
            self.image.bytes[section as usize].extend([0; 8]);
            self.list(section, |this| format!("\t.quad {} - . + {addend}", this.name(target)));
        }
    }

    fn note(&mut self, note: Note) {
        if matches!(self.product, Product::Object { .. }) {
            self.image.notes.push((self.image.size(Section::Text), note));
        }
    }

    fn unwind(&mut self, change: Unwind) {
        self.note(Note::Unwind(change));
        self.list(Section::Text, |_| change.directive());
    }

    pub fn stack(&self) -> Stack {
        self.stack
    }

    /// Tells what the stack holds from here on, because the code has changed that or a jump arrives here.
    #[inline]
    pub fn set_stack(&mut self, stack: Stack) {
        let old = std::mem::replace(&mut self.stack, stack);
        if old != stack && self.product != Product::Memory {
            stack.changes_from(old, self.machine).for_each(|change| self.unwind(change));
        }
    }

    /// Tells that there is no way back to a caller from here on.
    pub fn end_backtraces(&mut self) {
        self.unwind(Unwind::Lost(self.machine.return_address));
    }

    /// Holds for the instructions that follow.
    #[inline]
    pub fn locate(&mut self, loc: Loc) {
        if let Some(text) = &mut self.text {
            text.flush_comment(self.machine.comment);
            text.loc = loc;
        }
        let has_lines = self.product == Product::Object { has_lines: true };
        if loc.is_known() && std::mem::replace(&mut self.loc, loc) != loc && has_lines {
            self.note(Note::Line(loc));
        }
    }

    pub fn loc(&self) -> Loc {
        self.loc
    }
}
