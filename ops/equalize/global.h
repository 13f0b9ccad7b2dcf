/* Equalisation by one histogram, with a bin for each level. The lowest level that counts becomes 0,
 * and each one above it rises by its share of their weights, as in OpenCV's equalizeHist.
 *
 * The plateau: V. E. Vickers, "Plateau equalization algorithm for real-time display of high-quality
 * infrared imagery", 1996. */
#pragma once

#include "core/plane.h"

#include <math.h>

enum { GRAY_PLATEAU_BITS = 16 };

typedef struct {
  uint32_t pixels;
  uint32_t outliers; /* the pixels at each end that do not count */
  uint64_t plateau;  /* in means of the occupied bins, with GRAY_PLATEAU_BITS of fraction, or 0 */
  int white, top;    /* of the input and of the output */
} GrayGlobal;

/* Whether the level that holds the pixels of ranks before..before+count-1 is one end of those that
 * count. */
GRAY_INLINE bool gray_global_is_lowest(const GrayGlobal *rule, uint32_t before, uint32_t count) {
  return rule->outliers - before < count;
}
GRAY_INLINE bool gray_global_is_highest(const GrayGlobal *rule, uint32_t before, uint32_t count) {
  return rule->pixels - 1 - rule->outliers - before < count;
}

/* The most that a level weighs, if so many from the lowest to the highest are occupied. */
GRAY_INLINE uint32_t gray_global_limit(const GrayGlobal *rule, uint32_t occupied) {
  // NOLINTNEXTLINE(*DivideZero): the lowest is occupied
  const uint64_t limit = rule->plateau * rule->pixels / occupied >> GRAY_PLATEAU_BITS;
  return !rule->plateau || limit > rule->pixels ? rule->pixels : limit ? (uint32_t)limit : 1;
}

/* `weight` is that of the levels up to this one. A uniform frame keeps its share of white. */
GRAY_INLINE uint16_t gray_global_output(const GrayGlobal *rule, int level, uint32_t weight,
                                        uint32_t total) {
  const float part = (float)(total ? (int)weight : gray_min(level, rule->white));
  return (uint16_t)rintf(part * ((float)rule->top / (float)(total ? (int)total : rule->white)));
}
