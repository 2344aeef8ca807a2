//! A module on its way through the rewrites, and how they add to it.

use rustc_hash::FxHashMap;

use super::draft::Draft;
use super::features::{Features, Form};
use super::survey::Survey;
use super::takes::{Limits, Tables, Takes};
use super::writer::{self, Old, Writer};
use crate::Program;
use crate::ir::*;
use crate::library::{self, Library};

/// A routine of one block and up to this many instructions is written in place of its call.
const MAX_INLINED: usize = 6;

pub(super) struct Job {
    pub module: Draft,
    /// Of the module as it was before the rewrite that is running.
    pub survey: Survey,
    pub taken: Features,
    pub limits: Limits,
    pub tables: Tables,
    /// Whether the code that the program cannot reach has been dealt with.
    pub is_within_reach: bool,
    /// How many functions, from the first, have only cycles that the target takes.
    pub cycles_done: usize,
    /// Whether arrays are yet to be given their narrowest elements.
    pub stores_narrow: bool,
    /// Likewise for registers that fit an `i32`.
    pub counts_short: bool,
    /// Whether the frames of deep calls are yet to be moved to an array.
    pub keeps_frames: bool,
    /// Whether each indirect call checks its callee's signature itself, so that signatures may change.
    pub checks_signatures: bool,
    library: Library,
    /// The routines that have been asked for, with the body of each that is small enough to write in place.
    routines: FxHashMap<&'static str, Option<Function>>,
}

impl Job {
    pub fn new(program: Program, takes: &Takes) -> Self {
        Self {
            library: Library::new(&program),
            survey: Survey::of(&program),
            module: Draft::Verified(program),
            taken: takes.features(),
            limits: takes.limits(),
            tables: takes.tables,
            is_within_reach: false,
            cycles_done: 0,
            stores_narrow: takes.stores_narrow,
            counts_short: takes.counts_short,
            keeps_frames: takes.keeps_frames,
            checks_signatures: false,
            routines: FxHashMap::default(),
        }
    }

    /// Whether the module has `form` and the target does not.
    pub fn must_remove(&self, form: Form) -> bool {
        self.survey.uses.has(form) && !self.taken.has(form)
    }

    pub fn takes_type(&self, ty: Type) -> bool {
        Form::of(ty).is_none_or(|form| self.taken.has(form))
    }

    /// The type that holds values of `ty` once those of 32 bits that the target lacks are gone.
    pub fn kept_as(&self, ty: Type) -> Type {
        match ty {
            Type::I32 if !self.takes_type(ty) => Type::I64,
            Type::F32 if !self.takes_type(ty) => Type::F64,
            _ => ty,
        }
    }

    /// The length of `array`, as a constant unless it can grow.
    pub fn len(&self, writer: &mut Writer, array: ArrayId) -> Operand {
        match &self.module.arrays[array] {
            fixed if !fixed.can_grow() => Operand::int(fixed.len as i64),
            _ => writer.value(Type::I64, |dst| InstKind::Len { dst, array }),
        }
    }

    /// [`writer::rewrite`] for one function, which is missing from the module meanwhile.
    pub fn rewrite(&mut self, id: FuncId, mut write: impl FnMut(&mut Self, &mut Writer, Old)) {
        let mut function = std::mem::replace(&mut self.module.functions[id], Function::new("", []));
        writer::rewrite(&mut function, |writer, old| write(self, writer, old));
        self.module.functions[id] = function;
    }

    /// Rewrites each function that the module has now.
    pub fn rewrite_all(&mut self, mut write: impl FnMut(&mut Self, &mut Writer, Old)) {
        self.module.functions.indices().for_each(|id| self.rewrite(id, &mut write));
    }

    /// Changes each type of every function as `retype` says, and rewrites them. `write` also gets the registers and
    /// results that the function had before.
    pub fn retype_all(
        &mut self,
        retype: impl Fn(&Self, Type) -> Type,
        mut write: impl FnMut(&mut Self, &mut Writer, &Function, Old),
    ) {
        for id in self.module.functions.indices() {
            let Function { regs, results, .. } = &self.module.functions[id];
            let before = Function { regs: regs.clone(), ..Function::new("", results.clone()) };
            let retyped = Type::ALL.map(|ty| retype(self, ty));
            let Function { regs, results, .. } = &mut self.module.functions[id];
            regs.iter_mut().map(|reg| &mut reg.ty).chain(results).for_each(|ty| *ty = retyped[*ty as usize]);
            self.rewrite(id, |job, writer, old| write(job, writer, &before, old));
        }
    }

    pub fn add_function(&mut self, name: &str, function: Function) -> FuncId {
        self.module.functions.push(Function { name: self.library.claim(name), ..function })
    }

    pub fn add_global(&mut self, name: &str, initial: Const) -> GlobalId {
        self.module.globals.push(Global::new(self.library.claim(name), initial))
    }

