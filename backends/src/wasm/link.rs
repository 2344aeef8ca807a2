//! Makes one module of a program and the library's routines that it needs.
//!
//! Functions are numbered in this order: imports, the program's, `_start`, and routines as they are
//! first asked for. The module exports `memory`, `_start` if there is an entry point, the program's own
//! exports, and two functions for hosts: `kir.flush` and `kir.stack_overflow`.

use anyhow::{Result, ensure};
use kir::Program;
use kir::analysis::Ranges;
use kir::ir::*;
use rustc_hash::FxHashMap;
use wasm_encoder::{
    CodeSection, ConstExpr, EntityType, ExportKind, ExportSection, FunctionSection, GlobalSection,
    GlobalType, ImportSection, IndirectNameMap, NameMap, NameSection, TypeSection, ValType,
};

use super::function::{self, value_type};
use super::memory::{Memory, Region};
use super::{control, ensure_within, lookup, reducible};
use crate::expressions;

pub const WASI_PREFIX: &str = "wasi.";

const MAX_PARAMS: usize = 1000;
const MAX_FUNCTIONS: usize = 1_000_000;
const MAX_GLOBALS: usize = 1_000_000;
const MAX_EXPORTS: usize = 100_000;
const MAX_DATA_SEGMENTS: usize = 100_000;

/// The program or the library, ready to translate.
pub struct Unit {
    pub module: Module,
    pub regions: IndexVec<ArrayId, Region>,
    /// None for the library, in which nothing is checked.
    pub ranges: Option<Ranges>,
    first_global: u32,
}

impl Unit {
    fn program(program: &Program, memory: &mut Memory) -> Result<Self> {
        let module = legalise(Module::clone(program))?;
        let ranges = Ranges::of(&module);
        let regions =
            module.arrays.iter_enumerated().map(|(id, array)| memory.array(array, ranges.element_bits(id)));
        Ok(Self { regions: regions.collect(), ranges: Some(ranges), first_global: 0, module })
    }

    fn library(first_global: u32) -> Result<Self> {
        let module = legalise(
            kir::parse(kir_runtime::wasm::LIBRARY).expect("the library is valid KIR").into_module(),
        )?;
        Ok(Self {
            regions: module.arrays.iter().map(Region::first_page).collect(),
            ranges: None,
            first_global,
            module,
        })
    }

    pub fn is_library(&self) -> bool {
        self.ranges.is_none()
    }

    pub fn global(&self, id: GlobalId) -> u32 {
        self.first_global + id.raw()
    }
}

fn legalise(mut module: Module) -> Result<Module> {
    expressions::limit_params(&mut module, MAX_PARAMS)?;
    lookup::look_up_cases(&mut module);
    for function in &mut module.functions {
        reducible::make_reducible(function);
        expressions::split_switches(function, control::suits_table);
    }
    Ok(module)
}

/// Hands out the numbers and addresses that code refers to.
pub struct Linker {
    pub memory: Memory,
    externs: IndexVec<ExternId, Option<u32>>,
    first_function: u32,
    /// The library's functions that have a number, by name.
    routines: FxHashMap<Name, u32>,
    /// Those that are not imports, in order.
    wanted: Vec<Name>,
    first_routine: u32,
}

impl Linker {
    pub fn routine(&mut self, name: &str) -> u32 {
        *self.routines.entry(name.into()).or_insert_with(|| {
            self.wanted.push(name.into());
            self.first_routine + self.wanted.len() as u32 - 1
        })
    }

    /// None for a foreign extern.
    pub fn callee(&mut self, unit: &Unit, callee: Callee) -> Option<u32> {
        match callee {
            Callee::Func(id) if unit.is_library() => Some(self.routine(&unit.module.functions[id].name)),
            Callee::Func(id) => Some(self.first_function + id.raw()),
            Callee::Extern(id) => self.externs[id],
            _ => unreachable!("only `kir 1` comes here"),
        }
    }
}

/// The sections that describe functions.
#[derive(Default)]
struct Functions {
    types: TypeSection,
    type_numbers: FxHashMap<(Vec<ValType>, Option<ValType>), u32>,
    imports: ImportSection,
    declarations: FunctionSection,
    code: CodeSection,
    names: NameMap,
    local_names: IndirectNameMap,
}

impl Functions {
    fn count(&self) -> u32 {
        self.imports.len() + self.code.len()
    }

    fn type_number(&mut self, params: Vec<ValType>, result: Option<ValType>) -> u32 {
        *self.type_numbers.entry((params, result)).or_insert_with_key(|(params, result)| {
            self.types.ty().function(params.iter().copied(), *result);
            self.types.len() - 1
        })
    }

    /// Imports a function whose parameters and result are all of type `ty`.
    fn import(&mut self, module: &str, name: &str, ty: ValType, param_count: usize, has_result: bool) -> u32 {
        let (number, ty) = (self.count(), self.type_number(vec![ty; param_count], has_result.then_some(ty)));
        self.imports.import(module, name, EntityType::Function(ty));
        self.names.append(number, &format!("{module}:{name}"));
        number
    }

    fn define(&mut self, name: &str, ty: u32, code: &wasm_encoder::Function) {
        self.names.append(self.count(), name);
        self.declarations.function(ty);
        self.code.function(code);
    }

