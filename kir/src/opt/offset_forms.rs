//! Describes each `i64` as a base value plus a constant, modulo a power of two.
//!
//! The walk is optimistic: it assumes that a loop leaves a parameter as it found it, and repeats until
//! that is borne out or given up. So a stack pointer that is pushed and popped in a loop is seen to be
//! the same in every round. If a few rounds do not settle it, nothing is assumed of any loop.

use super::effects::Facts;
use crate::analysis::{ANY_BITS, Lists, binary_bits, const_bits, element_bits, unary_bits};
use crate::ir::{BlockId, IndexVec, Type};
use crate::ops::BinaryOp;
use crate::ssa::{Function, InstKind, Operand, Value};

const MAX_ROUNDS: usize = 8;

/// The low `bits` bits of `base + offset`. The base dominates whatever has this form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct OffsetForm {
    pub base: Option<Value>,
    /// Of the offsets that give the same bits, the one nearest to zero.
    pub offset: i64,
    pub bits: u8,
}

impl OffsetForm {
    pub fn of(operand: Operand) -> Self {
        match operand {
            Operand::Reg(value) => OffsetForm { base: Some(value), offset: 0, bits: ANY_BITS },
            Operand::Const(value) => OffsetForm { base: None, offset: value.bits() as i64, bits: ANY_BITS },
        }
    }

    fn new(base: Option<Value>, offset: i64, bits: u8) -> Self {
        let unused = ANY_BITS - bits;
        OffsetForm { base, offset: offset << unused >> unused, bits }
    }

