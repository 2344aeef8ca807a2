//! A load-and-store machine with three operands, no flags, a link register and one instruction a cycle.

use std::fmt;

use kir::ir::{Element, FuncId, Type};
use kir::ops::{BinaryOp, UnaryOp};

use crate::backend::Options;
use crate::machine::abi::{Abi, ByClass};
use crate::machine::description::{self, MAX_UNITS, Machine, Timing};
use crate::machine::facts::Facts;
use crate::machine::mir::{self, Arg, Function, Inst, Operation};
use crate::machine::registers::{Class, Phys, RegSet};
use crate::machine::select::Want::{As, Float, Int};
use crate::machine::select::{Builder, Grammar, Match, Operator, Selector, Shape, Tile, tiles};
use crate::machine::settings::Settings;
use Goal::*;

pub struct Toy;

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
        write!(f, "{self:?}")
    }
}

impl Operation for Op {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Reg,
    Place,
    Done,
}

impl description::Goal for Goal {
    const REGISTER: Self = Reg;
    const EFFECT: Self = Done;

    fn index(self) -> usize {
        self as usize
    }
}

pub const fn r(number: u8) -> Phys {
    Phys::int(number)
}

const fn f(number: u8) -> Phys {
    Phys::float(number)
}

impl Machine for Toy {
    type Op = Op;
    type Goal = Goal;
    type Form = ();

    const ABI: Abi = Abi {
        arguments: [&[r(0), r(1)], &[f(0)]],
        results: [&[r(1), r(0)], &[f(0)]],
        reference: r(2),
        clobbered_by_c: RegSet::ALL,
        link: Some(r(30)),
    };
    const REGISTERS: ByClass = [
        &[r(0), r(1), r(2), r(3), r(20), r(21), r(22), r(23), r(24), r(25), r(26), r(27), r(28), r(29)],
        &[f(0), f(1), f(30)],
    ];
    const ARRAYS: Phys = r(29);
    const ISSUE_WIDTH: u8 = 1;
    const UNITS: [u8; MAX_UNITS] = [1; MAX_UNITS];

    fn register_name(reg: Phys) -> String {
        format!("{:?}{}", reg.class(), reg.number())
    }

    /// Those of the example in Cooper and Torczon's chapter on scheduling.
    fn timing(inst: &Inst<Op>) -> Timing {
        let latency = match inst.op.own() {
            Some(Op::Load(..) | Op::Store(_)) => 3,
            Some(Op::Binary(BinaryOp::Mul, _)) => 2,
            _ => 1,
        };
        Timing { unit: 0, latency }
    }
}

pub const TILES: &[Tile<Toy>] = tiles! {
    "" Reg <- node(Register), 0;
    "" Place <- node(Word), 0, |_, m| m.named();
    "" Place <- node(Element; As(Reg)), 0, |b, m| b.element(m.array(), Some(m.reg(0)), 0);
    "li" Reg <- constant(Int(|_| true)), 1, |b, m| b.register_with(m.constant(0));
    "lf" Reg <- constant(Float(|_| true)), 1, |b, m| b.register_with(m.constant(0));
    "ld" Reg <- node(Load | LoadNarrow; As(Place)), 1, |b, m| compute(b, m, Op::Load(m.element(), m.node.ty));
    "st" Done <- node(Store; As(Place), As(Reg)), 1,
        |b, m| b.push(mir::Op::Store(Op::Store(m.element())), None, &[m.arg(0), m.arg(1)]);
    "la" Reg <- node(Address; As(Place)), 1, |b, m| compute(b, m, Op::Address);
    "sel" Reg <- node(Select; As(Reg), As(Reg), As(Reg)), 1, |b, m| compute(b, m, Op::Select);
    "tnz" Done <- node(Guard; As(Reg)), 1, |b, m| b.push(mir::Op::Guard(Op::IsNotZero, m.trap()), None, &[m.arg(0)]);
    "bnz" Done <- node(Branch; As(Reg)), 1, |b, m| b.push(mir::Op::Branch(Op::IsNotZero), None, &[m.arg(0)]);
    "op1" Reg <- unary(ZExt | Wrap | Demote | Promote | ToBits | FromBits | IToF | FToI; As(Reg)), 1, |b, m| {
        let Operator::Unary(op) = m.node.operator else { unreachable!("the tile covers a unary op") };
        compute(b, m, Op::Unary(op, m.node.ty))
    };
    "op2" Reg <- binary(Add | Sub | Mul | And | Xor | Shl | Shr | Eq | Lt | ULt | ULe; As(Reg), As(Reg)), 1,
        |b, m| compute(b, m, Op::Binary(m.binary(), m.node.ty));
    "fop2" Reg <- binary(FAdd | FSub | FMul | FDiv | FEq | FLt; As(Reg), As(Reg)), 1,
        |b, m| compute(b, m, Op::Binary(m.binary(), m.node.ty));
};

fn compute(b: &mut Builder<Toy>, m: &Match<()>, op: Op) -> Arg {
    let args: Vec<_> = (0..m.node.children().len()).map(|position| m.arg(position)).collect();
    b.compute(Class::of(m.node.result()), op, &args)
}

pub fn parse(items: &str) -> kir::Program {
    kir::parse(&format!("kir 2\n{items}")).unwrap()
}

/// With `regs` registers of each class, and the checkers on.
pub fn settings(program: &kir::Program, regs: u8, disabled: &[&str]) -> Settings {
    let disabled = disabled.iter().map(ToString::to_string).collect();
    let options = Options { regs: Some(regs), disabled, verify: true, ..Options::default() };
    Settings::new::<Toy>("toy", program, &options).unwrap()
}

/// Selects the instructions of the first function in `items`.
pub fn selected(items: &str, regs: u8, disabled: &[&str]) -> (Function<Op>, Settings) {
    let program = parse(items);
    let (facts, settings) = (Facts::new(&program, &Toy::ABI), settings(&program, regs, disabled));
    let mut selector = Selector::new(&Toy, Grammar::new(TILES), &facts, settings.tiling);
    selector.select(FuncId::new(0), &program.functions.iter().map(|_| RegSet::ALL).collect(), None);
    selector.function().number_insts();
    (selector.function().clone(), settings)
}

pub fn allocate(function: &mut Function<Op>, settings: &Settings) -> mir::Colours {
    let cfg = function.cfg();
    crate::machine::allocate::Allocator::default().allocate(&Toy, function, &cfg, settings, None)
}
