//! Makes one module of a program and the runtime's routines that it needs.

use anyhow::Result;
use kir::ir::*;
use wasm_encoder::{
    CodeSection, ConstExpr, ElementSection, Elements, EntityType, FunctionSection, GlobalSection, GlobalType,
    ImportSection, IndirectNameMap, NameMap, NameSection, RefType, TableSection, TableType, TypeSection,
};

use super::exports;
use super::limits::*;
use super::plan::{Plan, Unit};
use super::runtime::{self, Host};
use super::spelling::value_type;
use super::values::Folding;
use super::writer::{Scratch, Writer, constant, frame_bytes, local_count};
use crate::expressions::Body;

pub struct Encoded {
    pub bytes: Vec<u8>,
    /// Where in `bytes` the code of each op of the program starts or goes on, in order, and where it comes from.
    pub locs: Vec<(usize, Loc)>,
}

/// The sections that describe functions.
#[derive(Default)]
struct Functions {
    imports: ImportSection,
    declarations: FunctionSection,
    code: CodeSection,
    names: NameMap,
    local_names: IndirectNameMap,
    /// As [`Encoded::locs`], but from the start of `code`.
    locs: Vec<(usize, Loc)>,
}

pub fn encode(program: &Module, host: Host) -> Result<Encoded> {
    let (runtime, program) = (runtime::module(host)?, &*exports::with_places_of_arrays(program));
    let bodies: IndexVec<FuncId, _> =
        program.functions.iter().map(|function| Body::new(function, &Folding)).collect();
    let plan = &Plan::new(program, &runtime, bodies.iter().map(frame_bytes).sum());

    let mut functions = Functions::default();
    for import in &plan.imports {
        let family = import.module.trim_end_matches("_snapshot_preview1");
        functions.names.append(functions.count(), &format!("{family}:{}", import.name));
        functions.imports.import(
            import.module,
            import.name,
            EntityType::Function(plan.type_number(&import.signature)),
        );
    }
    for (id, body) in bodies.into_iter_enumerated() {
        functions.translate(plan, &plan.program, id, &body)?;
    }
    for (id, routine) in plan.runtime.included() {
        functions.translate(plan, &plan.runtime, id, &Body::new(routine, &Folding))?;
    }
    let start = program.entry.map(|entry| functions.define_start(plan, entry));
    let (exports, (globals, global_names)) = (exports::section(plan, start)?, globals(plan));
    for (limit, count, what) in [
        (MAX_FUNCTIONS, functions.count(), "functions"),
        (MAX_GLOBALS, globals.len(), "globals"),
        (MAX_EXPORTS, exports.len(), "exports"),
        (MAX_DATA_SEGMENTS, plan.layout.data.len(), "data segments"),
    ] {
        ensure_within(limit, count as usize, what, "the program")?;
    }

    let table = table(plan);
    let mut module = wasm_encoder::Module::new();
    module.section(&types(plan)).section(&functions.imports).section(&functions.declarations);
    table.iter().for_each(|(table, _)| _ = module.section(table));
    module.section(&plan.layout.memory(host == Host::Node)).section(&globals).section(&exports);
    table.iter().for_each(|(_, elements)| _ = module.section(elements));
    let code_start = module.section(&functions.code).len() - functions.code.byte_len();
    let mut names = NameSection::new();
    names.functions(&functions.names);
    names.locals(&functions.local_names);
    names.globals(&global_names);
    module.section(&plan.layout.data).section(&names);
    functions.locs.iter_mut().for_each(|(at, _)| *at += code_start);
    Ok(Encoded { bytes: module.finish(), locs: functions.locs })
}

impl Functions {
    fn count(&self) -> u32 {
        self.imports.len() + self.code.len()
    }

    fn define(&mut self, name: &str, ty: u32, code: &wasm_encoder::Function) {
        self.names.append(self.count(), name);
        self.declarations.function(ty);
        self.code.function(code);
    }

