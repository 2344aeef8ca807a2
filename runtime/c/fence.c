/* A program's linear memory, whose loads and stores are not checked: one that is past the end faults. */

/* The empty statements of assembly see to it that each access is made, whole and in its turn. `volatile` would do that
   too, but gcc then works out each address by an instruction of its own. With 32 bits there are too few addresses to
   leave free, so there the index is checked after all. */
#define kir_in(view, array, index, offset)                                                             \
  ((kir_any_##view *)(array + offset +                                                                 \
                      kir_span_if_narrow(index, offset + sizeof(kir_any_##view), kir_length_##array)))
static inline uint64_t kir_span_if_narrow(uint64_t index, uint64_t count, uint64_t length) {
  return sizeof(void *) < 8 ? kir_span(index, count, length) : index;
}
#define kir_get(view, array, index, offset)                      \
  __extension__({                                                \
    __auto_type kir_got = +*kir_in(view, array, index, offset);  \
    __asm__ volatile("" : : "r"(kir_got));                       \
    kir_got;                                                     \
  })
#define kir_put(view, array, index, offset, value)                  \
  do {                                                              \
    kir_any_##view *kir_where = kir_in(view, array, index, offset); \
    *kir_where = value;                                             \
    __asm__ volatile("" : : "m"(*kir_where));                       \
  } while (0)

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
