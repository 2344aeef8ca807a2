//! Declares a module's items.

use std::fmt;

use super::draft::{self, Draft};
use super::handles::{Array, Element, Function, Global, Param, Type, Value};
use crate::Program;
use crate::ir::{self, Callee, Const, HostCall, Loc};
use crate::library::Library;
use crate::verify::{Place, Violation};

const ROUTINES: [&str; 5] = ["put_short", "put_fixed", "put_spaces", "read_number", "read_byte"];

/// The first thing that is wrong with a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildError(String);

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BuildError {}

/// Builds a module. No step fails: [`Builder::finish`] reports the first mistake.
#[derive(Debug, Default)]
pub struct Builder {
    pub(super) module: ir::Module,
    pub(super) spare_draft: Draft,
    library: Option<Library>,
    mistake: Option<String>,
}

impl Builder {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names a file that locations refer to. Its line 1 is the line `first_line` of a [`Loc`], so the first
    /// file has 1, and each later one a number past the lines of those before it.
    pub fn source(&mut self, path: &str, first_line: u32) {
        self.module.sources.push(ir::Source { path: path.into(), first_line });
    }

    /// Declares a function, which can be called before [`Builder::define`] gives it a body. `results` may be
    /// an `Option` or an array.
    pub fn function(
        &mut self,
        name: &str,
        params: &[(&str, Type)],
        results: impl IntoIterator<Item = Type>,
    ) -> Function {
        let mut function = ir::Function::new(name, results.into_iter().map(|ty| ty.0));
        params.iter().for_each(|&(name, ty)| _ = function.add_param(ty.0, name));
        Function(Callee::Func(self.module.functions.push(function)))
    }

    /// Declares a C function from `param_count` doubles to a double.
    pub fn external(&mut self, name: &str, param_count: usize) -> Function {
        self.c_function(name, &vec![Type::F64.into(); param_count], Some(Type::F64))
    }

    /// Declares a C function of any types that an extern may have.
    pub fn c_function(&mut self, name: &str, params: &[Param], result: Option<Type>) -> Function {
        let (params, result) = (params.iter().map(|param| param.0).collect(), result.map(|ty| ty.0));
        let item = ir::Extern { name: name.into(), params, result, import: None, loc: Loc::NONE };
        Function(Callee::Extern(self.module.externs.push(item)))
    }

    /// Declares a function that whoever makes an instance of the library supplies, and knows by the two parts
    /// of `known_as`. Those may be any text.
    pub fn import(
        &mut self,
        name: &str,
        known_as: [&str; 2],
        params: &[Type],
        result: Option<Type>,
    ) -> Function {
        let params: Vec<Param> = params.iter().map(|&ty| ty.into()).collect();
        let (function, [module, name]) =
            (self.c_function(name, &params, result), known_as.map(ir::Name::from));
        self.module.externs.last_mut().expect("it has been declared").import =
            Some(ir::Import { module, name });
        function
    }

    /// The host call that KIR's text calls `name`, such as `"write"`.
    pub fn host_call(&mut self, name: &str) -> Function {
        Function(Callee::Host(HostCall::from_name(name).unwrap_or_else(|| {
            self.mistake(format!("there is no host call `{}`", crate::abridge(name)));
            HostCall::ALL[0]
        })))
    }

    /// The function `name` of KIR's library, which is added to the module at its first use. They use the streams
    /// of `putc` and `getc`:
    ///
    /// | Routine | What it does |
    /// | --- | --- |
    /// | `put_short(x: f64)` | As `putf`, less the zeros at the end of the fraction, and a point that is then last. |
    /// | `put_fixed(x: f64, places: i64, digits: i64, width: i64, pad: i64)` | As C's `%f`, with so many `places`, and at least so many `digits` before the point. |
    /// | `put_spaces(count: i64)` | Writes so many spaces, or none if `count` is negative. |
    /// | `read_number() -> f64` | As C's `scanf`, for a decimal number after any white space and commas. NaN if there is none. |
    /// | `read_byte() -> i64` | As `getc`, but it first gives what `read_number` has looked at and left. |
    ///
    /// `put_fixed` fills `width` with spaces on the left if `pad` is 0, with spaces on the right if it is 1, and
    /// with zeros if it is 2. Only `put_short` and `put_spaces` may be called from several threads at once.
    pub fn routine(&mut self, name: &str) -> Function {
        let known = ROUTINES.into_iter().find(|&known| known == name).unwrap_or_else(|| {
            self.mistake(format!("the library has no routine `{}`", crate::abridge(name)));
            ROUTINES[0]
        });
        let library = self.library.get_or_insert_with(|| Library::new(&self.module));
        Function(Callee::Func(library.add(&mut self.module, &[known])[0]))
    }

    /// The function `name` of WASI preview 1, from KIR's library, if it has one with these types. The first call
    /// settles the array of bytes that all addresses refer to, and the one that holds the program's own name.
    pub fn wasi(
        &mut self,
        name: &str,
        types: [&[Type]; 2],
        memory: Array,
        own_name: Array,
    ) -> Option<Function> {
        let name = format!("preview1.{name}");
        let library = self.library.get_or_insert_with(|| Library::new(&self.module));
        library.replace("guest.memory", ir::Item::Array(memory.0));
        library.replace("guest.name", ir::Item::Array(own_name.0));
        let id = Library::has(&name).then(|| library.add(&mut self.module, &[&name])[0])?;
        let [params, results] = types.map(|types| types.iter().map(|ty| ty.0).collect());
        (self.module.functions[id].signature() == ir::Signature { params, results })
            .then_some(Function(Callee::Func(id)))
    }

