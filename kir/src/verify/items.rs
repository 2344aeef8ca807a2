//! Checks a module's declarations: names, sizes and initial values.

use rustc_hash::FxHashSet;

use super::check::{Check, is_valid, require};
use crate::c_names;
use crate::diagnostic::abridge;
use crate::ir::*;
use crate::ops::PORTABLE_EXTERNS;

/// Of all of a module's arrays at the start, which WebAssembly and 32-bit offsets can address.
pub const MAX_INITIAL_BYTES: u64 = 1 << 30;
/// The tables that the library and the legaliser add may take this much more, so that a module at the limit
/// still has room for them.
const ADDED_BYTES: u64 = 64 << 20;
/// Of one array once it has grown, which is as much as a WebAssembly memory.
pub const MAX_ARRAY_BYTES: u64 = 1 << 32;
/// The most parameters that a function may have.
pub const MAX_PARAMS: usize = 65_535;
pub const MAX_RESULTS: usize = 1_000;
/// The most parameters that an extern may have.
pub const MAX_EXTERN_PARAMS: usize = 64;

/// Names of digits alone are how the text shows temporaries.
fn spelling(name: &str) -> Check {
    let valid =
        name.bytes().all(|c| is_name_char(c.into())) && !name.starts_with(|c: char| c.is_ascii_digit());
    require!(
        valid,
        "`{}` is not a name: use letters, digits, `_` and `.`, and no digit first",
        abridge(name)
    );
    Ok(())
}

pub(super) struct Items<'m> {
    module: &'m Module,
    names: FxHashSet<&'m str>,
    c_names: FxHashSet<&'m str>,
    members: FxHashSet<&'m str>,
    initial_bytes: u64,
    added_bytes: u64,
}

impl<'m> Items<'m> {
    pub fn of(module: &'m Module) -> Self {
        let names = FxHashSet::with_capacity_and_hasher(module.functions.len(), Default::default());
        let (c_names, members) = Default::default();
        Self { module, names, c_names, members, initial_bytes: 0, added_bytes: 0 }
    }

    fn declare(&mut self, name: &'m str) -> Check {
        require!(!name.is_empty(), "a name is missing");
        require!(self.names.insert(name), "`@{}` is defined twice", abridge(name));
        spelling(name)
    }

    fn declare_to_c(&mut self, name: &'m str) -> Check {
        spelling(name)?;
        require!(!name.is_empty() && !name.contains('.'), "`{}` is not a C identifier", abridge(name));
        require!(self.c_names.insert(name), "the C symbol `{}` is used twice", abridge(name));
        Ok(())
    }

    fn declare_member(&mut self, name: &'m str) -> Check {
        require!(self.members.insert(name), "`{}` is exported twice", abridge(name).escape_debug());
        Ok(())
    }

    fn export(&mut self, export: &'m Export, function: &Function) -> Check {
        let (name, Signature { params, results }) = (export.name(), function.signature());
        if let Export::C(name) = export {
            self.declare_to_c(name)?;
            if let Some(reason) = c_names::clash(name) {
                return Err(format!("`{}` cannot be exported: it is {reason}", abridge(name)));
            }
        }
        self.declare_member(name)?;
        let has_references = params.contains(&Type::Func) || results.contains(&Type::Func);
        let rule = match export {
            Export::C(_) if has_references || results.len() > 1 => {
                "an exported function takes only numbers, and gives one or none"
            }
            _ if has_references => "an exported function takes and gives only numbers",
            _ if name == INITIALISER && params.len() + results.len() > 0 => "it must take and give nothing",
            _ => return Ok(()),
        };
        Err(format!("`{}` cannot be exported: {rule}", abridge(name).escape_debug()))
    }

