//! Turns an image's notes into DWARF: unwind tables always, and lines and functions for a debugger.

use std::path::Path;

use anyhow::Result;
use gimli::write::{
    Address, AttributeValue, CallFrameInstruction, CommonInformationEntry, DwarfUnit, EhFrame, EndianVec,
    FrameDescriptionEntry, FrameTable, LineProgram, LineString, RelocateWriter, Relocation, Sections,
};
use gimli::{Encoding, Format, LittleEndian, Register, SectionId};
use kir::ir::Module;

use super::architecture::Architecture;
use super::image::{Image, Note, PREFIX, Symbol};
use super::unwind::Unwind;

/// A section's bytes. A relocation against a symbol means the start of the text.
#[derive(Clone)]
pub struct Contents {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl Contents {
    fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Contents {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

struct Function<'a> {
    symbol: &'a Symbol,
    start: usize,
    size: usize,
    notes: &'a [(usize, Note)],
}

fn functions(image: &Image) -> impl Iterator<Item = Function<'_>> {
    image.notes.chunk_by(|_, (_, note)| !matches!(note, Note::Function(_))).map(|notes| {
        let (start, Note::Function(label)) = notes[0] else { unreachable!("all code is in a function") };
        Function { symbol: &image.symbols[label], start, size: image.size_of(label), notes }
    })
}

fn in_text(offset: usize) -> Address {
    Address::Symbol { symbol: 0, addend: offset as i64 }
}

fn encoding(version: u16) -> Encoding {
    Encoding { address_size: 8, format: Format::Dwarf32, version }
}

fn instruction(change: Unwind) -> CallFrameInstruction {
    match change {
        Unwind::Base(reg, distance) => CallFrameInstruction::Cfa(Register(reg), distance),
        Unwind::Saved(reg, distance) => CallFrameInstruction::Offset(Register(reg), -distance),
        Unwind::Restored(reg) => CallFrameInstruction::Restore(Register(reg)),
        Unwind::Lost(reg) => CallFrameInstruction::Undefined(Register(reg)),
    }
}

/// The contents of `.eh_frame`.
pub fn unwind_tables(image: &Image, machine: &Architecture) -> Result<Contents> {
    let mut on_entry = CommonInformationEntry::new(encoding(1), 1, -8, Register(machine.return_address));
    on_entry.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    Unwind::on_entry(machine).for_each(|change| on_entry.add_instruction(instruction(change)));
    let mut table = FrameTable::default();
    let on_entry = table.add_cie(on_entry);
    for function in functions(image) {
        let mut entry = FrameDescriptionEntry::new(in_text(function.start), function.size as u32);
        for &(place, note) in function.notes {
            if let Note::Unwind(change) = note {
                entry.add_instruction((place - function.start) as u32, instruction(change));
            }
        }
        table.add_fde(on_entry, entry);
    }
    let mut section = EhFrame(Contents::new());
    table.write_eh_frame(&mut section)?;
    Ok(section.0)
}

/// What a debugger is to be told of the sources.
#[derive(Clone, Copy)]
pub struct Debugging<'a> {
    pub module: &'a Module,
    /// Where the sources' paths start from.
    pub folder: &'a Path,
}

/// The `.debug_` sections.
pub fn debug_sections(
    image: &Image,
    Debugging { module, folder }: Debugging,
) -> Result<Vec<(SectionId, Contents)>> {
    // DWARF's strings end at a NUL, and an empty one ends its list of files.
    let name =
        |path: &str| if path.is_empty() { "<unknown>".into() } else { path.replace('\0', "?").into_bytes() };
    let source = name(module.main_source().unwrap_or_default());
    let folder = folder.as_os_str().as_encoded_bytes().to_vec();
    let mut dwarf = DwarfUnit::new(encoding(4));
    let [folder_name, file_name] = [&folder, &source].map(|name| LineString::String(name.clone()));
    let mut lines = LineProgram::new(encoding(4), <_>::default(), folder_name, None, file_name.clone(), None);
    let mut add_file = |name| lines.add_file(name, lines.default_directory(), None);
    let main_file = add_file(file_name);
    let files: Vec<_> =
        module.sources.iter().map(|source| add_file(LineString::String(name(&source.path)))).collect();

    let (root, mut end) = (dwarf.unit.root(), 0);
    for function in functions(image) {
        let located = |&(place, note)| if let Note::Line(loc) = note { Some((place, loc)) } else { None };
        let rows: Vec<_> = function.notes.iter().filter_map(located).collect();
        if !rows.is_empty() {
            lines.begin_sequence(Some(in_text(function.start)));
            for &(place, loc) in &rows {
                let (file, loc) =
                    module.locate(loc).map_or((main_file, loc), |(source, loc)| (files[source], loc));
                let row = lines.row();
                (row.address_offset, row.file) = ((place - function.start) as u64, file);
                (row.line, row.column) = (loc.line.into(), loc.column.into());
                lines.generate_row();
            }
            lines.end_sequence(function.size as u64);
            end = function.start + function.size;
        }
        if let Some(name) = function.symbol.name.strip_prefix(PREFIX) {
            let id = dwarf.unit.add(root, gimli::DW_TAG_subprogram);
            let entry = dwarf.unit.get_mut(id);
            entry.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
            entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(in_text(function.start)));
            entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(function.size as u64));
            end = function.start + function.size;
        }
    }
    dwarf.unit.line_program = lines;
    let unit = dwarf.unit.get_mut(root);
    unit.set(gimli::DW_AT_name, AttributeValue::String(source));
    unit.set(gimli::DW_AT_comp_dir, AttributeValue::String(folder));
    unit.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C99));
    unit.set(gimli::DW_AT_low_pc, AttributeValue::Address(in_text(0)));
    unit.set(gimli::DW_AT_high_pc, AttributeValue::Udata(end as u64));

    let (mut sections, mut written) = (Sections::new(Contents::new()), Vec::new());
    dwarf.write(&mut sections)?;
    sections.for_each_mut(|id, contents| {
        written.push((id, std::mem::replace(contents, Contents::new())));
        anyhow::Ok(())
    })?;
    written.retain(|(_, contents)| !contents.bytes.slice().is_empty());
    Ok(written)
}
