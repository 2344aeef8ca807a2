//! Watches one run, and holds each step against what the analyses have claimed.

use kir::analysis::{ANY_BITS, const_bits};
use kir::ir::*;
use kir::opt::Effects;
use kir::opt::claims::{Claims, Element, Reach};
use kir::text::Printer;
use kir_runtime::Ending;

use crate::interp::plain::{Fuel, Observer, Position};

/// Each access is compared with this many before it in the same call, which is more than passes look at.
const MAX_ACCESSES: usize = 32;

/// Each effect, and what its absence is called.
const ABSENCES: [(Effects, &str); 4] = [
    (Effects::READS, "to read no memory"),
    (Effects::WRITES, "to write no memory"),
    (Effects::INPUT_OUTPUT, "to do no input or output"),
    (Effects::MAY_NOT_RETURN, "to come to an end without a trap"),
];

pub struct Witness<'w> {
    module: &'w Module,
    claims: &'w Claims,
    fuel: Fuel,
    /// The calls under way, the innermost last.
    calls: Vec<Activation>,
    falsehood: Option<String>,
}

struct Activation {
    /// Its latest step.
    at: Position,
    /// The effects that the calls which led to it allow, and those that its latest step may have too.
    allowed: Effects,
    allowed_now: Effects,
    /// Its latest loads and stores, with the elements that each really reached.
    accesses: Vec<(Element, Reach)>,
}

/// What is claimed, and what has happened instead.
type Check = Result<(), (String, String)>;

impl<'w> Witness<'w> {
    pub fn new(module: &'w Module, claims: &'w Claims, fuel: Fuel) -> Self {
        Self { module, claims, fuel, calls: Vec::new(), falsehood: None }
    }

    /// The claim that the run has shown to be false, if there is one. Its first line names only the kind.
    pub fn falsehood(mut self, ending: &Ending) -> Option<String> {
        let has_returned = self.calls.last().is_none_or(|call| {
            let block = &self.module.functions[call.at.function].blocks[call.at.block];
            call.at.index == block.insts.len() && matches!(block.terminator, Terminator::Return(_))
        });
        let was_stopped = self.falsehood.is_some() || *ending == Ending::Trap(Fuel::REASON.into());
        if !has_returned
            && !was_stopped
            && let Err(problem) = self.has_effect(Effects::MAY_NOT_RETURN)
        {
            self.record(problem);
        }
        self.falsehood
    }

    fn record(&mut self, (claim, truth): (String, String)) {
        let at = self.calls.last().expect("a step is under way").at;
        let function = &self.module.functions[at.function];
        let (block, mut printer) = (&function.blocks[at.block], Printer::within(self.module, function));
        match block.insts.get(at.index) {
            Some(inst) => printer.inst(function, &inst.kind),
            None => printer.terminator(&block.terminator),
        };
        self.falsehood = Some(format!("{claim}\nBut at `{}` in @{}, {truth}.", printer.out, function.name));
    }

    fn call(&mut self) -> &mut Activation {
        self.calls.last_mut().expect("a step is under way")
    }

