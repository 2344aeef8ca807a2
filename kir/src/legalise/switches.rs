//! Leaves only the switches that a target takes. Any other becomes a binary search, which ends in branches or in
//! smaller switches.
//!
//! A huge switch whose keys have gaps or share targets first moves its keys into memory. C compilers and LLVM take
//! quadratic time in such keys, and V8 takes seconds over a block that thousands of edges lead to.
//!
//! ```text
//! switch %k, d [10: a, 11: b, 13: a, ...]      %index = sub %k, 10                # and to d if it is outside
//!                                          =>  %target = load @targets[%index]    # [1, 2, 0, 1, ...]
//!                                              switch %target, d [1: a, 2: b]
//! ```

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use super::features::Form;
use super::job::Job;
use super::takes::Tables;
use super::writer::{Old, Writer, int};
use crate::ir::*;
use crate::ops::{BinaryOp, UnaryOp};

/// A table in memory may have this many places for each case. Keys that are further apart are searched for.
const MAX_PLACES_PER_CASE: u64 = 16;
/// Up to this many keys are compared in turn.
const FEW_CASES: usize = 3;

type Case = (i64, BlockId);

pub(super) fn lower(job: &mut Job) -> bool {
    let takes_any = job.taken.has(Form::Switch) && job.tables == Tables::ANY;
    if takes_any || !job.survey.uses.has(Form::Switch) {
        return false;
    }
    job.module.functions.indices().fold(false, |any, id| lower_in(job, id, usize::MAX) | any)
}

/// Also splits each switch of over `max_cases`. Gives whether it changed the function.
pub(super) fn lower_in(job: &mut Job, id: FuncId, max_cases: usize) -> bool {
    let rules = Rules { tables: job.taken.has(Form::Switch).then_some(job.tables), max_cases };
    let is_refused =
        |block: &Block| matches!(&block.terminator, Terminator::Switch(switch) if !rules.take(&switch.cases));
    if !job.module.functions[id].blocks.iter().any(is_refused) {
        return false;
    }
    job.rewrite(id, |job, writer, old| match old {
        Old::End(Terminator::Switch(mut switch)) if !rules.take(&switch.cases) => {
            switch.cases.sort_unstable();
            if rules.want_look_up(&switch.cases) {
                switch = look_up(job, writer, &switch);
            }
            let Switch { value, cases, default } = switch;
            Search { writer, rules, value, default }.among(&cases, i64::MIN..=i64::MAX);
        }
        old => writer.keep(old),
    });
    true
}

#[derive(Clone, Copy)]
struct Rules {
    tables: Option<Tables>,
    max_cases: usize,
}

impl Rules {
    fn take(self, cases: &[Case]) -> bool {
        let Some(tables) = self.tables else { return false };
        let entries = entries(cases);
        (tables.min_cases..=self.max_cases).contains(&cases.len())
            && entries <= tables.max_entries
            && cases.iter().all(|(key, _)| key.unsigned_abs() <= tables.max_key)
            && (tables.max_spread == u64::MAX
                || entries <= tables.max_spread.saturating_mul(cases.len() as u64) && cases.is_sorted())
            && !self.want_look_up(cases)
    }

    fn want_look_up(self, cases: &[Case]) -> bool {
        self.tables.is_some_and(|tables| {
            let targets = || cases.iter().map(|&(_, target)| target).collect::<FxHashSet<_>>().len();
            cases.len() > tables.max_repeats && entries(cases) - targets() as u64 > tables.max_repeats as u64
        })
    }
}

/// Of a table from the least key to the greatest.
fn entries(cases: &[Case]) -> u64 {
    let keys = || cases.iter().map(|&(key, _)| key);
    keys().min().zip(keys().max()).map_or(0, |(least, greatest)| greatest.abs_diff(least).saturating_add(1))
}

struct Search<'w, 'f> {
    writer: &'w mut Writer<'f>,
    rules: Rules,
    value: Operand,
    default: BlockId,
}

