//! Globals and arrays.

use super::names::Name;
use super::types::{Element, Type};
use super::value::Const;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub name: Name,
    /// Also gives the type.
    pub initial: Const,
    /// Whether each thread that calls into a library has its own.
    pub per_thread: bool,
}

impl Global {
    pub fn new(name: impl Into<Name>, initial: Const) -> Self {
        Self { name: name.into(), initial, per_thread: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub name: Name,
    pub element: Element,
    /// The length at the start. An array never shrinks, so an index below this is always in range.
    pub len: u64,
    /// The length that it may grow to.
    pub max_len: u64,
    /// The first elements, each as the little-endian bytes of [`Const::bits`]. The rest are zero.
    pub initial: Vec<u8>,
    /// The name under which a library's caller reads and writes its bytes. It is the user's text.
    pub export: Option<Name>,
}

impl Array {
    /// An array that cannot grow.
    pub fn new(
        name: impl Into<Name>,
        element: impl Into<Element>,
        len: u64,
        initial: impl IntoIterator<Item = Const>,
    ) -> Self {
        let (name, element) = (name.into(), element.into());
        let mut array = Self { name, element, len, max_len: len, initial: Vec::new(), export: None };
        array.set_initial_values(initial);
        array
    }

    pub fn can_grow(&self) -> bool {
        self.max_len > self.len
    }

    /// Narrow elements come as `i64`.
    pub fn initial_values(&self) -> impl ExactSizeIterator<Item = Const> + DoubleEndedIterator + Clone {
        let (element, ty) = (self.element, self.element.loaded_type(Type::I64));
        self.initial.chunks_exact(element.size()).map(move |bytes| Const::read(element, ty, bytes))
    }

    /// Takes as many of the low bytes of each value as an element has.
    pub fn set_initial_values(&mut self, values: impl IntoIterator<Item = Const>) {
        let size = self.element.size();
        self.initial =
            values.into_iter().flat_map(|value| value.bits().to_le_bytes().into_iter().take(size)).collect();
    }
}
