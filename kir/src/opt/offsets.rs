//! Folds a chain of additions and masks into one of each, also through the parameters of blocks.
//!
//! Arithmetic on narrow words is made of such chains. Once each link starts from the same base, `gvn`
//! finds the equal ones, and pushing and popping leaves a stack pointer where it was.
//!
//! ```text
//! %1 = add %sp, 255
//! %2 = and %1, 255
//! %3 = add %2, 3           =>   %5 = add %sp, 2
//! %4 = and %3, 255              %4 = and %5, 255
//! ```

use super::effects::Facts;
use super::offset_forms::{OffsetForm, OffsetForms, mask_bits};
use crate::analysis::ANY_BITS;
use crate::ir::{Loc, Type};
use crate::ops::BinaryOp;
use crate::ssa::{Function, Inst, InstKind, Operand, Substitution, Value};

pub(super) fn run(function: &mut Function, facts: &Facts) -> bool {
    if !function.insts().any(|inst| masked(&inst.kind).is_some()) {
        return false;
    }
    let forms = OffsetForms::of(function, facts);
    // The operands of each addition of a constant, to tell a mask that is already as it should be.
    let mut additions = function.value_table(None);
    let mut substitution = Substitution::default();
    for id in function.blocks.indices() {
        let old = std::mem::take(&mut function.blocks[id].insts);
        let mut insts = Vec::with_capacity(old.len());
        let loc = old.first().map_or(function.blocks[id].terminator_loc, |inst| inst.loc);
        for param in function.blocks[id].params.clone() {
            let form = forms.form(param.into());
            if form.base != Some(param) {
                substitution.replace(param, compute(function, &mut insts, form, param, loc));
            }
        }
        for inst in old {
            if let InstKind::Binary { op: BinaryOp::Add, dst, lhs, rhs: Operand::Const(offset) } = inst.kind {
                additions[dst] = Some((lhs.as_reg(), offset.int()));
            }
            if let Some((dst, input, bits)) = masked(&inst.kind) {
                let form = forms.form(dst.into());
                let is_folded =
                    [Some((Some(input), 0)), additions[input]].contains(&Some((form.base, form.offset)));
                if !is_folded || form.bits != bits {
                    substitution.replace(dst, compute(function, &mut insts, form, dst, inst.loc));
                    continue;
                }
            }
            insts.push(inst);
        }
        function.blocks[id].insts = insts;
    }
    function.retain_params(|param| !substitution.is_replaced(param));
    substitution.apply(function)
}

/// The result, the input and the number of bits kept, if `inst` keeps the low bits of a value.
fn masked(inst: &InstKind) -> Option<(Value, Value, u8)> {
    match *inst {
        InstKind::Binary { op: BinaryOp::And, dst, lhs, rhs } => Some((dst, lhs.as_reg()?, mask_bits(rhs)?)),
        _ => None,
    }
}

/// Appends what computes `form`, into a value that is named like `model`.
fn compute(
    function: &mut Function,
    insts: &mut Vec<Inst>,
    form: OffsetForm,
    model: Value,
    loc: Loc,
) -> Operand {
    let mut result: Operand = form.base.expect("only a constant has no base").into();
    let mut apply = |op, rhs, dst: Value| {
        insts.push(Inst { kind: InstKind::Binary { op, dst, lhs: result, rhs: Operand::int(rhs) }, loc });
        result = dst.into();
    };
    if form.offset != 0 {
        // A temporary, so that the register of the masked value stays narrow.
        apply(BinaryOp::Add, form.offset, function.add_value(Type::I64));
    }
    if form.bits < ANY_BITS {
        apply(BinaryOp::And, i64::MAX >> (ANY_BITS - 1 - form.bits), function.add_value_like(model));
    }
    result
}
