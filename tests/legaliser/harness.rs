//! Runs programs on the reference, and checks what the legaliser leaves without asking the legaliser.

use kir::Program;
use kir::analysis::{Cfg, Dominators, Loops};
use kir::ir::*;
use kir::legalise::{self, Feature, Form, Takes};
use kir_backends::interp::plain::{self, Fuel, Observer};
use kir_runtime::{Ending, Io, foreign};

pub fn parse(text: &str) -> Program {
    kir::parse(text)
        .unwrap_or_else(|errors| panic!("{}\nat {}", errors[0].message, &text[errors[0].span.start..]))
}

pub fn observe(program: &Program, input: &[u8], observer: &mut impl Observer) -> (Vec<u8>, Ending) {
    let (externs, mut stdout) = (foreign::resolve(program, &[]).unwrap(), Vec::new());
    let ending = plain::run(program, &externs, &mut Io::new(input, &mut stdout), observer);
    (stdout, ending)
}

pub fn run(program: &Program, input: &[u8]) -> (Vec<u8>, Ending) {
    observe(program, input, &mut Fuel(1_000_000_000))
}

pub fn legalised(program: &Program, takes: &Takes) -> Program {
    let result = legalise::legalise(program.clone(), takes).unwrap();
    assert_is_taken(&result, takes);
    result
}

/// Gives the legalised program, which must do what the original does.
pub fn assert_same(program: &Program, takes: &Takes) -> Program {
    let result = legalised(program, takes);
    assert_eq!(run(&result, b""), run(program, b""), "{takes:?}");
    result
}

fn assert_is_taken(module: &Module, takes: &Takes) {
    let lacking: Vec<_> = Feature::all().filter(|&feature| !takes.has(feature)).collect();
    let lacks = |form: Form| lacking.contains(&form.into());
    let (limits, tables) = (takes.limits(), takes.tables());
    let is_taken = |ty: Type| !Form::of(ty).is_some_and(lacks);
    for array in &module.arrays {
        assert!(
            array.element.ty().map_or(!lacks(Form::Narrow), is_taken)
                && !(array.can_grow() && lacks(Form::Grow))
        );
    }
    assert!(module.globals.iter().all(|global| is_taken(global.initial.ty())));
    for function in &module.functions {
        assert!(function.regs.iter().all(|reg| is_taken(reg.ty)));
        function.for_each_operand(|&operand| assert!(is_taken(function.type_of(operand))));
        assert!(function.param_count <= limits.params && function.results.len() <= limits.results);
        assert!(function.size() <= limits.size);
        for inst in function.insts() {
            let feature = match inst.kind {
                InstKind::Unary { op, arg, .. } => Feature::Unary(op, function.type_of(arg)),
                InstKind::Binary { op, lhs, .. } => Feature::Binary(op, function.type_of(lhs)),
                InstKind::Select(_) => Form::Select.into(),
                InstKind::LoadBytes { .. } | InstKind::StoreBytes(_) => Form::Bytes.into(),
                InstKind::Len { .. } | InstKind::Grow { .. } => Form::Grow.into(),
                InstKind::Copy(_) => Form::Copy.into(),
                InstKind::Fill(_) => Form::Fill.into(),
                InstKind::PutF { .. } => Form::PutF.into(),
                _ => continue,
            };
            assert!(!lacking.contains(&feature), "{feature} is left");
        }
        for block in &function.blocks {
            assert!(block.terminator.as_tail_call().is_none() || !lacks(Form::TailCall));
            let Terminator::Switch(Switch { cases, .. }) = &block.terminator else { continue };
            assert!(!lacks(Form::Switch) && cases.len() >= tables.min_cases);
            if let [(least, _), .., (greatest, _)] = &cases[..]
                && tables.max_spread < u64::MAX
            {
                assert!(cases.is_sorted());
                assert!(
                    greatest.abs_diff(*least)
                        < tables.max_entries.min(tables.max_spread * cases.len() as u64)
                );
            }
        }
        let cfg = Cfg::of(function);
        let dominators = Dominators::new(&cfg);
        let mut edges = cfg.rpo().iter().flat_map(|&from| cfg.succs(from).iter().map(move |&to| (from, to)));
        let is_natural = |(from, to)| !cfg.is_retreating(from, to) || dominators.dominates(to, from);
        assert!(!lacks(Form::Irreducible) || edges.all(is_natural));
        assert!(Loops::new(&cfg, &dominators).all.iter().all(|found| found.depth <= limits.loop_depth));
    }
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }
}
