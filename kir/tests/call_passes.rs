//! The passes that work on calls, given references, tail calls and several results.

/// The text at `-O2`, where `; ` separates statements.
fn optimised(text: &str) -> String {
    let mut pipeline = kir::opt::Pipeline::at_level(2);
    pipeline.verify = true;
    pipeline.run(kir::parse(&format!("kir 2\n{}", text.replace("; ", "\n"))).unwrap(), None).to_string()
}

/// Statements that make a function too large to inline.
fn bulk() -> String {
    "putc 1; ".repeat(2100)
}

#[test]
fn a_call_through_a_constant_becomes_direct_unless_it_would_trap() {
    let twice = "func @twice(%n: i64) -> i64 {; %1 = add %n, %n; return %1; }";
    let with = |call: &str| {
        optimised(&format!("entry @main; {twice}; func @main() {{; %f = mov @twice; {call}; exit %r; }}"))
    };
    assert!(with("%r = call %f(21) -> i64").contains("exit 42"));
    assert!(with("%r = call %f(21) -> i32").contains("call (@twice)(21) -> i32"));
    assert!(with("%r = call %f(21:i32) -> i64").contains("call (@twice)(21:i32) -> i64"));
}

#[test]
fn a_function_in_a_table_keeps_its_parameters_and_its_place() {
    let text = optimised(&format!(
        "entry @main; func @unused() {{; return; }}; array @table: [func;2] = [null, @target]; \
         func @target(%ignored: i64) -> f64 {{; {} return 1.0; }}; \
         func @main() {{; call @target(1); %1 = getc; %f = load @table[%1]; call %f(2) -> f64; return; }}",
        bulk()
    ));
    for kept in ["[null, @target]", "func @target(%ignored: i64)", "call %f(2) -> f64"] {
        assert!(text.contains(kept), "{kept}");
    }
    assert!(!text.contains("unused"));
}

#[test]
fn a_tail_call_stays_one_unless_the_frame_that_it_replaces_is_inlined_away() {
    let with = |ending: &str| {
        optimised(&format!(
            "func @large(%n: i64) -> i64 {{; {} return %n; }}; func @small(%n: i64) -> i64 {{; tailcall @large(%n); }}; \
             func @f(%n: i64) -> i64 export f {{; {ending}; }}",
            bulk()
        ))
    };
    assert!(with("tailcall @small(%n)").contains("tailcall @large(%n)"));
    assert!(with("%1 = call @small(%n); putc %1; return %n").contains("= call @large(%n)"));
}

#[test]
fn tail_calls_round_a_cycle_become_a_loop_that_counts_nothing() {
    let text = optimised(
        "func @a(%n: i64) export a {; branch %n, nest, on; nest: call @a(0); putc 1; return; on: tailcall @b(); }; \
         func @b() {; %1 = getc; tailcall @a(%1); }",
    );
    assert!(
        !text.contains("tailcall") && !text.contains("overflow") && text.contains("call @a(0)"),
        "{text}"
    );
}

#[test]
fn one_live_result_keeps_a_call_and_its_arguments() {
    let pair = format!(
        "func @pair(%n: i64) -> (i64, i64) {{; {} return 1, %n; }}",
        "%n = mul %n, %n; ".repeat(2100)
    );
    let with = |result: &str| {
        optimised(&format!(
            "{pair}; func @f(%n: i64) -> i64 export f {{; %m = add %n, 5; %a, %b = call @pair(%m); return {result}; }}"
        ))
    };
    assert!(with("%b").contains("%m = add %n, 5\n  %a, %b = call @pair(%m)"));
    assert!(!with("%n").contains("call"));
}

#[test]
fn a_slow_call_stays_in_a_loop_that_may_not_run() {
    let level = |n: usize| {
        let below = n - 1;
        format!(
            "func @f{n}(%x: i64) -> i64 {{; %1 = call @f{below}(%x); %2 = call @f{below}(%1); return %2; }}; "
        )
    };
    let tree: String = (1..50).map(level).collect();
    let text = optimised(&format!(
        "entry @main; func @f0(%x: i64) -> i64 {{; %1 = mul %x, %x; %2 = add %1, 1; return %2; }}; {tree}\
         func @main() {{; %x = getc; jump test; test:; %more = getc; branch %more, body, done; \
         body:; %y = call @f49(%x); putc %y; jump test; done:; return; }}"
    ));
    let before_the_loop = text.split_once("func @main").unwrap().1.split_once("branch").unwrap().0;
    assert!(!before_the_loop.contains("call"), "{before_the_loop}");
}

#[test]
fn a_copy_of_a_function_does_not_carry_the_values_that_were_folded_away() {
    let (sums, calls) = ("%x = add %x, 1\n".repeat(1000), "%x = call @f(%x)\n".repeat(1000));
    let text = format!(
        "kir 1\nentry @main\nfunc @f(%x: i64) -> i64 {{\n{sums}return %x\n}}\n\
         func @main() {{\n%x = getc\n{calls}putc %x\nreturn\n}}"
    );
    let pipeline = kir::opt::Pipeline::of(["simplify", "dce", "inline"]).unwrap();
    let module = pipeline.run_to_ssa(kir::parse(&text).unwrap(), None);
    assert!(module.functions.iter().all(|function| function.values.len() < 5000));
}

#[test]
fn a_loop_is_copied_only_into_a_loop_or_for_a_constant() {
    let prints = "putc %n; ".repeat(12);
    let calls_left = |body: &str| {
        let text = optimised(&format!(
            "func @count(%n: i64) export count {{; again:; {prints}%n = sub %n, 1; branch %n, again, done; done:; return; }}; \
             func @user(%n: i64) export user {{; {body}; return; }}"
        ));
        text.matches("call @count").count()
    };
    assert_eq!(calls_left("call @count(%n)"), 1);
    assert_eq!(calls_left("call @count(9)"), 0);
    assert_eq!(calls_left("again:; call @count(%n); %n = getc; branch %n, again, done; done:"), 0);
}
