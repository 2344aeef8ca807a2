//! What the machine layer asks this machine to write.

use kir::ops::BinaryOp;

use super::assemble::{Assembler, Kind, Mnemonic, a64};
use super::op::Op;
use super::operations::{Emitter, Inst};
use super::processor::Processor;
use super::registers::{FLOAT_SCRATCH, SCRATCH};
use super::routines;
use super::sequences::mnemonic_of;
use crate::machine::emit::{Encoding, Symbols};
use crate::machine::moves::{Location, Spares};
use crate::machine::object::Label;
use crate::machine::registers::Phys;

impl Encoding for Processor {
    type Assembler = Assembler;

    const SPARES: Spares = [SCRATCH, FLOAT_SCRATCH];
    const LANES: i64 = 2;

    fn copy(emitter: &mut Emitter, dst: Location, src: Location) {
        emitter.copy_word(dst, src);
    }

    fn operate(emitter: &mut Emitter, op: Op, inst: &Inst) {
        emitter.write_operation(op, inst);
    }

    fn test(emitter: &mut Emitter, op: Op, inst: &Inst, outcome: bool, then: Label, _: Label) {
        let Op::Test(test) = op else { unreachable!("a guard or a branch has a test") };
        let jump = emitter.jump_for(if outcome { test } else { test.negated() }, inst);
        emitter.asm.branch(jump, then);
    }

    fn write_fmod(asm: &mut Assembler, _: &mut Symbols) {
        routines::fmod(asm);
    }

    fn write_fill(asm: &mut Assembler, size: u8) {
        routines::fill(asm, size);
    }

    fn spread(asm: &mut Assembler, reg: Phys) {
        a64!(asm, Mnemonic::Dup, Kind::V2D.with(reg), Kind::FirstD.with(reg));
    }

    fn move_lanes(asm: &mut Assembler, is_store: bool, reg: Phys, base: Phys, offset: i32) {
        let mnemonic = if is_store { Mnemonic::Str } else { Mnemonic::Ldr };
        a64!(asm, mnemonic, Kind::Q.with(reg), asm.offset_from(base, offset.into(), 4));
    }

    fn compute_lanes(asm: &mut Assembler, op: BinaryOp, regs: [Phys; 3]) {
        asm.inst(mnemonic_of(op), &regs.map(|reg| Kind::V2D.with(reg).into()));
    }
}
