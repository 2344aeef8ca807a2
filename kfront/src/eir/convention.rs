//! How routines pass control to each other, and the dispatcher that they fall back on.
//!
//! A routine takes the address to enter at (if it has several entries), its live registers, and the
//! depth to which it may still nest (if it calls). It returns a *state*, `address << 24 | B`, which says
//! where the machine goes next, and leaves its other live registers in globals.
//!
//! That is the whole of the machine, so no KIR frame is ever needed again. A caller goes on if the
//! address is the one after its call, and otherwise hands the state to its own caller. At the bottom,
//! `@start` gives it to `@dispatch`, which can enter any landing. This is how a `longjmp` works, and how
//! a routine that is nested too deep gets an empty stack: it returns its own entry.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use kir::builder::{Array, Binary, Body, Builder, Function, Global, Label, Names, Type, Value as Operand};

use super::code::{Idioms, int};
use super::flow::{Flow, Node, Target};
use super::machine::{MEMORY_WORDS, Register, Registers, Value, WORD_BITS, WORD_MASK};
use super::split::{Routine, RoutineId, Routines};

/// How many frames the program may use. The smallest stack of any target holds 10,000 small ones.
const MAX_NESTING: u32 = 2000;
/// The frames between a routine and one that it calls through the dispatcher.
const DISPATCH_FRAMES: u32 = 2;
/// The dispatcher has a function for each 2^10 addresses, so that none grows without bound.
const PAGE_BITS: u32 = 10;
const PAGE_MASK: u32 = WORD_MASK >> PAGE_BITS;
/// The register that travels in the state. 8cc returns its results in it.
const CARRIED: Register = Register::B;

const UNFOLLOWED_JUMP: &str =
    "cannot follow a computed jump: its target is not a label of code whose address the program takes";

pub fn jump_to_nowhere(code: &mut Body, pc: u32) {
    code.trap(&format!("jump to pc {pc}, which has no instructions"));
}

pub struct Convention<'a> {
    pub flow: &'a Flow<'a>,
    pub routines: &'a Routines,
    pub functions: IndexVec<RoutineId, Function>,
    function_names: IndexVec<RoutineId, String>,
    pub memory: Array,
    /// The pc that the last jump landed on, in a program that may run past its end.
    pub last_landing: Option<Global>,
    /// These two are declared when they are first needed.
    saved: [Option<Global>; 6],
    dispatcher: Option<Function>,
    names: Names,
}

fn params_of(routine: &Routine) -> Vec<(&'static str, Type)> {
    let address = (routine.entries.len() > 1).then_some("pc");
    let registers = routine.params.iter().map(Register::name);
    let names = address.into_iter().chain(registers).chain(routine.nests.then_some("depth"));
    names.map(|name| (name, Type::I64)).collect()
}

impl<'a> Convention<'a> {
    /// Declares the memory, and a function for each routine.
    pub fn new(module: &mut Builder, flow: &'a Flow<'a>, routines: &'a Routines, data: &[Value]) -> Self {
        let mut names = Names::default();
        let words: Vec<_> =
            data.iter().map(|value| int(value.word().expect("data holds no registers"))).collect();
        let memory = module.array(&names.claim("memory"), Type::I64, MEMORY_WORDS.into(), &words);
        let last_landing = match flow.start {
            Target::Block(start) if flow.may_restart() => {
                Some(module.global(&names.claim("last_landing"), int(flow.address(start))))
            }
            _ => None,
        };
        let (mut functions, mut function_names) = (IndexVec::new(), IndexVec::new());
        for routine in &routines.all {
            let suffix = if routine.entries[0] == routine.head { "" } else { ".resume" };
            let name = names.claim(&(flow.name(routine.head) + suffix));
            let function = module.function(&name, &params_of(routine), Some(Type::I64));
            module.set_loc(function, flow.blocks[routine.head].loc());
            functions.push(function);
            function_names.push(name);
        }
        let (saved, dispatcher) = ([None; 6], None);
        Self { flow, routines, functions, function_names, memory, last_landing, saved, dispatcher, names }
    }

    fn saved(&mut self, module: &mut Builder, register: Register) -> Global {
        *self.saved[register as usize]
            .get_or_insert_with(|| module.global(&self.names.claim(register.name()), 0))
    }

    fn dispatcher(&mut self, module: &mut Builder) -> Function {
        let dispatcher = self.dispatcher.unwrap_or_else(|| self.declare_dispatching(module, "dispatch"));
        *self.dispatcher.insert(dispatcher)
    }

    fn declare_dispatching(&mut self, module: &mut Builder, name: &str) -> Function {
        module.function(
            &self.names.claim(name),
            &[("state", Type::I64), ("depth", Type::I64)],
            Some(Type::I64),
        )
    }

    /// The state for going on at `address`, with the `live` registers as `read` gives them.
    pub fn save(
        &mut self,
        code: &mut Body,
        address: Operand,
        live: Registers,
        read: impl Fn(Register) -> Operand,
    ) -> Operand {
        // A state that comes back to `@start` needs it.
        self.dispatcher(code.module());
        for register in live.without(CARRIED).iter() {
            let global = self.saved(code.module(), register);
            code.store_global(global, read(register));
        }
        let state = code.op(Binary::Shl, address, int(WORD_BITS));
        if live.contains(CARRIED) { code.op(Binary::Or, state, read(CARRIED)) } else { state }
    }

    pub fn address_in(code: &mut Body, state: Operand) -> Operand {
        code.op(Binary::Shr, state, int(WORD_BITS))
    }

