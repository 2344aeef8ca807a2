//! The dependence graph of a run of instructions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::model::{Model, Timing};
use crate::x64::mir::{Arg, Inst, Op, Reg};

/// Something that instructions read and write.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Reg(Reg),
    /// A global, a word of the stack, or a whole array.
    Memory(Arg),
    /// Each guard writes this, and what may rely on a guard reads it.
    Safety,
}

impl Resource {
    fn of(arg: Arg) -> Option<Self> {
        match arg {
            Arg::Reg(reg) => Some(Self::Reg(reg)),
            Arg::Imm(_) | Arg::Const(_) => None,
            Arg::Element { array, .. } => Some(Self::Memory(Arg::Element { array, index: None, offset: 0 })),
            _ => Some(Self::Memory(arg)),
        }
    }
}

#[derive(Default)]
struct History {
    writer: Option<usize>,
    /// Since that write.
    readers: SmallVec<[usize; 4]>,
}

pub struct Node {
    pub timing: Timing,
    /// What has to come later, and by how many cycles.
    pub succs: SmallVec<[(usize, u32); 3]>,
    pub pred_count: u32,
    /// The cycles on the longest path from here to the end.
    pub priority: u32,
}

/// A node for each instruction. Every edge leads to a later one.
pub fn dependences(insts: &[Inst], model: &Model) -> Vec<Node> {
    let node = |inst| Node { timing: model.timing(inst), succs: SmallVec::new(), pred_count: 0, priority: 0 };
    let mut nodes: Vec<Node> = insts.iter().map(node).collect();
    let mut histories: FxHashMap<Resource, History> = FxHashMap::default();
    histories.reserve(2 * insts.len());
    for (index, inst) in insts.iter().enumerate() {
        let mut follow = |earlier: usize, needs_result: bool| {
            if earlier != index {
                let delay = if needs_result { nodes[earlier].timing.1 } else { 0 };
                nodes[earlier].succs.push((index, delay));
                nodes[index].pred_count += 1;
            }
        };
        let is_guarded = matches!(inst.op, Op::Div | Op::Rem)
            || inst.args.iter().chain(&inst.dst).any(|arg| matches!(arg, Arg::Element { .. }));
        let memory = inst.args.iter().filter(|arg| arg.is_memory()).filter_map(|&arg| Resource::of(arg));
        for read in inst.uses().map(Resource::Reg).chain(memory).chain(is_guarded.then_some(Resource::Safety))
        {
            let history = histories.entry(read).or_default();
            history.writer.into_iter().for_each(|writer| follow(writer, read != Resource::Safety));
            history.readers.push(index);
        }
        let is_guard = matches!(inst.op, Op::Guard(..));
        if let Some(written) = if is_guard { Some(Resource::Safety) } else { inst.dst.and_then(Resource::of) }
        {
            let History { writer, readers } = histories.entry(written).or_default();
            readers.drain(..).chain(writer.replace(index)).for_each(|earlier| follow(earlier, false));
        }
    }
    for index in (0..nodes.len()).rev() {
        let paths = nodes[index].succs.iter().map(|&(succ, delay)| delay + nodes[succ].priority);
        nodes[index].priority = paths.fold(nodes[index].timing.1, u32::max);
    }
    nodes
}
