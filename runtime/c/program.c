/* The streams, endings and stack of a program. */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
/* Output has a buffer of its own. C's drops its contents when a write would block, and a signal handler
   cannot tell how much of it has been written. */
static volatile char kir_output[8192];
static volatile sig_atomic_t kir_written, kir_printed;
/* The same as `kir_printed`, but the compiler may keep it in a register. */
static size_t kir_next;
enum { KIR_COMPUTING, KIR_WRITING, KIR_IN_FOREIGN_CALL };
/* A signal that comes during a write or a foreign call is noted, and takes effect afterwards. */
static volatile sig_atomic_t kir_activity, kir_signal;
__attribute__((noreturn, cold)) static void kir_die_of_signal(void) {
  signal(kir_signal, SIG_DFL);
  raise(kir_signal);
  _Exit(128 + kir_signal);
}
/* A foreign function may have files of its own. */
__attribute__((noreturn, cold)) static void kir_abort(int status) {
  fflush(NULL);
  _Exit(status);
}
__attribute__((noreturn, cold)) static void kir_output_failed(void) {
  if (kir_signal) kir_die_of_signal();
  if (errno == EPIPE || errno == ECONNRESET) kir_abort(0);
  perror("error: cannot write the output");
  kir_abort(1);
}
/* How many bytes wait in C's stdout. Where the system does not tell, it counts as full. */
#ifdef __linux__
extern size_t __fpending(FILE *);
#define kir_held_by_c() __fpending(stdout)
#else
#define kir_held_by_c() sizeof kir_output
#endif
/* Writes what C's stdout holds, which is the older, and then our own. */
__attribute__((noinline)) static void kir_flush(void) {
  kir_activity = KIR_WRITING;
  if (kir_held_by_c() > 0) kir_wait_for(1);
  if (fflush(stdout) == EOF || ferror(stdout)) kir_output_failed();
  while (kir_written < kir_printed) {
    ssize_t count = write(1, (const char *)kir_output + kir_written, (size_t)(kir_printed - kir_written));
    if (count >= 0) kir_written += (int)count;
    else if (!kir_can_retry(1)) kir_output_failed();
  }
  kir_written = kir_printed = 0;
  kir_next = 0;
  kir_activity = KIR_COMPUTING;
  if (kir_signal) kir_die_of_signal();
}

/* The byte after which the output is flushed, if there is one. */
static int kir_line_end = -1;

static inline void kir_putc(int64_t byte) {
  kir_output[kir_next++] = (char)byte;
  kir_printed = (int)kir_next;
  if (__builtin_expect(kir_next == sizeof kir_output || (unsigned char)byte == kir_line_end, 0)) kir_flush();
}

/* Makes sure that what C prints next follows what we have printed. C's stdout stays under half of the
   buffer that it has on a pipe, so that it need not write by itself. */
static void kir_hand_over(void) {
  if (kir_held_by_c() + (size_t)kir_printed > 2048) kir_flush();
  kir_activity = KIR_WRITING;
  for (; kir_written < kir_printed; kir_written++)
    if (putchar_unlocked((unsigned char)kir_output[kir_written]) == EOF) kir_output_failed();
  kir_written = kir_printed = 0;
  kir_next = 0;
  kir_activity = KIR_COMPUTING;
  if (kir_signal) kir_flush();
}

static inline void kir_begin_foreign_call(void) {
  kir_hand_over();
  kir_activity = KIR_IN_FOREIGN_CALL;
}
static inline void kir_end_foreign_call(void) {
  kir_activity = KIR_COMPUTING;
  if (kir_signal) kir_flush();
}

__attribute__((noreturn)) static void kir_exit(int64_t status) {
  kir_flush();
  exit((int)(status & 255));
}

__attribute__((noreturn, cold)) static void kir_trap(const char *reason) {
  kir_flush();
  fprintf(stderr, "trap: %s\n", reason);
  kir_abort(70);
}

