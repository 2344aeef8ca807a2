//! What is particular to x86-64.

use crate::common::Folder;
use crate::support::*;

const X64: &str = "x64";

#[test]
fn baseline_code_has_nothing_beyond_sse2() {
    for name in ["kir/ops_float", "kir/ops_integer", "kir2/ops_i32", "kir2/ops_f32", "kir2/ops_conversions"] {
        let assembly = emit(X64, &case(name), &["-O0", "--cpu", "baseline"]);
        let folder = Folder::new();
        folder.write("prog.s", assembly);
        cc(X64, &folder, &["-Wa,-march=generic64", "prog.s"]);
    }
}

#[test]
fn integers_of_32_bits_and_byte_accesses_take_no_instructions_to_widen() {
    let items = "array @m: [u8; 64..4294967296]\nfunc @f(%p: i32, %k: i32) -> i32 {
        %x = load.i32 @m[%p + 8]\n%y = mul %x, %k\nreturn %y\n}";
    let body = code_of_f(X64, items);
    assert_eq!(mnemonics(&body), ["lea", "cmp", "ja", "mov", "imul"], "{body}");
    assert!(body.contains("imul 8(%r15,%rdi), %eax"), "{body}");
}

/// The processor traps after each instruction, and the handler unwinds from there.
#[test]
#[cfg(target_arch = "x86_64")]
fn the_stack_unwinds_from_every_instruction() {
    let caller = r#"
        #define _GNU_SOURCE
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <ucontext.h>
        #include <unistd.h>
        #include <unwind.h>
        extern char ours_start[], ours_end[];
        long outer(long, long, long, long, long, long, long, long, long);
        double probe(double x) { return x; }
        static void *main_base;
        static int steps, lost;
        static _Unwind_Reason_Code look(struct _Unwind_Context *frame, void *found) {
          *(int *)found |= (void *)_Unwind_GetGR(frame, 6) == main_base && _Unwind_GetIP(frame) < (size_t)ours_start;
          return _URC_NO_REASON;
        }
        static void step(int signal, siginfo_t *info, void *context) {
          char *at = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
          int found = 0;
          if (at < ours_start || at >= ours_end) return;
          _Unwind_Backtrace(look, &found);
          steps++, lost += !found;
        }
        static void report(void) { dprintf(1, " %s, lost %d", steps > 200 ? "stepped" : "idle", lost), _exit(0); }
        int main(void) {
          sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, 0);
          atexit(report);
          main_base = __builtin_frame_address(0);
          asm volatile("pushf; orl $256, (%rsp); popf");
          outer(0, 2, 3, 4, 5, 6, 7, 8, 9), outer(1, 2, 3, 4, 5, 6, 7, 8, 9), outer(9, 2, 3, 4, 5, 6, 7, 8, 9);
        }"#;
    let mark = |name| format!(".globl {name}\n{name}:\n.section .note.GNU-stack\n");
    let (start, end) = (mark("ours_start"), mark("ours_end"));
    let files = [("nested.kir", NESTED), ("main.c", caller), ("start.s", &start), ("end.s", &end)];
    for (make, name) in MAKE_NESTED {
        let printed = script(X64, &files, &[make, &format!("gcc main.c start.s {name} end.s"), "./a.out"]);
        assert!(printed.ends_with(" stepped, lost 0"), "{printed}");
    }
}
