//! Reads a script of the spec's into a program and the steps to take in it.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use kfront::wasm::{self, Item, Module};
use wast::core::{NanPattern, WastArgCore, WastRetCore};
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};
use wast::{QuoteWat, QuoteWatTest, Wast, WastArg, WastDirective, WastExecute, WastRet};

use crate::driver::Driver;

/// What the spec's scripts may import, by its own description.
const SPECTEST: &str = r#"(module
  (func (export "print")) (func (export "print_i32") (param i32)) (func (export "print_i64") (param i64))
  (func (export "print_f32") (param f32)) (func (export "print_f64") (param f64))
  (func (export "print_i32_f32") (param i32 f32)) (func (export "print_f64_f64") (param f64 f64))
  (global (export "global_i32") i32 (i32.const 666)) (global (export "global_i64") i64 (i64.const 666))
  (global (export "global_f32") f32 (f32.const 666.6)) (global (export "global_f64") f64 (f64.const 666.6))
  (table (export "table") 10 20 funcref) (memory (export "memory") 1 2))"#;

/// These lines of linking.wast look at what one module has left in another's table or memory before it trapped. Here a trap ends them all.
const AFTER_A_FAILED_LINK: [usize; 7] = [275, 288, 349, 406, 419, 452, 453];

/// The bits of a result under `mask` are `bits`.
#[derive(Debug)]
pub struct Pattern {
    mask: u64,
    bits: u64,
}

impl Pattern {
    fn exactly(bits: u64) -> Self {
        Self { mask: u64::MAX, bits }
    }

    fn float<T>(pattern: &NanPattern<T>, bits: impl Fn(&T) -> u64, quiet_nan: u64, sign: u64) -> Self {
        match pattern {
            NanPattern::Value(value) => Self::exactly(bits(value)),
            NanPattern::CanonicalNan => Self { mask: !sign, bits: quiet_nan },
            NanPattern::ArithmeticNan => Self { mask: quiet_nan, bits: quiet_nan },
        }
    }

    fn of(result: &WastRet) -> Self {
        let WastRet::Core(result) = result else { panic!("{result:?}") };
        match result {
            WastRetCore::I32(value) => Self::exactly(value.cast_unsigned().into()),
            WastRetCore::I64(value) => Self::exactly(value.cast_unsigned()),
            WastRetCore::F32(pattern) => {
                Self::float(pattern, |value| value.bits.into(), 0x7fc << 20, 1 << 31)
            }
            WastRetCore::F64(pattern) => Self::float(pattern, |value| value.bits, 0x7ff8 << 48, 1 << 63),
            WastRetCore::RefNull(_) => Self::exactly(0),
            WastRetCore::RefExtern(Some(number)) => Self::exactly(u64::from(*number) + 1),
            WastRetCore::RefFunc(None) => Self::exactly(1),
            other => panic!("{other:?}"),
        }
    }

    pub fn admits(&self, bits: u64) -> bool {
        bits & self.mask == self.bits
    }
}

fn word(arg: &WastArg) -> u64 {
    let WastArg::Core(arg) = arg else { panic!("{arg:?}") };
    match arg {
        WastArgCore::I32(value) => value.cast_unsigned().into(),
        WastArgCore::I64(value) => value.cast_unsigned(),
        WastArgCore::F32(value) => value.bits.into(),
        WastArgCore::F64(value) => value.bits,
        WastArgCore::RefNull(_) => 0,
        WastArgCore::RefExtern(number) => u64::from(*number) + 1,
        other => panic!("{other:?}"),
    }
}

/// Our words for a trap of the spec's.
fn trap(message: &str) -> Expected {
    Expected::Trap(match message {
        "integer divide by zero" => "division by zero".into(),
        "indirect call type mismatch" => "wrong signature".into(),
        "call stack exhausted" => "stack overflow".into(),
        _ if message.starts_with("out of bounds") || message.starts_with("undefined") => {
            "index out of range".into()
        }
        _ if message.starts_with("uninitialized") => "null function".into(),
        _ => message.into(),
    })
}

pub enum Expected {
    Anything,
    Results(Vec<Pattern>),
    Trap(String),
}

pub struct Step {
    pub line: usize,
    /// The action's number, and its arguments.
    pub input: Vec<u64>,
    pub result_count: usize,
    pub expected: Expected,
}

#[derive(Default)]
pub struct Script {
    pub name: String,
    pub program: String,
    pub steps: Vec<Step>,
    /// Of each command that is not skipped.
    pub kinds: Vec<&'static str>,
    pub skipped: Vec<usize>,
    /// The lines of the modules that should have been refused, and were not.
    pub accepted: Vec<usize>,
}

type Exports = Rc<HashMap<String, Item>>;

struct Reader {
    driver: Driver,
    registered: HashMap<String, Exports>,
    /// By their names in the script, and the latest under none.
    modules: HashMap<Option<String>, Exports>,
}

