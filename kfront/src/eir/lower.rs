//! Turns a routine into a KIR function, instruction by instruction.
//!
//! A sum goes to a temporary and is masked from there, so that the machine's registers only ever hold
//! words. That lets the range analysis prove every address in bounds.
//!
//! ```text
//! add B, -2          %1 = add %B, 16777214
//! load A, B          %B = and %1, 16777215
//!                    %A = load @memory[%B]
//! ```

use rustc_hash::FxHashMap;

use kir::ir::{BlockId, Function, InstKind, Operand, Reg, Terminator, Type};
use kir::ops::BinaryOp;

use super::assemble::Instruction;
use super::builder::{Builder, int};
use super::flow::{EPILOGUE, End, Flow, Node, Target};
use super::linkage::{Linkage, jump_to_nowhere};
use super::machine::{Op, Register, Registers, Relation, Test, Value, WORD_MASK};
use super::split::Routine;

pub fn lower(linkage: &mut Linkage, routine: &Routine) -> Function {
    let flow = linkage.flow;
    let suffix = if routine.entries[0] == routine.head { "" } else { ".resume" };
    let name = linkage.claim_name(&(label(flow, routine.head) + suffix));
    let mut code = Builder::new(&name, Some(Type::I64), flow.blocks[routine.head].loc());

    let address = match routine.entries[..] {
        [only] => int(flow.address(only)),
        _ => code.param("pc").into(),
    };
    let params = Register::ALL.map(|it| routine.params.contains(it).then(|| code.param(it.name())));
    let depth = if routine.nests { code.param("depth").into() } else { int(0) };
    let registers = Register::ALL.map(|it| params[it as usize].unwrap_or_else(|| code.variable(it.name())));
    let state = code.variable("state");
    let blocks =
        routine.blocks.iter().map(|&node| (node, code.function.add_block(label(flow, node)))).collect();

    let (unwind, epilogue, computed) = (None, None, None);
    let mut lowering = Lowering {
        linkage,
        flow,
        routine,
        code,
        registers,
        depth,
        state,
        blocks,
        unwind,
        epilogue,
        computed,
    };
    lowering.entry(address);
    routine.blocks.iter().for_each(|&node| lowering.block(node));
    lowering.code.function
}

fn label(flow: &Flow, node: Node) -> String {
    let block = &flow.blocks[node];
    match (block.label, block.pc) {
        (Some(label), _) => label.into(),
        (None, Some(pc)) => format!("pc{pc}"),
        (None, None) => "rest".into(),
    }
}

struct Lowering<'l, 'a> {
    linkage: &'l mut Linkage<'a>,
    flow: &'a Flow<'a>,
    routine: &'l Routine,
    code: Builder,
    registers: [Reg; 6],
    depth: Operand,
    /// What the last call returned.
    state: Reg,
    blocks: FxHashMap<Node, BlockId>,
    /// The block that returns `state`.
    unwind: Option<BlockId>,
    /// The block that all returns share, if they do.
    epilogue: Option<BlockId>,
    /// The block that all computed jumps share, and the register in which they give it their target.
    computed: Option<(BlockId, Reg)>,
}

impl Lowering<'_, '_> {
    fn reg(&self, register: Register) -> Reg {
        self.registers[register as usize]
    }

    fn operand(&self, value: Value) -> Operand {
        match value {
            Value::Register(register) => self.reg(register).into(),
            Value::Word(word) | Value::Code(word) => int(word),
        }
    }

    fn aside(&mut self, label: &str, fill: impl FnOnce(&mut Self)) -> BlockId {
        let block = self.code.function.add_block(label);
        let current = std::mem::replace(&mut self.code.block, block);
        fill(self);
        self.code.block = current;
        block
    }

    fn cases(&self, nodes: &[Node]) -> Vec<(i64, BlockId)> {
        nodes.iter().map(|node| (self.flow.address(*node).into(), self.blocks[node])).collect()
    }

    fn entry(&mut self, address: Operand) {
        if self.routine.nests {
            let too_deep = self.aside("too_deep", |this| this.leave(address, this.routine.params));
            let has_room = self.code.binary(BinaryOp::Lt, int(0), self.depth);
            self.code.require(has_room, too_deep);
        }
        let (first, others) = (self.blocks[&self.routine.entries[0]], self.cases(&self.routine.entries[1..]));
        if others.len() > 1 {
            // One comparison is all that an ordinary call should pay.
            let usual = int(self.flow.address(self.routine.entries[0]));
            let is_unusual = self.code.binary(BinaryOp::Ne, address, usual);
            self.code.require(is_unusual, first);
            self.code.switch(address, others[1..].to_vec(), others[0].1);
        } else {
            self.code.switch(address, others, first);
        }
    }

