use super::support::{allocate, selected};
use crate::machine::check::check_schedule;
use crate::machine::mir::Function;
use crate::machine::schedule::{Observer, Region, Scheduler, Timeline};
use crate::textbook::{Op, Processor};

impl Observer<Processor> for Vec<[Timeline; 2]> {
    fn region(&mut self, _: &Function<Op>, region: &Region<Op>) {
        self.push([region.before, region.after()].map(Timeline::clone));
    }
}

/// The timelines of the last region, and how many slots the allocator then needs.
fn outcome(items: &str, regs: u8) -> ([Timeline; 2], usize) {
    let (mut function, settings) = selected(items, regs, &["tiling"]);
    let (original, mut timelines) = (function.clone(), Vec::<[Timeline; 2]>::new());
    Scheduler::default().schedule::<Processor>(&mut function, settings.registers, Some(&mut timelines));
    assert_eq!(check_schedule(&original, &function), Ok(()));
    allocate(&mut function, &settings);
    (timelines.pop().unwrap(), function.slots.len())
}

#[test]
fn the_textbook_product_takes_20_cycles_as_written_and_13_scheduled_in_three_registers() {
    let items = "global @w: i64\nglobal @x: i64\nglobal @y: i64\nglobal @z: i64
        func @f() {
          %w = load @w
          %1 = add %w, %w
          %x = load @x
          %2 = mul %1, %x
          %y = load @y
          %3 = mul %2, %y
          %z = load @z
          %4 = mul %3, %z
          store @w, %4
          return
        }";
    let ([before, after], slots) = outcome(items, 3);
    assert_eq!((before.cycles, after.cycles), (20, 13));
    assert_eq!((after.pressure, slots), ([3, 0], 0));
}

#[test]
fn loads_move_up_only_as_far_as_there_are_registers() {
    let steps: String = (0..12).map(|n| format!("%x{n} = load @x\n%p = mul %p, %x{n}\n")).collect();
    let items = format!("global @x: i64\nfunc @f(%p: i64) -> i64 {{\n{steps}return %p\n}}");
    let ([before, tight], slots) = outcome(&items, 3);
    assert!(tight.cycles < before.cycles);
    assert_eq!((tight.pressure[0], slots), (3, 0));
    let ([_, roomy], _) = outcome(&items, 12);
    assert!(roomy.pressure[0] > 3);
}
