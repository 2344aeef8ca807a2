//! Writes an image as a position-independent ELF object file.

use std::path::Path;

use anyhow::Result;
use gimli::write::RelocationTarget;
use index_vec::IndexVec;
use object::write::{self, Object, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};

use super::assemble::{Image, Import, Label, Linkage, RelocationKind, Section};
use super::dwarf::{self, Contents};

/// With `source`, the file also tells a debugger of the lines and functions that came from there.
pub fn object_file(mut image: Image, source: Option<&str>, folder: &Path) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let sections = Section::ALL.map(|section| add_section(&mut object, section, &mut image));
    let section_id = |section: Section| sections[section as usize];
    let mut tables = vec![(gimli::SectionId::EhFrame, dwarf::unwind_tables(&image)?)];
    if let Some(source) = source {
        tables.extend(dwarf::debug_sections(&image, source, folder)?);
    }
    add_dwarf(&mut object, tables, section_id(Section::Text))?;
    // Without this, the linker makes the stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);

    let mut ids: IndexVec<Label, Option<SymbolId>> = IndexVec::new();
    for (label, symbol) in image.symbols.iter_enumerated() {
        let (kind, section, value) = match (symbol.linkage, symbol.place) {
            (Linkage::Imported(_), _) => (SymbolKind::Unknown, SymbolSection::Undefined, 0),
            (Linkage::Local | Linkage::Global | Linkage::Weak, Some((section, offset))) => {
                let kind = if section == Section::Text { SymbolKind::Text } else { SymbolKind::Data };
                (kind, SymbolSection::Section(section_id(section)), offset as u64)
            }
            _ => {
                ids.push(None);
                continue;
            }
        };
        let scope =
            if symbol.linkage == Linkage::Local { SymbolScope::Compilation } else { SymbolScope::Dynamic };
        let (name, flags) = (symbol.name.as_bytes().into(), SymbolFlags::None);
        ids.push(Some(object.add_symbol(write::Symbol {
            name,
            value,
            size: image.size_of(label) as u64,
            kind,
            scope,
            weak: matches!(symbol.linkage, Linkage::Weak | Linkage::Imported(Import::UnreachableExtern)),
            section,
            flags,
        })));
    }

    for relocation in &image.relocations {
        let (symbol, addend, r_type) = match (image.symbols[relocation.target].place, relocation.kind) {
            (None, _) => (ids[relocation.target].expect("it is an import"), 0, elf::R_X86_64_GOTPCREL),
            (Some((section, offset)), kind) => {
                let r_type = match kind {
                    RelocationKind::Relative32 => elf::R_X86_64_PC32,
                    RelocationKind::Relative64 => elf::R_X86_64_PC64,
                };
                (object.section_symbol(section_id(section)), offset as i64, r_type)
            }
        };
        let (offset, addend) = (relocation.offset as u64, addend + relocation.addend);
        let flags = RelocationFlags::Elf { r_type };
        object.add_relocation(
            section_id(relocation.section),
            write::Relocation { offset, symbol, addend, flags },
        )?;
    }
    Ok(object.write()?)
}

fn add_section(object: &mut Object, section: Section, image: &mut Image) -> write::SectionId {
    let kind = match section {
        Section::Text => SectionKind::Text,
        Section::ReadOnly => SectionKind::ReadOnlyData,
        Section::Data => SectionKind::Data,
        Section::Zeroed => SectionKind::UninitializedData,
    };
    let id = object.add_section(Vec::new(), section.name().into(), kind);
    let (bytes, alignment) = (std::mem::take(&mut image.bytes[section as usize]), Section::ALIGNMENT as u64);
    match section {
        Section::Zeroed => _ = object.append_section_bss(id, image.sizes[section as usize] as u64, alignment),
        _ => object.set_section_data(id, bytes, alignment),
    }
    id
}

fn add_dwarf(
    object: &mut Object,
    tables: Vec<(gimli::SectionId, Contents)>,
    text: write::SectionId,
) -> Result<()> {
    let mut added = Vec::new();
    for (name, Contents { bytes, relocations }) in tables {
        let (kind, alignment) = if name == gimli::SectionId::EhFrame {
            (SectionKind::ReadOnlyData, 8)
        } else {
            (SectionKind::Debug, 1)
        };
        let id = object.add_section(Vec::new(), name.name().into(), kind);
        object.set_section_data(id, bytes.into_vec(), alignment);
        added.push((name, id, relocations));
    }
    for (_, id, relocations) in &added {
        for relocation in relocations {
            let target = match relocation.target {
                RelocationTarget::Symbol(_) => text,
                RelocationTarget::Section(wanted) => {
                    added
                        .iter()
                        .find(|(name, ..)| *name == wanted)
                        .expect("what is pointed into is not empty")
                        .1
                }
            };
            let r_type = match (relocation.eh_pe, relocation.size) {
                (Some(_), _) => elf::R_X86_64_PC32,
                (None, 4) => elf::R_X86_64_32,
                (None, _) => elf::R_X86_64_64,
            };
            let (offset, symbol) = (relocation.offset as u64, object.section_symbol(target));
            let (addend, flags) = (relocation.addend, RelocationFlags::Elf { r_type });
            object.add_relocation(*id, write::Relocation { offset, symbol, addend, flags })?;
        }
    }
    Ok(())
}
