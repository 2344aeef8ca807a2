/* The ops that C has no exact operator for, and printing. */

#define kir_add(a, b) ((int64_t)((uint64_t)(a) + (uint64_t)(b)))

#define kir_sub(a, b) ((int64_t)((uint64_t)(a) - (uint64_t)(b)))

#define kir_mul(a, b) ((int64_t)((uint64_t)(a) * (uint64_t)(b)))

#define kir_shl(a, b) ((int64_t)((uint64_t)(a) << ((b) & 63)))

#define kir_shr(a, b) ((int64_t)((uint64_t)(a) >> ((b) & 63)))

#define kir_sar(a, b) ((int64_t)(a) >> ((b) & 63))

static inline int64_t kir_rotl(uint64_t a, int64_t b) { return (int64_t)(a << (b & 63) | a >> (-(uint64_t)b & 63)); }

static inline int64_t kir_rotr(uint64_t a, int64_t b) { return (int64_t)(a >> (b & 63) | a << (-(uint64_t)b & 63)); }

static inline uint32_t kir_rotl32(uint32_t a, uint32_t b) { return a << (b & 31) | a >> (-b & 31); }

static inline uint32_t kir_rotr32(uint32_t a, uint32_t b) { return a >> (b & 31) | a << (-b & 31); }

static inline void kir_check_divisor(uint64_t b) {
  if (b == 0) kir_trap("division by zero");
}

static inline int64_t kir_div(int64_t a, int64_t b) {
  kir_check_divisor(b);
  return b == -1 ? kir_sub(0, a) : a / b;
}

static inline int64_t kir_rem(int64_t a, int64_t b) {
  kir_check_divisor(b);
  return b == -1 ? 0 : a % b;
}

static inline uint32_t kir_div32(uint32_t a, uint32_t b) {
  kir_check_divisor(b);
  return b == -1u ? -a : (uint32_t)((int32_t)a / (int32_t)b);
}

static inline uint32_t kir_rem32(uint32_t a, uint32_t b) {
  kir_check_divisor(b);
  return b == -1u ? 0 : (uint32_t)((int32_t)a % (int32_t)b);
}

static inline int64_t kir_udiv(uint64_t a, uint64_t b) { return kir_check_divisor(b), (int64_t)(a / b); }

static inline int64_t kir_urem(uint64_t a, uint64_t b) { return kir_check_divisor(b), (int64_t)(a % b); }

static inline uint32_t kir_udiv32(uint32_t a, uint32_t b) { return kir_check_divisor(b), a / b; }

static inline uint32_t kir_urem32(uint32_t a, uint32_t b) { return kir_check_divisor(b), a % b; }

static inline int64_t kir_clz64(uint64_t a) { return a ? __builtin_clzll(a) : 64; }

static inline int64_t kir_ctz64(uint64_t a) { return a ? __builtin_ctzll(a) : 64; }

static inline int64_t kir_popcnt64(uint64_t a) { return __builtin_popcountll(a); }

static inline uint32_t kir_clz32(uint32_t a) { return a ? __builtin_clz(a) : 32; }

static inline uint32_t kir_ctz32(uint32_t a) { return a ? __builtin_ctz(a) : 32; }

static inline uint32_t kir_popcnt32(uint32_t a) { return __builtin_popcount(a); }

/* Unlike `!=`, false for NaN. */
#define kir_fne(a, b) __builtin_islessgreater(a, b)

/* Not a cast in place: gcc makes a branch of a comparison that is cast. */
static inline double kir_truth(int64_t bit) { return (double)bit; }

static inline int64_t kir_ftoi(double x) {
  if (__builtin_fabs(x) < 0x1p63) return (int64_t)x;
  return x > 0 ? INT64_MAX : x < 0 ? INT64_MIN : 0;
}

static inline int64_t kir_toindex(double x) { return __builtin_fabs(x) < 0x1p63 ? (int64_t)x : INT64_MIN; }

static inline int64_t kir_ftou(double x) { return x >= 0x1p64 ? -1 : x > 0 ? (int64_t)(uint64_t)x : 0; }

static inline uint32_t kir_ftoi32(double x) {
  return (uint32_t)(__builtin_fabs(x) < 0x1p31 ? (int32_t)x : x > 0 ? INT32_MAX : x < 0 ? INT32_MIN : 0);
}

static inline uint32_t kir_ftou32(double x) { return x >= 0x1p32 ? UINT32_MAX : x > 0 ? (uint32_t)x : 0; }

static inline int64_t kir_tobits64(double x) { return (union { double x; int64_t bits; }){x}.bits; }

static inline double kir_frombits64(int64_t bits) { return (union { int64_t bits; double x; }){bits}.x; }

static inline uint32_t kir_tobits32(float x) { return (union { float x; uint32_t bits; }){x}.bits; }

static inline float kir_frombits32(uint32_t bits) { return (union { uint32_t bits; float x; }){bits}.x; }

#include <math.h>
/* C's `fmod` takes half the time of the one in KIR's library. Whole numbers need only an integer division. */
static inline double kir_fmod(double a, double b) {
  if (__builtin_expect(fabs(a) < 0x1p63 && b >= 1 && b < 0x1p63, 1)) {
    int64_t whole_a = (int64_t)a, whole_b = (int64_t)b;
    if (__builtin_expect((double)whole_a == a && (double)whole_b == b, 1))
      return copysign((double)(whole_a % whole_b), a);
  }
  return fmod(a, b);
}

__attribute__((noinline)) static void kir_puts(const char *text) {
  while (*text) kir_putc(*text++);
}

#include <math.h>
#include <stdio.h>
#include <string.h>
/* C's `%f` does the hard part, which is huge numbers and those near a tie. That makes this faster than the one in
   KIR's library, to run and to compile. */
__attribute__((noinline)) static void kir_putf(double x) {
  char text[352], *start = text + sizeof text;
  if (fabs(x) < 1e12) {
    int64_t whole = (int64_t)fabs(x);
    double scaled = (fabs(x) - (double)whole) * 1e6 + 0.5;
    int64_t millionths = (int64_t)scaled;
    if (fabs(scaled - (double)millionths - 0.5) < 0.4999) {
      uint64_t digits = (uint64_t)(whole * 1000000 + millionths);
      *--start = 0;
      for (int place = 0; place < 7 || digits; place++, digits /= 10) {
        if (place == 6) *--start = '.';
        *--start = (char)('0' + digits % 10);
      }
      if (signbit(x)) *--start = '-';
      kir_puts(start);
      return;
    }
  }
  if (!isfinite(x)) {
    kir_puts(x != x ? "nan" : x < 0 ? "-inf" : "inf");
    return;
  }
  /* Between the whole part and the six decimals stands the locale's point, which may be several bytes. */
  char *decimals = text + snprintf(text, sizeof text, "%f", x) - 6;
  text[strspn(text, "-0123456789")] = 0;
  kir_puts(text);
  kir_putc('.');
  kir_puts(decimals);
}
