//! WebAssembly's types and instructions for KIR's, and from those the table of what this target takes.

use std::sync::LazyLock;

use kir::ir::{Element, Type};
use kir::legalise::{Form, Limits, Tables, Takes};
use kir::ops::{BinaryOp, UnaryOp};
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{MemArg, ValType};

use super::limits::{MAX_BRANCH_TABLE, MAX_CODE_BYTES, MAX_PARAMS, MAX_RESULTS};

/// More than any instruction needs, with its checks and with its operands in memory.
const MAX_INSTRUCTION_BYTES: usize = 128;

/// Node 18 has no tail calls.
pub static TAKES: LazyLock<Takes> = LazyLock::new(|| {
    let size = MAX_CODE_BYTES / MAX_INSTRUCTION_BYTES;
    Takes::all()
        .without([Form::TailCall, Form::PutF, Form::Host, Form::Irreducible])
        .with_unary(|op, ty| unary(op, ty).is_some())
        .with_binary(|op, ty| binary(op, ty).is_some())
        .with_limits(Limits { params: MAX_PARAMS, results: MAX_RESULTS, size, ..Limits::NONE })
        // V8 makes an edge of each entry, and takes seconds to optimise a block that thousands lead to.
        .with_tables(Tables {
            min_cases: 3,
            max_spread: 16,
            max_entries: MAX_BRANCH_TABLE,
            max_repeats: 256,
            ..Tables::ANY
        })
        .storing_narrow()
});

/// A reference is its function's place in the table, where 0 stays empty.
pub fn value_type(ty: Type) -> ValType {
    match ty {
        Type::I64 => ValType::I64,
        Type::F64 => ValType::F64,
        Type::I32 | Type::Func => ValType::I32,
        Type::F32 => ValType::F32,
    }
}

pub fn element_size(element: Element) -> u64 {
    if element == Element::Func { 4 } else { element.size() as u64 }
}

pub fn by_width<T>(ty: Type, of_64: T, of_32: T) -> T {
    if matches!(ty, Type::I64 | Type::F64) { of_64 } else { of_32 }
}

pub fn unary(op: UnaryOp, ty: Type) -> Option<Instruction<'static>> {
    use UnaryOp::*;
    let (of_64, of_32) = match op {
        FNeg => (F64Neg, F32Neg),
        FAbs => (F64Abs, F32Abs),
        Sqrt => (F64Sqrt, F32Sqrt),
        Floor => (F64Floor, F32Floor),
        Ceil => (F64Ceil, F32Ceil),
        Trunc => (F64Trunc, F32Trunc),
        Nearest => (F64Nearest, F32Nearest),
        Round | ToIndex => return None,
        Clz => (I64Clz, I32Clz),
        Ctz => (I64Ctz, I32Ctz),
        Popcnt => (I64Popcnt, I32Popcnt),
        SExt8 => (I64Extend8S, I32Extend8S),
        SExt16 => (I64Extend16S, I32Extend16S),
        IToF => (F64ConvertI64S, F64ConvertI32S),
        UToF => (F64ConvertI64U, F64ConvertI32U),
        IToF32 => (F32ConvertI64S, F32ConvertI32S),
        UToF32 => (F32ConvertI64U, F32ConvertI32U),
        FToI => (I64TruncSatF64S, I64TruncSatF32S),
        FToU => (I64TruncSatF64U, I64TruncSatF32U),
        FToI32 => (I32TruncSatF64S, I32TruncSatF32S),
        FToU32 => (I32TruncSatF64U, I32TruncSatF32U),
        ToBits => (I64ReinterpretF64, I32ReinterpretF32),
        FromBits => (F64ReinterpretI64, F32ReinterpretI32),
        Wrap => return Some(I32WrapI64),
        SExt => return Some(I64ExtendI32S),
        ZExt => return Some(I64ExtendI32U),
        Demote => return Some(F32DemoteF64),
        Promote => return Some(F64PromoteF32),
    };
    Some(by_width(ty, of_64, of_32))
}