    /// Whether the two differ whatever their bases hold.
    pub fn never_equals(self, other: OffsetForm) -> bool {
        let lowest_difference = (self.offset ^ other.offset).trailing_zeros();
        self.base == other.base && lowest_difference < self.bits.min(other.bits).into()
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Fact {
    /// The value has the form's bits.
    form: OffsetForm,
    /// The value is below 2^width. So if this is no more than `form.bits`, it is the form.
    width: u8,
}

impl Fact {
    fn opaque(value: Value, width: u8) -> Self {
        Fact { form: OffsetForm::of(value.into()), width }
    }
}

/// The number of bits that `and` with this operand keeps, if they are the low ones.
pub(super) fn mask_bits(operand: Operand) -> Option<u8> {
    let mask = operand.as_const().filter(|mask| mask.ty() == Type::I64)?.int();
    (mask > 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.trailing_ones() as u8)
}

pub(super) struct OffsetForms {
    facts: IndexVec<Value, Fact>,
    types: IndexVec<Value, Type>,
}

impl OffsetForms {
    pub fn of(function: &Function, module: &Facts) -> Self {
        let mut forms = OffsetForms {
            facts: function
                .values
                .iter_enumerated()
                .map(|(value, info)| Fact::opaque(value, if info.ty == Type::I64 { 0 } else { ANY_BITS }))
                .collect(),
            types: function.values.iter().map(|value| value.ty).collect(),
        };
        function.params().iter().for_each(|&param| forms.facts[param].width = function.values[param].bits);
        let merges = |block: BlockId| {
            function.blocks[block].params.iter().any(|&param| forms.types[param] == Type::I64)
        };
        let edges = function.edges().filter(|(_, edge)| !edge.args.is_empty() && merges(edge.target));
        let edges: Vec<_> = edges.map(|(from, edge)| (edge.target, (from, &edge.args[..]))).collect();
        let incoming = Lists::group(function.blocks.len(), &edges);
        let has_cycle = edges.iter().any(|&(target, (from, _))| target <= from);
        for round in 0..=MAX_ROUNDS {
            let mut changed = false;
            for (id, block) in function.blocks.iter_enumerated() {
                for (index, &param) in block.params.iter().enumerate().filter(|_| id != BlockId::ENTRY) {
                    if forms.types[param] != Type::I64 {
                        continue;
                    }
                    let args = incoming[id].iter().map(|&(from, args)| (args[index], from >= id));
                    let fact = forms.merge(param, args, round);
                    changed |= std::mem::replace(&mut forms.facts[param], fact) != fact;
                }
                for inst in &block.insts {
                    for &dst in inst.kind.dsts().iter().filter(|&&dst| forms.types[dst] == Type::I64) {
                        forms.facts[dst] = forms.result(dst, &inst.kind, module);
                    }
                }
            }
            if !has_cycle || round > 0 && !changed {
                break;
            }
        }
        forms
    }

    /// A form that equals `operand`.
    pub fn form(&self, operand: Operand) -> OffsetForm {
        let Fact { form, width } = self.fact(operand);
        if width <= form.bits { form } else { OffsetForm::of(operand) }
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Reg(value) => self.types[value],
            Operand::Const(value) => value.ty(),
        }
    }

    /// All that is known of `value`: a form that has its low bits, and how many bits it needs.
    pub fn low_bits_and_width(&self, value: Value) -> (OffsetForm, u8) {
        (self.facts[value].form, self.facts[value].width)
    }

    fn fact(&self, operand: Operand) -> Fact {
        match operand {
            Operand::Reg(value) => self.facts[value],
            Operand::Const(value) => Fact { form: OffsetForm::of(operand), width: const_bits(value) },
        }
    }

    /// The fact of a block's parameter, from its arguments and whether each comes back round a loop.
    fn merge(&self, param: Value, args: impl Iterator<Item = (Operand, bool)>, round: usize) -> Fact {
        let mut merged: Option<Fact> = None;
        for (arg, comes_back) in args.filter(|&(_, comes_back)| round > 0 || !comes_back) {
            if comes_back && round == MAX_ROUNDS {
                return Fact::opaque(param, ANY_BITS);
            }
            let fact = self.fact(arg);
            merged = Some(merged.map_or(fact, |Fact { form, width }| Fact {
                form: if form == fact.form { form } else { OffsetForm::of(param.into()) },
                width: width.max(fact.width),
            }));
        }
        let mut merged = merged.expect("a block is reached from an earlier one");
        let old = self.facts[param];
        // Constants are left to `sccp`, which knows their types.
        if merged.form.base.is_none() || round > 0 && old.form.base == Some(param) {
            merged.form = OffsetForm::of(param.into());
        }
        // A counter would gain a bit in each round.
        if round > 0 && merged.width > old.width {
            merged.width = if round > 2 { ANY_BITS } else { merged.width };
        } else if round > 0 {
            merged.width = old.width;
        }
        merged
    }

    fn result(&self, dst: Value, inst: &InstKind, module: &Facts) -> Fact {
        let width = |operand| self.fact(operand).width;
        match *inst {
            InstKind::Binary { op, lhs, rhs, .. } => {
                let ty = self.type_of(lhs);
                let width = binary_bits(op, ty, width(lhs), width(rhs), rhs.as_const());
                let form = (ty == Type::I64).then(|| self.binary(op, lhs, rhs, width));
                form.flatten().unwrap_or(Fact::opaque(dst, width))
            }
            InstKind::Unary { op, arg, .. } => Fact::opaque(dst, unary_bits(op, width(arg))),
            InstKind::Select(ref select) => {
                Fact::opaque(dst, width(select.then).max(width(select.otherwise)))
            }
            InstKind::LoadBytes { view, .. } => Fact::opaque(dst, element_bits(view)),
            InstKind::Load { array, .. } => Fact::opaque(dst, module.element_bits(array)),
            InstKind::LoadGlobal { global, .. } => Fact::opaque(dst, module.global_bits(global)),
            _ => Fact::opaque(dst, ANY_BITS),
        }
    }

    /// `simplify` has put a constant on the right, and made a subtraction of one an addition.
    fn binary(&self, op: BinaryOp, lhs: Operand, rhs: Operand, width: u8) -> Option<Fact> {
        let known = self.facts[lhs.as_reg()?].form;
        let form = match op {
            BinaryOp::Add => {
                OffsetForm::new(known.base, known.offset.wrapping_add(rhs.as_const()?.int()), known.bits)
            }
            BinaryOp::And => {
                let bits = mask_bits(rhs)?;
                if self.fact(lhs).width <= bits {
                    return Some(Fact { form: self.form(lhs), width });
                }
                let inner = if bits <= known.bits { known } else { OffsetForm::of(lhs) };
                let (form, base) = (OffsetForm::new(inner.base, inner.offset, bits), inner.base?);
                if form.offset == 0 && self.facts[base].width <= bits {
                    return Some(Fact::opaque(base, self.facts[base].width));
                }
                form
            }
            _ => return None,
        };
        Some(Fact { form, width })
    }
}
