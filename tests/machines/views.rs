//! The text views of the steps, and the names and lines in them and in the assembly.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use kir_backends::views::KINDS;

use crate::common::tools::MACHINES;
use crate::common::{Folder, Run, kbackend, kir, repo};
use crate::support::*;

const TARGETS: [&str; 3] = ["x64", "arm64", "textbook"];

fn view(target: &str, file: &Path, kind: &str, options: &str) -> String {
    emit(target, file, &["--emit", kind].into_iter().chain(options.split_whitespace()).collect::<Vec<_>>())
}

/// With the mark of a piece, if it has one.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"%_.'".contains(c));
    words.filter(|word| word.starts_with('%'))
}

/// Each instruction of an assembly file, with the line that the last `.loc` gives it.
fn located(assembly: &str) -> Vec<(u32, &str)> {
    let (mut line, mut insts) = (0, Vec::new());
    for text in assembly.lines().filter_map(|text| text.strip_prefix('\t')) {
        match text.strip_prefix(".loc ") {
            Some(place) => line = place.split(' ').nth(1).unwrap().parse().unwrap(),
            None => insts.extend(text.starts_with(char::is_alphabetic).then_some((line, text))),
        }
    }
    insts
}

fn function<'a>(assembly: &'a str, name: &str) -> &'a str {
    assembly.split_once(&format!("\nk.{name}:")).unwrap().1.split_once(".cfi_endproc").unwrap().0
}

/// Each `$` line of the manual is followed by what it prints, for the file that the manual shows or one of ours.
#[test]
fn the_manual_shows_the_real_views() {
    let manual = std::fs::read_to_string(repo("docs/lecture.md")).unwrap();
    let blocks = |fence| manual.split(fence).skip(1).map(|rest| rest.split("```").next().unwrap());
    let folder = Folder::new();
    folder.write("mix.kal", blocks("```kal\n").next().unwrap());
    std::os::unix::fs::symlink(repo("examples"), folder.join("examples")).unwrap();
    assert_eq!(blocks("```console\n$ ").count(), 9);
    for block in blocks("```console\n$ ") {
        let (line, shown) = block.split_once('\n').unwrap();
        let (name, arguments) = line.split_once(' ').unwrap();
        let mut command = if name == "kir" { kir() } else { kbackend() };
        let printed = command.current_dir(folder.path()).args(arguments.split(' ')).succeeds();
        assert!(shown.split("...\n").all(|part| printed.contains(part)), "{line} prints\n{printed}");
    }
}

#[test]
fn each_binding_has_its_name_and_its_line() {
    let folder = Folder::new();
    let file = folder.write("f.kal", BINDINGS);
    let computed = [(2, "%product"), (3, "%sum"), (4, "%t1"), (7, "%a_rather_long_name_for_a_value")];
    for target in TARGETS {
        for kind in ["tiles", "dependences", "schedule", "liveness", "colouring"] {
            let text = view(target, &file, kind, "-O0 --function f");
            for (line, name) in computed {
                let is_there = |row: &str| {
                    row.trim().starts_with(&format!("{line} ")) && names(row).any(|it| it == name)
                };
                assert!(text.lines().any(is_there), "{target} {name}\n{text}");
            }
        }
        let tiles = view(target, &file, "tiles", "-O0 --function f");
        assert!(tiles.contains("%scale = 2.5") && tiles.contains("%same = %a"), "{tiles}");
    }
    for (target, level) in MACHINES.into_iter().flat_map(|target| [(target, "-O0"), (target, "-O2")]) {
        let assembly = view(target, &file, "asm", level);
        for (line, name) in computed {
            let is_there = |&(at, text): &(u32, &str)| at == line && text.contains(&format!("{name} = "));
            assert!(located(&assembly).iter().any(is_there), "{target} {level} {name}\n{assembly}");
        }
        assert!(level == "-O2" || assembly.contains("no code of its own: %same = mov %a"), "{assembly}");
    }
}