pub enum Binary {
    Plain(Instruction<'static>),
    /// This comparison gives the opposite answer.
    Opposite(Instruction<'static>),
    /// One operand is less than the other, or with `true`, neither is.
    Differs {
        is_negated: bool,
    },
}

/// A division still needs its divisor checked.
pub fn binary(op: BinaryOp, ty: Type) -> Option<Binary> {
    use BinaryOp::*;
    let (of_64, of_32) = match op {
        FAdd => (F64Add, F32Add),
        FSub => (F64Sub, F32Sub),
        FMul => (F64Mul, F32Mul),
        FDiv => (F64Div, F32Div),
        CopySign => (F64Copysign, F32Copysign),
        FMinimum => (F64Min, F32Min),
        FMaximum => (F64Max, F32Max),
        FMod | FMin | FMax => return None,
        FEq => (F64Eq, F32Eq),
        FUNe => (F64Ne, F32Ne),
        FLt => (F64Lt, F32Lt),
        FLe => (F64Le, F32Le),
        FULt => return Some(Binary::Opposite(by_width(ty, F64Ge, F32Ge))),
        FULe => return Some(Binary::Opposite(by_width(ty, F64Gt, F32Gt))),
        FNe | FUEq => return Some(Binary::Differs { is_negated: op == FUEq }),
        Add => (I64Add, I32Add),
        Sub => (I64Sub, I32Sub),
        Mul => (I64Mul, I32Mul),
        Div => (I64DivS, I32DivS),
        Rem => (I64RemS, I32RemS),
        UDiv => (I64DivU, I32DivU),
        URem => (I64RemU, I32RemU),
        And => (I64And, I32And),
        Or => (I64Or, I32Or),
        Xor => (I64Xor, I32Xor),
        Shl => (I64Shl, I32Shl),
        Shr => (I64ShrU, I32ShrU),
        Sar => (I64ShrS, I32ShrS),
        RotL => (I64Rotl, I32Rotl),
        RotR => (I64Rotr, I32Rotr),
        Eq => (I64Eq, I32Eq),
        Ne => (I64Ne, I32Ne),
        Lt => (I64LtS, I32LtS),
        Le => (I64LeS, I32LeS),
        ULt => (I64LtU, I32LtU),
        ULe => (I64LeU, I32LeU),
    };
    Some(Binary::Plain(by_width(ty, of_64, of_32)))
}

/// An access of `element`, at `offset` from the address on the stack.
fn at(element: Element, offset: u64) -> MemArg {
    let target = wasm_encoder::MemArgTarget::Memory(0);
    MemArg { offset, align: element_size(element).ilog2(), target, ordering: None }
}

/// `ty` is that of the result.
pub fn load(element: Element, ty: Type, offset: u64) -> Instruction<'static> {
    let at = at(element, offset);
    match element {
        Element::U8 => by_width(ty, I64Load8U(at), I32Load8U(at)),
        Element::I8 => by_width(ty, I64Load8S(at), I32Load8S(at)),
        Element::U16 => by_width(ty, I64Load16U(at), I32Load16U(at)),
        Element::I16 => by_width(ty, I64Load16S(at), I32Load16S(at)),
        Element::I32 | Element::Func => I32Load(at),
        Element::I64 => I64Load(at),
        Element::F32 => F32Load(at),
        Element::F64 => F64Load(at),
    }
}

/// `ty` is that of the value.
pub fn store(element: Element, ty: Type, offset: u64) -> Instruction<'static> {
    let at = at(element, offset);
    match element {
        Element::U8 | Element::I8 => by_width(ty, I64Store8(at), I32Store8(at)),
        Element::U16 | Element::I16 => by_width(ty, I64Store16(at), I32Store16(at)),
        Element::I32 | Element::Func => I32Store(at),
        Element::I64 => I64Store(at),
        Element::F32 => F32Store(at),
        Element::F64 => F64Store(at),
    }
}

/// The instruction that the runtime calls `@wasm.NAME`.
pub fn named(name: &str) -> Option<Instruction<'static>> {
    Some(match name {
        "memory.size" => MemorySize(0),
        "memory.grow" => MemoryGrow(0),
        "memory.copy" => MemoryCopy { src_mem: 0, dst_mem: 0 },
        "memory.fill" => MemoryFill(0),
        _ => return None,
    })
}
