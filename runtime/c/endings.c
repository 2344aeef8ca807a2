/* How a library ends where nothing catches that: by `exit`, so that its caller's files are flushed. */

#include <stdio.h>
#include <stdlib.h>
__attribute__((noreturn)) static void kir_exit(int64_t status) {
  if (fflush(stdout) == EOF) kir_output_failed();
  exit((int)(status & 255));
}

#include <stdio.h>
#include <stdlib.h>
__attribute__((noreturn, cold)) static void kir_trap(const char *reason) {
  if (fflush(stdout) == EOF) kir_output_failed();
  fprintf(stderr, "trap: %s\n", reason);
  exit(70);
}
