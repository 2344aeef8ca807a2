/* The streams of a library, which are its caller's. It handles no signal. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
__attribute__((noreturn, cold)) static void kir_output_failed(void) {
  if (errno == EPIPE || errno == ECONNRESET) exit(0);
  perror("error: cannot write the output");
  exit(1);
}

#include <stdio.h>
static inline void kir_putc(int64_t byte) {
  if (putchar((unsigned char)byte) == EOF) kir_output_failed();
}

#include <stdio.h>
#include <stdlib.h>
static int64_t kir_getc(void) {
  int byte;
  while ((byte = getchar()) == EOF && !feof(stdin)) {
    if (!kir_can_retry(0)) {
      perror("error: cannot read the input");
      exit(1);
    }
    clearerr(stdin);
  }
  return byte;
}

#include <stdio.h>
static void kir_system_flush(void) {
  if (fflush(stdout) == EOF) kir_output_failed();
}

/* C does not tell what `stdin` holds. */
static int64_t kir_system_holds_input(void) { return 1; }
