/* IEEE 754 doubles in integer instructions, since kernels here use no double precision. `select`
 * needs the very bits that the host will report, or a region at the limit would be listed by one
 * backend and not by the other.
 *
 * Arithmetic takes and gives only zeros and normal numbers, which is all that measures come to.
 * Comparisons take any. */
#pragma once

#include "ops/measure/real.h"

#include <string.h>

struct GrayReal {
  static constexpr uint64_t sign = 1ULL << 63, unit = 1ULL << 52, infinity = 0x7ffULL << 52;
  uint64_t bits;

  GrayReal() = default;
  __device__ GrayReal(double value) { memcpy(&bits, &value, sizeof bits); }

  __device__ static GrayReal of_bits(uint64_t bits) {
    GrayReal real;
    real.bits = bits;
    return real;
  }

  /* Its size is digits() times 2 to the power of exponent(). */
  __device__ uint64_t size() const { return bits & ~sign; }
  __device__ uint64_t digits() const { return size() ? bits % unit + unit : 0; }
  __device__ int exponent() const { return (int)(size() / unit) - 1075; }
  __device__ int64_t order() const { return bits & sign ? -(int64_t)size() : (int64_t)size(); }

  __device__ static int leading_zeros(uint64_t word) {
    return word >> 32 ? __clz((uint32_t)(word >> 32)) : 32 + __clz((uint32_t)word);
  }

  /* To nearest, and a tie to even. If `digits` has lost any bits, it has 55 or more left and its
   * lowest is set. */
  __device__ static GrayReal rounded(uint64_t signs, uint64_t digits, int exponent) {
    if (!digits)
      return of_bits(0);
    const int shift = leading_zeros(digits);
    const uint64_t kept = digits << shift >> 11, rest = digits << shift & 0x7ff;
    /* The leading digit, and any carry out of it, add to the exponent. */
    return of_bits((signs & sign) + (uint64_t)(exponent - shift + 1085) * unit + kept +
                   (rest + kept % 2 > 0x400));
  }
};

#define GRAY_REAL_CALL static __attribute__((noinline, unused)) __device__

GRAY_KERNEL_INLINE bool operator<(GrayReal a, GrayReal b) {
  return a.order() < b.order() && a.size() <= a.infinity && b.size() <= b.infinity;
}
GRAY_KERNEL_INLINE bool operator>(GrayReal a, GrayReal b) {
  return b < a;
}
GRAY_KERNEL_INLINE bool operator==(GrayReal a, GrayReal b) {
  return a.order() == b.order() && a.size() <= a.infinity;
}

GRAY_REAL_CALL GrayReal operator+(GrayReal a, GrayReal b) {
  const GrayReal large = a.size() < b.size() ? b : a, small = a.size() < b.size() ? a : b;
  const int shift = gray_min(large.exponent() - small.exponent(), 63);
  const uint64_t whole = small.digits() << 10, first = large.digits() << 10;
  const uint64_t second = whole >> shift | (whole >> shift << shift != whole);
  return GrayReal::rounded(large.bits, (a.bits ^ b.bits) & a.sign ? first - second : first + second,
                           large.exponent() - 10);
}

GRAY_KERNEL_INLINE GrayReal operator-(GrayReal a, GrayReal b) {
  return a + GrayReal::of_bits(b.bits ^ b.sign);
}

GRAY_REAL_CALL GrayReal operator*(GrayReal a, GrayReal b) {
  const GrayWideSum product = (GrayWideSum)(a.digits() << 11) * (b.digits() << 11);
  return GrayReal::rounded(a.bits ^ b.bits, (uint64_t)(product >> 64) | ((uint64_t)product != 0),
                           a.exponent() + b.exponent() + 42);
}

GRAY_REAL_CALL GrayReal operator/(GrayReal a, GrayReal b) {
  const uint64_t divisor = b.digits();
  uint64_t quotient = 0, rest = a.digits();
  for (int i = 0; i <= 56; i++) {
    const bool fits = rest >= divisor;
    quotient = 2 * quotient + fits;
    rest = 2 * (fits ? rest - divisor : rest);
  }
  return GrayReal::rounded(a.bits ^ b.bits, quotient | (rest != 0),
                           a.exponent() - b.exponent() - 56);
}

/* By long division: each step brings down two digits and finds one. */
GRAY_REAL_CALL GrayReal gray_square_root(GrayReal value) {
  const int odd = value.exponent() & 1;
  uint64_t digits = value.digits() << (10 + odd), root = 0, rest = 0;
  for (int i = 0; i < 56; i++, digits <<= 2) {
    rest = 4 * rest + (digits >> 62);
    const bool fits = rest > 4 * root;
    rest -= fits ? 4 * root + 1 : 0;
    root = 2 * root + fits;
  }
  return GrayReal::rounded(0, root | (rest != 0), (value.exponent() - odd - 58) / 2);
}

GRAY_REAL_CALL GrayReal gray_real(GrayWide whole) {
  const GrayWideSum size = whole < 0 ? -(GrayWideSum)whole : (GrayWideSum)whole;
  const int shift = 64 - GrayReal::leading_zeros((uint64_t)(size >> 64));
  return GrayReal::rounded(whole < 0 ? GrayReal::sign : 0,
                           (uint64_t)(size >> shift) | (size >> shift << shift != size), shift);
}
