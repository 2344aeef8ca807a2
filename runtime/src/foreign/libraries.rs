//! Finds a module's externs in the C library, its maths library, and the libraries that the user links.

use std::cell::LazyCell;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use kir::c_names;
use kir::ir::{Extern, Module};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use super::error::LinkError;
use super::function::{CFunction, Externs, can_call};

const MATHS_LIBRARY: &str = if cfg!(target_vendor = "apple") { "libm.dylib" } else { "libm.so.6" };

/// The shared library that `--link NAME` means: the file of that name, or else `libNAME.so` wherever
/// the loader finds it. A name with no dot or slash is never a file, since a program may well have it.
pub fn library_file(name: &str) -> PathBuf {
    match std::path::absolute(name) {
        Ok(path) if name.contains('/') || (name.contains('.') && path.is_file()) => path,
        _ if name == "m" => MATHS_LIBRARY.into(),
        _ if name.contains(".so") => name.into(),
        _ => libloading::library_filename(name).into(),
    }
}

/// The function behind each foreign extern that the module can reach. `links` come first, and in order.
pub fn resolve(module: &Module, links: &[String]) -> Result<Externs, LinkError> {
    let mut functions: Externs = module.externs.iter().map(|_| None).collect();
    let mut wanted = module.reachable_externs();
    wanted.retain(|&id| !module.externs[id].is_from_backend() && module.externs[id].import.is_none());
    if wanted.iter().all(|&id| module.externs[id].is_portable()) && links.is_empty() {
        return Ok(functions);
    }
    let maths = Loaded::open("m")?;
    let libraries = links.iter().map(|name| Loaded::open(name)).collect::<Result<Vec<_>, _>>()?;
    // The loader also searches what a library depends on, and would find `puts` or `frexp` there. Whether
    // an extern may be one of those is for `may_be_systems` to say.
    let system = LazyCell::new(|| {
        [maths.find("sin").map(CFunction::address), Some(libc::fflush as *const () as usize)]
            .map(|address| address.and_then(defining_file))
    });
    let mut missing = Vec::new();
    for id in wanted {
        let item = &module.externs[id];
        if !can_call(item) {
            return Err(LinkError::Convention(item.name.to_string()));
        }
        let own = |library: &Loaded| {
            library.find(&item.name).filter(|found| !system.contains(&defining_file(found.address())))
        };
        functions[id] =
            match libraries.iter().zip(links).find_map(|(loaded, name)| Some((own(loaded)?, name))) {
                Some((_, library)) if item.is_portable() => {
                    return Err(LinkError::Replaces {
                        library: library.clone(),
                        function: item.name.to_string(),
                    });
                }
                None if item.is_portable() => continue,
                Some((function, _)) => Some(function),
                // The maths library depends on the C library, so this searches both.
                None if may_be_systems(item) => maths.find(&item.name),
                None => None,
            };
        if functions[id].is_none() {
            missing.push(item.clone());
        }
    }
    if missing.is_empty() { Ok(functions) } else { Err(LinkError::NotFound(missing)) }
}

/// Kaleidoscope declares every extern with doubles, whatever its user had in mind, so such a declaration finds
/// only the functions that are known to have that type. One with other types is taken at its word for the rest.
fn may_be_systems(item: &Extern) -> bool {
    c_names::maths_param_count(&item.name) == item.is_of_doubles().then_some(item.params.len())
}

struct Loaded(ManuallyDrop<Library>);

impl Loaded {
    fn open(name: &str) -> Result<Self, LinkError> {
        // SAFETY: loading runs the library's initialisers, which is what the user asked for.
        match unsafe { Library::open(Some(&library_file(name)), RTLD_NOW | RTLD_GLOBAL) } {
            // Never unloaded, since its functions are called until the process ends.
            Ok(library) => Ok(Loaded(ManuallyDrop::new(library))),
            Err(error) => {
                let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
                Err(LinkError::Library { name: name.into(), cause })
            }
        }
    }

    fn find(&self, name: &str) -> Option<CFunction> {
        // SAFETY: the symbol is only taken as an address here.
        Some(CFunction(*unsafe { self.0.get::<unsafe extern "C" fn()>(name) }.ok()?))
    }
}

fn defining_file(address: usize) -> Option<PathBuf> {
    let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills `info` when it succeeds, with a file name that ends in a NUL.
    let name = unsafe {
        (libc::dladdr(address as *const c_void, info.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(info.assume_init().dli_fname))
    }?;
    Some(Path::new(name.to_str().ok()?).into())
}
