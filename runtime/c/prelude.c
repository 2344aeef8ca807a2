/* The prelude of the C target is this file, then those that runtime/src/preludes.rs lists. Emitted code
   gets only the paragraphs that it needs: a paragraph defines the prelude names that no earlier one mentions,
   and one with none of them always stays. */

#define _DEFAULT_SOURCE 1
#define _FILE_OFFSET_BITS 64

#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__ || defined __NO_SIGNED_ZEROS__ || defined __RECIPROCAL_MATH__
#error "This program needs exact floats: compile it without -ffast-math, -Ofast and their parts."
#endif

/* Floats are never fused, and a program may well compare in vain, index in vain, recurse without end or leave
   things unused. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wxor-used-as-pow"
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma clang diagnostic ignored "-Wunneeded-internal-declaration"
#pragma clang diagnostic ignored "-Wself-assign"
#pragma float_control(precise, on)
#pragma STDC FP_CONTRACT OFF
/* Else clang may narrow a loop's float counter to 32 bits although it passes 2^31. */
#pragma clang fp exceptions(maytrap)
#else
#pragma GCC optimize("fp-contract=off")
/* gcc's vectorisers fuse in spite of that, and can take the wrong lane for a value that leaves a loop. */
#pragma GCC optimize("no-tree-loop-vectorize", "no-tree-slp-vectorize")
#if defined __x86_64__ && __FLT_EVAL_METHOD__ != 0
#pragma GCC target("fpmath=sse")
#endif
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wbool-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Warray-bounds"
#endif
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#pragma GCC diagnostic ignored "-Wunterminated-string-initialization"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-parameter"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"

/* Recursion must not become a loop, so that a missing base case overflows the stack. */
#ifdef __clang__
#define KIR_RECURSIVE __attribute__((disable_tail_calls))
#else
#pragma GCC optimize("no-optimize-sibling-calls")
#define KIR_RECURSIVE
#endif

/* Optimising so large or tangled a function would take minutes, or crash the compiler. */
#ifdef __clang__
#define KIR_HUGE __attribute__((noinline, optnone))
#else
#define KIR_HUGE __attribute__((noinline, optimize("O0")))
#endif

#define KIR_QUOTE(text) #text
#define KIR_EXPAND_AND_QUOTE(text) KIR_QUOTE(text)
#define KIR_SYMBOL(name) __asm__(KIR_EXPAND_AND_QUOTE(__USER_LABEL_PREFIX__) name)

/* The compiler cannot fold or rewrite a call through a volatile pointer. */
#define KIR_EXTERN(result, pointer, symbol, parameters) \
  result kir_symbol_##pointer parameters KIR_SYMBOL(symbol); \
  static result (*const volatile pointer) parameters = kir_symbol_##pointer

/* Weak, so that two libraries with the same export link. Never inlined, since the caller's floats may fuse. */
#define KIR_EXPORT(head, symbol) \
  __attribute__((weak, noinline)) head KIR_SYMBOL(symbol); \
  head

#include <poll.h>
/* Whoever shares stdin or stdout with us may have made it non-blocking. */
static void kir_wait_for(int descriptor) {
  struct pollfd wanted = {descriptor, descriptor == 0 ? POLLIN : POLLOUT, 0};
  poll(&wanted, 1, -1);
}

#include <errno.h>
/* Whether a read or write that failed is worth another try. If so, it waits until that can go ahead. */
static int kir_can_retry(int descriptor) {
  if (errno != EAGAIN && errno != EINTR) return 0;
  kir_wait_for(descriptor);
  return 1;
}
