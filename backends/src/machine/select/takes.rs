//! What a machine takes of KIR. Its ops are read from its tiles, so the two cannot disagree.

use kir::ir::Type;
use kir::legalise::{Form, Tables, Takes};
use kir::ops::{BinaryOp, UnaryOp};

use super::node::Operator;
use super::tile::{Shape, Tile};
use crate::machine::description::Machine;

/// Fewer keys than this are quicker to compare in turn.
const MIN_TABLE_CASES: usize = 4;

/// A table may have this many entries for each key.
const MAX_SPREAD: u64 = 10;

/// `basic` are the tiles that take each operand in a register.
pub fn takes<M: Machine>(basic: impl IntoIterator<Item = &'static Tile<M>>) -> Takes {
    // For each op, a bit for each type.
    let (mut unary, mut binary) = ([0u8; UnaryOp::ALL.len()], [0u8; BinaryOp::ALL.len()]);
    let bit = |ty: Type| 1 << if ty == Type::Func { Type::I64 } else { ty } as u8;
    for tile in basic {
        let Shape::Node(operators, _) = tile.shape else { continue };
        for &operator in operators {
            match operator {
                Operator::Unary(op) => unary[op as usize] |= tile.only.map_or(u8::MAX, bit),
                Operator::Binary(op) => binary[op as usize] |= tile.only.map_or(u8::MAX, bit),
                _ => {}
            }
        }
    }
    Takes::all()
        .without([Form::PutF, Form::Host])
        .with_unary(|op, ty| unary[op as usize] & bit(ty) != 0)
        .with_binary(|op, ty| binary[op as usize] & bit(ty) != 0)
        .with_tables(Tables { min_cases: MIN_TABLE_CASES, max_spread: MAX_SPREAD, ..Tables::ANY })
        .storing_narrow()
}

/// The trees that selection can make for a machine that `takes` so much, and that its tiles cannot cover.
///
/// Any tree can be covered if each node with registers for children can, so only those are tried.
#[cfg(test)]
pub fn missing_tiles<M: Machine>(grammar: super::grammar::Grammar<M>, takes: &Takes) -> Vec<String> {
    use kir::eval::Trap;
    use kir::ir::{ArrayId, Const, Element};
    use kir::legalise::Feature;

    use super::node::Leaf;
    use crate::machine::description::Goal;
    use crate::machine::mir::Reg;

    let (mut forest, array) = (super::forest::Forest::new(grammar), ArrayId::new(0));
    let (mut values, mut effects) = (Vec::new(), Vec::new());
    let index = forest.register(Reg::new(0), Type::I64);
    let places = [forest.element(array, index, 0), forest.word(Leaf::Length(array))];
    values.push(forest.address(array, index));
    for ty in [Type::I64, Type::I32, Type::F64, Type::F32] {
        let reg = forest.register(Reg::new(0), ty);
        values.extend(
            [0, 1, 1 << 31, 1 << 62, u64::MAX].map(|bits| forest.constant(Const::from_bits(ty, bits))),
        );
        values.extend([reg, forest.select(index, reg, reg)]);
        // Selection itself writes these, whatever the legaliser is told.
        for &op in UnaryOp::ALL.iter().filter(|op| op.operand_types().contains(&ty)) {
            let is_own = matches!(op, UnaryOp::ZExt | UnaryOp::Wrap | UnaryOp::ToBits);
            values.extend((is_own || takes.has(Feature::Unary(op, ty))).then(|| forest.unary(op, reg)));
        }
        for &op in BinaryOp::ALL.iter().filter(|op| op.operand_types().contains(&ty)) {
            let is_own = matches!(op, BinaryOp::Sub | BinaryOp::Eq | BinaryOp::ULt | BinaryOp::ULe);
            values
                .extend((is_own || takes.has(Feature::Binary(op, ty))).then(|| forest.binary(op, reg, reg)));
        }
        let elements = [Element::of(ty)].into_iter().chain(ty.is_int().then_some(Element::U8));
        for (element, place) in elements.flat_map(|element| places.map(|place| (element, place))) {
            values.push(forest.load(place, element, ty));
            effects.push(forest.store(place, element, reg));
        }
        if ty.is_int() {
            effects.extend([forest.branch(reg), forest.guard(Trap::DivisionByZero, BinaryOp::Eq, reg, reg)]);
        }
    }
    let wanted = [(values, M::Goal::REGISTER), (effects, M::Goal::EFFECT)];
    let missing =
        wanted.into_iter().flat_map(|(trees, goal)| trees.into_iter().map(move |tree| (tree, goal)));
    let missing = missing.filter(|&(tree, goal)| !forest.can_give(tree, goal));
    missing.map(|(tree, _)| format!("{} {}", forest[tree].operator.name(), forest[tree].ty)).collect()
}
