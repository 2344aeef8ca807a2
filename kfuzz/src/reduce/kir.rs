//! Reduces KIR. Registers start at zero, so leaving out any instruction gives a valid program.

use std::cmp::Reverse;

use kir::Program;
use kir::ir::*;

use super::tidy::tidy;
use super::{Keeps, Subject, chunks, shrink};
use crate::renumber::{for_each_call, substitute};

/// How many of the program's own constants are tried in place of a load or a call.
const MOST_CONSTANTS: usize = 16;

/// `print` gives the text of each candidate.
pub fn kir(program: &Program, print: fn(&Module) -> String, keeps: Keeps) -> String {
    let mut start = Candidate { module: Module::clone(program), tidies: true, print };
    let plain = start.edited(&edit(forget_locations)).filter(|plain| keeps(&plain.text()));
    // Otherwise the failure needs a location or something unreachable.
    start.tidies = plain.is_some();
    let passes =
        [bodies, branches, endings, instructions, jumps, parameters, results, operands, initial_values];
    shrink(plain.unwrap_or(start), &passes, keeps).text()
}

struct Candidate {
    module: Module,
    tidies: bool,
    print: fn(&Module) -> String,
}

type Edit = Box<dyn Fn(&mut Module)>;

fn edit(change: impl Fn(&mut Module) + 'static) -> Edit {
    Box::new(change)
}

#[derive(Clone, Copy)]
struct Place(FuncId, BlockId);

impl Place {
    fn edit(self, change: impl Fn(&mut Block) + 'static) -> Edit {
        edit(move |module| change(&mut module.functions[self.0].blocks[self.1]))
    }

    fn end_with(self, terminator: Terminator) -> Edit {
        self.edit(move |block| block.terminator = terminator.clone())
    }

    fn replace(self, index: usize, kind: InstKind) -> Edit {
        self.edit(move |block| block.insts[index].kind = kind.clone())
    }
}

impl Candidate {
    /// The entry point first, since what it stops calling is gone for free.
    fn blocks(&self) -> impl Iterator<Item = (Place, &Function, &Block)> {
        self.module.functions.iter_enumerated().rev().flat_map(|(id, function)| {
            function.blocks.iter_enumerated().map(move |(at, block)| (Place(id, at), function, block))
        })
    }

    fn insts(&self) -> impl Iterator<Item = (Place, usize, &Function, &InstKind)> {
        self.blocks().flat_map(|(place, function, block)| {
            block.insts.iter().enumerate().map(move |(index, inst)| (place, index, function, &inst.kind))
        })
    }
}

impl Subject for Candidate {
    type Edit = Edit;

    fn edited(&self, edit: &Edit) -> Option<Self> {
        let mut module = self.module.clone();
        edit(&mut module);
        if self.tidies {
            tidy(&mut module);
        }
        Some(Self { module: Program::new(module).ok()?.into_module(), ..*self })
    }

    fn weight(&self) -> usize {
        let of_operand = |operand: &Operand| match operand {
            _ if matches!(operand.as_int(), Some(0 | 1)) => 1,
            Operand::Const(value) if [0.0, 1.0].map(Const::f64).contains(value) => 1,
            Operand::Const(_) => 2,
            Operand::Reg(_) => 3,
        };
        let mut weight = 0;
        for (_, _, block) in self.blocks() {
            for inst in &block.insts {
                weight += if matches!(inst.kind, InstKind::Mov { .. }) { 8 } else { 12 };
                inst.kind.for_each_operand(|operand| weight += of_operand(operand));
            }
            weight += 8 + block.terminator.successors().count();
            weight += block.terminator.operands().first().copied().as_ref().map_or(0, of_operand);
        }
        let Module { functions, arrays, .. } = &self.module;
        let signatures = functions
            .iter()
            .map(|function| function.param_count + function.results.first().copied().iter().len());
        weight
            + signatures.sum::<usize>()
            + arrays.iter().map(|array| array.initial_values().len()).sum::<usize>()
    }

    fn text(&self) -> String {
        (self.print)(&self.module)
    }
}

