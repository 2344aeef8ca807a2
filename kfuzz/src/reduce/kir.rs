//! Reduces KIR. Registers start at zero, so leaving out any instruction gives a valid program.

use std::cmp::Reverse;
use std::ops::Range;

use kir::Program;
use kir::ir::*;

use super::search::{Keeps, Subject, chunks, shrink};
use super::tidy::tidy;
use crate::edits::{for_each_call, printing, substitute, unlocated};

/// How many of the program's own constants are tried in place of a load or a call.
const MAX_CONSTANTS: usize = 16;

/// `print` gives the text of each candidate.
pub fn kir(program: &Program, print: fn(&Module) -> String, keeps: Keeps) -> String {
    let mut start = Candidate { module: Module::clone(program), tidies: true, print };
    let plain = start.edited(&edit(forget_locations)).filter(|plain| keeps(&plain.text()));
    // Otherwise the failure needs a location or something unreachable.
    start.tidies = plain.is_some();
    let passes = [bodies, branches, endings, instructions, jumps, calls, parameters, results, operands, data];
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
            Operand::Const(value) if simple_values(value.ty()).contains(operand) => 1,
            Operand::Const(_) => 2,
            Operand::Reg(_) => 3,
        };
        let mut weight = 0;
        for (_, function, block) in self.blocks() {
            for inst in &block.insts {
                weight += if matches!(inst.kind, InstKind::Mov { .. }) { 8 } else { 12 };
                inst.kind.for_each_operand(|operand| weight += of_operand(operand));
            }
            weight += 8 + block.terminator.successors().count();
            weight += block.terminator.operands().iter().map(of_operand).sum::<usize>();
            // More than the call and the results that can take its place.
            weight += block.terminator.as_tail_call().map_or(0, |_| 13 + 3 * function.results.len());
        }
        let Module { functions, arrays, globals, .. } = &self.module;
        weight += globals.iter().filter(|global| global.initial.bits() != 0).count();
        let of_function = |function: &Function| function.param_count + function.results.len();
        let of_array = |array: &Array| array.initial_values().len() + usize::from(array.can_grow());
        weight + functions.iter().map(of_function).chain(arrays.iter().map(of_array)).sum::<usize>()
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
    let one = match ty {
        Type::I64 | Type::I32 => Const::int_of(ty, 1),
        Type::F64 | Type::F32 => Const::float_of(ty, 1.0),
        Type::Func => Const::NULL,
    };
    [ty.zero().into(), one.into()]
}

fn plain_return(function: &Function) -> Terminator {
    Terminator::ret(function.results.iter().map(|ty| ty.zero().into()))
}

/// Empties functions, many at a time.
fn bodies(candidate: &Candidate) -> Vec<Edit> {
    let empty = |module: &mut Module, id: FuncId| {
        let function = &mut module.functions[id];
        function.blocks.truncate(1);
        function.blocks[BlockId::ENTRY].terminator = plain_return(function);
        function.blocks[BlockId::ENTRY].insts.clear();
    };
    let all_but_entry = move |run: Range<usize>| {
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
        for &dst in kind.dsts() {
            edits.push(edit(move |module| {
                let function = &mut module.functions[place.0];
                let (print, stop) = (printing(function, dst), plain_return(function));
                function.blocks[place.1].insts.splice(index + 1.., print.into_iter().map(unlocated));
                function.blocks[place.1].terminator = stop;
            }));
            if function.results[..] == [function.regs[dst].ty] {
                edits.push(place.edit(move |block| {
                    block.insts.truncate(index + 1);
                    block.terminator = Terminator::ret([dst.into()]);
                }));
            }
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

/// Makes a call through a reference a direct one, and a tail call an ordinary one. The functions in a
/// table can then go, and those that are left can lose parameters and results.
fn calls(candidate: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (place, function, block) in candidate.blocks() {
        for (nth, call) in block.calls().enumerate().filter(|(_, call)| call.callee == Callee::Indirect) {
            let params = function.signature_of(call, false).params;
            for (id, callee) in candidate.module.functions.iter_enumerated() {
                if callee.signature().params == params {
                    edits.push(place.edit(move |block| {
                        let call = block.calls_mut().nth(nth).expect("it was counted");
                        call.callee = Callee::Func(id);
                        call.operands.pop();
                    }));
                }
            }
        }
        if let Terminator::TailCall(call) = block.terminator.clone() {
            edits.push(edit(move |module| {
                let (function, mut call) = (&mut module.functions[place.0], call.clone());
                call.dsts = function.results.clone().into_iter().map(|ty| function.add_reg(ty, "")).collect();
                function.blocks[place.1].terminator =
                    Terminator::ret(call.dsts.iter().map(|&dst| dst.into()));
                function.blocks[place.1].insts.push(unlocated(InstKind::Call(call)));
            }));
        }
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
        edits.extend(
            chunks(function.results.len())
                .map(|run| edit(move |module| drop_results(module, id, run.clone()))),
        );
        edits.push(edit(move |module| module.entry = module.entry.and(Some(id))));
    }
    edits
}

fn drop_results(module: &mut Module, id: FuncId, run: Range<usize>) {
    for_each_call(module, id, |call| {
        if !call.dsts.is_empty() {
            call.dsts.drain(run.clone());
        }
    });
    module.functions[id].results.drain(run.clone());
    for block in &mut module.functions[id].blocks {
        if let Terminator::Return(values) = &mut block.terminator {
            values.drain(run.clone());
        }
    }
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
            InstKind::Load { array, .. } | InstKind::LoadBytes { array, .. } => {
                let ty = function.regs[dst].ty;
                let values = arrays[array].initial_values().take(MAX_CONSTANTS);
                stand_ins.extend(values.map(|value| Operand::Const(Const::from_bits(ty, value.bits()))))
            }
            InstKind::Len { array, .. } | InstKind::Grow { array, .. } => {
                stand_ins.push(Operand::int(arrays[array].len as i64))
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
    for (place, function, block) in candidate.blocks() {
        for (position, &operand) in block.terminator.operands().iter().enumerate() {
            let simplify = |value| place.edit(move |block| block.terminator.operands_mut()[position] = value);
            edits.extend(simple_values(function.type_of(operand)).map(simplify));
        }
    }
    edits
}

/// Drops initial values, and the room to grow.
fn data(candidate: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (id, array) in candidate.module.arrays.iter_enumerated() {
        let size = array.element.size();
        edits.push(edit(move |module| module.arrays[id].max_len = module.arrays[id].len));
        edits.extend(chunks(array.initial_values().len()).map(|run| {
            edit(move |module| drop(module.arrays[id].initial.drain(size * run.start..size * run.end)))
        }));
    }
    let globals = candidate.module.globals.indices();
    edits.extend(
        globals.map(|id| {
            edit(move |module| module.globals[id].initial = module.globals[id].initial.ty().zero())
        }),
    );
    edits
}
