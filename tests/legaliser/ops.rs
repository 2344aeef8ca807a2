//! Each op and `putf`, on edge values and on seeded random ones.

use kir::ir::{Const, Type};
use kir::legalise::{Feature, Form, Takes};
use kir::ops::{BinaryOp, UnaryOp};

use crate::harness::{Random, legalised, parse, run};

const RANDOM_VALUES: usize = if cfg!(debug_assertions) { 200 } else { 5000 };

fn edges(ty: Type) -> Vec<Const> {
    if ty.is_int() {
        let powers = [0, 1, 5, 6, 7, 15, 24, 31, 32, 52, 53, 63].map(|shift| 1i64 << shift);
        let near = powers
            .into_iter()
            .flat_map(|power| [power.wrapping_sub(1), power, power.wrapping_add(1), power.wrapping_neg()]);
        // These round to a tie of `f32` as an `f64`, and are not one.
        let twice_rounded =
            [0x4000_0040_0000_0001, -0x4000_0040_0000_0001, i64::MIN + 0x80_0000_0001, 0x20_0000_2000_0001];
        return near.chain(twice_rounded).map(|value| Const::int_of(ty, value)).collect();
    }
    let powers = [-149, -150, -126, -1, 0, 2, 23, 31, 32, 52, 63, 64, 128].map(|power| 2f64.powi(power));
    let others = [0.0, 5e-324, f64::MIN_POSITIVE, 1.5, 2.5, 0.1, 3.4028235677973366e38, f64::MAX];
    let around = |value: Const| [-1, 0, 1].map(|step| value.bits().saturating_add_signed(step));
    let sizes = powers.into_iter().chain(others).flat_map(|value| around(Const::float_of(ty, value)));
    // The float after infinity is a signalling NaN.
    let beyond =
        around(Const::float_of(ty, f64::INFINITY)).into_iter().chain([Const::float_of(ty, f64::NAN).bits()]);
    sizes
        .chain(beyond)
        .flat_map(|bits| [bits, bits ^ 1 << (ty.width() - 1)])
        .map(|bits| Const::from_bits(ty, bits))
        .collect()
}

/// Long runs of zeros and of ones make ties and carries common.
fn random_value(random: &mut Random, ty: Type) -> Const {
    let run = ((1u64 << random.below(64)) - 1) << (random.below(2) * random.below(32));
    let (bits, shift) = (random.bits(), random.below(64));
    let bits = random.pick(&[bits, bits & !run, bits | run]);
    if ty.is_int() {
        Const::int_of(ty, bits as i64 >> random.pick(&[0, shift]))
    } else if random.below(4) == 0 {
        Const::from_bits(ty, bits)
    } else {
        let exponent = 1023
            + random.pick(&[shift as i64 - 4, shift as i64 % 8, -(shift as i64) % 32, shift as i64 - 160]);
        Const::float_of(ty, f64::from_bits(bits & !(0x7ff << 52) | (exponent as u64) << 52))
    }
}

fn array(name: &str, values: &[Const]) -> String {
    let ty = values[0].ty();
    let spell =
        |value: &Const| value.as_int().map_or(format!("{:#x}:{ty}", value.bits()), |int| int.to_string());
    let list: Vec<_> = values.iter().map(spell).collect();
    format!("array @{name}: [{ty}; {}] = [{}]\n", values.len(), list.join(", "))
}

/// Runs `body` with each pair as `%a` and `%b`.
fn over(pairs: &[[Const; 2]], body: &str) -> kir::Program {
    let [a, b] =
        [0, 1].map(|side| array(["a", "b"][side], &pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>()));
    let count = pairs.len();
    parse(&format!(
        "kir 2\nentry @main\n{a}{b}func @main() {{\n var %i: i64\nnext:\n %a = load @a[%i]\n %b = load @b[%i]\n{body}\n\
         %i = add %i, 1\n %more = lt %i, {count}\n branch %more, next, done\ndone:\n return\n}}\n"
    ))
}

fn operands(ty: Type, is_binary: bool) -> Vec<[Const; 2]> {
    let (edges, random) = (edges(ty), &mut Random(ty as u64));
    let mut pairs: Vec<_> = edges.iter().map(|&edge| [edge; 2]).collect();
    if is_binary {
        let zero = Const::from_bits(ty, 0);
        let [sign, ones] = [1 << (ty.width() - 1), u64::MAX].map(|bits| Const::from_bits(ty, bits));
        pairs.extend([[zero, sign], [sign, zero], [sign, ones], [ones, sign], [zero, ones], [ones, zero]]);
        pairs.extend((0..RANDOM_VALUES).map(|_| [random.pick(&edges), random.pick(&edges)]));
    }
    pairs.extend((0..RANDOM_VALUES).map(|_| [random_value(random, ty), random_value(random, ty)]));
    pairs
}

