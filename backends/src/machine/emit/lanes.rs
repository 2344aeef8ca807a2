//! Writes a [kernel](crate::lanes) with vectors. It is small enough for each of its registers to have one of the machine's.

use kir::ir::{ArrayId, BlockId, FuncId, IndexVec, InstKind, Operand, Reg};
use kir::ops::BinaryOp::{Add, Shl, Sub};

use super::assembler::{Assembler, Is};
use super::control::LOOP_ALIGNMENT;
use super::emitter::Encoding;
use super::symbols::Symbols;
use crate::lanes::{LANES, UNROLLED};
use crate::machine::facts::Facts;
use crate::machine::registers::{Class, Phys};

/// It changes no register that a C function keeps.
pub fn emit_kernel<M: Encoding>(facts: &Facts, id: FuncId, asm: &mut M::Assembler, symbols: &Symbols) {
    let (function, label) = (&facts.module.functions[id], symbols.functions[id]);
    let mut ints = M::ABI.arguments[Class::Int as usize].iter().copied();
    let mut floats = M::ABI.clobbered_by_c.only(Class::Float).iter();
    let next = |reg: &kir::ir::RegInfo| if reg.ty.is_float() { floats.next() } else { ints.next() };
    let regs: Option<IndexVec<Reg, Phys>> = function.regs.iter().map(next).collect();
    let regs = regs.expect("the parameters come in registers");
    let reg = |operand: Operand| regs[operand.as_reg().expect("a kernel gets its constants as parameters")];
    let insts = || function.blocks[BlockId::ENTRY].insts.iter().map(|inst| &inst.kind);

    asm.begin_function(label, Some(id), || format!("func @{}", function.name));
    let params = function.params().map(|param| regs[param]);
    params.filter(|reg| reg.class() == Class::Float).for_each(|reg| M::spread(asm, reg));
    let streams = insts().filter_map(|inst| match *inst {
        InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. } => {
            Some((reg(index), array))
        }
        _ => None,
    });
    let mut streams: Vec<(Phys, ArrayId)> = streams.collect();
    streams.sort_unstable();
    streams.dedup();
    for &(index, array) in &streams {
        asm.comment(|| "the index becomes an address".into());
        asm.apply(Shl, index, 3);
        asm.apply(Add, index, symbols.address_of(facts, M::ARRAYS, array));
    }
    let count = regs[Reg::new(0)];
    for elements in [UNROLLED * LANES, LANES] {
        let (again, done) = (asm.label("round"), asm.label("done"));
        asm.jump_if(count, Is::Less, elements, done);
        asm.align_code(LOOP_ALIGNMENT);
        asm.bind(again);
        for ahead in (0..8 * elements as i32).step_by(8 * M::LANES as usize) {
            insts().for_each(|inst| match *inst {
                InstKind::Load { dst, index, .. } => M::move_lanes(asm, false, regs[dst], reg(index), ahead),
                InstKind::Store { index, value, .. } => {
                    M::move_lanes(asm, true, reg(value), reg(index), ahead)
                }
                // The steps of the count and the indices are taken once, below.
                InstKind::Binary { rhs: Operand::Const(_), .. } => {}
                InstKind::Binary { op, dst, lhs, rhs } => {
                    M::compute_lanes(asm, op, [regs[dst], reg(lhs), reg(rhs)])
                }
                _ => unreachable!("a kernel has nothing else"),
            });
        }
        streams.iter().for_each(|&(address, _)| asm.apply(Add, address, 8 * elements));
        asm.apply(Sub, count, elements);
        asm.jump_if(count, Is::NotLess, elements, again);
        asm.bind(done);
    }
    M::end_lanes(asm);
    asm.ret();
    asm.end_function(label);
}
