//! Finds a module's externs in the C maths library and in the libraries that the user links.

use std::cell::LazyCell;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use kir::c_names;
use kir::ir::{Extern, ExternId, IndexVec, Module};
use kir::verify::MAX_EXTERN_PARAMS;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

const MATHS_LIBRARY: &str = if cfg!(target_vendor = "apple") { "libm.dylib" } else { "libm.so.6" };

/// The doubles that the System V and Arm conventions pass in registers.
const REGISTER_ARGS: usize = 8;

#[derive(Debug)]
pub enum LinkError {
    Library {
        name: String,
        cause: String,
    },
    NotFound(Vec<Extern>),
    /// An executable would call the library's function, where every other target calls the usual one.
    Replaces {
        library: String,
        function: String,
    },
}

impl std::fmt::Display for LinkError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Library { name, cause } => write!(f, "cannot load the library `{name}`: {cause}"),
            Self::Replaces { library, function } => write!(
                f,
                "the library `{library}` defines `{function}`, which must come from the maths library: \
                 give yours another name"
            ),
            Self::NotFound(missing) if c_names::is_maths(&missing[0].name) => write!(
                f,
                "the maths library has no function `{}` that takes just doubles, {} of them, and gives a double",
                missing[0].name,
                missing[0].params.len()
            ),
            Self::NotFound(missing) => {
                let name = kir::abridge(&missing[0].name);
                write!(
                    f,
                    "the extern `{name}` is not defined, and is in neither the maths library nor a --link library"
                )
            }
        }
    }
}

impl std::error::Error for LinkError {}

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

/// A C function from doubles to a double, in a library that stays loaded.
#[derive(Clone, Copy, Debug)]
pub struct CFunction(unsafe extern "C" fn());

macro_rules! call_with {
    ($function:expr, $args:expr, $($index:literal)*) => {{
        let arg = |index: usize| $args.get(index).copied().unwrap_or(0.0);
        // SAFETY: the user vouches that an extern is a C function of doubles. The caller pops the
        // arguments in the C convention, so those that it does not expect do no harm.
        unsafe {
            let function: unsafe extern "C" fn($(call_with!(@f64 $index)),*) -> f64 = std::mem::transmute($function);
            function($(arg($index)),*)
        }
    }};
    (@f64 $index:literal) => { f64 };
}

impl CFunction {
    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn call(self, args: &[f64]) -> f64 {
        const { assert!(MAX_EXTERN_PARAMS == 64) };
        match args.len() {
            0..=2 => call_with!(self.0, args, 0 1),
            3..=REGISTER_ARGS => call_with!(self.0, args, 0 1 2 3 4 5 6 7),
            _ => call_with!(self.0, args,
                0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
                32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63),
        }
    }
}

/// The function behind each extern that the module can reach. The portable externs always come from
/// the maths library; for the others, `links` come first and in order.
pub fn resolve(
    module: &Module,
    links: &[String],
) -> Result<IndexVec<ExternId, Option<CFunction>>, LinkError> {
    let mut functions: IndexVec<_, _> = module.externs.iter().map(|_| None).collect();
    let wanted = module.reachable_externs();
    if wanted.is_empty() && links.is_empty() {
        return Ok(functions);
    }
    let maths = Loaded::open("m")?;
    let libraries = links.iter().map(|name| Loaded::open(name)).collect::<Result<Vec<_>, _>>()?;
    // The loader also searches what a library depends on, and would find `puts` or `frexp` there. Those
    // are no functions of doubles, and calling one would crash.
    let system = LazyCell::new(|| {
        [maths.find("sin").map(CFunction::address), Some(libc::fflush as *const () as usize)]
            .map(|address| address.and_then(defining_file))
    });
    let mut missing = Vec::new();
    for id in wanted {
        let item = &module.externs[id];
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
                Some((function, _)) => Some(function),
                None if c_names::maths_param_count(&item.name) == Some(item.params.len()) => {
                    maths.find(&item.name)
                }
                None => None,
            };
        if functions[id].is_none() {
            missing.push(item.clone());
        }
    }
    if missing.is_empty() { Ok(functions) } else { Err(LinkError::NotFound(missing)) }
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
