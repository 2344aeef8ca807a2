//! The passes `offsets`, `forward` and `stores`: the body of a function in, and its body out.

use kir::opt::Pipeline;

/// `body` after `passes`, as that of a function of `%x` and `%y`, with a line for each statement.
fn after(passes: &[&str], body: &str) -> Vec<String> {
    let items = "global @g: i64\narray @a: [i64; 256]\narray @b: [i64; 256]\narray @m: [u8; 64..128]";
    let text = format!("kir 2\n{items}\nfunc @f(%x: i64, %y: i64) -> i64 {{\nentry:\n{body}\n}}\n");
    let program = Pipeline::of(passes.iter().copied()).unwrap().run(kir::parse(&text).unwrap(), None);
    let printed = program.to_string();
    let lines = printed.lines().skip_while(|&line| line != "entry:").skip(1).take_while(|&line| line != "}");
    lines.map(|line| line.trim().to_owned()).collect()
}

#[track_caller]
fn check(passes: &[&str], body: &str, expected: &str) {
    assert_eq!(after(passes, body), expected.trim().lines().map(str::trim).collect::<Vec<_>>());
}

#[track_caller]
fn check_unchanged(passes: &[&str], body: &str) {
    assert_eq!(after(passes, body), after(&["dce"], body));
}

#[test]
fn a_chain_of_sums_and_masks_folds() {
    let body = "
          %1 = add %x, 255
          %2 = and %1, 255
          %3 = add %2, 3
          %4 = and %3, 255
          return %4";
    let expected = "
          %1 = add %x, 2
          %2 = and %1, 255
          return %2";
    check(&["offsets", "dce"], body, expected);
}

#[test]
fn a_wider_mask_does_not_see_through_a_narrower_one() {
    let body = "
          %1 = add %x, 1
          %2 = and %1, 15
          %3 = add %2, 1
          %4 = and %3, 255
          %5 = add %4, 255
          %6 = and %5, 255
          return %6";
    let expected = "
          %1 = add %x, 1
          %2 = and %1, 15
          %3 = add %2, 1
          %4 = add %3, -1
          %5 = and %4, 255
          return %5";
    check(&["offsets", "dce"], body, expected);
}

#[test]
fn a_value_of_unknown_width_keeps_its_mask() {
    let body = "
          %1 = add %x, 1
          %2 = and %1, 255
          %3 = add %2, -1
          %4 = and %3, 255
          return %4";
    let expected = "
          %1 = and %x, 255
          return %1";
    check(&["offsets", "dce"], body, expected);
}

#[test]
fn a_balanced_pointer_is_the_same_in_every_round() {
    let body = "
          %p = and %x, 255
          jump loop
        loop:
          %1 = add %p, -1
          %p = and %1, 255
          %2 = add %p, 1
          %p = and %2, 255
          %c = getc
          branch %c, loop, done
        done:
          return %p";
    let expected = "
          jump loop
        loop:
          %p = and %x, 255
          %c = getc
          branch %c, loop, done
        done:
          return %p";
    check(&["offsets", "dce"], body, expected);
}

#[test]
fn a_drifting_pointer_is_not() {
    let body = "
          %p = and %x, 255
          jump loop
        loop:
          %1 = add %p, -1
          %p = and %1, 255
          %c = getc
          branch %c, loop, done
        done:
          return %p";
    check_unchanged(&["offsets", "dce"], body);
}

#[test]
fn a_load_sees_past_other_offsets_and_arrays() {
    let body = "
          store @a[%x], 1
          %1 = add %x, 1
          store @a[%1], 2
          store @b[%y], 3
          store @g, 4
          %2 = load @a[%x]
          return %2";
    let expected = "
          store @a[%x], 1
          %1 = add %x, 1
          store @a[%1], 2
          store @b[%y], 3
          store @g, 4
          return 1";
    check(&["forward"], body, expected);
}

#[test]
fn a_load_does_not_see_past_another_base() {
    let body = "
          store @a[%x], 1
          store @a[%y], 2
          %1 = load @a[%x]
          return %1";
    check_unchanged(&["forward"], body);
}

#[test]
fn offsets_that_wrap_may_meet() {
    let body = "
          %1 = and %x, 15
          %2 = add %x, 16
          store @a[%1], 1
          store @a[%2], 2
          %3 = load @a[%1]
          return %3";
    check_unchanged(&["forward"], body);
}

#[test]
fn a_load_does_not_see_past_a_call_that_writes() {
    let body = "
          store @g, 1
          call @f(%y, %x)
          %2 = load @g
          return %2";
    check_unchanged(&["forward"], body);
}

#[test]
fn a_store_of_what_is_there_goes() {
    let body = "
          %1 = load @a[%x]
          store @a[%x], %1
          %2 = load @a[%x]
          return %2";
    let expected = "
          %1 = load @a[%x]
          return %1";
    check(&["forward"], body, expected);
}

