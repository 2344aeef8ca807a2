//! Declares what a module has, and writes the function that sets it up.

use kir::builder::{Array, Builder, Function, MAX_INITIAL_BYTES, Names, Type, Value};
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, MemoryType, Operator, RefType, TableType,
    TypeRef,
};

use super::code::{Budget, Scope};
use super::fault::Fault;
use super::module::{Export, Import, Module, identifier};
use super::text::Places;
use super::types::{Callable, Item, Items, PAGE_BITS, Segment, Signatures, Variable, type_of};

/// As in JavaScript's engines.
const MAX_TABLE_ELEMENTS: u64 = 10_000_000;
const ELEMENT_BYTES: u64 = 8;
/// Each that can grow may take a mapping of its own.
const MAX_TABLES: usize = 100;

/// Puts modules into one program of KIR. A command has one module, and the spec's tests have several.
pub struct Linker {
    pub builder: Builder,
    pub names: Names,
    pub(super) signatures: Signatures,
    initial_bytes: u64,
}

pub struct Instance {
    items: Items,
    /// Copies the active segments in, and calls the start function.
    pub set_up: Function,
}

impl Instance {
    pub fn export(&self, export: &Export) -> Item {
        let (items, index) = (&self.items, export.index as usize);
        match export.kind {
            ExternalKind::Func => Item::Function(items.functions[index].clone()),
            ExternalKind::Table => Item::Table(items.tables[index]),
            ExternalKind::Memory => Item::Memory(items.memory.expect("a valid module has what it exports")),
            ExternalKind::Global => Item::Global(items.globals[index]),
            ExternalKind::Tag | ExternalKind::FuncExact => {
                unreachable!("the validator refuses later proposals")
            }
        }
    }
}

/// What an active segment does at the start.
struct Placement {
    segment: Segment,
    len: u64,
    to: Array,
    at: Value,
    offset: u64,
}

impl Linker {
    pub fn new(builder: Builder) -> Self {
        Self { builder, names: Names::default(), signatures: Signatures::default(), initial_bytes: 0 }
    }

    /// `supply` gives an item of the right type for each import.
    pub fn add(
        &mut self,
        module: &Module,
        mut supply: impl FnMut(&Import) -> Result<Item, Fault>,
    ) -> Result<Instance, Fault> {
        self.add_at(module, &Places::default(), |_, import, _| supply(import))
    }

    /// `supply` also gets the memory that the module defines.
    pub(super) fn add_at(
        &mut self,
        module: &Module,
        places: &Places,
        mut supply: impl FnMut(&mut Self, &Import, Option<Array>) -> Result<Item, Fault>,
    ) -> Result<Instance, Fault> {
        let signatures = module.types.iter().map(|ty| self.signatures.of(ty)).collect();
        let memory = module.memory.map(|(offset, ty)| self.memory(offset, ty)).transpose()?;
        let (mut items, mut budget) =
            (Items { signatures, memory, ..Items::default() }, Budget::for_size(module.size));
        for import in &module.imports {
            if let TypeRef::Func(ty) = import.ty {
                budget.spend_on(&items.signatures[ty as usize], import.offset)?;
            }
            match supply(self, import, memory)? {
                Item::Function(function) => items.functions.push(function),
                Item::Table(table) => items.tables.push(table),
                Item::Memory(memory) => items.memory = Some(memory),
                Item::Global(global) => items.globals.push(global),
            }
        }
        let first_own = items.functions.len();
        self.declare_functions(module, places, &mut items, &mut budget)?;
        for export in module.exports.iter().filter(|export| export.kind == ExternalKind::Func) {
            budget.spend_on(&items.functions[export.index as usize].signature, export.offset)?;
        }
        for &(offset, ty) in &module.tables {
            if items.tables.len() == MAX_TABLES {
                return Err(Fault::new(
                    offset,
                    format!("the module is past a limit: it has over {MAX_TABLES} tables"),
                ));
            }
            items.tables.push(self.table(offset, ty)?);
        }
        self.declare_globals(module, &mut items)?;
        let mut placements = self.elements(module, &mut items)?;
        placements.extend(self.data(module, &mut items)?);

        let mut scope = Scope::new(&items, places, budget);
        for (index, code) in (first_own..).zip(&module.bodies) {
            scope.translate(
                &mut self.builder,
                &items.functions[index],
                code,
                module.names.locals.get(&(index as u32)),
            )?;
        }
        let set_up = self.builder.function(&self.names.claim("module.set_up"), &[], None);
        self.builder.define(set_up, |body| {
            for Placement { segment, len, to, at, offset } in placements {
                body.at(places.loc(offset)).copy(to, at, segment.array, segment.start as i64, len as i64);
            }
            module.start.iter().for_each(|&start| _ = items.functions[start as usize].call(body, []));
            body.ret(&[]);
        });
        Ok(Instance { items, set_up })
    }

