//! What the unit tests share.

use kir::ir::FuncId;

use super::Config;
use super::compile::Context;
use super::mir::Function;
use crate::Options;

/// Selects the instructions of the first function in `items`, with `regs` registers of each class.
pub fn selected(items: &str, regs: u8, disabled: &[&str]) -> (Function, Config) {
    let program = kir::parse(&format!("kir 1\n{items}")).unwrap();
    let disabled = disabled.iter().map(ToString::to_string).collect();
    let config =
        Config::new(&program, &Options { regs: Some(regs), disabled, ..Options::default() }).unwrap();
    let mut function = super::select::select(&Context::new(&program, &config, false), FuncId::new(0), None);
    function.number_insts();
    (function, config)
}
