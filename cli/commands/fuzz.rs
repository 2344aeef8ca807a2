//! `kir fuzz`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::builder::ArgPredicate;
use clap::value_parser;
use kir_backends::Target;
use kir_runtime::FAILURE_STATUS;

use crate::args::{Levels, Machine, Targets, parse_seconds};
use crate::crosscheck::{Pass, select_targets};
use crate::fuzz::{Agreement, Batch, Finding, Kind, Originals, Trial, Verdict, save_reduced};
use crate::report::indented;
use crate::{output, parallel, progress};

/// The batches that are planned at a time.
const WAVE: usize = 4096;
/// Batches grow past their least size only when each kind still has so many.
const MIN_BATCHES: u64 = 16;

/// Generates random programs, and checks that every target runs them alike at every level
///
/// Kaleidoscope must give what an evaluator of its syntax tree gives, and KIR what the plain
/// interpreter gives, also after each pass, where it must bear out what the analyses claim. The first program that does not, or on which a compiler crashes or hangs, is
/// reduced and saved as a case for `kir check`. A seed gives the same programs on any machine.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kir fuzz --time 60\n  kir fuzz --time 60 --mutate tests/cases examples\n  kir fuzz --seed 5000 --count 1000 --targets x64 --regs 3\n  kir fuzz --print --kind kal --seed 7\n  kir fuzz --pass 'python3 lvn.py' --pass-format json --targets interp",
    mut_arg("levels", |levels| levels.default_value_if("pass", ArgPredicate::IsPresent, "0")),
    mut_arg("timeout", |timeout| timeout.default_value("10"))
)]
pub struct Args {
    /// The first seed; each further program takes the next
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    /// How many programs of each kind [default: 200, or 1 with --print]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    count: Option<u64>,

    /// Goes on for about so long instead
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, conflicts_with_all = ["count", "print"])]
    time: Option<Duration>,

    /// Only programs of this kind [default: kal, kir, and with --mutate also mutant]
    #[arg(long, requires_if("mutant", "mutate"))]
    kind: Option<Kind>,

    /// Real programs, or folders of them, to make random edits to
    #[arg(long, value_name = "PATH", num_args = 1..)]
    mutate: Vec<PathBuf>,

    /// Prints the programs instead of running them
    #[arg(long, conflicts_with = "pass")]
    print: bool,

    /// Where to save a finding [default: fuzz-findings]; with --print, saves the programs there as cases
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,

    #[command(flatten)]
    targets: Targets,

    #[command(flatten)]
    levels: Levels,

    #[command(flatten)]
    pass: Option<Pass>,

    #[command(flatten)]
    machine: Machine,
}

impl Args {
    fn kinds(&self) -> &[Kind] {
        match (&self.kind, &self.mutate[..]) {
            (Some(_), _) => self.kind.as_slice(),
            (None, []) => &[Kind::Kal, Kind::Kir],
            (None, _) => &[Kind::Kal, Kind::Kir, Kind::Mutant],
        }
    }

    fn seeds(&self) -> RangeInclusive<u64> {
        let usual = if self.print {
            1
        } else if self.time.is_some() {
            u64::MAX
        } else {
            200
        };
        self.seed..=self.seed.saturating_add(self.count.unwrap_or(usual) - 1)
    }

    fn folder(&self) -> Result<PathBuf> {
        let folder = self.output.clone().unwrap_or("fuzz-findings".into());
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(folder)
    }
}

