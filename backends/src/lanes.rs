//! Finds the loops that do the same arithmetic on one `f64` of each of a few arrays after another, so that a target can
//! do several of them at once. Each gets a *kernel*: a function that does most of the rounds before the loop does the rest.
//!
//! A kernel is ordinary KIR, and right as it is. It is called only with a count that is a multiple of [`LANES`], and
//! only if no store would reach another access of the same few rounds. So a target may take each of its floats as so
//! many lanes, and each step of 1 as one of [`LANES`]. No result changes by a bit, since nothing is regrouped.
//!
//! ```text
//! func @kir.lanes(%count: i64, %from: i64, %to: i64, %factor: f64) {
//! round:
//!   %1 = load @heap[%from]
//!   %2 = fmul %factor, %1
//!   store @heap[%to], %2
//!   %count = add %count, -1            and then %from and %to each gain 1
//!   branch %count, round, done
//! ```

use std::borrow::Cow;

use kir::Program;
use kir::ir::*;
use kir::ops::BinaryOp::{self, *};
use rustc_hash::FxHashMap;

pub const LANES: i64 = 4;
/// How many of a kernel's rounds a target should write one after another. So short a loop is otherwise held up by its branch.
pub const UNROLLED: i64 = 4;
/// A shorter loop would not repay the call.
const MIN_ROUNDS: i64 = 3 * LANES;
const MAX_INSTS: usize = 40;
/// These keep a kernel's parameters, and all of its floats, in registers.
const MAX_STREAMS: usize = 5;
const MAX_FLOAT_PARAMS: usize = 8;
const MAX_FLOATS: usize = 15;

/// What a register that the loop writes holds in each round.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    /// One more than in the round before. It is the counter plus `offset`, if that is known.
    Steps { offset: Option<i64>, first: Operand },
    /// What this register of the kernel does.
    Float(Reg),
    /// Whether the counter plus 1 is less than `end`, or else at most that.
    GoesOn { end: Operand, is_strict: bool },
}

/// The elements that one index goes through.
struct Stream {
    array: ArrayId,
    first: Operand,
    is_stored: bool,
    /// In the kernel.
    index: Reg,
}

struct Loop {
    counter: Reg,
    /// Works out the first round's indices.
    lead: Vec<InstKind>,
    /// The number of the first register that `lead` adds to the function.
    first_new_reg: usize,
    streams: Vec<Stream>,
    /// Each float from outside, and its register in the kernel.
    inputs: Vec<(Operand, Reg)>,
    held: FxHashMap<Reg, Held>,
    kernel: Function,
    body: Vec<InstKind>,
}

/// Gives the program with its kernels, which come after all of its own functions.
pub fn with_kernels(program: &Program) -> Cow<'_, Program> {
    let mut found = Vec::new();
    for (id, function) in program.functions.iter_enumerated() {
        let is_loop =
            |&block: &BlockId| block != BlockId::ENTRY && Loop::of(program, function, block).is_some();
        found.extend(function.blocks.indices().filter(is_loop).map(|block| (id, block)));
    }
    if found.is_empty() {
        return Cow::Borrowed(program);
    }
    let (mut module, mut names) = (program.clone().into_module(), Uniquer::new('.'));
    let items =
        program.functions.iter().map(|item| &item.name).chain(program.externs.iter().map(|item| &item.name));
    let data =
        program.globals.iter().map(|item| &item.name).chain(program.arrays.iter().map(|item| &item.name));
    items.chain(data).for_each(|name| _ = names.claim(name));
    // A call moves the blocks that come after it.
    for (id, block) in found.into_iter().rev() {
        let (found, end, is_strict) =
            Loop::of(&module, &module.functions[id], block).expect("its block is unchanged");
        let (callee, name) = (module.functions.next_idx(), names.claim(&format!("{ADDED_PREFIX}lanes")));
        found.call_before(&mut module.functions[id], block, callee, (end, is_strict));
        module.functions.push(Function { name, ..found.into_kernel() });
    }
    Cow::Owned(Program::made_by("the search for lanes", module))
}