    fn reserve(&mut self, bytes: u64, offset: u64) -> Result<(), Fault> {
        self.initial_bytes += bytes;
        let message =
            "the module is past a limit: its memory, tables and segments start with over 1 GiB in all";
        if self.initial_bytes <= MAX_INITIAL_BYTES { Ok(()) } else { Err(Fault::new(offset, message)) }
    }

    fn memory(&mut self, offset: u64, ty: MemoryType) -> Result<Array, Fault> {
        self.reserve(ty.initial << PAGE_BITS, offset)?;
        let memory = self.builder.bytes(&self.names.claim("memory"), ty.initial << PAGE_BITS, []);
        self.builder.set_max_len(memory, ty.maximum.map_or(1 << 32, |pages| pages << PAGE_BITS));
        Ok(memory)
    }

    fn table(&mut self, offset: u64, ty: TableType) -> Result<Array, Fault> {
        if ty.initial > MAX_TABLE_ELEMENTS {
            let message =
                format!("the module is past a limit: a table starts with over {MAX_TABLE_ELEMENTS} elements");
            return Err(Fault::new(offset, message));
        }
        self.reserve(ty.initial * ELEMENT_BYTES, offset)?;
        let table =
            self.builder.array(&self.names.claim("table"), type_of(ty.element_type.into()), ty.initial, &[]);
        self.builder.set_max_len(table, ty.maximum.unwrap_or(u64::MAX).min(MAX_TABLE_ELEMENTS));
        Ok(table)
    }

    /// A function is called what the name section says, or else what it is exported as.
    fn declare_functions(
        &mut self,
        module: &Module,
        places: &Places,
        items: &mut Items,
        budget: &mut Budget,
    ) -> Result<(), Fault> {
        let exports = module.exports.iter().rev().filter(|export| export.kind == ExternalKind::Func);
        let mut names: super::module::NamesByIndex =
            exports.map(|export| (export.index, export.name)).collect();
        names.extend(&module.names.functions);
        for (&ty, code) in module.function_types.iter().zip(&module.bodies) {
            let (index, signature) = (items.functions.len() as u32, items.signatures[ty as usize].clone());
            budget.spend_on(&signature, code.range().start)?;
            let name = names.get(&index).map_or_else(|| format!("func{index}"), |name| identifier(name));
            let locals = module.names.locals.get(&index);
            let param_name = |index: u32| {
                locals
                    .and_then(|names| names.get(&index))
                    .map_or_else(|| format!("l{index}"), |name| identifier(name))
            };
            let types = signature.params.iter().chain(&signature.padding);
            let params: Vec<_> = (0..).map(param_name).zip(types).collect();
            let params: Vec<_> = params.iter().map(|(name, ty)| (name.as_str(), **ty)).collect();
            let function =
                self.builder.function(&self.names.claim(&name), &params, signature.results.iter().copied());
            self.builder.set_loc(function, places.loc(code.range().start));
            items.functions.push(Callable { function, signature });
        }
        Ok(())
    }

