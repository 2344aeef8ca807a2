//! Puts the routines of `kir/library/host` in place of the host calls.
//!
//! ```text
//! %n = host write(1, @text[%at], 5)      %length = len @text
//!                                        call @kir.host.check_range(%length, %at, 5)
//!                                        %n = call @kir.host.write(1, 0, %at, 5)
//! ```
//!
//! A routine cannot take an array, so it gets the array's number, and two functions that are written here copy
//! by that number. The routines end at the externs of `system.kir`, and a [`Platform`] says which of those
//! are the library's too.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::ir::*;
use crate::library::{Library, remove_externs};
use crate::ops::UnaryOp;
use crate::{Grants, Program};

/// Starts the name of each extern that is left for the backend.
const SYSTEM_PREFIX: &str = "system.";

/// A library that can open files gets a function of this name, which closes them all. Nothing in it calls that.
pub const CLOSE_ALL: &str = "kir.host.close_all";

/// The globals of `linux.kir` that differ between processors, with their values on x86-64 and on ARM64.
const LINUX_NUMBERS: [(&str, i64, i64); 21] = [
    ("linux.sys_read", 0, 63),
    ("linux.sys_write", 1, 64),
    ("linux.sys_close", 3, 57),
    ("linux.sys_lseek", 8, 62),
    ("linux.sys_ioctl", 16, 29),
    ("linux.sys_nanosleep", 35, 101),
    ("linux.sys_fcntl", 72, 25),
    ("linux.sys_fsync", 74, 82),
    ("linux.sys_ftruncate", 77, 46),
    ("linux.sys_getdents64", 217, 61),
    ("linux.sys_clock_gettime", 228, 113),
    ("linux.sys_openat", 257, 56),
    ("linux.sys_mkdirat", 258, 34),
    ("linux.sys_newfstatat", 262, 79),
    ("linux.sys_unlinkat", 263, 35),
    ("linux.sys_renameat", 264, 38),
    ("linux.sys_readlinkat", 267, 78),
    ("linux.sys_getrandom", 318, 278),
    ("linux.o_directory", 0x10000, 0x4000),
    ("linux.o_nofollow", 0x20000, 0x8000),
    ("linux.st_mode", 24, 16),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    /// The backend's prelude has the system, but for `string` and `root`.
    #[serde(skip_deserializing)]
    Prelude,
    /// Linux on x86-64. The backend has `flush`, `holds_input`, `trap`, `argument`, `address` and `call`.
    Linux,
    /// The same on ARM64, whose calls have other numbers.
    #[serde(rename = "linux-arm64")]
    LinuxArm64,
    /// The backend has `flush`, `holds_input`, `trap`, `address` and the imports `wasi.NAME`, which also give
    /// the variables and folders.
    #[serde(skip_deserializing)]
    Wasi,
}

impl Platform {
    /// The library's routine for `system.NAME`, if it has one.
    fn routine(self, name: &str, grants: &Grants) -> Option<String> {
        match (self, name) {
            (_, "flush" | "holds_input" | "trap" | "argument" | "address" | "call") => None,
            (_, "string") if grants.args.is_some() => Some("host.given_string".into()),
            (Platform::Wasi, _) => Some(format!("on_wasi.{name}")),
            (_, "string") => Some("host.own_string".into()),
            (_, "root") => Some("host.given_root".into()),
            (Platform::Linux | Platform::LinuxArm64, _) => Some(format!("linux.{name}")),
            (Platform::Prelude, _) => None,
        }
    }
}

pub fn replace_host_calls(program: Program, platform: Platform, grants: &Grants) -> Program {
    let callees = program.functions.iter().flat_map(Function::callees);
    let mut used: Vec<_> = callees
        .filter_map(|callee| if let Callee::Host(call) = callee { Some(call) } else { None })
        .collect();
    if used.is_empty() {
        return program;
    }
    used.sort_unstable();
    used.dedup();

    let mut module = program.into_module();
    let (own_functions, mut library) = (module.functions.len(), Library::new(&module));
    let names: Vec<_> = used.iter().map(|call| format!("host.{}", call.name())).collect();
    let names: Vec<_> = names.iter().map(String::as_str).chain(["host.check_range"]).collect();
    let ids = library.add(&mut module, &names);
    let mut rewriter = Rewriter {
        check_range: ids[used.len()],
        routines: used.into_iter().zip(ids).collect(),
        arrays: Vec::new(),
        numbers: FxHashMap::default(),
    };
    module.functions.raw[..own_functions].iter_mut().for_each(|function| rewriter.rewrite(function));

    if module.entry.is_none() && library.find("host.roots").is_some() {
        library.add(&mut module, &["host.close_all"]);
    }
    bind_system(&mut module, &mut library, own_functions, |name| platform.routine(name, grants));
    for (name, x64, arm64) in LINUX_NUMBERS {
        if let Some(Item::Global(id)) = library.find(name) {
            module.globals[id].initial =
                Const::i64(if platform == Platform::LinuxArm64 { arm64 } else { x64 });
        }
    }
    for (name, is_to_program) in [("host.fetch", false), ("host.deliver", true)] {
        if let Some(Item::Func(id)) = library.find(name) {
            copy_by_number(&mut module.functions[id], &rewriter.arrays, is_to_program);
        }
    }
    if let [Some(Item::Array(text)), Some(Item::Array(places))] =
        ["host.given_text", "host.given_places"].map(|name| library.find(name))
    {
        store_grants(&mut module, text, places, grants);
    }
    Program::made_by("the host calls", module)
}