fn forget_locations(module: &mut Module) {
    module.sources.clear();
    module.externs.iter_mut().for_each(|item| item.loc = Loc::NONE);
    for function in &mut module.functions {
        function.loc = Loc::NONE;
        for block in &mut function.blocks {
            block.terminator_loc = Loc::NONE;
            block.insts.iter_mut().for_each(|inst| inst.loc = Loc::NONE);
        }
    }
}

fn simple_values(ty: Type) -> [Operand; 2] {
    match ty {
        Type::I64 => [0, 1].map(Operand::int),
        Type::F64 => [0.0, 1.0].map(Operand::float),
        _ => unreachable!("only `kir 1` comes here"),
    }
}

fn plain_return(function: &Function) -> Terminator {
    Terminator::ret(function.results.first().copied().map(|ty| ty.zero().into()))
}

/// Empties functions, many at a time.
fn bodies(candidate: &Candidate) -> Vec<Edit> {
    let empty = |module: &mut Module, id: FuncId| {
        let function = &mut module.functions[id];
        function.blocks.truncate(1);
        function.blocks[BlockId::ENTRY].terminator = plain_return(function);
        function.blocks[BlockId::ENTRY].insts.clear();
    };
    let all_but_entry = move |run: std::ops::Range<usize>| {
        edit(move |module| {
            let entry = module.entry;
            run.clone().map(FuncId::new).filter(|&id| Some(id) != entry).for_each(|id| empty(module, id));
        })
    };
    chunks(candidate.module.functions.len()).map(all_but_entry).collect()
}

/// Sends a branch or a switch one way, or makes a block return.
fn branches(candidate: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (place, function, block) in candidate.blocks() {
        edits.push(place.end_with(plain_return(function)));
        edits.extend(block.terminator.successors().map(|target| place.end_with(Terminator::Jump(target))));
        if let Terminator::Switch(switch) = &block.terminator {
            edits.extend(chunks(switch.cases.len()).map(|run| {
                let mut switch = switch.clone();
                switch.cases.drain(run);
                place.end_with(Terminator::Switch(switch))
            }));
        }
    }
    edits
}

/// Shows a value as soon as it is there and stops, which spares its long way to the output.
fn endings(candidate: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (place, index, function, kind) in candidate.insts() {
        let Some(dst) = kind.sole_dst() else { continue };
        let (value, ty) = (dst.into(), function.regs[dst].ty);
        let print = if ty == Type::I64 { InstKind::PutC { value } } else { InstKind::PutF { value } };
        let stop = plain_return(function);
        edits.push(place.edit(move |block| {
            block.insts.splice(index + 1.., [Inst { kind: print.clone(), loc: Loc::NONE }]);
            block.terminator = stop.clone();
        }));
        if function.results.first().copied() == Some(ty) {
            edits.push(place.edit(move |block| {
                block.insts.truncate(index + 1);
                block.terminator = Terminator::ret(Some(value));
            }));
        }
    }
    edits
}

fn instructions(candidate: &Candidate) -> Vec<Edit> {
    let in_block =
        |(place, _, block): (Place, _, &Block)| chunks(block.insts.len()).map(move |run| (place, run));
    let mut runs: Vec<_> = candidate.blocks().flat_map(in_block).collect();
    // Later instructions first, since earlier ones are needed until their readers have gone.
    runs.reverse();
    runs.sort_by_key(|(_, run)| Reverse(run.len()));
    runs.into_iter()
        .map(|(place, run)| place.edit(move |block| drop(block.insts.drain(run.clone()))))
        .collect()
}

/// Appends to a block the one that it jumps to, or sends the edges to a block where that one goes.
fn jumps(candidate: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (place, function, block) in candidate.blocks() {
        let Terminator::Jump(target) = block.terminator else { continue };
        let next = function.blocks[target].clone();
        edits.push(place.edit(move |block| {
            block.insts.extend(next.insts.clone());
            block.terminator = next.terminator.clone();
        }));
        edits.push(edit(move |module| {
            for block in &mut module.functions[place.0].blocks {
                block.terminator.for_each_successor_mut(|to| *to = if *to == place.1 { target } else { *to });
            }
        }));
    }
    edits
}