    fn declare_globals(&mut self, module: &Module, items: &mut Items) -> Result<(), Fault> {
        for global in &module.globals {
            let (index, ty) = (items.globals.len() as u32, type_of(global.ty.content_type));
            let value = self.evaluate(&global.init_expr, items)?;
            items.globals.push(if global.ty.mutable {
                let name = module
                    .names
                    .globals
                    .get(&index)
                    .map_or_else(|| format!("global{index}"), |name| identifier(name));
                Variable::Mutable(self.builder.global(&self.names.claim(&name), value), ty)
            } else {
                Variable::Constant(value, ty)
            });
        }
        Ok(())
    }

    fn evaluate(&mut self, expression: &ConstExpr, items: &Items) -> Result<Value, Fault> {
        Ok(match expression.get_operators_reader().read()? {
            Operator::GlobalGet { global_index }
                if let Variable::Constant(value, _) = items.globals[global_index as usize] =>
            {
                value
            }
            operator => super::code::constant(&operator, items, &mut self.builder)
                .expect("a valid constant is one instruction"),
        })
    }

    fn segment(&mut self, array: Array, start: usize, len: usize, is_passive: bool) -> Segment {
        let left = is_passive.then(|| self.builder.global(&self.names.claim("segment.left"), len as i64));
        Segment { array, start: start as u64, left }
    }

    /// References to functions share one array, and external ones another.
    fn elements(&mut self, module: &Module, items: &mut Items) -> Result<Vec<Placement>, Fault> {
        let (mut lists, mut ranges) = ([Vec::new(), Vec::new()], Vec::new());
        for segment in &module.elements {
            let is_external =
                matches!(segment.items, ElementItems::Expressions(ty, _) if ty != RefType::FUNCREF);
            let (list, which) = (&mut lists[usize::from(is_external)], usize::from(is_external));
            let start = list.len();
            match segment.items.clone() {
                _ if matches!(segment.kind, ElementKind::Declared) => {}
                ElementItems::Functions(indices) => {
                    self.reserve(u64::from(indices.count()) * ELEMENT_BYTES, segment.range.start)?;
                    for index in indices {
                        list.push(self.builder.reference(items.functions[index? as usize].function));
                    }
                }
                ElementItems::Expressions(_, expressions) => {
                    self.reserve(u64::from(expressions.count()) * ELEMENT_BYTES, segment.range.start)?;
                    for expression in expressions {
                        list.push(self.evaluate(&expression?, items)?);
                    }
                }
            }
            ranges.push((which, start, list.len() - start));
        }
        let (mut arrays, mut placements) = ([None; 2], Vec::new());
        for (element, (which, start, len)) in module.elements.iter().zip(ranges) {
            let (ty, list) = ([Type::FUNC, Type::I64][which], &lists[which]);
            let array = *arrays[which].get_or_insert_with(|| {
                self.builder.array(&self.names.claim("module.elements"), ty, list.len() as u64, list)
            });
            let segment = self.segment(array, start, len, matches!(element.kind, ElementKind::Passive));
            if let ElementKind::Active { table_index, offset_expr } = &element.kind {
                let (to, at) =
                    (items.tables[table_index.unwrap_or(0) as usize], self.evaluate(offset_expr, items)?);
                placements.push(Placement { segment, len: len as u64, to, at, offset: element.range.start });
            }
            items.elements.push(segment);
        }
        Ok(placements)
    }

    fn data(&mut self, module: &Module, items: &mut Items) -> Result<Vec<Placement>, Fault> {
        let Some(first) = module.data.first() else { return Ok(Vec::new()) };
        let bytes = Vec::from_iter(module.data.iter().map(|data| data.data)).concat();
        self.reserve(bytes.len() as u64, first.range.start)?;
        let array = self.builder.bytes(&self.names.claim("module.data"), bytes.len() as u64, bytes);
        let (mut start, mut placements) = (0, Vec::new());
        for data in &module.data {
            let segment = self.segment(array, start, data.data.len(), matches!(data.kind, DataKind::Passive));
            if let (DataKind::Active { offset_expr, .. }, Some(to)) = (&data.kind, items.memory) {
                let (len, at) = (data.data.len() as u64, self.evaluate(offset_expr, items)?);
                placements.push(Placement { segment, len, to, at, offset: data.range.start });
            }
            items.data.push(segment);
            start += data.data.len();
        }
        Ok(placements)
    }
}
