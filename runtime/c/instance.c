/* The instances of a library, and the calls into them. backends/src/library/glue.rs defines the sizes before this
   file, and after it the tables and the functions that the header declares. */

#include <pthread.h>
#include <setjmp.h>
#include <string.h>

#define KIR_HIDDEN __attribute__((visibility("hidden")))
/* Weak, so that a program links although it has the same library twice. */
#define KIR_INTERNAL __attribute__((weak, visibility("hidden")))
#define KIR_PUBLIC(head, symbol) \
  KIR_LINKAGE head KIR_SYMBOL(symbol); \
  head

struct kir_data {
  const char *bytes;
  size_t size;
};
struct kir_array {
  uint64_t length, max_length, element_bytes;
  /* It has all its room in the block, or grows at the block's end, or has pages of its own. */
  enum { KIR_WITHIN, KIR_LAST, KIR_APART } home;
  /* Where the block has its elements, or their address if they lie apart, and its length if it can grow. */
  size_t place, length_place;
  struct kir_data initial;
};
static const struct kir_data kir_globals;
static const struct kir_array kir_arrays[KIR_ARRAY_COUNT + 1];
static const char *const kir_missing_imports[KIR_IMPORT_COUNT + 1];
static void kir_initialise(void), kir_close_files(void);

struct kir_imports {
  void *context;
  void (*functions[KIR_IMPORT_COUNT + 1])(void);
};
struct kir_instance {
  /* Two libraries may have the same weak symbols, and then the linker mixes their functions. */
  uint64_t library;
  struct kir_pages block, apart[KIR_ARRAY_COUNT + 1];
  struct kir_imports imports;
  enum { KIR_UNMADE, KIR_UNSTARTED, KIR_READY } state;
  /* The reason of the latest trap. */
  char *reason;
};

/* The innermost call that this thread is making into the library. The module's code reads the first two. */
struct kir_call {
  char *block;
  uintptr_t stack_limit;
  struct kir_instance *instance;
  sigjmp_buf *catcher;
};
KIR_INTERNAL __thread struct kir_call kir_call KIR_SYMBOL(KIR_OWN "call") __attribute__((tls_model("initial-exec")));

#ifdef __linux__
extern int pthread_getattr_np(pthread_t, pthread_attr_t *);
#endif
static __thread uintptr_t kir_stack_floor, kir_stack_size;
/* A stack with no limit would let endless recursion take all memory. */
__attribute__((noinline)) static void kir_measure_stack(void) {
  kir_stack_size = 1;
#ifdef __linux__
  const size_t most = (size_t)1 << 30;
  pthread_attr_t attributes;
  void *floor;
  size_t size;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  if (pthread_attr_getstack(&attributes, &floor, &size) == 0) {
    kir_stack_size = size < most ? size : most;
    kir_stack_floor = (uintptr_t)floor + size - kir_stack_size;
  }
  pthread_attr_destroy(&attributes);
#endif
}

/* Below the limit there is room for the frame that passes it, one more, and the C that they call. Nothing tells
   where the stack of a coroutine ends, so a call that can be caught gets little of it, and shares that with the
   calls that its imports make. */
static inline uintptr_t kir_stack_limit(int is_caught) {
  const uintptr_t for_c = 64 << 10, frames = 2 * (uintptr_t)KIR_FRAME_BYTES, little = 32 << 10;
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  if (!kir_stack_size) kir_measure_stack();
  const uintptr_t half = kir_stack_size / 2;
  if (here - kir_stack_floor < kir_stack_size) {
    if (is_caught) return kir_stack_floor + frames + (for_c < half ? for_c : half);
    return kir_stack_floor + (frames + for_c < half ? frames + for_c : half);
  }
  if (!is_caught) return 0;
  int is_nested = here - (kir_call.stack_limit - little / 2) < little + little / 2;
  return is_nested ? kir_call.stack_limit : here - little;
}

/* Gives the call that is to go on afterwards. */
static inline struct kir_call kir_enter(struct kir_instance *instance, sigjmp_buf *catcher) {
  struct kir_call outer = kir_call;
  kir_call = (struct kir_call){instance->block.start, kir_stack_limit(catcher != NULL), instance, catcher};
  return outer;
}

