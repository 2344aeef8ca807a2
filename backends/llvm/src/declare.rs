//! Declares the program's functions, externs and data.

use std::collections::HashSet;

use inkwell::ThreadLocalMode;
use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicType, BasicTypeEnum};
use inkwell::values::{ArrayValue, FunctionValue, MetadataValue, PointerValue};
use kir::analysis::References;
use kir::ir::{Array, ArrayId, Extern, ExternId, FuncId, Function, Global, GlobalId, IndexVec};
use kir_backends::c_toolchain::{self, Effort, Plan};

use crate::tail_calls;
use crate::unit::{Elements, Growth, Place, Storage, Unit, Value};

impl<'c, 'm> Unit<'c, 'm> {
    /// `module` holds the prelude.
    pub(crate) fn declare(context: &'c Context, module: Module<'c>, plan: &'m Plan<'m>) -> Self {
        let program = plan.module;
        let mut unit = Self {
            context,
            module,
            builder: context.create_builder(),
            plan,
            references: References::of(program),
            tail_signatures: tail_calls::signatures(program),
            functions: IndexVec::new(),
            externs: IndexVec::new(),
            globals: IndexVec::new(),
            arrays: IndexVec::new(),
            table: None,
            scalars_tag: None,
        };
        unit.functions =
            program.functions.iter_enumerated().map(|(id, item)| unit.declare_function(id, item)).collect();
        unit.externs =
            program.externs.iter_enumerated().map(|(id, item)| unit.declare_extern(id, item)).collect();
        unit.globals =
            program.globals.iter_enumerated().map(|(id, item)| unit.declare_global(id, item)).collect();
        let has_exports = program.has_exports();
        let calls = program.functions.iter().filter(|_| has_exports).flat_map(Function::calls);
        let lent: HashSet<_> = calls.flat_map(|call| &call.arrays).collect();
        let arrays = program.arrays.iter_enumerated();
        unit.arrays = arrays
            .map(|(id, item)| unit.declare_array(id, item, lent.contains(&id) || unit.is_fenced(id)))
            .collect();
        unit.table = unit.declare_table();
        unit.scalars_tag =
            unit.arrays.iter().any(|array| array.tag.is_some()).then(|| unit.alias_tag("scalars"));
        unit
    }

    fn declare_function(&self, id: FuncId, function: &Function) -> FunctionValue<'c> {
        let signature = function.signature();
        let linkage = if self.plan.shows_functions { Linkage::External } else { Linkage::Internal };
        let value =
            self.add_function(&format!("k.{}", function.name), self.function_type(&signature), linkage);
        value.set_call_conventions(self.convention(&signature));
        let mut attributes = Vec::new();
        if self.plan.stack.keeps_frames[id] {
            // A `musttail` call is made all the same.
            attributes.push(self.context.create_string_attribute("disable-tail-calls", "true"));
        }
        let limits: &[_] = match self.plan.efforts[id] {
            Effort::Full => &[],
            Effort::Apart => &["noinline"],
            Effort::None => &["noinline", "optnone"],
        };
        attributes.extend(limits.iter().map(|name| self.attribute(name, 0)));
        attributes.into_iter().for_each(|attribute| value.add_attribute(AttributeLoc::Function, attribute));
        value
    }

    fn declare_extern(&self, id: ExternId, item: &Extern) -> FunctionValue<'c> {
        let linkage = if self.plan.is_extern_needed[id] { Linkage::External } else { Linkage::ExternalWeak };
        let declare = || self.module.add_function(&item.name, self.extern_type(item), Some(linkage));
        self.module.get_function(&item.name).unwrap_or_else(declare)
    }

    /// A program has only one thread.
    fn declare_global(&self, id: GlobalId, item: &Global) -> Place<'c> {
        if let Some(layout) = self.plan.layout.filter(|_| !item.per_thread) {
            return Place::InBlock(layout.global(id));
        }
        let global = self.variable(&item.name, self.constant(item.initial));
        if item.per_thread && self.plan.is_library {
            global.set_thread_local_mode(Some(ThreadLocalMode::GeneralDynamicTLSModel));
        }
        Place::Static(global.as_pointer_value())
    }

    fn declare_array(&self, id: ArrayId, array: &Array, is_pinned: bool) -> Storage<'c> {
        let tag = || self.alias_tag(&format!("array {}", id.index()));
        if let Some(layout) = self.plan.layout {
            let apart = Elements::Through(Place::InBlock(layout.start(id)));
            let elements = layout.elements(id).map_or(apart, |offset| Elements::At(Place::InBlock(offset)));
            let len = array.can_grow().then(|| Place::InBlock(layout.length(id)));
            return Storage { elements, len, tag: Some(tag()), growth: None };
        }
        let initial =
            if c_toolchain::initial_values(array).is_empty() || c_toolchain::is_filled_at_start(array) {
                self.element_type(array.element).array_type(array.len as u32).const_zero()
            } else {
                self.elements(array, array.len as usize)
            };
        let elements = self.variable(&array.name, initial.into()).as_pointer_value();
        let variable = |part: &str, initial: Value<'c>| {
            self.variable(&format!("{}.{part}", array.name), initial).as_pointer_value()
        };
        let growth = array.can_grow().then(|| Growth {
            first_home: elements,
            base: variable("base", elements.into()),
            len: variable("len", self.int(array.len).into()),
            mapped_bytes: variable("mapped", self.int(0).into()),
            is_pinned,
        });
        let elements = growth.map_or(Elements::At(Place::Static(elements)), |growth| {
            Elements::Through(Place::Static(growth.base))
        });
        Storage {
            elements,
            len: growth.map(|growth| Place::Static(growth.len)),
            tag: growth.map(|_| tag()),
            growth,
        }
    }

    /// The first `count` elements of the array as it starts.
    pub(crate) fn elements(&self, array: &Array, count: usize) -> ArrayValue<'c> {
        if array.element.size() == 1 {
            let mut bytes = array.initial.clone();
            bytes.resize(count, 0);
            return self.context.const_string(&bytes, false);
        }
        let ty = self.element_type(array.element);
        let values = array.initial_values().map(|value| self.element(array.element, value));
        let values = values.chain(std::iter::repeat(ty.const_zero())).take(count);
        match ty {
            BasicTypeEnum::IntType(ty) => {
                ty.const_array(&values.map(Value::into_int_value).collect::<Vec<_>>())
            }
            _ => ty.into_float_type().const_array(&values.map(Value::into_float_value).collect::<Vec<_>>()),
        }
    }

    /// A reference is its function's place in the table, where 0 stays empty.
    fn declare_table(&self) -> Option<PointerValue<'c>> {
        let referred =
            self.references.table.iter().map(|&id| self.functions[id].as_global_value().as_pointer_value());
        let entries: Vec<_> = [self.pointer_type().const_null()].into_iter().chain(referred).collect();
        (entries.len() > 1).then(|| self.read_only("functions", self.pointer_type().const_array(&entries)))
    }

    /// For `!tbaa`. Accesses whose tags have different names never overlap.
    fn alias_tag(&self, name: &str) -> MetadataValue<'c> {
        let (context, offset) = (self.context, self.int(0).into());
        let root = context.metadata_node(&[context.metadata_string("kir").into()]);
        let ty = context.metadata_node(&[context.metadata_string(name).into(), root.into(), offset]);
        context.metadata_node(&[ty.into(), ty.into(), offset])
    }
}
