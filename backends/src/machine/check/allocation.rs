//! Validates an allocation without running it (Rideau and Leroy, "Validating register allocation and
//! spilling").
//!
//! Going backwards through both versions of the function, it collects *demands*: this register of
//! the original must be in that place. A read makes a demand. A copy moves it to the copy's source.
//! The instruction that computes the value meets it, and any other write to the place breaks it. No
//! demand may be left at the start.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use super::verdict::Verdict;
use crate::machine::mir::{Arg, BlockId, Colours, Function, Inst, Op, Operation, Reg, Tables};
use crate::machine::registers::{Phys, RegSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Machine(Phys),
    Slot(u32),
}

impl Place {
    const FIRST: Place = Place::Machine(Phys::int(0));
    const LAST: Place = Place::Slot(u32::MAX);
}

#[derive(Default)]
struct Demands {
    by_value: BTreeSet<(Reg, Place)>,
    by_place: BTreeSet<(Place, Reg)>,
}

impl Demands {
    fn add(&mut self, value: Reg, place: Place) {
        self.by_value.insert((value, place));
        self.by_place.insert((place, value));
    }

    /// Removes the demands for `value`, and gives their places.
    fn take_value(&mut self, value: Reg) -> Vec<Place> {
        let found = self.by_value.extract_if((value, Place::FIRST)..=(value, Place::LAST), |_| true);
        found.map(|(_, place)| place).inspect(|&place| _ = self.by_place.remove(&(place, value))).collect()
    }

    /// Removes the demands on `place`, and gives their values.
    fn take_place(&mut self, place: Place) -> Vec<Reg> {
        let all = (place, Reg::new(0))..=(place, Reg::from_raw_unchecked(u32::MAX));
        let found = self.by_place.extract_if(all, |_| true);
        found.map(|(_, value)| value).inspect(|&value| _ = self.by_value.remove(&(value, place))).collect()
    }

    fn destroy(&mut self, place: Place) -> Verdict {
        match self.take_place(place).first() {
            Some(value) => Err(format!("{place:?} is overwritten while it holds {value:?}")),
            None => Ok(()),
        }
    }

    /// `value` is computed here, into `place` if anywhere.
    fn define(&mut self, value: Option<Reg>, place: Option<Place>) -> Verdict {
        let wanted_in = value.map(|value| self.take_value(value)).unwrap_or_default();
        if let Some(other) = wanted_in.into_iter().find(|&wanted| Some(wanted) != place) {
            return Err(format!("{value:?} is written to {place:?}, but read from {other:?}"));
        }
        place.map_or(Ok(()), |place| self.destroy(place))
    }
}

struct Checker<'a> {
    tables: &'a Tables,
    colours: &'a Colours,
    demands: Demands,
}

pub fn check_allocation<O: Operation>(
    original: &Function<O>,
    allocated: &Function<O>,
    colours: &Colours,
    registers: RegSet,
) -> Verdict {
    for (reg, info) in allocated.regs.iter_enumerated() {
        if !registers.only(info.class).contains(colours[reg]) {
            return Err(format!("{reg:?} may not have {:?}", colours[reg]));
        }
    }
    let cfg = original.cfg();
    let mut at_start: IndexVec<BlockId, Vec<(Reg, Place)>> =
        original.blocks.iter().map(|_| Vec::new()).collect();
    let mut pending: BTreeSet<usize> = (0..cfg.rpo().len()).collect();
    while let Some(block) = pending.pop_last().map(|place| cfg.rpo()[place]) {
        let mut checker = Checker { tables: &original.tables, colours, demands: Demands::default() };
        let at_end = cfg.succs(block).iter().flat_map(|&succ| &at_start[succ]);
        at_end.for_each(|&(value, place)| checker.demands.add(value, place));
        checker.block(&original.blocks[block].insts, &allocated.blocks[block].insts)?;
        if checker.demands.by_value.len() != at_start[block].len() {
            at_start[block] = checker.demands.by_value.into_iter().collect();
            pending.extend(cfg.preds(block).iter().map(|&pred| cfg.rpo_index(pred)));
        }
    }
    at_start[0].first().map_or(Ok(()), |(value, place)| Err(format!("{value:?} never gets to {place:?}")))
}