#[test]
fn a_value_has_one_name_in_every_view_and_shares_it_with_no_other() {
    let folder = Folder::new();
    let programs = [
        (folder.write("f.kal", BINDINGS), "f", "-O0"),
        (repo("examples/mandelbrot.kal"), "main", "-O2"),
        // Its loop gets a kernel, for which the function gets more registers.
        (repo("bench/arrays/matmul.kal"), "main", "-O2"),
    ];
    for (target, (file, name, level)) in
        MACHINES.into_iter().flat_map(|target| programs.iter().map(move |it| (target, it)))
    {
        let options = &format!("{level} --regs 3");
        let show = |kind| view(target, file, kind, &format!("{options} --function {name}"));
        let [schedule, liveness, graphs, colouring] =
            ["schedule", "liveness", "interference", "colouring"].map(show);
        assert!(colouring.contains("spilled") && liveness.contains("'2"), "{target} {file:?}");

        for graph in graphs.split("graph \"").skip(1) {
            let mut seen = HashSet::new();
            assert!(names(graph).all(|name| seen.insert(name)), "{graph}");
        }
        let wholes = |text| names(text).filter_map(|name| name.split('\'').next()).collect::<BTreeSet<_>>();
        assert!(wholes(&graphs).is_subset(&wholes(&liveness)) && wholes(&graphs) == wholes(&colouring));

        let (last_round, assembly) =
            (liveness.rsplit("\nRound ").next().unwrap(), view(target, file, "asm", options));
        let comments = function(&assembly, name)
            .lines()
            .filter_map(|line| line.split_once(" # ").or(line.split_once(" // ")));
        let comments: Vec<_> = comments
            .map(|(_, comment)| comment)
            .filter(|it| it.contains('%') && !it.starts_with("no code"))
            .collect();
        assert!(comments.len() > 10);
        for comment in comments {
            assert!(last_round.contains(comment), "{target} {file:?}: {comment}");
            let is_unspilled = !comment.contains('\'') && !comment.contains("slot");
            let is_scheduled =
                comment.contains(" = ") && !comment.contains("receive") && !comment.contains("mov");
            assert!(
                !(is_unspilled && is_scheduled) || schedule.replace("'2", "").contains(comment),
                "{target}: {comment}"
            );
        }
    }
}

#[test]
fn no_instruction_inherits_the_line_of_what_lies_before_it() {
    let folder = Folder::new();
    let source = "extern cbrt(x);\ndef f(x) {\n  var y = cbrt(x);\n  var z = exp(y);\n  y + z * x\n}\nf(getchard());\n";
    let file = folder.write("f.kal", source);
    for target in MACHINES {
        let assembly = view(target, &file, "asm", "");
        let main = located(function(&assembly, "main"));
        let lines_of = |words: &str| {
            main.iter().filter(|(_, text)| text.contains(words)).map(|&(line, _)| line).collect::<Vec<_>>()
        };
        // The rare path of the foreign call lies after the function's last line.
        assert_eq!(lines_of("hand_over"), [3], "{assembly}");
        assert_eq!(lines_of("369.3299").first(), Some(&4), "the code of `exp` has the line of its call");
        assert!(main.iter().all(|&(line, _)| line != 0), "{assembly}");
        assert!(
            !function(&assembly, "main").contains("%x."),
            "the library's variables take no name from ours"
        );

        let (before, _) = assembly.split_once("\nmain:").unwrap();
        let runtime = &located(&assembly)[located(before).len()..];
        assert!(
            runtime.len() > 50 && runtime.iter().all(|&(line, _)| line == 0),
            "the runtime comes from no line"
        );
    }
    let late_frame = folder.write("g.kal", "def g(n)\n  if n < 1 then 0\n  else g(n - 1) + 1;");
    for target in MACHINES {
        let assembly = view(target, &late_frame, "asm", "-O0");
        let makings =
            located(function(&assembly, "g")).into_iter().filter(|(_, text)| text.contains("make the frame"));
        assert_eq!(makings.map(|(line, _)| line).collect::<Vec<_>>(), [1], "{assembly}");
    }
    let liveness = view("x64", &repo("bench/arrays/matmul.kal"), "liveness", "");
    let rows = liveness.lines().filter(|row| row.contains(" = ") || row.contains("jump"));
    assert!(
        rows.map(|row| row.split_whitespace().take(2))
            .all(|mut cells| cells.all(|cell| cell.parse::<u32>().is_ok()))
    );
}