    fn check(&mut self, at: Position, registers: &[u64]) -> Check {
        let function = &self.module.functions[at.function];
        let block = &function.blocks[at.block];
        let value_of = |operand: Operand| match operand {
            Operand::Reg(reg) => Const::from_bits(function.regs[reg].ty, registers[reg.index()]),
            Operand::Const(value) => value,
        };
        let mut read = Ok(());
        let mut check_read = |reg: Reg| {
            let (claim, value) = (self.claims.functions[at.function].regs[reg], value_of(reg.into()));
            if !claim.holds_of(value, |base| registers[base.index()]) {
                let names = LocalNames::of(function).regs;
                let sum = claim.low_bits.filter(|&(base, ..)| base != reg).map(|(base, offset, bits)| {
                    format!(", with the low {bits} of %{} + {offset}", names[base])
                });
                let (name, value, bits, sum) =
                    (&names[reg], value.bits() as i64, claim.bits, sum.unwrap_or_default());
                let truth = format!("%{name} is {value}, and is taken to fit in {bits} bits{sum}");
                read = Err(("an analysis is wrong about the bits of a value".into(), truth));
            } else if let Some(range) = claim.range.filter(|range| !range.holds_of(value)) {
                let truth = format!(
                    "%{} is {value:?}, and is taken to be in {range:?}",
                    LocalNames::of(function).regs[reg]
                );
                read = Err(("an analysis is wrong about the range of a value".into(), truth));
            }
        };
        let Some(Inst { kind, .. }) = block.insts.get(at.index) else {
            block.terminator.for_each_use(check_read);
            return read;
        };
        // Among the copies of an edge, some values are of the next round of a loop and some are not.
        if !matches!(kind, InstKind::Mov { .. }) {
            kind.for_each_use(&mut check_read);
        }
        read?;

        let claim = self.claims.functions[at.function].insts[at.block][at.index];
        let call = self.call();
        call.allowed_now = call.allowed & claim.effects;
        let arrays = &self.module.arrays;
        let reach = |array, index, offset: u32, extent: usize| {
            let start = u128::from(value_of(index).bits()) + u128::from(offset);
            (array, start..start + extent as u128)
        };
        // A narrow element keeps only the low bits of a value.
        let element_bits = |array: ArrayId| {
            if arrays[array].element.is_narrow() { ANY_BITS } else { self.claims.element_bits[array] }
        };
        let (effects, reached): (&[Effects], _) = match *kind {
            InstKind::Load { array, .. } if self.claims.is_table[array] => (&[], None),
            InstKind::Store { array, .. } if self.claims.is_table[array] => {
                return Err(("an array is taken never to change".into(), "it is stored to".into()));
            }
            InstKind::Load { array, index, .. } => (&[Effects::READS], Some(reach(array, index, 0, 1))),
            InstKind::LoadBytes { view, array, index, offset, .. } => {
                (&[Effects::READS], Some(reach(array, index, offset, view.size())))
            }
            InstKind::Store { array, index, value, .. } => {
                fits(value_of(value), element_bits(array))?;
                (&[Effects::WRITES], Some(reach(array, index, 0, 1)))
            }
            InstKind::StoreBytes(ref store) => {
                (&[Effects::WRITES], Some(reach(store.array, store.index, store.offset, store.view.size())))
            }
            InstKind::Fill(ref fill) => {
                fits(value_of(fill.value), element_bits(fill.array))?;
                (&[Effects::WRITES], None)
            }
            InstKind::LoadGlobal { .. } | InstKind::Len { .. } => (&[Effects::READS], None),
            InstKind::StoreGlobal { global, value } => {
                fits(value_of(value), self.claims.global_bits[global])?;
                (&[Effects::WRITES], None)
            }
            InstKind::Copy(_) | InstKind::Grow { .. } => (&[Effects::READS, Effects::WRITES], None),
            InstKind::Call(ref call) if matches!(call.callee, Callee::Host(_)) => {
                (&[Effects::READS, Effects::WRITES, Effects::INPUT_OUTPUT], None)
            }
            InstKind::GetC { .. } | InstKind::PutC { .. } | InstKind::PutF { .. } => {
                (&[Effects::INPUT_OUTPUT], None)
            }
            InstKind::Mov { .. } | InstKind::Unary { .. } | InstKind::Binary { .. } => (&[], None),
            InstKind::Select(_) | InstKind::Call(_) => (&[], None),
        };
        effects.iter().try_for_each(|&effect| self.has_effect(effect))?;
        claim.element.zip(reached).map_or(Ok(()), |(element, reached)| self.reaches(element, reached))?;
        self.call()
            .accesses
            .retain(|(element, _)| element.base.is_none_or(|base| !kind.dsts().contains(&base)));
        Ok(())
    }

    fn has_effect(&mut self, effect: Effects) -> Check {
        let denied =
            ABSENCES.iter().find(|(listed, _)| *listed == effect && !self.call().allowed_now.has_any(effect));
        denied.map_or(Ok(()), |(_, absence)| {
            Err((
                format!("an instruction, or a call that led to it, is taken {absence}"),
                "that is not so".into(),
            ))
        })
    }

    fn reaches(&mut self, element: Element, reached: Reach) -> Check {
        let accesses = &mut self.call().accesses;
        for (earlier, reached_then) in &*accesses {
            if !element.agrees_with(&reached, *earlier, reached_then) {
                let (index, earlier_index) = (reached.1.start, reached_then.1.start);
                let truth =
                    format!("the index is {index}, and that of an earlier access was {earlier_index}");
                return Err(("an analysis is wrong about whether two accesses meet".into(), truth));
            }
        }
        if accesses.len() == MAX_ACCESSES {
            accesses.remove(0);
        }
        accesses.push((element, reached));
        Ok(())
    }
}

fn fits(value: Const, bits: u8) -> Check {
    if const_bits(value) <= bits {
        return Ok(());
    }
    let truth = format!("the value is {}, which has more than {bits}", value.int());
    Err(("an analysis is wrong about the bits that memory holds".into(), truth))
}

impl Observer for Witness<'_> {
    fn frame(&mut self, at: Position, depth: usize, registers: &[u64]) -> Result<(), Ending> {
        self.calls.truncate(depth + 1);
        // A tail call takes over its caller's frame.
        let restarts = self.calls.len() > depth && at.index == 0 && at.block == BlockId::ENTRY;
        if restarts {
            self.call().accesses.clear();
        } else if self.calls.len() == depth {
            let allowed = self.calls.last().map_or(Effects::ALL, |caller| caller.allowed_now);
            self.calls.push(Activation { at, allowed, allowed_now: allowed, accesses: Vec::new() });
        }
        let call = self.call();
        (call.at, call.allowed_now) = (at, call.allowed);
        self.check(at, registers).map_err(|problem| {
            self.record(problem);
            Ending::Trap("a claim is false".into())
        })
    }

    fn step(&mut self, at: Position) -> Result<(), Ending> {
        self.fuel.step(at)
    }
}
