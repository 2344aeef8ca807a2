use super::support::{allocate, r, selected};
use crate::machine::check::{check_allocation, check_schedule};
use crate::machine::mir::{Arg, Function, Inst, Op};
use crate::textbook;

/// It has a guard, memory, a call, a loop, and more live values than three registers hold.
const BUSY: &str = "array @a: [i64; 10] = [-1]
    func @f(%i: i64, %j: i64, %k: i64, %n: i64) -> i64 {
      %x = load @a[%i]
      store @a[%j], %k
      %y = mul %x, %j
      %z = sub %y, %k
      putc %z
      %n = sub %n, %y
      branch %n, again, done
    again:
      %i = sub %i, %x
      %j = sub %j, %k
      branch %j, again, done
    done:
      %r = sub %i, %n
      return %r
    }
    func @main() {
      %in = getc
      call @f(%in, %in, %in, %in)
      return
    }";

#[test]
fn a_schedule_that_breaks_a_dependence_is_caught() {
    let (original, _) = selected(BUSY, 3, &["tiling"]);
    let insts = &original.blocks[1].insts;
    let find = |wanted: fn(&Inst<textbook::Op>) -> bool| insts.iter().position(wanted).unwrap();
    let load = find(|inst| inst.args[0].place().is_some());
    let store = find(|inst| matches!(inst.op, Op::Store(_)));
    let call = find(|inst| matches!(inst.op, Op::Call(_)));
    let moved = |from: usize, to: usize| {
        let mut scheduled = original.clone();
        let inst = scheduled.blocks[1].insts.remove(from);
        scheduled.blocks[1].insts.insert(to, inst);
        check_schedule(&original, &scheduled)
    };
    assert_eq!(moved(store + 1, store), Ok(()), "the product does not depend on the store");
    assert!(moved(load, load - 1).is_err(), "a load before its guard");
    assert!(moved(load, store).is_err(), "a load after a store");
    assert!(moved(store + 2, store + 1).is_err(), "a read before its write");
    assert!(moved(store, call).is_err(), "a store after a call");
}

#[test]
fn a_wrong_allocation_is_caught() {
    let (original, settings) = selected(BUSY, 3, &[]);
    let mut allocated = original.clone();
    let colours = allocate(&mut allocated, &settings);
    let check = |function: &Function<textbook::Op>, colours| {
        check_allocation(&original, function, colours, settings.registers)
    };
    assert_eq!(check(&allocated, &colours), Ok(()));

    let one_colour = colours.iter().map(|_| r(0)).collect();
    assert!(check(&allocated, &one_colour).is_err());

    let mut one_slot = allocated.clone();
    let insts = one_slot.blocks.iter_mut().flat_map(|block| &mut block.insts);
    for arg in insts.flat_map(|inst| inst.args.iter_mut().chain(&mut inst.dst)) {
        if let Arg::Slot(slot) = arg {
            *slot = 0;
        }
    }
    assert!(check(&one_slot, &colours).is_err());

    let mut no_reloads = allocated.clone();
    no_reloads.blocks[1].insts.retain(|inst| inst.id != 0 || inst.def().is_none());
    assert!(check(&no_reloads, &colours).is_err());
}

#[test]
fn a_value_left_in_a_register_that_a_call_clobbers_is_caught() {
    let (function, settings) = selected("func @f(%x: i64) -> i64 {\nputc 10\nreturn %x\n}", 3, &[]);
    let colours = function.regs.iter().map(|_| r(0)).collect();
    let verdict = check_allocation(&function, &function, &colours, settings.registers);
    assert!(verdict.unwrap_err().contains("overwritten"));
}
