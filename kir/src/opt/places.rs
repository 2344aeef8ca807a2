//! Where loads and stores go, and which of them can meet.
//!
//! Different arrays and globals never overlap. Two accesses of one array are told apart only if their
//! indices are offsets from one base, and far enough apart for their sizes: any other may reach anything.

use super::effects::Facts;
use super::offset_forms::{OffsetForm, OffsetForms};
use crate::analysis::ANY_BITS;
use crate::ir::{ArrayId, Element, GlobalId, Type};
use crate::ssa::{InstKind, Operand, Value};

/// How many places a pass remembers at a time, which keeps it linear.
pub(super) const MAX_PLACES: usize = 24;

/// Loads of equal places trap alike, and otherwise give the same value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Global(GlobalId),
    Element {
        array: ArrayId,
        index: OffsetForm,
        offset: u32,
        /// How many of the array's elements it takes up.
        extent: u8,
        /// How it is read, and as which type.
        view: (Element, Type),
    },
}

impl Place {
    pub fn of(inst: &InstKind, forms: &OffsetForms, facts: &Facts) -> Option<Self> {
        Access::of(inst, forms, facts).map(|(Access::Load(place, _) | Access::Store(place, _))| place)
    }

    /// Whether another place can overlap just a part of it.
    pub fn has_parts(self) -> bool {
        matches!(self, Place::Element { extent: 2.., .. })
    }

    pub fn may_overlap(self, other: Place) -> bool {
        let (
            Place::Element { array, index, offset, extent, .. },
            Place::Element {
                array: other_array,
                index: other_index,
                offset: other_offset,
                extent: other_extent,
                ..
            },
        ) = (self, other)
        else {
            return self == other;
        };
        if array != other_array {
            false
        } else if index.base == other_index.base && index.bits.min(other_index.bits) == ANY_BITS {
            let start = |index: OffsetForm, offset: u32| index.offset.wrapping_add(offset.into());
            let distance = start(other_index, other_offset).wrapping_sub(start(index, offset));
            -i64::from(other_extent) < distance && distance < extent.into()
        } else {
            (offset, extent, other_extent) != (other_offset, 1, 1) || !index.never_equals(other_index)
        }
    }
}

pub(super) enum Access {
    Load(Place, Value),
    /// With what a load would then give, unless the store keeps only the low bits of its value.
    Store(Place, Option<Operand>),
}

impl Access {
    pub fn of(inst: &InstKind, forms: &OffsetForms, facts: &Facts) -> Option<Self> {
        let place = |array, index, offset, view: Element| Place::Element {
            array,
            index: forms.form(index),
            offset,
            extent: (view.size() / facts.element(array).size()) as u8,
            view: (view, view.loaded_type(forms.type_of(index))),
        };
        let store = |array, index, offset, view: Element, value| {
            Access::Store(place(array, index, offset, view), (!view.is_narrow()).then_some(value))
        };
        Some(match *inst {
            InstKind::Load { dst, array, index, .. } => {
                Access::Load(place(array, index, 0, facts.element(array)), dst)
            }
            InstKind::LoadBytes { view, dst, array, index, offset } => {
                Access::Load(place(array, index, offset, view), dst)
            }
            InstKind::LoadGlobal { dst, global } => Access::Load(Place::Global(global), dst),
            InstKind::Store { array, index, value, .. } => {
                store(array, index, 0, facts.element(array), value)
            }
            InstKind::StoreBytes(ref bytes) => {
                store(bytes.array, bytes.index, bytes.offset, bytes.view, bytes.value)
            }
            InstKind::StoreGlobal { global, value } => Access::Store(Place::Global(global), Some(value)),
            _ => return None,
        })
    }
}

pub(super) fn is_load(inst: &InstKind) -> bool {
    matches!(inst, InstKind::Load { .. } | InstKind::LoadBytes { .. } | InstKind::LoadGlobal { .. })
}

pub(super) fn is_store(inst: &InstKind) -> bool {
    matches!(inst, InstKind::Store { .. } | InstKind::StoreBytes(_) | InstKind::StoreGlobal { .. })
}

/// Adds to a list of what is known of places, and forgets the oldest if it is full.
pub(super) fn remember<T>(known: &mut Vec<T>, item: T) {
    if known.len() == MAX_PLACES {
        known.remove(0);
    }
    known.push(item);
}
