//! What the analyses claim of a module, in a form that can be held against a run of it.
//!
//! A false fact makes wrong code only when some pass happens to use it, and the wrong value happens to
//! reach the output. Checked directly, it shows as soon as any value contradicts it.

use index_vec::IndexVec;

use super::effects::{Effects, Facts};
use super::offset_forms::{OffsetForm, OffsetForms};
use super::places::Place;
use super::range::Range;
use super::value_ranges::ValueRanges;
use crate::analysis::{ANY_BITS, Ranges, const_bits, sequence_moves};
use crate::ir::{self, ArrayId, BlockId, Const, FuncId, GlobalId, InstKind, Loc, Operand, Reg};
use crate::ssa::{self, Value};

/// A module in register form, and what is claimed of every run of it.
pub struct Claims {
    pub module: ir::Module,
    pub functions: IndexVec<FuncId, FunctionClaims>,
    /// As for [`crate::analysis::Ranges`], of every value that is ever there.
    pub global_bits: IndexVec<GlobalId, u8>,
    pub element_bits: IndexVec<ArrayId, u8>,
    /// Whether each array never changes, so that to load it is not to read memory.
    pub is_table: IndexVec<ArrayId, bool>,
}

pub struct FunctionClaims {
    pub regs: IndexVec<Reg, RegClaim>,
    /// One for each instruction of each block.
    pub insts: IndexVec<BlockId, Vec<InstClaim>>,
}

/// Holds whenever anything but a copy reads the register.
#[derive(Clone, Copy)]
pub struct RegClaim {
    pub bits: u8,
    /// Its low bits, as many as the last number says, are those of another register plus an offset.
    pub low_bits: Option<(Reg, i64, u8)>,
    pub range: Option<Range>,
}

#[derive(Clone, Copy)]
pub struct InstClaim {
    /// All that it may do, with whatever it calls.
    pub effects: Effects,
    pub element: Option<Element>,
}

/// The element that a load or a store is taken to reach.
#[derive(Clone, Copy)]
pub struct Element {
    place: Place,
    /// Two elements can be compared only while this register keeps its value.
    pub base: Option<Reg>,
}

impl RegClaim {
    const NOTHING: Self = Self { bits: ANY_BITS, low_bits: None, range: None };

    /// `value_of` reads another register of the same call.
    pub fn holds_of(self, value: Const, value_of: impl Fn(Reg) -> u64) -> bool {
        const_bits(value) <= self.bits
            && self.low_bits.is_none_or(|(base, offset, bits)| {
                (value_of(base).wrapping_add_signed(offset) ^ value.bits()).trailing_zeros() >= bits.into()
            })
    }
}

impl Element {
    /// Whether what passes believe of the two agrees with the elements that they really reach.
    pub fn agrees_with(self, reached: &Reach, other: Element, other_reached: &Reach) -> bool {
        let ((array, span), (other_array, other_span)) = (reached, other_reached);
        let meet = array == other_array && span.start < other_span.end && other_span.start < span.end;
        (!meet || self.place.may_overlap(other.place))
            && (reached == other_reached || self.place != other.place)
    }
}

/// The indices of the elements that an access reaches. They may lie past any array.
pub type Reach = (ArrayId, std::ops::Range<u128>);

impl Claims {
    /// What backends ask of [`Ranges`].
    pub(super) fn of_registers(module: &ir::Module) -> Self {
        let ranges = Ranges::of(module);
        let of_function = |(id, function): (FuncId, &ir::Function)| {
            let reg = |reg: Reg| RegClaim { bits: ranges.bits(id, reg.into()), ..RegClaim::NOTHING };
            let inst = |inst: &ir::Inst| match inst.kind {
                InstKind::Load { array, index, is_proven, .. }
                | InstKind::Store { array, index, is_proven, .. }
                    if is_proven || ranges.in_bounds(id, array, index) =>
                {
                    InstClaim { effects: Effects::READS | Effects::WRITES, element: None }
                }
                _ => InstClaim::NOTHING,
            };
            let insts = function.blocks.iter().map(|block| block.insts.iter().map(inst).collect()).collect();
            FunctionClaims { regs: function.regs.indices().map(reg).collect(), insts }
        };
        Self {
            module: module.clone(),
            functions: module.functions.iter_enumerated().map(of_function).collect(),
            global_bits: module.globals.indices().map(|id| ranges.global_bits(id)).collect(),
            element_bits: module.arrays.indices().map(|id| ranges.element_bits(id)).collect(),
            is_table: module.arrays.iter().map(|_| false).collect(),
        }
    }