impl Loop {
    /// Also gives the end of the counter, and whether the loop stops short of it.
    fn of(module: &Module, function: &Function, id: BlockId) -> Option<(Self, Operand, bool)> {
        let block = &function.blocks[id];
        let Terminator::Branch { cond: Operand::Reg(cond), then, .. } = block.terminator else { return None };
        if then != id
            || block.insts.len() > MAX_INSTS
            || !block.insts.iter().any(|inst| inst.kind.is_proven())
        {
            return None;
        }
        let is_written = |reg: Reg| block.insts.iter().any(|inst| inst.kind.dsts().contains(&reg));
        // The counter is the one register that a round takes over from the last.
        let mut counter = None;
        for (place, inst) in block.insts.iter().enumerate().rev() {
            let is_old =
                |reg: Reg| block.insts[..place].iter().all(|earlier| !earlier.kind.dsts().contains(&reg));
            inst.kind.for_each_use(|reg| {
                counter = if is_written(reg) && is_old(reg) { Some(reg) } else { counter }
            });
        }
        let counter = counter.filter(|&reg| function.regs[reg].ty == Type::I64)?;
        let (lead, streams, inputs, mut held, body): (_, _, _, FxHashMap<_, _>, _) = Default::default();
        held.insert(counter, Held::Steps { offset: Some(0), first: counter.into() });
        let (kernel, first_new_reg) = (Function::new("", []), function.regs.len());
        let mut found = Self { counter, lead, first_new_reg, streams, inputs, held, kernel, body };
        for inst in &block.insts {
            let mut is_known = true;
            inst.kind.for_each_use(|reg| is_known &= !is_written(reg) || found.held.contains_key(&reg));
            is_known.then(|| found.take(module, function, &inst.kind))??;
        }
        let Held::GoesOn { end, is_strict } = *found.held.get(&cond)? else { return None };
        // Counters seldom start below zero, so such a loop is too short.
        let fits = end.as_int().is_none_or(|end| !(0..=MIN_ROUNDS).contains(&end))
            && matches!(found.held[&counter], Held::Steps { offset: Some(1), .. })
            && found.streams.len() <= MAX_STREAMS
            && found.inputs.len() <= MAX_FLOAT_PARAMS
            && found.kernel.regs.len() - found.streams.len() <= MAX_FLOATS;
        fits.then_some((found, end, is_strict))
    }

    /// Nothing, if the operand is the same in every round.
    fn held(&self, operand: Operand) -> Option<Held> {
        self.held.get(&operand.as_reg()?).copied()
    }

    /// Fails unless a kernel can do the instruction.
    fn take(&mut self, module: &Module, function: &Function, inst: &InstKind) -> Option<()> {
        let is_of_floats = |array: ArrayId| module.arrays[array].element == Element::F64;
        let (dst, held) = match *inst {
            InstKind::Mov { dst, src } => (dst, self.held(src)?),
            InstKind::Load { dst, array, index, is_proven: true } if is_of_floats(array) => {
                let (index, lanes) = (self.stream(array, index, false)?, self.kernel.add_reg(Type::F64, ""));
                self.body.push(InstKind::Load { dst: lanes, array, index, is_proven: true });
                (dst, Held::Float(lanes))
            }
            InstKind::Store { array, index, value, is_proven: true } if is_of_floats(array) => {
                let (index, value) = (self.stream(array, index, true)?, self.float(value));
                self.body.push(InstKind::Store { array, index, value, is_proven: true });
                return Some(());
            }
            InstKind::Binary { op: op @ (FAdd | FSub | FMul | FDiv), dst, lhs, rhs }
                if function.regs[dst].ty == Type::F64 =>
            {
                let (lhs, rhs, lanes) =
                    (self.float(lhs), self.float(rhs), self.kernel.add_reg(Type::F64, ""));
                self.body.push(InstKind::Binary { op, dst: lanes, lhs, rhs });
                (dst, Held::Float(lanes))
            }
            InstKind::Binary { op, dst, lhs, rhs } => (
                dst,
                match (op, self.held(lhs), self.held(rhs)) {
                    (Add, Some(Held::Steps { offset, first }), None) => {
                        let offset =
                            offset.zip(rhs.as_int()).and_then(|(offset, more)| offset.checked_add(more));
                        Held::Steps { offset, first: self.compute(Add, first, rhs) }
                    }
                    (Add, None, Some(Held::Steps { first, .. })) => {
                        Held::Steps { offset: None, first: self.compute(Add, first, lhs) }
                    }
                    (Lt | Le, Some(Held::Steps { offset: Some(1), .. }), None) => {
                        Held::GoesOn { end: rhs, is_strict: op == Lt }
                    }
                    _ => return None,
                },
            ),
            _ => return None,
        };
        self.held.insert(dst, held);
        Some(())
    }

    fn compute(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let dst = Reg::new(self.first_new_reg + self.lead.len());
        self.lead.push(InstKind::Binary { op, dst, lhs, rhs });
        dst.into()
    }

    fn stream(&mut self, array: ArrayId, index: Operand, is_stored: bool) -> Option<Operand> {
        let Held::Steps { first, .. } = self.held(index)? else { return None };
        if let Some(known) =
            self.streams.iter_mut().find(|known| (known.array, known.first) == (array, first))
        {
            known.is_stored |= is_stored;
            return Some(known.index.into());
        }
        let index = self.kernel.add_reg(Type::I64, "");
        self.streams.push(Stream { array, first, is_stored, index });
        Some(index.into())
    }