/// Tries each op that `takes` lacks, or every op if it lacks none.
fn check_ops(takes: impl Fn(Feature) -> Takes) {
    let is_op = |feature: &Feature| feature.types().is_some_and(|[ty, _]| ty != Type::Func);
    let lacking: Vec<_> =
        Feature::all().filter(is_op).filter(|&feature| !takes(feature).has(feature)).collect();
    for feature in if lacking.is_empty() { Feature::all().collect() } else { lacking } {
        let Some([ty @ (Type::I64 | Type::F64 | Type::I32 | Type::F32), result]) = feature.types() else {
            continue;
        };
        let mut pairs = operands(ty, matches!(feature, Feature::Binary(..)));
        pairs.retain(|[_, b]| {
            b.bits() != 0 || !matches!(feature, Feature::Binary(op, _) if op.traps_on_zero())
        });
        // Long division takes a step for each power of two between the operands.
        if feature.name() == "fmod" {
            pairs = pairs.into_iter().step_by(3).collect();
        }
        let operands = if let Feature::Binary(..) = feature { "%a, %b" } else { "%a" };
        let cast = if result.is_float() { "tobits" } else { "mov" };
        let bytes = " putc %bits\n %bits = shr %bits, 8\n".repeat(result.width() as usize / 8);
        let program =
            over(&pairs, &format!(" %r = {} {operands}\n %bits = {cast} %r\n{bytes}", feature.name()));

        let keeps_nan = ["fneg", "fabs", "copysign", "frombits"].contains(&feature.name());
        let results = |program: &kir::Program| {
            let (bytes, _) = run(program, b"");
            let read = |bytes| Const::read(result.into(), result, bytes);
            let values = bytes.chunks(result.width() as usize / 8).map(read);
            values
                .map(|value| {
                    (keeps_nan || !value.as_float().is_some_and(f64::is_nan)).then_some(value.bits())
                })
                .collect::<Vec<_>>()
        };
        let (expected, found) = (results(&program), results(&legalised(&program, &takes(feature))));
        assert_eq!((expected.len(), found.len()), (pairs.len(), pairs.len()), "{feature}");
        for ((pair, expected), found) in pairs.iter().zip(expected).zip(found) {
            assert!(found == expected, "{feature} on {pair:?} gives {found:x?}, not {expected:x?}");
        }
    }
}

#[test]
fn every_op_can_be_made_of_the_core() {
    check_ops(|_| Takes::core());
}

#[test]
fn an_op_on_32_bits_can_be_missing_where_the_types_are_not() {
    let takes = |gone: Feature| {
        let stays = |feature: Feature| {
            feature != gone || gone.types().is_some_and(|types| types.iter().all(|ty| ty.width() == 64))
        };
        Takes::all()
            .with_unary(|op: UnaryOp, ty| stays(Feature::Unary(op, ty)))
            .with_binary(|op: BinaryOp, ty| stays(Feature::Binary(op, ty)))
    };
    check_ops(takes);
}

#[test]
fn putf_keeps_nothing_that_threads_could_share() {
    let program = parse("kir 1\nfunc @f(%x: f64) export f {\n putf %x\n return\n}\n");
    let result = legalised(&program, &Takes::core());
    assert!(result.functions.len() > 1 && result.globals.is_empty() && result.arrays.is_empty());
}

#[test]
fn putf_is_exact() {
    let random = &mut Random(7);
    let near_ties = (0..RANDOM_VALUES).map(|_| {
        let tie = random.below(1000) as f64
            + random.pick(&[0.9999995, 0.0000005, 1.0 / 128.0, 3.0 / 128.0, 0.1234565]);
        Const::from_bits(Type::F64, tie.to_bits() + random.below(3) - 1)
    });
    let tens = [1e9, 1e17, 1e18, 1e19, 1e22, 1e36, 1e54, 1e308, 5e-7, 1.5e-6, 999_999_999_999_999_872.0]
        .map(Const::f64);
    let mut pairs: Vec<_> = near_ties.chain(tens).map(|value| [value; 2]).collect();
    pairs.extend(operands(Type::F64, false));
    let program = over(&pairs, " putf %a\n putc 10");
    let (printed, _) = run(&legalised(&program, &Takes::all().without([Form::PutF])), b"");
    let printed = String::from_utf8(printed).unwrap();
    assert_eq!(printed.lines().count(), pairs.len());
    for (line, [value, _]) in printed.lines().zip(pairs) {
        assert_eq!(line, format!("{:.6}", value.float()).to_lowercase(), "{value:?}");
    }
}

#[test]
fn every_op_is_right_in_halves() {
    check_ops(|_| Takes::all().in_halves());
}
