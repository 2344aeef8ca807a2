//! Every form of every instruction, with registers that set each bit of each field, against GNU as.

use std::process::Command;

use super::encode::{Format, Mnemonic, access_size, encode};
use super::format::ARCHITECTURE;
use super::immediates::{bit_pattern, float_immediate};
use super::jumps::Jump;
use super::operand::Kind::*;
use super::{Address, Assembler, Cond, Kind, Operand, Register, Shift, x};
use crate::arm64::registers::STACK_POINTER;
use crate::machine::object::{Product, Writer};
use crate::machine::registers::Phys;

/// Each rotated run of ones in each size of element.
fn patterns(width: u32) -> Vec<i64> {
    let mut patterns = Vec::new();
    for size in [2, 4, 8, 16, 32, 64].into_iter().filter(|&size| size <= width) {
        let repeated = |ones: u32| ((1u64 << ones) - 1) * (u64::MAX / (u64::MAX >> (64 - size)));
        let rotated = (1..size).flat_map(|ones| (0..size).map(move |by| repeated(ones).rotate_right(by)));
        patterns.extend(rotated.map(|value| (value & u64::MAX >> (64 - width)) as i64));
    }
    patterns
}

/// The operands that `mnemonic` is tried with. Those that take any size come in this one.
fn forms(mnemonic: Mnemonic, [int, float]: [Kind; 2], numbers: [u8; 4]) -> Vec<Vec<Operand>> {
    use Mnemonic::*;
    let regs = |kinds: &[Kind]| -> Vec<Operand> {
        kinds.iter().zip(numbers).map(|(kind, number)| kind.with(Phys::int(number)).into()).collect()
    };
    let with = |kinds: &[Kind], rest: &[Operand]| [&regs(kinds), rest].concat();
    let (width, [_, base, index, _]) = (if int == W { 32 } else { 64 }, numbers.map(Phys::int));
    let each = |kinds: &[Kind], values: &[i64]| {
        values.iter().map(|&value| with(kinds, &[value.into()])).collect::<Vec<_>>()
    };
    let flexible = |kinds: &[Kind], values: &[i64]| {
        let all = [kinds, &[int]].concat();
        let shifts = [(Shift::Lsl, 1), (Shift::Lsr, 30), (Shift::Asr, width - 1)];
        let shifted = shifts.map(|(shift, count)| with(&all, &[Operand::Shift(shift, count)]));
        [each(kinds, values), shifted.into(), vec![regs(&all)]].concat()
    };
    let conds = |kinds: &[Kind], more: &[Operand]| -> Vec<_> {
        Cond::ALL.map(|cond| with(kinds, &[more, &[cond.into()]].concat())).into()
    };
    let (sums, sp, bare) =
        ([0, 1, 4095, 4096, 0xff_f000], x(STACK_POINTER).into(), Address::Offset(base, 0).into());
    let zero = Register::zero(if int == W { kir::ir::Type::I32 } else { kir::ir::Type::I64 }).into();
    let (some, other) = (x(base).into(), x(index).into());
    let with_stack_pointer = [[sp, sp], [sp, some], [some, sp]]
        .map(|[dst, lhs]| [vec![dst, lhs, 16.into()], vec![dst, lhs, other]]);
    match (mnemonic.row().0, mnemonic) {
        (Format::Sum, _) => [flexible(&[int; 2], &sums), with_stack_pointer.concat()].concat(),
        (Format::Compare, _) => [flexible(&[int], &sums), vec![vec![sp, x(base).into()]]].concat(),
        (Format::Logic, _) => flexible(&[int; 2], &patterns(width)),
        (Format::TestBits, _) => flexible(&[int], &[1, -2, 0xff00]),
        (Format::Move, _) => {
            [each(&[int], &[0, -1, 0xffff, 0x1234_0000, -0x1234_0001, 0x7fff_ffff]), vec![regs(&[int; 2])]]
                .concat()
        }
        (Format::KeepHalf, _) => (0..width)
            .step_by(16)
            .map(|place| with(&[int], &[0xabcd.into(), Operand::Shift(Shift::Lsl, place)]))
            .collect(),
        (Format::ShiftBy, _) => {
            [each(&[int; 2], &Vec::from_iter(0..width.into())), vec![regs(&[int; 3])]].concat()
        }
        (_, Neg | Mvn | Rbit | Clz) => vec![regs(&[int; 2])],
        (_, Madd | Msub) => vec![regs(&[int; 4])],
        (_, Smulh | Umulh) => vec![regs(&[X; 3])],
        (Format::General, _) => vec![regs(&[int; 3])],
        (Format::Extend, _) => vec![regs(&[if mnemonic == Sxtw { X } else { int }, W])],
        (_, Csel) => [conds(&[int; 3], &[]), conds(&[int; 2], &[zero])].concat(),
        (_, Fcsel) => conds(&[float; 3], &[]),
        (Format::SetIf, _) => conds(&[int], &[]),
        (Format::Arithmetic(_), _) => vec![regs(&[float; 3]), regs(&[V2D; 3])],
        (_, Fmax | Fmin | Fmaxnm | Fminnm) => vec![regs(&[float; 3])],
        (_, Fmsub) => vec![regs(&[float; 4])],
        (Format::Scalar, _) => vec![regs(&[float; 2])],
        (Format::FloatMove, _) => {
            let values =
                (-3..=4).flat_map(|power| (16..32).map(move |n| f64::from(n) / 16.0 * 2f64.powi(power)));
            let values = values
                .flat_map(|value| [value, -value])
                .map(|value| with(&[float], &[Operand::Float(value)]));
            values.chain([regs(&[float; 2]), regs(&[float, int]), regs(&[int, float])]).collect()
        }
        (Format::Resize, _) => vec![regs(&[S, D]), regs(&[D, S])],
        (_, Scvtf | Ucvtf) => vec![regs(&[float, W]), regs(&[float, X])],
        (Format::Convert, _) => vec![regs(&[W, float]), regs(&[X, float])],
        (Format::FloatCompare, _) => vec![regs(&[float; 2]), with(&[float], &[Operand::Float(0.0)])],
        (Format::CompareIf, _) => conds(&[float; 2], &[4.into()]),
        (_, Cnt) => vec![regs(&[V8B; 2])],
        (_, Addv) => vec![regs(&[B, V8B])],
        (_, Bsl) => vec![regs(&[V8B; 3])],
        (Format::Spread, _) => [[V8H, W], [V4S, W], [V2D, X], [V2D, FirstD]].map(|kinds| regs(&kinds)).into(),
        (Format::Access(size), _) => {
            let kinds = match mnemonic {
                Ldr | Str => vec![int, float, Q],
                Ldrsb | Ldrsh => vec![int],
                _ => vec![if mnemonic == Ldrsw { X } else { W }],
            };
            let of_kind = |kind: Kind| {
                let size = access_size(size, kind.with(base));
                let offsets =
                    [0, 1 << size, 4095 << size, -256, -1, 255].map(|offset| Address::Offset(base, offset));
                let indexed = [0, size].map(|count| Address::Indexed(base, index, count));
                let moving = [Address::Before(STACK_POINTER, -240), Address::After(base, 255)];
                offsets
                    .into_iter()
                    .chain(indexed)
                    .chain(moving)
                    .map(move |address| with(&[kind], &[address.into()]))
            };
            kinds.into_iter().flat_map(of_kind).collect()
        }
        (Format::Pair, _) => {
            [32, -1024].map(|offset| with(&[Q; 2], &[Address::After(index, offset).into()])).into()
        }
        (_, Stlxr) => vec![with(&[W, X], &[Address::Offset(index, 0).into()])],
        (Format::Ordered, _) => vec![with(&[X], &[bare])],
        (Format::ByRegister, _) => vec![regs(&[X])],
        (_, Adrp) => vec![with(&[X], &[Operand::Named("elsewhere")])],
        (_, Movi) => each(&[D], &[0]),
        (_, Svc) => each(&[], &[0]),
        (_, Dmb) => vec![vec![Operand::Named("ish")]],
        (_, Mrs) => vec![with(&[X], &[Operand::Named("tpidr_el0")])],
        (_, Ret | Nop) => vec![vec![]],
        _ => panic!("{mnemonic} has no forms to try"),
    }
}

