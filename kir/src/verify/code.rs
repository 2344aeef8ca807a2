//! Checks instructions and terminators: what they name exists, and has the type that its place asks for.

use rustc_hash::FxHashSet;

use super::check::{Check, is_valid, require, same_type};
use crate::diagnostic::abridge;
use crate::ir::*;

const INTEGERS: &[Type] = &[Type::I64, Type::I32];

pub(super) struct Code<'m> {
    pub module: &'m Module,
    pub function: &'m Function,
}

impl Code<'_> {
    #[inline]
    fn type_of(&self, operand: Operand) -> Result<Type, &'static str> {
        match operand {
            Operand::Const(value) if is_valid(value, self.module) => Ok(value.ty()),
            Operand::Const(_) => Err("a function does not exist"),
            Operand::Reg(reg) => Ok(self.function.regs.get(reg).ok_or("a register does not exist")?.ty),
        }
    }

    #[inline]
    fn reads(&self, what: &str, operand: Operand, wanted: Type) -> Check {
        self.reads_any(what, operand, &[wanted]).map(drop)
    }

    /// Gives the operand's type, which must be among `wanted`.
    #[inline]
    fn reads_any(&self, what: &str, operand: Operand, wanted: &[Type]) -> Result<Type, String> {
        let found = self.type_of(operand)?;
        if wanted.contains(&found) { Ok(found) } else { Err(misread(what, operand, found, wanted[0])) }
    }

    #[inline]
    fn reads_integer(&self, what: &str, operand: Operand) -> Result<Type, String> {
        self.reads_any(what, operand, INTEGERS)
    }

    #[inline]
    fn writes(&self, dst: Reg, given: Type) -> Check {
        let found = self.type_of(dst.into())?;
        require!(found == given, "the register is {found}, but this gives {given}");
        Ok(())
    }

    fn element(&self, array: ArrayId) -> Result<Element, String> {
        Ok(self.module.arrays.get(array).ok_or("an array does not exist")?.element)
    }

    fn bytes(&self, array: ArrayId) -> Check {
        let element = self.element(array)?;
        let name = &self.module.arrays[array].name;
        require!(element == Element::U8, "`@{}` holds {element}, but must hold u8", abridge(name));
        Ok(())
    }

    fn view(&self, array: ArrayId, view: Element) -> Result<Element, String> {
        require!(view != Element::Func, "a `func` has no bytes to load or store");
        self.bytes(array).map(|()| view)
    }

    fn loads(&self, dst: Reg, element: Element, index: Operand) -> Check {
        self.writes(dst, element.loaded_type(self.reads_integer("the index", index)?))
    }

    fn stores(&self, element: Element, index: Operand, value: Operand) -> Check {
        self.reads_integer("the index", index)?;
        match element.ty() {
            Some(ty) => self.reads("the value", value, ty),
            None => self.reads_integer("the value", value).map(drop),
        }
    }

    fn global(&self, global: GlobalId) -> Result<Type, String> {
        Ok(self.module.globals.get(global).ok_or("a global does not exist")?.initial.ty())
    }

    pub fn inst(&self, inst: &InstKind) -> Check {
        match *inst {
            InstKind::Mov { dst, src } => self.reads("the value", src, self.type_of(dst.into())?),
            InstKind::Unary { op, dst, arg } => {
                self.writes(dst, op.result_type(self.reads_any("the operand", arg, op.operand_types())?))
            }
            InstKind::Binary { op, dst, lhs, rhs } => {
                let ty = self.reads_any("the first operand", lhs, op.operand_types())?;
                self.reads("the second operand", rhs, ty)?;
                self.writes(dst, op.result_type(ty))
            }
            InstKind::Select(ref select) => {
                let ty = self.type_of(select.dst.into())?;
                self.reads_integer("the condition", select.cond)?;
                self.reads("the first choice", select.then, ty)?;
                self.reads("the second choice", select.otherwise, ty)
            }
            InstKind::Load { dst, array, index, .. } => self.loads(dst, self.element(array)?, index),
            InstKind::Store { array, index, value, .. } => self.stores(self.element(array)?, index, value),
            InstKind::LoadBytes { view, dst, array, index, offset: _ } => {
                self.loads(dst, self.view(array, view)?, index)
            }
            InstKind::StoreBytes(ref store) => {
                self.stores(self.view(store.array, store.view)?, store.index, store.value)
            }
            InstKind::LoadGlobal { dst, global } => self.writes(dst, self.global(global)?),
            InstKind::StoreGlobal { global, value } => self.reads("the value", value, self.global(global)?),
            InstKind::Len { dst, array } => self.element(array).and_then(|_| self.writes(dst, Type::I64)),
            InstKind::Grow { dst, array, count } => {
                self.element(array)?;
                self.reads_integer("the count", count)?;
                self.writes(dst, Type::I64)
            }
            InstKind::Copy(ref copy) => {
                let (to, from) = (self.element(copy.to)?, self.element(copy.from)?);
                require!(to == from, "this copies elements of {from} to an array of {to}");
                self.reads_integer("the first index", copy.to_index)?;
                self.reads_integer("the second index", copy.from_index)?;
                self.reads_integer("the count", copy.count).map(drop)
            }
            InstKind::Fill(ref fill) => {
                self.stores(self.element(fill.array)?, fill.index, fill.value)?;
                self.reads_integer("the count", fill.count).map(drop)
            }
            InstKind::Call(ref call) => self.arguments(call).and_then(|()| self.results(call)),
            InstKind::GetC { dst } => self.writes(dst, Type::I64),
            InstKind::PutC { value } => self.reads_integer("the byte", value).map(drop),
            InstKind::PutF { value } => self.reads("the number", value, Type::F64),
        }
    }

    /// The callee, which exists, as messages show it.
    fn name(&self, callee: Callee) -> String {
        match callee {
            Callee::Func(id) => format!("`@{}`", abridge(&self.module.functions[id].name)),
            Callee::Extern(id) => format!("`@{}`", abridge(&self.module.externs[id].name)),
            Callee::Host(call) => format!("`{}`", call.name()),
            Callee::Indirect => "the callee".into(),
        }
    }

    fn arguments(&self, call: &Call) -> Check {
        match call.callee {
            Callee::Func(id) => {
                let function = self.module.functions.get(id).ok_or("a function does not exist")?;
                let params = function.regs.iter().take(function.param_count);
                self.passes(call, params.map(|param| Param::Value(param.ty)))
            }
            Callee::Extern(id) => {
                let item = self.module.externs.get(id).ok_or("an extern does not exist")?;
                self.passes(call, item.params.iter().copied())
            }
            Callee::Host(host) => self.passes(call, host.params().iter().copied()),
            Callee::Indirect => {
                self.reads("the callee", call.reference().ok_or("a call has no callee")?, Type::Func)?;
                require!(call.arrays.is_empty(), "only an extern or a host call takes a place in an array");
                call.args().iter().try_for_each(|&arg| Ok(self.type_of(arg).map(drop)?))
            }
        }
    }

    fn passes(&self, call: &Call, params: impl ExactSizeIterator<Item = Param>) -> Check {
        let (wanted, given) = (params.len(), call.operands.len());
        require!(given == wanted, "{} takes {wanted} argument(s), not {given}", self.name(call.callee));
        let mut arrays = call.arrays.iter();
        for (param, &arg) in params.zip(&call.operands) {
            match param {
                Param::Value(ty) => self.reads("an argument", arg, ty)?,
                Param::Ptr => {
                    self.bytes(*arrays.next().ok_or("an argument for a `ptr` has no array")?)?;
                    self.reads_integer("the index", arg)?;
                }
            }
        }
        require!(arrays.next().is_none(), "only an argument for a `ptr` is a place in an array");
        Ok(())
    }

    fn results(&self, call: &Call) -> Check {
        if call.dsts.len() > 1 {
            let mut seen = FxHashSet::default();
            require!(call.dsts.iter().all(|&dst| seen.insert(dst)), "two results go to one register");
        }
        let Some(results) = self.module.callee_results(call.callee) else {
            return call.dsts.iter().try_for_each(|&dst| Ok(self.type_of(dst.into()).map(drop)?));
        };
        let (given, taken) = (results.len(), call.dsts.len());
        require!(given > 0 || taken == 0, "{} returns nothing", self.name(call.callee));
        require!(
            taken == 0 || taken == given,
            "{} gives {given} result(s), not {taken}",
            self.name(call.callee)
        );
        call.dsts.iter().zip(results).try_for_each(|(&dst, &ty)| self.writes(dst, ty))
    }

    fn switch(&self, switch: &Switch) -> Check {
        let ty = self.reads_integer("the value", switch.value)?;
        let mut keys = FxHashSet::default();
        for &(key, _) in &switch.cases {
            require!(keys.insert(key), "the switch has two cases for {key}");
            require!(Const::int_of(ty, key).int() == key, "the key {key} does not fit in a signed {ty}");
        }
        Ok(())
    }

    fn returns(&self, values: &[Operand]) -> Check {
        match self.function.results[..] {
            ref types if types.len() == values.len() => {
                values.iter().zip(types).try_for_each(|(&value, &ty)| self.reads("the result", value, ty))
            }
            [] => Err("this function returns nothing".into()),
            [Type::Func] => Err("this function must return a func".into()),
            [ty] => Err(format!("this function must return an {ty}")),
            ref types => Err(format!("this function must return {} values", types.len())),
        }
    }

    fn tail_call(&self, call: &Call) -> Check {
        self.arguments(call)?;
        require!(call.dsts.is_empty(), "a tail call writes no register");
        match call.callee {
            Callee::Func(id) => {
                let agrees = self.module.functions[id].results == self.function.results;
                require!(agrees, "{} must have the same results as this function", self.name(call.callee));
                Ok(())
            }
            Callee::Indirect => Ok(()),
            Callee::Extern(_) | Callee::Host(_) => Err("only a function can be tail-called".into()),
        }
    }

    fn trap(&self, Trapping { reason, names, values }: &Trapping) -> Check {
        require!(!reason.contains(char::is_control), "a trap's reason may not hold control characters");
        require!(values.len() <= MAX_TRAP_VALUES, "a trap may have at most {MAX_TRAP_VALUES} values");
        require!(names.len() == values.len(), "a trap has one name for each value");
        let is_name =
            |name: &Name| name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_name_char);
        require!(names.iter().all(is_name), "each value of a trap needs a name");
        values.iter().try_for_each(|&value| self.reads("a trap's value", value, Type::F64))
    }

    pub fn terminator(&self, terminator: &Terminator) -> Check {
        require!(
            terminator.successors().all(|target| target < self.function.blocks.len()),
            "a block does not exist"
        );
        match terminator {
            Terminator::Jump(_) => Ok(()),
            Terminator::Branch { cond, .. } => self.reads_integer("the condition", *cond).map(drop),
            Terminator::Switch(switch) => self.switch(switch),
            Terminator::Return(values) => self.returns(values),
            Terminator::TailCall(call) => self.tail_call(call),
            Terminator::Exit(status) => self.reads_integer("the status", *status).map(drop),
            Terminator::Trap(trap) => self.trap(trap),
        }
    }
}

/// Says what is wrong with an operand, and for a constant how to mend it.
#[cold]
fn misread(what: &str, operand: Operand, found: Type, wanted: Type) -> String {
    let message = same_type(what, found, wanted).expect_err("the types differ");
    match (operand.as_int(), operand.as_float()) {
        (Some(whole), _) if wanted.is_float() => format!("{message}: write {whole}.0"),
        (_, Some(number)) if wanted == Type::F32 => format!("{message}: write {number:?}:f32 to round it"),
        _ => message,
    }
}
