//! Text in and text out for each pass, with verification after each step.

use super::Pipeline;

fn optimised(mut pipeline: Pipeline, text: &str) -> String {
    pipeline.verify = true;
    let program = crate::parse(&format!("kir 2\n{}", text.replace("; ", "\n"))).unwrap();
    pipeline.run(program, None).to_string()
}

fn after(passes: &str, text: &str) -> String {
    optimised(Pipeline::of(passes.split(',')).unwrap(), text)
}

/// The statements of a text, which `; ` may separate as well as line ends.
fn statements(text: &str) -> Vec<&str> {
    text.lines().flat_map(|line| line.split("; ")).map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// Declares what the bodies below use. Only `@f` is a root.
const HEADER: &str = "extern @sin(f64) -> f64; extern @foreign(f64) -> f64; global @g: i64
    func @square(%a: i64) -> i64 {; %b = mul %a, %a; return %b; }
    func @spin(%a: i64) -> i64 {; again:; branch %a, again, done; done:; return 1; }
    func @noisy(%a: i64) -> i64 {; putc %a; return %a; }
    func @f(%x: f64, %y: f64, %i: i64, %j: i64) export f {";

fn body_after(passes: &str, body: &str) -> String {
    let text = after(passes, &format!("{HEADER}; entry:; {body}\n}}"));
    let (_, body) = text.split_once("export f {").unwrap();
    let body = statements(body.trim().trim_end_matches('}')).join("; ");
    body.strip_prefix("entry:; ").unwrap_or(&body).to_owned()
}

#[track_caller]
fn check(passes: &str, body: &str, expected: &str) {
    assert_eq!(body_after(passes, body), statements(expected).join("; "));
}

#[track_caller]
fn leaves(passes: &str, body: &str) {
    check(passes, body, body);
}

#[test]
fn simplify_folds_and_applies_identities() {
    let check = |body: &str, expected: &str| {
        check("simplify,dce", &format!("{body}; return"), &format!("{expected}; return"))
    };
    check("%1 = fadd 0.5, 2.0; %2 = ftoi %1; putc %2", "putc 2");
    check("%1 = fmul 2.0, %x; %2 = fdiv %1, 8.0; putf %2", "%1 = fadd %x, %x; %2 = fmul %1, 0.125; putf %2");
    check(
        "%1 = fmul %x, 1.0; %2 = fsub %1, 0.0; %3 = fneg %2; %4 = fadd %y, %3; putf %4",
        "%1 = fsub %y, %x; putf %1",
    );
    check(
        "%1 = sub %i, 1; %2 = add %1, 3; %3 = mul %2, 4; putc %3",
        "%1 = add %i, 2; %2 = shl %1, 2; putc %2",
    );
    check("%1 = and %i, 255; %2 = div %1, 4; putc %2", "%1 = and %i, 255; %2 = shr %1, 2; putc %2");
    check("%1 = flt %x, %y; %2 = itof %1; %3 = fueq %2, 0.0; putc %3", "%1 = fule %y, %x; putc %1");
    check("%1 = select %i, 42.0, 32.0; %2 = ftoi %1; putc %2", "%1 = select %i, 42, 32; putc %1");
}

#[test]
fn simplify_keeps_what_nan_zeros_rounding_or_traps_would_notice() {
    for inst in [
        "fadd %x, 0.0",
        "fsub %x, -0.0",
        "fsub 0.0, %x",
        "fmul %x, 0.0",
        "fsub %x, %x",
        "fdiv %x, 3.0",
        "call @sin(0.0)",
    ] {
        leaves("simplify", &format!("%1 = {inst}; putf %1; return"));
    }
    for inst in ["feq %x, %x", "div 1, 0", "div %i, %i", "div %i, 4", "rem %i, 4"] {
        leaves("simplify", &format!("%1 = {inst}; putc %1; return"));
    }
    leaves("simplify", "%1 = fadd %x, 1.0; %2 = fadd %1, 1.0; putf %2; return");
    leaves("simplify", "%1 = itof %i; %2 = ftoi %1; putc %2; return");
}

#[test]
fn sccp_finds_a_constant_that_guards_itself() {
    let body = |start| {
        format!(
            "%k = mov {start}; jump loop; loop:; branch %k, same, other; same:; putc %k; jump loop; other:; %k = getc; jump loop"
        )
    };
    check("sccp", &body(1), "jump loop; loop:; jump same; same:; putc 1; jump loop");
    leaves("sccp", &body(0));
}

#[test]
fn gvn_reuses_what_dominates() {
    check("gvn", "%1 = add %i, %j; %2 = add %j, %i; putc %2; return", "%1 = add %i, %j; putc %1; return");
    check(
        "gvn",
        "%1 = call @spin(%i); %2 = call @spin(%i); putc %2; return",
        "%1 = call @spin(%i); putc %1; return",
    );
    leaves("gvn", "branch %i, a, b; a:; %1 = add %i, %j; exit %1; b:; %2 = add %i, %j; exit %2");
    leaves("gvn", "%1 = fadd %x, 0.0; %2 = fadd %x, -0.0; putf %2; return");
    for inst in ["getc", "call @noisy(1)", "call @foreign(1.0)", "load @g"] {
        leaves("gvn", &format!("%1 = {inst}; store @g, 1; %2 = {inst}; return"));
    }
}

#[test]
fn dce_keeps_effects_traps_and_endless_work() {
    check("dce", "%1 = call @square(%i); %2 = div %1, 2; %3 = call @sin(%x); return", "return");
    check("dce", "jump loop; loop:; %i = add %i, 1; jump loop", "jump loop; loop:; jump loop");
    leaves("dce", "%1 = div %i, %j; %2 = getc; call @spin(%i); call @noisy(1); call @foreign(%x); return");
    let load = |mask| {
        after(
            "dce",
            &format!(
                "array @a: [i64;4]; func @f(%i: i64) {{; %1 = and %i, {mask}; %2 = load @a[%1]; return; }}"
            ),
        )
    };
    assert!(!load(3).contains("load") && load(4).contains("load"));
}

#[test]
fn cfg_merges_and_bypasses_blocks() {
    check(
        "cfg",
        "branch %i, a, b; a:; jump c; b:; jump c; c:; putc 1; jump d; d:; putc 2; return",
        "putc 1; putc 2; return",
    );
    leaves("cfg", "putc 1; jump forever; forever:; jump forever");
}

#[test]
fn thread_skips_a_decided_test() {
    let body = |used| {
        format!(
            "branch %i, set, read; set:; %v = mov 1; jump test; read:; %v = getc; jump test
            test:; branch %v, yes, no; yes:; exit {used}; no:; return"
        )
    };
    check(
        "thread",
        &body("7"),
        "branch %i, set, read; set:; jump yes; read:; %v = getc; jump test
        test:; branch %v, yes, no; yes:; exit 7; no:; return",
    );
    leaves("thread", &body("%v"));
    leaves(
        "thread",
        "%v = mov 1; jump loop; loop:; branch %v, more, done; more:; %v = getc; jump loop; done:; return",
    );
}

#[test]
fn conditions_heed_nan() {
    let body = |second| {
        format!(
            "%1 = flt %x, %y; branch %1, a, b; a:; exit 1; b:; %2 = {second}; branch %2, c, d; c:; exit 2; d:; exit 3"
        )
    };
    check(
        "conditions,dce",
        &body("fule %y, %x"),
        "%1 = flt %x, %y; branch %1, a, b; a:; exit 1; b:; jump c; c:; exit 2",
    );
    leaves("conditions", &body("fle %y, %x"));
    check(
        "conditions,dce,cfg",
        "%1 = fult %x, %y; branch %1, a, b; b:; %2 = fult %y, %x; branch %2, a, c; a:; exit 1; c:; exit 2",
        "%1 = fune %x, %y; branch %1, a, c; a:; exit 1; c:; exit 2",
    );
}

#[test]
fn conditions_combine_two_tests_that_share_their_second_edge() {
    check(
        "conditions,dce,cfg",
        "%1 = fle %x, %y; branch %1, b, a; b:; %2 = fle %y, %x; branch %2, c, a; c:; exit 2; a:; exit 1",
        "%1 = feq %x, %y; branch %1, c, a; c:; exit 2; a:; exit 1",
    );
}

#[test]
fn stores_keeps_what_the_caller_of_a_library_sees_after_a_trap() {
    leaves("stores", "store @g, 1; %1 = div %i, %j; store @g, %1; return");
    leaves("stores", "store @g, 1; putc %i; store @g, 2; return");
    check(
        "stores",
        "store @g, 1; %1 = mul %i, %j; store @g, %1; return",
        "%1 = mul %i, %j; store @g, %1; return",
    );
}

#[test]
fn sink_moves_only_what_is_harmless_and_not_into_loops() {
    check(
        "sink",
        "%1 = mul %i, %j; branch %i, a, b; a:; exit %1; b:; return",
        "branch %i, a, b; a:; %1 = mul %i, %j; exit %1; b:; return",
    );
    leaves("sink", "%1 = div %i, %j; branch %i, a, b; a:; exit %1; b:; return");
    leaves("sink", "%1 = mul %i, %j; jump loop; loop:; branch %i, a, b; a:; putc %1; jump loop; b:; return");
}

#[test]
fn shortcut_skips_only_branches_without_an_effect_or_a_loop() {
    let body = |inner: &str, after: &str| {
        format!(
            "%k = mov 0; branch %j, inner, join; inner:; {inner}; join:; branch %i, yes, right
            right:; branch %k, yes, no; no:; exit 1; yes:; {after}return"
        )
    };
    let tests_i_first = |body: String| {
        let text = body_after("shortcut", &body);
        text.find("branch %i").unwrap() < text.find("branch %j").unwrap()
    };
    assert!(tests_i_first(body("%k = flt %x, %y; jump join", "")));
    assert!(!tests_i_first(body("%k = flt %x, %y; jump join", "putc %k; ")));
    assert!(!tests_i_first(body("%k = getc; jump join", "")));
    assert!(!tests_i_first(body("%k = div 1, %i; jump join", "")));
    assert!(!tests_i_first(body("%k = add %k, 2; branch %k, inner, join", "")));
}

#[test]
fn licm_hoists_what_cannot_trap() {
    check(
        "licm,cfg",
        "jump loop; loop:; %1 = mul %j, %j; %2 = add %1, 1; %i = add %i, %2; putc %i; jump loop",
        "%1 = mul %j, %j; %2 = add %1, 1; jump loop; loop:; %i = add %i, %2; putc %i; jump loop",
    );
    leaves(
        "licm",
        "jump loop; loop:; putc 1; %1 = div 1, %j; %2 = call @spin(%j); %3 = load @g; store @g, %1; jump loop",
    );
}

#[test]
fn if_convert_takes_only_irregular_cheap_choices() {
    let body = |tested, op| {
        format!(
            "jump loop; loop:; %c = getc; %i = add %i, 1; %1 = lt {tested}, 9; branch %1, a, b; a:; %j = {op} %j, %c; jump b; b:; putc %j; jump loop"
        )
    };
    assert!(body_after("cfg,if-convert", &body("%c", "add")).contains("select"));
    assert!(!body_after("cfg,if-convert", &body("%i", "add")).contains("select"));
    assert!(!body_after("cfg,if-convert", &body("%c", "div")).contains("select"));
}

#[test]
fn if_convert_keeps_a_value_ahead_of_the_arms_that_read_it() {
    let body = "jump loop; loop:; %c = getc; %1 = lt %c, 9; %2 = mul %c, %j; branch %1, a, b
        a:; %i = add %2, 1; jump c; b:; %i = xor %2, 5; jump c; c:; putc %i; jump loop";
    let text = body_after("if-convert", body);
    assert!(text.contains("select") && text.find("mul") < text.find("add"), "{text}");
}

#[test]
fn schedule_saves_the_copy_of_a_counter() {
    check(
        "schedule,dce",
        "jump loop; loop:; %1 = lt %i, %j; %i = add %i, 1; branch %1, loop, done; done:; return",
        "jump loop; loop:; %1 = lt %i, %j; branch %1, step, done; step:; %i = add %i, 1; jump loop; done:; return",
    );
    leaves(
        "schedule",
        "jump loop; loop:; %i = add %i, 1; %1 = lt %i, %j; branch %1, loop, done; done:; return",
    );
}

#[test]
fn a_swap_round_a_loop_survives_ssa() {
    check(
        "simplify",
        "jump loop; loop:; putc %i; %t = mov %i; %i = mov %j; %j = mov %t; jump loop",
        "jump loop; loop:; putc %i; %1 = mov %i; %i = mov %j; %j = mov %1; jump loop",
    );
}

#[test]
fn rotate_repeats_a_short_test() {
    let body = |test| {
        format!(
            "jump test; test:; %1 = {test}; branch %1, body, done; body:; %i = add %i, 1; jump test; done:; return"
        )
    };
    check(
        "rotate",
        &body("lt %i, %j"),
        "jump test; test:; %1 = lt %i, %j; branch %1, body, done
        body:; %i = add %i, 1; %2 = lt %i, %j; branch %2, body, done; done:; return",
    );
    leaves("rotate", &body("call @noisy(%i)"));
}

#[test]
fn layout_keeps_loops_whole_and_traps_last() {
    check(
        "layout",
        "branch %i, bad, loop; bad:; trap \"no\"; loop:; putc 1; branch %j, done, step; done:; return; step:; putc 2; jump loop",
        "branch %i, bad, loop; step:; putc 2; jump loop; loop:; putc 1; branch %j, done, step; done:; return; bad:; trap \"no\"",
    );
    leaves("layout", "branch %i, a, b; a:; putc 1; jump c; b:; putc 2; jump c; c:; return");
}

#[test]
fn inline_and_prune_make_small_functions_vanish() {
    check("inline,cfg", "%1 = call @square(%i); call @noisy(%1); return", "%b = mul %i, %i; putc %b; return");
    let text =
        after("inline,prune", &format!("{HEADER}; %1 = call @square(%i); %2 = call @sin(%x); return; }}"));
    assert!(text.contains("extern @sin") && text.matches('@').count() == 3, "{text}");
    assert!(after("prune", "func @only_read() {; return; }").contains("@only_read"));
}

#[test]
fn inline_copies_no_large_function_and_builds_no_giant() {
    let large = format!("func @large() {{; {}return; }}", "putc 1; ".repeat(300));
    let calls = |count| {
        after(
            "inline",
            &format!("{large}; func @f() export f {{; {}return; }}", "call @large(); ".repeat(count)),
        )
    };
    assert_eq!((calls(1).matches("call").count(), calls(2).matches("call").count()), (0, 2));

    let link = |n| format!("func @f{n}() {{; call @f{}(); call @f{0}(); return; }}; ", n + 1);
    let doubling: String = (0..60).map(link).collect();
    let text = optimised(
        Pipeline::at_level(3),
        &format!("entry @f0; {doubling} func @f60() {{; putc 1; return; }}"),
    );
    assert!(text.lines().count() < 10_000);
}

#[test]
fn arguments_drops_constant_and_unused_parameters() {
    let header = |export, second| {
        let text = format!("func @g(%n: i64, %step: i64, %idle: i64) {export} {{; %1 = add %n, %step; call @g(%1, %step, %idle); putc 1; return; }}
            func @f(%i: i64) export f {{; call @g(1, 2, %i); call @g(1, {second}, 0); return; }}");
        after("arguments", &text).lines().find(|line| line.starts_with("func @g")).unwrap().to_owned()
    };
    assert_eq!(header("", 2), "func @g(%n: i64) {");
    assert_eq!(header("", 3), "func @g(%n: i64, %step: i64) {");
    assert_eq!(header("export g", 2), "func @g(%n: i64, %step: i64, %idle: i64) export g {");
}

#[test]
fn self_tail_calls_become_jumps_at_level_0_with_registers_cleared() {
    let text = "func @f(%a: i64, %b: i64) {; entry:; %n = add %n, 1; call @f(%b, %a); return; }";
    let expected = "kir 1; func @f(%a: i64, %b: i64) {; var %n: i64; entry:; %n = add %n, 1
        %1 = mov %a; %a = mov %b; %b = mov %1; jump restart; restart:; %n = mov 0; jump entry; }";
    assert_eq!(statements(&optimised(Pipeline::at_level(0), text)), statements(expected));
}

#[test]
fn tail_calls_sees_through_an_operator_and_mutual_recursion() {
    let text = |returned| {
        format!("func @then(%a: i64, %b: i64) -> i64 {{; return {returned}; }}
            func @g(%n: i64) -> i64 {{; putc 2; %1 = call @f(%n); return %1; }}
            func @f(%n: i64) -> i64 export f {{; %1 = getc; %2 = call @g(%1); %3 = call @then(%1, %2); return %3; }}")
    };
    let counted = optimised(Pipeline::at_level(2), &text("%b"));
    assert!(!counted.contains("call") && counted.contains("trap \"stack overflow\""), "{counted}");
    let as_written = text("%b").replace("%3 = call @then(%1, %2); return %3", "return %2");
    let endless = optimised(Pipeline::at_level(2), &as_written);
    assert!(!endless.contains("call") && !endless.contains("trap"), "{endless}");
    assert!(optimised(Pipeline::at_level(2), &text("%a")).contains("call"));
}

#[test]
fn no_pass_puts_a_recursion_that_used_stack_in_tail_position() {
    let text = "func @f(%n: f64) -> f64 export f {; %1 = call @f(%n); %2 = fmul %1, 1.0; return %2; }";
    let once = after("simplify", text);
    assert!(once.contains("call @f(%n)\n  jump leave"), "{once}");
    assert_eq!(after("cfg", once.strip_prefix("kir 1").unwrap()), once);
}

#[test]
fn recursion_is_unrolled_but_still_recurses() {
    let fib = "func @fib(%n: i64) -> i64 {; %1 = lt %n, 2; branch %1, base, step; base:; return %n
        step:; %2 = sub %n, 1; %3 = call @fib(%2); %4 = sub %n, 2; %5 = call @fib(%4); %6 = add %3, %5; return %6; }";
    let text = after("recursion", fib);
    let (calls, tests) = (text.matches("call").count(), text.matches("branch").count());
    assert!(calls > 2 && tests == 2 * calls - 1, "{text}");

    let endless = "entry @main; func @main() {; call @f(); return; }; func @f() -> i64 {; %1 = call @f(); %2 = add %1, 1; return %2; }";
    assert_eq!(optimised(Pipeline::at_level(3), endless).matches("call @f").count(), 2);
}

#[test]
fn a_function_whose_ssa_would_be_quadratic_is_left_in_registers_and_the_others_are_not() {
    let count = 600;
    let arms: String =
        (0..count).map(|n| format!("%c = getc; %v{n} = getc; branch %c, done, b{n}; b{n}:; ")).collect();
    let uses: String = (0..count).map(|n| format!("putc %v{n}; ")).collect();
    let text = format!(
        "kir 1; entry @main; global @unused: i64; global @g: i64; func @unused.f() {{; return; }}; \
         func @put(%ignored: i64) {{; %1 = add 40, 2; store @g, %1; return; }}; \
         func @f(%ignored: i64) {{; {arms} jump done; done:; call @put(7); {uses} return; }}; \
         func @main() {{; call @f(1); %1 = load @g; %2 = mul 3, 4; %3 = add %1, %2; exit %3; }}"
    );
    let optimised = crate::optimize(crate::parse(&text.replace("; ", "\n")).unwrap(), 2).to_string();
    assert_eq!(optimised.matches("putc").count(), count);
    for kept in ["call @put(7)", "store @g, 42", "call @f(1)", "add %1, 12"] {
        assert!(optimised.contains(kept), "{kept}");
    }
    assert!(!optimised.contains("unused"));
}

#[test]
fn the_verifier_finds_a_use_before_its_definition() {
    let program = crate::parse("kir 1\nfunc @f() {\n%1 = getc\nputc %1\nreturn\n}").unwrap();
    let mut module = Pipeline::at_level(0).run_to_ssa(program, None);
    assert_eq!(module.verify(), Ok(()));
    module.functions[0].blocks[0].insts.reverse();
    assert!(module.verify().unwrap_err().contains("does not dominate"));
}

#[test]
fn simplify_heeds_the_width() {
    let narrow = |body: &str| format!("%w = wrap %i; %s = demote %x; {body}; putc %1; return");
    let simplified = |body: &str, expected: &str| check("simplify", &narrow(body), &narrow(expected));
    simplified("%1 = sub %w, -2147483648", "%1 = add %w, -2147483648:i32");
    simplified("%1 = urem %w, 16", "%1 = and %w, 15:i32");
    simplified("%c = eq %w, 3; %1 = select %c, 1, 0", "%c = eq %w, 3:i32; %1 = zext %c");
    // A sum of two numbers of 31 bits may be negative in 32.
    leaves("simplify", &narrow("%a = shr %w, 1:i32; %b = add %a, %a; %1 = div %b, 2:i32"));
    // The reciprocal of the least `f32` is no `f32`.
    leaves("simplify", &narrow("%a = fdiv %s, 1e-45:f32; %1 = tobits %a"));
}

#[test]
fn licm_hoists_the_load_of_a_global_that_the_loop_leaves_alone() {
    check(
        "licm,cfg",
        "store @g, %i; jump loop; loop:; %1 = load @g; putc %1; jump loop",
        "store @g, %i; %1 = load @g; jump loop; loop:; putc %1; jump loop",
    );
    leaves(
        "licm",
        "store @g, %i; jump loop; loop:; %1 = load @g; putc %1; %2 = call @foreign(%x); jump loop",
    );
}

/// Prints a float counter as an integer.
fn counting(start: &str, end: &str, step: &str) -> String {
    format!(
        "%k = mov {start}; jump loop; loop:; %1 = flt %k, {end}; branch %1, body, done
        body:; %2 = ftoi %k; putc %2; %k = fadd %k, {step}; jump loop; done:; return"
    )
}

#[test]
fn whole_counts_with_integers_where_they_are_exact() {
    check(
        "whole,simplify,dce",
        &counting("0.0", "100.0", "1.0"),
        "%k = mov 0; jump loop; loop:; %1 = lt %k, 100; branch %1, body, done
        body:; putc %k; %k = add %k, 1; jump loop; done:; return",
    );
    for (start, end, step) in
        [("0.5", "100.0", "1.0"), ("0.0", "100.0", "0.5"), ("0.0", "1e16", "1.0"), ("0.0", "%x", "1.0")]
    {
        assert!(
            body_after("whole,dce", &counting(start, end, step)).contains("ftoi"),
            "{start} {end} {step}"
        );
    }
}

#[test]
fn speculate_keeps_the_loop_as_it_was_for_other_inputs() {
    let text = body_after("speculate,whole,simplify,dce", &counting("%x", "%y", "1.0"));
    assert!(text.contains("= add") && text.contains("= fadd") && text.contains("rare"), "{text}");
    assert!(!body_after("speculate", &counting("%x", "%y", "0.5")).contains("rare"));
}

#[test]
fn hoist_proves_an_index_that_a_test_before_the_loop_can_bound() {
    let proofs = |index: &str| {
        let text = format!(
            "kir 2\narray @a: [i64; 4..100]\nfunc @f(%n: i64) export f {{\n%i = mov 0\njump loop\nloop:\n%1 = lt %i, %n\nbranch %1, body, done
            body:\n%j = {index}\nstore @a[%j], 1\n%i = add %i, 1\njump loop\ndone:\nreturn\n}}"
        );
        let program = Pipeline::of(["hoist"]).unwrap().run(crate::parse(&text).unwrap(), None);
        assert_eq!(crate::proofs::of(&crate::parse(&program.to_string()).unwrap()).count(), 0);
        (crate::proofs::of(&program).count(), program.to_string().matches("store").count())
    };
    assert_eq!(proofs("mov %i"), (1, 2));
    assert_eq!(proofs("getc"), (0, 1));
    assert_eq!(proofs("sub %i, 1"), (0, 1));
}

#[test]
fn hoist_makes_no_version_that_has_no_way_in() {
    let after_hoist = |entry: &str, index: &str| {
        after(
            "hoist",
            &format!(
                "array @a: [i64;8]; func @f(%n: i64) export f {{; %i = mov 0; {entry}
                loop:; %j = {index}; store @a[%j], 1; %i = add %i, 1; %1 = lt %i, %n; branch %1, loop, done; done:; return; }}"
            ),
        )
    };
    assert!(after_hoist("jump loop", "mov %i").contains("rare"));
    assert!(!after_hoist("jump loop", "and %i, 255").contains("rare"));
    assert!(!after_hoist("switch %n, loop []", "mov %i").contains("rare"));
}