fn binary(mut module: QuoteWat) -> Option<Vec<u8>> {
    match module.to_test().ok()? {
        QuoteWatTest::Binary(binary) => Some(binary),
        QuoteWatTest::Text(text) => wasm::encode(&String::from_utf8(text).ok()?).ok(),
    }
}

impl Reader {
    /// Gives the action that sets the module up, and its exports.
    fn add(&mut self, binary: &[u8]) -> (Vec<u64>, Exports) {
        let module = Module::read(binary).unwrap();
        let instance = self
            .driver
            .linker
            .add(&module, |import| Ok(self.registered[import.module][import.name].clone()))
            .unwrap();
        let set_up = self
            .driver
            .action(&[], |body, _| body.call(instance.set_up, &[]).into_iter().map(Into::into).collect());
        (
            vec![set_up],
            Rc::new(
                module.exports.iter().map(|export| (export.name.into(), instance.export(export))).collect(),
            ),
        )
    }

    fn exports(&self, module: Option<wast::token::Id>) -> Exports {
        self.modules[&module.map(|id| id.name().into())].clone()
    }

    /// The input that makes the program do it, and how many results that gives.
    fn execute(&mut self, execution: WastExecute) -> (Vec<u64>, usize) {
        let (module, name, args) = match execution {
            WastExecute::Wat(module) => return (self.add(&binary(QuoteWat::Wat(module)).unwrap()).0, 0),
            WastExecute::Invoke(call) => (call.module, call.name, call.args),
            WastExecute::Get { module, global, .. } => (module, global, Vec::new()),
        };
        let (action, result_count) = self.driver.action_on(&self.exports(module)[name]);
        ([action].into_iter().chain(args.iter().map(word)).collect(), result_count)
    }
}

impl Script {
    pub fn read(path: &Path) -> Self {
        let text = std::fs::read_to_string(path).unwrap();
        let mut lexer = Lexer::new(&text);
        lexer.allow_confusing_unicode(true);
        let buffer = ParseBuffer::new_with_lexer(lexer).unwrap();
        let wast: Wast = parser::parse(&buffer).unwrap_or_else(|error| panic!("{}: {error}", path.display()));

        let mut script = Self { name: path.file_name().unwrap().to_str().unwrap().into(), ..Self::default() };
        let mut reader =
            Reader { driver: Driver::new(), registered: HashMap::new(), modules: HashMap::new() };
        let (_, spectest) = reader.add(&wasm::encode(SPECTEST).unwrap());
        reader.registered.insert("spectest".into(), spectest);
        let (mut line, mut counted) = (1, 0);
        for directive in wast.directives {
            line += text[counted..directive.span().offset()].matches('\n').count();
            counted = directive.span().offset();
            script.follow(&mut reader, directive, line);
        }
        Self { program: reader.driver.finish(), ..script }
    }

    fn follow(&mut self, reader: &mut Reader, directive: WastDirective, line: usize) {
        let mut refuse = |kind, module| {
            self.accepted.extend(binary(module).filter(|binary| Module::read(binary).is_ok()).map(|_| line));
            self.kinds.push(kind);
        };
        let (kind, (input, result_count), expected) = match directive {
            WastDirective::AssertMalformed { module, .. } => return refuse("assert_malformed", module),
            WastDirective::AssertInvalid { module, .. } => return refuse("assert_invalid", module),
            WastDirective::AssertUnlinkable { .. } => return self.skipped.push(line),
            _ if self.name == "linking.wast" && AFTER_A_FAILED_LINK.contains(&line) => {
                return self.skipped.push(line);
            }
            WastDirective::Register { name, module, .. } => {
                return drop(reader.registered.insert(name.into(), reader.exports(module)));
            }
            WastDirective::Module(module) => {
                let name = module.name().map(|id| id.name().to_string());
                let (input, exports) =
                    reader.add(&binary(module).unwrap_or_else(|| panic!("{}:{line}", self.name)));
                reader.modules.extend([(name, exports.clone()), (None, exports)]);
                ("module", (input, 0), Expected::Anything)
            }
            WastDirective::Invoke(call) => {
                ("invoke", reader.execute(WastExecute::Invoke(call)), Expected::Anything)
            }
            WastDirective::AssertReturn { exec, results, .. } => (
                "assert_return",
                reader.execute(exec),
                Expected::Results(results.iter().map(Pattern::of).collect()),
            ),
            WastDirective::AssertTrap { exec, message, .. } => {
                ("assert_trap", reader.execute(exec), trap(message))
            }
            WastDirective::AssertExhaustion { call, message, .. } => {
                ("assert_exhaustion", reader.execute(WastExecute::Invoke(call)), trap(message))
            }
            other => panic!("{}:{line}: {other:?}", self.name),
        };
        self.kinds.push(kind);
        self.steps.push(Step { line, input, result_count, expected });
    }
}
