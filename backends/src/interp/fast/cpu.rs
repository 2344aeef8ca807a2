//! The state that handlers pass on, and every access to it that is not checked as the program runs.
//!
//! A [`Cpu`] points at an op of code that `check` has passed, and the comments below cite its rules by
//! number. What an action computes is safe code elsewhere. It gets an [`At`], which lends just what those
//! rules cover for that action: asking for more fails to compile.

use std::ptr;

use kir::eval::Trap;
use kir::ir::{Const, Type};

use super::action::{Control, Input, Step, Work};
use super::code::Cell;
use super::elements::Elements;
use super::processor::{NativeStack, round_to_whole};
use super::rare::Outside;

/// Its arguments are the fields of a [`Cpu`], so that they stay in machine registers.
pub type Handler = unsafe fn(*const Op, *mut u64, *mut u64, &mut Context, u64, f64, f64) -> Pause;

/// A [`super::code::Draft`] that is ready to run.
#[repr(C, align(32))]
pub struct Op {
    pub handler: Handler,
    /// An array or a table is here by its address, and so is a target that has room.
    pub wide: u64,
    pub dst: Cell,
    pub a: Cell,
    pub b: Cell,
    /// Any other target is here as the signed distance to it, in bytes. With a table, it is the length.
    pub number: u32,
}

impl Op {
    #[inline(always)]
    fn args(&self) -> [Cell; 4] {
        // Two loads are quicker than one and a shift.
        let halves: &[Cell; 2] = bytemuck::cast_ref(&self.wide);
        let low = usize::from(cfg!(target_endian = "big"));
        [self.a, self.b, halves[low], halves[1 - low]]
    }
}

/// Why the handlers have returned. The op at which they did is yet to be done.
#[derive(Clone, Copy, Debug)]
pub enum Pause {
    NativeStackUnwound,
    StackFull,
    Stop,
    Fault(Trap),
    /// [`Outside`] knows how.
    Ended,
}

impl From<Trap> for Pause {
    #[inline(always)]
    fn from(trap: Trap) -> Self {
        Pause::Fault(trap)
    }
}

/// Where to go after a step.
pub enum Flow {
    Next,
    /// To the op's target. A branch that moved there itself would become a conditional move, which all
    /// that follows would wait for.
    JumpByDistance,
    JumpByAddress,
    /// To the op that the processor now points at.
    Jumped,
    Pause(Pause),
}

/// Each result also stays in one of these, from where a later op can read it without waiting for memory.
#[derive(Clone, Copy, Default)]
pub struct Accumulators {
    pub word: u64,
    pub float: f64,
    /// What `float` was before.
    pub older: f64,
}

/// The state that handlers need too seldom to pass it in registers.
pub struct Context<'c, 'io> {
    pub outside: Outside<'c, 'io>,
    pub cell_count: usize,
    pub arrays: *mut [Elements],
    /// A call with the top of the stack above this would leave its callee too little room.
    pub stack_limit: *mut u64,
    pub native_stack: NativeStack,
    /// The op, the top of the stack and the accumulators at a pause.
    pub paused: (*const Op, *mut u64, Accumulators),
}

/// The state within a handler.
pub struct Cpu<'h, 'c, 'io> {
    op: *const Op,
    cells: *mut u64,
    top: *mut u64,
    context: &'h mut Context<'c, 'io>,
    held: Accumulators,
}

impl<'h, 'c, 'io> Cpu<'h, 'c, 'io> {
    /// # Safety
    ///
    /// The arguments are the state of a run of checked code, at the start of `op`. Nothing else uses its
    /// cells, arrays and stack while this lives. The stack has room for all that a function saves.
    #[inline(always)]
    pub unsafe fn new(
        op: *const Op,
        cells: *mut u64,
        top: *mut u64,
        context: &'h mut Context<'c, 'io>,
        held: Accumulators,
    ) -> Self {
        Self { op, cells, top, context, held }
    }

    /// Goes on with the handler of the op.
    #[inline(always)]
    pub fn dispatch(self) -> Pause {
        let Accumulators { word, float, older } = self.held;
        // SAFETY: a handler asks what `new` does, and for an op that it is for, which is rule 4.
        unsafe { (self.op().handler)(self.op, self.cells, self.top, self.context, word, float, older) }
    }

    /// # Safety
    ///
    /// The op has just been done, and gave [`Flow::Next`].
    #[inline(always)]
    pub unsafe fn advance(&mut self) {
        self.op = self.op.wrapping_add(1);
    }

