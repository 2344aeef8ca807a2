//! DWARF for `-g`: functions, lines, the named registers, globals and arrays.
//!
//! KIR has no scopes. A variable is visible in all of its function, unless another has its name; then
//! each is visible in the stretch of source where it is in use, and the inner one hides the outer.

use std::collections::HashMap;

use anyhow::Result;
use inkwell::AddressSpace;
use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::context::Context;
use inkwell::debug_info::*;
use inkwell::llvm_sys::debuginfo::LLVMDIBuilderInsertDeclareRecordAtEnd;
use inkwell::module::FlagBehavior;
use inkwell::values::{AsValueRef, FunctionValue, PointerValue};
use kir::analysis::Liveness;
use kir::ir::{FuncId, Function, IndexVec, Loc, Module, Reg, Source, Type};
use kir_backends::c_toolchain;

use crate::unit::Unit;

const DW_ATE_FLOAT: u32 = 4;
const DW_ATE_SIGNED: u32 = 5;
const DW_ATE_UNSIGNED: u32 = 7;

pub(crate) struct DebugInfo<'c> {
    context: &'c Context,
    builder: DebugInfoBuilder<'c>,
    /// One for each of the module's sources, and the unit's own for a place that is in none of them.
    files: Vec<DIFile<'c>>,
    main_file: DIFile<'c>,
    types: HashMap<Type, DIType<'c>>,
    is_optimized: bool,
}

/// A stretch of source in which one variable is visible.
struct Stretch<'c> {
    start: Loc,
    end: Loc,
    scope: DIScope<'c>,
    /// The index of the stretch that it starts in.
    outer: Option<usize>,
}

pub(crate) struct Scopes<'a, 'c> {
    debug: &'a DebugInfo<'c>,
    module: &'a Module,
    function: &'a Function,
    loc: Loc,
    whole: DIScope<'c>,
    prologue: BasicBlock<'c>,
    /// By their starts.
    stretches: Vec<Stretch<'c>>,
    stretch_of: HashMap<Reg, usize>,
    /// A scope has one file. These stand in for a stretch, or the whole, where its code comes from another.
    in_other_file: HashMap<(Option<usize>, usize), DIScope<'c>>,
}

impl<'c> DebugInfo<'c> {
    pub(crate) fn new(unit: &Unit<'c, '_>, is_optimized: bool) -> Result<Self> {
        let version = unit.context.i32_type().const_int(debug_metadata_version().into(), false);
        unit.module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        let folder = std::env::current_dir()?.to_string_lossy().into_owned();
        let (builder, compile_unit) = unit.module.create_debug_info_builder(
            true,
            DWARFSourceLanguage::C,
            c_toolchain::source_path(unit.plan.module),
            &folder,
            "kir",
            is_optimized,
            "",
            0,
            "",
            DWARFEmissionKind::Full,
            0,
            false,
            false,
            "",
            "",
        );
        let mut types = HashMap::new();
        for ty in Type::ALL {
            let (name, bits, encoding) = match ty {
                Type::I64 => ("int64_t", 64, DW_ATE_SIGNED),
                Type::I32 => ("int32_t", 32, DW_ATE_SIGNED),
                Type::F64 => ("double", 64, DW_ATE_FLOAT),
                Type::F32 => ("float", 32, DW_ATE_FLOAT),
                Type::Func => ("kir_func", 32, DW_ATE_UNSIGNED),
            };
            types.insert(ty, builder.create_basic_type(name, bits, encoding, DIFlags::ZERO)?.as_type());
        }
        let main_file = compile_unit.get_file();
        let file = |source: &Source| {
            if source.path.is_empty() { main_file } else { builder.create_file(&source.path, &folder) }
        };
        let files = unit.plan.module.sources.iter().map(file).collect();
        let info = Self { context: unit.context, builder, files, main_file, types, is_optimized };
        info.describe_data(unit, compile_unit.as_debug_info_scope());
        Ok(info)
    }