#[test]
fn a_variable_in_memory_goes_round_a_loop_in_a_register() {
    let body = "
          store @g, 0
          jump loop
        loop:
          %i = load @g
          %j = add %i, 1
          store @g, %j
          %c = lt %j, %x
          branch %c, loop, done
        done:
          %k = load @g
          return %k";
    let expected = "
          store @g, 0
          %i = mov 0
          jump loop
        loop:
          %i = add %i, 1
          store @g, %i
          %c = lt %i, %x
          branch %c, loop, done
        done:
          return %i";
    check(&["forward"], body, expected);
}

#[test]
fn a_loop_that_may_overwrite_a_place_reloads_it() {
    let body = "
          store @a[%x], 1
          jump loop
        loop:
          %1 = load @a[%x]
          store @a[%y], 0
          branch %1, loop, done
        done:
          return 0";
    check_unchanged(&["forward"], body);
}

#[test]
fn an_overwritten_store_goes() {
    let body = "
          %i = and %x, 255
          %2 = add %i, 1
          %j = and %2, 255
          store @a[%i], 1
          %1 = load @a[%j]
          store @a[%i], %1
          return 0";
    let expected = "
          %i = and %x, 255
          %1 = add %i, 1
          %j = and %1, 255
          %2 = load @a[%j]
          store @a[%i], %2
          return 0";
    check(&["stores"], body, expected);
}

#[test]
fn a_store_that_may_be_read_stays() {
    let body = "
          %i = and %x, 255
          %j = and %y, 255
          store @a[%i], 1
          %1 = load @a[%j]
          store @a[%i], %1
          return 0";
    check_unchanged(&["stores"], body);
}

#[test]
fn a_store_that_may_trap_stays() {
    let body = "
          store @a[%x], 1
          putc 65
          store @a[%x], 2
          return 0";
    check_unchanged(&["stores"], body);
}

#[test]
fn a_store_that_one_path_keeps_stays() {
    let body = "
          store @g, 1
          branch %x, again, done
        again:
          store @g, 2
          jump done
        done:
          return 0";
    check_unchanged(&["stores"], body);
}

#[test]
fn a_store_is_not_overwritten_by_the_next_round_at_another_index() {
    let body = "
          jump loop
        loop:
          %1 = getc
          %i = and %1, 255
          store @a[%i], 1
          branch %1, loop, done
        done:
          store @a[%i], 2
          return 0";
    check_unchanged(&["stores"], body);
}

/// Whether `forward` removes the load that ends `body`.
/// An earlier load needs a name of its own, or it would take that of `%r`.
fn forwards(body: &str) -> bool {
    let lines = after(&["forward"], &format!("{}\nreturn %r", body.replace("; ", "\n")));
    !lines.iter().any(|line| line.starts_with("%r = load"))
}

#[test]
fn accesses_of_several_bytes_meet_wherever_their_bytes_do() {
    for (between, expected) in [
        ("store.u8 @m[%x + 7], 0", true),
        ("store.u16 @m[%x + 7], 0", false),
        ("store.u8 @m[%x + 15], 0", false),
        ("store.i64 @m[%x + 16], 0", true),
        ("%1 = add %x, 4; store.i32 @m[%1], 0", true),
        ("%1 = add %x, 4; store.i32 @m[%1 + 1], 0", false),
        ("%1 = add %x, 9; store @m[%1], 0", false),
        // The same value, but perhaps at another alignment.
        ("store.i64 @m[%y], %y", false),
        ("fill @m[%y], 0, 1", false),
        ("copy @m[%y], @m[0], 1", false),
        ("store @a[%y], 0", true),
    ] {
        let body = format!("store.i64 @m[%x + 8], %y; {between}; %r = load.i64 @m[%x + 8]");
        assert_eq!(forwards(&body), expected, "{between}");
    }
}

#[test]
fn a_load_that_would_differ_from_the_last_access_stays() {
    assert!(forwards("%first = load @m[%x]; %r = load.u8 @m[%x]"));
    assert!(!forwards("%first = load @m[%x]; %r = load.i8 @m[%x]"));
    assert!(!forwards("store @m[%x], %y; %r = load @m[%x]"));
    assert!(!forwards("store.f64 @m[%x], 1.0; %r = load.i64 @m[%x]"));
    // With -8 in `%x`, only the second traps.
    assert!(!forwards("%1 = add %x, 8; %first = load.i64 @m[%1]; %r = load.i64 @m[%x + 8]"));
}

#[test]
fn a_table_that_nothing_changes_is_as_pure_as_arithmetic_unless_only_a_branch_keeps_its_index_in_range() {
    assert_eq!(after(&["simplify"], "%r = load @a[3]\nreturn %r"), ["return 0"]);
    check_unchanged(&["simplify"], "%r = load @a[3]\nfill @a[%x], 1, %y\nreturn %r");
    let is_hoisted = |index: &str| {
        let body = format!(
            "%i = {index}\njump test\ntest:\n%c = ult %i, 256\nbranch %c, body, done\n\
             body:\n%r = load @a[%i]\nputc %r\njump test\ndone:\nreturn 0"
        );
        let lines = after(&["licm"], &body);
        lines.iter().position(|line| line.contains("load")) < lines.iter().position(|line| line == "test:")
    };
    assert!(is_hoisted("and %x, 255") && !is_hoisted("add %x, 1"));
}
