//! Its operations, registers and latencies.

use std::fmt;

use kir::ir::{Element, Type};
use kir::ops::{BinaryOp, UnaryOp};

use crate::machine::abi::{Abi, ByClass};
use crate::machine::description::{self, MAX_UNITS, Machine, Timing};
use crate::machine::mir::{Arg, Inst, Operation};
use crate::machine::registers::{Class, Phys, RegSet};

pub struct Processor;

/// The types are those of the operands, or for a load of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Unary(UnaryOp, Type),
    Binary(BinaryOp, Type),
    Select,
    Load(Element, Type),
    Store(Element),
    Address,
    IsNotZero,
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Op::Unary(op, _) => f.write_str(op.name()),
            Op::Binary(op, _) => f.write_str(op.name()),
            Op::Select => f.write_str("select"),
            Op::Load(Element::I64 | Element::F64, _) => f.write_str("load"),
            Op::Load(element, _) => write!(f, "load.{element}"),
            Op::Store(Element::I64 | Element::F64) => f.write_str("store"),
            Op::Store(element) => write!(f, "store.{element}"),
            Op::Address => f.write_str("address"),
            Op::IsNotZero => f.write_str("nonzero"),
        }
    }
}

impl Operation for Op {
    fn can_fault(self) -> bool {
        matches!(self, Op::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::UDiv | BinaryOp::URem, _))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Reg,
    Place,
    Done,
}

impl description::Goal for Goal {
    const REGISTER: Self = Goal::Reg;
    const EFFECT: Self = Goal::Done;

    fn index(self) -> usize {
        self as usize
    }
}

const NUMBERS: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

impl Machine for Processor {
    type Op = Op;
    type Goal = Goal;
    type Form = ();

    const ABI: Abi = Abi {
        arguments: [&Phys::all(Class::Int, [0, 1, 2, 3]), &Phys::all(Class::Float, [0, 1, 2, 3])],
        results: [&Phys::all(Class::Int, [0, 1]), &Phys::all(Class::Float, [0, 1])],
        reference: Phys::int(4),
        clobbered_by_c: RegSet::ALL,
        link: Some(Phys::int(30)),
    };
    const REGISTERS: ByClass = [&Phys::all(Class::Int, NUMBERS), &Phys::all(Class::Float, NUMBERS)];
    const ARRAYS: Phys = Phys::int(15);
    const ISSUE_WIDTH: u8 = 1;
    const UNITS: [u8; MAX_UNITS] = [1; MAX_UNITS];

    fn register_name(reg: Phys) -> String {
        format!("{}{}", if reg.class() == Class::Int { 'r' } else { 'f' }, reg.number())
    }

    /// Those of the example in the chapter on scheduling.
    fn timing(inst: &Inst<Op>) -> Timing {
        let is_on_stack = |arg: &Arg| matches!(arg, Arg::Incoming(_) | Arg::Outgoing(_));
        let latency = match inst.op.own() {
            Some(Op::Load(..) | Op::Store(_)) => 3,
            Some(Op::Binary(BinaryOp::Mul | BinaryOp::FMul, _)) => 2,
            None if inst.args.iter().chain(&inst.dst).any(is_on_stack) => 3,
            _ => 1,
        };
        Timing { unit: 0, latency }
    }
}