#[test]
fn gnu_as_gives_every_instruction_the_same_bits() {
    let (mut lines, mut words) = (Vec::new(), Vec::new());
    for &mnemonic in Mnemonic::ALL {
        for (kinds, numbers) in
            [[W, S], [X, D]].into_iter().flat_map(|kinds| [(kinds, [1, 30, 2, 29]), (kinds, [30, 1, 29, 2])])
        {
            for operands in forms(mnemonic, kinds, numbers) {
                let texts: Vec<_> = operands.iter().map(|operand| operand.text("")).collect();
                lines.push(format!("{mnemonic} {}\n", texts.join(", ")));
                words.push(encode(mnemonic, &operands));
            }
        }
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("all.s"), lines.concat()).unwrap();
    let run = |tool: &str, arguments: &str| {
        let mut command = Command::new(format!("aarch64-linux-gnu-{tool}"));
        assert!(command.current_dir(&folder).args(arguments.split(' ')).status().unwrap().success());
    };
    run("as", "--fatal-warnings -march=armv8-a all.s -o all.o");
    run("objcopy", "-O binary all.o all");
    let bytes = std::fs::read(folder.path().join("all")).unwrap();
    assert_eq!(bytes.len(), 4 * words.len());
    for ((line, ours), &theirs) in lines.iter().zip(words).zip(bytes.as_chunks().0) {
        assert_eq!(
            ours.map(|word| format!("{word:08x}")),
            Some(format!("{:08x}", u32::from_le_bytes(theirs))),
            "{line}"
        );
    }
}

