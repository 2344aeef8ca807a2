//! The host calls: what a program may ask of the system beyond stdin and stdout.

use super::types::{Param, Type};

macro_rules! host_calls {
    ($($Call:ident $name:literal ($($param:expr),*);)*) => {
        /// Each gives an `i64`. A `ptr` parameter is followed by a count, and the call traps unless that
        /// many bytes are in range.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum HostCall { $($Call,)* }

        impl HostCall {
            pub const ALL: &[Self] = &[$(Self::$Call,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$Call => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$Call),)* _ => None }
            }

            pub const fn params(self) -> &'static [Param] {
                match self { $(Self::$Call => &[$($param),*],)* }
            }
        }
    };
}

const INT: Param = Param::Value(Type::I64);
const PTR: Param = Param::Ptr;

host_calls! {
    Arg "arg" (INT, PTR, INT);
    Env "env" (INT, PTR, INT);
    Dir "dir" (INT, PTR, INT);
    Clock "clock" (INT);
    Sleep "sleep" (INT);
    Random "random" (PTR, INT);
    Read "read" (INT, PTR, INT);
    Write "write" (INT, PTR, INT);
    Seek "seek" (INT, INT, INT);
    Resize "resize" (INT, INT);
    Sync "sync" (INT);
    Close "close" (INT);
    Terminal "terminal" (INT);
    Open "open" (INT, PTR, INT, INT);
    Stat "stat" (INT, PTR, INT, INT);
    List "list" (INT, PTR, INT, PTR, INT);
    Mkdir "mkdir" (INT, PTR, INT);
    Remove "remove" (INT, PTR, INT);
    Rename "rename" (INT, PTR, INT, INT, PTR, INT);
}
