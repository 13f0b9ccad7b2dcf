/* The numbers that measures are derived in. On the host they are doubles. A kernel that must reach
 * the host's verdict on a measure includes cuda/regions/real.cuh first, which gives the same bits.
 */
#pragma once

#include "core/plane.h"

#include <math.h>

__extension__ typedef __int128 GrayWide;
__extension__ typedef unsigned __int128 GrayWideSum; /* it may wrap, where a difference fits */

#ifndef __cplusplus
typedef double GrayReal;

static inline GrayReal gray_real(GrayWide whole) {
  return whole == (int64_t)whole ? (double)(int64_t)whole : (double)whole; /* the first is quick */
}

static inline GrayReal gray_square_root(GrayReal value) {
  return sqrt(value);
}
#endif
