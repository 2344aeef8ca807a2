//! The audit must notice each kind of claim when it is false.

use kir::ir::{ArrayId, BlockId, FuncId, GlobalId, Reg};
use kir::opt::Effects;
use kir::opt::claims::{Claims, InstClaim};

use super::*;

const PROGRAM: &str = "kir 1
entry @main
array @a: [i64; 4]
global @g: i64
func @main() {
  %c = getc
  %i = and %c, 1
  %j = add %i, 1
  store @a[%i], 300
  store @a[%j], 1
  store @a[1], 2
  store @g, 300
  call @show(%j)
  call @divide(%c)
  return
}
func @show(%x: i64) {
  putc %x
  return
}
func @divide(%x: i64) {
  %y = sub %x, 65
  %z = div 1, %y
  return
}
";
const MAIN: FuncId = FuncId::from_raw_unchecked(0);

/// What the audit says of the program in SSA form, once `falsify` has had its way with the claims.
fn verdict(falsify: impl Fn(&mut Claims)) -> Option<String> {
    let mut claims = None;
    let program = kir::parse(PROGRAM).unwrap();
    Pipeline::at_level(0).run_to_ssa(program, Some(&mut |step| claims = Some(step.claims())));
    let mut claims = claims.unwrap();
    falsify(&mut claims);
    let expected = (vec![2], Trap::DivisionByZero.into());
    check_claims(claims, b"A", &expected, 1000).err().map(|error| error.to_string())
}

fn inst(claims: &mut Claims, index: usize) -> &mut InstClaim {
    &mut claims.functions[MAIN].insts[BlockId::ENTRY][index]
}

#[track_caller]
fn assert_notices(falsify: impl Fn(&mut Claims), words: &str) {
    let said = verdict(falsify).expect("the audit fails");
    assert!(said.contains(words), "{said}");
}

#[test]
fn true_claims_pass() {
    assert_eq!(verdict(|_| {}), None);
}

#[test]
fn false_widths_and_sums_are_noticed() {
    let [i, j] = [1, 2].map(Reg::new);
    assert_notices(|claims| claims.functions[MAIN].regs[j].bits = 1, "%j is 2");
    assert_notices(|claims| claims.functions[MAIN].regs[j].low_bits = Some((i, 3, 2)), "%j is 2");
    assert_notices(|claims| claims.element_bits[ArrayId::new(0)] = 8, "the value is 300");
    assert_notices(|claims| claims.global_bits[GlobalId::new(0)] = 8, "the value is 300");
}

#[test]
fn false_aliasing_is_noticed_either_way() {
    assert_notices(|claims| inst(claims, 4).element = inst(claims, 3).element, "whether two accesses meet");
    assert_notices(|claims| inst(claims, 5).element = inst(claims, 4).element, "whether two accesses meet");
}

#[test]
fn false_purity_is_noticed_in_callees_too() {
    assert_notices(|claims| inst(claims, 3).effects = Effects::READS, "to write no memory");
    assert_notices(|claims| inst(claims, 7).effects = Effects::NONE, "to do no input or output");
    assert_notices(|claims| inst(claims, 8).effects = Effects::NONE, "without a trap");
}

#[test]
fn a_changed_result_is_noticed() {
    assert_notices(|claims| claims.module.functions[1].blocks[0].insts.clear(), "prints something else");
    assert_notices(|claims| claims.module.functions[2].blocks[0].insts.clear(), "ends in another way");
}

#[test]
fn a_false_range_is_noticed() {
    let [i, j] = [1, 2].map(Reg::new);
    let borrowed =
        |claims: &mut Claims| claims.functions[MAIN].regs[j].range = claims.functions[MAIN].regs[i].range;
    assert_notices(borrowed, "the range of a value");
}

/// `hoist` makes a `len` of the check, and the facts of the callers are not worked out again.
#[test]
fn a_store_that_may_trap_counts_as_reading_the_length() {
    let text = "kir 2\nentry @main\narray @a: [i64; 4..100]
        func @main() {\n%n = getc\ncall @mark(%n)\nreturn\n}
        func @mark(%n: i64) {\n%i = mov 0\njump test\ntest:\n%more = lt %i, %n\nbranch %more, step, done
        step:\nstore @a[%i], 1\n%i = add %i, 1\njump test\ndone:\nreturn\n}";
    check(&kir::parse(text).unwrap(), Pipeline::of(["hoist"]).unwrap(), &[3]).unwrap();
}
