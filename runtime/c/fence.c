/* A program's linear memory, whose loads and stores are not checked: one that is past the end faults. */

/* Each access has to be made, whole and in its turn. gcc works out the address of a volatile one by an instruction of
   its own, so it gets empty statements of assembly instead. clang needs one only to keep a load from becoming part
   of a conditional move, which it may then skip. */
#ifdef __clang__
#define KIR_KEPT volatile
#define kir_after_load(value) __asm__("" : "+r"(value))
#define kir_after_store(array) (void)0
#else
#define KIR_KEPT
#define kir_after_load(value) __asm__ volatile("" : : "r"(value))
#define kir_after_store(array) __asm__ volatile("" : : "m"(*(char(*)[SIZE_MAX / 16])array))
#endif
/* With 32 bits there are too few addresses to leave free, so there the index is checked after all. */
static inline uint64_t kir_span_if_narrow(uint64_t index, uint64_t count, uint64_t length) {
  return sizeof(void *) < 8 ? kir_span(index, count, length) : index;
}
#define kir_in(view, array, index, offset) \
  (*(KIR_KEPT kir_any_##view *)(array + offset + \
                                kir_span_if_narrow(index, offset + sizeof(kir_any_##view), kir_length_##array)))
#define kir_get(view, array, index, offset) \
  __extension__({ \
    __auto_type kir_got = +kir_in(view, array, index, offset); \
    kir_after_load(kir_got); \
    kir_got; \
  })
#define kir_put(view, array, index, offset, value) \
  do { \
    kir_in(view, array, index, offset) = value; \
    kir_after_store(array); \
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
