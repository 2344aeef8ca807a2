//! What WebAssembly's types and items are in KIR.

use std::rc::Rc;

use kir::builder::{Array, Body, Function, Global, Register, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use wasmparser::{FuncType, RefType, ValType};

/// An `externref` is a number that means nothing to the module, and 0 is null.
pub fn type_of(ty: ValType) -> Type {
    match ty {
        ValType::I32 => Type::I32,
        ValType::F32 => Type::F32,
        ValType::F64 => Type::F64,
        ValType::Ref(RefType::FUNCREF) => Type::FUNC,
        ValType::I64 | ValType::Ref(_) => Type::I64,
        ValType::V128 => unreachable!("the validator refuses SIMD"),
    }
}

pub fn zero(ty: Type) -> Value {
    match ty {
        Type::I32 => Value::i32(0),
        Type::F32 => Value::f32(0.0),
        Type::F64 => Value::f64(0.0),
        Type::FUNC => Value::NULL,
        _ => Value::i64(0),
    }
}

pub struct Signature {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
    /// Further parameters, which are always zero. An indirect call checks only KIR's types, and these keep a
    /// signature that has an `externref` apart from one that has an `i64` in its place.
    pub padding: Vec<Type>,
}

impl Signature {
    pub fn padding_args(&self) -> impl Iterator<Item = Value> {
        self.padding.iter().map(|&ty| zero(ty))
    }
}

#[derive(Default)]
pub struct Signatures {
    known: FxHashMap<FuncType, Rc<Signature>>,
    /// With their padding.
    taken: FxHashSet<[Vec<Type>; 2]>,
    paddings_tried: usize,
}

impl Signatures {
    pub fn of(&mut self, ty: &FuncType) -> Rc<Signature> {
        if let Some(known) = self.known.get(ty) {
            return known.clone();
        }
        let [params, results] =
            [ty.params(), ty.results()].map(|types| Vec::from_iter(types.iter().copied().map(type_of)));
        let mut padding = Vec::new();
        while !self.taken.insert([[&params[..], &padding].concat(), results.clone()]) {
            self.paddings_tried += 1;
            let bits = (0..=self.paddings_tried.ilog2()).map(|bit| self.paddings_tried >> bit & 1);
            padding = bits.map(|bit| [Type::I32, Type::I64][bit]).collect();
        }
        let signature = Rc::new(Signature { params, results, padding });
        self.known.insert(ty.clone(), signature.clone());
        signature
    }
}

#[derive(Clone)]
pub struct Callable {
    pub function: Function,
    pub signature: Rc<Signature>,
}

impl Callable {
    pub fn call(&self, body: &mut Body, args: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let results: Vec<Register> = self.signature.results.iter().map(|&ty| body.register("", ty)).collect();
        let args: Vec<_> = args.into_iter().chain(self.signature.padding_args()).collect();
        body.call_into(&results, self.function, &args);
        results.into_iter().map(Value::from).collect()
    }
}

#[derive(Clone, Copy)]
pub enum Variable {
    Constant(Value, Type),
    Mutable(Global, Type),
}

impl Variable {
    pub fn ty(self) -> Type {
        let (Self::Constant(_, ty) | Self::Mutable(_, ty)) = self;
        ty
    }

    pub fn read(self, body: &mut Body) -> Value {
        match self {
            Self::Constant(value, _) => value,
            Self::Mutable(global, _) => body.load_global(global).into(),
        }
    }
}

/// What can be imported and exported.
#[derive(Clone)]
pub enum Item {
    Function(Callable),
    Table(Array),
    Memory(Array),
    Global(Variable),
}

/// A segment of data or of elements, which is a part of an array that all of its kind share.
#[derive(Clone, Copy)]
pub struct Segment {
    pub array: Array,
    pub start: u64,
    /// How much of it can still be copied. Only a passive segment has any once the module has started.
    pub left: Option<Global>,
}

/// A module's items by their indices, imports first.
#[derive(Default)]
pub struct Items {
    pub signatures: Vec<Rc<Signature>>,
    pub functions: Vec<Callable>,
    pub tables: Vec<Array>,
    pub memory: Option<Array>,
    pub globals: Vec<Variable>,
    pub elements: Vec<Segment>,
    pub data: Vec<Segment>,
}

pub const PAGE_BITS: u32 = 16;
