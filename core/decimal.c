/* printf needs up to three tries to find the shortest digits, and is ten times as slow at each.
 * This follows Adams, "Ryu: fast float-to-string conversion" (PLDI 2018), but only for the sizes
 * that measurements have. There 128 bits hold each product exactly, so it needs no large tables. */
#include "core/decimal.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define LEAST_QUICK 0x1p-33 /* its scale, 5^27, is the last power of five that fits 64 bits */
#define MOST_QUICK 0x1p53

enum { MOST_DIGITS = 20, MANTISSA_BITS = 52, EXPONENT_BIAS = 1023 };

#define TENS(tens)                                                                                 \
  tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

/* Writes the digits so that they end at `end`, and returns their start. An odd number of them
 * has a zero before it. */
static char *put_digits_before(char *end, uint64_t number) {
  static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5") TENS("6")
      TENS("7") TENS("8") TENS("9");
  for (; number >= 100; number /= 100)
    memcpy(end -= 2, &pairs[number % 100 * 2], 2);
  memcpy(end - 2, &pairs[number * 2], 2);
  return end - 1 - (number >= 10);
}

static char *put_digits(char *text, uint64_t number) {
  char room[2 * MOST_DIGITS] = {};
  const char *first = put_digits_before(room + MOST_DIGITS, number);
  memcpy(text, first, MOST_DIGITS); /* a fixed length needs no call */
  return text + (room + MOST_DIGITS - first);
}

char *gray_put_integer(char *text, int64_t number) {
  *text = '-';
  return put_digits(text + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

static uint64_t power_of_five(int exponent) {
  static const uint32_t small[] = {1, 5, 25, 125, 625, 3125, 15625, 78125};
  static const uint64_t large[] = {1, 390625, 152587890625, 59604644775390625};
  return small[exponent % 8] * large[exponent / 8];
}

/* digits / 10^decimals */
typedef struct {
  uint64_t digits;
  int decimals;
} Decimal;

/* For a number that is not whole. All that lies between the midpoints to its neighbours reads back
 * as it. The midpoints have more decimals than it has, so neither is ever the shortest. */
static Decimal shortest(double number) {
  uint64_t bits = 0;
  memcpy(&bits, &number, sizeof bits);
  const int exponent = (int)(bits >> MANTISSA_BITS) - EXPONENT_BIAS;
  const uint64_t fraction = bits & ((UINT64_C(1) << MANTISSA_BITS) - 1);
  const uint64_t quarters = 4 * (fraction | UINT64_C(1) << MANTISSA_BITS);

  /* A scale that gives 18 or 19 digits. 78913 / 2^18 is log10(2). */
  int decimals = 17 - ((exponent * 78913) >> 18);
  const int shift = MANTISSA_BITS + 2 - exponent - decimals;
  const __uint128_t scale = power_of_five(decimals);
  const __uint128_t middle = quarters * scale;
  uint64_t low = (uint64_t)((middle - (fraction ? 2 : 1) * scale) >> shift);
  uint64_t high = (uint64_t)((middle + 2 * scale) >> shift);
  uint64_t digits = (uint64_t)(middle >> shift);

  bool has_rest = (__uint128_t)digits << shift != middle;
  uint64_t dropped = 0;
  for (; low / 10 < high / 10; low /= 10, high /= 10, digits /= 10, decimals--) {
    has_rest |= dropped != 0;
    dropped = digits % 10;
  }
  const bool rounds_up = dropped > 5 || (dropped == 5 && (has_rest || digits % 2));
  return (Decimal){digits + (rounds_up || digits == low), decimals};
}

/* Leading zeros would cost digits in readers that take only 17, so small numbers get an exponent.
 */
static char *put_decimal(char *text, Decimal number) {
  char room[MOST_DIGITS];
  const char *first = put_digits_before(room + MOST_DIGITS, number.digits);
  const int length = (int)(room + MOST_DIGITS - first);
  const int whole = length - number.decimals;
  if (whole <= 0 && whole > -4)
    return mempcpy(mempcpy(text, "0.000", (size_t)(2 - whole)), first, (size_t)length);
  const int leading = MAX(whole, 1);
  text = mempcpy(text, first, (size_t)leading);
  *text = '.';
  text = mempcpy(text + (length > leading), first + leading, (size_t)(length - leading));
  if (whole > 0)
    return text;
  text = (char *)mempcpy(text, "e-", 2) + 2;
  put_digits_before(text, (uint64_t)(1 - whole)); /* with a leading zero, if it is below 10 */
  return text;
}

static char *put_slowly(char *text, double number) {
  static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
    if (g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, formats[i], number), NULL) == number)
      break;
  return mempcpy(mempcpy(text, digits, strlen(digits)), ".0", strpbrk(digits, ".e") ? 0 : 2);
}

char *gray_put_real(char *text, double number) {
  *text = '-';
  text += signbit(number) != 0;
  number = fabs(number);
  if (number >= MOST_QUICK || (number < LEAST_QUICK && number != 0))
    return put_slowly(text, number);
  const int64_t whole = (int64_t)number;
  return (double)whole == number ? mempcpy(put_digits(text, (uint64_t)whole), ".0", 2)
                                 : put_decimal(text, shortest(number));
}