    /// # Safety
    ///
    /// The op has just been done, and gave `flow`, which is not [`Flow::Next`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn leave(mut self, flow: Flow) -> Pause {
        match flow {
            Flow::JumpByDistance => self.op = self.op.wrapping_byte_offset(self.op().number as i32 as isize),
            Flow::JumpByAddress => self.op = ptr::with_exposed_provenance(self.op().wide as usize),
            Flow::Next | Flow::Jumped | Flow::Pause(_) => {}
        }
        let why = match flow {
            Flow::Pause(why) => why,
            _ if self.context.native_stack.is_too_deep() => Pause::NativeStackUnwound,
            _ => return self.dispatch(),
        };
        pause(self.op, why, self.top, self.context, self.held.word, self.held.float, self.held.older)
    }

    /// Does the op, whose work is `control`.
    ///
    /// # Safety
    ///
    /// The op's action is that of `STEP`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn control<const STEP: usize>(&mut self) -> Flow {
        let control = const {
            let Work::Control(control) = At::<STEP>::WORK else { panic!("other work is safe code") };
            control
        };
        let (op, is_held) = (self.op(), const { matches!(At::<STEP>::INPUT, Input::A) });
        let args @ [a, b, c, d] = op.args();
        // SAFETY: rule 1 covers these cells and the table, and rule 2 where it leads. By rule 3, each pop has
        // had its push, a return pops the address of a call, and the last call left room for each save.
        unsafe {
            match control {
                Control::Save(count) => args[..count.into()].iter().for_each(|&cell| self.save(cell)),
                Control::Restore(count) => {
                    args[..count.into()].iter().rev().for_each(|&cell| self.restore(cell))
                }
                Control::SaveAll => (0..op.number).for_each(|index| self.save(a + index)),
                Control::RestoreAll => (0..op.number).rev().for_each(|index| self.restore(a + index)),
                Control::Call(count) => {
                    if !self.push_call() {
                        return Flow::Pause(Pause::StackFull);
                    }
                    // All are read before any is written, since they may be the parameters themselves.
                    let values = [*self.cell(a), *self.cell(b), *self.cell(c)];
                    let params = self.cells.add(d as usize);
                    (0..count.into()).for_each(|index| params.add(index).write(values[index]));
                    return At::<STEP>::JUMP;
                }
                Control::Return(ty) => {
                    let result = if is_held { self.last(ty) } else { Const::from_bits(ty, *self.cell(a)) };
                    self.top = self.top.sub(1);
                    let call = ptr::with_exposed_provenance::<Op>(*self.top as usize);
                    *self.cell((*call).dst) = result.bits();
                    self.hold(result);
                    self.op = call.add(1);
                    return Flow::Jumped;
                }
                Control::Jump => return At::<STEP>::JUMP,
                Control::Switch | Control::JumpIndirect | Control::CallIndirect => {
                    let value = if is_held { self.held.word } else { *self.cell(a) };
                    let entry = value.wrapping_sub(*self.cell(b));
                    if entry < op.number.into() {
                        if matches!(control, Control::CallIndirect) && !self.push_call() {
                            return Flow::Pause(Pause::StackFull);
                        }
                        self.op =
                            *ptr::with_exposed_provenance::<*const Op>(op.wide as usize).add(entry as usize);
                        return Flow::Jumped;
                    } else if !matches!(control, Control::Switch) {
                        return Flow::Pause(
                            if value == 0 { Trap::NullFunction } else { Trap::WrongSignature }.into(),
                        );
                    }
                }
                Control::Stop => return Flow::Pause(Pause::Stop),
            }
        }
        Flow::Next
    }

    #[inline(always)]
    fn op(&self) -> &'h Op {
        // SAFETY: rule 2.
        unsafe { &*self.op }
    }

    /// Reading or writing it is sound if the cell exists.
    #[inline(always)]
    fn cell(&self, cell: Cell) -> *mut u64 {
        debug_assert!((cell as usize) < self.context.cell_count);
        self.cells.wrapping_add(cell as usize)
    }

    #[inline(always)]
    fn last(&self, ty: Type) -> Const {
        if matches!(ty, Type::F64) {
            Const::f64(self.held.float)
        } else {
            Const::from_bits(ty, self.held.word)
        }
    }

    #[inline(always)]
    fn hold(&mut self, value: Const) {
        if matches!(value.ty(), Type::F64) {
            (self.held.older, self.held.float) = (self.held.float, value.float());
        } else {
            self.held.word = value.bits();
        }
    }

    /// # Safety
    ///
    /// The cell exists, and the stack has room.
    #[inline(always)]
    unsafe fn save(&mut self, cell: Cell) {
        // SAFETY: the caller says so.
        unsafe { self.top.write(*self.cell(cell)) };
        self.top = self.top.wrapping_add(1);
    }

    /// # Safety
    ///
    /// The cell exists, and the function has a word on the stack.
    #[inline(always)]
    unsafe fn restore(&mut self, cell: Cell) {
        self.top = self.top.wrapping_sub(1);
        // SAFETY: the caller says so.
        unsafe { *self.cell(cell) = *self.top };
    }

    /// Pushes the address of the op, if there is room for that and for all that a function saves.
    #[inline(always)]
    fn push_call(&mut self) -> bool {
        let has_room = self.top <= self.context.stack_limit;
        if has_room {
            // SAFETY: the limit is within the stack.
            unsafe { self.top.write(self.op.expose_provenance() as u64) };
            self.top = self.top.wrapping_add(1);
        }
        has_room
    }
}

