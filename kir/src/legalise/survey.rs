//! One walk over a module that finds all that the rewrites ask about it.

use super::features::{Feature, Features, Form};
use crate::ir::*;

#[derive(Default)]
pub(super) struct Survey {
    pub uses: Features,
    pub max_params: usize,
    pub max_results: usize,
    /// The greatest [`size`] of a function.
    pub largest: usize,
    /// That of all functions.
    pub size: usize,
}

impl Survey {
    pub fn of(module: &Module) -> Self {
        let mut survey = Self::default();
        for item in module.externs.iter().filter(|item| !item.is_of_doubles()) {
            survey.uses.add(Form::Externs);
            let params = item.params.iter().filter_map(|&param| match param {
                Param::Value(ty) => Some(ty),
                Param::Ptr => None,
            });
            params.chain(item.result).for_each(|ty| survey.value(ty));
        }
        module.globals.iter().for_each(|global| survey.value(global.initial.ty()));
        for array in &module.arrays {
            survey.element(array.element);
            if array.can_grow() {
                survey.uses.add(Form::Grow);
            }
        }
        module.functions.iter().for_each(|function| survey.function(function));
        if survey.max_results > 1 {
            survey.uses.add(Form::Results);
        }
        survey
    }

    #[inline]
    fn value(&mut self, ty: Type) {
        if let Some(form) = Form::of(ty) {
            self.uses.add(form);
        }
    }

    fn element(&mut self, element: Element) {
        match element.ty() {
            Some(ty) => self.value(ty),
            None => self.uses.add(Form::Narrow),
        }
    }

    fn function(&mut self, function: &Function) {
        function
            .regs
            .iter()
            .map(|reg| reg.ty)
            .chain(function.results.iter().copied())
            .for_each(|ty| self.value(ty));
        self.max_params = self.max_params.max(function.param_count);
        self.max_results = self.max_results.max(function.results.len());
        let mut size = 0;
        for block in &function.blocks {
            for inst in &block.insts {
                if let Some(feature) = feature_of(function, &inst.kind) {
                    self.uses.add(feature);
                }
                inst.kind.for_each_operand(|&operand| self.constant(operand));
                inst.kind.as_call().into_iter().for_each(|call| self.call(call));
                size += inst_size(&inst.kind);
            }
            block.terminator.operands().iter().for_each(|&operand| self.constant(operand));
            match &block.terminator {
                Terminator::Switch(_) => self.uses.add(Form::Switch),
                Terminator::Trap(trap) if !trap.values.is_empty() => self.uses.add(Form::TrapValues),
                Terminator::TailCall(call) => {
                    self.uses.add(Form::TailCall);
                    self.call(call);
                }
                _ => {}
            }
            size += terminator_size(&block.terminator);
        }
        (self.largest, self.size) = (self.largest.max(size), self.size + size);
    }

    #[inline]
    fn constant(&mut self, operand: Operand) {
        if let Operand::Const(value) = operand {
            self.value(value.ty());
        }
    }

    /// An indirect call may ask for a signature that no function has.
    fn call(&mut self, call: &Call) {
        if call.callee == Callee::Indirect {
            self.max_params = self.max_params.max(call.args().len());
            self.max_results = self.max_results.max(call.dsts.len());
        }
    }
}

/// What a target must take to do `inst`, besides its types and the core.
#[inline]
pub(super) fn feature_of(function: &Function, inst: &InstKind) -> Option<Feature> {
    Some(match *inst {
        InstKind::Unary { op, arg, .. } => Feature::Unary(op, function.type_of(arg)),
        InstKind::Binary { op, lhs, .. } => Feature::Binary(op, function.type_of(lhs)),
        InstKind::Select(_) => Form::Select.into(),
        InstKind::LoadBytes { .. } | InstKind::StoreBytes(_) => Form::Bytes.into(),
        InstKind::Len { .. } | InstKind::Grow { .. } => Form::Grow.into(),
        InstKind::Copy(_) => Form::Copy.into(),
        InstKind::Fill(_) => Form::Fill.into(),
        InstKind::PutF { .. } => Form::PutF.into(),
        InstKind::Call(ref call) if matches!(call.callee, Callee::Host(_)) => Form::Host.into(),
        InstKind::Mov { .. } | InstKind::Call(_) | InstKind::GetC { .. } | InstKind::PutC { .. } => {
            return None;
        }
        InstKind::Load { .. } | InstKind::Store { .. } => return None,
        InstKind::LoadGlobal { .. } | InstKind::StoreGlobal { .. } => return None,
    })
}

/// What [`super::Limits::size`] bounds.
pub(super) fn size(function: &Function) -> usize {
    function.blocks.iter().map(block_size).sum()
}

pub(super) fn block_size(block: &Block) -> usize {
    block.insts.iter().map(|inst| inst_size(&inst.kind)).sum::<usize>() + terminator_size(&block.terminator)
}

#[inline]
pub(super) fn inst_size(inst: &InstKind) -> usize {
    1 + inst.as_call().map_or(0, |call| call.operands.len() + call.dsts.len())
}

pub(super) fn terminator_size(terminator: &Terminator) -> usize {
    1 + match terminator {
        Terminator::Switch(switch) => switch.cases.len(),
        Terminator::Return(_) | Terminator::TailCall(_) => terminator.operands().len(),
        Terminator::Jump(_) | Terminator::Branch { .. } | Terminator::Exit(_) | Terminator::Trap(_) => 0,
    }
}