impl Checker<'_> {
    fn place(&self, arg: Arg) -> Option<Place> {
        match arg {
            Arg::Reg(reg) => Some(Place::Machine(self.colours[reg])),
            Arg::Slot(slot) => Some(Place::Slot(slot)),
            _ => None,
        }
    }

    fn block<O: Operation>(&mut self, original: &[Inst<O>], allocated: &[Inst<O>]) -> Verdict {
        let mut allocated = allocated.iter().rev().peekable();
        for before in original.iter().rev() {
            while let Some(added) = allocated.next_if(|inst| inst.id == 0) {
                self.copy(added)?;
            }
            match allocated.next_if(|after| after.id == before.id) {
                Some(after) => self.pair(before, after),
                None if before.def().is_none() || self.tables.may_fault(before) => {
                    Err("it is missing".into())
                }
                None => self.demands.define(before.def(), None),
            }
            .map_err(|error| format!("at {before:?}: {error}"))?;
        }
        allocated.try_for_each(|added| self.copy(added))
    }

    /// The places that a copy writes and reads, unless it has another kind of operand.
    fn copied_places<O: Operation>(&self, inst: &Inst<O>) -> Option<(Place, Place)> {
        if inst.op == Op::Move { self.place(inst.dst?).zip(self.place(inst.args[0])) } else { None }
    }

    fn copy<O: Operation>(&mut self, inst: &Inst<O>) -> Verdict {
        let (to, from) =
            self.copied_places(inst).ok_or_else(|| format!("{inst:?} was added, but is no copy"))?;
        self.demands.take_place(to).into_iter().for_each(|value| self.demands.add(value, from));
        Ok(())
    }

    fn pair<O: Operation>(&mut self, before: &Inst<O>, after: &Inst<O>) -> Verdict {
        if before.op != after.op || before.args.len() != after.args.len() {
            return Err(format!("it became {after:?}"));
        }
        if let Some((dst, src)) = before.as_copy() {
            self.demands.take_value(dst).into_iter().for_each(|place| self.demands.add(src, place));
            return self.copy(after);
        }
        match (before.dst, after.dst) {
            (Some(Arg::Reg(value)), Some(dst)) if self.place(dst).is_some() => {
                self.demands.define(Some(value), self.place(dst))?
            }
            (Some(memory), Some(dst)) if memory.is_memory() => self.read(memory, dst)?,
            (None, None) => {}
            _ => return Err(format!("it writes {:?}", after.dst)),
        }
        self.tables
            .clobbers(before.op)
            .iter()
            .try_for_each(|phys| self.demands.destroy(Place::Machine(phys)))?;
        let mut positions =
            (0..after.args.len()).filter(|&position| matches!(after.args[position], Arg::Slot(_)));
        if let Some(position) = positions.find(|&position| !after.op.can_read_slot(position)) {
            return Err(format!("its operand {position} cannot be a slot"));
        }
        before.args.iter().zip(&after.args).try_for_each(|(&before, &after)| self.read(before, after))
    }

    fn read(&mut self, before: Arg, after: Arg) -> Verdict {
        let mut same_index = before;
        same_index.reg_mut().into_iter().zip(after.reg()).for_each(|(index, new)| *index = new);
        let place = match before {
            Arg::Reg(_) if self.place(after).is_some() => self.place(after),
            _ if same_index == after => after.reg().map(|index| Place::Machine(self.colours[index])),
            _ => return Err(format!("{before:?} became {after:?}")),
        };
        before.reg().zip(place).into_iter().for_each(|(value, place)| self.demands.add(value, place));
        Ok(())
    }
}
