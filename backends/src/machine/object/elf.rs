//! Writes an image as a position-independent ELF object file.

use anyhow::Result;
use gimli::write::RelocationTarget;
use index_vec::IndexVec;
use object::write::{self, Object, SymbolId, SymbolSection};
use object::{BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope};

use super::architecture::{Architecture, RelocationTypes};
use super::dwarf::{self, Contents, Debugging};
use super::image::{Image, Import, Label, Linkage, Section};

pub fn object_file(
    mut image: Image,
    machine: &Architecture,
    debugging: Option<Debugging>,
) -> Result<Vec<u8>> {
    let types = &machine.relocations;
    let mut object = Object::new(BinaryFormat::Elf, machine.system.elf, Endianness::Little);
    let sections = Section::ALL.map(|section| add_section(&mut object, section, &mut image));
    let section_id = |section: Section| sections[section as usize];
    let mut tables = vec![(gimli::SectionId::EhFrame, dwarf::unwind_tables(&image, machine)?)];
    if let Some(debugging) = debugging {
        tables.extend(dwarf::debug_sections(&image, debugging)?);
    }
    add_dwarf(&mut object, tables, section_id(Section::Text), types)?;
    // Without this, the linker makes the stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);

    if let Some(name) = machine.code_symbol {
        object.add_symbol(write::Symbol {
            name: name.into(),
            value: 0,
            size: 0,
            kind: SymbolKind::Label,
            scope: SymbolScope::Compilation,
            weak: false,
            section: SymbolSection::Section(section_id(Section::Text)),
            flags: SymbolFlags::None,
        });
    }
    let mut ids: IndexVec<Label, Option<SymbolId>> = IndexVec::with_capacity(image.symbols.len());
    for (label, symbol) in image.symbols.iter_enumerated() {
        let (kind, section, value) = match (symbol.linkage, symbol.place) {
            (Linkage::Imported(Import::PerThread), _) => (SymbolKind::Tls, SymbolSection::Undefined, 0),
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

    let section_symbols = sections.map(|section| object.section_symbol(section));
    for relocation in &image.relocations {
        let target = &image.symbols[relocation.target];
        let r_type = relocation.field.map_or(types.relative64, |field| match target.linkage {
            Linkage::Imported(Import::PerThread) => field.per_thread,
            Linkage::Imported(_) => field.imported,
            _ => field.defined,
        });
        let (symbol, addend) = match target.place {
            Some((section, offset)) => (section_symbols[section as usize], offset as i64),
            None => (ids[relocation.target].expect("it is an import"), 0),
        };
        let (offset, addend) = (relocation.offset as u64, addend + i64::from(relocation.addend));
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
        Section::Zeroed => _ = object.append_section_bss(id, image.zeros as u64, alignment),
        _ => object.set_section_data(id, bytes, alignment),
    }
    id
}

fn add_dwarf(
    object: &mut Object,
    tables: Vec<(gimli::SectionId, Contents)>,
    text: write::SectionId,
    types: &RelocationTypes,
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
                (Some(_), _) => types.relative32,
                (None, 4) => types.absolute32,
                (None, _) => types.absolute64,
            };
            let (offset, symbol) = (relocation.offset as u64, object.section_symbol(target));
            let (addend, flags) = (relocation.addend, RelocationFlags::Elf { r_type });
            object.add_relocation(*id, write::Relocation { offset, symbol, addend, flags })?;
        }
    }
    Ok(())
}
