//! Keeps the frames of deep calls in an array, for a host whose own stack is small.
//!
//! A function that may lead to many nested calls becomes two. The first only pushes a frame with its arguments.
//! The second is a *step*: it takes its registers from the frame on top, runs up to its next such call or to its
//! `return`, and leaves. One loop takes steps until no frame is left, so the host's stack never holds more than one.
//!
//! ```text
//! %r = call @f(%x)      =>    call @f(%x)                # pushes a frame
//!                             %point = mov 1
//!                             jump pause                 # saves the registers, and leaves
//!                           resume:                      # a later step comes here by %point
//!                             %r = load @result
//! ```
//!
//! A frame is a word for each saved register, then its point, then the number of its step.

use index_vec::index_vec;

use super::job::{Carriers, Job};
use super::writer::{self, Old, Writer, int};
use crate::analysis::{CallGraph, Cfg, Liveness};
use crate::eval::Trap;
use crate::ir::*;
use crate::ops::BinaryOp;

/// Calls that are sure to nest no deeper than this stay as they are.
const MAX_ORDINARY_DEPTH: usize = 32;

/// Either limit leaves room for the million ordinary calls that the native targets promise.
const MAX_FRAMES: i64 = 2_000_000;
const MAX_BYTES: u64 = 512 << 20;

const WORD: u32 = 8;

/// Whether each function can start calls that nest deeper than a small stack is sure to hold.
pub fn deep_functions(module: &Module) -> IndexVec<FuncId, bool> {
    let graph = CallGraph::of(module);
    let mut depths: IndexVec<FuncId, usize> = index_vec![0; module.functions.len()];
    for &id in graph.components.bottom_up().flatten() {
        let below = |callee| match callee {
            Callee::Func(callee) => depths[callee],
            Callee::Indirect => usize::MAX,
            Callee::Extern(_) | Callee::Host(_) => 0,
        };
        let deepest = module.functions[id].callees().map(below).max().unwrap_or(0);
        depths[id] = if graph.is_recursive(id) { usize::MAX } else { deepest.saturating_add(1) };
    }
    depths.iter().map(|&depth| depth > MAX_ORDINARY_DEPTH).collect()
}

/// Tail calls and references are gone by now, so every call names its callee.
pub(super) fn move_to_array(job: &mut Job) -> bool {
    if !std::mem::take(&mut job.keeps_frames) {
        return false;
    }
    let is_deep = deep_functions(&job.module);
    let deep: Vec<_> = is_deep.indices().filter(|&id| is_deep[id]).collect();
    if deep.is_empty() {
        return false;
    }
    let mut frames = Frames::new(job, is_deep);
    let mut steps = Vec::new();
    let mut ways_in = Vec::new();
    for id in deep {
        let function = &job.module.functions[id];
        if function.export.is_some() || job.module.entry == Some(id) {
            ways_in.push((id, function.signature()));
        }
        steps.push(frames.divide(job, id, steps.len()));
    }
    let run =
        writer::function(&[Type::I64], &[], |writer, floor| frames.take_steps(writer, floor[0], &steps));
    let run = job.add_function("take_steps", run);
    for (id, Signature { params, results }) in ways_in {
        let outer = writer::function(&params, &results, |writer, params| {
            let (floor, results) = (writer.load_global(Type::I64, frames.top), writer.result_regs());
            writer.push(InstKind::call(Callee::Func(id), [], params.iter().map(|&param| param.into())));
            writer.push(InstKind::call(Callee::Func(run), [], [floor]));
            frames.results.load(job, writer, &results);
            writer.ret(results);
        });
        job.add_way_in(id, outer);
    }
    true
}

struct Frames {
    is_deep: IndexVec<FuncId, bool>,
    bytes: ArrayId,
    /// Where the last frame ends.
    top: GlobalId,
    count: GlobalId,
    results: Carriers,
}

