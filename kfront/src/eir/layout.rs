//! Numbers the code, lays out the data and gives each label its value, all as ELVM does.
//!
//! Code is numbered by *pc*: one number for each run of instructions between labels and jumps. pc 0 is
//! an implied `jmp main`. Data starts at address 0, subsection by subsection, and ends with the word at
//! `_edata`, which holds the first free address.

use std::collections::BTreeMap;

use nom::Offset;
use rustc_hash::{FxHashMap, FxHashSet};

use kir::builder::Loc;
use kir::{Diagnostic, abridge};

use super::machine::{MEMORY_WORDS, Op, Register, Value};
use super::syntax::{self, Arg, Statement, error_at, warning_at};

/// Looking for a likely label reads them all, so only the first errors get a suggestion.
const MAX_SUGGESTIONS: usize = 20;

#[derive(Clone, Copy)]
pub struct Instruction<V = Value> {
    pub op: Op<V>,
    pub loc: Loc,
}

/// The instructions that share a pc.
pub struct Run<'t> {
    /// The index of the first.
    pub start: usize,
    pub label: Option<&'t str>,
}

pub struct Layout<'t> {
    pub code: Vec<Instruction>,
    /// Indexed by pc. Only the last can be empty.
    pub runs: Vec<Run<'t>>,
    /// The first words of memory.
    pub data: Vec<Value>,
    /// The first word of the last instruction.
    pub last_op: &'t str,
    pub warnings: Vec<Diagnostic>,
}

pub fn lay_out(text: &str) -> Result<Layout<'_>, Vec<Diagnostic>> {
    let mut reader = Reader::new(text);
    let mut diagnostics = syntax::parse(text, |word, statement| reader.add(word, statement));
    let layout = reader.finish();
    diagnostics.append(&mut reader.errors);
    // After an error, `main` or its instructions may only seem to be missing.
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(reader.complaint_about_main());
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(diagnostics);
    }
    Ok(Layout { warnings: diagnostics, ..layout })
}

struct Subsection<'t> {
    /// The first statement that put something here.
    opening: &'t str,
    words: Vec<Arg<'t>>,
    /// Each with its offset in `words`.
    labels: Vec<(&'t str, usize)>,
}

struct Reader<'t> {
    text: &'t str,
    /// The offset and the place of the last instruction.
    cursor: (usize, Loc),
    last_op: &'t str,
    first_op: Option<&'t str>,
    /// The label of code that is called `main`.
    main: Option<&'t str>,
    code: Vec<Instruction<Arg<'t>>>,
    runs: Vec<Run<'t>>,
    in_text: bool,
    subsection: u32,
    subsections: BTreeMap<u32, Subsection<'t>>,
    labels: FxHashMap<&'t str, Value>,
    undefined: FxHashSet<&'t str>,
    errors: Vec<Diagnostic>,
}

impl<'t> Reader<'t> {
    fn new(text: &'t str) -> Self {
        Self {
            text,
            cursor: (0, Loc { line: 1, column: 1 }),
            last_op: &text[..0],
            first_op: None,
            main: None,
            code: vec![Instruction { op: Op::Jump(Arg::Label("main"), None), loc: Loc::NONE }],
            runs: vec![Run { start: 0, label: None }, Run { start: 1, label: None }],
            in_text: true,
            subsection: 0,
            subsections: BTreeMap::new(),
            labels: FxHashMap::from_iter([("main", Value::Code(1))]),
            undefined: FxHashSet::default(),
            errors: Vec::new(),
        }
    }

    fn add(&mut self, word: &'t str, statement: Statement<'t>) {
        match statement {
            Statement::Label if self.in_text => {
                let pc = self.start_run();
                if word == "main" {
                    self.main = Some(word);
                }
                self.runs[pc].label.get_or_insert(word);
                self.labels.insert(word, Value::Code(pc as u32));
            }
            Statement::Label => {
                let subsection = self.current_subsection(word);
                subsection.labels.push((word, subsection.words.len()));
            }
            Statement::Op(op) => {
                let loc = self.locate(word);
                self.last_op = word;
                self.first_op.get_or_insert(word);
                self.code.push(Instruction { op, loc });
                if matches!(op, Op::Jump(..)) {
                    self.start_run();
                }
            }
            Statement::Text => self.in_text = true,
            Statement::Data(subsection) => {
                self.in_text = false;
                self.subsection = subsection.unwrap_or(self.subsection);
            }
            Statement::Long(Arg::Register(_)) => {
                self.errors.push(error_at(
                    self.text,
                    word,
                    "`.long` takes a number or a label, not a register",
                ));
            }
            Statement::Long(arg) => self.current_subsection(word).words.push(arg),
            Statement::String(_) if self.in_text => {
                let error = error_at(self.text, word, "a string among the code");
                self.errors.push(error.with_help("put `.data` before it and its label"));
            }
            Statement::String(bytes) => {
                let words = bytes.into_iter().chain([0]).map(|byte| Arg::Number(byte.into()));
                self.current_subsection(word).words.extend(words);
            }
            Statement::Ignored => {}
        }
    }

