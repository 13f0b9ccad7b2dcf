/* Where cameras put a pixel's bits in a row of bytes. */
#pragma once

#include "core/plane.h"

typedef enum {
  GRAY_PACKING_AUTO,
  GRAY_MONO10P,
  GRAY_MONO12P,
  GRAY_MONO10PACKED,
  GRAY_MONO12PACKED,
  GRAY_RAW10,
  GRAY_RAW12,
  GRAY_MSB,
  GRAY_LSB, /* no option has it: only a format's name can say so */
} GrayPacking;

GRAY_INLINE bool gray_is_packed(GrayPacking packing) {
  return packing > GRAY_PACKING_AUTO && packing < GRAY_MSB;
}

/* Whether a row is one little-endian number. Otherwise a pixel's top 8 bits are a byte. */
GRAY_INLINE bool gray_is_bit_stream(GrayPacking packing) {
  return packing == GRAY_MONO10P || packing == GRAY_MONO12P;
}

/* The bits of a packed pixel's level, and those that any pixel takes up. */
GRAY_INLINE int gray_level_bits(GrayPacking packing) {
  return packing == GRAY_MONO10P || packing == GRAY_MONO10PACKED || packing == GRAY_RAW10 ? 10 : 12;
}
GRAY_INLINE int gray_stored_bits(GrayPacking packing) {
  return !gray_is_packed(packing)       ? 16
         : packing == GRAY_MONO10PACKED ? 12
                                        : gray_level_bits(packing);
}

/* MIPI's low bits follow their group, so its rows are whole groups. */
GRAY_INLINE size_t gray_packed_bytes(GrayPacking packing, size_t pixels) {
  const size_t group = packing == GRAY_RAW10 ? 4 : packing == GRAY_RAW12 ? 2 : 1;
  return (gray_round_up(pixels, group) * (size_t)gray_stored_bits(packing) + 7) / 8;
}

/* A pixel lies in two bytes, and its lowest bit is `shift` up the low one. */
typedef struct {
  int low, high, shift;
} GrayPlaceInRow;

GRAY_INLINE GrayPlaceInRow gray_place_in_row(GrayPacking packing, int x) {
  const int bit = x * gray_level_bits(packing);
  const int pair = x / 2 * 3;
  const GrayPlaceInRow in_stream = {bit / 8, bit / 8 + 1, bit % 8};
  const GrayPlaceInRow in_raw10 = {x / 4 * 5 + 4, x / 4 * 5 + x % 4, x % 4 * 2};
  const GrayPlaceInRow in_raw12 = {pair + 2, pair + x % 2, x % 2 * 4};
  const GrayPlaceInRow in_gige = {pair + 1, pair + x % 2 * 2, x % 2 * 4};
  return gray_is_bit_stream(packing) ? in_stream
         : packing == GRAY_RAW10     ? in_raw10
         : packing == GRAY_RAW12     ? in_raw12
                                     : in_gige;
}

GRAY_INLINE uint32_t gray_unpacked(GrayPacking packing, uint32_t low, uint32_t high, int shift) {
  const int bits = gray_level_bits(packing);
  return gray_is_bit_stream(packing)
             ? (low | high << 8) >> shift & ((1U << bits) - 1)
             : high << (bits - 8) | (low >> shift & ((1U << (bits - 8)) - 1));
}
