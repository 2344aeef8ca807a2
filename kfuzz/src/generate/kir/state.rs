//! What the generator of KIR keeps while it works.

use kir::ir::*;
use kir::ops::BinaryOp;

use crate::random::Random;

pub struct Generator {
    pub random: Random,
    pub module: Module,
    pub body: Body,
    pub storage: Storage,
    pub callable: Vec<Routine>,
    /// Functions that give the sum of their two arguments.
    pub adders: Vec<Routine>,
    pub relay: Option<Relay>,
    pub families: Vec<Family>,
    pub is_kir_2: bool,
    /// Few programs do, since a backend need not take host calls.
    pub calls_host: bool,
    pub statement_menu: Vec<Statement>,
    pub value_menu: Vec<Shape>,
    pub op_menu: Vec<BinaryOp>,
    /// The percentage of values that are floats.
    pub floats: u32,
    /// The percentage of values that have 32 bits.
    pub narrow: u32,
    /// The percentage of guards against traps that are left out or off by one.
    pub slips: u32,
}

#[derive(Clone, Copy)]
pub enum Statement {
    Pure(fn(&mut Generator)),
    Effect(fn(&mut Generator)),
}

/// Computes a value from operands that nest so deep. It may have another type than the one wished for.
pub type Shape = fn(&mut Generator, Type, u32) -> Operand;

#[derive(Clone, Default)]
pub struct Storage {
    /// The small arrays and the globals that any statement may use. They hold numbers.
    pub arrays: Vec<ArrayId>,
    pub globals: Vec<GlobalId>,
    /// A large array whose length is a power of two, used as the memory of a word machine.
    pub words: Option<ArrayId>,
    /// An array of `u8`, used as a linear memory.
    pub bytes: Option<ArrayId>,
    pub vectors: Vec<ArrayId>,
}

/// What a caller must know of a function.
#[derive(Clone)]
pub struct Routine {
    pub id: FuncId,
    pub params: Vec<Parameter>,
    pub results: Vec<Type>,
    /// If it recurses, the most that its first argument may be. The second is then its checksum.
    pub depth: Option<i64>,
    /// Whether it leaves memory, input and output alone.
    pub is_pure: bool,
    pub steps: i64,
}

impl Routine {
    /// One that takes and gives nothing.
    pub fn entry() -> Self {
        Self {
            id: FuncId::new(0),
            params: Vec::new(),
            results: Vec::new(),
            depth: None,
            is_pure: false,
            steps: 0,
        }
    }

    pub fn is_called_like(&self, other: &Self) -> bool {
        (&self.params, &self.results, self.depth) == (&other.params, &other.results, other.depth)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Parameter {
    pub ty: Type,
    pub role: Role,
}

impl Parameter {
    pub const fn variable(ty: Type) -> Self {
        Self { ty, role: Role::Variable }
    }
}

/// What a function and its callers do with a parameter, which an optimiser may find out.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Variable,
    Unused,
    /// It is never assigned, and nearly always gets this.
    Fixed(Const),
    /// It is never assigned, and gets only values within this mask.
    Masked(i64),
    /// It gets a member of the family with this index.
    Callback(usize),
}

/// Functions that are called alike, with the places that hold references to them. Those never get another
/// function, and every member is older than its callers, so calls through references end too.
#[derive(Clone)]
pub struct Family {
    /// It has the steps of the slowest member, and is pure if they all are.
    pub routine: Routine,
    pub members: Vec<FuncId>,
    pub global: GlobalId,
    /// Its first half holds members. The rest also holds `null`, and `stranger`, which has another signature.
    pub table: ArrayId,
    pub stranger: FuncId,
}

/// A function that gives back some of its arguments, one of each type at least.
#[derive(Clone)]
pub struct Relay {
    pub routine: Routine,
    /// For each result, the position of the argument that it is.
    pub origins: Vec<usize>,
}

/// The function being made.
pub struct Body {
    pub function: Function,
    pub block: BlockId,
    pub is_pure: bool,
    /// Whether it makes no calls, since backends treat such functions apart.
    pub is_leaf: bool,
    /// What statements may assign.
    pub variables: Vec<Reg>,
    /// The parameters that they may only read.
    pub settings: Vec<Reg>,
    /// What else they may only read: counters and earlier results.
    pub results: Vec<Reg>,
    /// The parameters that are references, each with the index of its family.
    pub callbacks: Vec<(Reg, usize)>,
    /// The checksum of every value observed.
    pub sum: Reg,
    /// Addresses in the array of words.
    pub pointers: Vec<Reg>,
    /// Instructions that are safe to run again anywhere.
    pub repeatable: Vec<InstKind>,
    /// Where a statement may jump to leave a loop, or one round of it.
    pub ways_out: Vec<BlockId>,
    /// How often the current block can run in one call, and the steps of one call so far.
    pub repeats: i64,
    pub steps: i64,
    /// Statements are added while there is room, which each instruction takes from.
    pub room: i64,
}

impl Body {
    pub fn new(name: &str, routine: &Routine) -> Self {
        let mut function = Function::new(name, routine.results.iter().copied());
        let (mut variables, mut settings, mut callbacks) = (Vec::new(), Vec::new(), Vec::new());
        for param in &routine.params {
            let reg = function.add_param(param.ty, "p");
            match param.role {
                Role::Variable => variables.push(reg),
                Role::Fixed(_) | Role::Masked(_) => settings.push(reg),
                Role::Callback(family) => callbacks.push((reg, family)),
                Role::Unused => {}
            }
        }
        let (results, sum) = match routine.depth {
            Some(_) => (vec![variables.remove(0)], variables.remove(0)),
            None => (Vec::new(), function.add_reg(Type::I64, "sum")),
        };
        Self {
            block: function.add_block("start"),
            function,
            is_pure: routine.is_pure,
            is_leaf: false,
            variables,
            settings,
            results,
            callbacks,
            sum,
            pointers: Vec::new(),
            repeatable: Vec::new(),
            ways_out: Vec::new(),
            repeats: 1,
            steps: 0,
            room: 0,
        }
    }
}