impl Search<'_, '_> {
    /// Ends the block with a choice among the sorted `cases`, given that the value is within `bounds`.
    fn among(&mut self, cases: &[Case], bounds: RangeInclusive<i64>) {
        let (least, greatest) = bounds.into_inner();
        if cases.is_empty() {
            self.writer.jump(self.default);
        } else if self.rules.take(cases) {
            self.writer.end(Terminator::Switch(Switch {
                value: self.value,
                cases: cases.to_vec(),
                default: self.default,
            }));
        } else if cases.len() <= FEW_CASES {
            let key = cases[0].0;
            let rest = if key == least { key.saturating_add(1) } else { least };
            self.decide(BinaryOp::Eq, key, [(&cases[..1], key..=key), (&cases[1..], rest..=greatest)]);
        } else {
            let (below, above) = cases.split_at(cases.len() / 2);
            let pivot = above[0].0;
            self.decide(BinaryOp::Lt, pivot, [(below, least..=pivot - 1), (above, pivot..=greatest)]);
        }
    }

    /// Compares the value with `key`. The arms are what is left to choose from if that holds, and if not.
    fn decide(&mut self, op: BinaryOp, key: i64, arms: [(&[Case], RangeInclusive<i64>); 2]) {
        let key = Const::int_of(self.writer.type_of(self.value), key);
        let cond = self.writer.binary(op, self.value, key.into());
        let settled = arms.each_ref().map(|(cases, bounds)| match **cases {
            [] => Some(self.default),
            [(_, only)] if bounds.start() == bounds.end() => Some(only),
            _ => None,
        });
        let targets = settled.map(|target| target.unwrap_or_else(|| self.writer.label("search")));
        self.writer.branch(cond, targets[0], targets[1]);
        for (index, (cases, bounds)) in
            arms.into_iter().enumerate().filter(|&(index, _)| settled[index].is_none())
        {
            self.writer.enter(targets[index]);
            self.among(cases, bounds);
        }
    }
}

/// Loads the number of the target, and gives the switch on that. The keys of both are sorted.
fn look_up(job: &mut Job, writer: &mut Writer, switch: &Switch) -> Switch {
    let (mut numbers, mut cases) = (FxHashMap::default(), Vec::new());
    let mut number_of = |target| {
        let number = numbers.entry(target).or_insert_with(|| {
            cases.push((cases.len() as i64 + 1, target));
            cases.len() as i64
        });
        Const::i64(*number)
    };
    let is_narrow = writer.type_of(switch.value) == Type::I32;
    let value = if is_narrow { writer.unary(UnaryOp::SExt, switch.value) } else { switch.value };
    let (least, entries) = (switch.cases[0].0, entries(&switch.cases));

    let (index, table) = if entries / MAX_PLACES_PER_CASE < switch.cases.len() as u64 {
        let mut table = vec![Const::i64(0); entries as usize];
        switch
            .cases
            .iter()
            .for_each(|&(key, target)| table[key.abs_diff(least) as usize] = number_of(target));
        let index = writer.binary(BinaryOp::Sub, value, int(least));
        let is_within = writer.binary(BinaryOp::ULt, index, int(entries as i64));
        writer.go_on_if(is_within, switch.default);
        (index, table)
    } else {
        (
            find_key(job, writer, value, switch),
            switch.cases.iter().map(|&(_, target)| number_of(target)).collect(),
        )
    };
    let element = match cases.len() {
        ..=0xff if job.taken.has(Form::Narrow) => Element::U8,
        ..=0xffff if job.taken.has(Form::Narrow) => Element::U16,
        _ => Element::I64,
    };
    let table = job.add_table("switch.targets", element, table);
    Switch { value: writer.load(Type::I64, table, index), cases, default: switch.default }
}

/// The index of `value` among the switch's keys. Control goes to its default if there is none.
fn find_key(job: &mut Job, writer: &mut Writer, value: Operand, switch: &Switch) -> Operand {
    let keys = job.add_table(
        "switch.keys",
        Element::I64,
        switch.cases.iter().map(|&(key, _)| Const::i64(key)).collect(),
    );
    let (mut first, mut count) = (int(0), switch.cases.len() as i64);
    while count > 1 {
        let middle = writer.binary(BinaryOp::Add, first, int(count / 2));
        let key = writer.load(Type::I64, keys, middle);
        let is_before = writer.binary(BinaryOp::Lt, value, key);
        first = writer.select(is_before, first, middle);
        count -= count / 2;
    }
    let key = writer.load(Type::I64, keys, first);
    let is_found = writer.binary(BinaryOp::Eq, key, value);
    writer.go_on_if(is_found, switch.default);
    first
}
