//! All that the handlers call out for: rare ops, whole ranges of arrays, input and output, and C.

use kir::eval::{self, Trap};
use kir::ir::{ArrayId, Const, ExternId, Module, Param};
use kir_runtime::foreign::{self, Externs};
use kir_runtime::{Ending, Io};
use smallvec::SmallVec;

use super::code::{Cell, Code, Rare};
use super::elements::Elements;

pub struct Outside<'o, 'io> {
    pub module: &'o Module,
    pub code: &'o Code<'o>,
    pub externs: &'o Externs,
    pub io: &'o mut Io<'io>,
    /// Where the ending is kept, since a handler that lent out a local variable could not end in a jump.
    pub ending: &'o mut Option<Ending>,
}

impl Outside<'_, '_> {
    #[inline(always)]
    pub fn maths(&self, number: u32) -> fn(f64, f64) -> f64 {
        self.code.maths[number as usize]
    }

    /// Does the rare thing with this number, and says whether the program goes on.
    #[inline(never)]
    pub fn goes_on_after(&mut self, number: u32, cells: &mut [u64], arrays: &mut [Elements]) -> bool {
        let result = self.run(&self.code.rare[number as usize], cells, arrays);
        result.map_err(|ending| *self.ending = Some(ending)).is_ok()
    }

    #[inline]
    fn run(&mut self, rare: &Rare, cells: &mut [u64], arrays: &mut [Elements]) -> Result<(), Ending> {
        let bits = |cell: Cell| cells[cell as usize];
        let value = |ty, cell| Const::from_bits(ty, bits(cell));
        let (dst, result) = match *rare {
            Rare::Unary { op, ty, dst, arg } => (dst, eval::unary(op, value(ty, arg)).bits()),
            Rare::Binary { op, ty, dst, lhs, rhs } => {
                (dst, eval::binary(op, value(ty, lhs), value(ty, rhs))?.bits())
            }
            Rare::Grow { dst, array, count, length } => {
                let array = &mut arrays[array.index()];
                let (old_len, has_grown) = (array.len(), array.grow(bits(count)).is_some());
                cells[length as usize] = array.len();
                (dst, if has_grown { old_len } else { u64::MAX })
            }
            Rare::Copy { to, to_index, from, from_index, count } => {
                return Ok(copy(arrays, (to, bits(to_index)), (from, bits(from_index)), bits(count))?);
            }
            Rare::Fill { array, index, value, count } => {
                return Ok(arrays[array.index()].fill(bits(index), bits(value), bits(count))?);
            }
            Rare::Foreign { callee, dst, ref args, arrays: named } => {
                (dst, self.call_c(callee, args.iter().map(|&arg| bits(arg)), named, arrays)?)
            }
            Rare::Host { call, dst, ref args, arrays: named } => {
                let args: SmallVec<[i64; 8]> = args.iter().map(|&arg| bits(arg) as i64).collect();
                (
                    dst,
                    self.io
                        .host_call(call, &args, arrays, |arrays, nth| arrays[named[nth].index()].bytes())?
                        as u64,
                )
            }
            Rare::GetC { dst } => (dst, self.io.get_byte()? as u64),
            Rare::PutC { value } => return self.io.put_byte(bits(value) as i64),
            Rare::PutF { value } => return self.io.put_float(f64::from_bits(bits(value))),
            Rare::Exit { status } => return Err(Ending::Exit(bits(status) as u8)),
            Rare::Trap { trap, ref values } => {
                return Err(Ending::Trap(trap.report(values.iter().map(|&cell| f64::from_bits(bits(cell))))));
            }
        };
        cells[dst as usize] = result;
        Ok(())
    }

    /// `named` has the array of each `ptr` parameter.
    #[allow(unsafe_code)]
    fn call_c(
        &mut self,
        callee: ExternId,
        args: impl Iterator<Item = u64>,
        named: &[ArrayId],
        arrays: &mut [Elements],
    ) -> Result<u64, Ending> {
        let (declared, mut named) = (&self.module.externs[callee], named.iter());
        let mut values = SmallVec::<[Const; 8]>::new();
        for (&param, bits) in declared.params.iter().zip(args) {
            values.push(match param {
                Param::Value(ty) => Const::from_bits(ty, bits),
                Param::Ptr => foreign::pointer(
                    arrays[named.next().expect("each `ptr` has an array").index()].bytes(),
                    bits,
                )?,
            });
        }
        self.io.hand_over()?;
        let function = self.externs[callee].expect("every reachable extern is resolved");
        // SAFETY: the arguments are as declared, and whoever runs a program with a foreign extern vouches for it.
        Ok(unsafe { function.call(&values, declared.result) }.map_or(0, Const::bits))
    }
}

fn copy(arrays: &mut [Elements], to: (ArrayId, u64), from: (ArrayId, u64), count: u64) -> Result<(), Trap> {
    let (target, source) = (to.0.index(), from.0.index());
    let (to, from) = (arrays[target].range(to.1, count)?, arrays[source].range(from.1, count)?);
    match arrays.get_disjoint_mut([target, source]) {
        Ok([target, source]) => target.bytes()[to].copy_from_slice(&source.bytes()[from]),
        Err(_) => arrays[target].bytes().copy_within(from, to.start),
    }
    Ok(())
}
