//! The LLVM module that is being built, with LLVM's types and constants for KIR's.
//!
//! The program's symbols start with `k.` and the prelude's with `kir.`, since LLVM takes a function
//! named `sin` for the C library's even where the module defines it.

use std::collections::HashSet;

use anyhow::{Context as _, Result};
use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::core::LLVMConstBitCast;
use inkwell::module::{Linkage, Module};
use inkwell::types::{AsTypeRef, BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType, PointerType};
use inkwell::values::{
    ArrayValue, AsValueRef, BasicMetadataValueEnum, BasicValueEnum, FunctionValue, GlobalValue, IntValue,
    MetadataValue, PointerValue,
};
use kir::analysis::References;
use kir::ir::{
    ArrayId, Const, Element, Extern, ExternId, FuncId, GlobalId, IndexVec, Param, Signature, Type,
};
use kir_backends::c_toolchain::Plan;

use crate::tail_calls::returns_by_pointer;

pub(crate) type Value<'c> = BasicValueEnum<'c>;

/// The value of `uwtable` that lets a debugger or a profiler walk the stack from any instruction.
const ASYNC_UNWIND_TABLE: u64 = 2;

/// LLVM's numbers for two calling conventions.
pub(crate) const C_CONVENTION: u32 = 0;
const TAIL_CONVENTION: u32 = 18;

pub(crate) struct Unit<'c, 'm> {
    pub context: &'c Context,
    pub module: Module<'c>,
    pub builder: Builder<'c>,
    pub plan: &'m Plan<'m>,
    pub references: References,
    /// Those of the functions that make a tail call or may get one.
    pub tail_signatures: HashSet<Signature>,
    pub functions: IndexVec<FuncId, FunctionValue<'c>>,
    pub externs: IndexVec<ExternId, FunctionValue<'c>>,
    pub globals: IndexVec<GlobalId, Place<'c>>,
    pub arrays: IndexVec<ArrayId, Storage<'c>>,
    /// The function that each reference stands for, if there are any.
    pub table: Option<PointerValue<'c>>,
    /// The alias tag of the globals and of the variables of arrays, if any array has a tag.
    pub scalars_tag: Option<MetadataValue<'c>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Place<'c> {
    Static(PointerValue<'c>),
    /// So far into the block of a library's instance.
    InBlock(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Storage<'c> {
    pub elements: Elements<'c>,
    /// Where the length is, if the array can grow.
    pub len: Option<Place<'c>>,
    /// Tells LLVM that an access touches nothing but this array, where it cannot see that from the address.
    pub tag: Option<MetadataValue<'c>>,
    pub growth: Option<Growth<'c>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Elements<'c> {
    At(Place<'c>),
    /// This place has their address.
    Through(Place<'c>),
}

/// The variables of an array that grows, unless a library's glue sees to that.
#[derive(Clone, Copy)]
pub(crate) struct Growth<'c> {
    /// Where the elements are until it first does.
    pub first_home: PointerValue<'c>,
    pub base: PointerValue<'c>,
    pub len: PointerValue<'c>,
    pub mapped_bytes: PointerValue<'c>,
    /// C may hold an address in it while an export grows it, or it has a fence. So it is mapped at the start, and stays there.
    pub is_pinned: bool,
}

impl<'c> Unit<'c, '_> {
    pub(crate) fn ty(&self, ty: Type) -> BasicTypeEnum<'c> {
        self.element_type(Element::of(ty))
    }

    pub(crate) fn element_type(&self, element: Element) -> BasicTypeEnum<'c> {
        match element {
            Element::U8 | Element::I8 => self.context.i8_type().into(),
            Element::U16 | Element::I16 => self.context.i16_type().into(),
            Element::I32 | Element::Func => self.context.i32_type().into(),
            Element::I64 => self.context.i64_type().into(),
            Element::F32 => self.context.f32_type().into(),
            Element::F64 => self.context.f64_type().into(),
        }
    }

    pub(crate) fn element_size(&self, element: Element) -> u64 {
        if element == Element::Func { 4 } else { element.size() as u64 }
    }

    pub(crate) fn is_fenced(&self, array: ArrayId) -> bool {
        self.plan.fence.is_some_and(|fence| fence.array == array)
    }

    pub(crate) fn pointer_type(&self) -> PointerType<'c> {
        self.context.ptr_type(AddressSpace::default())
    }

    pub(crate) fn function_type(&self, Signature { params, results }: &Signature) -> FunctionType<'c> {
        let mut params: Vec<BasicMetadataTypeEnum> = params.iter().map(|&ty| self.ty(ty).into()).collect();
        params.extend(returns_by_pointer(results).then(|| BasicMetadataTypeEnum::from(self.pointer_type())));
        match results[..] {
            [only] => self.ty(only).fn_type(&params, false),
            [a, b] => self.context.struct_type(&[self.ty(a), self.ty(b)], false).fn_type(&params, false),
            _ => self.context.void_type().fn_type(&params, false),
        }
    }

