//! The C file: the prelude, the data, the prototypes, `main` and then the functions. Those come last
//! because nothing can undo their `#line` marks.

use kir::ir::*;

use super::body;
use super::literal::{self, type_name};
use super::names::Names;
use super::prelude::Needs;
use crate::native::{self, Element, Plan};

/// What the functions share, and a record of what they use, since C warns of the rest.
pub(super) struct Unit<'m> {
    pub plan: &'m Plan<'m>,
    pub names: Names,
    pub needs: Needs,
    /// Under `-g`, the source's path as a C string.
    pub source: Option<String>,
    is_called: IndexVec<FuncId, bool>,
    is_extern_used: IndexVec<ExternId, bool>,
    is_global_used: IndexVec<GlobalId, bool>,
    is_array_used: IndexVec<ArrayId, bool>,
}

pub(super) fn write(plan: &Plan, debug: bool) -> String {
    let module = plan.module;
    let mut unit = Unit {
        plan,
        names: Names::of(module),
        needs: Needs::default(),
        source: debug.then(|| literal::string(native::source_path(module).as_bytes())),
        is_called: module.functions.indices().map(|id| module.entry == Some(id)).collect(),
        is_extern_used: module.externs.iter().map(|_| false).collect(),
        is_global_used: module.globals.iter().map(|_| false).collect(),
        is_array_used: module.arrays.iter().map(|_| false).collect(),
    };
    let mut order: Vec<FuncId> = module.functions.indices().collect();
    if debug {
        // A function with no place in the source must come before the first mark.
        order.sort_by_cached_key(|&id| native::first_loc(&module.functions[id]).is_known());
    }
    let mut definitions = String::new();
    let mut signatures = Vec::new();
    for id in order {
        definitions.push('\n');
        signatures.push((id, body::write(&mut unit, id, &mut definitions)));
    }

    let prototypes = signatures.iter().map(|(id, signature)| unit.prototype(*id, signature)).collect();
    let mut sections = vec![unit.externs(), unit.globals(), unit.arrays(), prototypes, unit.main()];
    sections.retain(|section: &String| !section.is_empty());
    let mut prelude = unit.needs.prelude();
    if plan.is_library {
        prelude = prelude.replace("putchar_unlocked", "putchar");
    }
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
            let params = if item.param_count == 0 {
                "void".into()
            } else {
                vec!["double"; item.param_count].join(", ")
            };
            let weak = if self.plan.is_extern_needed[id] { "" } else { "__attribute__((weak)) " };
            let (declare, pointer) = (self.needs.name("KIR_EXTERN"), &self.names.externs[id]);
            text += &format!("{weak}{declare}({pointer}, \"{}\", ({params}));\n", item.name);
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
            let list = |needs: &mut Needs, indent| {
                literal::wrapped(values.iter().map(|&value| literal::constant(value, needs)), indent)
            };
            // C has no empty arrays.
            text += &format!("static {element} {name}[{}]", array.len.max(1));
            text += &if values.is_empty() {
                ";\n".into()
            } else if native::is_filled_at_start(array) {
                format!(
                    ";\n__attribute__((constructor)) static void kir_fill_{name}(void) {{\n  \
                     static const volatile {element} kir_values[] = {{\n    {}}};\n  \
                     for (int kir_i = 0; kir_i < {}; kir_i++) {name}[kir_i] = kir_values[kir_i];\n}}\n",
                    list(&mut self.needs, "    "),
                    values.len()
                )
            } else {
                format!(" = {{\n  {}}};\n", list(&mut self.needs, "  "))
            };
        }
        text
    }

    fn prototype(&mut self, id: FuncId, signature: &str) -> String {
        let function = &self.plan.module.functions[id];
        let mut words = Vec::new();
        if self.plan.stack.keeps_frames[id] {
            words.push(self.needs.name("KIR_RECURSIVE"));
        }
        if !self.plan.is_visible(function) {
            words.push(if self.is_called[id] { "static" } else { "__attribute__((unused)) static" });
        }
        words.push(signature);
        let symbol = function.export.as_ref().filter(|&symbol| *symbol != self.names.functions[id]);
        format!(
            "{}{};\n",
            words.join(" "),
            symbol.map(|symbol| format!(" __asm__(\"{symbol}\")")).unwrap_or_default()
        )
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
        let (start, exit) = (self.needs.name("kir_ignore_signals"), self.needs.name("kir_exit"));
        format!("int main(void) {{\n  {start}();\n  {run};\n  {exit}(0);\n}}\n")
    }
}