    fn translate(&mut self, linker: &mut Linker, unit: &Unit, id: FuncId) -> Result<()> {
        let function = &unit.module.functions[id];
        let params = function.params().map(|param| value_type(function.regs[param].ty)).collect();
        let ty = self.type_number(params, function.results.first().copied().map(value_type));
        let (code, local_names) = function::translate(linker, unit, id)?;
        self.local_names.append(self.count(), &local_names);
        self.define(&format!("{}{}", if unit.is_library() { "kir:" } else { "" }, function.name), ty, &code);
        Ok(())
    }

    /// Imports WASI and the portable externs that are called.
    fn import_all(&mut self, program: &Module, library: &Module, memory: Memory) -> Linker {
        let mut routines = FxHashMap::default();
        for function in &library.functions {
            if let Some(name) = function.name.strip_prefix(WASI_PREFIX) {
                let has_result = function.results.first().copied().is_some();
                let number = self.import(
                    "wasi_snapshot_preview1",
                    name,
                    ValType::I32,
                    function.param_count,
                    has_result,
                );
                routines.insert(function.name.clone(), number);
            }
        }
        let mut externs: IndexVec<ExternId, _> = program.externs.iter().map(|_| None).collect();
        let called = if program.entry.is_some() {
            program.reachable_externs()
        } else {
            program.externs.indices().collect()
        };
        for id in called.into_iter().filter(|&id| program.externs[id].is_portable()) {
            let item = &program.externs[id];
            externs[id] = Some(self.import("libm", &item.name, ValType::F64, item.params.len(), true));
        }
        let first_function = self.count();
        let first_routine =
            first_function + program.functions.len() as u32 + u32::from(program.entry.is_some());
        Linker { memory, externs, first_function, routines, wanted: Vec::new(), first_routine }
    }
}

pub fn link(program: &Program, mut memory: Memory) -> Result<Vec<u8>> {
    let program = Unit::program(program, &mut memory)?;
    let library = Unit::library(program.module.globals.len() as u32)?;
    let mut functions = Functions::default();
    let mut linker = functions.import_all(&program.module, &library.module, memory);

    let mut exports = ExportSection::new();
    exports.export("memory", ExportKind::Memory, 0);
    for (id, function) in program.module.functions.iter_enumerated() {
        if let Some(symbol) = &function.export {
            ensure!(symbol != "memory" && symbol != "_start", "WASI reserves the export name `{symbol}`");
            exports.export(symbol, ExportKind::Func, functions.count());
        }
        functions.translate(&mut linker, &program, id)?;
    }
    if let Some(entry) = program.module.entry {
        let mut code = wasm_encoder::Function::new([]);
        let calls = [linker.routine("start"), linker.first_function + entry.raw(), linker.routine("flush")];
        calls.into_iter().for_each(|function| _ = code.instructions().call(function));
        code.instructions().end();
        exports.export("_start", ExportKind::Func, functions.count());
        let ty = functions.type_number(Vec::new(), None);
        functions.define("kir:_start", ty, &code);
    }
    for name in ["flush", "stack_overflow"] {
        exports.export(&format!("kir.{name}"), ExportKind::Func, linker.routine(name));
    }
    while let Some(name) = linker.wanted.get((functions.count() - linker.first_routine) as usize) {
        let id = library
            .module
            .functions
            .position(|routine| routine.name == *name)
            .expect("the library has each routine");
        functions.translate(&mut linker, &library, id)?;
    }
    assemble(functions, &exports, [&program, &library], linker.memory)
}

fn assemble(
    functions: Functions,
    exports: &ExportSection,
    units: [&Unit; 2],
    memory: Memory,
) -> Result<Vec<u8>> {
    let (mut globals, mut global_names, mut uniquer) =
        (GlobalSection::new(), NameMap::new(), Uniquer::new('.'));
    for global in units.iter().flat_map(|unit| &unit.module.globals) {
        let initial = match global.initial {
            known if let Some(value) = known.as_int() => ConstExpr::i64_const(value),
            known if let Some(value) = known.as_float() => ConstExpr::f64_const(value.into()),
            _ => unreachable!("only `kir 1` comes here"),
        };
        global_names.append(globals.len(), &uniquer.claim(&global.name));
        globals.global(
            GlobalType { val_type: value_type(global.initial.ty()), mutable: true, shared: false },
            &initial,
        );
    }
    let (memories, data) = memory.finish();
    for (limit, count, what) in [
        (MAX_FUNCTIONS, functions.count(), "functions"),
        (MAX_GLOBALS, globals.len(), "globals"),
        (MAX_EXPORTS, exports.len(), "exports"),
        (MAX_DATA_SEGMENTS, data.len(), "data segments"),
    ] {
        ensure_within(limit, count as usize, what, "the program")?;
    }

    let mut names = NameSection::new();
    names.functions(&functions.names);
    names.locals(&functions.local_names);
    names.globals(&global_names);
    let mut module = wasm_encoder::Module::new();
    module.section(&functions.types).section(&functions.imports).section(&functions.declarations);
    module.section(&memories).section(&globals).section(exports);
    module.section(&functions.code).section(&data).section(&names);
    Ok(module.finish())
}
