//! Builds the LLVM module: the prelude, then the program's data and functions.
//!
//! The program's symbols start with `k.` and the prelude's with `kir.`, since LLVM takes a function
//! named `sin` for the C library's even where the module defines it.

use anyhow::Result;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType};
use inkwell::values::{
    ArrayValue, BasicValue, BasicValueEnum, FunctionValue, GlobalValue, IntValue, PointerValue,
};
use kir::ir::{ArrayId, Const, Extern, ExternId, FuncId, Function, GlobalId, IndexVec, Type};
use kir_backends::Options;
use kir_backends::native::{self, Effort, Element, Plan};
use kir_runtime::native::llvm_prelude;

use crate::debug::{self, DebugInfo};
use crate::machine::Machine;
use crate::{failure, function};

/// The value of `uwtable` that lets a debugger or a profiler walk the stack from any instruction.
const ASYNC_UNWIND_TABLE: u64 = 2;

pub(crate) struct Unit<'c, 'm> {
    pub context: &'c Context,
    pub module: Module<'c>,
    pub builder: Builder<'c>,
    pub plan: &'m Plan<'m>,
    pub functions: IndexVec<FuncId, FunctionValue<'c>>,
    pub externs: IndexVec<ExternId, FunctionValue<'c>>,
    pub globals: IndexVec<GlobalId, PointerValue<'c>>,
    pub arrays: IndexVec<ArrayId, PointerValue<'c>>,
}

pub(crate) fn translate<'c>(
    context: &'c Context,
    machine: &Machine,
    plan: &Plan,
    options: &Options,
    keeps_functions: bool,
) -> Result<Module<'c>> {
    let module = prelude(context, plan)?;
    machine.set_layout(&module);
    let prelude_functions: Vec<_> = module.get_functions().collect();
    let prelude_globals: Vec<_> = module.get_globals().collect();

    let mut unit = Unit {
        context,
        module,
        builder: context.create_builder(),
        plan,
        functions: IndexVec::new(),
        externs: IndexVec::new(),
        globals: IndexVec::new(),
        arrays: IndexVec::new(),
    };
    unit.declare();
    unit.define_ways_in()?;
    let debug = options.debug.then(|| DebugInfo::new(&unit, options.level > 0)).transpose()?;
    for id in plan.module.functions.indices() {
        function::translate(&unit, id, debug.as_ref())?;
    }
    // This completes the debug information.
    drop(debug);
    if keeps_functions {
        debug::keep_functions(&unit)?;
    }

    for function in
        prelude_functions.into_iter().rev().filter(|function| is_unused(function.as_global_value()))
    {
        // SAFETY: nothing refers to it, and the unit looks up no more functions.
        unsafe { function.delete() };
    }
    for global in prelude_globals.into_iter().filter(|&global| is_unused(global)) {
        // SAFETY: nothing refers to it.
        unsafe { global.delete() };
    }
    machine.mark_functions(&unit.module);
    Ok(unit.module)
}

fn prelude<'c>(context: &'c Context, plan: &Plan) -> Result<Module<'c>> {
    let text = llvm_prelude(plan.is_library);
    let buffer = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "kir");
    context.create_module_from_ir(buffer).map_err(failure)
}

fn is_unused(global: GlobalValue) -> bool {
    global.as_pointer_value().get_first_use().is_none()
}

