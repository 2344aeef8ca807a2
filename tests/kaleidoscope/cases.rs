//! The programs in files: those that are refused, those that are warned of, and those that simply run.

use std::fs;
use std::path::Path;

use kfront::kaleidoscope::{Stop, evaluate};
use kfront::{Loader, Options};

use crate::common::{Ran, Run, files, kfront, kir, repo};

/// Line 1 of the file says on which line the one message is, and words that it holds.
fn assert_only_message(path: &Path, severity: &str, ran: &Ran) {
    let text = fs::read_to_string(path).unwrap();
    let header = text.lines().next().unwrap().strip_prefix(&format!("# {severity} on line ")).unwrap();
    let (line, words) = header.split_once(", naming: ").unwrap();
    let message = ran.stderr.lines().next().unwrap().split_once(&format!(".kal:{line}:"));
    assert!(message.is_some_and(|(_, message)| message.contains(words)), "{ran:?}");
    assert_eq!(ran.stderr.matches(&format!("{severity}: ")).count(), 1, "{ran:?}");
}

#[test]
fn each_error_case_is_refused_on_its_line() {
    for path in files("tests/errors", "kal") {
        let ran = kir().arg("run").arg(&path).fails(1, "error");
        assert_only_message(&path, "error", &ran);
        assert_eq!(ran.stdout, "");
    }
}

#[test]
fn each_warning_case_is_warned_of_on_its_line() {
    for path in files("tests/cases/warnings", "kal") {
        assert_only_message(&path, "warning", &kir().arg("run").arg(&path).fails(0, "warning"));
    }
}

#[test]
fn correct_programs_get_no_warning() {
    for folder in ["examples", "bench", "bench/more", "bench/arrays", "tests/cases/extended"] {
        for path in files(folder, "kal") {
            assert_eq!(kfront().arg(&path).ran().stderr, "", "{path:?}");
        }
    }
}

#[test]
fn the_evaluator_agrees_with_the_cases() {
    let loader = Loader {
        identify: |path| Ok(path.canonicalize().unwrap()),
        read: |path| Ok(fs::read_to_string(path).unwrap()),
    };
    let folders = ["core", "dialect", "extended", "warnings"].map(|folder| format!("tests/cases/{folder}"));
    for path in folders.iter().map(String::as_str).chain(["examples"]).flat_map(|folder| files(folder, "kal"))
    {
        let beside = |suffix| fs::read(path.with_extension(suffix)).unwrap_or_default();
        let options =
            Options { path: Some(path.display().to_string()), loader: Some(loader), ..Options::default() };
        let name = path.file_stem().unwrap().to_str().unwrap();
        let fuel = if name == "tail_calls_are_loops" { 10_000_000 } else { 100_000_000 };
        let evaluated =
            evaluate(&String::from_utf8_lossy(&beside("kal")), &options, &beside("in"), fuel).unwrap();
        let end = match (name, &evaluated.stop) {
            ("foreign_libm_extern", Stop::NoSuchFunction(function)) if function == "hypot" => continue,
            ("tail_calls_are_loops", Stop::OutOfFuel) => continue,
            (_, Stop::Finished) => String::new(),
            (_, Stop::Trap(reason)) => format!("trap: {reason}\n"),
            (_, other) => panic!("{name}: {other:?}"),
        };
        assert!(end.as_bytes() == beside("end") && evaluated.stdout == beside("out"), "{name}");
    }
    let endless = evaluate("def f(x) 1 + f(x); f(1)", &Options::default(), b"", u64::MAX);
    assert_eq!(endless.unwrap().stop, Stop::Trap("stack overflow"));
}

#[test]
fn each_piece_of_the_tour_prints_what_it_says() {
    let page = fs::read_to_string(repo("docs/language.md")).unwrap();
    let tour = page.split("\n## Grammar").next().unwrap();
    let pieces: Vec<_> =
        tour.split("```kal\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(pieces.len() > 5);
    for piece in pieces {
        let said = piece.lines().filter_map(|line| Some(format!("{}\n", line.split_once("# => ")?.1)));
        let expected = Ran { status: 0, stdout: said.collect(), stderr: String::new() };
        for command in ["run", "repl"] {
            assert_eq!(kir().args([command, "-q"]).write_stdin(piece).ran(), expected, "{piece}");
        }
    }
}