/// Makes a parameter an ordinary register, drops a result, or starts the program at another function.
fn parameters(candidate: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (id, function) in candidate.module.functions.iter_enumerated() {
        edits.extend(
            function.params().rev().map(|param| edit(move |module| drop_parameter(module, id, param))),
        );
        edits.push(edit(move |module| {
            for_each_call(module, id, |call| call.dsts.clear());
            module.functions[id].results.clear();
            for block in &mut module.functions[id].blocks {
                if let Terminator::Return(value) = &mut block.terminator {
                    value.clear();
                }
            }
        }));
        edits.push(edit(move |module| module.entry = module.entry.and(Some(id))));
    }
    edits
}

/// If every call passes the same constant, the function reads that instead.
fn drop_parameter(module: &mut Module, id: FuncId, param: Reg) {
    let mut passed = Vec::new();
    for_each_call(module, id, |call| passed.push(call.operands.remove(param.index())));
    passed.dedup();
    let function = &mut module.functions[id];
    let info = function.regs.remove(param);
    let local = function.regs.push(info);
    function.param_count -= 1;
    let moved =
        |reg: Reg| if reg == param { local } else { Reg::new(reg.index() - usize::from(reg > param)) };
    let read = |reg| match passed[..] {
        [constant @ Operand::Const(_)] if reg == param => constant,
        _ => moved(reg).into(),
    };
    substitute(function, read, moved);
}

/// Gives the readers of a result one of its operands instead, or a constant that it may have been.
fn results(candidate: &Candidate) -> Vec<Edit> {
    let Module { arrays, globals, .. } = &candidate.module;
    let mut edits = Vec::new();
    for (place, index, function, kind) in candidate.insts() {
        let Some(dst) = kind.sole_dst() else { continue };
        let mut stand_ins = Vec::new();
        kind.for_each_operand(|&operand| stand_ins.push(operand));
        stand_ins.extend(simple_values(function.regs[dst].ty));
        match *kind {
            InstKind::LoadGlobal { global, .. } => stand_ins.push(globals[global].initial.into()),
            InstKind::Load { array, .. } => {
                stand_ins.extend(arrays[array].initial_values().take(MOST_CONSTANTS).map(Operand::Const))
            }
            InstKind::Unary { op, arg: Operand::Const(arg), .. } => {
                stand_ins.push(kir::eval::unary(op, arg).into())
            }
            InstKind::Binary { op, lhs: Operand::Const(lhs), rhs: Operand::Const(rhs), .. } => {
                stand_ins.extend(kir::eval::binary(op, lhs, rhs).map(Operand::Const))
            }
            _ => {}
        }
        for src in stand_ins.into_iter().filter(|&src| function.type_of(src) == function.regs[dst].ty) {
            edits.push(match *kind {
                InstKind::Mov { src: own, .. } if own == src => edit(move |module| {
                    let function = &mut module.functions[place.0];
                    function.blocks[place.1].insts.remove(index);
                    substitute(function, |reg| if reg == dst { src } else { reg.into() }, |reg| reg);
                }),
                _ => place.replace(index, InstKind::Mov { dst, src }),
            });
        }
    }
    edits
}

/// Makes one operand 0 or 1.
fn operands(candidate: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (place, index, function, kind) in candidate.insts() {
        let mut types = Vec::new();
        kind.for_each_operand(|&operand| types.push(function.type_of(operand)));
        for (position, ty) in types.into_iter().enumerate() {
            for value in simple_values(ty) {
                let (mut kind, mut positions) = (kind.clone(), 0..);
                kind.for_each_operand_mut(|operand| {
                    *operand = if positions.next() == Some(position) { value } else { *operand }
                });
                edits.push(place.replace(index, kind));
            }
        }
    }
    edits
}

fn initial_values(candidate: &Candidate) -> Vec<Edit> {
    let in_array = |(id, array): (ArrayId, &Array)| {
        chunks(array.initial_values().len()).map(move |run| {
            edit(move |module| drop(module.arrays[id].initial.drain(8 * run.start..8 * run.end)))
        })
    };
    candidate.module.arrays.iter_enumerated().flat_map(in_array).collect()
}