    /// An array that grows shows as a pointer to its elements. Narrow elements have no type here.
    fn describe_data(&self, unit: &Unit<'c, '_>, scope: DIScope<'c>) {
        let (module, builder) = (unit.plan.module, &self.builder);
        let globals =
            module.globals.iter().map(|global| (&global.name, "", self.types[&global.initial.ty()]));
        let arrays = module.arrays.iter().filter_map(|array| {
            let (element, bits) = (self.types[&array.element.ty()?], 8 * array.element.size() as u64);
            Some(if array.can_grow() {
                let pointer = builder.create_pointer_type("", element, 64, 0, AddressSpace::default());
                (&array.name, ".base", pointer.as_type())
            } else {
                let indices = 0..array.len as i64;
                (
                    &array.name,
                    "",
                    builder.create_array_type(element, bits * array.len, 0, &[indices]).as_type(),
                )
            })
        });
        for (name, part, ty) in globals.chain(arrays) {
            // What lies in the block of an instance has no one address.
            let Some(variable) = unit.module.get_global(&format!("k.{name}{part}")) else { continue };
            let (shown, file) = (source_name(name), self.main_file);
            let described = builder
                .create_global_variable_expression(scope, &shown, "", file, 0, ty, true, None, None, 0);
            variable.set_metadata(described.as_metadata_value(self.context), self.context.get_kind_id("dbg"));
        }
    }

    /// The file that holds `loc`, and the place as that file counts lines.
    fn locate(&self, module: &Module, loc: Loc) -> (DIFile<'c>, Loc) {
        module.locate(loc).map_or((self.main_file, loc), |(source, loc)| (self.files[source], loc))
    }

    /// None for a function with no place in the source, which a debugger then steps over.
    pub(crate) fn describe<'a>(
        &'a self,
        unit: &Unit<'c, 'a>,
        id: FuncId,
        liveness: &Liveness,
    ) -> Option<Scopes<'a, 'c>> {
        let (module, function) = (unit.plan.module, &unit.plan.module.functions[id]);
        let loc = Some(function.first_loc()).filter(|loc| loc.is_known())?;
        let params: Vec<_> = function.params().map(|reg| self.types[&function.regs[reg].ty]).collect();
        let result = if let [only] = function.results[..] { Some(self.types[&only]) } else { None };
        let (file, Loc { line, .. }) = self.locate(module, loc);
        let subprogram = self.builder.create_function(
            file.as_debug_info_scope(),
            &source_name(&function.name),
            Some(""),
            file,
            line,
            self.builder.create_subroutine_type(file, result, &params, DIFlags::ZERO),
            !unit.plan.shows_functions,
            true,
            line,
            DIFlags::PROTOTYPED,
            self.is_optimized,
        );
        unit.functions[id].set_subprogram(subprogram);
        // Without one, gdb's `step` stops in the prologue, where the parameters are not yet stored.
        let frame_pointer = self.context.create_string_attribute("frame-pointer", "all");
        unit.functions[id].add_attribute(AttributeLoc::Function, frame_pointer);
        let mut scopes = Scopes {
            debug: self,
            module,
            function,
            loc,
            whole: subprogram.as_debug_info_scope(),
            prologue: unit.functions[id].get_first_basic_block()?,
            stretches: Vec::new(),
            stretch_of: HashMap::new(),
            in_other_file: HashMap::new(),
        };
        for (start, end, reg) in namesakes(function, liveness) {
            let (outer, (file, place)) = (scopes.stretch_at(start), self.locate(module, start));
            let block =
                self.builder.create_lexical_block(scopes.scope(outer), file, place.line, place.column);
            scopes.stretch_of.insert(reg, scopes.stretches.len());
            scopes.stretches.push(Stretch { start, end, scope: block.as_debug_info_scope(), outer });
        }
        Some(scopes)
    }
}