    fn block(&mut self, node: Node) {
        let block = &self.flow.blocks[node];
        self.code.block = self.blocks[&node];
        let epilogue_len = if block.end == End::Return { EPILOGUE.len() } else { 0 };
        let (body, epilogue) = block.body.split_at(block.body.len() - epilogue_len);
        self.instructions(body);
        self.code.loc = block.end_loc;
        match block.end {
            End::Exit => self.code.end(Terminator::Exit(int(0))),
            End::Next => self.go_to(node + 1),
            End::Jump(target) => self.jump(target),
            End::Branch(test, target) => self.branch(test, target, node + 1),
            End::Call(target) => self.call(target, node + 1),
            End::Return => self.finish(epilogue),
            End::Restart => {
                let address = self.code.load(self.linkage.last_landing.expect("the end is reachable"));
                self.jump_computed(address);
            }
        }
    }

    fn finish(&mut self, epilogue: &[Instruction]) {
        let loc = self.code.loc;
        let write = |this: &mut Self| {
            this.instructions(epilogue);
            this.code.loc = loc;
            let address = this.take_jump(Target::Computed(Register::A));
            this.leave(address, this.flow.live_at_landings);
        };
        // With several entries, little is known of the frame, and copies would only add to the code.
        if self.routine.entries.len() == 1 {
            return write(self);
        }
        let shared = self.epilogue.unwrap_or_else(|| self.aside("epilogue", write));
        self.epilogue = Some(shared);
        self.code.end(Terminator::Jump(shared));
    }

    fn instructions(&mut self, instructions: &[Instruction]) {
        for instruction in instructions {
            self.code.loc = instruction.loc;
            self.op(instruction.op);
        }
    }

    fn op(&mut self, op: Op) {
        let array = self.linkage.memory;
        let kind = match op {
            Op::Mov(dst, src) => InstKind::Mov { dst: self.reg(dst), src: self.operand(src) },
            Op::Add(dst, value) => self.wrapping(BinaryOp::Add, dst, value),
            Op::Sub(dst, value) => self.wrapping(BinaryOp::Sub, dst, value),
            Op::Load(dst, address) => {
                InstKind::Load { dst: self.reg(dst), array, index: self.operand(address) }
            }
            Op::Store(src, address) => {
                InstKind::Store { array, index: self.operand(address), value: self.reg(src).into() }
            }
            Op::Compare(test) => self.compare(test, self.reg(test.lhs)),
            Op::PutC(value) => InstKind::PutC { value: self.operand(value) },
            Op::GetC(dst) => {
                let read = self.code.compute(|dst| InstKind::GetC { dst });
                let cond = self.code.binary(BinaryOp::Lt, read, int(0));
                let byte = self.code.binary(BinaryOp::And, read, int(0xff));
                InstKind::Select { dst: self.reg(dst), cond, then: int(0), otherwise: byte }
            }
            Op::Dump => return,
            Op::Exit | Op::Jump(..) => unreachable!("these end a block"),
        };
        self.code.push(kind);
    }

    fn wrapping(&mut self, op: BinaryOp, register: Register, value: Value) -> InstKind {
        let dst = self.reg(register);
        let wide = self.code.binary(op, dst.into(), self.operand(value));
        InstKind::Binary { op: BinaryOp::And, dst, lhs: wide, rhs: int(WORD_MASK) }
    }

    fn compare(&self, test: Test, dst: Reg) -> InstKind {
        let (a, b) = (self.reg(test.lhs).into(), self.operand(test.rhs));
        let (op, lhs, rhs) = match test.relation {
            Relation::Eq => (BinaryOp::Eq, a, b),
            Relation::Ne => (BinaryOp::Ne, a, b),
            Relation::Lt => (BinaryOp::Lt, a, b),
            Relation::Gt => (BinaryOp::Lt, b, a),
            Relation::Le => (BinaryOp::Le, a, b),
            Relation::Ge => (BinaryOp::Le, b, a),
        };
        InstKind::Binary { op, dst, lhs, rhs }
    }

