//! Calls.

use smallvec::SmallVec;

use super::host::HostCall;
use super::ids::{ArrayId, ExternId, FuncId, Reg};
use super::value::Operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Func(FuncId),
    Extern(ExternId),
    Host(HostCall),
    /// The function that the call's last operand refers to.
    Indirect,
}

impl Callee {
    pub fn as_func(self) -> Option<FuncId> {
        match self {
            Callee::Func(id) => Some(id),
            Callee::Extern(_) | Callee::Host(_) | Callee::Indirect => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call<R = Reg> {
    pub callee: Callee,
    /// A register for each result, or none to drop them all. An indirect call drops nothing, since
    /// their types are part of the signature that it asks for. A tail call has none.
    pub dsts: SmallVec<[R; 2]>,
    /// The arguments, and then the reference if the call is indirect.
    pub operands: SmallVec<[Operand<R>; 4]>,
    /// The array of each `ptr` parameter, in order.
    pub arrays: SmallVec<[ArrayId; 2]>,
}

impl<R: Copy> Call<R> {
    /// A call with no `ptr` parameter.
    pub fn new(
        callee: Callee,
        dsts: impl IntoIterator<Item = R>,
        operands: impl IntoIterator<Item = Operand<R>>,
    ) -> Box<Self> {
        let (dsts, operands) = (dsts.into_iter().collect(), operands.into_iter().collect());
        Box::new(Self { callee, dsts, operands, arrays: SmallVec::new() })
    }

    /// What the callee's parameters get.
    pub fn args(&self) -> &[Operand<R>] {
        &self.operands[..self.operands.len() - usize::from(self.callee == Callee::Indirect)]
    }

    /// What an indirect call calls.
    pub fn reference(&self) -> Option<Operand<R>> {
        self.operands.last().copied().filter(|_| self.callee == Callee::Indirect)
    }

    /// The same call over other registers. All are read before any is written.
    pub fn map<S: Copy>(
        &self,
        mut read: impl FnMut(R) -> Operand<S>,
        write: impl FnMut(R) -> S,
    ) -> Box<Call<S>> {
        let operands = self.operands.iter().map(|operand| operand.map(&mut read)).collect();
        let dsts = self.dsts.iter().copied().map(write).collect();
        Box::new(Call { callee: self.callee, dsts, operands, arrays: self.arrays.clone() })
    }
}