impl Frames {
    fn new(job: &mut Job, is_deep: IndexVec<FuncId, bool>) -> Self {
        let bytes = job.add_table("frames", Element::U8, Vec::new());
        job.module.arrays[bytes].max_len = MAX_BYTES;
        let [top, count] = ["top", "frame_count"].map(|name| job.add_global(name, Const::i64(0)));
        Self { is_deep, bytes, top, count, results: Carriers::new("result") }
    }

    /// Leaves the function that pushes a frame in the place of `id`, and gives its step.
    fn divide(&mut self, job: &mut Job, id: FuncId, step_number: usize) -> FuncId {
        let old = job.module.functions[id].clone();
        let mut step = Function { param_count: 0, results: Types::default(), export: None, ..old };
        let point = step.add_reg(Type::I64, "point");
        let [pause, leave] = self.cut_at_calls(job, &mut step, point);
        let mut saved: Vec<_> = Liveness::of(&step, &Cfg::of(&step)).live_at_start().collect();
        saved.retain(|&reg| reg != point);
        saved.push(point);
        let size = int(i64::from(WORD) * (saved.len() as i64 + 1));

        let base = step.add_reg(Type::I64, "frame");
        let words = || saved.iter().copied().zip((0..).step_by(WORD as usize));
        let view = |reg: Reg| Element::of(step.regs[reg].ty);
        let loads = words().map(|(dst, offset)| self.load(view(dst), dst, base, offset));
        let stores = words().map(|(reg, offset)| self.store(view(reg), base, offset, reg.into()));
        let start = [
            InstKind::LoadGlobal { dst: base, global: self.top },
            InstKind::Binary { op: BinaryOp::Sub, dst: base, lhs: base.into(), rhs: size },
        ];
        let (start, stores) = (start.into_iter().chain(loads).collect(), stores.collect());
        let count = step.add_reg(Type::I64, "");
        let pop = vec![
            InstKind::StoreGlobal { global: self.top, value: base.into() },
            InstKind::LoadGlobal { dst: count, global: self.count },
            InstKind::Binary { op: BinaryOp::Sub, dst: count, lhs: count.into(), rhs: int(1) },
            InstKind::StoreGlobal { global: self.count, value: count.into() },
        ];
        for (block, kinds) in [(BlockId::ENTRY, start), (pause, stores), (leave, pop)] {
            step.blocks[block].insts = kinds.into_iter().map(|kind| Inst { kind, loc: step.loc }).collect();
        }

        let old = &mut job.module.functions[id];
        let pusher = writer::function(&old.signature().params, &[], |writer, params| {
            let base = self.make_room(writer, size);
            for (reg, offset) in words() {
                let ty = step.regs[reg].ty;
                let value = params.get(reg.index()).map_or(ty.zero().into(), |&param| param.into());
                writer.push(self.store(Element::of(ty), base, offset, value));
            }
            writer.push(self.store(Element::I64, base, WORD * saved.len() as u32, int(step_number as i64)));
        });
        *old = Function { name: old.name.clone(), export: old.export.take(), loc: old.loc, ..pusher };
        job.add_function(&format!("step.{}", step.name), step)
    }

