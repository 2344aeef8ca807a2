//! Gives a loop a version for the usual case, in which the floats that its indices and remainders start from are whole
//! and not huge. That is tested once on the way in, and `whole` can then prove the rest.
//!
//! Nothing here has to be right for the program to be: the version differs only in that it gets each such float
//! by way of an integer, which the tests have shown to give the same bits.

use std::collections::BTreeMap;

use super::effects::Facts;
use super::integer_forms::{IntegerForms, wants_integers};
use super::range::{Range, on_integers};
use super::value_ranges::ValueRanges;
use super::versions::{self, Region, Test};
use crate::ir::Type;
use crate::ops::{BinaryOp, UnaryOp};
use crate::ssa::{Function, Inst, InstKind, Operand, Value};

/// The first keeps a product of two inputs exact, the second a product with a constant, and the last a sum.
const LIMITS: [i64; 3] = [1 << 26, 1 << 32, 1 << 50];
const MAX_INPUTS: usize = 16;

/// What is asked of a float that comes from outside the loop. Each asks all that the ones before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// It only ends a loop, so it may have a fraction.
    Bounded,
    Whole,
    Natural,
    Positive,
}

type Inputs = BTreeMap<Value, Need>;

impl Need {
    fn range(self, limit: i64) -> Range {
        let low = match self {
            Need::Bounded | Need::Whole => -limit,
            Need::Natural => 0,
            Need::Positive => 1,
        };
        let is_whole = self != Need::Bounded;
        Range { is_whole, may_be_minus_zero: !is_whole, ..Range::whole(low.into(), limit.into()) }
    }
}

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    if !function.insts().any(|inst| wants_integers(&inst.kind)) || !function.has_cycle() {
        return false;
    }
    versions::for_each_loop(function, facts, |function, region, ranges| {
        let Some((inputs, limit)) = plan(function, facts, region, ranges) else { return false };
        apply(function, region, &inputs, limit);
        true
    })
}

/// The inputs to test and the greatest size to allow them, if that gains anything.
fn plan(function: &Function, facts: &Facts, region: &Region, ranges: &ValueRanges) -> Option<(Inputs, i64)> {
    let known = IntegerForms::of(function, ranges);
    let insts = region.usual_blocks(function).flat_map(|(_, block)| &block.insts).map(|inst| &inst.kind);
    let wanted: Vec<_> =
        insts.filter(|inst| wants_integers(inst) && known.instead_of(inst).is_none()).collect();
    let lacking = |inputs: &Inputs, limit| -> Inputs {
        let is_lacking = |&(value, need): &(Value, Need)| {
            let range = Range { may_be_minus_zero: false, ..ranges.at(value.into(), region.before) };
            need.range(limit).join(range) != need.range(limit)
        };
        inputs.iter().map(|(&value, &need)| (value, need)).filter(is_lacking).collect()
    };
    // Those of `roots` that would get integers.
    let trial = |roots: &[&InstKind], limit| {
        let inputs = lacking(&inputs_of(&known, region, roots), limit);
        if inputs.is_empty() {
            return Vec::new();
        }
        let assumed = inputs.iter().map(|(&value, need)| (value, need.range(limit)));
        let ranges = ranges.assuming(function, facts, &region.blocks, assumed);
        let forms = IntegerForms::of(function, &ranges);
        (0..roots.len()).filter(|&index| forms.instead_of(roots[index]).is_some()).collect()
    };
    let gained: Vec<_> = trial(&wanted, LIMITS[0]).into_iter().map(|index| wanted[index]).collect();
    let is_enough = |&limit: &i64| !gained.is_empty() && trial(&gained, limit).len() == gained.len();
    let limit = LIMITS.into_iter().rfind(is_enough)?;
    Some((lacking(&inputs_of(&known, region, &gained), limit), limit))
        .filter(|(inputs, _)| inputs.len() <= MAX_INPUTS)
}

/// The floats from outside the loop that `roots` are computed from, or that end the loops which count them.
fn inputs_of(known: &IntegerForms, region: &Region, roots: &[&InstKind]) -> Inputs {
    let (function, mut needs, mut pending) = (known.function, Inputs::new(), Vec::new());
    roots.iter().for_each(|root| ask_of_operands(known, region, root, Need::Whole, &mut pending));
    follow(known, region, &mut needs, pending);

    let flow = function.flow();
    let leaves_loop =
        |id| flow.cfg.succs(id).iter().any(|&next| flow.loops().depth(next) < flow.loops().depth(id));
    for (_, block) in region.usual_blocks(function).filter(|&(id, _)| leaves_loop(id)) {
        let test = block.terminator.tested().and_then(|cond| known.definitions[cond.as_reg()?]);
        let Some(&InstKind::Binary { op, lhs, rhs, .. }) = test else { continue };
        let is_counter = |value: Value| region.holds(known.homes[value]) && needs.contains_key(&value);
        let follows_counter = |value: Value| {
            let mut follows = is_counter(value);
            if let Some(inst @ InstKind::Binary { .. }) = known.definitions[value] {
                inst.for_each_use(|operand| follows |= is_counter(operand));
            }
            follows
        };
        let sides = [lhs, rhs].into_iter().filter_map(Operand::as_reg);
        if on_integers(op).is_some() && sides.clone().any(follows_counter) {
            let need = |value| if region.holds(known.homes[value]) { Need::Whole } else { Need::Bounded };
            follow(known, region, &mut needs, sides.map(|value| (value.into(), need(value))).collect());
        }
    }
    needs.retain(|&value, _| !region.holds(known.homes[value]));
    needs
}