    /// Declares a global with the type of its initial value, which must be a constant.
    pub fn global(&mut self, name: &str, initial: impl Into<Value>) -> Global {
        let initial = self.constant(initial.into());
        Global(self.module.globals.push(ir::Global::new(name, initial)))
    }

    /// Gives each thread that calls a library its own `global`.
    pub fn set_per_thread(&mut self, global: Global) {
        match self.module.globals.get_mut(global.0) {
            Some(global) => global.per_thread = true,
            None => self.mistake("a global does not exist".into()),
        }
    }

    /// Declares an array of `len` elements. The first are the constants `initial`, and the rest zero. A narrow
    /// element takes the low bits of an integer.
    pub fn array(&mut self, name: &str, element: impl Into<Element>, len: u64, initial: &[Value]) -> Array {
        let element = element.into().0;
        let fits = |ty: ir::Type| element.ty().map_or(ty.is_int(), |wanted| ty == wanted);
        let checked = |&value| {
            let value = self.constant(value);
            if !fits(value.ty()) {
                self.mistake(format!("`{name}` holds {element}, and has an initial {}", value.ty()));
            }
            value
        };
        let array = ir::Array::new(name, element, len, initial.iter().map(checked));
        Array(self.module.arrays.push(array))
    }

    /// Declares an array of `len` elements of [`Element::U8`], of which the first are `initial`.
    pub fn bytes(&mut self, name: &str, len: u64, initial: impl Into<Vec<u8>>) -> Array {
        let empty = ir::Array::new(name, ir::Element::U8, len, []);
        Array(self.module.arrays.push(ir::Array { initial: initial.into(), ..empty }))
    }

    /// Lets `array` grow to `max_len` elements.
    pub fn set_max_len(&mut self, array: Array, max_len: u64) {
        match self.module.arrays.get_mut(array.0) {
            Some(array) => array.max_len = max_len,
            None => self.mistake("an array does not exist".into()),
        }
    }

    /// The constant of the type [`Type::FUNC`] that refers to `function`, which is no extern or host call.
    pub fn reference(&mut self, function: Function) -> Value {
        self.own(function, "be referred to").map_or(Value::NULL, |id| Value(Const::func(id).into()))
    }

    /// Makes `function`, which must take and return nothing, the entry point.
    pub fn set_entry(&mut self, function: Function) {
        self.module.entry = self.own(function, "be the entry point");
    }

    /// Lets C call `function` as `symbol`, in which [`export_clash`](super::export_clash) must find no fault.
    pub fn export(&mut self, function: Function, symbol: &str) {
        if let Some(id) = self.own(function, "be exported") {
            self.module.functions[id].export = Some(ir::Export::C(symbol.into()));
        }
    }

    /// Makes `function` a member of each instance of the library, and no C function of its own. So `name` may be any
    /// text, and there may be several results. The member `_initialize` is called when an instance is made.
    pub fn export_member(&mut self, function: Function, name: &str) {
        if let Some(id) = self.own(function, "be exported") {
            self.module.functions[id].export = Some(ir::Export::Member(name.into()));
        }
    }

    /// Lets a library's caller read and write `array`, which holds [`Element::U8`], as the member `name`.
    pub fn export_bytes(&mut self, array: Array, name: &str) {
        match self.module.arrays.get_mut(array.0) {
            Some(array) => array.export = Some(name.into()),
            None => self.mistake("an array does not exist".into()),
        }
    }

    /// Says where a function or an extern is declared.
    pub fn set_loc(&mut self, function: Function, loc: Loc) {
        if let Callee::Extern(id) = function.0
            && let Some(item) = self.module.externs.get_mut(id)
        {
            item.loc = loc;
        } else if let Some(id) = self.own(function, "have a location") {
            self.module.functions[id].loc = loc;
        }
    }

    /// Verifies the module.
    ///
    /// # Errors
    /// The first mistake, with the function that it is in.
    pub fn finish(self) -> Result<Program, BuildError> {
        match self.mistake {
            Some(mistake) => Err(BuildError(mistake)),
            None => Program::or_else(self.module, |module, violations| {
                BuildError(open_block(module).unwrap_or_else(|| describe(module, &violations[0])))
            }),
        }
    }

    #[cold]
    pub(super) fn mistake(&mut self, message: String) {
        self.mistake.get_or_insert(message);
    }

    fn constant(&mut self, value: Value) -> Const {
        value.0.as_const().unwrap_or_else(|| {
            self.mistake("an initial value must be a constant".into());
            Const::i64(0)
        })
    }

    /// `purpose` follows "can" in the message.
    pub(super) fn own(&mut self, function: Function, purpose: &str) -> Option<ir::FuncId> {
        let id = function.0.as_func().filter(|&id| id < self.module.functions.len());
        if id.is_none() {
            self.mistake(format!("only a function of this module can {purpose}"));
        }
        id
    }
}

/// The verifier would say only that it jumps to no block.
fn open_block(module: &ir::Module) -> Option<String> {
    module.functions.iter().find_map(|function| {
        let label = match function.blocks.is_empty() {
            true => draft::ENTRY_LABEL,
            false => &function.blocks.iter().find(|block| draft::is_open(block))?.label,
        };
        Some(format!("in `{}`: the block `{label}` has no terminator", function.name))
    })
}

fn describe(module: &ir::Module, Violation { place, message }: &Violation) -> String {
    match *place {
        Place::Function(id) | Place::Inst(id, ..) => format!("in `{}`: {message}", module.functions[id].name),
        _ => message.clone(),
    }
}
