//! The Lisp in `examples/lisp`, and the model answers of `docs/teaching.md`.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use common::{Folder, Run, kir, repo};

fn lisp(path: &Path) -> Command {
    let mut python = Command::new("python3");
    python.arg("-B").arg(repo("examples/lisp/lisp.py")).arg(path);
    python
}

/// Makes a case of a program whose comments give each line that it prints, after `; => `.
fn case(folder: &Folder, name: &str, text: &str) -> PathBuf {
    let printed = text.lines().filter_map(|line| Some(format!("{}\n", line.split_once("; => ")?.1)));
    folder.write(&format!("{name}.out"), printed.collect::<String>());
    folder.write(&format!("{name}.kir"), lisp(&folder.write(&format!("{name}.lisp"), text)).succeeds())
}

fn example(folder: &Folder, name: &str) -> PathBuf {
    case(folder, name, &fs::read_to_string(repo(&format!("examples/lisp/{name}.lisp"))).unwrap())
}

#[test]
fn closures_and_lists_agree_on_every_target() {
    kir().arg("check").arg(example(&Folder::new(), "closures")).succeeds();
}

#[test]
fn ten_million_tail_calls_use_no_stack() {
    kir().arg("check").arg(example(&Folder::new(), "parity")).args(["--levels", "2"]).succeeds();
}

#[test]
fn the_heap_grows_and_garbage_is_collected() {
    let folder = Folder::new();
    let path = example(&folder, "garbage");
    let text = fs::read_to_string(&path).unwrap();
    // The program allocates 400,000 words in all, and keeps more than the heap starts with.
    let limit_heap =
        |words| folder.write("garbage.kir", text.replace("1024..134217728", &format!("1024..{words}")));
    kir().arg("check").arg(limit_heap(65536)).succeeds();
    kir().arg("run").arg(limit_heap(1024)).fails(70, "trap: out of memory");
}

#[test]
fn a_collection_keeps_what_only_a_waiting_value_a_hidden_variable_or_a_box_holds() {
    let text = "(define (churn n) (if (> n 0) (begin (cons n n) (churn (- n 1))) 'done))
        (define (show value) (display value) (newline))
        (show (list (cons 1 2) (churn 9000) (list 3)))               ; => ((1 . 2) done (3))
        (let ((x (list 4))) (let ((x 0)) (churn 9000)) (show x))     ; => (4)
        (let ((x 0) (y (list 6)))
          (define (get) (list x y))
          (set! x y) (churn 9000) (show (get)) (show (eq? x y)))     ; => ((6) (6))
                                                                     ; => #t
        (define (count n) (if (= n 0) '() (cons n (count (- n 1)))))
        (define (sum items) (if (null? items) 0 (+ (car items) (sum (cdr items)))))
        (show (sum (count 5000)))                                    ; => 12502500";
    kir().arg("check").arg(case(&Folder::new(), "roots", text)).args(["--targets", "interp"]).succeeds();
}

#[test]
fn mistakes_are_placed() {
    let folder = Folder::new();
    for (text, message) in [
        ("(display 1)\n (car '(1)", "2:2: this ( is never closed"),
        ("1)", "1:2: this ) is out of place"),
        ("(display \"a)", "1:10: this string is not closed"),
        ("(+ 1 2305843009213693952)", "1:6: this number does not fit"),
        ("(lambda (x)\n  (+ x y))", "2:8: `y` is not a variable here"),
        ("(lambda (x x) 1)", "1:12: expected a new name"),
        ("(list (if 1))", "1:7: expected (if TEST THEN ELSE)"),
        ("(let ((x)) x)", "1:1: expected (let "),
        ("(car 1 2)", "1:1: `car` takes 1 argument(s), not 2"),
        ("(if 1 (define x 2) 3)", "1:7: expected (define "),
        ("(cons 1 ())", "1:9: () calls nothing"),
    ] {
        lisp(&folder.write("bad.lisp", text)).fails(1, &format!("bad.lisp:{message}"));
    }
    lisp(&folder.write("deep.lisp", "(".repeat(100_000))).fails(1, "nest too deeply");
    for (text, reason) in [
        ("(car 1)", "expected a pair"),
        ("(+ 1 'a)", "expected a number"),
        ("(1 2)", "expected a procedure"),
        ("(define (f x) x) (f)", "wrong signature"),
        ("(display x) (define x 1)", "a variable is used before its definition"),
        ("(quotient 1 0)", "division by zero"),
    ] {
        let mut run = kir();
        run.args(["run", "--target", "interp"])
            .arg(case(&folder, "trap", text))
            .fails(70, &format!("trap: {reason}"));
    }
}

#[test]
fn a_string_is_true_and_a_long_list_of_calls_takes_linear_code() {
    let folder = Folder::new();
    let calls: String = (0..300).map(|n| format!(" (pair {n})")).collect();
    let text = format!(
        "(display (if \"#f\" \"#f\" 2)) (newline) ; => #f
         (define (pair n) (cons n (list 1 2 3 4 5 6 7 8)))
         (define (sum items) (if (null? items) 0 (+ (car (car items)) (sum (cdr items)))))
         (display (sum (list{calls}))) (newline) ; => 44850\n"
    );
    let path = case(&folder, "long", &text);
    assert!(fs::read_to_string(&path).unwrap().lines().count() < 8000);
    kir().arg("check").arg(path).args(["--targets", "interp"]).succeeds();
}

/// Runs the command that `docs/teaching.md` gives for an exercise, and gives the page and the report.
fn grade(exercise: u8) -> (String, String) {
    let page = fs::read_to_string(repo("docs/teaching.md")).unwrap();
    let section = page.split_once(&format!("## Exercise {exercise}")).unwrap().1;
    let script = section.split_once("```sh\n").unwrap().1.lines().next().unwrap();
    // A few cases show that the command works, and `tests/external.rs` tries the backend on more.
    let script = &script.replace("tests/cases/kir ", "tests/cases/kir/s*.kir ");
    let bin = Path::new(env!("CARGO_BIN_EXE_kir")).parent().unwrap();
    let mut shell = Command::new("sh");
    shell.current_dir(repo("")).env("PATH", format!("{}:{}", bin.display(), env!("PATH")));
    let report = shell.args(["-c", script]).succeeds();
    (page, report)
}

#[test]
fn the_model_pass_has_the_score_on_the_teachers_page() {
    let (page, report) = grade(1);
    assert!(page.contains(report.lines().find(|line| line.starts_with("in all")).unwrap()), "{report}");
}

#[test]
fn the_model_front_end_and_backend_pass_their_exercises() {
    assert!(grade(2).1.ends_with("5 passed, 0 failed\n"));
    assert!(grade(3).1.ends_with("3 passed, 0 failed\n"));
}

#[test]
fn the_cases_of_the_pass_exercise_catch_the_usual_mistakes() {
    let (folder, model) =
        (Folder::new(), fs::read_to_string(repo("examples/value_numbering/lvn.py")).unwrap());
    for care in [" if held[register] == number", "writes += op in WRITES_MEMORY", " or op == \"getc\""] {
        let pass = format!("python3 '{}'", folder.write("wrong.py", model.replace(care, "")).display());
        let mut check = kir();
        check.args(["check", "examples/value_numbering/pitfalls.kir", "--targets", "interp"]);
        let report = check.args(["--pass-format", "json", "--pass", &pass]).fails(1, "").stdout;
        assert!(report.contains("reference after the pass: differs"), "{report}");
    }
}
