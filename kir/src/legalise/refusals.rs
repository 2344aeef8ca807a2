//! What no rewrite can stand in for: host calls, instances, and externs of other types than `f64`. A
//! program is refused only if it can reach one, so that the answer does not hang on what the optimiser drops.

use std::fmt;

use super::features::{Feature, Features, Form};
use super::job::Job;
use super::takes::Takes;
use crate::ir::*;
use crate::library;

/// Why a target cannot have a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Lacks(Feature),
    /// The target reads only `kir 1`, and the program has what these words name.
    BeyondKir1(String),
    /// The name of an export, and the most parameters or results that the target takes.
    LongExport(Name, usize, &'static str),
    /// The arrays are within the limits of KIR, but not with what the rewrites add.
    NoRoom,
}

/// Words that can follow the name of the target.
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lacks(feature) => write!(f, "cannot take {feature}"),
            Self::BeyondKir1(feature) => write!(f, "reads only `kir 1`, and cannot take {feature}"),
            Self::LongExport(name, limit, what) => {
                write!(f, "cannot export `{}` with over {limit} {what}", crate::abridge(name).escape_debug())
            }
            Self::NoRoom => f.write_str("has no room for the program's arrays and its own tables"),
        }
    }
}

impl std::error::Error for Refusal {}

/// Tells whether a target can have a program, without the work of legalising it.
///
/// # Errors
/// If the program can reach something that no rewrite can stand in for.
pub fn check(module: &Module, takes: &Takes) -> Result<(), Refusal> {
    if takes.reads_only_kir_1() {
        return module.feature_beyond_kir_1().map_or(Ok(()), |feature| Err(Refusal::BeyondKir1(feature)));
    }
    let (taken, limits) = (takes.features(), takes.limits());
    if !taken.has(Form::Instances) && module.needs_instances() {
        return Err(Refusal::Lacks(Form::Instances.into()));
    }
    for (function, export) in
        module.functions.iter().filter_map(|function| Some((function, function.export.as_ref()?)))
    {
        let lists = [
            (function.param_count, limits.params, "parameters"),
            (function.results.len(), limits.results, "results"),
        ];
        if let Some((_, limit, what)) = lists.into_iter().find(|&(count, limit, _)| count > limit) {
            return Err(Refusal::LongExport(export.name().clone(), limit, what));
        }
    }
    let lacking = |function: &Function| function.insts().find_map(|inst| needs(module, &inst.kind, taken));
    if module.functions.iter().find_map(lacking).is_none() {
        return Ok(());
    }
    let reachable =
        module.functions.iter().zip(module.reachable_functions()).filter(|&(_, is_reachable)| is_reachable);
    reachable
        .map(|(function, _)| function)
        .find_map(lacking)
        .map_or(Ok(()), |form| Err(Refusal::Lacks(form.into())))
}

/// A form that `inst` cannot do without, and that is not taken.
fn needs(module: &Module, inst: &InstKind, taken: Features) -> Option<Form> {
    let lacks = |&form: &Form| !taken.has(form);
    let call = inst.as_call()?;
    // The other side of the call fixes its types, and how its bytes lie in memory.
    let bytes = call.arrays.first().map(|_| Form::Narrow);
    match call.callee {
        Callee::Host(_) => [Form::Host].into_iter().chain(bytes).find(lacks),
        Callee::Extern(id) if !module.externs[id].is_of_doubles() => {
            let Extern { params, result, import, .. } = &module.externs[id];
            let has = |&ty: &Type| *result == Some(ty) || params.contains(&Param::Value(ty));
            let types = Type::ALL.into_iter().filter(has).filter_map(Form::of);
            [if import.is_some() { Form::Instances } else { Form::Externs }]
                .into_iter()
                .chain(bytes)
                .chain(types)
                .find(lacks)
        }
        Callee::Extern(_) | Callee::Func(_) | Callee::Indirect => None,
    }
}

/// Removes what [`check`] has found to be out of the program's reach.
pub(super) fn drop_unreachable(job: &mut Job) -> bool {
    let Job { module, taken, survey, .. } = job;
    let lacks_any = [Form::Host, Form::Externs, Form::Narrow, Form::I32, Form::F32]
        .into_iter()
        .any(|form| survey.uses.has(form) && !taken.has(form));
    if std::mem::replace(&mut job.is_within_reach, true) || !lacks_any {
        return false;
    }
    let (is_reachable, mut externs) = (module.reachable_functions(), module.reachable_externs());
    // Imports stay, so that a library has the same interface on every target.
    externs.extend(module.imports().map(|(id, _)| id));
    externs.sort_unstable();
    let is_dropped = |id: ExternId| externs.binary_search(&id).is_err();
    let is_refused = |inst: &Inst| {
        needs(module, &inst.kind, *taken).is_some()
            || inst
                .kind
                .as_call()
                .is_some_and(|call| matches!(call.callee, Callee::Extern(id) if is_dropped(id)))
    };
    let unreachable = module.functions.iter_enumerated().filter(|&(id, _)| !is_reachable[id]);
    let refused: Vec<_> =
        unreachable.filter(|(_, function)| function.insts().any(is_refused)).map(|(id, _)| id).collect();
    for id in refused {
        let function = &mut module.functions[id];
        function.blocks.clear();
        let only = function.add_block("entry");
        function.blocks[only].terminator = Terminator::trap("nothing calls this function");
    }
    library::remove_externs(module, |id, _| is_dropped(id));
    true
}