static unsigned char kir_input[8192];
static ssize_t kir_input_next, kir_input_end;
/* Whoever types the input should first see the question. The end of the input is final. */
static int kir_refill(void) {
  static int has_ended;
  if (has_ended) return 0;
  kir_flush();
  while ((kir_input_end = read(0, kir_input, sizeof kir_input)) < 0) {
    if (!kir_can_retry(0)) {
      perror("error: cannot read the input");
      kir_abort(1);
    }
  }
  kir_input_next = 0;
  has_ended = kir_input_end == 0;
  return !has_ended;
}
static inline int64_t kir_getc(void) {
  return kir_input_next < kir_input_end || kir_refill() ? kir_input[kir_input_next++] : -1;
}

static struct sigaction kir_action;
/* The output is flushed, and then the program dies of the first signal. An alarm gives a foreign function
   one second to return, and the reader of the output one second to take it. */
static void kir_on_signal(int number) {
  if (number == SIGALRM && kir_activity != KIR_IN_FOREIGN_CALL) kir_die_of_signal();
  if (number != SIGALRM) {
    if (kir_signal) return;
    kir_signal = number;
    sigaction(SIGALRM, &kir_action, NULL);
  }
  alarm(1);
  if (number == SIGALRM || kir_activity == KIR_COMPUTING) kir_flush();
}
/* A signal that is ignored, as under nohup, or that a library handles, stays so. */
static void kir_catch(int number) {
  struct sigaction former;
  sigaction(number, &kir_action, &former);
  if (former.sa_handler != SIG_DFL) sigaction(number, &former, NULL);
}
static void kir_start(void) {
  /* A write that fails then says so, instead of ending the program. */
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  kir_action.sa_handler = kir_on_signal;
  kir_action.sa_flags = SA_NODEFER | SA_ONSTACK | SA_RESTART;
  kir_catch(SIGINT);
  kir_catch(SIGTERM);
  kir_catch(SIGHUP);
  if (isatty(1)) kir_line_end = '\n';
}

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
static struct {
  void (*entry)(void);
  uintptr_t top, extent;
  sigset_t mask;
  struct sigaction former;
} kir_stack;
/* Any other fault comes again, and gets the former action. */
static void kir_on_fault(int number, siginfo_t *fault, void *context) {
  (void)context;
  if (kir_stack.top - (uintptr_t)fault->si_addr < kir_stack.extent) kir_trap("stack overflow");
  sigaction(number, &kir_stack.former, NULL);
}
static void *kir_thread(void *unused) {
  static char room[1 << 16];
  stack_t spare = {.ss_sp = room, .ss_size = sizeof room};
  struct sigaction action = {.sa_sigaction = kir_on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
  kir_stack.top = (uintptr_t)&spare;
  sigaltstack(&spare, NULL);
  sigaction(SIGSEGV, &action, &kir_stack.former);
  pthread_sigmask(SIG_SETMASK, &kir_stack.mask, NULL);
  kir_stack.entry();
  return unused;
}
/* Runs `entry` on a stack of `size` bytes, or as many as can be had, above `guard` bytes that fault. */
static void kir_run_on_stack(void (*entry)(void), size_t size, size_t guard) {
  pthread_t thread;
  pthread_attr_t attributes;
  sigset_t all;
  /* Signals must go to the thread that prints. */
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &kir_stack.mask);
  pthread_attr_init(&attributes);
  pthread_attr_setguardsize(&attributes, guard);
  kir_stack.entry = entry;
  for (;; size /= 2) {
    if (pthread_attr_setstacksize(&attributes, size) != 0) kir_trap("stack overflow");
    kir_stack.extent = size + guard;
    if (pthread_create(&thread, &attributes, kir_thread, NULL) == 0) break;
  }
  pthread_join(thread, NULL);
  pthread_sigmask(SIG_SETMASK, &kir_stack.mask, NULL);
}

static void kir_system_flush(void) { kir_flush(); }

static int64_t kir_system_holds_input(void) { return kir_input_next < kir_input_end; }
