//! The items that code and data mention, for whatever must find them all or renumber them.

use super::call::{Call, Callee};
use super::data::Array;
use super::function::Function;
use super::ids::{Item, ItemMut};
use super::inst::InstKind;
use super::terminator::Terminator;
use super::types::Element;
use super::value::{Const, Operand};

pub trait Mentions {
    /// Visits each mention, so an item can come more than once. A function is mentioned by a call and by
    /// a reference alike.
    fn for_each_item(&self, visit: &mut impl FnMut(Item));

    fn for_each_item_mut(&mut self, visit: &mut impl FnMut(ItemMut));
}

impl Mentions for Const {
    #[inline]
    fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        if let Some(id) = self.as_func() {
            visit(Item::Func(id));
        }
    }

    #[inline]
    fn for_each_item_mut(&mut self, visit: &mut impl FnMut(ItemMut)) {
        if let Some(mut id) = self.as_func() {
            visit(ItemMut::Func(&mut id));
            *self = Const::func(id);
        }
    }
}

impl<R> Mentions for Operand<R> {
    #[inline]
    fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        if let Operand::Const(value) = self {
            value.for_each_item(visit);
        }
    }

    #[inline]
    fn for_each_item_mut(&mut self, visit: &mut impl FnMut(ItemMut)) {
        if let Operand::Const(value) = self {
            value.for_each_item_mut(visit);
        }
    }
}

impl<R> Mentions for Call<R> {
    fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        match self.callee {
            Callee::Func(id) => visit(Item::Func(id)),
            Callee::Extern(id) => visit(Item::Extern(id)),
            Callee::Host(_) | Callee::Indirect => {}
        }
        self.operands.iter().for_each(|operand| operand.for_each_item(visit));
        self.arrays.iter().for_each(|&id| visit(Item::Array(id)));
    }

    fn for_each_item_mut(&mut self, visit: &mut impl FnMut(ItemMut)) {
        match &mut self.callee {
            Callee::Func(id) => visit(ItemMut::Func(id)),
            Callee::Extern(id) => visit(ItemMut::Extern(id)),
            Callee::Host(_) | Callee::Indirect => {}
        }
        self.operands.iter_mut().for_each(|operand| operand.for_each_item_mut(visit));
        self.arrays.iter_mut().for_each(|id| visit(ItemMut::Array(id)));
    }
}

impl<R: Copy> Mentions for InstKind<R> {
    fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        match *self {
            Self::Call(ref call) => return call.for_each_item(visit),
            Self::Load { array, .. } | Self::Store { array, .. } | Self::LoadBytes { array, .. } => {
                visit(Item::Array(array))
            }
            Self::Len { array, .. } | Self::Grow { array, .. } => visit(Item::Array(array)),
            Self::StoreBytes(ref store) => visit(Item::Array(store.array)),
            Self::Fill(ref fill) => visit(Item::Array(fill.array)),
            Self::Copy(ref copy) => [copy.to, copy.from].into_iter().for_each(|id| visit(Item::Array(id))),
            Self::LoadGlobal { global, .. } | Self::StoreGlobal { global, .. } => visit(Item::Global(global)),
            Self::Mov { .. } | Self::Unary { .. } | Self::Binary { .. } | Self::Select(_) => {}
            Self::GetC { .. } | Self::PutC { .. } | Self::PutF { .. } => {}
        }
        self.for_each_operand(|operand| operand.for_each_item(visit));
    }

    fn for_each_item_mut(&mut self, visit: &mut impl FnMut(ItemMut)) {
        match self {
            Self::Call(call) => return call.for_each_item_mut(visit),
            Self::Load { array, .. } | Self::Store { array, .. } | Self::LoadBytes { array, .. } => {
                visit(ItemMut::Array(array))
            }
            Self::Len { array, .. } | Self::Grow { array, .. } => visit(ItemMut::Array(array)),
            Self::StoreBytes(store) => visit(ItemMut::Array(&mut store.array)),
            Self::Fill(fill) => visit(ItemMut::Array(&mut fill.array)),
            Self::Copy(copy) => {
                visit(ItemMut::Array(&mut copy.to));
                visit(ItemMut::Array(&mut copy.from));
            }
            Self::LoadGlobal { global, .. } | Self::StoreGlobal { global, .. } => {
                visit(ItemMut::Global(global))
            }
            Self::Mov { .. } | Self::Unary { .. } | Self::Binary { .. } | Self::Select(_) => {}
            Self::GetC { .. } | Self::PutC { .. } | Self::PutF { .. } => {}
        }
        self.for_each_operand_mut(|operand| operand.for_each_item_mut(visit));
    }
}

impl Mentions for Function {
    fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        for block in &self.blocks {
            block.insts.iter().for_each(|inst| inst.kind.for_each_item(visit));
            match &block.terminator {
                Terminator::TailCall(call) => call.for_each_item(visit),
                other => other.operands().iter().for_each(|operand| operand.for_each_item(visit)),
            }
        }
    }

    fn for_each_item_mut(&mut self, visit: &mut impl FnMut(ItemMut)) {
        for block in &mut self.blocks {
            block.insts.iter_mut().for_each(|inst| inst.kind.for_each_item_mut(visit));
            match &mut block.terminator {
                Terminator::TailCall(call) => call.for_each_item_mut(visit),
                other => other.operands_mut().iter_mut().for_each(|operand| operand.for_each_item_mut(visit)),
            }
        }
    }
}

impl Mentions for Array {
    fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        if self.element == Element::Func {
            self.initial_values().for_each(|value| value.for_each_item(visit));
        }
    }

    fn for_each_item_mut(&mut self, visit: &mut impl FnMut(ItemMut)) {
        if self.element == Element::Func {
            let mut values: Vec<_> = self.initial_values().collect();
            values.iter_mut().for_each(|value| value.for_each_item_mut(visit));
            self.set_initial_values(values);
        }
    }
}