struct Rewriter {
    routines: FxHashMap<HostCall, FuncId>,
    check_range: FuncId,
    /// The arrays that host calls name, by their numbers.
    arrays: Vec<ArrayId>,
    numbers: FxHashMap<ArrayId, i64>,
}

impl Rewriter {
    fn rewrite(&mut self, function: &mut Function) {
        let is_host = |call: &Call| matches!(call.callee, Callee::Host(_));
        for block in function.blocks.indices() {
            if !function.blocks[block].calls().any(is_host) {
                continue;
            }
            let mut insts = Vec::new();
            for Inst { mut kind, loc } in std::mem::take(&mut function.blocks[block].insts) {
                if let InstKind::Call(call) = &mut kind
                    && let Callee::Host(host) = call.callee
                {
                    self.redirect(call, host, function, |kind| insts.push(Inst { kind, loc }));
                }
                insts.push(Inst { kind, loc });
            }
            function.blocks[block].insts = insts;
        }
    }

    /// `emit` gets what must come before the call.
    fn redirect(
        &mut self,
        call: &mut Call,
        host: HostCall,
        function: &mut Function,
        mut emit: impl FnMut(InstKind),
    ) {
        let (args, mut arrays) =
            (std::mem::take(&mut call.operands), std::mem::take(&mut call.arrays).into_iter());
        for (position, &param) in host.params().iter().enumerate() {
            let mut arg = args[position];
            if param == Param::Ptr {
                let array = arrays.next().expect("each `ptr` has an array");
                if function.type_of(arg) == Type::I32 {
                    let dst = function.add_reg(Type::I64, "");
                    emit(InstKind::Unary { op: UnaryOp::ZExt, dst, arg });
                    arg = dst.into();
                }
                let length = function.add_reg(Type::I64, "");
                emit(InstKind::Len { dst: length, array });
                emit(InstKind::call(
                    Callee::Func(self.check_range),
                    [],
                    [length.into(), arg, args[position + 1]],
                ));
                let number = *self.numbers.entry(array).or_insert_with(|| {
                    self.arrays.push(array);
                    self.arrays.len() as i64 - 1
                });
                call.operands.push(Const::i64(number).into());
            }
            call.operands.push(arg);
        }
        call.callee = Callee::Func(self.routines[&host]);
    }
}

/// Replaces each `system.NAME` that has a routine, in the functions from `first` on and in those that this adds.
fn bind_system(
    module: &mut Module,
    library: &mut Library,
    first: usize,
    routine: impl Fn(&str) -> Option<String>,
) {
    let mut bound = FxHashMap::default();
    loop {
        let wanted = |(id, item): (ExternId, &Extern)| {
            let name = item.name.strip_prefix(SYSTEM_PREFIX).filter(|_| !bound.contains_key(&id))?;
            library.find(&item.name).and(Some((id, routine(name)?)))
        };
        let (externs, names): (Vec<_>, Vec<_>) = module.externs.iter_enumerated().filter_map(wanted).unzip();
        if externs.is_empty() {
            break;
        }
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        bound.extend(externs.into_iter().zip(library.add(module, &names)));
    }
    let blocks = module.functions.raw[first..].iter_mut().flat_map(|function| &mut function.blocks);
    for call in blocks.flat_map(Block::calls_mut) {
        if let Callee::Extern(id) = call.callee
            && let Some(&routine) = bound.get(&id)
        {
            call.callee = Callee::Func(routine);
            call.arrays.clear();
        }
    }
    remove_externs(module, |id, _| bound.contains_key(&id));
}

/// `function` is one `copy`. It becomes a switch on its first parameter, with that copy for each of `arrays`.
fn copy_by_number(function: &mut Function, arrays: &[ArrayId], is_to_program: bool) {
    let template = function.blocks[BlockId::ENTRY].clone();
    let mut cases = Vec::new();
    for (number, &array) in (0..).zip(arrays) {
        let mut block = template.clone();
        let InstKind::Copy(copy) = &mut block.insts[0].kind else { unreachable!("it starts with a copy") };
        *(if is_to_program { &mut copy.to } else { &mut copy.from }) = array;
        cases.push((number, function.blocks.push(block)));
    }
    let (_, default) = cases.pop().expect("a call that copies has a range");
    let entry = &mut function.blocks[BlockId::ENTRY];
    entry.insts.clear();
    entry.terminator = Terminator::Switch(Switch { value: Reg::new(0).into(), cases, default });
}

/// Fills the two arrays that `@host.given_string` reads.
fn store_grants(module: &mut Module, text_array: ArrayId, places_array: ArrayId, grants: &Grants) {
    let lists: [Vec<&[u8]>; 4] = [
        grants.args.iter().flatten().map(Vec::as_slice).collect(),
        grants.env.iter().map(String::as_bytes).collect(),
        grants.dirs.iter().map(|dir| dir.name.as_bytes()).collect(),
        grants.dirs.iter().map(|dir| dir.path.as_bytes()).collect(),
    ];
    // The zero keeps the text from being an empty array, which not every target has.
    let (mut text, mut places) = (vec![0], vec![lists.len() + 1; lists.len() + 1]);
    for (number, list) in lists.iter().enumerate() {
        for string in list {
            places.push(text.len());
            text.extend(string.iter().chain(&[0]));
        }
        places[number + 1] = places.len();
    }
    let text = text.into_iter().map(usize::from).collect();
    for (id, values) in [(text_array, text), (places_array, places)] {
        let Array { name, element, .. } = module.arrays[id].clone();
        let initial = values.iter().map(|&value| Const::i64(value as i64));
        module.arrays[id] = Array::new(name, element, values.len() as u64, initial);
    }
}