fn follow(known: &IntegerForms, region: &Region, needs: &mut Inputs, mut pending: Vec<(Operand, Need)>) {
    while let Some((operand, need)) = pending.pop() {
        let Some(value) = operand.as_reg().filter(|&value| known.function.values[value].ty == Type::F64)
        else {
            continue;
        };
        if needs.get(&value) >= Some(&need) {
            continue;
        }
        needs.insert(value, need);
        let home = known.homes[value];
        match known.definitions[value] {
            _ if !region.holds(home) => {}
            Some(inst) => ask_of_operands(known, region, inst, need, &mut pending),
            None => {
                let index = known.function.blocks[home].params.iter().position(|&param| param == value);
                let args =
                    known.ranges.arrivals.args(known.function, home, index.expect("it is a parameter"));
                pending.extend(args.map(|(_, arg)| (arg, need)));
            }
        }
    }
}

fn ask_of_operands(
    known: &IntegerForms,
    region: &Region,
    inst: &InstKind,
    need: Need,
    pending: &mut Vec<(Operand, Need)>,
) {
    match *inst {
        InstKind::Binary { op: BinaryOp::FMod | BinaryOp::FDiv, lhs, rhs, .. } => {
            // A divisor that changes may well end as 0, as in Euclid's algorithm.
            let is_fixed = rhs.as_reg().is_some_and(|value| !region.holds(known.homes[value]));
            pending
                .extend([(lhs, Need::Natural), (rhs, if is_fixed { Need::Positive } else { Need::Natural })]);
        }
        InstKind::Unary { .. } | InstKind::Binary { .. } | InstKind::Select(_) => {
            inst.for_each_operand(|&operand| pending.push((operand, need)))
        }
        _ => {}
    }
}

fn apply(function: &mut Function, region: &Region, inputs: &Inputs, limit: i64) {
    use BinaryOp::*;
    let (mut tests, mut wholes) = (Vec::<Test>::new(), Vec::new());
    for (&input, &need) in inputs {
        let Range { low, high, .. } = need.range(limit);
        let [inverse, back] = [Type::F64; 2].map(|ty| function.add_value(ty));
        let (whole, float) = (function.add_value(Type::I64), Operand::Reg(input));
        let mut test = |before: &[InstKind], op, lhs, rhs| {
            tests.push(
                [before, &[InstKind::Binary { op, dst: function.add_value(Type::I64), lhs, rhs }]].concat(),
            );
        };
        if need == Need::Bounded {
            test(&[], FLe, Operand::float(low as f64), float);
            test(&[], FLe, float, Operand::float(high as f64));
            continue;
        }
        test(
            &[InstKind::Unary { op: UnaryOp::FToI, dst: whole, arg: float }],
            Le,
            Operand::int(low as i64),
            whole.into(),
        );
        test(&[], Le, whole.into(), Operand::int(high as i64));
        test(&[InstKind::Unary { op: UnaryOp::IToF, dst: back, arg: whole.into() }], FEq, back.into(), float);
        if need != Need::Positive {
            // Of the whole numbers, only -0 has a reciprocal below -1.
            let invert = InstKind::Binary { op: FDiv, dst: inverse, lhs: Operand::float(1.0), rhs: float };
            test(&[invert], FLe, Operand::float(-1.0), inverse.into());
        }
        wholes.push((input, whole, function.add_value_like(input)));
    }
    let suited = region.split(function, tests);
    let stand_in = |value| wholes.iter().find(|known| known.0 == value).map_or(value, |known| known.2);
    region.blocks.iter().chain([&suited]).for_each(|&id| function.blocks[id].rename(stand_in));
    let (block, conversions) = (&mut function.blocks[suited], wholes.iter());
    let convert =
        |&(_, whole, dst): &(_, Value, _)| InstKind::Unary { op: UnaryOp::IToF, dst, arg: whole.into() };
    block.insts = conversions.map(|known| Inst { kind: convert(known), loc: block.terminator_loc }).collect();
}