pub fn execute(args: Args) -> Result<u8> {
    let originals = Originals::under(&args.mutate)?;
    if args.print {
        return print(&args, &originals).map(|()| 0);
    }
    let targets = select_targets(&args.targets.names)?;
    let trial = Trial { machine: &args.machine, limits: args.targets.limits() };
    let start = Instant::now();
    let Tally { agreed, agreement: Agreement { skipped, refused, counts }, finding } =
        search(&args, &originals, &targets, &trial)?;
    let seconds = start.elapsed().as_secs_f64();
    if let Some(finding) = finding {
        let Finding { name, specimen, failure } = *finding;
        let (way, complaint) = (&failure.way, indented(&failure.complaint));
        output::write_report(None, format!("FAIL {name} on {way}, found in {seconds:.1} s\n{complaint}"))?;
        let reduced = save_reduced(specimen, failure, &args.folder()?.join(name), &trial)?;
        output::write_report(None, indented(&reduced.to_string()))?;
        return Ok(FAILURE_STATUS);
    }
    let names: Vec<_> = targets.iter().map(|target| target.name.as_str()).collect();
    let engine = if args.kind == Some(Kind::Wasm) { ", and with Node's engine" } else { "" };
    let kinds: Vec<_> = args.kinds().iter().map(|kind| kind.name()).collect();
    let last_seed = args.seed + (agreed / kinds.len() as u64 - 1);
    let skips = names.iter().zip(&skipped).filter(|&(_, &count)| count > 0);
    let mut skips: String =
        skips.map(|(name, count)| format!("  {name} cannot take {count} of them\n")).collect();
    if refused > 0 {
        skips += &format!("  the pass did not get {refused} of them\n");
    }
    skips.extend(args.pass.iter().map(|_| format!("  {counts}\n")));
    output::write_report(
        None,
        format!(
            "{agreed} programs ({}, seeds {} to {last_seed}) agree on {} at {}{engine}, in {seconds:.1} s\n{skips}",
            kinds.join(" and "),
            args.seed,
            names.join(", "),
            args.levels,
        ),
    )?;
    ensure!((refused as u64) < agreed, "the pass got none of these programs");
    ensure!(skipped.iter().any(|&count| (count as u64) < agreed), "no target can take any of these programs");
    Ok(0)
}

fn print(args: &Args, originals: &Originals) -> Result<()> {
    for seed in args.seeds() {
        for &kind in args.kinds() {
            let (specimen, name) = (originals.generate(kind, seed)?, format!("{}-{seed}", kind.name()));
            match args.output {
                Some(_) => _ = specimen.save(&args.folder()?, &name, specimen.expected(u64::MAX).as_ref())?,
                None => output::write(
                    None,
                    format!("{} {name}\n{}", if kind == Kind::Wasm { ";;" } else { "#" }, specimen.text),
                )?,
            }
        }
    }
    Ok(())
}

struct Tally {
    agreed: u64,
    /// That of all those together.
    agreement: Agreement,
    finding: Option<Box<Finding>>,
}

/// Counts the programs that agree, up to the first that does not.
fn search(args: &Args, originals: &Originals, targets: &[Target], trial: &Trial) -> Result<Tally> {
    let (seeds, kinds, start) = (args.seeds(), args.kinds(), Instant::now());
    let levels = args.levels.list();
    let bar = match args.time {
        Some(_) => progress::spinner(),
        None => progress::bar(seeds.size_hint().0.saturating_mul(kinds.len())),
    };
    let size = (args.count.unwrap_or(0) / MIN_BATCHES).clamp(*Batch::SIZES.start(), *Batch::SIZES.end());
    let mut batches = seeds.clone().step_by(size as usize).flat_map(|first| {
        let (last, number) = (first.saturating_add(size - 1).min(*seeds.end()), (first / size) as usize);
        kinds.iter().map(move |&kind| Batch { kind, seeds: first..=last, number })
    });
    let agreement = Agreement { skipped: vec![0; targets.len()], ..Agreement::default() };
    let mut tally = Tally { agreed: 0, agreement, finding: None };
    let is_over = AtomicBool::new(false);
    while !is_over.load(Ordering::Relaxed) {
        let wave: Vec<Batch> = batches.by_ref().take(WAVE).collect();
        is_over.store(wave.is_empty(), Ordering::Relaxed);
        let check = |batch: &Batch| {
            (!is_over.load(Ordering::Relaxed))
                .then(|| batch.check(originals, targets, &levels, args.pass.as_ref(), trial, &is_over))
        };
        parallel::for_each(&wave, check, |batch, checked| {
            let Some(checked) = checked.filter(|_| !is_over.load(Ordering::Relaxed)) else { return Ok(()) };
            match checked? {
                Verdict::Agreed(Agreement { skipped, refused, counts }) => {
                    tally.agreement.skipped.iter_mut().zip(skipped).for_each(|(sum, count)| *sum += count);
                    tally.agreement.refused += refused;
                    tally.agreement.counts += &counts;
                }
                Verdict::Found(finding) => tally.finding = Some(finding),
            }
            tally.agreed += batch.seeds.clone().count() as u64;
            bar.set_position(tally.agreed);
            bar.set_message(format!("{} programs agree", tally.agreed));
            // Every kind is to get through the same seeds.
            let is_due =
                kinds.last() == Some(&batch.kind) && args.time.is_some_and(|time| start.elapsed() >= time);
            is_over.store(tally.finding.is_some() || is_due, Ordering::Relaxed);
            Ok(())
        })?;
    }
    Ok(tally)
}
