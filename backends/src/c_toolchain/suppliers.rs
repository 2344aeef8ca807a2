//! Which library has each extern of a program.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use kir::ir::{Extern, ExternId, IndexVec, Module};
use kir_runtime::foreign::{self, LinkError, library_file};
use object::{Object, ObjectSymbol};
use rustc_hash::FxHashSet;

use crate::system::System;

/// The C library's maths, which also leads to the rest of it. It comes first, for a library that uses it
/// without saying so. Then come the `links`.
pub fn library_files(links: &[String]) -> Vec<PathBuf> {
    ["m"].into_iter().chain(links.iter().map(String::as_str)).map(library_file).collect()
}

/// For each foreign extern that the module can reach, a place in [`library_files`].
pub type Suppliers = IndexVec<ExternId, Option<usize>>;

/// `foreign` is the system that the libraries are for, unless that is ours.
pub fn suppliers(
    module: &Module,
    links: &[String],
    foreign: Option<&System>,
) -> Result<Suppliers, LinkError> {
    foreign.map_or_else(|| by_loading(module, links), |system| by_reading(module, links, system))
}

fn by_loading(module: &Module, links: &[String]) -> Result<Suppliers, LinkError> {
    let (found, files) = (foreign::resolve(module, links)?, library_files(links));
    let supplier = |(item, found): (&Extern, Option<foreign::CFunction>)| {
        let (address, name) = (found?.address(), CString::new(item.name.as_bytes()).ok()?);
        let has_it = |file: CString| address_in(&file, &name) == address;
        files.iter().position(|file| CString::new(file.as_os_str().as_bytes()).is_ok_and(has_it))
    };
    Ok(module.externs.iter().zip(found).map(supplier).collect())
}

/// Where the loaded library `file`, or one that it needs, has `name`. It is 0 if none has.
fn address_in(file: &CStr, name: &CStr) -> usize {
    // SAFETY: both strings end in a NUL, and `RTLD_NOLOAD` runs no code of the library's.
    unsafe {
        let library = libc::dlopen(file.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        if library.is_null() { 0 } else { libc::dlsym(library, name.as_ptr()) as usize }
    }
}

/// Code for another processor cannot be loaded here. Our own C library stands in for that system's.
fn by_reading(module: &Module, links: &[String], system: &System) -> Result<Suppliers, LinkError> {
    let mut suppliers: Suppliers = module.externs.iter().map(|_| None).collect();
    let mut wanted = module.reachable_externs();
    wanted.retain(|&id| !module.externs[id].is_from_backend() && module.externs[id].import.is_none());
    for (place, name) in (1..).zip(links).filter(|(_, name)| *name != "m") {
        let defined = defined_in(name, system)
            .map_err(|error| LinkError::Library { name: name.clone(), cause: format!("{error:#}") })?;
        for id in wanted.extract_if(.., |id| defined.contains(module.externs[*id].name.as_bytes())) {
            if module.externs[id].is_portable() {
                return Err(LinkError::Replaces {
                    library: name.clone(),
                    function: module.externs[id].name.to_string(),
                });
            }
            suppliers[id] = Some(place);
        }
    }
    if let Err(error) = foreign::resolve(module, &[]) {
        let LinkError::NotFound(mut missing) = error else { return Err(error) };
        let unsupplied: FxHashSet<_> = wanted.iter().map(|&id| &module.externs[id].name).collect();
        missing.retain(|item| unsupplied.contains(&item.name));
        if !missing.is_empty() {
            return Err(LinkError::NotFound(missing));
        }
    }
    wanted.into_iter().for_each(|id| suppliers[id] = Some(0));
    Ok(suppliers)
}

fn defined_in(link: &str, system: &System) -> Result<FxHashSet<Vec<u8>>> {
    let bytes = std::fs::read(system.find_library(&library_file(link))?)?;
    let file = object::File::parse(&*bytes)?;
    let is_usable = file.architecture() == system.elf && file.kind() == object::ObjectKind::Dynamic;
    ensure!(is_usable, "it is no shared library for {}", system.processor);
    let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
    Ok(defined.map(|symbol| symbol.name_bytes().map(Vec::from)).collect::<Result<_, _>>()?)
}