    /// Moves on to the next pc, unless this one has no instructions yet.
    fn start_run(&mut self) -> usize {
        if self.runs.last().is_some_and(|run| run.start < self.code.len()) {
            self.runs.push(Run { start: self.code.len(), label: None });
        }
        self.runs.len() - 1
    }

    fn current_subsection(&mut self, opening: &'t str) -> &mut Subsection<'t> {
        let empty = Subsection { opening, words: Vec::new(), labels: Vec::new() };
        self.subsections.entry(self.subsection).or_insert(empty)
    }

    fn locate(&mut self, word: &str) -> Loc {
        let (from, mut loc) = self.cursor;
        let offset = self.text.offset(word);
        for c in self.text[from..offset].chars() {
            loc = match c {
                '\n' => Loc { line: loc.line + 1, column: 1 },
                _ => Loc { column: loc.column + 1, ..loc },
            };
        }
        self.cursor = (offset, loc);
        loc
    }

    fn finish(&mut self) -> Layout<'t> {
        if self.runs.len() > MEMORY_WORDS as usize {
            self.errors.push(error_at(
                self.text,
                self.last_op,
                "the code has more pcs than a word can number",
            ));
        }
        let data = self.lay_out_data();
        let code = std::mem::take(&mut self.code).into_iter();
        let code =
            code.map(|Instruction { op, loc }| Instruction { op: op.map(|arg| self.resolve(arg)), loc });
        Layout {
            code: code.collect(),
            data: data.into_iter().map(|arg| self.resolve(arg)).collect(),
            runs: std::mem::take(&mut self.runs),
            last_op: self.last_op,
            warnings: Vec::new(),
        }
    }

    /// Without a `main`, ELVM starts at the top, and crashes if nothing is there.
    fn complaint_about_main(&self) -> Option<Diagnostic> {
        let text = self.text;
        match (self.main, self.first_op) {
            (None, None) => {
                Some(error_at(text, &text[..0], "there is no `main`, and no instruction to start at"))
            }
            (Some(main), _) if text.offset(main) >= text.offset(self.last_op) => {
                Some(error_at(text, main, "no instruction follows `main`"))
            }
            (Some(_), _) => None,
            (None, Some(first)) => {
                let message = match self.labels["main"] {
                    Value::Word(address) => format!(
                        "there is no `main` in the code, so the program starts at pc {address}, the address of the data of that name"
                    ),
                    _ => "there is no `main`, so the program starts here".into(),
                };
                Some(warning_at(text, first, message).with_help("put `main:` where it should start"))
            }
        }
    }

    /// Defines the labels of data last, so they win over labels of code with the same name.
    fn lay_out_data(&mut self) -> Vec<Arg<'t>> {
        let mut data = Vec::new();
        let mut expected = 0;
        for (number, Subsection { opening, mut words, labels }) in std::mem::take(&mut self.subsections) {
            if number != expected {
                let message = format!("this is in subsection {number}, but subsection {expected} is empty");
                let help = "ELVM drops all data after an empty subsection: number them from 0 without gaps";
                self.errors.push(error_at(self.text, opening, message).with_help(help));
            }
            expected = number + 1;
            let start = data.len();
            let address = |offset| Value::Word((start + offset) as u32);
            self.labels.extend(labels.into_iter().map(|(name, offset)| (name, address(offset))));
            data.append(&mut words);
            if (start..data.len()).contains(&(MEMORY_WORDS as usize - 1)) {
                let message =
                    format!("subsection {number} does not fit in the {MEMORY_WORDS} words of memory");
                self.errors.push(error_at(self.text, opening, message));
            }
        }
        let end = data.len() as u32;
        self.labels.insert("_edata", Value::Word(end));
        data.push(Arg::Number((end + 1) % MEMORY_WORDS));
        data
    }

    fn resolve(&mut self, arg: Arg<'t>) -> Value {
        match arg {
            Arg::Register(register) => Value::Register(register),
            Arg::Number(word) => Value::Word(word),
            Arg::Label(name) => self.labels.get(name).copied().unwrap_or_else(|| {
                self.report_undefined(name);
                Value::Word(0)
            }),
        }
    }

    fn report_undefined(&mut self, name: &'t str) {
        if !self.undefined.insert(name) {
            return;
        }
        let mut error = error_at(self.text, name, format!("undefined label `{}`", abridge(name)));
        if self.undefined.len() <= MAX_SUGGESTIONS {
            error = error.suggesting(name, self.labels.keys().copied().chain(Register::NAMES));
        }
        self.errors.push(error);
    }
}
