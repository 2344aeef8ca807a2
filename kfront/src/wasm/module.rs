//! A valid binary, in its parts.

use rustc_hash::FxHashMap;
use wasmparser::{
    Data, Element, ExternalKind, FuncType, FunctionBody, Global, KnownCustom, MemoryType, Name, NameMap,
    Parser, Payload, TableType, TypeRef, ValidPayload, Validator, WasmFeatures,
};

use super::fault::Fault;

const FEATURES: WasmFeatures =
    WasmFeatures::WASM2.difference(WasmFeatures::SIMD).union(WasmFeatures::TAIL_CALL);

pub struct Import<'a> {
    pub offset: u64,
    pub module: &'a str,
    pub name: &'a str,
    pub ty: TypeRef,
}

pub struct Export<'a> {
    pub offset: u64,
    pub name: &'a str,
    pub kind: ExternalKind,
    pub index: u32,
}

pub type NamesByIndex<'a> = FxHashMap<u32, &'a str>;

/// What the name section tells, which may be any text.
#[derive(Default)]
pub struct Names<'a> {
    pub functions: NamesByIndex<'a>,
    pub globals: NamesByIndex<'a>,
    pub locals: FxHashMap<u32, NamesByIndex<'a>>,
}

/// A list has only what the module defines, and an offset is a place in the binary.
#[derive(Default)]
pub struct Module<'a> {
    pub size: usize,
    pub types: Vec<FuncType>,
    pub imports: Vec<Import<'a>>,
    pub function_types: Vec<u32>,
    pub bodies: Vec<FunctionBody<'a>>,
    pub tables: Vec<(u64, TableType)>,
    pub memory: Option<(u64, MemoryType)>,
    pub globals: Vec<Global<'a>>,
    pub exports: Vec<Export<'a>>,
    pub start: Option<u32>,
    pub elements: Vec<Element<'a>>,
    pub data: Vec<Data<'a>>,
    pub names: Names<'a>,
}

impl<'a> Module<'a> {
    pub fn read(binary: &'a [u8]) -> Result<Self, Fault> {
        if !binary.starts_with(b"\0asm") {
            return Err(Fault::new(
                0,
                "this is no WebAssembly binary, which starts with `\\0asm`; text needs the suffix .wat",
            ));
        }
        let mut module = Self { size: binary.len(), ..Self::default() };
        let (mut parser, mut validator) = (Parser::new(0), Validator::new_with_features(FEATURES));
        let mut allocations = Default::default();
        parser.set_features(FEATURES);
        for payload in parser.parse_all(binary) {
            let payload = payload?;
            if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
                let mut validator = function.into_validator(allocations);
                validator.validate(&body)?;
                allocations = validator.into_allocations();
            }
            module.keep(payload)?;
        }
        Ok(module)
    }

    fn keep(&mut self, payload: Payload<'a>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(section) => {
                self.types = section.into_iter_err_on_gc_types().collect::<Result<_, _>>()?
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports_with_offsets() {
                    let (offset, wasmparser::Import { module, name, ty }) = import?;
                    self.imports.push(Import { offset, module, name, ty });
                }
            }
            Payload::FunctionSection(section) => {
                self.function_types = section.into_iter().collect::<Result<_, _>>()?
            }
            Payload::TableSection(section) => {
                for table in section.into_iter_with_offsets() {
                    let (offset, table) = table?;
                    self.tables.push((offset, table.ty));
                }
            }
            Payload::MemorySection(section) => {
                self.memory = section.into_iter_with_offsets().next().transpose()?
            }
            Payload::GlobalSection(section) => {
                self.globals = section.into_iter().collect::<Result<_, _>>()?
            }
            Payload::ExportSection(section) => {
                for export in section.into_iter_with_offsets() {
                    let (offset, wasmparser::Export { name, kind, index }) = export?;
                    self.exports.push(Export { offset, name, kind, index });
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(section) => {
                self.elements = section.into_iter().collect::<Result<_, _>>()?
            }
            Payload::DataSection(section) => self.data = section.into_iter().collect::<Result<_, _>>()?,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::CustomSection(section) if let KnownCustom::Name(names) = section.as_known() => {
                // The spec has an engine pass over a fault in a custom section.
                names.map_while(Result::ok).for_each(|names| self.names.keep(names));
            }
            _ => {}
        }
        Ok(())
    }
}

impl<'a> Names<'a> {
    fn keep(&mut self, names: Name<'a>) {
        let by_index =
            |map: NameMap<'a>| map.map_while(Result::ok).map(|naming| (naming.index, naming.name)).collect();
        match names {
            Name::Function(map) => self.functions = by_index(map),
            Name::Global(map) => self.globals = by_index(map),
            Name::Local(maps) => {
                self.locals = maps.map_while(Result::ok).map(|map| (map.index, by_index(map.names))).collect()
            }
            _ => {}
        }
    }
}

/// A name for KIR that is like `name`. It has no dot, and so differs from all that the toolchain makes up.
pub fn identifier(name: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
    let kept = name.chars().take(MAX_CHARACTERS).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    (!starts_well).then_some('_').into_iter().chain(kept).collect()
}
