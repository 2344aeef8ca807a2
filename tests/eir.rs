//! The EIR front end: its errors, its traps and the shape of its KIR. What programs print is tested by
//! the cases in `tests/cases/eir`.

mod common;

use common::{Folder, Ran, Run, files, kbackend, kfront, kir, repo};
use kir::Program;
use kir::analysis::Ranges;
use kir::ir::{InstKind, Loc};

fn compile(text: &str) -> Program {
    let compiled = kfront::eir::compile(text, &kfront::Options::default());
    compiled.program.unwrap_or_else(|| panic!("{:?}", compiled.diagnostics))
}

fn run(text: &str) -> Ran {
    let folder = Folder::new();
    kir().arg("run").arg(folder.write("program.eir", text)).args(["--target", "interp"]).ran()
}

/// Expects errors that each point at a piece of the text, and whose message or help has some words.
#[track_caller]
fn check_errors(text: &str, expected: &[(&str, &str)]) {
    let compiled = kfront::eir::compile(text, &kfront::Options::default());
    assert!(compiled.program.is_none());
    assert_eq!(compiled.diagnostics.len(), expected.len(), "{:?}", compiled.diagnostics);
    for (error, (piece, words)) in compiled.diagnostics.iter().zip(expected) {
        assert_eq!(&text[error.span.clone()], *piece, "{error:?}");
        let help = error.help.as_deref().unwrap_or_default();
        assert!(error.message.contains(words) || help.contains(words), "wanted `{words}`: {error:?}");
    }
}

/// More instructions than a program can have and still be entered at every pc.
fn padding() -> String {
    "dump\n".repeat(6000)
}

#[test]
fn misspellings_get_suggestions() {
    check_errors("stor A, 1", &[("stor", "did you mean `store`?")]);
    check_errors(".data\n.lnog 1", &[(".lnog", "did you mean `.long`?")]);
    check_errors("mov sp, 1", &[("sp", "did you mean `SP`?")]);
    check_errors("mov A, bp", &[("bp", "did you mean `BP`?")]);
    check_errors("again: jmp agian", &[("agian", "did you mean `again`?")]);
    check_errors("somewhere : exit", &[("somewhere", "straight after its name")]);
}

#[test]
fn malformed_statements() {
    check_errors("mov 1, A", &[("1", "expected a register, found `1`")]);
    check_errors("l: jeq l, l, 0", &[("l", "the registers are")]);
    check_errors("mov A 1", &[("1", "expected `,`")]);
    check_errors("mov A\nexit", &[("", "expected `,`")]);
    check_errors("putc", &[("", "expected a register, a number or a label")]);
    check_errors("putc -", &[("-", "expected a register, a number or a label")]);
    check_errors("putc 0x41", &[("0x", "decimal")]);
    check_errors("exit ; done", &[(";", "a comment starts with `#`")]);
    check_errors("é", &[("é", "expected an op")]);
}

