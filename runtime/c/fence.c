/* A program's linear memory, whose loads and stores are not checked: one that is past the end faults. */

/* It is volatile so that it is made whole, in its turn, and also if nothing uses the value. With 32 bits there are
   too few addresses to leave free. */
#if UINTPTR_MAX > 0xffffffff
#define kir_fenced(view, array, index, offset) (*(volatile kir_any_##view *)(array + (index) + offset))
#else
#define kir_fenced(view, array, index, offset) \
  kir_at(view, array + kir_span(index, offset + sizeof(kir_any_##view), kir_length_##array) + offset)
#endif

#include <signal.h>
static uintptr_t kir_fenced_start;
/* Any other fault comes again, with no handler. */
static void kir_on_stray(int number, siginfo_t *fault, void *context) {
  (void)number, (void)context;
  if ((uintptr_t)fault->si_addr - kir_fenced_start < KIR_SLOT) kir_trap("index out of range");
}
static void kir_fence(void *start) {
  struct sigaction action = {.sa_sigaction = kir_on_stray, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
  kir_fenced_start = (uintptr_t)start;
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGBUS, &action, NULL);
}
