//! `kir build --lib`: instances, imports, the memory and traps, as C, Lua and JavaScript see them.

use assert_cmd::Command;

use crate::TARGETS;
use crate::common::tools::{MACHINES, a_out, gcc};
use crate::common::{Folder, Run, kbackend, kfront, kir, repo};

/// What each user of `library.wat` prints, after its own words for a missing import.
const PRINTED: &str = "12 11 4.25\nindex out of range\njello hello 0\n1 -1 6553600\n-2 index out of range\n\
    -788 no zeros\nstack overflow\n-1 1.5 -5\nexit 3 77\n";

const DEEP: &str = "def depth(n) if n < 1 then 0 else 1 + depth(n - 1); def at(i) { var a = [4, 5]; a[i] };";

fn native_targets() -> impl Iterator<Item = &'static str> {
    TARGETS.iter().copied().filter(|target| ["c", "llvm"].contains(target)).chain(MACHINES)
}

fn build(folder: &Folder, source: &std::path::Path, words: &str) {
    kir().current_dir(folder.path()).args(["build", "--lib"]).arg(source).args(words.split(' ')).succeeds();
}

fn in_folder(folder: &Folder, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder.path()).timeout(std::time::Duration::from_secs(120));
    command
}

#[test]
fn c_has_instances_on_every_native_target() {
    let folder = Folder::new();
    for (target, level) in native_targets().flat_map(|target| [(target, 0), (target, 2)]) {
        build(
            &folder,
            &repo("tests/webassembly/library.wat"),
            &format!("--target {target} -O{level} -o m.o"),
        );
        // As a shared library at one level, where thread-local data is reached in another way.
        gcc(&folder, target).args(["-shared", "m.o", "-o", "m.so"]).succeeds();
        let library = if level == 0 { "m.o" } else { "./m.so" };
        gcc(&folder, target)
            .args(["-Wall", "-Werror", "-I."])
            .arg(repo("tests/webassembly/library_user.c"))
            .arg(library)
            .succeeds();
        let printed = a_out(&folder, target).succeeds();
        assert_eq!(
            printed,
            format!("nothing supplies the import `env_twice`\n{PRINTED}"),
            "{target} -O{level}"
        );
    }
    let symbols = in_folder(&folder, "nm").args(["-D", "--defined-only", "-j", "m.so"]).succeeds();
    assert!(symbols.lines().all(|symbol| symbol.starts_with("m_")), "{symbols}");
}

#[test]
fn lua_has_instances() {
    let (folder, program) = (Folder::new(), kfront().arg(repo("tests/webassembly/library.wat")).succeeds());
    folder.write("m.lua", kbackend().args(["--target", "lua"]).write_stdin(program).succeeds());
    let user = r#"
        local m = require "m"
        local function reason(...)
          local message = select(2, pcall(...))
          return message:match("stack overflow") or (message:gsub("^trap: ", ""))
        end
        local function new()
          local own
          own = m { env = { twice = function(x, half)
            if x == 0 then error("no zeros", 0) elseif x == 1 then own.forever() end
            return x / half * 100 + own.next()
          end } }
          return own
        end
        local function say(...) print(table.concat({...}, " ")) end
        say(reason(m, {}))
        local a, b = new(), new()
        a.next()
        say(a.next(), b.next(), a.answer())
        say(reason(a.poke_then_trap))
        say(a.memory:read(8, 5), b.memory:read(8, 5), a.memory:read(65532, 1):byte())
        say(a.malloc(99), a.malloc(1), a.memory:size())
        a.memory:write(a.memory:size() - 1, "\254")
        say(a.peek(a.memory:size() - 1), reason(b.peek, 65536))
        say(b.ask(-4), reason(b.ask, 0))
        say(reason(b.ask, 1))
        say(a.split(-5))
        say(reason(a.quit), a["a\"]] */ '\\\n\0ü"]())"#;
    let printed = in_folder(&folder, "lua5.4").args(["-e", user]).succeeds();
    assert_eq!(printed, format!("nothing supplies the import \"twice\" of \"env\"\n{PRINTED}"));
}