    fn translate(&mut self, plan: &Plan, unit: &Unit, id: FuncId, body: &Body) -> Result<()> {
        let function = body.function;
        let mut writer =
            Writer { plan, unit, id, body, code: Vec::new(), scratch: Vec::new(), locs: Vec::new() };
        writer.make_frame();
        if plan
            .heartbeat
            .as_ref()
            .is_some_and(|heartbeat| !unit.is_runtime() && heartbeat.calls.is_recursive(id))
        {
            writer.count_beat();
        }
        writer.write_blocks();
        writer.locate(Loc::NONE);
        writer.sink().end();

        let slots =
            body.slots.all.iter().take(local_count(body)).skip(function.param_count).map(|slot| slot.ty);
        let scratch = writer.scratch.iter().map(|&scratch| match scratch {
            Scratch::Operand(_, ty) => ty,
            Scratch::Frame => Type::I32,
        });
        let mut code = wasm_encoder::Function::new_with_locals_types(slots.chain(scratch).map(value_type));
        code.raw(writer.code.iter().copied());
        let owner = format!("`{}`", kir::abridge(&function.name));
        ensure_within(MAX_CODE_BYTES, code.byte_len(), "bytes of code", &owner)?;

        self.local_names.append(self.count(), &local_names(body));
        let prefix = if unit.is_runtime() { "kir:" } else { "" };
        self.define(&format!("{prefix}{}", function.name), plan.type_number(&function.signature()), &code);
        let start = self.code.byte_len() - writer.code.len();
        self.locs.extend(writer.locs.into_iter().map(|(at, loc)| (start + at, loc)));
        Ok(())
    }

    fn define_start(&mut self, plan: &Plan, entry: FuncId) -> u32 {
        let mut code = wasm_encoder::Function::new([]);
        code.instructions().call(plan.routine("start")).call(plan.program.function(entry));
        code.instructions().call(plan.routine("flush")).end();
        self.define("kir:_start", plan.type_number(&plan.program.module.functions[entry].signature()), &code);
        self.count() - 1
    }
}

fn local_names(body: &Body) -> NameMap {
    let (mut names, mut uniquer) = (NameMap::new(), Uniquer::new('.'));
    for (slot, info) in body.slots.all.iter_enumerated().take(local_count(body)) {
        if let Some(name) =
            info.owner.map(|reg| &body.function.regs[reg].name).filter(|name| !name.is_empty())
        {
            names.append(slot.raw(), &uniquer.claim(name));
        }
    }
    names
}

fn types(plan: &Plan) -> TypeSection {
    let mut types = TypeSection::new();
    for Signature { params, results } in &plan.signatures {
        types.ty().function(params.iter().copied().map(value_type), results.iter().copied().map(value_type));
    }
    types
}

fn globals(plan: &Plan) -> (GlobalSection, NameMap) {
    let (program, runtime) = (plan.program.module, plan.runtime.module);
    let arrays = program.arrays.iter().zip(&plan.program.regions);
    let mut growing: Vec<_> =
        arrays.filter_map(|(array, region)| Some((region.growth?.rank, array))).collect();
    growing.sort_by_key(|&(rank, _)| rank);
    let lengths = growing
        .into_iter()
        .map(|(_, array)| Global::new(format!("{}.len", array.name), Const::i64(array.len as i64)));
    let stack = plan.stack.map(|stack| Global::new("stack", Const::i32(stack.top as i32)));

    let (mut globals, mut names, mut uniquer) = (GlobalSection::new(), NameMap::new(), Uniquer::new('.'));
    for global in program.globals.iter().chain(&runtime.globals).cloned().chain(lengths).chain(stack) {
        names.append(globals.len(), &uniquer.claim(&global.name));
        let ty = GlobalType { val_type: value_type(global.initial.ty()), mutable: true, shared: false };
        globals.global(ty, &ConstExpr::extended([constant(plan, global.initial)]));
    }
    (globals, names)
}

/// The functions that references stand for, if there are any.
fn table(plan: &Plan) -> Option<(TableSection, ElementSection)> {
    let functions: Vec<_> = plan.references.table.iter().map(|&id| plan.program.function(id)).collect();
    if functions.is_empty() {
        return None;
    }
    let (mut table, mut elements, size) =
        (TableSection::new(), ElementSection::new(), functions.len() as u64 + 1);
    table.table(TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: size,
        maximum: Some(size),
        shared: false,
    });
    elements.active(None, &ConstExpr::i32_const(1), Elements::Functions(functions.into()));
    Some((table, elements))
}
