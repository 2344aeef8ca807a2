//! Arithmetic on neighbouring elements of arrays, which a compiler can do with vector instructions.

use kir::ir::*;
use kir::ops::BinaryOp::{self, *};

use super::state::Generator;

const VECTOR_LEN: i64 = 16;

/// What every lane computes.
enum Formula {
    /// An element of the lane's group: the one whose number is the lane's, and-ed and then xor-ed with these.
    Element(ArrayId, i64, i64),
    Scalar(Operand),
    /// The op of the even lanes, and that of the odd ones.
    Binary([BinaryOp; 2], Box<[Formula; 2]>),
}

impl Generator {
    /// Three arrays of numbers whose products are inexact, so that it shows how each was rounded.
    pub fn add_vectors(&mut self, element: Type) {
        for name in ["u", "v", "w"] {
            let number = |_| match element.is_int() {
                true => self.random.constant(element),
                false => Const::float_of(element, self.random.between(-9999, 9999) as f64 / 7001.0),
            };
            let array = Array::new(name, element, VECTOR_LEN as u64, (0..VECTOR_LEN).map(number));
            self.storage.vectors.push(self.module.arrays.push(array));
        }
    }

    fn formula(&mut self, ty: Type, depth: u32) -> Formula {
        if depth == 0 {
            let (keep, flip) = self.random.pick(&[(3, 0), (3, 0), (3, 1), (2, 0), (2, 1)]);
            return match self.random.chance(90) {
                true => Formula::Element(self.random.pick(&self.storage.vectors), keep, flip),
                false => Formula::Scalar(self.operand(ty)),
            };
        }
        let [add, sub, mul, other] = if ty.is_int() {
            [Add, Sub, Mul, self.random.pick(&[And, Xor, Shl, Sar])]
        } else {
            [FAdd, FSub, FMul, self.random.pick(&[FDiv, FMin, FMax])]
        };
        let ops = match depth {
            _ if self.random.chance(15) => [other; 2],
            1 => [self.random.pick(&[mul, mul, mul, add]); 2],
            _ => [(); 2].map(|()| self.random.pick(&[add, sub])),
        };
        let depths = [depth - 1, self.random.between(0, i64::from(depth) - 1) as u32];
        Formula::Binary(ops, Box::new(depths.map(|depth| self.formula(ty, depth))))
    }

    fn lane(&mut self, formula: &Formula, first: Operand, lane: i64) -> Operand {
        match formula {
            &Formula::Element(array, keep, flip) => {
                let index = self.binary(Add, first, Operand::int(lane & keep ^ flip));
                self.load_from(array, index)
            }
            Formula::Scalar(operand) => *operand,
            Formula::Binary(ops, parts) => {
                let [a, b] = parts.each_ref().map(|part| self.lane(part, first, lane));
                self.binary(ops[lane as usize % 2], a, b)
            }
        }
    }

    /// One formula on each element of a group, or of every group in a loop. The results are stored or summed.
    pub fn vector_arithmetic(&mut self) {
        let Some(&out) = self.random.pick_any(&self.storage.vectors) else { return self.array_loop() };
        let ty = self.module.arrays[out].element.ty().expect("vectors are not narrow");
        let (depth, lanes) = (self.random.pick(&[1, 2, 2, 2, 3]), self.random.pick(&[2, 2, 4]));
        let formula = self.formula(ty, depth);
        let total = self.random.chance(20).then(|| self.named("total", ty.zero().into()));
        let group = |this: &mut Self, first: Operand| {
            let results: Vec<_> = (0..lanes).map(|lane| this.lane(&formula, first, lane)).collect();
            for (lane, value) in (0..).zip(results) {
                if let Some(total) = total {
                    this.update(total, if ty.is_int() { Add } else { FAdd }, value);
                } else {
                    let index = this.binary(Add, first, Operand::int(lane));
                    this.emit(InstKind::Store { array: out, index, value, is_proven: false });
                }
            }
        };
        let groups = VECTOR_LEN / lanes;
        if groups <= self.max_rounds() && self.random.chance(60) {
            let end = if self.random.chance(50) { Operand::int(groups) } else { self.masked(groups - 1) };
            self.count(Operand::int(0), end, groups, |this, round| {
                let first = this.binary(Mul, round, Operand::int(lanes));
                group(this, first);
            });
        } else {
            let first = Operand::int(lanes * self.random.between(0, groups - 1));
            group(self, first);
        }
        // Later rounds would swamp the low bits, so they are looked at now.
        let index = self.masked(VECTOR_LEN - 1);
        let result = total.map_or_else(|| self.load_from(out, index), Operand::Reg);
        self.observe(result);
    }
}
