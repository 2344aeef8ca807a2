//! The data of KIR. `docs/kir.md` says what it means, and [`crate::verify`] what must hold of it.

mod call;
mod data;
mod function;
mod host;
mod ids;
mod inst;
mod interface;
mod local_names;
mod mentions;
mod module;
mod names;
mod source;
mod terminator;
mod types;
mod value;
mod version;

pub use call::{Call, Callee};
pub use data::{Array, Global};
pub use function::{Block, Function, RARE_LABEL, RegInfo, is_rare};
pub use host::HostCall;
pub(crate) use ids::define_register_type;
pub use ids::{ArrayId, BlockId, ExternId, FuncId, GlobalId, Item, ItemMut, Reg};
pub use index_vec::IndexVec;
pub use inst::{CopyRange, Fill, Inst, InstKind, Select, StoreBytes};
pub use interface::{Export, INITIALISER, Import};
pub use local_names::LocalNames;
pub use mentions::Mentions;
pub(crate) use module::roots;
pub use module::{Extern, Module};
pub(crate) use names::is_name_char;
pub use names::{ADDED_PREFIX, Name, Uniquer};
pub use source::{Loc, Source};
pub use terminator::{MAX_TRAP_VALUES, Results, Switch, Terminator, Trapping};
pub use types::{Element, Param, Signature, Type, Types};
pub use value::{Const, Operand};
