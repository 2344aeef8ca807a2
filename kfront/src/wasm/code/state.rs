//! The operand stack and the locals of the function that is being translated.

use kir::builder::{Body, Label, Register, Type, Value};
use rustc_hash::FxHashMap;
use wasmparser::FunctionBody;

use crate::wasm::fault::Fault;
use crate::wasm::module::{NamesByIndex, identifier};
use crate::wasm::types::{Items, Signature, type_of};

/// Two bytes can name a list of a thousand values, so the size of a module alone does not bound its code.
pub struct Budget {
    values_left: i64,
}

impl Budget {
    const BASE: i64 = 1_000_000;
    const PER_BYTE: i64 = 4;

    pub fn for_size(bytes: usize) -> Self {
        Self { values_left: Self::BASE + Self::PER_BYTE * bytes as i64 }
    }

    pub fn spend(&mut self, values: usize) {
        self.values_left -= values as i64;
    }

    pub fn spend_on(&mut self, signature: &Signature, offset: u64) -> Result<(), Fault> {
        self.spend(signature.params.len() + signature.results.len());
        self.check(offset)
    }

    pub fn check(&self, offset: u64) -> Result<(), Fault> {
        if self.values_left >= 0 {
            return Ok(());
        }
        let limit = format!("{} values and {} for each of its bytes", Self::BASE, Self::PER_BYTE);
        Err(Fault::new(
            offset,
            format!("the module is past a limit: its functions, calls and branches pass over {limit}"),
        ))
    }
}

/// A few bytes can declare 50,000 locals, so each gets its register when it is first used.
pub struct Locals<'m> {
    param_count: u32,
    /// The index after each run of one type.
    runs: Vec<(u32, Type)>,
    names: Option<&'m NamesByIndex<'m>>,
    registers: FxHashMap<u32, Register>,
}

impl<'m> Locals<'m> {
    pub fn new(
        signature: &Signature,
        code: &FunctionBody,
        names: Option<&'m NamesByIndex>,
    ) -> Result<Self, Fault> {
        let (param_count, mut runs) = (signature.params.len() as u32, Vec::new());
        let mut end = param_count;
        for run in code.get_locals_reader()? {
            let (count, ty) = run?;
            end += count;
            runs.push((end, type_of(ty)));
        }
        Ok(Self { param_count, runs, names, registers: FxHashMap::default() })
    }

    pub fn get(&mut self, body: &mut Body, index: u32) -> Register {
        if index < self.param_count {
            return body.param(index as usize);
        }
        *self.registers.entry(index).or_insert_with(|| {
            let (_, ty) = self.runs[self.runs.partition_point(|&(end, _)| end <= index)];
            let name = self.names.and_then(|names| names.get(&index));
            body.register(&name.map_or_else(|| format!("l{index}"), |name| identifier(name)), ty)
        })
    }
}

/// A block, a loop, an `if` or the function.
pub struct Frame {
    /// Of the stack, below its parameters.
    pub height: usize,
    pub is_loop: bool,
    /// Where a branch to it goes. The end of a block gets a label only if one does.
    pub target: Option<Label>,
    /// Where that branch leaves its values.
    pub carried: Vec<Register>,
    /// The second arm of an `if` while it is still to come, and the parameters that it gets.
    pub otherwise: Option<(Label, Vec<Value>)>,
}

pub struct Translator<'t, 'b> {
    pub body: &'t mut Body<'b>,
    pub items: &'t Items,
    pub locals: Locals<'t>,
    pub budget: &'t mut Budget,
    /// A local's own register stands for its value, until the local is about to change.
    pub stack: Vec<Value>,
    /// No operand below this height is a local's register.
    settled: usize,
    pub frames: Vec<Frame>,
    /// In code that nothing reaches, how many blocks have been opened there.
    pub dead_depth: Option<usize>,
    /// The local that the next instruction sets, if it sets one.
    pub next_sets: Option<u32>,
    /// The block that has the latest direct call.
    pub calling_block: Option<Label>,
}

impl<'t, 'b> Translator<'t, 'b> {
    pub fn new(body: &'t mut Body<'b>, items: &'t Items, locals: Locals<'t>, budget: &'t mut Budget) -> Self {
        let (stack, settled, frames, dead_depth, next_sets, calling_block) = Default::default();
        Self { body, items, locals, budget, stack, settled, frames, dead_depth, next_sets, calling_block }
    }

    pub fn truncate(&mut self, height: usize) {
        self.stack.truncate(height);
        self.settled = self.settled.min(height);
    }

    pub fn pop<const N: usize>(&mut self) -> [Value; N] {
        let height = self.stack.len() - N;
        let values = std::array::from_fn(|index| self.stack[height + index]);
        self.truncate(height);
        values
    }

    pub fn top(&mut self, count: usize) -> Vec<Value> {
        self.budget.spend(count);
        self.stack[self.stack.len() - count..].into()
    }

    pub fn pop_many(&mut self, count: usize) -> Vec<Value> {
        let values = self.top(count);
        self.truncate(self.stack.len() - count);
        values
    }

    pub fn temporaries(&mut self, types: &[Type]) -> Vec<Register> {
        self.budget.spend(types.len());
        types.iter().map(|&ty| self.body.register("", ty)).collect()
    }

    pub fn copy_of(&mut self, value: Value) -> Value {
        let copy = self.body.register("", self.body.type_of(value));
        self.body.mov(copy, value);
        copy.into()
    }

    fn copy_where(&mut self, is_copied: impl Fn(&Body, Register) -> bool) {
        for index in self.settled..self.stack.len() {
            if self.stack[index].as_register().is_some_and(|register| is_copied(self.body, register)) {
                self.stack[index] = self.copy_of(self.stack[index]);
            }
        }
    }

    /// Copies each local that is on the stack. A block needs this first, since it may change one on only some paths.
    pub fn settle(&mut self) {
        self.copy_where(|body, register| !body.name_of(register).is_empty());
        self.settled = self.stack.len();
    }

    /// The local's register, which nothing on the stack stands for any longer.
    pub fn local_to_set(&mut self, index: u32) -> Register {
        const MAX_SEARCHED: usize = 16;
        let local = self.locals.get(self.body, index);
        if self.stack.len() - self.settled > MAX_SEARCHED {
            self.settle();
        }
        self.copy_where(|_, register| register == local);
        local
    }

    /// Pushes what one instruction gives. That writes the local itself, if the value is to go there next.
    pub fn produce(&mut self, instruction: impl FnOnce(&mut Body) -> Register) {
        if let Some(index) = self.next_sets {
            let local = self.local_to_set(index);
            self.body.assign(local);
        }
        let result = instruction(self.body);
        self.stack.push(result.into());
    }

    /// Goes on if `is_sound` holds, and else to a block that `fail` ends.
    pub fn guard(&mut self, is_sound: Register, fail: impl FnOnce(&mut Body)) {
        let [sound, unsound] = ["sound", "unsound"].map(|name| self.body.label(name));
        self.body.branch(is_sound, sound, unsound);
        self.body.enter_last(unsound);
        fail(self.body);
        self.body.enter_last(sound);
    }
}