impl<'c> Unit<'c, '_> {
    pub(crate) fn ty(&self, ty: Type) -> BasicTypeEnum<'c> {
        match ty {
            Type::I64 => self.context.i64_type().into(),
            Type::F64 => self.context.f64_type().into(),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    pub(crate) fn element_type(&self, array: ArrayId) -> BasicTypeEnum<'c> {
        match self.plan.element(array) {
            Element::U8 => self.context.i8_type().into(),
            Element::U32 => self.context.i32_type().into(),
            Element::I64 => self.ty(Type::I64),
            Element::F64 => self.ty(Type::F64),
        }
    }

    pub(crate) fn extern_type(&self, item: &Extern) -> FunctionType<'c> {
        self.context.f64_type().fn_type(&vec![self.ty(Type::F64).into(); item.params.len()], false)
    }

    pub(crate) fn int(&self, value: u64) -> IntValue<'c> {
        self.context.i64_type().const_int(value, false)
    }

    pub(crate) fn constant(&self, value: Const) -> BasicValueEnum<'c> {
        constant_of(self.ty(value.ty()), value)
    }

    /// With a NUL after it.
    pub(crate) fn text(&self, bytes: &[u8]) -> PointerValue<'c> {
        self.read_only("text", self.context.const_string(bytes, true))
    }

    pub(crate) fn helper(&self, name: &str) -> FunctionValue<'c> {
        self.module.get_function(name).expect("the prelude has every helper")
    }

    pub(crate) fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    fn variable(&self, name: &str, initial: BasicValueEnum<'c>) -> GlobalValue<'c> {
        let global = self.module.add_global(initial.get_type(), None, &format!("k.{name}"));
        global.set_linkage(Linkage::Internal);
        global.set_initializer(&initial);
        global
    }

    pub(crate) fn read_only(&self, name: &str, value: ArrayValue<'c>) -> PointerValue<'c> {
        let global = self.variable(name, value.into());
        global.set_linkage(Linkage::Private);
        global.set_constant(true);
        global.set_unnamed_addr(true);
        global.as_pointer_value()
    }

    fn declare(&mut self) {
        let program = self.plan.module;
        self.functions =
            program.functions.iter_enumerated().map(|(id, item)| self.declare_function(id, item)).collect();
        self.externs =
            program.externs.iter_enumerated().map(|(id, item)| self.declare_extern(id, item)).collect();
        let globals =
            program.globals.iter().map(|item| self.variable(&item.name, self.constant(item.initial)));
        self.globals = globals.map(GlobalValue::as_pointer_value).collect();
        self.arrays = program.arrays.indices().map(|id| self.declare_array(id)).collect();
    }

    pub(crate) fn add_function(
        &self,
        name: &str,
        ty: FunctionType<'c>,
        linkage: Linkage,
    ) -> FunctionValue<'c> {
        let function = self.module.add_function(name, ty, Some(linkage));
        function.add_attribute(AttributeLoc::Function, self.attribute("nounwind", 0));
        function.add_attribute(AttributeLoc::Function, self.attribute("uwtable", ASYNC_UNWIND_TABLE));
        function
    }

    fn declare_function(&self, id: FuncId, function: &Function) -> FunctionValue<'c> {
        let params: Vec<BasicMetadataTypeEnum> =
            function.params().map(|reg| self.ty(function.regs[reg].ty).into()).collect();
        let ty = match function.results.first().copied() {
            Some(result) => self.ty(result).fn_type(&params, false),
            None => self.context.void_type().fn_type(&params, false),
        };
        let linkage = if self.plan.shows_functions { Linkage::External } else { Linkage::Internal };
        let value = self.add_function(&format!("k.{}", function.name), ty, linkage);
        let mut attributes = Vec::new();
        if self.plan.stack.keeps_frames[id] {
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

    fn declare_array(&self, id: ArrayId) -> PointerValue<'c> {
        let array = &self.plan.module.arrays[id];
        let initial = if native::initial_values(array).is_empty() || native::is_filled_at_start(array) {
            self.element_type(id).array_type(array.len as u32).const_zero()
        } else {
            self.elements(id, array.len as usize)
        };
        self.variable(&array.name, initial.into()).as_pointer_value()
    }

    /// The first `count` elements of the array as it starts.
    pub(crate) fn elements(&self, id: ArrayId, count: usize) -> ArrayValue<'c> {
        let (array, ty) = (&self.plan.module.arrays[id], self.element_type(id));
        let values =
            array.initial_values().chain(std::iter::repeat(array.element.loaded_type(Type::I64).zero()));
        let values = values.take(count).map(|value| constant_of(ty, value));
        match ty {
            BasicTypeEnum::IntType(ty) => {
                ty.const_array(&values.map(BasicValueEnum::into_int_value).collect::<Vec<_>>())
            }
            _ => ty
                .into_float_type()
                .const_array(&values.map(BasicValueEnum::into_float_value).collect::<Vec<_>>()),
        }
    }
}

fn constant_of(ty: BasicTypeEnum, value: Const) -> BasicValueEnum {
    match value {
        known if let Some(value) = known.as_int() => ty.into_int_type().const_int(value as u64, false).into(),
        known if let Some(value) = known.as_float() => ty.into_float_type().const_float(value).into(),
        _ => unreachable!("only `kir 1` comes here"),
    }
}