#[test]
fn malformed_data() {
    check_errors(".long SP", &[(".long", "not a register")]);
    check_errors(".string \"a\"", &[(".string", "put `.data` before it")]);
    check_errors(".data .string a", &[("a", "double quotes")]);
    check_errors(".data .string \"a\nexit", &[("\"", "no closing")]);
    check_errors(r#".data .string "a\0""#, &[(r"\0", "unknown escape")]);
    check_errors(r#".data .string "\xg""#, &[(r"\x", "hex digits")]);
    check_errors(".data .string \"\\", &[("\\", "unknown escape")]);
    check_errors(".data .long 1 .data 2 lost: .long 2", &[("lost", "subsection 1 is empty")]);
}

#[test]
fn all_errors_are_reported_in_order() {
    let text = "jmp nowhere\nmul A, 2\njmp nowhere\ngetc 1\nexit";
    check_errors(text, &[("nowhere", "undefined label"), ("mul", "unknown op"), ("1", "a register")]);
}

#[test]
fn a_string_that_is_not_utf8_is_refused_at_its_place() {
    let folder = Folder::new();
    let path = folder.write("latin.eir", b"# caf\xe9\n.data\n.string \"caf\xe9\"\n");
    let ran = kfront().arg(path).fails(1, "not UTF-8");
    assert!(ran.stderr.contains("latin.eir:3:13"), "{ran:?}");
}

#[test]
fn there_is_no_library_form() {
    kfront().args(["--lib", "tests/cases/eir/sieve.eir"]).fails(1, "--lib");
}

#[test]
fn a_short_braced_comment_may_span_lines() {
    assert_eq!(run("#{a\nputc 63} putc 63\n#{ unclosed\nputc 65 exit").stdout, "A");
}

#[test]
fn a_missing_main_is_named() {
    for text in ["", "# nothing\n", "start:", ".data\n.long 1\n"] {
        check_errors(text, &[("", "there is no `main`")]);
    }
    check_errors("exit\nmain:", &[("main", "no instruction follows")]);
    let ran = run("helper: putc 66 exit\nMain: putc 65 exit");
    assert!(ran.stdout == "B" && ran.stderr.contains("no `main`, so the program starts here"), "{ran:?}");
    assert_eq!(run("helper: putc 66 exit\nmain: putc 65 exit").stderr, "");
}

#[test]
fn a_lone_carriage_return_ends_a_line_only_in_a_file_with_no_other_line_end() {
    for opening in ["# a comment", ".loc 1 2", "#{magic}"] {
        let ran = run(&format!("main: {opening}\r putc 66\r\nputc 65\nexit\n"));
        assert!(ran.stdout == "A" && ran.stderr.contains("lone carriage return"), "{ran:?}");
        let ran = run(&format!("main: {opening}\r putc 66\rputc 65\rexit\r"));
        assert_eq!((&*ran.stdout, &*ran.stderr), ("BA", ""));
    }
    assert_eq!(run(".data s: .string \"\r\"\n.text main: load A, s\rputc A exit").stdout, "\r");
}

#[test]
fn running_past_the_end_is_warned_of() {
    let ran = run(
        "jne end, A, 0\nmov A, 1 putc 65 jeq last, A, 0\njmp last\nend: exit\nlast: jeq end, B, 1 mov B, 1",
    );
    assert_eq!((ran.status, &*ran.stdout), (0, "A"));
    assert!(ran.stderr.contains("may run past its last instruction"), "{ran:?}");
}

#[test]
fn a_jump_to_no_instruction_traps() {
    for (text, pc) in [("jmp end\nend:", 2), ("jmp 99", 99), ("mov A, -1 jmp A", 16777215)] {
        let ran = run(text);
        assert!(ran.status == 70 && ran.stderr.contains(&format!("trap: jump to pc {pc},")), "{ran:?}");
    }
}

#[test]
fn a_large_program_follows_a_label_plus_a_constant() {
    let text = "mov A, l add A, 1 store A, 9 load B, 9 jmp B\nl: jmp l\nputc 65 exit\n";
    assert_eq!(run(&(text.to_owned() + &padding())).stdout, "A");
}

/// `callee` is pc 5, and the dispatcher knows it, but not with the register that it needs.
#[test]
fn a_jump_that_cannot_be_followed_traps() {
    let text = "mov C, 65 mov A, back jmp callee\nback: mov C, 66 load B, number jmp B\n\
                leaf: jmp D\nexit\ncallee: putc C mov D, on jmp leaf\non: jmp A\n.data number: .long 5 .text\n";
    let ran = run(&(text.to_owned() + &padding()));
    assert_eq!((ran.status, &*ran.stdout), (70, "A"));
    assert!(ran.stderr.contains("trap: cannot follow a computed jump"), "{ran:?}");
}

#[test]
fn unreachable_code_is_dropped() {
    let text = "main: mov A, live store A, 9 load B, 9 jmp B\n\
                dead: mov A, taken_by_dead putc 1 exit\n\
                taken_by_dead: putc 2 exit\n\
                live: putc 3 exit putc 4\n";
    let kir = compile(&(text.to_owned() + &padding())).to_string();
    assert!(kir.contains("putc 3") && kir.matches("putc").count() == 1, "{kir}");
}

#[test]
fn instructions_carry_their_place() {
    let program = compile("# é\n\nmain:\n\t.loc 1 7 0\n  dump putc 65\nexit");
    let places: Vec<_> = program.functions[0].insts().map(|inst| inst.loc).collect();
    assert_eq!(places, [Loc { line: 5, column: 8 }]);
}

#[test]
fn large_programs_are_split_and_still_run() {
    let one_run = "add A, 1\n".repeat(20_000);
    let many_blocks: String = (0..5000).map(|n| format!("l{n}: add A, 1 jeq l{}, C, 1\n", n / 2)).collect();
    let text = format!("again: {one_run}{many_blocks}add B, 1 jlt again, B, 3\nsub A, 74935 putc A exit");
    let sizes: Vec<_> = compile(&text).functions.iter().map(|function| function.size()).collect();
    assert!(sizes.iter().all(|&size| size < 13_000), "{sizes:?}");
    assert_eq!(run(&text).stdout, "A");
}

#[test]
fn a_long_chain_of_functions_runs() {
    let function = |n| {
        format!(
            "f{n}: mov A, r{n} sub SP, 1 store A, SP jmp f{}\nr{n}: add B, 1 load A, SP add SP, 1 jmp A\n",
            n + 1
        )
    };
    let chain: String = (0..5000).map(function).collect();
    let main = "main: mov A, done sub SP, 1 store A, SP jmp f0\ndone: sub B, 4935 putc B exit\n";
    assert_eq!(run(&format!("{main}{chain}f5000: load A, SP add SP, 1 jmp A")).stdout, "A");
}

#[test]
fn compiled_c_keeps_its_functions() {
    let program = compile(&std::fs::read_to_string(repo("tests/cases/eir/queens.eir")).unwrap());
    let place = program.functions.iter().find(|function| function.name == "place").unwrap();
    let callees: Vec<_> =
        place.callees().map(|callee| program.functions[callee.as_func().unwrap()].name.as_str()).collect();
    assert_eq!(callees, ["place"]);
}

#[test]
fn addresses_are_provably_in_bounds_and_words_narrow() {
    for (path, level) in files("tests/cases/eir", "eir").iter().flat_map(|path| [(path, 0), (path, 2)]) {
        let program = kir::optimize(compile(&std::fs::read_to_string(path).unwrap()), level);
        let ranges = Ranges::of(&program);
        for (id, function) in program.functions.iter_enumerated() {
            for inst in function.insts() {
                if let InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. } = inst.kind
                {
                    let is_proven = ranges.in_bounds(id, array, index) && ranges.element_bits(array) <= 24;
                    assert!(is_proven, "{} at -O{level}: {inst:?}", path.display());
                }
            }
        }
    }
}

fn brainfuck() -> assert_cmd::Command {
    let mut python = assert_cmd::Command::new("python3");
    python.arg(repo("examples/brainfuck.py"));
    python
}

#[test]
fn the_example_front_end_works() {
    let folder = Folder::new();
    let path = folder.write("reverse.kir", brainfuck().arg(repo("examples/reverse.bf")).succeeds());
    assert_eq!(kir().arg("run").arg(path).write_stdin("stressed").succeeds(), "desserts\n");

    let off_the_tape = brainfuck().arg(folder.write("a \"b\\.bf", "-.\n<+")).succeeds();
    let ran =
        kbackend().args(["--target", "interp"]).write_stdin(off_the_tape).fails(70, "index out of range");
    assert_eq!(ran.stdout, "\u{fffd}");

    brainfuck().arg(folder.write("open.bf", "+\n [")).fails(1, "open.bf:2:2: this [ is never closed");
    brainfuck().arg(folder.write("close.bf", "]")).fails(1, "close.bf:1:1: this ] closes nothing");
}