    pub fn external(&mut self, item: &'m Extern) -> Check {
        self.declare(&item.name)?;
        if item.import.is_some() {
            require!(!item.params.contains(&Param::Ptr), "an import takes only numbers");
            require!(
                !item.is_from_backend() && PORTABLE_EXTERNS.iter().all(|(name, _)| *name != item.name),
                "an import cannot be called `@{}`, which is the toolchain's",
                abridge(&item.name)
            );
        } else if !item.is_from_backend() {
            self.declare_to_c(&item.name)?;
        }
        require!(
            item.params.len() <= MAX_EXTERN_PARAMS,
            "an extern may have at most {MAX_EXTERN_PARAMS} parameters"
        );
        require!(
            item.result != Some(Type::Func) && !item.params.contains(&Param::Value(Type::Func)),
            "an extern cannot take or give a `func`"
        );
        if let Some((name, count)) = PORTABLE_EXTERNS.iter().find(|(name, _)| *name == item.name) {
            require!(*count == item.params.len(), "the library's `{name}` has {count} parameter(s)");
            require!(item.is_of_doubles(), "the library's `{name}` takes and returns f64 only");
        }
        Ok(())
    }

    pub fn global(&mut self, global: &'m Global) -> Check {
        self.declare(&global.name)?;
        require!(is_valid(global.initial, self.module), "a function does not exist");
        Ok(())
    }

    pub fn array(&mut self, array: &'m Array) -> Check {
        self.declare(&array.name)?;
        if let Some(name) = &array.export {
            require!(array.element == Element::U8, "only an array of `u8` can be exported");
            self.declare_member(name)?;
        }
        let (size, values) = (array.element.size() as u64, array.initial_values());
        let mut bytes = array.len.saturating_mul(size);
        if array.name.starts_with(ADDED_PREFIX) && bytes <= ADDED_BYTES - self.added_bytes {
            self.added_bytes += std::mem::take(&mut bytes);
        }
        self.initial_bytes = self.initial_bytes.saturating_add(bytes);
        require!(
            self.initial_bytes <= MAX_INITIAL_BYTES,
            "array size limit: a module's arrays may start with at most 1 GiB in all, or {} elements of 8 bytes",
            MAX_INITIAL_BYTES / 8
        );
        require!(array.len <= array.max_len, "an array's maximum may not be less than its length");
        require!(
            array.max_len <= MAX_ARRAY_BYTES / size,
            "array size limit: an array may grow to at most 4 GiB, or {} of these elements",
            MAX_ARRAY_BYTES / size
        );
        require!(values.len() as u64 * size == array.initial.len() as u64, "an initial value is cut short");
        require!(values.len() as u64 <= array.len, "{} values for {} elements", values.len(), array.len);
        require!(
            array.element != Element::Func || values.clone().all(|value| is_valid(value, self.module)),
            "a function does not exist"
        );
        Ok(())
    }

    pub fn function(&mut self, function: &'m Function) -> Check {
        self.declare(&function.name)?;
        require!(function.param_count <= MAX_PARAMS, "a function may have at most {MAX_PARAMS} parameters");
        require!(function.results.len() <= MAX_RESULTS, "a function may have at most {MAX_RESULTS} results");
        require!(function.param_count <= function.regs.len(), "a parameter has no register");
        function.export.as_ref().map_or(Ok(()), |export| self.export(export, function))?;
        require!(!function.blocks.is_empty(), "a function needs at least one block");
        function.regs.iter().filter(|reg| !reg.name.is_empty()).try_for_each(|reg| spelling(&reg.name))?;
        function.blocks.iter().try_for_each(|block| spelling(&block.label))
    }

    pub fn entry_point(&self, entry: FuncId) -> Check {
        let function = self.module.functions.get(entry).ok_or("the entry point does not exist")?;
        require!(
            function.param_count == 0 && function.results.is_empty(),
            "the entry point must take and return nothing"
        );
        require!(
            !self.module.needs_instances(),
            "a module with imports or quoted exports is a library, and has no entry point"
        );
        Ok(())
    }

    pub fn source(&self, index: usize) -> Check {
        let before = index.checked_sub(1).map_or(0, |before| self.module.sources[before].first_line);
        require!(self.module.sources[index].first_line > 0, "the lines of a source count from 1");
        require!(
            before < self.module.sources[index].first_line,
            "each `source` after the first needs `from` and a later line"
        );
        Ok(())
    }
}
