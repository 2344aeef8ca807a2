//! Control flow: blocks, calls, where a computed jump may land, what is reachable and what is live.
//!
//! Recognising a call or a return is only ever a guess at what will be fast. The code in
//! [`super::lower`] checks each guess as it runs.

use index_vec::{IndexVec, define_index_type, index_vec};

use kir::builder::Loc;

use super::layout::{Instruction, Layout};
use super::machine::Register::{A, Bp, D, Sp};
use super::machine::{MEMORY_WORDS, Op, Register, Registers, Test, Value, WORD_MASK};

define_index_type! { pub struct Node = u32; }

/// A longer run of instructions becomes several blocks, so that functions can stay small.
const MAX_BLOCK_LEN: usize = 1000;
/// A computed jump in a hand-written program of up to this many instructions may land on any pc.
const SMALL_PROGRAM: usize = 5000;

/// How 8cc opens a function: it pushes BP, and points BP at it.
const PROLOGUE: [Op; 5] = [
    Op::Mov(D, Value::Register(Sp)),
    Op::Add(D, Value::Word(WORD_MASK)),
    Op::Store(Bp, Value::Register(D)),
    Op::Mov(Sp, Value::Register(D)),
    Op::Mov(Bp, Value::Register(Sp)),
];

/// What 8cc puts before the `jmp A` that returns: it pops BP, and then the return address.
pub const EPILOGUE: [Op; 6] = [
    Op::Mov(Sp, Value::Register(Bp)),
    Op::Load(A, Value::Register(Sp)),
    Op::Add(Sp, Value::Word(1)),
    Op::Mov(Bp, Value::Register(A)),
    Op::Load(A, Value::Register(Sp)),
    Op::Add(Sp, Value::Word(1)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Block(Node),
    Computed(Register),
    /// A pc that has no instructions.
    Nowhere(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exit,
    /// Goes on with the next block.
    Next,
    Jump(Target),
    /// Jumps if the test holds, and else goes on with the next block.
    Branch(Test, Target),
    /// A jump from a block that takes the address of the next one.
    Call(Target),
    /// `jmp A` after 8cc's epilogue.
    Return,
    /// Past the last instruction, ELVM goes back to where the last jump landed.
    Restart,
}

pub struct Block<'a> {
    /// The pc, if the block starts one.
    pub pc: Option<u32>,
    pub label: Option<&'a str>,
    /// Holds no jump and no exit.
    pub body: &'a [Instruction],
    pub end: End,
    pub end_loc: Loc,
    pub is_reachable: bool,
    /// Whether a computed jump may land here.
    pub is_landing: bool,
    pub live_in: Registers,
}

pub struct Flow<'a> {
    /// In the order of the text. The last stands for the place after the last instruction.
    pub blocks: IndexVec<Node, Block<'a>>,
    /// The block of each pc that has instructions.
    by_pc: Vec<Node>,
    /// Where pc 0 jumps to.
    pub start: Target,
    /// The registers that are live at any landing.
    pub live_at_landings: Registers,
}

impl Block<'_> {
    pub fn target(&self) -> Option<Target> {
        match self.end {
            End::Jump(target) | End::Branch(_, target) | End::Call(target) => Some(target),
            End::Return => Some(Target::Computed(A)),
            End::Exit | End::Next | End::Restart => None,
        }
    }

    pub fn has_prologue(&self) -> bool {
        self.body.iter().take(PROLOGUE.len()).map(|instruction| instruction.op).eq(PROLOGUE)
    }

    pub fn loc(&self) -> Loc {
        self.body.first().map_or(self.end_loc, |instruction| instruction.loc)
    }

    fn is_computed(&self) -> bool {
        self.end == End::Restart || matches!(self.target(), Some(Target::Computed(_)))
    }
}

impl<'a> Flow<'a> {
    pub fn new(layout: &'a Layout<'a>) -> Self {
        let (blocks, by_pc) = (IndexVec::new(), Vec::new());
        let mut flow =
            Flow { blocks, by_pc, start: Target::Nowhere(0), live_at_landings: Registers::default() };
        flow.cut_blocks(layout);
        flow.find_reachable(layout);
        flow.find_live_registers();
        flow
    }

    /// Whether the program may get past its last instruction.
    pub fn may_restart(&self) -> bool {
        self.blocks.last().is_some_and(|block| block.is_reachable)
    }

    /// The number by which control is passed to a block. For a landing it is the pc. For any other block it
    /// is above every word, so that no computed jump can get there without the registers that it needs.
    pub fn address(&self, node: Node) -> u32 {
        let block = &self.blocks[node];
        block.pc.filter(|_| block.is_landing).unwrap_or(MEMORY_WORDS + node.raw())
    }