    /// The address of `target`, after noting it for a program that may need it again.
    fn take_jump(&mut self, target: Target) -> Operand {
        let value = match target {
            Target::Block(node) => int(self.flow.address(node)),
            Target::Computed(register) => self.reg(register).into(),
            Target::Nowhere(pc) => int(pc),
        };
        if let Some(global) = self.linkage.last_landing {
            self.code.push(InstKind::StoreGlobal { global, value });
        }
        value
    }

    fn jump(&mut self, target: Target) {
        let address = self.take_jump(target);
        match target {
            Target::Block(node) => self.go_to(node),
            Target::Computed(_) => self.jump_computed(address),
            Target::Nowhere(pc) => self.code.end(jump_to_nowhere(pc)),
        }
    }

    fn branch(&mut self, test: Test, target: Target, next: Node) {
        let cond = self.code.variable("");
        self.code.push(self.compare(test, cond));
        let direct = match target {
            Target::Block(node) if self.linkage.last_landing.is_none() => self.blocks.get(&node).copied(),
            _ => None,
        };
        let then = direct.unwrap_or_else(|| self.aside("taken", |this| this.jump(target)));
        let direct = self.blocks.get(&next).copied();
        let otherwise = direct.unwrap_or_else(|| self.aside("not_taken", |this| this.go_to(next)));
        self.code.end(Terminator::Branch { cond: cond.into(), then, otherwise });
    }

    /// Jumps to a block, or calls the routine that has it.
    fn go_to(&mut self, node: Node) {
        if let Some(&block) = self.blocks.get(&node) {
            return self.code.end(Terminator::Jump(block));
        }
        let state = self.call_directly(node);
        self.code.give(state);
    }

    fn jump_computed(&mut self, address: Operand) {
        let (block, target) = self.computed.unwrap_or_else(|| {
            let target = self.code.variable("target");
            let live = self.flow.live_at_landings;
            let elsewhere = self.aside("elsewhere", |this| this.leave(target.into(), live));
            let cases = self.cases(&self.routine.landings);
            (self.code.aside("computed", |code| code.switch(target.into(), cases, elsewhere)), target)
        });
        self.computed = Some((block, target));
        self.code.push(InstKind::Mov { dst: target, src: address });
        self.code.end(Terminator::Jump(block));
    }

    fn save(&mut self, address: Operand, live: Registers) -> Operand {
        self.linkage.save(&mut self.code, address, live, |register| self.registers[register as usize].into())
    }

    fn leave(&mut self, address: Operand, live: Registers) {
        let state = self.save(address, live);
        self.code.give(state);
    }

    fn call_directly(&mut self, entry: Node) -> Operand {
        self.linkage
            .call(&mut self.code, entry, self.depth, |register| self.registers[register as usize].into())
    }

    fn call(&mut self, target: Target, next: Node) {
        let address = self.take_jump(target);
        let state = match target {
            Target::Block(entry) => self.call_directly(entry),
            Target::Computed(_) => {
                let state = self.save(address, self.flow.live_at_landings);
                self.linkage.call_indirectly(&mut self.code, state, self.depth)
            }
            Target::Nowhere(pc) => return self.code.end(jump_to_nowhere(pc)),
        };
        self.code.push(InstKind::Mov { dst: self.state, src: state });

        let address = Linkage::address_in(&mut self.code, state);
        self.unwind_unless_equal(address, int(self.flow.address(next)));
        for register in self.flow.blocks[next].live_in.iter() {
            let value = self.linkage.restore(&mut self.code, state, register);
            match register {
                Register::Sp if self.routine.is_guarded => {
                    // The callee should have popped the return address, and nothing else.
                    self.op(Op::Add(register, Value::Word(1)));
                    self.unwind_unless_equal(value, self.reg(register).into());
                }
                Register::Bp if self.routine.is_guarded => {
                    self.unwind_unless_equal(value, self.reg(register).into())
                }
                _ => self.code.push(InstKind::Mov { dst: self.reg(register), src: value }),
            }
        }
        self.go_to(next);
    }

    fn unwind_unless_equal(&mut self, found: Operand, expected: Operand) {
        let state = self.state.into();
        let unwind = *self.unwind.get_or_insert_with(|| self.code.aside("unwind", |code| code.give(state)));
        let is_equal = self.code.binary(BinaryOp::Eq, found, expected);
        self.code.require(is_equal, unwind);
    }
}