    /// The value of a register that is live in `state`.
    pub fn restore(&mut self, code: &mut Body, state: Operand, register: Register) -> Operand {
        match register {
            CARRIED => code.op(Binary::And, state, int(WORD_MASK)),
            _ => {
                let global = self.saved(code.module(), register);
                code.load_global(global).into()
            }
        }
    }

    /// Calls the routine that is entered at `entry`, from one that may nest to `depth`.
    pub fn call(
        &self,
        code: &mut Body,
        entry: Node,
        depth: Operand,
        read: impl Fn(Register) -> Operand,
    ) -> Operand {
        let id = self.routines.entered_at[entry].expect("control leaves a routine only for an entry");
        let block = &self.flow.blocks[entry];
        let depth = if self.routines.all[id].nests { code.op(Binary::Sub, depth, int(1)) } else { depth };
        let read = |register| if block.live_in.contains(register) { read(register) } else { int(0) };
        let registers = self.routines.all[id].params.iter().map(read).collect();
        self.enter(code, id, int(self.flow.address(entry)), registers, depth)
    }

    fn enter(
        &self,
        code: &mut Body,
        id: RoutineId,
        address: Operand,
        registers: Vec<Operand>,
        depth: Operand,
    ) -> Operand {
        let routine = &self.routines.all[id];
        let address = (routine.entries.len() > 1).then_some(address);
        let args = address.into_iter().chain(registers).chain(routine.nests.then_some(depth));
        code.state_after(self.functions[id], &args.collect::<Vec<_>>())
    }

    /// Calls whichever routine goes on from `state`, from one that may nest to `depth`.
    pub fn call_indirectly(&mut self, code: &mut Body, state: Operand, depth: Operand) -> Operand {
        let depth = code.op(Binary::Sub, depth, int(DISPATCH_FRAMES + 1));
        let dispatcher = self.dispatcher(code.module());
        code.state_after(dispatcher, &[state, depth])
    }

    /// Adds the dispatcher and the entry point, once every routine has its body.
    pub fn finish(mut self, module: &mut Builder) {
        if let Some(dispatcher) = self.dispatcher {
            self.define_dispatcher(module, dispatcher);
        }
        let start = module.function(&self.names.claim("start"), &[], None);
        module.set_entry(start);
        module.define(start, |code| match self.flow.start {
            Target::Block(main) => self.start(code, main),
            Target::Nowhere(pc) => jump_to_nowhere(code, pc),
            Target::Computed(_) => unreachable!("`main` is a label"),
        });
    }

    fn start(&self, code: &mut Body, main: Node) {
        let first_state = self.call(code, main, int(MAX_NESTING), |_| int(0));
        let Some(dispatcher) = self.dispatcher else { return code.ret(&[]) };
        let (state, again) = (code.variable("state"), code.label("again"));
        code.mov(state, first_state);
        code.jump(again);
        code.enter(again);
        code.call_into(&[state], dispatcher, &[state.into(), int(MAX_NESTING)]);
        code.jump(again);
    }

    fn define_dispatcher(&mut self, module: &mut Builder, dispatcher: Function) {
        let mut pages: BTreeMap<u32, Vec<(RoutineId, u32)>> = BTreeMap::new();
        for (id, routine) in self.routines.all.iter_enumerated() {
            for &entry in
                routine.entries.iter().filter(|&&it| self.flow.blocks[it].is_landing || routine.nests)
            {
                let address = self.flow.address(entry);
                pages.entry(address >> PAGE_BITS & PAGE_MASK).or_default().push((id, address));
            }
        }
        if pages.len() <= 1 {
            let entries = pages.into_values().next().unwrap_or_default();
            return module.define(dispatcher, |code| self.page(code, &entries));
        }
        let mut functions = Vec::new();
        for (page, entries) in pages {
            let function = self.declare_dispatching(module, &format!("dispatch.{page}"));
            module.define(function, |code| self.page(code, &entries));
            functions.push((page, function));
        }
        module.define(dispatcher, |code| {
            let (state, depth) = (code.param(0).into(), code.param(1).into());
            let page = code.op(Binary::Shr, state, int(WORD_BITS + PAGE_BITS));
            let page = code.op(Binary::And, page, int(PAGE_MASK));
            let case = |&(page, function): &(u32, Function)| {
                let block = code.aside("page", |code| {
                    let result = code.state_after(function, &[state, depth]);
                    code.ret(&[result]);
                });
                (page.into(), block)
            };
            let cases: Vec<_> = functions.iter().map(case).collect();
            choose_or_trap(code, page, &cases);
        });
    }

    /// The body of a function that enters the routine for a state, if its address is among `entries`.
    fn page(&mut self, code: &mut Body, entries: &[(RoutineId, u32)]) {
        let (state, depth) = (code.param(0).into(), code.param(1).into());
        let address = Self::address_in(code, state);
        let mut cases = Vec::new();
        for entries in entries.chunk_by(|a, b| a.0 == b.0) {
            let id = entries[0].0;
            let block = code.aside(&self.function_names[id].clone(), |code| {
                let params = self.routines.all[id].params.iter();
                let registers = params.map(|register| self.restore(code, state, register)).collect();
                let result = self.enter(code, id, address, registers, depth);
                code.ret(&[result]);
            });
            cases.extend(entries.iter().map(|&(_, address)| (address.into(), block)));
        }
        choose_or_trap(code, address, &cases);
    }
}

fn choose_or_trap(code: &mut Body, key: Operand, cases: &[(i64, Label)]) {
    let unknown = code.aside("unknown", |code| code.trap(UNFOLLOWED_JUMP));
    code.choose(key, cases, unknown);
}
