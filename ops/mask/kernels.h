/* The kernels of this family. core/kernel.h has the rules that they keep. */
#pragma once

#include "core/kernel.h"
#include "ops/mask/border.h"
#include "ops/mask/distance.h"

/* Both are chosen by the depth of `src`, and write either depth. With no `rounding`, distance
 * writes squares instead: see gray_squared_distance. */
#define GRAY_MASK_KERNELS(X)                                                                       \
  X(border, const GrayPlane *src, const GrayPlane *dst, GrayEdgeFlood border)                      \
  X(distance, const GrayPlane *src, const GrayPlane *dst, GrayGaps gaps,                           \
    const GrayRounding *rounding)

GRAY_DECLARE_KERNELS(GRAY_MASK_KERNELS)
