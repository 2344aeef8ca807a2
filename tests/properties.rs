//! What must hold of every program, tried on generated ones with fixed seeds.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use kfront::kaleidoscope::{self, Stop};
use kfuzz::bundle::Bundle;
use kfuzz::generate::{self, Generated};
use kir::Program;
use kir::analysis::{Cfg, Dominators, Loops};
use kir::ir::{BlockId, Element, InstKind, Module};
use kir::ops::{BinaryOp, UnaryOp};
use kir::opt::{PASSES, Pipeline};
use kir_backends::interp::plain::{self, Fuel};
use kir_backends::interp::{audit, fast};
use kir_runtime::{Ending, Io, foreign};

const SEEDS: u64 = if cfg!(debug_assertions) { 40 } else { 150 };
const FUEL: u64 = 2_000_000;

/// The output, escaped so that a difference can be read, and the ending.
type Ran = (String, Ending);

struct Sample {
    name: String,
    source: Generated,
    program: Program,
    expected: Ran,
}

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let sample = |name, source: Generated, compile: fn(&str) -> Program| {
        let program = compile(&source.text);
        Sample { name, expected: run(&program, &source.input), source, program }
    };
    let lower = |text: &str| kaleidoscope::compile(text, &kfront::Options::default()).program.unwrap();
    let both = |seed| {
        [
            sample(format!("kal-{seed}"), generate::kaleidoscope(seed), lower),
            sample(format!("kir-{seed}"), generate::kir(seed), |text| kir::parse(text).unwrap()),
        ]
    };
    (0..SEEDS).flat_map(both).collect()
});

fn capture(input: &[u8], interpret: impl FnOnce(&mut Io) -> Ending) -> Ran {
    let mut stdout = Vec::new();
    let ending = interpret(&mut Io::new(input, &mut stdout));
    (stdout.escape_ascii().to_string(), ending)
}

fn run(program: &Program, input: &[u8]) -> Ran {
    let externs = foreign::resolve(program, &[]).unwrap();
    capture(input, |io| plain::run(program, &externs, io, &mut Fuel(FUEL)))
}

fn samples_of(kind: &str) -> impl Iterator<Item = &'static Sample> {
    SAMPLES.iter().filter(move |sample| sample.name.starts_with(kind))
}

/// Gives the steps that changed something.
fn assert_keeps_meaning(sample: &Sample, mut pipeline: Pipeline, what: &str) -> Vec<&'static str> {
    pipeline.verify = true;
    let mut changed = Vec::new();
    let optimised = pipeline
        .run(sample.program.clone(), Some(&mut |step| changed.extend(step.changed.then_some(step.name))));
    assert_eq!(run(&optimised, &sample.source.input), sample.expected, "{} after {what}", sample.name);
    changed
}

#[test]
fn printing_what_was_parsed_changes_nothing() {
    for Sample { name, source, program, expected } in SAMPLES.iter() {
        for program in [program, &kir::optimize(program.clone(), 2)] {
            let text = program.to_string();
            let parsed = kir::parse(&text).unwrap();
            assert_eq!(parsed.to_string(), text, "{name}");
            assert_eq!(run(&parsed, &source.input), *expected, "{name}");
            assert_eq!(kir::json::parse(&kir::json::print(program)).unwrap().to_string(), text, "{name}");
        }
    }
}

#[test]
fn lowering_agrees_with_the_syntax_tree() {
    for Sample { name, source, expected, .. } in samples_of("kal") {
        let evaluation =
            kaleidoscope::evaluate(&source.text, &Default::default(), &source.input, FUEL).unwrap();
        let reason = if let Ending::Trap(report) = &expected.1 { report.lines().next() } else { None };
        match evaluation.stop {
            Stop::Finished => assert_eq!(expected.1, Ending::Exit(0), "{name}"),
            Stop::Trap(found) => assert_eq!(Some(found), reason, "{name}"),
            other => panic!("{name}: {other:?}"),
        }
        assert_eq!(evaluation.stdout.escape_ascii().to_string(), expected.0, "{name}");
    }
}

#[test]
fn each_pass_alone_keeps_the_meaning() {
    for pass in PASSES {
        for sample in SAMPLES.iter() {
            assert_keeps_meaning(sample, Pipeline::of([pass.name]).unwrap(), pass.name);
        }
    }
}

#[test]
fn passes_keep_the_meaning_and_the_facts_in_any_order() {
    for (index, sample) in SAMPLES.iter().enumerate() {
        // Squares give each program an order of its own.
        let names: Vec<_> =
            (index..index + 24).map(|n| PASSES[n * n * (index + 1) % 1009 % PASSES.len()].name).collect();
        let audited =
            audit::check(&sample.program, Pipeline::of(names.clone()).unwrap(), &sample.source.input);
        audited.unwrap_or_else(|error| panic!("{} with {}: {error:#}", sample.name, names.join(",")));
    }
}

#[test]
fn each_level_keeps_the_meaning_and_every_pass_finds_work() {
    let mut idle: BTreeSet<_> = PASSES.iter().map(|pass| pass.name).collect();
    for (sample, level) in SAMPLES.iter().flat_map(|sample| (0..=3).map(move |level| (sample, level))) {
        for name in assert_keeps_meaning(sample, Pipeline::at_level(level), &format!("-O{level}")) {
            idle.remove(name);
        }
    }
    assert!(idle.is_empty(), "no generated program gives work to {idle:?}");
}

