//! References to functions: in tables, globals, parameters and registers, with right and wrong signatures.

use kir::ir::*;
use kir::ops::BinaryOp::*;

use super::state::{Family, Generator, Routine};

/// Of the half of a table that holds only members.
const MEMBER_MASK: i64 = 3;

impl Generator {
    /// The newest function and all that are called like it.
    pub fn add_family(&mut self) {
        let newest = self.callable.last().expect("a function has just been added").clone();
        let alike: Vec<_> = self.callable.iter().filter(|other| other.is_called_like(&newest)).collect();
        let steps = alike.iter().map(|member| member.steps).max().unwrap_or(0);
        let routine = Routine { steps, is_pure: alike.iter().all(|member| member.is_pure), ..newest };
        let members: Vec<_> = alike.iter().map(|member| member.id).collect();
        let stranger = self.add_stranger(routine.id);

        let mut entries: Vec<_> = (0..6).map(|_| Const::func(self.random.pick(&members))).collect();
        let global = self.module.globals.push(Global::new(self.new_name("chosen"), entries[0]));
        entries.extend([Const::NULL, Const::func(stranger)]);
        self.random.shuffle(&mut entries[MEMBER_MASK as usize + 1..]);
        let table = Array {
            max_len: self.random.pick(&[8, 8, 100]),
            ..Array::new(self.new_name("table"), Type::Func, 8, entries)
        };
        let table = self.module.arrays.push(table);
        self.families.push(Family { routine, members, global, table, stranger });
    }

    /// A function whose signature is only just not that of `model`.
    fn add_stranger(&mut self, model: FuncId) -> FuncId {
        let Signature { mut params, mut results } = self.module.functions[model].signature();
        let list = if self.random.chance(50) { &mut params } else { &mut results };
        match self.random.pick_any(0..list.len()) {
            Some(at) if self.random.chance(60) => {
                list[at] = if list[at] == Type::I64 { Type::I32 } else { Type::I64 }
            }
            Some(_) if self.random.chance(50) => list.truncate(list.len() - 1),
            _ => list.push(Type::I64),
        }
        let mut function = Function::new(format!("stranger{}", model.index()), results.iter().copied());
        params.iter().for_each(|&ty| _ = function.add_param(ty, "p"));
        let block = function.add_block("start");
        function.blocks[block].terminator = Terminator::ret(results.iter().map(|ty| ty.zero().into()));
        self.module.functions.push(function)
    }

    /// A reference to one of the family with this index, unless it slips.
    pub fn member_of(&mut self, index: usize) -> Operand {
        let Family { members, global, table, .. } = self.families[index].clone();
        let [first, second] = [(); 2].map(|()| Const::func(self.random.pick(&members)).into());
        let callback = self.body.callbacks.iter().find(|&&(_, family)| family == index).map(|&(reg, _)| reg);
        match (self.random.below(if self.body.is_pure { 3 } else { 7 }), callback) {
            (_, Some(callback)) if self.random.chance(60) => callback.into(),
            (0, _) => first,
            (1, _) => {
                let cond = self.masked(1);
                self.select(cond, first, second)
            }
            (2, _) => self.relayed(first),
            (3, _) => self.load_global(global),
            _ => {
                let mask = if self.slips() { 2 * MEMBER_MASK + 1 } else { MEMBER_MASK };
                let index = self.masked(mask);
                self.load_from(table, index)
            }
        }
    }

    fn change_members(&mut self, index: usize) {
        let (Family { global, table: array, .. }, value) =
            (self.families[index].clone(), self.member_of(index));
        let [at, other, count] = [1, 2, 2].map(|mask| self.masked(mask));
        match self.random.below(5) {
            0 => self.emit(InstKind::StoreGlobal { global, value }),
            1 => self.emit(InstKind::store(array, other, value)),
            2 => self.fill(array, at, value, count),
            3 => self.copy_range((array, at), (array, other), count),
            _ => self.grow(array, count),
        }
    }

    /// The reference may change in a branch or a loop, or be one that only a test keeps from being called.
    pub fn call_by_reference(&mut self) {
        let affordable: Vec<_> =
            (0..self.families.len()).filter(|&at| self.can_afford(&self.families[at].routine)).collect();
        let Some(index) = self.random.pick_any(affordable) else { return self.call_statement() };
        let Family { routine, table, stranger, members, .. } = self.families[index].clone();
        let first = self.member_of(index);
        let reference = self.named("callee", first);
        let call = |this: &mut Self| {
            let args = this.arguments(&routine);
            let results = this.call_through(&routine, Some(reference.into()), args);
            this.keep_some(results);
        };
        match self.random.below(if self.body.is_pure { 2 } else { 5 }) {
            0 => call(self),
            1 => self.maybe_in_loop(|this| {
                call(this);
                let (cond, next) = (this.condition(0), this.member_of(index));
                this.only_if(cond, |this| this.mov(reference, next));
            }),
            2 => {
                self.change_members(index);
                let second = self.member_of(index);
                let is_same = self.binary(Eq, first, second);
                self.observe(is_same);
                self.mov(reference, second);
                call(self);
            }
            // What the callee does to memory must show.
            3 => self.around_a_global(call),
            _ => {
                let at = self.masked(2 * MEMBER_MASK + 1);
                let any = self.load_from(table, at);
                self.mov(reference, any);
                let [is_set, is_known] =
                    [Const::NULL, Const::func(stranger)].map(|bad| self.binary(Ne, any, bad.into()));
                let is_safe = match self.random.chance(50) {
                    true => self.binary(And, is_set, is_known),
                    false => self.binary(Eq, Const::func(members[0]).into(), any),
                };
                self.maybe_in_loop(|this| this.only_if(is_safe, call));
            }
        }
    }
}
