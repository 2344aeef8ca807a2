//! The routines of the runtime that the processor has its own way to do.

use kir::ir::Element;

use super::assemble::Mnemonic::*;
use super::assemble::{Address, Assembler, Cond, Jump, Kind, Operand, a64, access, x};
use super::registers::{FLOAT_SCRATCH, SCRATCH};
use crate::machine::emit::{Assembler as _, Is};
use crate::machine::registers::{Class, Phys};

/// A quotient below 2^52 is the right whole number once it is truncated, or one too large. Either way the rest fits a
/// float, so the fused `fmsub` gives it exactly. For a larger quotient, multiples of the divisor are taken away first.
pub fn fmod(asm: &mut Assembler) {
    let registers = Phys::all(Class::Float, [0, 1, 2, 3, 4]);
    let [dividend, divisor, rest, multiple, quotient] = registers.map(|reg| Kind::D.with(reg));
    let [again, divide, scale, done, invalid] =
        ["again", "divide", "scale", "done", "invalid"].map(|hint| asm.label(hint));
    let (spare, zero) = (Kind::D.with(FLOAT_SCRATCH), Operand::Float(0.0));
    let load_power = |asm: &mut Assembler, exponent: i32| {
        asm.set(SCRATCH, 2f64.powi(exponent).to_bits() as i64);
        a64!(asm, Fmov, spare, x(SCRATCH));
    };
    a64!(asm, Fabs, rest, dividend);
    a64!(asm, Fabs, divisor, divisor);
    asm.comment(|| "zero if the dividend is finite, and else NaN".into());
    a64!(asm, Fsub, spare, rest, rest);
    a64!(asm, Fcmp, divisor, spare);
    asm.branch(Jump::when(Cond::Le), invalid);
    a64!(asm, Fcmp, rest, divisor);
    asm.branch(Jump::when(Cond::Mi), done);

    asm.bind(again);
    a64!(asm, Fmov, multiple, divisor);
    asm.bind(divide);
    a64!(asm, Fdiv, quotient, rest, multiple);
    load_power(asm, 52);
    a64!(asm, Fcmp, quotient, spare);
    asm.branch(Jump::when(Cond::Ge), scale);
    a64!(asm, Frintz, quotient, quotient);
    a64!(asm, Fmsub, rest, quotient, multiple, rest);
    a64!(asm, Fadd, spare, rest, multiple);
    a64!(asm, Fcmp, rest, zero);
    a64!(asm, Fcsel, rest, spare, rest, Cond::Mi);
    a64!(asm, Fcmp, rest, divisor);
    asm.branch(Jump::when(Cond::Ge), again);

    asm.bind(done);
    a64!(asm, Fmov, x(SCRATCH), dividend);
    a64!(asm, Fneg, spare, rest);
    a64!(asm, Cmp, x(SCRATCH), 0);
    a64!(asm, Fcsel, dividend, spare, rest, Cond::Lt);
    asm.ret();

    asm.bind(scale);
    load_power(asm, 50);
    a64!(asm, Fmul, multiple, multiple, spare);
    asm.jump(divide);

    asm.bind(invalid);
    asm.set(SCRATCH, f64::NAN.to_bits() as i64);
    a64!(asm, Fmov, dividend, x(SCRATCH));
    asm.ret();
}

/// Stores 64 bytes in each round, and then the rest one by one.
pub fn fill(asm: &mut Assembler, size: u8) {
    let ([address, bits, count], vector) = (Phys::all(Class::Int, [0, 1, 2]), Phys::float(0));
    let (element, lanes) = match size {
        2 => (Element::U16, Kind::V8H),
        4 => (Element::I32, Kind::V4S),
        _ => (Element::I64, Kind::V2D),
    };
    let [round, few, one, done] = ["round", "few", "one", "done"].map(|hint| asm.label(hint));
    let ((store, value), per_round) = (access(true, element, x(bits)), 64 / i64::from(size));
    a64!(asm, Dup, lanes.with(vector), value);
    asm.jump_if(count, Is::Below, per_round, few);
    asm.bind(round);
    for _ in 0..2 {
        a64!(asm, Stp, Kind::Q.with(vector), Kind::Q.with(vector), Address::After(address, 32));
    }
    a64!(asm, Sub, x(count), x(count), per_round);
    asm.jump_if(count, Is::NotBelow, per_round, round);
    asm.bind(few);
    asm.jump_if(count, Is::Equal, 0, done);
    asm.bind(one);
    a64!(asm, store, value, Address::After(address, size.into()));
    a64!(asm, Sub, x(count), x(count), 1);
    asm.jump_if(count, Is::Unequal, 0, one);
    asm.bind(done);
    asm.ret();
}
