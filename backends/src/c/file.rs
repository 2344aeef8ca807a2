//! The C file: the prelude, the data, the prototypes, the ways in from C, and then the functions. Those
//! come last because nothing can undo their `#line` marks.

use std::borrow::Cow;
use std::collections::BTreeSet;

use kir::Program;
use kir::ir::*;

use super::spelling::{self, LANGUAGE, result_name, type_name};
use super::{data, lanes};
use crate::c_toolchain::c_interface::{self, Prototype};
use crate::c_toolchain::{Effort, Plan};
use crate::lanes::with_kernels;
use crate::layout::{Layout, checks_stack};
use crate::source::{self, Definition, Lines, Unit, literal};

#[derive(Clone, Copy)]
pub(super) struct Style {
    /// Whether each line of C comes from one line of the source.
    pub keeps_lines: bool,
    /// Whether every function and every call of one must outlast the C compiler's optimiser.
    pub keeps_functions: bool,
    /// What goes before the names of functions, globals and arrays.
    pub prefix: &'static str,
}

impl Style {
    pub(super) fn plain(keeps_lines: bool) -> Self {
        Self { keeps_lines, keeps_functions: false, prefix: source::PREFIX }
    }
}

struct File<'a> {
    unit: &'a Unit<'a>,
    plan: &'a Plan<'a>,
    style: Style,
    prototypes: Lines,
    definitions: Lines,
    /// The names of variables and labels, each of which a header may have as a macro.
    local_names: BTreeSet<Name>,
}

pub(super) fn write(program: &Program, layout: Option<&Layout>, style: Style) -> Lines {
    // The code of an instance finds its arrays by a variable that a kernel lacks.
    let module = if layout.is_none() { with_kernels(program) } else { Cow::Borrowed(program) };
    let plan = &Plan::of(&module, layout, style.keeps_lines);
    let mut unit = Unit::new(&LANGUAGE, plan.module, &plan.ranges, style.prefix);
    (unit.keeps_lines, unit.fence) = (style.keeps_lines, plan.fence);
    if layout.is_some() {
        unit.prelude = spelling::prelude(plan.product());
    }
    let (unit, prototypes, definitions) = (&unit, Lines::default(), Lines::default());
    let mut file = File { unit, plan, style, prototypes, definitions, local_names: BTreeSet::new() };

    let mut order = Vec::from_iter(plan.module.functions.indices());
    // A function with no place in the source must come before the first mark.
    order.sort_by_cached_key(|&id| plan.module.functions[id].first_loc().is_known());
    for id in order {
        if id < program.functions.len() {
            file.function(id)
        } else {
            lanes::kernel(unit, id, &mut file.prototypes, &mut file.definitions)
        }
    }

    let mut out = Lines::default();
    data::result_structs(unit, &mut out);
    data::externs(unit, plan, &mut out);
    data::globals(unit, plan, &mut out);
    match layout {
        Some(layout) => data::in_block(unit, layout, &mut out),
        None => data::arrays(unit, &mut out),
    }
    out.end_paragraph();
    file.local_names.iter().for_each(|name| out.add(format!("#undef {name}")));
    out.end_paragraph();
    out.append(file.prototypes);
    data::tables(unit, &mut out);
    out.end_paragraph();
    exports(unit, plan, &mut out);
    main(unit, plan, &mut out);
    out.append(file.definitions);

    let mut whole = Lines::default();
    layout.iter().for_each(|layout| whole.add(format!("#define KIR_OWN \"{}\"", layout.prefix)));
    whole.append(prelude(unit, &out));
    whole.append(out);
    whole
}

/// The paragraphs that `program` needs, with their headers gathered.
fn prelude(unit: &Unit, program: &Lines) -> Lines {
    let (mut out, mut rest, mut headers) = (Lines::default(), Lines::default(), BTreeSet::new());
    out.add("/* Generated from KIR. Build it with: cc -O2 prog.c -lm */\n");
    headers.insert("#include <stdint.h>");
    for paragraph in unit.prelude.needed_by(&source::word_counts(program.texts())) {
        // The headers have inline functions, which must be compiled as the rest is.
        let is_setting = paragraph.names.is_empty() || paragraph.text.contains("#pragma");
        let place = if is_setting { &mut out } else { &mut rest };
        for line in paragraph.text.lines() {
            if line.starts_with("#include ") { _ = headers.insert(line) } else { place.add(line) }
        }
        place.end_paragraph();
    }
    headers.into_iter().for_each(|header| out.add(header));
    out.end_paragraph();
    out.append(rest);
    out
}

