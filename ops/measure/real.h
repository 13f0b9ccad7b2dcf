/* The numbers that measures are derived in. On the host they are doubles. A kernel that must reach
 * the host's verdict on a measure gets cuda/device/real.cuh, which gives the same bits. */
#pragma once

#include "core/plane.h"

__extension__ typedef __int128 GrayWide;
__extension__ typedef unsigned __int128
    GrayWideSum; /* it may wrap, where a difference still fits */

#ifdef __cplusplus
#include "cuda/device/real.cuh"
#else
#include <math.h>

typedef double GrayReal;

static inline GrayReal gray_real(GrayWide whole) {
  return whole == (int64_t)whole ? (double)(int64_t)whole : (double)whole; /* the first is quick */
}

static inline GrayReal gray_square_root(GrayReal value) {
  return sqrt(value);
}
#endif