#[test]
fn a_constant_that_is_one_bit_from_fitting_is_refused() {
    for width in [32, 64] {
        let all: std::collections::HashSet<_> = patterns(width).into_iter().collect();
        for value in all.iter().flat_map(|value| (0..width).map(move |bit| value ^ 1 << bit)) {
            assert_eq!(bit_pattern(value as u64, width).is_some(), all.contains(&value), "{value:x}");
        }
    }
    for value in [0.0, 0.0625, 0.12109375, 32.0, 1.03125, f64::INFINITY, f64::NAN] {
        assert_eq!(float_immediate(value), None, "{value}");
    }
}

#[test]
fn a_product_is_never_added_just_after_an_access() {
    let (mut asm, reg) =
        (Assembler::from(Writer::new(&ARCHITECTURE, Product::Memory)), x(Phys::int(0)).into());
    asm.inst(Mnemonic::Ldr, &[reg, Address::Offset(STACK_POINTER, 0).into()]);
    (0..2).for_each(|_| asm.inst(Mnemonic::Madd, &[reg; 4]));
    assert_eq!(asm.code()[4..8], Mnemonic::Nop.row().1.to_le_bytes());
    assert_eq!(asm.code().len(), 16);
}

#[test]
fn the_stack_pointer_is_never_taken_for_the_zero_register() {
    let (sp, reg) = (x(STACK_POINTER).into(), x(Phys::int(1)).into());
    assert_eq!(encode(Mnemonic::Mov, &[reg, sp]), None);
    assert_eq!(encode(Mnemonic::Str, &[sp, Address::Offset(Phys::int(1), 0).into()]), None);
    assert_eq!(encode(Mnemonic::Add, &[reg, reg, sp]), None);
    assert_eq!(encode(Mnemonic::Add, &[sp, reg, reg, Operand::Shift(Shift::Lsl, 3)]), None);
}

#[test]
fn more_code_than_a_call_reaches_is_refused() {
    let finish = |bytes: usize| {
        let mut writer = Writer::new(&ARCHITECTURE, Product::Memory);
        *writer.code() = vec![0; bytes];
        writer.finish::<Jump>().map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(finish((128 << 20) - 4), Ok(()));
    assert_eq!(
        finish(128 << 20).unwrap_err(),
        "the code would take over 128 MiB, which is as far as a call reaches"
    );
}