    /// Gives the step a first block that goes on where `point` says, and the empty blocks through which it
    /// leaves: the one before a call, and the one for good.
    fn cut_at_calls(&mut self, job: &mut Job, step: &mut Function, point: Reg) -> [BlockId; 2] {
        let mut points = 1..;
        writer::rewrite(step, |writer, old| match old {
            Old::Inst(InstKind::Call(mut call))
                if call.callee.as_func().is_some_and(|id| self.is_deep[id]) =>
            {
                let (dsts, resume) = (std::mem::take(&mut call.dsts), writer.label("resume"));
                writer.push(InstKind::Call(call));
                writer.push(InstKind::Mov { dst: point, src: int(points.next().unwrap_or_default()) });
                writer.enter(resume);
                self.results.load(job, writer, &dsts);
            }
            Old::End(Terminator::Return(values)) => self.results.store(job, writer, &values),
            old => writer.keep(old),
        });
        writer::prepend(step, []);
        let old_blocks = step.blocks.indices();
        let [pause, leave] = ["pause", "leave"].map(|label| step.add_block(label));
        let mut cases = Vec::new();
        for id in old_blocks {
            let block = &mut step.blocks[id];
            if block.insts.last().is_some_and(|inst| inst.kind.sole_dst() == Some(point)) {
                // Blocks are numbered in the order in which they were written.
                cases.push((cases.len() as i64 + 1, id + 1));
                block.terminator = Terminator::Jump(pause);
            } else if matches!(block.terminator, Terminator::Return(_)) {
                block.terminator = Terminator::Jump(leave);
            }
        }
        step.blocks[BlockId::ENTRY].terminator =
            Terminator::Switch(Switch { value: point.into(), cases, default: BlockId::ENTRY + 1 });
        [pause, leave]
    }

    /// Adds a frame of `size` bytes, and gives where it starts.
    fn make_room(&self, writer: &mut Writer, size: Operand) -> Reg {
        let (overflow, ready) = (writer.trap(Trap::StackOverflow), writer.label("ready"));
        let [base, count] = [self.top, self.count].map(|global| {
            let dst = writer.reg(Type::I64);
            writer.push(InstKind::LoadGlobal { dst, global });
            dst
        });
        writer.update(count, BinaryOp::Add, int(1));
        let is_allowed = writer.binary(BinaryOp::Lt, count.into(), int(MAX_FRAMES));
        writer.go_on_if(is_allowed, overflow);
        let top = writer.binary(BinaryOp::Add, base.into(), size);
        let length = writer.value(Type::I64, |dst| InstKind::Len { dst, array: self.bytes });
        let is_full = writer.binary(BinaryOp::Lt, length, top);
        writer.go_on_if(is_full, ready);
        let old_length =
            writer.value(Type::I64, |dst| InstKind::Grow { dst, array: self.bytes, count: size });
        let has_failed = writer.binary(BinaryOp::Lt, old_length, int(0));
        writer.branch(has_failed, overflow, ready);
        writer.enter(ready);
        writer.store_global(self.top, top);
        writer.store_global(self.count, count.into());
        base
    }

    /// Takes the step of the frame on top, until the frames end at `floor`.
    fn take_steps(&self, writer: &mut Writer, floor: Reg, steps: &[FuncId]) {
        let [again, done] = ["again", "done"].map(|name| writer.label(name));
        let cases: Vec<_> = (0..steps.len() as i64).map(|number| (number, writer.label("step"))).collect();
        let place = writer.reg(Type::I64);
        writer.fall_into(again);
        writer.push(InstKind::LoadGlobal { dst: place, global: self.top });
        let has_frame = writer.binary(BinaryOp::Lt, floor.into(), place.into());
        writer.go_on_if(has_frame, done);
        writer.update(place, BinaryOp::Sub, int(WORD.into()));
        let value = writer.value(Type::I64, |dst| self.load(Element::I64, dst, place, 0));
        writer.end(Terminator::Switch(Switch { value, cases: cases[1..].to_vec(), default: cases[0].1 }));
        for (&step, &(_, block)) in steps.iter().zip(&cases) {
            writer.enter(block);
            writer.push(InstKind::call(Callee::Func(step), [], []));
            writer.jump(again);
        }
        writer.enter(done);
    }

    fn load(&self, view: Element, dst: Reg, base: Reg, offset: u32) -> InstKind {
        InstKind::LoadBytes { view, dst, array: self.bytes, index: base.into(), offset }
    }

    fn store(&self, view: Element, base: Reg, offset: u32, value: Operand) -> InstKind {
        InstKind::StoreBytes(Box::new(StoreBytes {
            view,
            array: self.bytes,
            index: base.into(),
            offset,
            value,
        }))
    }
}
