//! Writes an image as a position-independent ELF object file.

use anyhow::Result;
use index_vec::IndexVec;
use object::write::{self, Object, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};

use super::assemble::{Image, Label, Linkage, RelocationKind, Section};

pub fn object_file(mut image: Image) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let sections = Section::ALL.map(|section| {
        let size = image.sizes[section as usize];
        (size > 0 || section != Section::Constructors).then(|| add_section(&mut object, section, &mut image))
    });
    let section_id = |section: Section| sections[section as usize].expect("a section with contents exists");
    // Without this, the linker makes the stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);

    let mut ids: IndexVec<Label, Option<SymbolId>> = IndexVec::new();
    for symbol in &image.symbols {
        let (kind, section, value) = match (symbol.linkage, symbol.place) {
            (Linkage::Imported, _) => (SymbolKind::Unknown, SymbolSection::Undefined, 0),
            (Linkage::Local | Linkage::Exported, Some((section, offset))) => {
                let kind = if section == Section::Text { SymbolKind::Text } else { SymbolKind::Data };
                (kind, SymbolSection::Section(section_id(section)), offset as u64)
            }
            _ => {
                ids.push(None);
                continue;
            }
        };
        let size =
            symbol.end.and_then(|end| image.symbols[end].place).map_or(0, |(_, end)| end as u64 - value);
        let scope =
            if symbol.linkage == Linkage::Local { SymbolScope::Compilation } else { SymbolScope::Dynamic };
        let (name, flags) = (symbol.name.as_bytes().into(), SymbolFlags::None);
        ids.push(Some(object.add_symbol(write::Symbol {
            name,
            value,
            size,
            kind,
            scope,
            weak: false,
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
                    RelocationKind::Absolute64 => elf::R_X86_64_64,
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
        Section::Data | Section::Constructors => SectionKind::Data,
        Section::Zeroed => SectionKind::UninitializedData,
    };
    let id = object.add_section(Vec::new(), section.name().into(), kind);
    let (bytes, alignment) = (std::mem::take(&mut image.bytes[section as usize]), Section::ALIGNMENT as u64);
    match section {
        Section::Zeroed => _ = object.append_section_bss(id, image.sizes[section as usize] as u64, alignment),
        Section::Constructors => {
            object.set_section_data(id, bytes, 8);
            let (sh_type, sh_flags) = (elf::SHT_INIT_ARRAY, elf::SHF_ALLOC | elf::SHF_WRITE);
            object.section_mut(id).flags = object::SectionFlags::Elf { sh_type, sh_flags };
        }
        _ => object.set_section_data(id, bytes, alignment),
    }
    id
}