/* These two give NULL or the reason of a trap. They are not inlined, since a library may have thousands of exports. */
struct kir_guard {
  struct kir_call outer;
  sigjmp_buf catcher;
};
__attribute__((noinline)) static const char *kir_end(const struct kir_guard *guard, const char *reason) {
  kir_call = guard->outer;
  return reason;
}
__attribute__((noinline)) static const char *kir_begin(struct kir_guard *guard, struct kir_instance *instance) {
  if (instance && instance->library != KIR_LIBRARY) return "the instance is of another library with these names";
  if (!instance || instance->state != KIR_READY) return "the instance did not start";
  guard->outer = kir_enter(instance, &guard->catcher);
  return (uintptr_t)guard < kir_call.stack_limit ? kir_end(guard, "stack overflow") : NULL;
}

/* The body of a function that runs the statements in `instance`, and gives NULL or the reason of their trap. */
#define KIR_CATCHING(...) \
  struct kir_guard guard; \
  const char *refusal = kir_begin(&guard, instance); \
  if (refusal) return refusal; \
  if (sigsetjmp(guard.catcher, 0)) return kir_end(&guard, instance->reason ? instance->reason : "out of memory"); \
  __VA_ARGS__ \
  return kir_end(&guard, NULL);

/* The reason may have a line end after it. It may be the instance's last one, which an import has passed on. */
KIR_INTERNAL __attribute__((noreturn)) void kir_on_trap(const char *reason) KIR_SYMBOL(KIR_OWN "trap");
void kir_on_trap(const char *reason) {
  size_t length = strlen(reason);
  char *copy = strndup(reason, length - (length > 0 && reason[length - 1] == '\n'));
  if (!kir_call.catcher) kir_trap(copy ? copy : reason);
  free(kir_call.instance->reason);
  kir_call.instance->reason = copy;
  siglongjmp(*kir_call.catcher, 1);
}

KIR_INTERNAL __attribute__((noreturn)) void kir_on_exit(int64_t status) KIR_SYMBOL(KIR_OWN "exit");
void kir_on_exit(int64_t status) {
  char reason[sizeof "exit 255"];
  if (!kir_call.catcher) kir_exit(status);
  snprintf(reason, sizeof reason, "exit %d", (unsigned char)status);
  kir_on_trap(reason);
}

/* After an import, which may have let another coroutine into the library. */
static inline void kir_resume(const struct kir_call *mine, const char *reason) {
  kir_call = *mine;
  if (reason) kir_on_trap(reason);
}

static uint64_t kir_most_bytes(const struct kir_array *array) { return array->max_length * array->element_bytes; }

static uint64_t kir_most_block_bytes(void) {
  for (const struct kir_array *array = kir_arrays; array->element_bytes; array++)
    if (array->home == KIR_LAST) return KIR_BLOCK_BYTES + kir_most_bytes(array);
  return KIR_BLOCK_BYTES;
}

static int kir_set_length(struct kir_instance *instance, size_t number, uint64_t length) {
  const struct kir_array *array = &kir_arrays[number];
  uint64_t size = length * array->element_bytes, most = kir_most_bytes(array);
  struct kir_pages *apart = &instance->apart[number];
  if (array->home == KIR_LAST && !kir_extend(&instance->block, array->place + size, array->place + most)) return 0;
  if (array->home == KIR_APART) {
    if (!kir_extend(apart, size, most)) return 0;
    memcpy(instance->block.start + array->place, &apart->start, sizeof apart->start);
  }
  if (array->max_length > array->length) memcpy(instance->block.start + array->length_place, &length, sizeof length);
  return 1;
}

/* Gives the elements, and their number through `count` unless that is NULL. */
static uint8_t *kir_bytes(struct kir_instance *instance, size_t number, size_t *count) {
  const struct kir_array *array = &kir_arrays[number];
  uint64_t length = array->length;
  if (count) *count = 0;
  if (!instance || instance->library != KIR_LIBRARY || instance->state == KIR_UNMADE) return NULL;
  if (array->max_length > length) memcpy(&length, instance->block.start + array->length_place, sizeof length);
  if (count) *count = (size_t)length;
  return (uint8_t *)(array->home == KIR_APART ? instance->apart[number].start : instance->block.start + array->place);
}

