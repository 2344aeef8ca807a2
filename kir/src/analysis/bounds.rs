//! Bounds integers by the branches that lead to their uses, which proves indices in range.
//!
//! Intervals flow forwards through one function, and each edge of a branch narrows what was compared. At
//! the head of a loop, a bound that keeps moving jumps to the next value that its register is compared with.
//!
//! ```text
//!   %n = len @a
//!   %i = mov 0
//! test:
//!   %more = lt %i, %n
//!   branch %more, body, done
//! body:
//!   %x = load @a[%i]          # 0 <= %i < len @a, so this needs no check
//!   %i = add %i, 1
//!   jump test
//! ```
//!
//! Only the registers that indices depend on are followed, only a few at once, and for a few rounds, so the
//! time is linear.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cfg::Cfg;
use super::interval::Interval;
use super::lists::Lists;
use super::liveness::Liveness;
use crate::ir::*;
use crate::ops::BinaryOp;

/// The most rounds, and the most facts at once, for indices and for all integers.
const QUICK: usize = 16;
const THOROUGH: usize = 64;
const MAX_LANDMARKS: usize = 4;

/// What is known at one place, with the latest last. Of any other register, only its bits are.
type Facts = Vec<(Reg, Interval)>;

/// For each pair of an array and a register, whether every load and store of it in `function` is in range.
/// `bits` is what holds of a register everywhere, and `doubtful` are the indices that it does not settle.
pub(super) fn prove(
    module: &Module,
    function: &Function,
    bits: &[u8],
    doubtful: Vec<Reg>,
) -> FxHashMap<(ArrayId, Reg), bool> {
    let (cfg, mut verdicts) = (Cfg::of(function), FxHashMap::default());
    let is_followed = sources_of(function, doubtful);
    let mut walk =
        Walk { module, function, bits, is_followed, effort: QUICK, landmarks: FxHashMap::default() };
    let Some(on_entry) = walk.settle(&cfg, |_, _| true) else { return verdicts };
    for (block, facts) in function.blocks.iter().zip(on_entry) {
        let Some(mut facts) = facts else { continue };
        for inst in &block.insts {
            if let InstKind::Load { array, index: Operand::Reg(index), .. }
            | InstKind::Store { array, index: Operand::Reg(index), .. } = inst.kind
            {
                let Interval { low, high, past_len } = walk.interval(&facts, index.into());
                let is_below = high < module.arrays[array].len.into()
                    || past_len.is_some_and(|(other, excess)| other == array && excess < 0);
                *verdicts.entry((array, index)).or_insert(true) &= low >= 0 && is_below;
            }
            walk.step(&mut facts, &inst.kind);
        }
    }
    verdicts
}

/// What is known of the `i64` that an instruction or a terminator reads and writes.
pub(crate) type Bounds = SmallVec<[Interval; 2]>;

/// For each instruction and terminator in turn, the bounds of its operands and then of its results. What is no `i64`
/// has those of any.
pub(super) fn of_every_step(module: &Module, function: &Function, bits: &[u8]) -> Vec<Bounds> {
    let cfg = Cfg::of(function);
    let liveness = Liveness::of(function, &cfg);
    let is_followed = function.regs.iter().map(|reg| reg.ty == Type::I64).collect();
    let mut walk =
        Walk { module, function, bits, is_followed, effort: THOROUGH, landmarks: FxHashMap::default() };
    let mut on_entry = walk.settle(&cfg, |block, reg| liveness.is_live_in(block, reg));
    let bounds = |facts: &Facts, operand: Operand| match function.type_of(operand) {
        Type::I64 => walk.interval(facts, operand),
        _ => Interval::any(Type::I64),
    };
    let mut steps = Vec::new();
    for (id, block) in function.blocks.iter_enumerated() {
        let mut facts = on_entry.as_mut().and_then(|all| all[id].take()).unwrap_or_default();
        for inst in &block.insts {
            let mut step = Bounds::new();
            inst.kind.for_each_operand(|&operand| step.push(bounds(&facts, operand)));
            walk.step(&mut facts, &inst.kind);
            step.extend(inst.kind.dsts().iter().map(|&dst| bounds(&facts, dst.into())));
            steps.push(step);
        }
        steps.push(block.terminator.operands().iter().map(|&operand| bounds(&facts, operand)).collect());
    }
    steps
}