impl<'c> Scopes<'_, 'c> {
    fn stretch_at(&self, loc: Loc) -> Option<usize> {
        let latest = self.stretches.partition_point(|stretch| stretch.start <= loc).checked_sub(1);
        std::iter::successors(latest, |&index| self.stretches[index].outer)
            .find(|&index| loc <= self.stretches[index].end)
    }

    fn scope(&self, stretch: Option<usize>) -> DIScope<'c> {
        stretch.map_or(self.whole, |index| self.stretches[index].scope)
    }

    fn location_in(&mut self, stretch: Option<usize>, loc: Loc) -> DILocation<'c> {
        let DebugInfo { builder, context, .. } = self.debug;
        let source = |loc| self.module.locate(loc).map(|(source, _)| source);
        let own = source(stretch.map_or(self.loc, |index| self.stretches[index].start));
        let (mut scope, (file, place)) = (self.scope(stretch), self.debug.locate(self.module, loc));
        if let Some(other) = source(loc).filter(|&other| Some(other) != own) {
            let stand_in =
                || builder.create_lexical_block(scope, file, place.line, place.column).as_debug_info_scope();
            scope = *self.in_other_file.entry((stretch, other)).or_insert_with(stand_in);
        }
        builder.create_debug_location(*context, place.line, place.column, scope, None)
    }

    pub(crate) fn location(&mut self, loc: Loc) -> DILocation<'c> {
        self.location_in(self.stretch_at(loc), loc)
    }

    /// Says that `slot` holds the variable `reg`.
    pub(crate) fn declare(&mut self, reg: Reg, slot: PointerValue<'c>) {
        let DebugInfo { builder, types, .. } = self.debug;
        let info = &self.function.regs[reg];
        let (name, ty, stretch) =
            (&source_name(&info.name), types[&info.ty], self.stretch_of.get(&reg).copied());
        let (scope, (file, Loc { line, .. })) =
            (self.scope(stretch), self.debug.locate(self.module, self.loc));
        let variable = if reg.index() < self.function.param_count {
            builder.create_parameter_variable(scope, name, reg.raw() + 1, file, line, ty, true, DIFlags::ZERO)
        } else {
            builder.create_auto_variable(scope, name, file, line, ty, true, DIFlags::ZERO, 0)
        };
        let (expression, location) =
            (builder.create_expression(Vec::new()), self.location_in(stretch, self.loc));
        // SAFETY: all belong to the builder's module. inkwell's own wrapper would take the record that
        // this gives for an instruction, and fail an assertion.
        unsafe {
            LLVMDIBuilderInsertDeclareRecordAtEnd(
                builder.as_mut_ptr(),
                slot.as_value_ref(),
                variable.as_mut_ptr(),
                expression.as_mut_ptr(),
                location.as_mut_ptr(),
                self.prologue.as_mut_ptr(),
            )
        };
    }
}

/// Makes every call of a function of the source outlast the optimiser, so that a debugger can stop there.
/// Gives those functions.
pub(crate) fn keep_calls<'c>(unit: &Unit<'c, '_>) -> Result<Vec<FunctionValue<'c>>> {
    let kept: Vec<_> =
        unit.functions.iter().copied().filter(|function| function.get_subprogram().is_some()).collect();
    for function in &kept {
        function.add_attribute(AttributeLoc::Function, unit.attribute("noinline", 0));
        let first = function.get_first_basic_block().and_then(|block| block.get_first_instruction());
        unit.builder.position_before(&first.expect("a function has an instruction"));
        unit.builder.unset_current_debug_location();
        unit.call_intrinsic("llvm.sideeffect", &[], &[])?;
    }
    Ok(kept)
}

/// Without the number that makes it unique in KIR's text: `x` for `x.2`. To a debugger, any other point would
/// select a field, so `a.len` is `a_len`.
fn source_name(name: &str) -> String {
    let stem = match name.rsplit_once('.') {
        Some((stem, number)) if !stem.is_empty() && number.parse::<u32>().is_ok() => stem,
        _ => name,
    };
    stem.replace('.', "_")
}

/// The variables that share their name with another, each with the first place that mentions it and
/// the end of the last line that mentions it or keeps it alive. Parameters are left out.
fn namesakes(function: &Function, liveness: &Liveness) -> Vec<(Loc, Loc, Reg)> {
    let mut extents: IndexVec<Reg, Option<(Loc, Loc)>> = function.regs.iter().map(|_| None).collect();
    for block in &function.blocks {
        for inst in block.insts.iter().filter(|inst| inst.loc.is_known()) {
            let mut mention = |reg: Reg| {
                let (start, end) = extents[reg].unwrap_or((inst.loc, inst.loc));
                extents[reg] = Some((start.min(inst.loc), end.max(inst.loc)));
            };
            inst.kind.for_each_use(&mut mention);
            inst.kind.dsts().iter().copied().for_each(mention);
        }
    }
    for (id, block) in function.blocks.iter_enumerated() {
        let last = block.insts.iter().map(|inst| inst.loc).fold(block.terminator_loc, Loc::max);
        let read_last = block.terminator.operands().iter().filter_map(|operand| operand.as_reg());
        for reg in liveness.short_lived_out(id).iter().copied().chain(read_last) {
            extents[reg].iter_mut().for_each(|(_, end)| *end = last.max(*end));
        }
    }

    let mut counts: HashMap<String, usize> = HashMap::new();
    for info in function.regs.iter().filter(|info| !info.name.is_empty()) {
        *counts.entry(source_name(&info.name)).or_default() += 1;
    }
    let is_shared =
        |reg: &Reg| counts.get(&source_name(&function.regs[*reg].name)).is_some_and(|&count| count > 1);
    let shared = function.regs.indices().skip(function.param_count).filter(is_shared);
    let mut namesakes: Vec<_> = shared
        .filter_map(|reg| extents[reg].map(|(start, end)| (start, Loc { column: u32::MAX, ..end }, reg)))
        .collect();
    namesakes.sort();
    namesakes
}
