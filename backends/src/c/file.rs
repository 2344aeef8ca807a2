//! The C file: the prelude, the data, the prototypes, the ways in from C, and then the functions. Those
//! come last because nothing can undo their `#line` marks.

use kir::ir::*;

use super::body;
use super::literal::{self, type_name};
use super::names::{self, Names};
use super::prelude::Needs;
use crate::native::{self, Element, Plan};

#[derive(Clone, Copy)]
pub(super) struct Style {
    /// Whether there are `#line` marks.
    pub marks_lines: bool,
    /// Whether every function and every call of one must outlast the C compiler's optimiser.
    pub keeps_functions: bool,
    /// What goes before the names of functions, globals and arrays.
    pub prefix: &'static str,
}

impl Style {
    pub(super) fn plain(marks_lines: bool) -> Self {
        Self { marks_lines, keeps_functions: false, prefix: names::PREFIX }
    }
}

/// What the functions share, and a record of what they use, since C warns of the rest.
pub(super) struct Unit<'m> {
    pub plan: &'m Plan<'m>,
    pub style: Style,
    pub names: Names,
    pub needs: Needs,
    /// Under `-g`, the source's path as a C string.
    pub source: Option<String>,
    is_called: IndexVec<FuncId, bool>,
    is_extern_used: IndexVec<ExternId, bool>,
    is_global_used: IndexVec<GlobalId, bool>,
    is_array_used: IndexVec<ArrayId, bool>,
}

pub(super) fn write(plan: &Plan, style: Style) -> String {
    let module = plan.module;
    let mut unit = Unit {
        plan,
        style,
        names: Names::of(module, style.prefix),
        needs: Needs::default(),
        source: style.marks_lines.then(|| literal::string(native::source_path(module).as_bytes())),
        is_called: module.functions.indices().map(|id| module.entry == Some(id)).collect(),
        is_extern_used: module.externs.iter().map(|_| false).collect(),
        is_global_used: module.globals.iter().map(|_| false).collect(),
        is_array_used: module.arrays.iter().map(|_| false).collect(),
    };
    let mut order: Vec<FuncId> = module.functions.indices().collect();
    if style.marks_lines {
        // A function with no place in the source must come before the first mark.
        order.sort_by_cached_key(|&id| native::first_loc(&module.functions[id]).is_known());
    }
    let mut definitions = String::new();
    let mut signatures = Vec::new();
    for id in order {
        definitions.push('\n');
        signatures.push((id, body::write(&mut unit, id, &mut definitions)));
    }

    let exports = unit.exports();
    let prototypes = signatures.iter().map(|(id, signature)| unit.prototype(*id, signature)).collect();
    let data = [unit.externs(), unit.globals(), unit.arrays(), unit.fill()];
    let code = [unit.names.undefinitions(), prototypes, exports, unit.main()];
    let sections: Vec<_> = data.into_iter().chain(code).filter(|section| !section.is_empty()).collect();
    let prelude = unit.needs.prelude(plan.is_library);
    format!(
        "/* Generated from KIR. Build it with: cc -O2 prog.c -lm */\n\n{prelude}\n{}{definitions}",
        sections.join("\n")
    )
}