/// Takes its arguments where a handler has them, so that getting here costs a handler few bytes.
#[cold]
#[inline(never)]
fn pause(
    op: *const Op,
    why: Pause,
    top: *mut u64,
    context: &mut Context,
    word: u64,
    float: f64,
    older: f64,
) -> Pause {
    context.paused = (op, top, Accumulators { word, float, older });
    // If the result were known, the callers would use it instead, and the call would be no jump.
    std::hint::black_box(why)
}

/// The processor at an op whose action is that of the step with this index.
pub struct At<'a, 'h, 'c, 'io, const STEP: usize>(&'a mut Cpu<'h, 'c, 'io>);

impl<'a, 'h, 'c, 'io, const STEP: usize> At<'a, 'h, 'c, 'io, STEP> {
    pub const WORK: Work = Step::at(STEP).action().work();
    const INPUT: Input = Step::at(STEP).input();
    /// The way to the op's target. An op that has none goes on.
    pub const JUMP: Flow = match (Self::WORK.has_target(), Self::WORK.has_room_for_address()) {
        (true, true) => Flow::JumpByAddress,
        (true, false) => Flow::JumpByDistance,
        (false, _) => Flow::Next,
    };

    /// # Safety
    ///
    /// The op's action is that of `STEP`.
    #[inline(always)]
    pub unsafe fn new(cpu: &'a mut Cpu<'h, 'c, 'io>) -> Self {
        Self(cpu)
    }

    #[inline(always)]
    pub fn a(&self) -> Const {
        let ty = const { Self::WORK.takes()[0] };
        if const { matches!(Self::INPUT, Input::Two) } {
            Const::f64(self.0.held.older)
        } else if const { matches!(Self::INPUT, Input::A | Input::Both) } {
            self.0.last(ty)
        } else {
            // SAFETY: rule 1, by which `a`, `b` and `dst` are cells in every op.
            Const::from_bits(ty, unsafe { *self.0.cell(self.0.op().a) })
        }
    }

    #[inline(always)]
    pub fn b(&self) -> Const {
        let ty = const { Self::WORK.takes()[1] };
        if const { matches!(Self::INPUT, Input::Two | Input::B | Input::Both) } {
            self.0.last(ty)
        } else {
            // SAFETY: as in `a`.
            Const::from_bits(ty, unsafe { *self.0.cell(self.0.op().b) })
        }
    }

    /// `c` and `d`.
    #[inline(always)]
    pub fn addends(&self, ty: Type) -> (Const, Const) {
        const { assert!(Self::WORK.has_four_cells()) };
        let [_, _, c, d] = self.0.op().args();
        // SAFETY: rule 1.
        unsafe { (Const::from_bits(ty, *self.0.cell(c)), Const::from_bits(ty, *self.0.cell(d))) }
    }

    /// `b` and `c`. If the loads were not volatile, the compiler would choose first and then load, which
    /// takes longer.
    #[inline(always)]
    pub fn choices(&self) -> (u64, u64) {
        const { assert!(Self::WORK.has_four_cells()) };
        let [_, b, c, _] = self.0.op().args();
        // SAFETY: rule 1.
        unsafe { (self.0.cell(b).read_volatile(), self.0.cell(c).read_volatile()) }
    }

    #[inline(always)]
    pub fn wide(&self) -> u64 {
        self.0.op().wide
    }

    #[inline(always)]
    pub fn number(&self) -> u32 {
        self.0.op().number
    }

    /// Puts a result in `dst` and its accumulator.
    #[inline(always)]
    pub fn give(&mut self, value: Const) {
        // SAFETY: as in `a`.
        unsafe { *self.0.cell(self.0.op().dst) = value.bits() };
        self.0.hold(value);
    }

    /// The op's array.
    #[inline(always)]
    pub fn array(&mut self) -> &mut Elements {
        const { assert!(Self::WORK.has_array()) };
        // SAFETY: rule 1, and no other reference to an array outlives the borrow of `self` that made it.
        unsafe { &mut *ptr::with_exposed_provenance_mut::<Elements>(self.wide() as usize) }
    }

    /// `a`, rounded as the action says.
    #[inline(always)]
    pub fn whole(&self) -> Const {
        let op = const {
            let Work::Whole(op) = Self::WORK else { panic!("the action does not round") };
            op
        };
        // SAFETY: rule 5.
        Const::f64(unsafe { round_to_whole(op, self.a().float()) })
    }

    /// What is outside the handlers, with all cells and all arrays. The accumulators are lost, which saves
    /// keeping them across a call.
    #[inline(always)]
    pub fn call_out(&mut self) -> (&mut Outside<'c, 'io>, &mut [u64], &mut [Elements]) {
        self.0.held = Accumulators::default();
        let context = &mut *self.0.context;
        // SAFETY: both are the processor's alone, which is borrowed for as long as they live.
        let (cells, arrays) = unsafe {
            (std::slice::from_raw_parts_mut(self.0.cells, context.cell_count), &mut *context.arrays)
        };
        (&mut context.outside, cells, arrays)
    }
}
