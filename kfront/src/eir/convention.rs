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

use kir::ir::{
    Array, ArrayId, BlockId, Callee, Const, FuncId, Function, Global, GlobalId, InstKind, Loc, Module,
};
use kir::ir::{Name, Operand, Terminator, Type, Uniquer};
use kir::ops::BinaryOp;

use super::builder::{Builder, int};
use super::flow::{Flow, Node, Target};
use super::machine::{MEMORY_WORDS, Register, Registers, Value, WORD_BITS, WORD_MASK};
use super::split::{RoutineId, Routines};

/// How many frames the program may use. The smallest stack of any target holds 10,000 small ones.
const DEEPEST_NESTING: u32 = 2000;
/// The frames between a routine and one that it calls through the dispatcher.
const DISPATCH_FRAMES: u32 = 2;
/// The dispatcher has a function for each 2^10 addresses, so that none grows without bound.
const PAGE_BITS: u32 = 10;
const PAGE_MASK: u32 = WORD_MASK >> PAGE_BITS;
/// The register that travels in the state. 8cc returns its results in it.
const CARRIED: Register = Register::B;

const UNFOLLOWED_JUMP: &str =
    "cannot follow a computed jump: its target is not a label of code whose address the program takes";

pub fn jump_to_nowhere(pc: u32) -> Terminator {
    Terminator::Trap(format!("jump to pc {pc}, which has no instructions"))
}

pub struct Linkage<'a> {
    pub flow: &'a Flow<'a>,
    pub routines: &'a Routines,
    /// Its first functions are the routines, in order, and `@dispatch` comes next.
    pub module: Module,
    pub memory: ArrayId,
    /// The pc that the last jump landed on, in a program that may run past its end.
    pub last_landing: Option<GlobalId>,
    saved: [Option<GlobalId>; 6],
    needs_dispatcher: bool,
    names: Uniquer,
}

impl<'a> Linkage<'a> {
    pub fn new(flow: &'a Flow<'a>, routines: &'a Routines, data: &[Value]) -> Self {
        let mut names = Uniquer::new('.');
        let mut module = Module::default();
        let words = data.iter().map(|value| value.word().expect("data holds no registers"));
        let initial = words.map(|word| Const::Int(word.into())).collect();
        let name = names.claim("memory");
        let memory =
            module.arrays.push(Array { name, element: Type::I64, len: MEMORY_WORDS.into(), initial });
        let last_landing = match flow.start {
            Target::Block(start) if flow.may_restart() => {
                let initial = Const::Int(flow.address(start).into());
                Some(module.globals.push(Global { name: names.claim("last_landing"), initial }))
            }
            _ => None,
        };
        Self {
            flow,
            routines,
            module,
            memory,
            last_landing,
            saved: [None; 6],
            needs_dispatcher: false,
            names,
        }
    }

    pub fn claim_name(&mut self, wanted: &str) -> Name {
        self.names.claim(wanted)
    }

    fn saved(&mut self, register: Register) -> GlobalId {
        *self.saved[register as usize].get_or_insert_with(|| {
            let name = self.names.claim(register.name());
            self.module.globals.push(Global { name, initial: Const::Int(0) })
        })
    }

    /// The state for going on at `address`, with the `live` registers as `read` gives them.
    pub fn save(
        &mut self,
        code: &mut Builder,
        address: Operand,
        live: Registers,
        read: impl Fn(Register) -> Operand,
    ) -> Operand {
        self.needs_dispatcher = true;
        for register in live.without(CARRIED).iter() {
            code.push(InstKind::StoreGlobal { global: self.saved(register), value: read(register) });
        }
        let state = code.binary(BinaryOp::Shl, address, int(WORD_BITS));
        if live.contains(CARRIED) { code.binary(BinaryOp::Or, state, read(CARRIED)) } else { state }
    }

    pub fn address_in(code: &mut Builder, state: Operand) -> Operand {
        code.binary(BinaryOp::Shr, state, int(WORD_BITS))
    }

    /// The value of a register that is live in `state`.
    pub fn restore(&mut self, code: &mut Builder, state: Operand, register: Register) -> Operand {
        match register {
            CARRIED => code.binary(BinaryOp::And, state, int(WORD_MASK)),
            _ => code.load(self.saved(register)),
        }
    }

    /// Calls the routine that is entered at `entry`, from one that may nest to `depth`.
    pub fn call(
        &self,
        code: &mut Builder,
        entry: Node,
        depth: Operand,
        read: impl Fn(Register) -> Operand,
    ) -> Operand {
        let id = self.routines.entered_at[entry].expect("control leaves a routine only for an entry");
        let block = &self.flow.blocks[entry];
        let depth =
            if self.routines.all[id].nests { code.binary(BinaryOp::Sub, depth, int(1)) } else { depth };
        let read = |register| if block.live_in.contains(register) { read(register) } else { int(0) };
        let registers = self.routines.all[id].params.iter().map(read).collect();
        self.enter(code, id, int(self.flow.address(entry)), registers, depth)
    }

