/* Checked places in arrays and in tables of functions, and arrays that grow. */

static inline uint64_t kir_index(uint64_t index, uint64_t length) {
  if (index >= length) kir_trap("index out of range");
  return index;
}

/* Traps unless `count` elements from `index` on are in the array. No length is above 2^32, so the first test
   keeps the sum from wrapping, and costs nothing for an index of 32 bits. */
static inline uint64_t kir_span(uint64_t index, uint64_t count, uint64_t length) {
  if ((index | count) >> 33 || index + count > length) kir_trap("index out of range");
  return index;
}

/* The bytes at any address, as an integer of any size. */
#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "This program's loads and stores of several bytes need a little-endian processor."
#endif
#define KIR_ANYWHERE __attribute__((aligned(1), may_alias))
typedef uint8_t kir_any_u8;
typedef int8_t kir_any_i8;
typedef uint16_t kir_any_u16 KIR_ANYWHERE;
typedef int16_t kir_any_i16 KIR_ANYWHERE;
typedef uint32_t kir_any_i32 KIR_ANYWHERE;
typedef int64_t kir_any_i64 KIR_ANYWHERE;
#define kir_at(view, address) (*(kir_any_##view *)(address))

static inline void kir_copy(void *to, const void *from, uint64_t count, uint64_t size) {
  __builtin_memmove(to, from, count * size);
}

static inline void kir_fill_bytes(void *to, int64_t value, uint64_t count) {
  __builtin_memset(to, (uint8_t)value, count);
}

#define kir_fill(type, to, value, count) \
  do { \
    type *kir_to = to, kir_value = (type)(value); \
    for (uint64_t kir_left = count; kir_left > 0; kir_left--) *kir_to++ = kir_value; \
  } while (0)

/* Through a volatile pointer, or the compiler would do it, and put all the zeros of the array in the file. */
static void kir_copy_in(void *to, const void *volatile from, uint64_t size) { __builtin_memcpy(to, from, size); }

#include <stdio.h>
#include <stdlib.h>
__attribute__((noreturn, cold)) static void kir_out_of_memory(void) {
  fputs("error: not enough memory for the program's arrays\n", stderr);
  exit(1);
}

#include <sys/mman.h>
#include <sys/resource.h>
/* The pages of an array that grows. They never move, so an address that C has been given stays good. */
struct kir_pages {
  char *start;
  uint64_t size;
  int is_reserved;
};
static int kir_map_at(char *wanted, size_t size) {
  char *given = mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (given != wanted && given != MAP_FAILED) munmap(given, size);
  return given == wanted;
}
/* The largest page of any system, and the distance between arrays that have no reservation. */
#define KIR_PAGE (UINT64_C(1) << 16)
#define KIR_SLOT (UINT64_C(1) << 33)
/* Reserves addresses for `max` bytes. `ulimit -v` would count those as memory, so under it the array starts in
   the empty middle of the address space instead, where it can have all that the limit leaves. */
static int kir_place(struct kir_pages *pages, uint64_t max) {
  struct rlimit limit;
  int reserves = max < SIZE_MAX / 2 && getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
  char *start = reserves ? mmap(NULL, max, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
  if (start != MAP_FAILED) return pages->start = start, pages->is_reserved = 1;
  for (uint64_t slot = (uintptr_t)&start / 2 / KIR_SLOT; slot > 0; slot--) {
    start = (char *)(uintptr_t)(slot * KIR_SLOT);
    if (kir_map_at(start, KIR_PAGE)) return pages->start = start, pages->size = KIR_PAGE, 1;
  }
  return 0;
}
static int kir_extend(struct kir_pages *pages, uint64_t size, uint64_t max) {
  if (!pages->start && !kir_place(pages, max + KIR_PAGE)) return 0;
  if (size <= pages->size) return 1;
  char *end = pages->start + pages->size;
  size_t more = (size - pages->size + KIR_PAGE - 1) / KIR_PAGE * KIR_PAGE;
  if (pages->is_reserved ? mprotect(end, more, PROT_READ | PROT_WRITE) != 0 : !kir_map_at(end, more)) return 0;
  pages->size += more;
  return 1;
}
/* Nothing takes the address of the start or the length, so the compiler knows that no store changes them.
   Nothing else is mapped within `reach` bytes of the start. */
#define KIR_GROWING(type, name, max, reach) \
  static type *name; \
  static uint64_t kir_length_##name; \
  __attribute__((noinline)) static int64_t kir_grow_##name(uint64_t count) { \
    static struct kir_pages pages; \
    uint64_t old = kir_length_##name, size = sizeof(type); \
    if (count > max - old || !kir_extend(&pages, (old + count) * size, reach)) return -1;      \
    name = (type *)pages.start; \
    kir_length_##name = old + count; \
    return (int64_t)old; \
  }

/* The functions of one signature have `count` numbers from `first` on. */
static inline uint32_t kir_callee(uint32_t reference, uint32_t first, uint32_t count) {
  if (reference - first >= count) kir_trap(reference == 0 ? "null function" : "wrong signature");
  return reference - first;
}