#[test]
fn javascript_has_instances() {
    let folder = Folder::new();
    build(&folder, &repo("tests/webassembly/library.wat"), "--target wasm -o m.mjs");
    let user = r#"
        import instantiate from "./m.mjs";
        const reason = (call, ...args) => {
          try { call(...args) } catch (error) {
            return error instanceof RangeError ? "stack overflow" : error.message.replace("trap: ", "");
          }
        };
        const make = () => {
          const own = instantiate({ env: Object.create({ twice(x, half) {
            if (x === 0) throw new Error("no zeros");
            if (x === 1) own.forever();
            return BigInt(x / half * 100 + own.next());
          } }) });
          return own;
        };
        const say = (...values) => console.log(values.join(" "));
        const text = (instance) => new TextDecoder().decode(instance.memory.bytes.subarray(8, 13));
        say(reason(instantiate));
        const [a, b] = [make(), make()];
        a.next();
        say(a.next(), b.next(), a.answer());
        say(reason(a.poke_then_trap));
        say(text(a), text(b), a.memory.bytes[65532]);
        say(a.malloc(99), a.malloc(1), a.memory.bytes.length);
        a.memory.bytes[6553599] = 254;
        say(a.peek(6553599), reason(b.peek, 65536));
        say(b.ask(-4), reason(b.ask, 0));
        say(reason(b.ask, 1));
        say(...a.split(-5n));
        say(reason(a.quit), a["a\"]] */ '\\\n\0ü"]());"#;
    let printed = in_folder(&folder, "node").arg(folder.write("user.mjs", user)).succeeds();
    assert_eq!(printed, format!("nothing supplies the import \"twice\" of \"env\"\n{PRINTED}"));
}

#[test]
fn the_traps_of_kaleidoscope_can_be_caught_too() {
    let folder = Folder::new();
    let source = folder.write("deep.kal", DEEP);
    folder.write(
        "main.c",
        r#"#include <stdio.h>
        #include "deep.h"
        int main(void) {
          deep_instance *own;
          double x;
          deep_instance_new(&own);
          printf("%s\n", deep_call_depth(own, 1e12, &x));
          printf("%.38s\n", deep_call_at(own, 2, &x));
          deep_call_depth(own, 1000, &x);
          printf("%g\n", x + at(1));
          depth(1e12);
        }"#,
    );
    for target in native_targets() {
        build(&folder, &source, &format!("--target {target} -o deep.o"));
        gcc(&folder, target).args(["main.c", "deep.o", "-lm"]).succeeds();
        let ran = a_out(&folder, target).fails(70, "trap: stack overflow");
        assert_eq!(ran.stdout, "stack overflow\nindex out of range\n  index 2, length 2\n1005\n", "{target}");
    }

    build(&folder, &source, "--target lua -o deep.lua");
    let user =
        "local m = require 'deep' print(pcall(m.at, 2) or m.at(1), (pcall(m.depth, 1e12)), m().depth(3))";
    assert_eq!(in_folder(&folder, "lua5.4").args(["-e", user]).succeeds(), "5.0\tfalse\t3.0\n");
    build(&folder, &source, "--target wasm -o deep.mjs");
    let user =
        "import { at } from './deep.mjs'; try { at(2) } catch (error) { console.log(error.name, at(1)) }";
    assert_eq!(in_folder(&folder, "node").arg(folder.write("user.mjs", user)).succeeds(), "RuntimeError 5\n");
}

