//! Its tiles. Each op of KIR is one instruction, so the code stays close to the program.

use kir::ops::{BinaryOp, UnaryOp};

use super::processor::Goal::*;
use super::processor::{Op, Processor};
use crate::machine::mir::{self, Arg};
use crate::machine::registers::Class;
use crate::machine::select::Want::{As, Float, Int};
use crate::machine::select::{Builder, Match, Operator, Shape, Tile, tiles};

macro_rules! every {
    ($Kind:ident as $variant:ident) => {{
        let (mut all, mut place) = ([Operator::Register; $Kind::ALL.len()], 0);
        while place < all.len() {
            all[place] = Operator::$variant($Kind::ALL[place]);
            place += 1;
        }
        all
    }};
}

const UNARY: &[Operator] = &every!(UnaryOp as Unary);
const BINARY: &[Operator] = &every!(BinaryOp as Binary);

pub const BASIC: &[Tile<Processor>] = tiles! {
    "" Reg <- node(Register), 0;
    "" Place <- node(Word), 0, |_, m| m.named();
    "" Place <- node(Element; As(Reg)), 0, |b, m| b.element(m.array(), Some(m.reg(0)), 0);
    "mov" Reg <- constant(Int(|_| true)), 1, |b, m| b.register_with(m.constant(0));
    "mov" Reg <- constant(Float(|_| true)), 1, |b, m| b.register_with(m.constant(0));
    "load" Reg <- node(Load | LoadNarrow; As(Place)), 1, |b, m| compute(b, m, Op::Load(m.element(), m.node.ty));
    "store" Done <- node(Store; As(Place), As(Reg)), 1,
        |b, m| b.push(mir::Op::Store(Op::Store(m.element())), None, &[m.arg(0), m.arg(1)]);
    "address" Reg <- node(Address; As(Place)), 1, |b, m| compute(b, m, Op::Address);
    "select" Reg <- node(Select; As(Reg), As(Reg), As(Reg)), 1, |b, m| compute(b, m, Op::Select);
    "trap" Done <- node(Guard; As(Reg)), 1, |b, m| b.push(mir::Op::Guard(Op::IsNotZero, m.trap()), None, &[m.arg(0)]);
    "branch" Done <- node(Branch; As(Reg)), 1, |b, m| b.push(mir::Op::Branch(Op::IsNotZero), None, &[m.arg(0)]);
    "*" Reg <- any(UNARY; As(Reg)), 1, |b, m| {
        let Operator::Unary(op) = m.node.operator else { unreachable!("the tile covers a unary op") };
        compute(b, m, Op::Unary(op, m.node.ty))
    };
    "*" Reg <- any(BINARY; As(Reg), As(Reg)), 1, |b, m| compute(b, m, Op::Binary(m.binary(), m.node.ty));
};

/// The book too adds a value to itself to double it, which needs no register for the 2.
const DOUBLING: &[Tile<Processor>] = tiles! {
    "add" Reg <- binary(Mul; As(Reg), Int(|value| value == 2)), 1, |b, m| double(b, m, BinaryOp::Add);
    "fadd" Reg <- binary(FMul; As(Reg), Float(|value| value == 2.0)), 1, |b, m| double(b, m, BinaryOp::FAdd);
};

pub fn all(is_tiling: bool) -> impl Iterator<Item = &'static Tile<Processor>> {
    BASIC.iter().chain(if is_tiling { DOUBLING } else { &[] })
}

fn compute(b: &mut Builder<Processor>, m: &Match<()>, op: Op) -> Arg {
    let args: Vec<_> = (0..m.node.children().len()).map(|position| m.arg(position)).collect();
    b.compute(Class::of(m.node.result()), op, &args)
}

fn double(b: &mut Builder<Processor>, m: &Match<()>, add: BinaryOp) -> Arg {
    b.compute(Class::of(m.node.ty), Op::Binary(add, m.node.ty), &[m.arg(0), m.arg(0)])
}