impl Unit<'_> {
    pub(super) fn callee(&mut self, caller: FuncId, callee: Callee) -> String {
        match callee {
            Callee::Func(id) => {
                self.is_called[id] |= id != caller;
                self.names.functions[id].to_string()
            }
            Callee::Extern(id) => {
                self.is_extern_used[id] = true;
                self.names.externs[id].to_string()
            }
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    pub(super) fn global(&mut self, id: GlobalId) -> String {
        self.is_global_used[id] = true;
        self.names.globals[id].to_string()
    }

    pub(super) fn array(&mut self, id: ArrayId) -> String {
        self.is_array_used[id] = true;
        self.names.arrays[id].to_string()
    }

    fn externs(&mut self) -> String {
        let mut text = String::new();
        for (id, item) in
            self.plan.module.externs.iter_enumerated().filter(|&(id, _)| self.is_extern_used[id])
        {
            let (params, args) = literal::parameters_of_doubles(item.params.len());
            let weak = if self.plan.is_extern_needed[id] { "" } else { "__attribute__((weak)) " };
            let (declare, name) = (self.needs.name("KIR_EXTERN"), &self.names.externs[id]);
            let pointer =
                if self.plan.announces(id) { format!("kir_foreign_{name}") } else { name.to_string() };
            text += &format!("{weak}{declare}({pointer}, \"{}\", ({params}));\n", item.name);
            if self.plan.announces(id) {
                let [begin, end] =
                    ["kir_begin_foreign_call", "kir_end_foreign_call"].map(|step| self.needs.name(step));
                text += &format!(
                    "static inline double {name}({params}) {{\n  {begin}();\n  return {end}({pointer}({args}));\n}}\n"
                );
            }
        }
        text
    }

    fn globals(&mut self) -> String {
        let mut text = String::new();
        for (id, item) in
            self.plan.module.globals.iter_enumerated().filter(|&(id, _)| self.is_global_used[id])
        {
            let value = literal::constant(item.initial, &mut self.needs);
            text +=
                &format!("static {} {} = {value};\n", type_name(item.initial.ty()), self.names.globals[id]);
        }
        text
    }

    fn arrays(&mut self) -> String {
        let mut text = String::new();
        for (id, array) in self.plan.module.arrays.iter_enumerated().filter(|&(id, _)| self.is_array_used[id])
        {
            let element = match self.plan.element(id) {
                Element::U8 => "uint8_t",
                Element::U32 => "uint32_t",
                Element::I64 => "int64_t",
                Element::F64 => "double",
            };
            let (name, values) = (&self.names.arrays[id], native::initial_values(array));
            let list =
                literal::wrapped(values.iter().map(|&value| literal::constant(value, &mut self.needs)), "  ");
            // C has no empty arrays.
            text += &format!("static {element} {name}[{}]", array.len.max(1));
            text += &if values.is_empty() {
                ";\n".into()
            } else if native::is_filled_at_start(array) {
                format!(";\nstatic const volatile {element} kir_initial_{name}[] = {{\n  {list}}};\n")
            } else {
                format!(" = {{\n  {list}}};\n")
            };
        }
        text
    }

    fn arrays_to_fill(&self) -> impl Iterator<Item = (ArrayId, &Array)> {
        let arrays = self.plan.module.arrays.iter_enumerated();
        arrays.filter(|&(id, array)| self.is_array_used[id] && native::is_filled_at_start(array))
    }

    /// A constructor that copies in the initial values of the long arrays, unless it has been called before.
    fn fill(&self) -> String {
        let copy = |(id, array)| {
            let (name, count) = (&self.names.arrays[id], native::initial_values(array).len());
            format!("  for (int i = 0; i < {count}; i++) {name}[i] = kir_initial_{name}[i];\n")
        };
        let copies: String = self.arrays_to_fill().map(copy).collect();
        if copies.is_empty() {
            return copies;
        }
        format!(
            "static int kir_is_filled;\n__attribute__((constructor, noinline)) static void kir_fill(void) {{\n  \
             if (kir_is_filled) return;\n{copies}  kir_is_filled = 1;\n}}\n"
        )
    }

    fn prototype(&mut self, id: FuncId, signature: &str) -> String {
        let mut words = Vec::new();
        if self.plan.stack.keeps_frames[id] {
            words.push(self.needs.name("KIR_RECURSIVE"));
        }
        if self.style.keeps_functions {
            words.push("__attribute__((noinline, used))");
        }
        if !self.plan.shows_functions {
            words.push(if self.is_called[id] { "static" } else { "__attribute__((unused)) static" });
        }
        words.push(signature);
        words.join(" ") + ";\n"
    }

    /// For each export, the function that C calls.
    fn exports(&mut self) -> String {
        let fill =
            if self.arrays_to_fill().next().is_some() { "  if (!kir_is_filled) kir_fill();\n" } else { "" };
        let mut text = String::new();
        for (id, function) in self.plan.module.functions.iter_enumerated() {
            let Some(symbol) = &function.export else { continue };
            self.is_called[id] = true;
            let args: Vec<_> = function.params().map(|reg| format!("a{}", reg.index())).collect();
            let typed = |(reg, arg): (Reg, _)| format!("{} {arg}", type_name(function.regs[reg].ty));
            let params = literal::wrapped(function.params().zip(&args).map(typed), "    ");
            let params = if args.is_empty() { "void" } else { &params };
            let result = function.results.first().copied().map_or("void", type_name);
            let call = format!("{}({})", self.names.functions[id], literal::wrapped(args.clone(), "    "));
            let mut steps = vec![
                function
                    .results
                    .first()
                    .copied()
                    .map_or(call.clone(), |_| format!("{result} result = {call}")),
            ];
            if !self.plan.is_library {
                steps.push(format!("{}()", self.needs.name("kir_hand_over")));
            }
            steps.extend(function.results.first().copied().map(|_| "return result".into()));
            text += &format!(
                "{}({result} kir_export_{symbol}({params}), \"{symbol}\") {{\n{fill}  {};\n}}\n",
                self.needs.name("KIR_EXPORT"),
                steps.join(";\n  ")
            );
        }
        text
    }

    fn main(&mut self) -> String {
        let Some(entry) = self.plan.module.entry else { return String::new() };
        let entry = &self.names.functions[entry];
        let run = match self.plan.stack.size {
            Some(size) => format!(
                "{}({entry}, (size_t){} << 20, (size_t){} << 20)",
                self.needs.name("kir_run_on_stack"),
                size.usable_mib,
                size.guard_mib
            ),
            None => format!("{entry}()"),
        };
        let (start, exit) = (self.needs.name("kir_start"), self.needs.name("kir_exit"));
        format!("int main(void) {{\n  {start}();\n  {run};\n  {exit}(0);\n}}\n")
    }
}