KIR_INTERNAL int64_t kir_on_grow(uint64_t count, uint64_t number) KIR_SYMBOL(KIR_OWN "grow");
int64_t kir_on_grow(uint64_t count, uint64_t number) {
  size_t old;
  kir_bytes(kir_call.instance, number, &old);
  int fits = count <= kir_arrays[number].max_length - old && kir_set_length(kir_call.instance, number, old + count);
  return fits ? (int64_t)old : -1;
}

#define KIR_NO_MEMORY "not enough memory for the program's arrays"
static const char *kir_make(struct kir_instance *instance, const struct kir_imports *imports) {
  instance->library = KIR_LIBRARY;
  if (imports) memcpy(&instance->imports, imports, sizeof *imports - sizeof *imports->functions);
  for (size_t number = 0; kir_missing_imports[number]; number++)
    if (!instance->imports.functions[number]) return kir_missing_imports[number];
  if (!kir_extend(&instance->block, KIR_BLOCK_BYTES, kir_most_block_bytes())) return KIR_NO_MEMORY;
  memcpy(instance->block.start, kir_globals.bytes, kir_globals.size);
  for (size_t number = 0; kir_arrays[number].element_bytes; number++)
    if (!kir_set_length(instance, number, kir_arrays[number].length)) return KIR_NO_MEMORY;
  instance->state = KIR_READY;
  for (const struct kir_array *array = kir_arrays; array->element_bytes; array++)
    memcpy(kir_bytes(instance, (size_t)(array - kir_arrays), NULL), array->initial.bytes, array->initial.size);
  return NULL;
}

static const char *kir_start(struct kir_instance *instance) { KIR_CATCHING(kir_initialise();) }

static const char *kir_new(struct kir_instance **made, const struct kir_imports *imports) {
  struct kir_instance *instance = *made = calloc(1, sizeof *instance);
  const char *reason = instance ? kir_make(instance, imports) : KIR_NO_MEMORY;
  if (!reason && (reason = kir_start(instance))) instance->state = KIR_UNSTARTED;
  return reason;
}

static const char *kir_stop(struct kir_instance *instance) { KIR_CATCHING(kir_close_files();) }

static void kir_release(struct kir_pages *pages, uint64_t most) {
  if (pages->start) munmap(pages->start, pages->is_reserved ? most + KIR_PAGE : pages->size);
}

static void kir_free(struct kir_instance *instance) {
  if (!instance || instance->library != KIR_LIBRARY) return;
  if (instance->state == KIR_UNSTARTED) instance->state = KIR_READY;
  kir_stop(instance);
  kir_release(&instance->block, kir_most_block_bytes());
  for (size_t number = 0; kir_arrays[number].element_bytes; number++)
    kir_release(&instance->apart[number], kir_most_bytes(&kir_arrays[number]));
  free(instance->reason);
  free(instance);
}

/* The instance of the C functions. It is made at the first call, which may come before any constructor of ours. */
static struct kir_instance *kir_shared_instance;

/* It is freed when the library is unloaded, but not at the exit, when other threads may still be calling. Only at
   the exit does a handler of `atexit` run before the destructors. The last destructor follows those of C++. */
static int kir_is_exiting, kir_is_unloading;
static void kir_note_exit(void) { kir_is_exiting = 1; }
__attribute__((destructor)) static void kir_note_unloading(void) { kir_is_unloading = !kir_is_exiting; }
__attribute__((destructor(101))) static void kir_free_shared(void) {
  if (kir_is_unloading) kir_free(kir_shared_instance);
}

static void kir_make_shared(void) {
  struct kir_instance *made;
  const char *reason = kir_new(&made, NULL);
  if (reason && made && made->state != KIR_UNMADE) kir_trap(reason);
  if (reason) fprintf(stderr, "error: %s\n", reason), exit(1);
  atexit(kir_note_exit);
  __atomic_store_n(&kir_shared_instance, made, __ATOMIC_RELEASE);
}
static inline struct kir_instance *kir_shared(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!__atomic_load_n(&kir_shared_instance, __ATOMIC_ACQUIRE)) pthread_once(&once, kir_make_shared);
  return kir_shared_instance;
}
