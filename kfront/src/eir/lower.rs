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

use kir::builder::{self, Binary, Body, Label, Value as Operand};
use rustc_hash::FxHashMap;

use super::code::{Idioms, int};
use super::convention::{Convention, jump_to_nowhere};
use super::flow::{EPILOGUE, End, Flow, Node, Target};
use super::layout::Instruction;
use super::machine::{Op, Register, Registers, Relation, Test, Value, WORD_MASK};
use super::split::Routine;

pub fn lower(convention: &mut Convention, routine: &Routine, code: &mut Body) {
    let flow = convention.flow;
    code.at(flow.blocks[routine.head].loc());
    // They come in the order in which the convention declares them.
    let mut indices = 0..;
    let mut param = || code.param(indices.next().expect("the range has no end"));
    let address = match routine.entries[..] {
        [only] => int(flow.address(only)),
        _ => param().into(),
    };
    let params = Register::ALL.map(|it| routine.params.contains(it).then(&mut param));
    let depth = if routine.nests { param().into() } else { int(0) };
    let registers = Register::ALL.map(|it| params[it as usize].unwrap_or_else(|| code.variable(it.name())));
    let state = code.variable("state");
    let blocks = routine.blocks.iter().map(|&node| (node, code.label(&flow.name(node)))).collect();

    let (unwind, epilogue, computed) = (None, None, None);
    let mut lowering = Lowering {
        convention,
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
}

struct Lowering<'l, 'a, 'b> {
    convention: &'l mut Convention<'a>,
    flow: &'a Flow<'a>,
    routine: &'l Routine,
    code: &'l mut Body<'b>,
    registers: [builder::Register; 6],
    depth: Operand,
    /// What the last call returned.
    state: builder::Register,
    blocks: FxHashMap<Node, Label>,
    /// The block that returns `state`.
    unwind: Option<Label>,
    /// The block that all returns share, if they do.
    epilogue: Option<Label>,
    /// The block that all computed jumps share, and the register in which they give it their target.
    computed: Option<(Label, builder::Register)>,
}

impl<'b> Lowering<'_, '_, 'b> {
    fn reg(&self, register: Register) -> builder::Register {
        self.registers[register as usize]
    }

    fn operand(&self, value: Value) -> Operand {
        match value {
            Value::Register(register) => self.reg(register).into(),
            Value::Word(word) | Value::Code(word) => int(word),
        }
    }

    fn aside(&mut self, label: &str, fill: impl FnOnce(&mut Self)) -> Label {
        let (current, block) = (self.code.current(), self.code.label(label));
        self.code.enter(block);
        fill(self);
        self.code.enter(current);
        block
    }

    fn cases(&self, nodes: &[Node]) -> Vec<(i64, Label)> {
        nodes.iter().map(|node| (self.flow.address(*node).into(), self.blocks[node])).collect()
    }

    fn entry(&mut self, address: Operand) {
        if self.routine.nests {
            let too_deep = self.aside("too_deep", |this| this.leave(address, this.routine.params));
            let has_room = self.code.op(Binary::Lt, int(0), self.depth);
            self.code.require(has_room, too_deep);
        }
        let (first, others) = (self.blocks[&self.routine.entries[0]], self.cases(&self.routine.entries[1..]));
        if others.len() > 1 {
            // One comparison is all that an ordinary call should pay.
            let usual = int(self.flow.address(self.routine.entries[0]));
            let is_unusual = self.code.op(Binary::Ne, address, usual);
            self.code.require(is_unusual, first);
            self.code.choose(address, &others[1..], others[0].1);
        } else {
            self.code.choose(address, &others, first);
        }
    }

    fn block(&mut self, node: Node) {
        let block = &self.flow.blocks[node];
        self.code.enter(self.blocks[&node]);
        let epilogue_len = if block.end == End::Return { EPILOGUE.len() } else { 0 };
        let (body, epilogue) = block.body.split_at(block.body.len() - epilogue_len);
        self.instructions(body);
        self.code.at(block.end_loc);
        match block.end {
            End::Exit => self.code.exit(0),
            End::Next => self.go_to(node + 1),
            End::Jump(target) => self.jump(target),
            End::Branch(test, target) => self.branch(test, target, node + 1),
            End::Call(target) => self.call(target, node + 1),
            End::Return => self.finish(epilogue),
            End::Restart => {
                let address =
                    self.code.load_global(self.convention.last_landing.expect("the end is reachable"));
                self.jump_computed(address.into());
            }
        }
    }

    fn finish(&mut self, epilogue: &[Instruction]) {
        let loc = self.code.loc();
        let write = |this: &mut Self| {
            this.instructions(epilogue);
            this.code.at(loc);
            let address = this.take_jump(Target::Computed(Register::A));
            this.leave(address, this.flow.live_at_landings);
        };
        // With several entries, little is known of the frame, and copies would only add to the code.
        if self.routine.entries.len() == 1 {
            return write(self);
        }
        let shared = self.epilogue.unwrap_or_else(|| self.aside("epilogue", write));
        self.epilogue = Some(shared);
        self.code.jump(shared);
    }

    fn instructions(&mut self, instructions: &[Instruction]) {
        for instruction in instructions {
            self.code.at(instruction.loc);
            self.op(instruction.op);
        }
    }