    pub fn reachable(&self) -> impl DoubleEndedIterator<Item = (Node, &Block<'a>)> {
        self.blocks.iter_enumerated().filter(|(_, block)| block.is_reachable)
    }

    /// Where a block leads within its own function. A call leads to the place that it returns to.
    pub fn local_successors(&self, node: Node) -> impl Iterator<Item = Node> + use<> {
        let end = self.blocks[node].end;
        let next = matches!(end, End::Next | End::Branch(..) | End::Call(_)).then(|| node + 1);
        let target = match end {
            End::Jump(Target::Block(target)) | End::Branch(_, Target::Block(target)) => Some(target),
            _ => None,
        };
        next.into_iter().chain(target)
    }

    /// The blocks that can run straight after this one without a computed jump.
    fn direct_successors(&self, node: Node) -> impl Iterator<Item = Node> + use<> {
        let block = &self.blocks[node];
        let next = matches!(block.end, End::Next | End::Branch(..)).then(|| node + 1);
        let target = block.target().and_then(|target| match target {
            Target::Block(target) => Some(target),
            Target::Computed(_) | Target::Nowhere(_) => None,
        });
        next.into_iter().chain(target)
    }

    /// What the block is called in KIR.
    pub fn name(&self, node: Node) -> String {
        let block = &self.blocks[node];
        match (block.label, block.pc) {
            (Some(label), _) => label.into(),
            (None, Some(pc)) => format!("pc{pc}"),
            (None, None) => "rest".into(),
        }
    }

    fn cut_blocks(&mut self, layout: &'a Layout<'a>) {
        let ends = layout.runs.iter().skip(1).map(|run| run.start).chain([layout.code.len()]);
        for (pc, (run, end)) in layout.runs.iter().zip(ends).enumerate() {
            let code = &layout.code[run.start..end];
            let exit = code.iter().position(|instruction| instruction.op == Op::Exit);
            for (index, piece) in
                code[..exit.map_or(code.len(), |at| at + 1)].chunks(MAX_BLOCK_LEN).enumerate()
            {
                let node = self.add_block(piece, End::Next);
                if index == 0 {
                    self.by_pc.push(node);
                    self.blocks[node].pc = Some(pc as u32);
                    self.blocks[node].label = run.label;
                }
            }
        }
        for node in self.blocks.indices() {
            self.find_end(node);
        }
        self.add_block(&[], End::Restart);
        self.start = self.blocks[0].target().expect("pc 0 is a jump");
    }

    fn add_block(&mut self, body: &'a [Instruction], end: End) -> Node {
        self.blocks.push(Block {
            pc: None,
            label: None,
            body,
            end,
            end_loc: body.last().map_or(Loc::NONE, |instruction| instruction.loc),
            is_reachable: false,
            is_landing: false,
            live_in: Registers::default(),
        })
    }

    /// Moves a block's jump or exit from its body to its end.
    fn find_end(&mut self, node: Node) {
        let Some((last, body)) = self.blocks[node].body.split_last() else { return };
        self.blocks[node].end = match last.op {
            Op::Exit => End::Exit,
            Op::Jump(target, when) => {
                let next = self.blocks.get(node + 1).and_then(|block| block.pc);
                let mut takes_next = false;
                let constants = trace_constants(body, |pc| takes_next |= Some(pc) == next);
                let target = match target {
                    Value::Register(register) => constants[register as usize].unwrap_or(target),
                    constant => constant,
                };
                let target = match target {
                    Value::Register(register) => Target::Computed(register),
                    Value::Word(pc) | Value::Code(pc) => {
                        self.at_pc(pc).map_or(Target::Nowhere(pc), Target::Block)
                    }
                };
                let tail = body[body.len().saturating_sub(EPILOGUE.len())..].iter();
                match when {
                    Some(test) => End::Branch(test, target),
                    None if target == Target::Computed(A) && tail.map(|it| it.op).eq(EPILOGUE) => End::Return,
                    None if takes_next && target != Target::Block(node + 1) => End::Call(target),
                    None => End::Jump(target),
                }
            }
            _ => return,
        };
        self.blocks[node].body = body;
    }

    fn at_pc(&self, pc: u32) -> Option<Node> {
        self.by_pc.get(pc as usize).copied()
    }

