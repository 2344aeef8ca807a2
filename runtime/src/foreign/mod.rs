//! The C functions behind a module's externs: finding them, and calling them.

mod error;
mod function;
#[cfg(unix)]
mod libraries;

pub use error::LinkError;
pub use function::{CFunction, Externs, pointer};
#[cfg(unix)]
pub use libraries::{library_file, resolve};

/// This platform has no libraries, so every foreign extern that the module can reach is missing.
#[cfg(not(unix))]
pub fn resolve(module: &kir::ir::Module, links: &[String]) -> Result<Externs, LinkError> {
    if let Some(name) = links.first() {
        return Err(LinkError::Library {
            name: name.clone(),
            cause: "this platform has no libraries".into(),
        });
    }
    let reached = module.reachable_externs().into_iter().map(|id| &module.externs[id]);
    let missing: Vec<_> = reached.filter(|item| !item.is_portable()).cloned().collect();
    if missing.is_empty() {
        Ok(module.externs.iter().map(|_| None).collect())
    } else {
        Err(LinkError::NotFound(missing))
    }
}
