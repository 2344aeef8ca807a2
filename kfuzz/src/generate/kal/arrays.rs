//! Arrays: making them, passing them, and reading and writing their elements.

use super::expressions::{SHOW_STEPS, literal};
use super::state::{Array, Generator, Shape};

pub const SHAPES: &[(usize, Shape)] = &[
    (8, Generator::element),
    (3, Generator::store),
    (1, |this, _| format!("len({})", this.any_array())),
    (2, Generator::with_array),
];

/// No length is greater, nor is that of a string.
const MAX_LENGTH: i64 = 4;
const INDEX_STEPS: i64 = 15;

const STRINGS: &[&str] = &[r#""a""#, r#""wö""#, r#""%s\n""#, r#""\"\\\t""#, r##""#];'""##, r#""0123""#];

impl Generator {
    fn length(&mut self) -> String {
        match self.random.below(20) {
            0 if self.may_trap => {
                self.random.pick(&["(0 - 1)", "sqrt(0 - 1)", "1e15", "(0 - 0.5)", "0"]).into()
            }
            0..8 => format!("1 + slot({}, {MAX_LENGTH})", self.expression(1)),
            _ => self.random.between(1, MAX_LENGTH).to_string(),
        }
    }

    /// `[1, x]`, or rows of those.
    fn written_out(&mut self, shape: &[i64], is_constant: bool) -> String {
        let Some((&length, inner)) = shape.split_first() else {
            return if is_constant { literal(self.random.between(0, 99) as f64) } else { self.expression(1) };
        };
        format!(
            "[{}]",
            (0..length).map(|_| self.written_out(inner, is_constant)).collect::<Vec<_>>().join(", ")
        )
    }

    fn fresh_array(&mut self, rank: usize) -> String {
        self.spend(10 * MAX_LENGTH.pow(rank as u32));
        if rank == 1 && self.random.chance(35) {
            return self.random.pick(STRINGS).into();
        }
        let shape: Vec<_> = (0..rank).map(|_| self.random.between(1, MAX_LENGTH)).collect();
        let is_constant = shape.iter().product::<i64>() > 4;
        self.written_out(&shape, is_constant)
    }

    /// An array that is not in scope yet, and its declaration. Its name has a number from `first` on.
    pub fn new_array(&mut self, first: usize) -> (Array, String) {
        let array = Array::new(self.random.pick(&[1, 1, 1, 2, 2, 3]), first + self.random.below(2));
        self.spend(2 * INDEX_STEPS);
        let value = match self.random.chance(50) {
            true => format!(" = {}", self.fresh_array(array.rank)),
            false => {
                let lengths: Vec<_> = (0..array.rank).map(|_| self.length()).collect();
                format!("[{}]", lengths.join(self.random.pick(&["][", ", "])))
            }
        };
        let declaration = format!("{}{value}", array.name);
        (array, declaration)
    }

    fn with_array(&mut self, depth: u32) -> String {
        let (array, declaration) = self.new_array(0);
        self.body.arrays.push(array);
        let body = format!("{} : {}", self.store(depth), self.expression(depth + 1));
        self.body.arrays.pop();
        format!("(var {declaration} in {body})")
    }

    /// `array` with `count` indices, which are in range unless the program may trap.
    fn indexed(&mut self, array: &Array, count: usize, depth: u32) -> String {
        let mut indices = Vec::new();
        for level in 0..count {
            self.spend(INDEX_STEPS);
            let length = format!("len({}{})", array.name, "[0]".repeat(level));
            indices.push(match self.random.below(25) {
                0 if self.may_trap && self.random.chance(30) => length,
                0 if self.may_trap => self.expression(depth),
                0..3 => self.random.pick(&["0", "0", "0.9", "(0 - 0.9)"]).into(),
                3..7 => format!("{length} - 1"),
                _ => format!("slot({}, {length})", self.expression(depth)),
            });
        }
        match count {
            0 => array.name.clone(),
            _ => format!("{}[{}]", array.name, indices.join(self.random.pick(&["][", ", "]))),
        }
    }

    /// An array or a row of this rank, which may be a new one.
    pub fn array_of_rank(&mut self, rank: usize) -> String {
        let fitting =
            self.random.pick_any(self.body.arrays.iter().filter(|array| array.rank >= rank)).cloned();
        match (self.random.below(10), fitting) {
            (0, _) => {
                format!(
                    "(if {} then {} else {})",
                    self.atom(),
                    self.array_of_rank(rank),
                    self.array_of_rank(rank)
                )
            }
            (1, _) | (_, None) => self.fresh_array(rank),
            (_, Some(array)) => self.indexed(&array, array.rank - rank, 0),
        }
    }

    pub fn any_array(&mut self) -> String {
        let rank = self.random.pick(&[1, 1, 1, 2, 3]);
        self.array_of_rank(rank)
    }

    /// Each comes after a comma. Two are often the same array.
    pub fn array_arguments(&mut self, ranks: &[usize]) -> String {
        ranks.iter().map(|&rank| format!(", {}", self.array_of_rank(rank))).collect()
    }

    fn element(&mut self, depth: u32) -> String {
        match self.random.pick_any(&self.body.arrays).cloned() {
            Some(array) if self.random.chance(90) => self.indexed(&array, array.rank, depth),
            _ => format!("{}[0]", self.array_of_rank(1)),
        }
    }

    pub fn store(&mut self, depth: u32) -> String {
        let sign = if self.random.chance(50) { "=" } else { self.update_sign() };
        format!("({} {sign} {})", self.element(depth), self.expression(depth))
    }

    /// A loop over the first index of an array, in either direction, as most loops over one are.
    pub fn sweep(&mut self, depth: u32) -> String {
        let Some(array) =
            self.random.pick_any(&self.body.arrays).cloned().filter(|_| self.rounds() >= MAX_LENGTH)
        else {
            return self.store(depth);
        };
        let (counter, name) = (self.new_counter(), &array.name);
        let last = if self.may_trap && self.random.chance(10) {
            format!("len({name})")
        } else {
            format!("len({name}) - 1")
        };
        let range =
            if self.random.chance(70) { format!("0 to {last}") } else { format!("{last} to 0 step 0 - 1") };
        let place = format!("{name}[{counter}]{}", "[0]".repeat(array.rank - 1));
        self.body.counters.push(counter.clone());
        let (value, rest) = self.repeated(MAX_LENGTH, |this| (this.expression(1), this.loop_body(depth)));
        self.body.counters.pop();
        format!("(for {counter} = {range} {{ {place} {} {value}; {rest} }})", self.update_sign())
    }

    /// A value that depends on every element of every array in scope.
    pub fn summary_of_arrays(&mut self) -> String {
        let mut arrays = self.body.arrays.clone();
        arrays.sort_by(|a, b| a.name.cmp(&b.name));
        arrays.dedup_by(|a, b| a.name == b.name);
        let mut text = String::from("{ var sum;");
        for Array { name: mut place, rank } in arrays {
            self.spend(SHOW_STEPS * 3_i64.pow(rank as u32));
            for level in 0..rank {
                text += &format!(" for k{level} = 0 to len({place}) - 1 do");
                place += &format!("[k{level}]");
            }
            text += &format!(" sum = fmod(sum * 31 + digest({place}), 1000000007);");
        }
        text + " sum }"
    }
}