#[test]
fn a_trap_leaves_no_local_array_behind_and_no_global_half_set() {
    let folder = Folder::new();
    // Three of these arrays are more than the heap holds.
    let text = "var kept = [7]; def fail(i) { var a[200000000]; kept[i] }; def outer(i) fail(i) + 1;";
    build(&folder, &folder.write("heap.kal", text), "--target lua -o heap.lua");
    let user =
        "local m = require 'heap' for _ = 1, 3 do print(select(2, pcall(m.outer, 1)):match('.-range')) end";
    let printed = in_folder(&folder, "lua5.4").args(["-e", &format!("{user} print(m.outer(0))")]).succeeds();
    assert_eq!(printed, "trap: index out of range\n".repeat(3) + "8.0\n");

    build(
        &folder,
        &folder.write("set.kal", "var a[1]; var b = a[1] + 5; def get() b;"),
        "--target lua -o set.lua",
    );
    let user = "local m = require 'set' pcall(m.get) print(pcall(m.get))";
    assert_eq!(
        in_folder(&folder, "lua5.4").args(["-e", user]).succeeds(),
        "false\ttrap: the globals could not be set\n"
    );
}

#[test]
fn an_instance_that_is_freed_closes_its_files() {
    let folder = Folder::new();
    let source = folder.write(
        "files.kir",
        "kir 2\narray @name: [u8; 6] = \"main.c\"
         func @open() -> i64 export \"open\" {\n%1 = host open(0, @name[0], 6, 1)\nreturn %1\n}\n",
    );
    folder.write(
        "main.c",
        r#"#include <unistd.h>
        #include "files.h"
        int main(void) {
          files_instance *own;
          int64_t handle = 0;
          int free_before = dup(0);
          close(free_before);
          if (files_instance_new(&own) || files_call_open(own, &handle) || handle != 3) return 1;
          files_instance_free(own);
          return dup(0) != free_before || dup(0) != free_before + 1;
        }"#,
    );
    for target in native_targets() {
        build(&folder, &source, &format!("--target {target} --dir . -o files.o"));
        gcc(&folder, target).args(["main.c", "files.o"]).succeeds();
        a_out(&folder, target).succeeds();
    }

    build(&folder, &source, "--target wasm --dir . -o files.mjs");
    let user = r#"
        import { readdirSync } from "node:fs";
        import instantiate from "./files.mjs";
        const count = () => readdirSync("/proc/self/fd").length;
        const [before, kept, disposed] = [count(), instantiate(), instantiate()];
        kept.open(), disposed.open(), instantiate().open();
        Object.getOwnPropertySymbols(disposed).forEach((dispose) => disposed[dispose]());
        const left = count() - before;
        while (count() - before > 1) gc(), await new Promise(setImmediate);
        console.log(left, count() - before, kept.open());"#;
    let printed =
        in_folder(&folder, "node").arg("--expose-gc").arg(folder.write("user.mjs", user)).succeeds();
    assert_eq!(printed, "2 1 4n\n");
}

#[test]
fn libraries_of_one_name_never_share_an_instance() {
    let folder = Folder::new();
    let sources = [
        ("p.kal", "def f() 1;"),
        ("q.kal", "var a[99999]; def f() 2; def m_g() a[99998];"),
        ("r.wat", "(module)"),
        ("s.wat", "(module (memory 1))"),
    ];
    for (name, text) in sources {
        build(&folder, &folder.write(name, text), "-o m.o");
        std::fs::rename(folder.join("m.o"), folder.join(&format!("{name}.o"))).unwrap();
        std::fs::rename(folder.join("m.h"), folder.join(&format!("{name}.h"))).unwrap();
    }
    let main = "#include <stdio.h>\n#include \"q.kal.h\"
        int main(void) { m_instance *own; m_instance_new(&own); puts(m_call_m_g(own, NULL)); return m_g(); }";
    in_folder(&folder, "cc").arg(folder.write("main.c", main)).args(["p.kal.o", "q.kal.o", "-lm"]).succeeds();
    let printed = in_folder(&folder, folder.join("a.out").to_str().unwrap()).succeeds();
    assert_eq!(printed, "the instance is of another library with these names\n");
    in_folder(&folder, "cc").args(["-shared", "r.wat.o", "s.wat.o"]).fails(1, "m_instance_new");
}