    /// A global that carries a value from one function to another.
    pub fn add_carrier(&mut self, name: &str, ty: Type) -> GlobalId {
        let id = self.add_global(name, ty.zero());
        self.module.globals[id].per_thread = true;
        id
    }

    pub fn add_table(&mut self, name: &str, element: Element, values: Vec<Const>) -> ArrayId {
        self.module.arrays.push(Array::new(self.library.claim(name), element, values.len() as u64, values))
    }

    /// Makes `outer` what the world outside calls in place of the entry point or export `inner`.
    pub fn add_way_in(&mut self, inner: FuncId, outer: Function) {
        let Function { name, export, loc, .. } = &mut self.module.functions[inner];
        let (name, outer) = (format!("enter.{name}"), Function { export: export.take(), loc: *loc, ..outer });
        let outer = self.add_function(&name, outer);
        if self.module.entry == Some(inner) {
            self.module.entry = Some(outer);
        }
    }

    pub fn routine(&mut self, name: &str) -> FuncId {
        self.library.add(&mut self.module, &[name])[0]
    }

    /// The result of the library's routine `name`, which has the type `ty`.
    pub fn apply(&mut self, writer: &mut Writer, name: &'static str, ty: Type, args: &[Operand]) -> Operand {
        match self.routines.entry(name).or_insert_with(|| small_routine(name)) {
            Some(routine) => inline(writer, routine, args),
            None => writer.call(ty, self.routine(name), args.iter().copied()),
        }
    }
}

fn small_routine(name: &str) -> Option<Function> {
    let routine = library::parse(&[name]).functions.swap_remove(FuncId::new(0));
    let is_small = routine.blocks.len() == 1 && routine.size() <= MAX_INLINED + 1;
    let is_op = |inst: &Inst| {
        matches!(inst.kind, InstKind::Unary { .. } | InstKind::Binary { .. } | InstKind::Select(_))
    };
    (is_small && routine.insts().all(is_op)).then_some(routine)
}

fn inline(writer: &mut Writer, routine: &Function, args: &[Operand]) -> Operand {
    let mut values: IndexVec<Reg, Operand> = routine.regs.iter().map(|reg| reg.ty.zero().into()).collect();
    values.raw[..args.len()].copy_from_slice(args);
    for inst in routine.insts() {
        let (dst, value) = match inst.kind.map(|reg| values[reg], |reg| reg) {
            InstKind::Unary { op, dst, arg } => (dst, writer.unary(op, arg)),
            InstKind::Binary { op, dst, lhs, rhs } => (dst, writer.binary(op, lhs, rhs)),
            InstKind::Select(select) => {
                (select.dst, writer.select(select.cond, select.then, select.otherwise))
            }
            _ => unreachable!("a small routine has only ops"),
        };
        values[dst] = value;
    }
    routine.blocks[BlockId::ENTRY].terminator.operands()[0].map(|reg| values[reg])
}

/// The globals that carry one list of values at a time. Whoever gets the list loads it before anything else,
/// so all lists can share them.
pub(super) struct Carriers {
    name: &'static str,
    by_type: [Vec<GlobalId>; Type::ALL.len()],
}

impl Carriers {
    pub fn new(name: &'static str) -> Self {
        Self { name, by_type: Default::default() }
    }

    /// A different global for each of `types`, and the same ones whenever they are the same.
    pub fn of(&mut self, job: &mut Job, types: impl IntoIterator<Item = Type>) -> Vec<GlobalId> {
        let mut used = [0; Type::ALL.len()];
        let carrier = |ty: Type| {
            let (globals, used) = (&mut self.by_type[ty as usize], &mut used[ty as usize]);
            if *used == globals.len() {
                globals.push(job.add_carrier(self.name, ty));
            }
            *used += 1;
            globals[*used - 1]
        };
        types.into_iter().map(carrier).collect()
    }

    pub fn store(&mut self, job: &mut Job, writer: &mut Writer, values: &[Operand]) {
        let globals = self.of(job, values.iter().map(|&value| writer.type_of(value)));
        globals.into_iter().zip(values).for_each(|(global, &value)| writer.store_global(global, value));
    }

    /// The instructions that load `function`'s registers `dsts`.
    pub fn loads(&mut self, job: &mut Job, function: &Function, dsts: &[Reg]) -> Vec<InstKind> {
        let globals = self.of(job, dsts.iter().map(|&dst| function.regs[dst].ty));
        globals.into_iter().zip(dsts).map(|(global, &dst)| InstKind::LoadGlobal { dst, global }).collect()
    }

    pub fn load(&mut self, job: &mut Job, writer: &mut Writer, dsts: &[Reg]) {
        self.loads(job, writer.function, dsts).into_iter().for_each(|load| writer.push(load));
    }
}