impl File<'_> {
    fn function(&mut self, id: FuncId) {
        let Self { unit, plan, style, .. } = *self;
        let (function, results) = (Definition::new(unit, id), &plan.module.functions[id].results);
        let names = function.variables.iter().map(|variable| &variable.name).chain(function.labels.values());
        self.local_names.extend(names.filter(|name| !is_temporary(name)).cloned());

        let (params, locals) = function.params_and_locals();
        let params = params.iter().map(|param| format!("{} {}", type_name(param.ty), param.name));
        let (result, params) = (result_name(results), c_interface::parameter_list(params));
        let linkage = if plan.shows_functions { "" } else { "static " };
        let head = format!("{linkage}{result} {}({params})", unit.names.functions[id]);
        let recursive = if plan.stack.keeps_frames[id] { "KIR_RECURSIVE " } else { "" };
        let kept = if style.keeps_functions { "__attribute__((noinline, used)) " } else { "" };
        self.prototypes.add(format!("{recursive}{kept}{head};"));

        // On the prototype, gcc would let the prelude's pragmas replace the limit. Even at -O0, it follows every
        // variable that is not volatile through every block.
        let (limit, qualifier) = match plan.efforts[id] {
            Effort::Full => ("", ""),
            Effort::Apart => ("__attribute__((noinline)) ", ""),
            Effort::None => ("KIR_HUGE ", "volatile "),
        };
        let mut before = Vec::new();
        for ty in Type::ALL {
            let locals = locals.iter().filter(|local| local.ty == ty);
            let locals =
                locals.map(|local| format!("{}{}", local.name, if local.needs_zero { " = 0" } else { "" }));
            let locals = literal::list(locals);
            before.extend((!locals.is_empty()).then(|| format!("{qualifier}{} {locals};", type_name(ty))));
        }
        if plan.layout.is_some() {
            before.push("char *const kir_block = kir_call.block;".into());
            before.extend(checks_stack(&plan.module.functions[id]).then(|| "kir_check_stack();".into()));
        }
        // It is an effect, so that no call is dropped for having none.
        before.extend(style.keeps_functions.then(|| "__asm__ volatile(\"\");".into()));
        // It is never reached, but gcc warns of a function with a result and no `return`.
        let after = (!results.is_empty() && !function.returns()).then(|| format!("return ({result}){{0}};"));
        self.definitions.add("");
        function.write(&format!("{limit}{head} {{"), &before, after.as_slice(), &mut self.definitions);
    }
}

fn is_temporary(name: &str) -> bool {
    name.strip_prefix('t').is_some_and(|number| number.parse::<u32>().is_ok())
}

/// For each export, the function that C calls. That may be from a constructor which runs before ours.
fn exports(unit: &Unit, plan: &Plan, out: &mut Lines) {
    let before = plan.layout.is_none() && data::needs_setting_up(unit.module);
    let before = before.then_some("if (!kir_is_set_up) kir_set_up()");
    let after = (!plan.is_library).then_some("kir_hand_over()");
    for (function, name) in unit.module.functions.iter().zip(&unit.names.functions) {
        let Some(symbol) = function.c_symbol() else { continue };
        let prototype = Prototype::of_export(function);
        let head = format!("{} kir_export_{symbol}({})", prototype.result, prototype.params);
        out.add(format!("KIR_EXPORT({head}, \"{symbol}\") {}", prototype.forwarding(before, name, after)));
    }
}

fn main(unit: &Unit, plan: &Plan, out: &mut Lines) {
    let Some(entry) = unit.module.entry.map(|id| &unit.names.functions[id]) else { return };
    let run = plan.stack.size.map_or(format!("{entry}()"), |size| {
        format!(
            "kir_run_on_stack({entry}, (size_t){} << 20, (size_t){} << 20)",
            size.usable_mib, size.guard_mib
        )
    });
    let head = match plan.reads_arguments() {
        true => "int main(int count, char **words) {\n  kir_argc = count;\n  kir_argv = words;",
        false => "int main(void) {",
    };
    let fence =
        plan.fence.map_or(String::new(), |fence| format!("  kir_fence({});\n", unit.array(fence.array)));
    out.add(format!("{head}\n  kir_start();\n{fence}  {run};\n  kir_exit(0);\n}}"));
}