#[test]
fn a_schedule_that_gets_longer_says_why() {
    let schedule = view("x64", &repo("examples/mandelbrot.kal"), "schedule", "--regs 3");
    assert!(
        schedule.contains("else: Longer by 3 cycles, to spill less.") && schedule.contains("with 3 to use"),
        "{schedule}"
    );
    assert!(schedule.contains("the code keeps the order as selected"));
}

#[test]
fn dependences_have_their_kinds() {
    let items = "kir 2\narray @a: [i64; 9] = [-1]\nfunc @f(%i: i64, %x: i64) -> i64 {\n%y = load @a[%i]\nstore @a[0], %x\n\
        store @a[1], %y\n%r = mul %y, %y\nreturn %r\n}";
    let text = view("textbook", &Folder::new().write("f.kir", items), "dependences", "-O0");
    for edge in ["true on %y, delay 3", "anti on @a, delay 0", "output on @a, delay 0", "trap, delay 0"] {
        assert!(text.contains(edge), "{edge}\n{text}");
    }
}

#[test]
fn the_colouring_tells_of_copies_and_of_calls() {
    let items = "kir 2\nfunc @f(%a: i64, %b: i64) -> i64 {\n%c = mov %a\n%d = mov %b\n%b = add %b, 1\nputc %b\n\
        %e = mul %c, %c\n%e = mul %e, %d\nreturn %e\n}";
    let text = view("textbook", &Folder::new().write("f.kir", items), "colouring", "-O0");
    assert!(text.contains("%c = mov %a") && text.contains("merged, by"), "{text}");
    assert!(text.contains("Before the graph is built") && text.contains("no register"), "{text}");
}

#[test]
fn the_textbook_machine_shows_any_program_and_runs_none() {
    for name in SAMPLES {
        let mut command = kbackend();
        let code = command
            .env("KIR_VERIFY", "1")
            .arg(case(name))
            .args(["--target", "textbook", "-O0", "--regs", "3"])
            .succeeds();
        assert!(code.contains("func @main") && code.contains(" r0"), "{name}");
    }
    let example = repo("examples/textbook.kal");
    for options in ["-O0", "-O0 --regs 3"] {
        let schedule = view("textbook", &example, "schedule", options);
        assert!(
            schedule.contains("before: cycles 20,") && schedule.contains("after: cycles 13,"),
            "{schedule}"
        );
    }
    kir().arg("run").arg(&example).args(["--target", "textbook"]).fails(2, "cannot run programs");
    kir().arg("check").arg(&example).args(["--targets", "textbook"]).fails(2, "cannot run programs");
}

#[test]
fn functions_are_chosen_by_name() {
    let choose = |arguments: &str| {
        let mut command = kbackend();
        command.args(["examples/mandelbrot.kal", "--target", "x64"]).args(arguments.split(' '));
        command
    };
    let all = choose("--emit tiles").succeeds();
    assert!(!all.contains("func @kir.putf") && all.contains("--function shows them: "), "{all}");
    assert!(choose("--emit tiles --function kir.putf").succeeds().starts_with("func @kir.putf\n"));
    choose("--emit tiles --function shade").fails(2, "-O0 keeps it");
    choose("--emit tiles --function shad").fails(2, "did you mean `shade`?");
    choose("--emit asm --function main").fails(2, &format!("--function is for --emit {}", KINDS[0]));
}

#[test]
fn an_imported_line_has_its_file_and_that_stays_text() {
    let folder = Folder::new();
    let items = "kir 2\nsource \"a.kal\"\nsource \"lib/\\\"b&.kal\" from 10\nfunc @f() {\n%c = getc !12:1\nputc %c !2:1\nreturn\n}";
    let file = folder.write("f.kir", items);
    assert!(view("x64", &file, "liveness", "").contains("\"b&.kal:3"));
    assert!(view("x64", &file, "interference", "").contains(r#"\nline \"b&amp;.kal:3", shape"#));
}

#[test]
fn a_huge_function_gets_a_note() {
    let items = format!("kir 2\nfunc @f() {{\n{}return\n}}", "putc 65\n".repeat(6000));
    assert!(
        view("x64", &Folder::new().write("f.kir", items), "liveness", "-O0")
            .contains("too large for this view")
    );
}