    fn float(&mut self, operand: Operand) -> Operand {
        let input = self.inputs.iter().find(|known| known.0 == operand);
        match (self.held(operand), input) {
            (Some(Held::Float(lanes)), _) | (_, Some(&(_, lanes))) => lanes.into(),
            _ => {
                let lanes = self.kernel.add_reg(Type::F64, "");
                self.inputs.push((operand, lanes));
                lanes.into()
            }
        }
    }

    /// The loop always keeps a round at least, which leaves its registers as they would have been.
    fn call_before(
        &self,
        function: &mut Function,
        id: BlockId,
        kernel: FuncId,
        (end, is_strict): (Operand, bool),
    ) {
        let (loc, int, counter) =
            (function.blocks[id].terminator_loc, Operand::int, Operand::Reg(self.counter));
        self.lead.iter().for_each(|_| _ = function.add_reg(Type::I64, ""));
        let mut compute = |insts: &mut Vec<InstKind>, op, lhs, rhs| {
            let dst = function.add_reg(Type::I64, "");
            insts.push(InstKind::Binary { op, dst, lhs, rhs });
            Operand::Reg(dst)
        };
        let mut steps = [Vec::new(), Vec::new(), self.lead.clone()].to_vec();
        let distance = compute(&mut steps[0], Sub, end, counter);
        compute(&mut steps[0], Lt, int(MIN_ROUNDS), distance);
        // The distance may have wrapped.
        compute(&mut steps[1], Lt, counter, end);
        for (place, one) in self.streams.iter().enumerate() {
            let may_meet = |other: &&Stream| other.array == one.array && (one.is_stored || other.is_stored);
            for other in self.streams[..place].iter().filter(may_meet) {
                let insts = steps.last_mut().expect("it has some");
                let gap = compute(insts, Sub, one.first, other.first);
                let shifted = compute(insts, Add, gap, int(LANES - 1));
                let (are_far, are_same) =
                    (compute(insts, ULt, int(2 * LANES - 2), shifted), compute(insts, Eq, gap, int(0)));
                compute(insts, Or, are_far, are_same);
                steps.push(Vec::new());
            }
        }
        let insts = steps.last_mut().expect("it has some");
        let spare = compute(insts, Sub, distance, int(is_strict.into()));
        let count = compute(insts, And, spare, int(-LANES));
        let firsts = self.streams.iter().map(|stream| stream.first);
        let args = [count].into_iter().chain(firsts).chain(self.inputs.iter().map(|input| input.0));
        insts.push(InstKind::call(Callee::Func(kernel), [], args));
        insts.push(InstKind::Binary { op: Add, dst: self.counter, lhs: counter, rhs: count });

        // The new blocks go just before the loop, where the targets expect what leads to it.
        let added = steps.len();
        for (from, block) in function.blocks.iter_mut_enumerated() {
            block.terminator.for_each_successor_mut(|next| {
                *next += if *next > id || *next == id && from == id { added } else { 0 }
            });
        }
        let blocks = steps.into_iter().enumerate().map(|(nth, insts)| {
            let (cond, then, otherwise) =
                (insts.last().and_then(InstKind::sole_dst), id + nth + 1, id + added);
            let test = cond.filter(|_| then != otherwise).map(|cond| Terminator::Branch {
                cond: cond.into(),
                then,
                otherwise,
            });
            let insts = insts.into_iter().map(|kind| Inst { kind, loc }).collect();
            Block {
                label: "lanes".into(),
                insts,
                terminator: test.unwrap_or(Terminator::Jump(then)),
                terminator_loc: loc,
            }
        });
        function.blocks.splice(id..id, blocks);
    }

    fn into_kernel(self) -> Function {
        let mut kernel = Function::new("", []);
        let count = kernel.add_param(Type::I64, "count");
        let mut regs: IndexVec<Reg, Option<Reg>> = self.kernel.regs.iter().map(|_| None).collect();
        for reg in
            self.streams.iter().map(|stream| stream.index).chain(self.inputs.iter().map(|input| input.1))
        {
            regs[reg] = Some(kernel.add_param(self.kernel.regs[reg].ty, ""));
        }
        let regs: IndexVec<Reg, _> =
            regs.into_iter().map(|reg| reg.unwrap_or_else(|| kernel.add_reg(Type::F64, ""))).collect();
        let step = |dst: Reg, by| InstKind::Binary { op: Add, dst, lhs: dst.into(), rhs: Operand::int(by) };
        let body = self.body.iter().map(|inst| inst.map(|reg| regs[reg].into(), |reg| regs[reg]));
        let steps = self.streams.iter().map(|stream| step(regs[stream.index], 1)).chain([step(count, -1)]);
        let [round, done] = ["round", "done"].map(|label| kernel.add_block(label));
        kernel.blocks[round].insts = body.chain(steps).map(|kind| Inst { kind, loc: Loc::NONE }).collect();
        kernel.blocks[round].terminator =
            Terminator::Branch { cond: count.into(), then: round, otherwise: done };
        kernel
    }
}