/// The registers that `pending` are computed from or compared with, directly or not.
fn sources_of(function: &Function, mut pending: Vec<Reg>) -> IndexVec<Reg, bool> {
    let mut needs = Vec::new();
    for inst in function.insts() {
        match inst.kind {
            InstKind::Binary { op, lhs: Operand::Reg(lhs), rhs: Operand::Reg(rhs), .. }
                if op.is_comparison() =>
            {
                needs.extend([(lhs, rhs), (rhs, lhs)])
            }
            InstKind::Mov { dst, .. } | InstKind::Unary { dst, .. } | InstKind::Binary { dst, .. } => {
                inst.kind.for_each_use(|source| needs.push((dst, source)))
            }
            _ => {}
        }
    }
    let (needs, mut is_followed) =
        (Lists::group(function.regs.len(), &needs), index_vec![false; function.regs.len()]);
    while let Some(reg) = pending.pop() {
        if function.regs[reg].ty.is_int() && !std::mem::replace(&mut is_followed[reg], true) {
            pending.extend_from_slice(&needs[reg]);
        }
    }
    is_followed
}

/// The comparison that a block branches on, if its operands are unchanged at the branch.
fn test_of(function: &Function, block: &Block) -> Option<(BinaryOp, Operand, Operand)> {
    let Terminator::Branch { cond: Operand::Reg(cond), .. } = block.terminator else { return None };
    let place = block.insts.iter().rposition(|inst| inst.kind.dsts().contains(&cond));
    let compared = place.and_then(|place| {
        let InstKind::Binary { op, lhs, rhs, .. } = block.insts[place].kind else { return None };
        let mut written = block.insts[place..].iter().flat_map(|inst| inst.kind.dsts());
        let is_unchanged = written.all(|&dst| lhs != dst.into() && rhs != dst.into());
        (op.is_comparison() && function.type_of(lhs).is_int() && is_unchanged).then_some((op, lhs, rhs))
    });
    compared.or(Some((BinaryOp::Ne, cond.into(), function.regs[cond].ty.zero().into())))
}

fn fact_of(facts: &Facts, reg: Reg) -> Option<Interval> {
    facts.iter().rfind(|fact| fact.0 == reg).map(|fact| fact.1)
}

struct Walk<'m> {
    module: &'m Module,
    function: &'m Function,
    bits: &'m [u8],
    is_followed: IndexVec<Reg, bool>,
    effort: usize,
    /// The bounds of what each register has been compared with.
    landmarks: FxHashMap<Reg, SmallVec<[i128; MAX_LANDMARKS]>>,
}

