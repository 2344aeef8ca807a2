/* What the code of a library with instances gets from instance.c, in place of endings.c. */

#define KIR_OF_GLUE(name) KIR_SYMBOL(KIR_OWN name) __attribute__((visibility("hidden")))

__attribute__((noreturn)) void kir_exit(int64_t status) KIR_OF_GLUE("exit");

__attribute__((noreturn, cold)) void kir_trap(const char *reason) KIR_OF_GLUE("trap");

int64_t kir_grow_array(uint64_t count, uint64_t number) KIR_OF_GLUE("grow");

extern __thread struct {
  char *block;
  uintptr_t stack_limit;
} kir_call KIR_OF_GLUE("call") __attribute__((tls_model("initial-exec")));

#define kir_check_stack() \
  if ((uintptr_t)__builtin_frame_address(0) < kir_call.stack_limit) kir_trap("stack overflow")