    fn enter(
        &self,
        code: &mut Builder,
        id: RoutineId,
        address: Operand,
        registers: Vec<Operand>,
        depth: Operand,
    ) -> Operand {
        let routine = &self.routines.all[id];
        let address = (routine.entries.len() > 1).then_some(address);
        let args = address.into_iter().chain(registers).chain(routine.nests.then_some(depth));
        code.call(FuncId::new(id.index()), args.collect())
    }

    /// Calls whichever routine goes on from `state`, from one that may nest to `depth`.
    pub fn call_indirectly(&self, code: &mut Builder, state: Operand, depth: Operand) -> Operand {
        let depth = code.binary(BinaryOp::Sub, depth, int(DISPATCH_FRAMES + 1));
        code.call(self.dispatcher(), vec![state, depth])
    }

    fn dispatcher(&self) -> FuncId {
        FuncId::new(self.routines.all.len())
    }

    /// The module, given the function of each routine.
    pub fn finish(mut self, functions: IndexVec<RoutineId, Function>) -> Module {
        self.module.functions.extend(functions);
        if self.needs_dispatcher {
            self.add_dispatcher();
        }
        let start = self.start();
        self.module.entry = Some(self.module.functions.push(start));
        self.module
    }

    fn start(&mut self) -> Function {
        let mut code = Builder::new(&self.claim_name("start"), None, Loc::NONE);
        match self.flow.start {
            Target::Block(main) => {
                let src = self.call(&mut code, main, int(DEEPEST_NESTING), |_| int(0));
                if self.needs_dispatcher {
                    let dst = code.variable("state");
                    code.push(InstKind::Mov { dst, src });
                    let again = code.aside("again", |code| {
                        let (callee, args) =
                            (Callee::Func(self.dispatcher()), vec![dst.into(), int(DEEPEST_NESTING)]);
                        code.push(InstKind::Call { dst: Some(dst), callee, args });
                        code.end(Terminator::Jump(code.block));
                    });
                    code.end(Terminator::Jump(again));
                }
            }
            Target::Nowhere(pc) => code.end(jump_to_nowhere(pc)),
            Target::Computed(_) => unreachable!("`main` is a label"),
        }
        code.function
    }

    fn add_dispatcher(&mut self) {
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
            return self.add_page("dispatch", &pages.into_values().next().unwrap_or_default());
        }
        let (mut code, state, depth) = self.dispatching_function("dispatch");
        let page = code.binary(BinaryOp::Shr, state, int(WORD_BITS + PAGE_BITS));
        let page = code.binary(BinaryOp::And, page, int(PAGE_MASK));
        let cases = pages.keys().enumerate().map(|(index, &page)| {
            let block = code.aside("page", |code| {
                let result = code.call(self.dispatcher() + 1 + index, vec![state, depth]);
                code.give(result);
            });
            (page.into(), block)
        });
        let cases = cases.collect();
        self.add_switching_function(code, page, cases);
        for (page, entries) in pages {
            self.add_page(&format!("dispatch.{page}"), &entries);
        }
    }

    /// Adds a function that enters the routine for a state, if its address is among `entries`.
    fn add_page(&mut self, name: &str, entries: &[(RoutineId, u32)]) {
        let (mut code, state, depth) = self.dispatching_function(name);
        let address = Self::address_in(&mut code, state);
        let mut cases = Vec::new();
        for entries in entries.chunk_by(|a, b| a.0 == b.0) {
            let id = entries[0].0;
            let label = self.module.functions[id.index()].name.clone();
            let block = code.aside(&label, |code| {
                let params = self.routines.all[id].params.iter();
                let registers = params.map(|register| self.restore(code, state, register)).collect();
                let result = self.enter(code, id, address, registers, depth);
                code.give(result);
            });
            cases.extend(entries.iter().map(|&(_, address)| (address.into(), block)));
        }
        self.add_switching_function(code, address, cases);
    }

    fn dispatching_function(&mut self, name: &str) -> (Builder, Operand, Operand) {
        let mut code = Builder::new(&self.claim_name(name), Some(Type::I64), Loc::NONE);
        let (state, depth) = (code.param("state"), code.param("depth"));
        (code, state.into(), depth.into())
    }

    fn add_switching_function(&mut self, mut code: Builder, key: Operand, cases: Vec<(i64, BlockId)>) {
        let unknown = code.aside("unknown", |code| code.end(Terminator::Trap(UNFOLLOWED_JUMP.into())));
        code.switch(key, cases, unknown);
        self.module.functions.push(code.function);
    }
}