impl Walk<'_> {
    /// The facts at the start of each block that can be reached, unless they are still changing at the end.
    fn settle(
        &mut self,
        cfg: &Cfg,
        is_wanted: impl Fn(BlockId, Reg) -> bool,
    ) -> Option<IndexVec<BlockId, Option<Facts>>> {
        let blocks = &self.function.blocks;
        let mut on_entry: IndexVec<BlockId, Option<Facts>> = index_vec![None; blocks.len()];
        let mut is_stale: IndexVec<BlockId, bool> = index_vec![false; blocks.len()];
        (on_entry[BlockId::ENTRY], is_stale[BlockId::ENTRY]) = (Some(Facts::new()), true);
        for _ in 0..self.effort {
            for &id in cfg.rpo() {
                if !std::mem::take(&mut is_stale[id]) {
                    continue;
                }
                let mut facts = on_entry[id].clone().expect("a block is stale once it is reached");
                blocks[id].insts.iter().for_each(|inst| self.step(&mut facts, &inst.kind));
                let test = test_of(self.function, &blocks[id]);
                for (side, &next) in cfg.succs(id).iter().enumerate() {
                    let mut facts = facts.clone();
                    if let Some(test) = test {
                        self.assume(&mut facts, test, side == 0);
                    }
                    facts.retain(|fact| is_wanted(next, fact.0));
                    is_stale[next] |= self.merge(&mut on_entry[next], facts, cfg.is_retreating(id, next));
                }
            }
            if !is_stale.contains(&true) {
                return Some(on_entry);
            }
        }
        None
    }

    /// What holds of `reg` everywhere.
    fn everywhere(&self, reg: Reg) -> Interval {
        let (ty, bits) = (self.function.regs[reg].ty, self.bits[reg.index()]);
        if u32::from(bits) < ty.width() { Interval::between(0, (1 << bits) - 1) } else { Interval::any(ty) }
    }

    fn interval(&self, facts: &Facts, operand: Operand) -> Interval {
        match operand {
            Operand::Reg(reg) => fact_of(facts, reg).unwrap_or_else(|| self.everywhere(reg)),
            Operand::Const(value) => Interval::between(value.int().into(), value.int().into()),
        }
    }

    fn learn(&self, facts: &mut Facts, reg: Reg, interval: Option<Interval>) {
        facts.retain(|fact| fact.0 != reg);
        let everywhere = self.everywhere(reg);
        if let Some(interval) =
            interval.map(|new| new.meet(everywhere)).filter(|&new| new != everywhere && !new.is_empty())
        {
            if facts.len() == self.effort {
                // A temporary is the least likely to be wanted again.
                facts.remove(
                    facts.iter().position(|fact| self.function.regs[fact.0].name.is_empty()).unwrap_or(0),
                );
            }
            facts.push((reg, interval));
        }
    }

    fn step(&self, facts: &mut Facts, inst: &InstKind) {
        for &dst in inst.dsts().iter().filter(|&&dst| self.is_followed[dst]) {
            let type_of = |operand| self.function.type_of(operand);
            let result = match *inst {
                InstKind::Mov { src, .. } => Some(self.interval(facts, src)),
                InstKind::Unary { op, arg, .. } if type_of(arg).is_int() => {
                    Interval::unary(op, self.interval(facts, arg))
                }
                InstKind::Binary { op, lhs, rhs, .. } if type_of(lhs).is_int() => {
                    Interval::binary(op, type_of(lhs), self.interval(facts, lhs), self.interval(facts, rhs))
                }
                InstKind::Len { array, .. } => {
                    let Array { len, max_len, .. } = self.module.arrays[array];
                    Some(Interval { low: len.into(), high: max_len.into(), past_len: Some((array, 0)) })
                }
                _ => None,
            };
            self.learn(facts, dst, result);
        }
    }

    /// Adds to `facts` that the comparison holds, or that it does not.
    fn assume(&mut self, facts: &mut Facts, (op, lhs, rhs): (BinaryOp, Operand, Operand), holds: bool) {
        let (op, is_swapped) = if holds { (op, false) } else { op.negated().expect("it is a comparison") };
        let (lhs, rhs) = if is_swapped { (rhs, lhs) } else { (lhs, rhs) };
        let before = (self.interval(facts, lhs), self.interval(facts, rhs));
        let after = Interval::given(op, before.0, before.1);
        for (operand, narrowed, other) in [(lhs, after.0, before.1), (rhs, after.1, before.0)] {
            let Some(reg) = operand.as_reg().filter(|&reg| self.is_followed[reg]) else { continue };
            let landmarks = self.landmarks.entry(reg).or_default();
            for bound in [other.high, other.low] {
                if landmarks.len() < MAX_LANDMARKS && !landmarks.contains(&bound) {
                    landmarks.push(bound);
                }
            }
            // An edge that cannot be taken yet keeps what it had, which is true too.
            if !narrowed.is_empty() {
                self.learn(facts, reg, Some(narrowed));
            }
        }
    }

    /// Makes `known` hold for `arriving` too, and gives whether it changed.
    fn merge(&self, known: &mut Option<Facts>, arriving: Facts, closes_loop: bool) -> bool {
        let Some(known) = known else { return known.replace(arriving).is_none() };
        let mut changed = false;
        known.retain_mut(|(reg, old)| {
            let joined = fact_of(&arriving, *reg).map(|new| old.join(new));
            let joined =
                joined.map(|joined| if closes_loop { self.widened(*reg, *old, joined) } else { joined });
            changed |= joined != Some(*old);
            joined.inspect(|&joined| *old = joined).is_some()
        });
        changed
    }

    /// Moves each bound that has moved on to the next place where a comparison may hold it.
    fn widened(&self, reg: Reg, old: Interval, new: Interval) -> Interval {
        let everywhere = self.everywhere(reg);
        let landmarks = self.landmarks.get(&reg).into_iter().flatten();
        let stops = landmarks.flat_map(|&mark| [mark - 1, mark, mark + 1]);
        let low = stops.clone().filter(|&stop| stop <= new.low).fold(everywhere.low, i128::max);
        let high = stops.filter(|&stop| stop >= new.high).fold(everywhere.high, i128::min);
        Interval {
            low: if new.low < old.low { low } else { old.low },
            high: if new.high > old.high { high } else { old.high },
            past_len: new
                .past_len
                .filter(|&(_, excess)| new.past_len == old.past_len || (-1..=0).contains(&excess)),
        }
    }
}