    fn op(&mut self, op: Op) {
        let memory = self.convention.memory;
        match op {
            Op::Mov(dst, src) => self.code.mov(self.reg(dst), self.operand(src)),
            Op::Add(dst, value) => self.wrapping(Binary::Add, dst, value),
            Op::Sub(dst, value) => self.wrapping(Binary::Sub, dst, value),
            Op::Load(dst, address) => {
                let address = self.operand(address);
                self.assign(dst).load(memory, address);
            }
            Op::Store(src, address) => self.code.store(memory, self.operand(address), self.reg(src)),
            Op::Compare(test) => {
                self.assign(test.lhs);
                self.compare(test);
            }
            Op::PutC(value) => self.code.putc(self.operand(value)),
            Op::GetC(dst) => {
                let read = self.code.getc();
                let is_end = self.code.binary(Binary::Lt, read, 0);
                let byte = self.code.binary(Binary::And, read, 0xff);
                self.assign(dst).select(is_end, 0, byte);
            }
            Op::Dump => {}
            Op::Exit | Op::Jump(..) => unreachable!("these end a block"),
        }
    }

    fn assign(&mut self, register: Register) -> &mut Body<'b> {
        self.code.assign(self.reg(register))
    }

    fn wrapping(&mut self, op: Binary, register: Register, value: Value) {
        let wide = self.code.binary(op, self.reg(register), self.operand(value));
        self.assign(register).binary(Binary::And, wide, int(WORD_MASK));
    }

    fn compare(&mut self, test: Test) -> Operand {
        let (a, b) = (self.reg(test.lhs).into(), self.operand(test.rhs));
        let (op, lhs, rhs) = match test.relation {
            Relation::Eq => (Binary::Eq, a, b),
            Relation::Ne => (Binary::Ne, a, b),
            Relation::Lt => (Binary::Lt, a, b),
            Relation::Gt => (Binary::Lt, b, a),
            Relation::Le => (Binary::Le, a, b),
            Relation::Ge => (Binary::Le, b, a),
        };
        self.code.op(op, lhs, rhs)
    }

    /// The address of `target`, after noting it for a program that may need it again.
    fn take_jump(&mut self, target: Target) -> Operand {
        let value = match target {
            Target::Block(node) => int(self.flow.address(node)),
            Target::Computed(register) => self.reg(register).into(),
            Target::Nowhere(pc) => int(pc),
        };
        if let Some(global) = self.convention.last_landing {
            self.code.store_global(global, value);
        }
        value
    }

    fn jump(&mut self, target: Target) {
        let address = self.take_jump(target);
        match target {
            Target::Block(node) => self.go_to(node),
            Target::Computed(_) => self.jump_computed(address),
            Target::Nowhere(pc) => jump_to_nowhere(self.code, pc),
        }
    }

    fn branch(&mut self, test: Test, target: Target, next: Node) {
        let cond = self.compare(test);
        let direct = match target {
            Target::Block(node) if self.convention.last_landing.is_none() => self.blocks.get(&node).copied(),
            _ => None,
        };
        let then = direct.unwrap_or_else(|| self.aside("taken", |this| this.jump(target)));
        let direct = self.blocks.get(&next).copied();
        let otherwise = direct.unwrap_or_else(|| self.aside("not_taken", |this| this.go_to(next)));
        self.code.branch(cond, then, otherwise);
    }

    /// Jumps to a block, or calls the routine that has it.
    fn go_to(&mut self, node: Node) {
        if let Some(&block) = self.blocks.get(&node) {
            return self.code.jump(block);
        }
        let state = self.call_directly(node);
        self.code.ret(&[state]);
    }

    fn jump_computed(&mut self, address: Operand) {
        let (block, target) = self.computed.unwrap_or_else(|| {
            let target = self.code.variable("target");
            let live = self.flow.live_at_landings;
            let elsewhere = self.aside("elsewhere", |this| this.leave(target.into(), live));
            let cases = self.cases(&self.routine.landings);
            (self.code.aside("computed", |code| code.choose(target.into(), &cases, elsewhere)), target)
        });
        self.computed = Some((block, target));
        self.code.mov(target, address);
        self.code.jump(block);
    }

    fn save(&mut self, address: Operand, live: Registers) -> Operand {
        self.convention.save(self.code, address, live, |register| self.registers[register as usize].into())
    }

    fn leave(&mut self, address: Operand, live: Registers) {
        let state = self.save(address, live);
        self.code.ret(&[state]);
    }

    fn call_directly(&mut self, entry: Node) -> Operand {
        self.convention
            .call(self.code, entry, self.depth, |register| self.registers[register as usize].into())
    }

    fn call(&mut self, target: Target, next: Node) {
        let address = self.take_jump(target);
        let state = match target {
            Target::Block(entry) => self.call_directly(entry),
            Target::Computed(_) => {
                let state = self.save(address, self.flow.live_at_landings);
                self.convention.call_indirectly(self.code, state, self.depth)
            }
            Target::Nowhere(pc) => return jump_to_nowhere(self.code, pc),
        };
        self.code.mov(self.state, state);

        let address = Convention::address_in(self.code, state);
        self.unwind_unless_equal(address, int(self.flow.address(next)));
        for register in self.flow.blocks[next].live_in.iter() {
            let value = self.convention.restore(self.code, state, register);
            match register {
                Register::Sp if self.routine.is_guarded => {
                    // The callee should have popped the return address, and nothing else.
                    self.op(Op::Add(register, Value::Word(1)));
                    self.unwind_unless_equal(value, self.reg(register).into());
                }
                Register::Bp if self.routine.is_guarded => {
                    self.unwind_unless_equal(value, self.reg(register).into())
                }
                _ => self.code.mov(self.reg(register), value),
            }
        }
        self.go_to(next);
    }

    fn unwind_unless_equal(&mut self, found: Operand, expected: Operand) {
        let state = self.state.into();
        let unwind = *self.unwind.get_or_insert_with(|| self.code.aside("unwind", |code| code.ret(&[state])));
        let is_equal = self.code.op(Binary::Eq, found, expected);
        self.code.require(is_equal, unwind);
    }
}
