//! The public builder.

use kir::builder::{Binary, Builder, Element, Loc, Param, Type, Unary, Value};

fn reprint(text: &str) -> String {
    kir::parse(text).unwrap().to_string()
}

#[test]
fn the_builder_makes_what_the_text_says() {
    let mut builder = Builder::new();
    let count = builder.global("count", 7);
    let table = builder.array("table", Type::F64, 4, &[0.5.into()]);
    let sin = builder.external("sin", 1);
    let function = builder.function("f", &[("n", Type::I64)], Some(Type::F64));
    builder.define(function, |body| {
        let (n, [more, stop, fail]) = (body.param(0), ["more", "stop", "fail"].map(|name| body.label(name)));
        let (x, byte) = (body.load(table, n), body.getc());
        let chosen = body.select(byte, x, 1.0);
        body.store(table, 1, chosen);
        body.switch(n, fail, &[(1, more), (2, stop)]);
        body.enter(more);
        let result = body.call(sin, &[x.into()]).unwrap();
        body.store_global(count, n);
        body.ret(&[result.into()]);
        body.enter(stop);
        let status = body.load_global(count);
        body.exit(status);
        body.enter(fail);
        body.trap("no");
    });
    let text = "kir 1\nextern @sin(f64) -> f64\nglobal @count: i64 = 7\narray @table: [f64; 4] = [0.5]
        func @f(%n: i64) -> f64 {
        entry: %1 = load @table[%n]\n %2 = getc\n %3 = select %2, %1, 1.0\n store @table[1], %3\n switch %n, fail [1: more, 2: stop]
        more: %4 = call @sin(%1)\n store @count, %n\n return %4
        stop: %5 = load @count\n exit %5
        fail: trap \"no\"\n}";
    assert_eq!(builder.finish().unwrap().to_string(), reprint(text));
}

#[test]
fn the_builder_reports_mistakes_at_the_end() {
    let mistake = |write: fn(&mut kir::builder::Body)| {
        let mut builder = Builder::new();
        let main = builder.function("main", &[], None);
        builder.define(main, write);
        builder.finish().unwrap_err().to_string()
    };
    assert_eq!(mistake(|body| body.putc(1)), "in `main`: the block `entry` has no terminator");
    assert_eq!(
        mistake(|body| _ = body.compute("fadd", &[])),
        "in `main`: there is no op `fadd` of 0 operand(s)"
    );
    assert_eq!(mistake(|body| body.exit(1.0)), "in `main`: the status is f64, but must be i64");
    assert_eq!(
        mistake(|body| (0..2).for_each(|_| body.ret(&[]))),
        "in `main`: an instruction follows a terminator"
    );
}

#[test]
fn the_builder_has_all_of_kir_2() {
    let mut builder = Builder::new();
    builder.source("main.lang", 1);
    builder.source("lib.lang", 101);
    let memory = builder.bytes("memory", 16, b"hi");
    builder.set_max_len(memory, 64);
    let shorts = builder.array("shorts", Element::I16, 4, &[(-2).into()]);
    let fill = builder.c_function("scribble", &[Param::PTR, Type::I32.into()], None);
    builder.set_loc(fill, Loc { line: 2, column: 1 });
    let write = builder.host_call("write");
    let pair = builder.function("pair", &[("n", Type::I32)], [Type::I32, Type::F32]);
    let reference = builder.reference(pair);
    let table = builder.array("table", Type::FUNC, 2, &[reference, Value::NULL]);
    let poke = builder.function("poke", &[], None);
    builder.export(poke, "poke");

    builder.define(pair, |body| {
        let (n, [direct, indirect]) = (body.param(0), ["direct", "indirect"].map(|name| body.label(name)));
        let short = body.at(Loc { line: 103, column: 4 }).load(shorts, n);
        body.at(Loc::NONE).assign(n).binary(Binary::RotL, short, Value::i32(3));
        body.branch(n, direct, indirect);
        body.enter_last(indirect);
        let callee = body.load(table, n);
        body.tailcall_indirect(callee, &[n.into()]);
        body.enter_last(direct);
        body.tailcall(pair, &[n.into()]);
    });
    builder.define(poke, |body| {
        let (a, x) = (body.register("a", Type::I32), body.register("x", Type::F32));
        body.call_into(&[a, x], pair, &[Value::i32(1)]);
        body.call_indirect(&[a, x], reference, &[a.into()]);
        let late = body.module().global("late", Value::f32(0.5));
        body.store_global(late, x);
        let byte = body.load_bytes(Element::I8, memory, a, 3);
        body.store_bytes(Type::F32, memory, byte, 8, x);
        let wide = body.unary(Unary::ZExt, byte);
        let (old, len) = (body.grow(memory, wide), body.len(memory));
        body.copy(memory, 0, memory, old, len);
        body.fill(memory, 1, 7, 2);
        body.call_with_arrays(&[], fill, &[4.into(), a.into()], &[memory]);
        body.call_with_arrays(&[len], write, &[1.into(), 0.into(), 2.into()], &[memory]);
        body.ret(&[]);
    });
    let text = r#"kir 2
        source "main.lang"
        source "lib.lang" from 101
        extern @scribble(ptr, i32) !2:1
        global @late: f32 = 0.5
        array @memory: [u8; 16..64] = "hi"
        array @shorts: [i16; 4] = [-2]
        array @table: [func; 2] = [@pair, null]
        func @pair(%n: i32) -> (i32, f32) {
        entry:
          %1 = load @shorts[%n] !103:4
          %n = rotl %1, 3
          branch %n, direct, indirect
        indirect:
          %2 = load @table[%n]
          tailcall %2(%n)
        direct:
          tailcall @pair(%n)
        }
        func @poke() export poke {
        entry:
          %a, %x = call @pair(1)
          %a, %x = call (@pair)(%a) -> (i32, f32)
          store @late, %x
          %1 = load.i8 @memory[%a + 3]
          store.f32 @memory[%1 + 8], %x
          %2 = zext %1
          %3 = grow @memory, %2
          %4 = len @memory
          copy @memory[0], @memory[%3], %4
          fill @memory[1], 7, 2
          call @scribble(@memory[4], %a)
          %4 = host write(1, @memory[0], 2)
          return
        }"#;
    assert_eq!(builder.finish().unwrap().to_string(), reprint(text));
}

#[test]
fn mistakes_in_declarations_are_reported_too() {
    let mistake = |declare: fn(&mut Builder)| {
        let mut builder = Builder::new();
        declare(&mut builder);
        builder.finish().unwrap_err().to_string()
    };
    assert_eq!(mistake(|it| _ = it.function("f", &[], None)), "in `f`: the block `entry` has no terminator");
    assert_eq!(
        mistake(|it| _ = it.array("a", Type::F64, 1, &[1.into()])),
        "`a` holds f64, and has an initial i64"
    );
    assert_eq!(mistake(|it| _ = it.host_call("fork")), "there is no host call `fork`");
    let refer_to_extern = |it: &mut Builder| {
        let sin = it.external("sin", 1);
        it.reference(sin);
    };
    assert_eq!(mistake(refer_to_extern), "only a function of this module can be referred to");
}

#[test]
fn a_routine_of_the_library_is_added_once_and_an_unknown_one_is_a_mistake() {
    let mut builder = Builder::new();
    assert_eq!(builder.routine("put_spaces"), builder.routine("put_spaces"));
    let own = builder.global("own", 0);
    builder.set_per_thread(own);
    let text = builder.finish().unwrap().to_string();
    assert!(text.matches("func @kir.put_spaces(").count() == 1 && text.contains("per_thread"), "{text}");

    let mut builder = Builder::new();
    builder.routine("put_digits");
    assert_eq!(builder.finish().unwrap_err().to_string(), "the library has no routine `put_digits`");
}

#[test]
fn a_function_cannot_be_defined_inside_its_own_definition() {
    let mut builder = Builder::new();
    let function = builder.function("f", &[], None);
    builder.define(function, |outer| {
        outer.module().define(function, |inner| inner.ret(&[]));
        outer.ret(&[]);
    });
    assert!(builder.finish().unwrap_err().to_string().contains("inside its own definition"));
}
