//! Blocks, branches and calls.

use kir::builder::{Label, Register, Type, Value};
use rustc_hash::FxHashMap;
use wasmparser::{BlockType, BrTable, Operator};

use super::state::{Frame, Translator};
use crate::wasm::fault::Fault;
use crate::wasm::types::{Signature, type_of};

impl Translator<'_, '_> {
    pub fn open_function(&mut self, signature: &Signature) {
        let carried = self.temporaries(&signature.results);
        self.frames.push(Frame { height: 0, is_loop: false, target: None, carried, otherwise: None });
    }

    /// Whether nothing reaches the instruction. The `else` or `end` that closes such code is still wanted.
    pub fn is_dead(&mut self, operator: &Operator) -> bool {
        match (&mut self.dead_depth, operator) {
            (None, _) | (Some(0), Operator::Else | Operator::End) => return false,
            (Some(depth), Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. }) => {
                *depth += 1
            }
            (Some(depth), Operator::End) => *depth -= 1,
            (Some(_), _) => {}
        }
        true
    }

    pub fn control(&mut self, operator: &Operator) -> Result<(), Fault> {
        match *operator {
            Operator::Nop => {}
            Operator::Block { blockty } => _ = self.open(blockty, false),
            Operator::Loop { blockty } => self.open_loop(blockty),
            Operator::If { blockty } => self.open_if(blockty),
            Operator::Else => self.start_second_arm(),
            Operator::End => self.close(),
            Operator::BrIf { relative_depth } => {
                let [condition] = self.pop();
                let (target, next) = (self.carry_to(relative_depth), self.body.label("next"));
                self.body.branch(condition, target, next);
                self.body.enter_last(next);
            }
            Operator::Call { function_index } => self.call(function_index),
            Operator::CallIndirect { type_index, table_index } => {
                let (reference, args) = self.indirect(type_index, table_index);
                let results = self.temporaries(&self.items.signatures[type_index as usize].results);
                self.body.call_indirect(&results, reference, &args);
                self.stack.extend(results.into_iter().map(Value::from));
            }
            _ => {
                self.leave(operator)?;
                self.dead_depth = Some(0);
            }
        }
        Ok(())
    }

    /// The instructions that nothing follows.
    fn leave(&mut self, operator: &Operator) -> Result<(), Fault> {
        match *operator {
            Operator::Unreachable => self.body.trap("unreachable"),
            Operator::Br { relative_depth } => self.branch(relative_depth),
            Operator::BrTable { ref targets } => self.branch_by_table(targets)?,
            Operator::Return => self.return_top(),
            Operator::ReturnCall { function_index } => {
                let callee = &self.items.functions[function_index as usize];
                let args = self.arguments(&callee.signature);
                self.body.tailcall(callee.function, &args);
            }
            Operator::ReturnCallIndirect { type_index, table_index } => {
                let (reference, args) = self.indirect(type_index, table_index);
                self.body.tailcall_indirect(reference, &args);
            }
            _ => unreachable!("the validator refuses {operator:?}"),
        }
        Ok(())
    }

    /// Gives the parameters.
    fn open(&mut self, ty: BlockType, is_loop: bool) -> Vec<Value> {
        let (params, results): (&[Type], &[Type]) = match ty {
            BlockType::Empty => (&[], &[]),
            BlockType::Type(ty) => (&[], &[type_of(ty)]),
            BlockType::FuncType(index) => {
                let signature = &self.items.signatures[index as usize];
                (&signature.params, &signature.results)
            }
        };
        self.settle();
        let (height, carried) =
            (self.stack.len() - params.len(), self.temporaries(if is_loop { params } else { results }));
        self.frames.push(Frame { height, is_loop, target: None, carried, otherwise: None });
        self.top(params.len())
    }

    fn innermost(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the function itself is a frame")
    }

    fn open_loop(&mut self, ty: BlockType) {
        self.open(ty, true);
        let start = self.carry_to(0);
        self.body.jump(start);
        self.body.enter_last(start);
        // A branch back writes the registers one after the other, so none of its values may be in them.
        let (height, carried) = (self.innermost().height, self.innermost().carried.clone());
        for (index, register) in (height..).zip(carried) {
            self.stack[index] = self.copy_of(register.into());
        }
    }

    fn open_if(&mut self, ty: BlockType) {
        let [condition] = self.pop();
        let params = self.open(ty, false);
        let [then, otherwise] = ["then", "else"].map(|name| self.body.label(name));
        self.body.branch(condition, then, otherwise);
        self.body.enter_last(then);
        self.innermost().otherwise = Some((otherwise, params));
    }

    fn jump_out_unless_dead(&mut self) {
        if self.dead_depth.take().is_none() {
            let end = self.carry_to(0);
            self.body.jump(end);
        }
    }

    fn start_second_arm(&mut self) {
        let Some((arm, params)) = self.innermost().otherwise.take() else { return };
        self.jump_out_unless_dead();
        self.body.enter_last(arm);
        let height = self.innermost().height;
        self.truncate(height);
        self.stack.extend(params);
    }

    fn close(&mut self) {
        self.start_second_arm();
        let frame = self.innermost();
        if let (Some(end), false, height) = (frame.target, frame.is_loop, frame.height) {
            self.jump_out_unless_dead();
            self.body.enter_last(end);
            self.truncate(height);
            let results = self.innermost().carried.clone();
            self.stack.extend(results.into_iter().map(Value::from));
        }
        if self.frames.len() == 1 && self.dead_depth.is_none() {
            self.return_top();
        }
        self.frames.pop();
    }

    /// Leaves the values on top of the stack where the frame wants them, and gives its label. That may come before
    /// a branch that is not taken, since any other way there writes the same registers.
    fn carry_to(&mut self, depth: u32) -> Label {
        let index = self.frames.len() - 1 - depth as usize;
        let values = self.top(self.frames[index].carried.len());
        let frame = &mut self.frames[index];
        frame.carried.iter().zip(values).for_each(|(&register, value)| self.body.mov(register, value));
        *frame.target.get_or_insert_with(|| self.body.label(if frame.is_loop { "loop" } else { "end" }))
    }

    fn branch(&mut self, depth: u32) {
        let target = self.carry_to(depth);
        self.body.jump(target);
    }

    fn branch_by_table(&mut self, table: &BrTable) -> Result<(), Fault> {
        let ([index], mut labels) = (self.pop(), FxHashMap::default());
        let mut label = |depth: u32| *labels.entry(depth).or_insert_with(|| self.carry_to(depth));
        let (default, mut cases) = (label(table.default()), Vec::new());
        for (key, depth) in (0..).zip(table.targets()) {
            cases.extend(Some((key, label(depth?))).filter(|&(_, target)| target != default));
        }
        self.body.switch(index, default, &cases);
        Ok(())
    }

    /// In KIR a call that `return` follows need not use stack, and here endless recursion must trap.
    fn return_top(&mut self) {
        if self.calling_block == Some(self.body.current()) {
            let done = self.body.label("done");
            self.body.jump(done);
            self.body.enter_last(done);
        }
        let results = self.top(self.frames[0].carried.len());
        self.body.ret(&results);
    }

    fn arguments(&mut self, signature: &Signature) -> Vec<Value> {
        let mut args = self.pop_many(signature.params.len());
        args.extend(signature.padding_args());
        args
    }

    fn call(&mut self, index: u32) {
        let callee = &self.items.functions[index as usize];
        let args = self.arguments(&callee.signature);
        self.calling_block = Some(self.body.current());
        if callee.signature.results.len() == 1 {
            return self.produce(|body| body.call(callee.function, &args).expect("it has a result"));
        }
        let results = self.temporaries(&callee.signature.results);
        self.body.call_into(&results, callee.function, &args);
        self.stack.extend(results.into_iter().map(Value::from));
    }

    /// The callee and the arguments.
    fn indirect(&mut self, ty: u32, table: u32) -> (Register, Vec<Value>) {
        let [index] = self.pop();
        (
            self.body.load(self.items.tables[table as usize], index),
            self.arguments(&self.items.signatures[ty as usize]),
        )
    }
}
