//! Calls and their arguments.

use kir::ir::*;

use super::state::{Generator, Parameter, Role, Routine};
use crate::generate::budget::STEPS_PER_CALL;

impl Generator {
    /// Mostly the caller's own variables, each once, in another order.
    pub fn permuted_arguments(&mut self, params: &[Parameter]) -> Vec<Operand> {
        let mut unused = self.body.variables.clone();
        self.random.shuffle(&mut unused);
        let argument = |&Parameter { ty, role }: &Parameter| {
            let argument = match (role, unused.iter().position(|&reg| self.type_of(reg) == ty)) {
                (Role::Callback(family), _) => self.member_of(family),
                (Role::Fixed(value), _) if self.random.chance(95) => value.into(),
                (Role::Masked(mask), _) => self.masked(mask),
                (Role::Unused, _) if self.random.chance(50) => self.random.constant(ty).into(),
                (_, Some(position)) if self.random.chance(80) => unused.remove(position).into(),
                _ => self.value(ty, 1),
            };
            self.convert(argument, ty)
        };
        params.iter().map(argument).collect()
    }

    pub fn arguments(&mut self, callee: &Routine) -> Vec<Operand> {
        let Some(depth) = callee.depth else { return self.permuted_arguments(&callee.params) };
        let depth = if self.random.chance(50) { self.masked(depth) } else { Operand::int(depth) };
        let depth = self.convert(depth, callee.params[0].ty);
        [vec![depth, Operand::int(1)], self.permuted_arguments(&callee.params[2..])].concat()
    }

    /// A call that as yet keeps no result: through `reference`, or else of `callee` itself.
    fn bare_call(&mut self, callee: &Routine, reference: Option<Operand>, args: Vec<Operand>) -> Box<Call> {
        self.body.steps += self.body.repeats * callee.steps;
        let target = if reference.is_some() { Callee::Indirect } else { Callee::Func(callee.id) };
        Call::new(target, None, args.into_iter().chain(reference))
    }

    fn maybe_reference_to(&mut self, callee: &Routine) -> Option<Operand> {
        self.in_kir_2(15).then(|| self.disguised(Const::func(callee.id)))
    }

    pub fn call(&mut self, callee: &Routine, args: Vec<Operand>) -> Vec<Operand> {
        let reference = self.maybe_reference_to(callee);
        self.call_through(callee, reference, args)
    }

    pub fn call_through(
        &mut self,
        callee: &Routine,
        reference: Option<Operand>,
        args: Vec<Operand>,
    ) -> Vec<Operand> {
        let mut call = self.bare_call(callee, reference, args);
        call.dsts = callee.results.iter().map(|&ty| self.body.function.add_reg(ty, "")).collect();
        let results = call.dsts.iter().map(|&dst| dst.into()).collect();
        self.emit(InstKind::Call(call));
        results
    }

    pub fn tail_call(&mut self, callee: &Routine, args: Vec<Operand>) -> Terminator {
        let reference = self.random.chance(35).then(|| self.disguised(Const::func(callee.id)));
        Terminator::TailCall(self.bare_call(callee, reference, args))
    }

    pub fn can_afford(&self, callee: &Routine) -> bool {
        let body = &self.body;
        let is_quick = body.steps + body.repeats * callee.steps <= STEPS_PER_CALL;
        is_quick && !body.is_leaf && (callee.is_pure || !body.is_pure)
    }

    fn affordable_callee(&mut self, is_wanted: impl Fn(&Routine) -> bool) -> Option<Routine> {
        let callees = self.callable.iter().filter(|callee| self.can_afford(callee) && is_wanted(callee));
        self.random.pick_any(callees.cloned().collect::<Vec<_>>())
    }

    pub fn call_for_value(&mut self, ty: Type) -> Operand {
        let result = self.affordable_callee(|_| true).filter(|_| self.body.room > 0).and_then(|callee| {
            // Arguments may be calls in turn, so the room must shrink before they are made.
            self.body.room -= callee.params.len() as i64;
            let args = self.arguments(&callee);
            let results = self.call(&callee, args);
            self.random.pick_any(results)
        });
        result.unwrap_or_else(|| self.operand(ty))
    }

    /// Of several results, some go unused.
    pub fn keep_some(&mut self, results: Vec<Operand>) {
        let percent = (150 / results.len().max(1) as u32).max(25);
        for result in results {
            if self.random.chance(percent) {
                self.keep(result);
            }
        }
    }

    /// A call, perhaps twice with the same arguments. Its results may be dropped, or go straight to
    /// variables, which may be among its arguments.
    pub fn call_statement(&mut self) {
        let Some(callee) = self.affordable_callee(|_| true) else { return self.statements(1) };
        let args = self.arguments(&callee);
        for _ in 0..self.random.between(1, 2) {
            if self.random.chance(65) {
                let results = self.call(&callee, args.clone());
                self.keep_some(results);
                continue;
            }
            let mut call = self.bare_call(&callee, None, args.clone());
            for &ty in if self.random.chance(40) { &[] } else { &callee.results[..] } {
                let variable = self.variable(ty).filter(|variable| !call.dsts.contains(variable));
                call.dsts.push(variable.unwrap_or_else(|| self.body.function.add_reg(ty, "")));
            }
            self.emit(InstKind::Call(call));
        }
    }

    /// Ends the function, and gives its checksum a way to the output: perhaps as an argument of a tail call.
    pub fn leave(&mut self) -> Terminator {
        let results = self.body.function.results.clone();
        let callee = self.affordable_callee(|callee| callee.results[..] == results[..]);
        let Some(callee) = callee.filter(|_| self.in_kir_2(60)) else { return self.return_sum() };
        let mut args = self.arguments(&callee);
        let carrier = callee.params.iter().rposition(|param| param.role == Role::Variable);
        let carrier = carrier.expect("every callable function has a variable beside its depth");
        args[carrier] = self.sum_as(callee.params[carrier].ty);
        if !self.body.is_pure {
            self.show(self.body.sum.into());
        }
        let family = self.families.iter().position(|family| family.members.contains(&callee.id));
        match family.filter(|&family| self.can_afford(&self.families[family].routine)) {
            Some(family) => {
                let (routine, reference) = (self.families[family].routine.clone(), self.member_of(family));
                Terminator::TailCall(self.bare_call(&routine, Some(reference), args))
            }
            None => self.tail_call(&callee, args),
        }
    }
}