    /// What passes ask of [`Facts`], [`OffsetForms`] and [`Place`].
    pub(super) fn of_ssa(source: &ssa::Module, facts: &Facts) -> Self {
        let mut module = source.outline();
        let pairs = source.functions.iter().zip(&mut module.functions);
        let functions = pairs.map(|(function, out)| transcribe(function, facts, out)).collect();
        Self {
            global_bits: module.globals.indices().map(|id| facts.global_bits(id)).collect(),
            element_bits: module.arrays.indices().map(|id| facts.element_bits(id)).collect(),
            is_table: module.arrays.indices().map(|id| facts.is_table(id)).collect(),
            module,
            functions,
        }
    }
}

impl InstClaim {
    const NOTHING: Self = Self { effects: Effects::ALL, element: None };
}

/// Gives `out` the code of `function` with a register for each value, so that each claim has a subject.
/// The blocks keep their numbers, and the copies of each edge get a block after them.
fn transcribe(function: &ssa::Function, facts: &Facts, out: &mut ir::Function) -> FunctionClaims {
    if let Some(code) = &function.unconverted {
        out.clone_from(code);
        let insts = code.blocks.iter().map(|block| vec![InstClaim::NOTHING; block.insts.len()]).collect();
        return FunctionClaims { regs: code.regs.iter().map(|_| RegClaim::NOTHING).collect(), insts };
    }
    let (forms, ranges) = (OffsetForms::of(function, facts), ValueRanges::of(function, facts));
    let mut regs: IndexVec<Value, Option<Reg>> = function.value_table(None);
    for value in function.blocks.iter().flat_map(ssa::Block::definitions) {
        let info = &function.values[value];
        regs[value] = Some(out.add_reg(info.ty, info.name.clone()));
    }
    out.param_count = function.params().len();
    let reg = |value: Value| regs[value].expect("every value that is used is defined");
    let operand = |operand: ssa::Operand| operand.map(|value| Operand::Reg(reg(value)));

    let mut claims = FunctionClaims { regs: IndexVec::new(), insts: IndexVec::new() };
    for value in function.blocks.iter().flat_map(ssa::Block::definitions) {
        let (OffsetForm { base, offset, bits }, width) = forms.low_bits_and_width(value);
        let low_bits = base.map(|base| (reg(base), offset, bits));
        claims.regs.push(RegClaim { bits: width, low_bits, range: Some(ranges.everywhere(value)) });
    }
    for block in &function.blocks {
        let id = out.add_block(block.label.clone());
        let copy =
            |inst: &ssa::Inst| ir::Inst { kind: inst.kind.map(|used| reg(used).into(), reg), loc: inst.loc };
        out.blocks[id].insts = block.insts.iter().map(copy).collect();
        let claim = |inst: &ssa::Inst| {
            let element = match Place::of(&inst.kind, &forms, facts) {
                Some(place @ Place::Element { index, .. }) => {
                    Some(Element { place, base: index.base.map(reg) })
                }
                Some(Place::Global(_)) | None => None,
            };
            InstClaim { effects: facts.effects(&inst.kind), element }
        };
        claims.insts.push(block.insts.iter().map(claim).collect());
    }
    for (id, block) in function.blocks.iter_enumerated() {
        let terminator = block.terminator.in_register_form(operand, |edge| {
            let params = function.blocks[edge.target].params.iter().map(|&param| reg(param).into());
            let moves: Vec<_> = params.zip(edge.args.iter().copied().map(operand)).collect();
            if moves.is_empty() {
                return edge.target;
            }
            let moves = sequence_moves(&moves, |reg| out.add_reg(out.type_of(reg), "").into());
            let insts: Vec<_> =
                moves.into_iter().map(|(dst, src)| ir::Inst::mov(dst, src, Loc::NONE)).collect();
            claims.insts.push(vec![InstClaim::NOTHING; insts.len()]);
            let terminator = ir::Terminator::Jump(edge.target);
            out.blocks.push(ir::Block { label: "edge".into(), insts, terminator, terminator_loc: Loc::NONE })
        });
        out.blocks[id].terminator = terminator;
    }
    claims.regs.resize(out.regs.len(), RegClaim::NOTHING);
    claims
}