#[test]
fn the_fast_interpreter_agrees_with_the_plain_one() {
    for (sample, level) in SAMPLES.iter().flat_map(|sample| [(sample, 0), (sample, 2)]) {
        let program = kir::optimize(sample.program.clone(), level);
        let externs = foreign::resolve(&program, &[]).unwrap();
        let ran = capture(&sample.source.input, |io| fast::run(&program, &externs, io));
        assert_eq!(ran, sample.expected, "{} at -O{level}", sample.name);
    }
}

#[test]
fn a_block_dominates_what_cannot_be_reached_without_it() {
    for sample in samples_of("kir") {
        for cfg in sample.program.functions.iter().map(Cfg::of) {
            let dominators = Dominators::new(&cfg);
            for &avoided in cfg.rpo() {
                let (mut reached, mut pending) = (BTreeSet::new(), vec![BlockId::ENTRY]);
                while let Some(block) = pending.pop() {
                    if block != avoided && reached.insert(block) {
                        pending.extend(cfg.succs(block));
                    }
                }
                for block in cfg.rpo() {
                    assert_eq!(
                        dominators.dominates(avoided, *block),
                        !reached.contains(block),
                        "{}",
                        sample.name
                    );
                }
            }
        }
    }
}

#[test]
fn a_member_of_a_bundle_runs_as_it_does_alone() {
    let mut bundle = Bundle::default();
    let members: Vec<_> =
        SAMPLES.iter().take(40).map(|sample| (sample, bundle.add(&sample.program).unwrap())).collect();
    let bundle = bundle.finish();
    for (sample, number) in members {
        // A byte that the member leaves unread ends the bundle.
        let input = [255; 3];
        assert_eq!(
            run(&bundle, &[&[number][..], &input].concat()),
            run(&sample.program, &input),
            "{}",
            sample.name
        );
    }
}

#[test]
fn generated_kir_has_every_op_at_each_width_and_the_hard_shapes() {
    let programs: Vec<_> = (0..400).map(|seed| kir::parse(&generate::kir(seed).text).unwrap()).collect();
    let functions = || programs.iter().flat_map(|program| &program.functions);
    let mut seen = BTreeSet::new();
    for function in functions() {
        seen.extend(function.insts().filter_map(|inst| match inst.kind {
            InstKind::Unary { op, arg, .. } => Some((op.name(), function.type_of(arg).into())),
            InstKind::Binary { op, lhs, .. } => Some((op.name(), function.type_of(lhs).into())),
            InstKind::LoadBytes { view, .. } => Some(("load", view)),
            InstKind::StoreBytes(ref store) => Some(("store", store.view)),
            _ => None,
        }));
    }
    let unary = UnaryOp::ALL.iter().map(|op| (op.name(), op.operand_types()));
    for (name, types) in unary.chain(BinaryOp::ALL.iter().map(|op| (op.name(), op.operand_types()))) {
        types.iter().for_each(|&ty| assert!(seen.contains(&(name, ty.into())), "{name} of {ty}"));
    }
    for view in Element::ALL.into_iter().filter(|&view| view != Element::Func) {
        assert!(seen.contains(&("load", view)) && seen.contains(&("store", view)), "{view}");
    }
    let texts: Vec<_> = programs.iter().map(Program::to_string).collect();
    for form in [
        "kir 1",
        "= grow ",
        "  copy @",
        "  fill @",
        "tailcall @",
        "tailcall %",
        "call %",
        ": func,",
        "= host ",
    ] {
        assert!(texts.iter().filter(|text| text.contains(form)).count() >= 10, "{form}");
    }
    assert!(functions().any(|function| function.param_count > 16 && function.results.len() > 4));
    assert!(functions().map(Cfg::of).any(|cfg| !Loops::new(&cfg, &Dominators::new(&cfg)).is_reducible()));
}

#[test]
fn no_generated_program_or_mutant_shows_the_bits_of_a_nan_that_arithmetic_made() {
    let shows_them = |program: &Program, input: &[u8]| {
        let [low, high] = [1, !1].map(|pattern| {
            let mut module = Module::clone(program);
            kfuzz::nans::pin(&mut module, pattern);
            run(&Program::new(module).unwrap(), input)
        });
        low != high
    };
    for Sample { name, program, source, .. } in samples_of("kir") {
        assert!(!shows_them(program, &source.input), "{name}");
    }
    let text = "kir 2\nentry @m\nfunc @m() {\n%a = fdiv 0.0, 0.0\n%b = tobits %a\nputc %b\nreturn\n}";
    let careless = kir::parse(text).unwrap();
    assert!(shows_them(&careless, &[]));
    for seed in 0..SEEDS {
        assert!(!shows_them(&kfuzz::mutate::mutant(&[&careless], seed).1, &[]), "mutant {seed}");
    }
}

#[test]
fn generated_programs_end_and_some_trap() {
    let traps: Vec<_> =
        SAMPLES.iter().filter(|sample| matches!(sample.expected.1, Ending::Trap(_))).collect();
    assert!(traps.iter().all(|sample| sample.expected.1 != Ending::Trap(Fuel::REASON.into())));
    assert!((1..SEEDS as usize / 4).contains(&traps.len()), "{} of {SEEDS} trap", traps.len());
}
