/* A pixel's eight neighbours, in the order that settles ties:
 *
 *   4 0 5
 *   1 . 2
 *   6 3 7
 */
#pragma once

#include "core/pixel.h"

enum { GRAY_NORTH, GRAY_WEST, GRAY_EAST, GRAY_SOUTH, GRAY_DIAGONALS, GRAY_WAYS = 8 };

/* Tables of a digit for each way, read from the right. GRAY_WAYS itself leads nowhere. */
GRAY_INLINE int gray_way_dx(int way) {
  return (int)(0x18861U >> 2 * way & 3) - 1; /* in base 4: 1 2020 1201 */
}
GRAY_INLINE int gray_way_dy(int way) {
  return (int)(0x1a094U >> 2 * way & 3) - 1; /* in base 4: 1 2200 2110 */
}

GRAY_INLINE int gray_way_offset(int way, int pitch) {
  return gray_way_dy(way) * pitch + gray_way_dx(way);
}

GRAY_INLINE int gray_way_back(int way) {
  return way ^ 3;
}

/* Whether it leads to a pixel that is earlier in raster order. */
GRAY_INLINE bool gray_way_is_early(int way) {
  return !(way & 2);
}