#[test]
fn a_small_or_unknown_stack_overflows_as_a_trap() {
    let folder = Folder::new();
    let loads: String = (0..9000).map(|index| format!("(i64.load offset={index} (i32.const 0))")).collect();
    let text = format!(
        "(module (import \"env\" \"back\" (func $back)) (memory 1) (func (export \"out\") (call $back))
         (func (export \"wide\") (result i64) {loads} (call $back) {}))",
        "i64.rotl ".repeat(8999)
    );
    let main = r#"#include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <ucontext.h>
        #include "m.h"
        static m_instance *own;
        static const char *back(void *unused) { return m_call_out(own); }
        static void recurse(void) { puts(m_call_out(own)); }
        static void *go_wide(void *unused) { return (void *)m_call_wide(own, NULL); }
        int main(void) {
          ucontext_t here, there;
          pthread_t thread;
          pthread_attr_t small;
          void *reason;
          m_instance_new(&own, &(m_imports){NULL, back});
          getcontext(&there);
          there.uc_stack = (stack_t){.ss_sp = malloc(1 << 20), .ss_size = 1 << 20}, there.uc_link = &here;
          makecontext(&there, recurse, 0);
          swapcontext(&here, &there);
          pthread_attr_init(&small);
          pthread_attr_setstacksize(&small, 64 << 10);
          pthread_create(&thread, &small, go_wide, NULL);
          pthread_join(thread, &reason);
          puts(reason);
        }"#;
    for target in MACHINES {
        build(&folder, &folder.write("m.wat", &text), &format!("--target {target} -O0 -o m.o"));
        gcc(&folder, target).arg(folder.write("main.c", main)).arg("m.o").succeeds();
        assert_eq!(a_out(&folder, target).succeeds(), "stack overflow\n".repeat(2));
    }
}

#[test]
fn a_library_that_is_unloaded_gives_back_its_arrays() {
    let folder = Folder::new();
    build(&folder, &folder.write("m.kal", "var a[10000000]; def bump() a[5] = a[5] + 1;"), "-o m.o");
    in_folder(&folder, "cc").args(["-shared", "m.o", "-o", "m.so", "-lm"]).succeeds();
    let main = r#"#include <dlfcn.h>
        #include <sys/resource.h>
        int main(void) {
          setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30});
          for (int i = 0; i < 30; i++) {
            void *library = dlopen("./m.so", RTLD_NOW);
            if (((double (*)(void))dlsym(library, "bump"))() != 1 || dlclose(library)) return 1;
          }
        }"#;
    in_folder(&folder, "cc").arg(folder.write("main.c", main)).succeeds();
    in_folder(&folder, folder.join("a.out").to_str().unwrap()).succeeds();
}

#[test]
fn the_examples_of_the_docs_work() {
    let (folder, page) = (Folder::new(), std::fs::read_to_string(repo("docs/libraries.md")).unwrap());
    let example =
        |language: &str| page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    let source = folder.write("m.wat", example("wat"));
    build(&folder, &source, "--target lua -o m.lua");
    let printed = in_folder(&folder, "lua5.4").args(["-e", example("lua")]).succeeds();
    assert_eq!(printed, "130\tA\t65536\nfalse\ttrap: index out of range\n");
    build(&folder, &source, "--target wasm -o m.mjs");
    assert_eq!(in_folder(&folder, "node").arg(folder.write("user.mjs", example("js"))).succeeds(), "130\n");
    build(&folder, &source, "-o m.o");
    in_folder(&folder, "cc").arg(folder.write("user.c", example("c"))).arg("m.o").succeeds();
    assert_eq!(in_folder(&folder, folder.join("a.out").to_str().unwrap()).succeeds(), "130\n");
}