    /// Follows the direct jumps from the start. Once a computed jump is reachable, so is every address
    /// that the data or a reachable block takes.
    fn find_reachable(&mut self, layout: &Layout) {
        let mut taken: Vec<u32> = layout.data.iter().filter_map(|&value| code_address(value)).collect();
        let mut pending: Vec<Node> = self.direct_successors(Node::new(0)).collect();
        let mut jumped_to = pending.clone();
        let (mut computes, mut returns, mut jumps_freely) = (false, false, false);
        let mut may_open_all = layout.code.len() <= SMALL_PROGRAM;
        loop {
            while let Some(node) = pending.pop() {
                let block = &mut self.blocks[node];
                if std::mem::replace(&mut block.is_reachable, true) {
                    continue;
                }
                trace_constants(block.body, |pc| taken.push(pc));
                match (block.end, block.target()) {
                    (End::Return, _) => returns = true,
                    (End::Call(_), Some(Target::Computed(_))) => computes = true,
                    (_, Some(Target::Computed(_))) => jumps_freely = true,
                    (_, Some(Target::Block(target))) => jumped_to.push(target),
                    (_, Some(Target::Nowhere(_)) | None) => {}
                }
                pending.extend(self.direct_successors(node));
            }
            if computes || returns || jumps_freely {
                pending.extend(taken.drain(..).filter_map(|pc| self.at_pc(pc)));
            }
            if self.may_restart() {
                pending.append(&mut jumped_to);
            }
            // Compiled C jumps only to labels, and more landings would keep more registers live.
            if pending.is_empty() && may_open_all && (jumps_freely || computes && !returns) {
                may_open_all = false;
                pending.extend(&self.by_pc);
            }
            if pending.is_empty() {
                break;
            }
            pending.iter().for_each(|&node| self.blocks[node].is_landing = true);
        }
        for node in self.blocks.indices() {
            if let End::Call(target) = self.blocks[node].end
                && !self.blocks[node + 1].is_landing
            {
                self.blocks[node].end = End::Jump(target);
            }
        }
    }

    fn find_live_registers(&mut self) {
        let mut predecessors: IndexVec<Node, Vec<Node>> = index_vec![Vec::new(); self.blocks.len()];
        let mut pending: Vec<Node> = self.reachable().map(|(node, _)| node).collect();
        for &node in &pending {
            self.direct_successors(node).for_each(|successor| predecessors[successor].push(node));
        }
        let computed: Vec<Node> =
            pending.iter().copied().filter(|&node| self.blocks[node].is_computed()).collect();
        while let Some(node) = pending.pop() {
            let live = self.live_before(node);
            let block = &mut self.blocks[node];
            if std::mem::replace(&mut block.live_in, live) == live {
                continue;
            }
            pending.extend(&predecessors[node]);
            if block.is_landing && self.live_at_landings | live != self.live_at_landings {
                self.live_at_landings = self.live_at_landings | live;
                pending.extend(&computed);
            }
        }
    }

    fn live_before(&self, node: Node) -> Registers {
        let block = &self.blocks[node];
        let mut live = if block.is_computed() { self.live_at_landings } else { Registers::default() };
        live =
            self.direct_successors(node).fold(live, |live, successor| live | self.blocks[successor].live_in);
        if let Some(Target::Computed(register)) = block.target() {
            live = live.with(register);
        }
        if let End::Branch(test, _) = block.end {
            live = test.rhs.register().into_iter().fold(live.with(test.lhs), Registers::with);
        }
        block.body.iter().rfold(live, |live, instruction| instruction.op.live_before(live))
    }
}

fn code_address(value: Value) -> Option<u32> {
    if let Value::Code(pc) = value { Some(pc) } else { None }
}

/// The registers that hold a constant after `body`. Tells `take` of each address of code that it puts
/// in a register: a label, or a label plus or minus a constant.
fn trace_constants(body: &[Instruction], mut take: impl FnMut(u32)) -> [Option<Value>; 6] {
    let mut constants = [None; 6];
    for &Instruction { op, .. } in body {
        let Some(written) = op.written() else { continue };
        let constant = |value: Value| value.register().map_or(Some(value), |from| constants[from as usize]);
        let fold = |rhs, apply: fn(u32, u32) -> u32| {
            let (lhs, rhs): (Value, Value) = (constants[written as usize]?, constant(rhs)?);
            let word = apply(lhs.word()?, rhs.word()?) & WORD_MASK;
            let is_code = code_address(lhs).is_some() != code_address(rhs).is_some();
            Some(if is_code { Value::Code(word) } else { Value::Word(word) })
        };
        let (operand, result) = match op {
            Op::Mov(_, value) => (None, constant(value)),
            Op::Add(_, value) => (Some(value), fold(value, u32::wrapping_add)),
            Op::Sub(_, value) => (Some(value), fold(value, u32::wrapping_sub)),
            _ => (None, None),
        };
        operand.into_iter().chain(result).filter_map(code_address).for_each(&mut take);
        constants[written as usize] = result;
    }
    constants
}