    /// Only `tailcc` lets a tail call change the parameters. It costs a little on each call, so the signatures
    /// that no tail call concerns do without.
    pub(crate) fn convention(&self, signature: &Signature) -> u32 {
        if self.tail_signatures.contains(signature) { TAIL_CONVENTION } else { C_CONVENTION }
    }

    /// One that could be `printf` is called as if it were variadic, which on Linux suits any other function too.
    pub(crate) fn extern_type(&self, item: &Extern) -> FunctionType<'c> {
        let param = |&param| match param {
            Param::Value(ty) => BasicMetadataTypeEnum::from(self.ty(ty)),
            Param::Ptr => self.pointer_type().into(),
        };
        let params: Vec<_> = item.params.iter().map(param).collect();
        match item.result {
            Some(result) => self.ty(result).fn_type(&params, !item.is_of_doubles()),
            None => self.context.void_type().fn_type(&params, true),
        }
    }

    pub(crate) fn int(&self, value: u64) -> IntValue<'c> {
        self.context.i64_type().const_int(value, false)
    }

    pub(crate) fn constant(&self, value: Const) -> Value<'c> {
        self.element(Element::of(value.ty()), value)
    }

    /// A float is made from its bits, which keeps those of a NaN.
    pub(crate) fn element(&self, element: Element, value: Const) -> Value<'c> {
        let bits = if element == Element::Func { self.references.number(value).into() } else { value.bits() };
        match self.element_type(element) {
            BasicTypeEnum::IntType(ty) => {
                ty.const_int(bits & (u64::MAX >> (64 - ty.get_bit_width())), false).into()
            }
            ty => {
                let bits = self.ty(value.ty().int()).into_int_type().const_int(bits, false);
                // SAFETY: the constant and the type are alive and of one size. inkwell has no such cast.
                unsafe { Value::new(LLVMConstBitCast(bits.as_value_ref(), ty.as_type_ref())) }
            }
        }
    }

    /// With a NUL after it.
    pub(crate) fn text(&self, bytes: &[u8]) -> PointerValue<'c> {
        self.read_only("text", self.context.const_string(bytes, true))
    }

    pub(crate) fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    pub(crate) fn variable(&self, name: &str, initial: Value<'c>) -> GlobalValue<'c> {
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

    pub(crate) fn add_function(
        &self,
        name: &str,
        ty: FunctionType<'c>,
        linkage: Linkage,
    ) -> FunctionValue<'c> {
        let function = self.module.add_function(name, ty, Some(linkage));
        function.add_attribute(AttributeLoc::Function, self.attribute("nounwind", 0));
        function.add_attribute(AttributeLoc::Function, self.attribute("uwtable", ASYNC_UNWIND_TABLE));
        // A frame of over a page touches each in turn, so that it cannot jump the guard of its stack.
        let probes = self.context.create_string_attribute("probe-stack", "inline-asm");
        function.add_attribute(AttributeLoc::Function, probes);
        function
    }

    /// Calls `function` by its own convention, and gives its result if it has one.
    pub(crate) fn call(&self, function: FunctionValue<'c>, args: &[Value<'c>]) -> Result<Option<Value<'c>>> {
        let args: Vec<BasicMetadataValueEnum> = args.iter().map(|&arg| arg.into()).collect();
        let call = self.builder.build_call(function, &args, "")?;
        call.set_call_convention(function.get_call_conventions());
        Ok(call.try_as_basic_value().basic())
    }

    pub(crate) fn call_helper(&self, name: &str, args: &[Value<'c>]) -> Result<Option<Value<'c>>> {
        self.call(self.module.get_function(name).expect("the prelude has every helper"), args)
    }

    /// `types` are those that the intrinsic's full name lists.
    pub(crate) fn call_intrinsic(
        &self,
        name: &str,
        types: &[BasicTypeEnum<'c>],
        args: &[Value<'c>],
    ) -> Result<Option<Value<'c>>> {
        let found =
            Intrinsic::find(name).and_then(|intrinsic| intrinsic.get_declaration(&self.module, types));
        self.call(found.with_context(|| format!("LLVM lacks `{name}`"))?, args)
    }
}
