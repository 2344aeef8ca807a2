//! Whole programs, for targets that take a random part of KIR.

use kfuzz::generate;
use kir::Program;
use kir::legalise::{self, Feature, Form, Limits, Tables, Takes};
use kir_backends::interp::plain::Fuel;
use kir_runtime::Ending;

use crate::common::files;
use crate::harness::{Random, legalised, observe, parse, run};

const SEEDS: u64 = if cfg!(debug_assertions) { 30 } else { 200 };
const TARGETS_PER_CASE: u64 = if cfg!(debug_assertions) { 3 } else { 12 };
/// A program that takes more steps is left to `kir check --targets core`.
const FUEL: u64 = 100_000;

fn random_takes(random: &mut Random) -> Takes {
    let share = random.pick(&[0, 50, 90]);
    let ops: Vec<_> = Feature::all().filter(|_| random.below(100) < share).collect();
    let forms: Vec<_> = Form::ALL.iter().copied().filter(|_| random.below(2) == 0).collect();
    let limits = Limits {
        params: random.pick(&[1, 3, 16, usize::MAX]),
        results: random.pick(&[2, usize::MAX]),
        size: random.pick(&[Limits::MIN_SIZE, 1500, usize::MAX]),
        loop_depth: random.pick(&[1, 2, u32::MAX, u32::MAX]),
    };
    let tables = Tables {
        min_cases: random.pick(&[0, 2, 4]),
        max_spread: random.pick(&[1, 10, u64::MAX]),
        max_entries: random.pick(&[4, u64::MAX]),
        max_repeats: random.pick(&[0, 2, usize::MAX]),
        max_key: random.pick(&[5, u64::MAX]),
    };
    let takes = Takes::core()
        .with_unary(|op, ty| ops.contains(&Feature::Unary(op, ty)))
        .with_binary(|op, ty| ops.contains(&Feature::Binary(op, ty)))
        .with(forms)
        .with_limits(limits);
    let takes = if takes.has(Form::Switch) { takes.with_tables(tables) } else { takes };
    let takes = match random.below(6) {
        0 => takes.with([Form::I32]).counting_short(),
        1 => Takes::all().in_halves(),
        2 => takes.with_frames_in_array(),
        _ => takes,
    };
    if random.below(2) == 0 { takes.storing_narrow() } else { takes }
}

/// Gives how many of the targets could take the program.
fn check(name: &str, program: &Program, input: &[u8], seeds: impl Iterator<Item = u64>) -> usize {
    let expected = observe(program, input, &mut Fuel(FUEL));
    if expected.1 == Ending::Trap(Fuel::REASON.into()) {
        return 0;
    }
    let tables = seeds.map(|seed| (seed, random_takes(&mut Random(seed))));
    let takers = tables.filter(|(_, takes)| legalise::check(program, takes).is_ok());
    let compare = |(seed, takes): &(u64, Takes)| {
        let found = run(&legalised(program, takes), input);
        assert!(found == expected, "{name} differs for the target of seed {seed}: {:?}", takes.names());
    };
    takers.inspect(compare).count()
}

#[test]
fn the_cases_keep_their_meaning() {
    let cases = [files("tests/cases/kir", "kir"), files("tests/cases/kir2", "kir")].concat();
    let runs = cases.iter().zip(0..).map(|(path, index)| {
        let program = parse(&std::fs::read_to_string(path).unwrap());
        let seeds = index * TARGETS_PER_CASE..(index + 1) * TARGETS_PER_CASE;
        check(&path.display().to_string(), &program, b"some input", seeds)
    });
    assert!(runs.sum::<usize>() > cases.len());
}

#[test]
fn generated_programs_keep_their_meaning() {
    let runs = (0..SEEDS).map(|seed| {
        let source = generate::kir(seed);
        let program = kir::optimize(parse(&source.text), seed as u8 % 2 * 2);
        check(&format!("kir-{seed}"), &program, &source.input, 2 * seed..2 * seed + 2)
    });
    assert!(runs.sum::<usize>() >= SEEDS as usize / 2);
}
